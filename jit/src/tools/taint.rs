//! Proving from one run that no data can make a vertex's result depend on bytes outside its buffers.
//!
//! Each value is marked with what it was computed from. If no address and no branch has a mark, any
//! other data takes the same path and makes the same accesses, so the outputs' marks hold for it too.

use super::leftovers::{Leftovers, Uses};
use crate::machine::{Access, AccessKind, Engine, Fault, Footprint, Role, Width};
use crate::memory_map::{BASE, SIZE};
use crate::vertex::{BoundVertex, Direction, Field, Passed, Watcher};
use crate::{ContextId, Error, Result, Slot, Stop, Tile, WORKERS};
use ipujit_isa::op::Lanewise;
use ipujit_isa::{Machine, Mode, Placed, Transfer, Ty};
use std::ops::Range;
use std::sync::Arc;

/// A set of the marks below.
type Marks = u8;
/// It may differ from one call to the next.
const VARYING: Marks = 1;
/// It comes from outside the buffers.
const OUTSIDE: Marks = 2;

/// The bundles between two questions to the watcher: some milliseconds.
const SLICE: u64 = 1 << 13;

/// What has been shown of a vertex, whatever the seed and the elements of the fields that vary.
#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Proof {
    Nothing,
    /// The bytes outside its buffers decide nothing.
    Loads,
    /// Nor does it store anywhere but to its outputs and the stacks. Once the fields that vary are
    /// filled again, these are all that a run can pass on to the next.
    LoadsAndStores(Arc<Leftovers>),
}

/// Runs a vertex that has just been launched, with `gaps` outside its buffers.
pub(super) fn prove(
    gaps: &[Range<u32>],
    tile: &mut Tile,
    vertex: &BoundVertex,
    varies: impl Fn(&Field) -> bool,
    budget: u64,
    watch: Watcher,
) -> Result<Proof> {
    let mut shadow =
        Shadow { memory: vec![0; SIZE as usize], slots: [[0; Slot::COUNT]; WORKERS + 1] };
    gaps.iter().for_each(|gap| shadow.bytes(gap).fill(OUTSIDE));
    let mut uses = Uses::new();
    for (field, pieces) in vertex.placed_fields() {
        if field.direction != Direction::Output && varies(field) {
            pieces.iter().for_each(|piece| shadow.bytes(piece).fill(VARYING));
            // A built-in class may give a field a value that no call does.
            for piece in pieces.iter().filter(|_| vertex.class().description().is_none()) {
                uses.access(AccessKind::Store, piece.clone());
            }
        }
    }
    for slots in &mut shadow.slots {
        (slots[Slot::PRNG_0.index()], slots[Slot::PRNG_1.index()]) = (VARYING, VARYING);
    }
    for (field, _, place) in vertex.arguments(tile) {
        if field.direction == Direction::State && varies(field) {
            match place {
                Passed::Register(id, slot) => shadow.slots[id.index()][slot.index()] = VARYING,
                Passed::Memory(address) => shadow.bytes(&(address..address + 4)).fill(VARYING),
            }
        }
    }
    let (regions, mut strays) = (vertex.regions(tile), false);
    let mut stop = tile.run_on(Engine::Interpreter, 0);
    while stop == Stop::Budget && tile.instructions() < budget {
        if let Some(footprint) = tile.preview() {
            if !shadow.follow(tile, &footprint) {
                return Ok(Proof::Nothing);
            }
            let stores = footprint.accesses().iter().filter(|it| it.kind == AccessKind::Store);
            strays |= !stores.flat_map(Access::bytes).all(|byte| regions.is_writable(byte));
            uses.follow(&footprint);
        }
        stop = tile.step();
        if tile.instructions().is_multiple_of(SLICE) && watch(tile.instructions()).is_break() {
            return Err(Error::Cancelled);
        }
    }
    let returns_outside = regions.results.iter().any(|result| {
        let slots = &shadow.slots[result.context.index()];
        result.registers.iter().any(|slot| slots[slot.index()] & OUTSIDE != 0)
    });
    let written = vertex.placed_fields().filter(|(field, _)| field.direction.is_written());
    let mut pieces = written.flat_map(|(_, pieces)| pieces);
    let is_clean = |piece| shadow.bytes(piece).iter().all(|marks| marks & OUTSIDE == 0);
    let holds = matches!(stop, Stop::Exit(_)) && !returns_outside && pieces.all(is_clean);
    Ok(match (holds, strays) {
        (false, _) => Proof::Nothing,
        (true, true) => Proof::Loads,
        (true, false) => Proof::LoadsAndStores(Arc::new(uses.leftovers())),
    })
}

