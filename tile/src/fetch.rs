//! Conflicts between an access to memory and the fetching of instructions.

use crate::Context;
use ipujit_isa::memory_map::{BANK, BASE, INSTRUCTION, INTERLEAVED, TileAddress};
use ipujit_isa::{Fault, Program, Role, Slot};

/// The least addresses from which on accesses have nothing to do with code.
#[derive(Clone, Copy)]
pub(crate) struct Floors {
    /// Below this, any access may conflict with a fetch.
    pub access: u32,
    /// Below this, a store may do so, or change what the program holds.
    pub store: u32,
}

impl Floors {
    /// For the bundles that a program holds.
    #[inline(always)]
    pub fn of(program: &Program) -> Floors {
        Floors { access: program.floor(), store: program.store_floor() }
    }

    /// For a bundle at any address.
    pub fn anywhere(program: &Program) -> Floors {
        let access = if program.segments().bank_conflicts { INTERLEAVED } else { BASE };
        Floors { access, store: access.max(program.store_floor()) }
    }
}

/// Faults if the bundle at `pc` cannot access an address below the program's floor, because the
/// context is fetching from that bank: from all of a `rpt` body, or else from just past the PC.
#[inline(always)]
pub(crate) fn check_fetch(
    context: &Context,
    role: Role,
    pc: u32,
    address: u32,
) -> Result<(), Fault> {
    let [first, last] = match context.word(Slot::REPEAT_COUNT) {
        1.. if role == Role::Worker => {
            [context.word(Slot::REPEAT_FIRST), context.word(Slot::REPEAT_END)]
        }
        _ => [pc + INSTRUCTION, pc + role.fetch_distance()],
    };
    let bank = address / BANK;
    if (first / BANK..=last / BANK).contains(&bank) {
        let (address, code) = (TileAddress::new(address), TileAddress::new(first.max(bank * BANK)));
        return Err(Fault::FetchConflict { address, code });
    }
    Ok(())
}
