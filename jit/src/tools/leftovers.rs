//! What one run of a vertex leaves behind that the next could see.
//!
//! A byte that a run stores before it loads it, or never stores, needs no putting back. That is
//! nearly all of the outputs and the stacks. The same goes for general registers.

use crate::machine::{AccessKind, Footprint};
use crate::memory_map::{BASE, SIZE};
use crate::{ContextId, Slot, WORKERS};
use ipujit_isa::SlotSet;
use std::ops::Range;

/// Memory is put back in blocks of this size, so that there are few.
const BLOCK: usize = 256;

/// All that must be put back before the same bundles make the same accesses again.
#[derive(PartialEq, Debug)]
pub(crate) struct Leftovers {
    /// Offsets in memory.
    pub memory: Vec<Range<usize>>,
    pub registers: Vec<(ContextId, Slot)>,
}

/// What has become of a byte.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    None,
    Loaded,
    StoredFirst,
    LoadedThenStored,
}

/// Follows a run from its launch.
pub(super) struct Uses {
    bytes: Vec<Use>,
    written: [SlotSet; WORKERS + 1],
    read_first: [SlotSet; WORKERS + 1],
}

impl Uses {
    pub fn new() -> Uses {
        let none = [SlotSet::default(); WORKERS + 1];
        Uses { bytes: vec![Use::None; SIZE as usize], written: none, read_first: none }
    }

    pub fn access(&mut self, kind: AccessKind, addresses: Range<u32>) {
        for byte in &mut self.bytes[(addresses.start - BASE) as usize..][..addresses.len()] {
            *byte = match (*byte, kind) {
                (Use::None, AccessKind::Load) => Use::Loaded,
                (Use::None, AccessKind::Store) => Use::StoredFirst,
                (Use::Loaded, AccessKind::Store) => Use::LoadedThenStored,
                (same, _) => same,
            };
        }
    }

    pub fn follow(&mut self, footprint: &Footprint) {
        let size = footprint.bundle().size();
        self.access(AccessKind::Load, footprint.pc..footprint.pc + size);
        for access in footprint.accesses() {
            self.access(access.kind, access.bytes());
        }
        let context = footprint.context.index();
        for slot in footprint.reads().filter(|&slot| !self.written[context].contains(slot)) {
            self.read_first[context].insert(slot);
        }
        for &(slot, _) in footprint.writes() {
            self.written[context].insert(slot);
        }
    }

    pub fn leftovers(&self) -> Leftovers {
        let mut memory = Vec::<Range<usize>>::new();
        for (start, block) in (0..).step_by(BLOCK).zip(self.bytes.chunks(BLOCK)) {
            match memory.last_mut() {
                _ if !block.contains(&Use::LoadedThenStored) => {}
                Some(last) if last.end == start => last.end += BLOCK,
                _ => memory.push(start..start + BLOCK),
            }
        }
        // The scheduler and other contexts may read any slot but a general register.
        let of = |id: ContextId| {
            let is_seen = move |&slot: &Slot| {
                slot > Slot::a(15) || self.read_first[id.index()].contains(slot)
            };
            self.written[id.index()].iter().filter(is_seen).map(move |slot| (id, slot))
        };
        Leftovers { memory, registers: ContextId::all().flat_map(of).collect() }
    }
}
