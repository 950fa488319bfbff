//! What an author needs to know when a vertex stops before its end.

use super::regions::Regions;
use super::registers;
use crate::error::Diagnostic;
use crate::machine::Fault;
use crate::{Stop, Tile};

const KEEP_APART: &str = "`poplar::constraint` keeps two fields in different banks; within one \
    field, addresses must be an odd multiple of 8 bytes apart, in interleaved memory";
const OWN_SECTION: &str = "data needs a section that holds no instructions, such as `.rodata`";
const ASK_FOR_INTERLEAVING: &str = "the last argument of a `Vector` asks for interleaved memory";

/// [`Tile::explain`], with where the address lies and what the bundle's registers hold.
pub(crate) fn explain(tile: &Tile, stop: Stop, regions: &Regions) -> Option<Diagnostic> {
    let (mut diagnostic, id) = (tile.explain(stop)?, tile.current()?);
    if let Stop::Fault(fault) = stop {
        diagnostic = with_places(diagnostic, fault, regions);
    }
    let blamed = match stop {
        Stop::Fault(Fault::NoInstruction(_)) => {
            let jump = tile.register(id, crate::Slot::JUMPED_FROM) as u32;
            let line = tile.module.debug().location(jump).map(|at| at.line);
            (line == diagnostic.line()).then_some(jump)
        }
        Stop::Fault(_) | Stop::Budget => tile.pc(),
        _ => None,
    };
    let operands = blamed.and_then(|address| registers::operands(tile, id, address));
    Some(operands.into_iter().fold(diagnostic, Diagnostic::with_note))
}

/// Adds where the addresses of a fault lie, and what to do about a conflict.
fn with_places(diagnostic: Diagnostic, fault: Fault, regions: &Regions) -> Diagnostic {
    let place = |address: u32| format!("{address:#x} is {}", regions.describe(address));
    let notes = match fault {
        Fault::Misaligned { address, .. } | Fault::OutOfRange { address, .. } => {
            vec![place(address)]
        }
        Fault::BankConflict(a, b) => vec![place(a.get()), place(b.get()), KEEP_APART.into()],
        Fault::FetchConflict { address, .. } => vec![place(address.get()), OWN_SECTION.into()],
        Fault::NotInterleaved => vec![ASK_FOR_INTERLEAVING.into()],
        _ => Vec::new(),
    };
    notes.into_iter().fold(diagnostic, Diagnostic::with_note)
}
