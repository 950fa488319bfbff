//! Comparing the states of two tiles.

use crate::{ContextId, Tile};
use ipujit_isa::Slot;
use ipujit_isa::memory_map::BASE;
use std::fmt;

/// One way in which two tiles differ. Each pair of values is this tile's and then the other's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Difference {
    /// An aligned word of memory.
    Memory(u32, [u32; 2]),
    /// A register or other slot.
    Slot(ContextId, Slot, [u64; 2]),
    /// Which contexts have work, or how much work has been done.
    Schedule,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Difference::Memory(address, [a, b]) => {
                write!(f, "the word at {address:#x} is {a:#010x} against {b:#010x}")
            }
            Difference::Slot(id, slot, [a, b]) => {
                write!(f, "${slot} of {id} is {a:#x} against {b:#x}")
            }
            Difference::Schedule => f.write_str("the contexts have made different progress"),
        }
    }
}

impl Tile {
    /// The first difference in memory, or failing that in any other state.
    pub fn difference(&self, other: &Tile) -> Option<Difference> {
        let memories = [self, other].map(|tile| tile.memory.all());
        if memories[0] != memories[1] {
            let [ours, theirs] = memories.map(|bytes| bytes.as_chunks::<4>().0);
            let index = ours.iter().zip(theirs).position(|(a, b)| a != b)?;
            let words = [ours[index], theirs[index]].map(u32::from_le_bytes);
            return Some(Difference::Memory(BASE + 4 * index as u32, words));
        }
        let slots = ContextId::all().flat_map(|id| Slot::all().map(move |slot| (id, slot)));
        slots
            .map(|(id, slot)| (id, slot, [self, other].map(|tile| tile.register(id, slot))))
            .find(|(_, _, [a, b])| a != b)
            .map(|(id, slot, values)| Difference::Slot(id, slot, values))
            .or((self.schedule != other.schedule).then_some(Difference::Schedule))
    }
}