/// The marks of each byte and each slot of a tile.
struct Shadow {
    memory: Vec<Marks>,
    slots: [[Marks; Slot::COUNT]; WORKERS + 1],
}

impl Shadow {
    fn bytes(&mut self, addresses: &Range<u32>) -> &mut [Marks] {
        &mut self.memory[(addresses.start - BASE) as usize..][..addresses.len()]
    }

    /// Marks what the next bundle writes, and says whether it does the same with any data.
    fn follow(&mut self, tile: &Tile, footprint: &Footprint) -> bool {
        let (id, program) = (footprint.context, tile.module().program());
        let Some(placed) = &tile.state.next_bundle(id) else { return false };
        let control = tile.state.context(id).fp_control();
        let mode = Mode {
            arch: program.arch(),
            role: id.role(),
            control,
            status_is_read: true,
            is_logged: false,
        };
        let (accesses, written) = (footprint.accesses().iter(), self.slots[id.index()]);
        let mut step = Step { shadow: self, id, mode, placed, accesses, written, decisive: 0 };
        let runs = placed.execute(&mut step).is_ok();
        let Step { written, decisive, .. } = step;
        self.slots[id.index()] = written;
        runs && decisive == 0
    }
}

/// The machine that carries marks through one bundle.
struct Step<'a> {
    shadow: &'a mut Shadow,
    id: ContextId,
    mode: Mode,
    placed: &'a Placed,
    /// Those that the bundle has yet to make.
    accesses: std::slice::Iter<'a, Access>,
    /// The context's slots after the bundle.
    written: [Marks; Slot::COUNT],
    /// The marks of all that decides which way the run goes.
    decisive: Marks,
}

impl Step<'_> {
    fn access(&mut self, address: Marks) -> &mut [Marks] {
        self.decisive |= address;
        let access =
            self.accesses.next().expect("a meaning makes the same accesses on any machine");
        self.shadow.bytes(&access.bytes())
    }

    /// Whether a slot only holds data: the scheduler does not read it, or pass it to another context.
    fn holds_data(&self, slot: Slot) -> bool {
        slot <= Slot::a(15)
            || self.mode.role == Role::Worker
                && (slot >= Slot::accumulator(0)
                    || matches!(slot, Slot::TAS | Slot::FP_STS | Slot::PRNG_0 | Slot::PRNG_1))
    }
}

impl Machine for Step<'_> {
    type Value = Marks;

    fn mode(&self) -> Mode {
        self.mode
    }

    fn address(&self) -> u32 {
        self.placed.address
    }

    fn next_address(&self) -> u32 {
        self.placed.next
    }

    fn constant(&mut self, _: Ty, _: u64) -> Marks {
        0
    }

    fn apply<O: Lanewise>(&mut self, _: Ty, args: &[Marks]) -> Marks {
        args.iter().fold(0, |all, marks| all | marks)
    }

    fn get(&mut self, slot: Slot) -> Marks {
        self.shadow.slots[self.id.index()].get(slot.index()).copied().unwrap_or(0)
    }

    #[inline(never)]
    fn set(&mut self, slot: Slot, value: Marks) {
        if slot < Slot::SINK {
            self.written[slot.index()] = value;
            self.decisive |= if self.holds_data(slot) { 0 } else { value };
        }
    }

    fn check(&mut self, address: Marks, _: Width) -> Result<(), Fault> {
        self.decisive |= address;
        Ok(())
    }

    fn check_banks(&mut self, [a, b]: [Marks; 2]) -> Result<(), Fault> {
        self.decisive |= a | b;
        Ok(())
    }

    #[inline(never)]
    fn load(&mut self, address: Marks, _: Width) -> Result<Marks, Fault> {
        Ok(self.access(address).iter().fold(0, |all, marks| all | marks))
    }

    #[inline(never)]
    fn store(&mut self, address: Marks, _: Width, value: Marks) -> Result<(), Fault> {
        self.access(address).fill(value);
        Ok(())
    }

    fn fault_if(&mut self, value: Marks, _: Fault) -> Result<(), Fault> {
        // A fault that the data alone causes ends the call that has that data.
        self.decisive |= value & OUTSIDE;
        Ok(())
    }

    fn transfer(&mut self, transfer: Transfer<Marks>) {
        if let Transfer::IfNonZero(marks, _)
        | Transfer::IfZero(marks, _)
        | Transfer::Indirect(marks) = transfer
        {
            self.decisive |= marks;
        }
    }
}
