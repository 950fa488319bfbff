//! Noticing that a function returns with a register changed that its caller counts on.

use crate::error::{Check, Finding};
use crate::machine::Role;
use crate::memory_map::HOST_RETURN;
use crate::{ContextId, Entry, Slot, Tile};

/// No address, no small number and no NaN, so that a function is not likely to leave it by chance.
const MARK: u64 = 0x3A5C_3900;

/// The registers that a function must preserve, with their values at its launch.
pub(crate) struct Preserved(Vec<(ContextId, Slot, u64)>);

impl Preserved {
    /// Gives each its own value, on a tile that has just been launched. A vertex has none.
    pub fn mark(tile: &mut Tile, entry: &Entry) -> Preserved {
        let convention = entry.class().and_then(|class| class.convention.as_ref());
        let mut marked = Vec::new();
        for id in entry.class().into_iter().flat_map(|class| class.contexts()) {
            let exists = |slot: &&Slot| id.role() == Role::Worker || **slot < Slot::a(0);
            for &slot in convention.iter().flat_map(|it| it.preserved).filter(exists) {
                if slot != Slot::STACK {
                    tile.set_register(id, slot, MARK + slot.index() as u64);
                }
                marked.push((id, slot, tile.register(id, slot)));
            }
        }
        Preserved(marked)
    }

    /// One finding for all that have changed. A context that exits has no caller to go back to.
    pub fn check(&self, tile: &Tile) -> Option<Finding> {
        let mut changed = self.0.iter().filter(|&&(id, slot, before)| {
            tile.register(id, Slot::PC) == HOST_RETURN.into() && tile.register(id, slot) != before
        });
        let &(id, first, _) = changed.next()?;
        let others = changed.filter(|it| it.0 == id).map(|it| it.1);
        let name = |slot| if slot == Slot::STACK { "$sp".into() } else { format!("${slot}") };
        let names: Vec<String> = [first].into_iter().chain(others).map(name).collect();
        let message = format!("{id} returns without restoring {}", names.join(", "));
        let jump = tile.register(id, Slot::JUMPED_FROM) as u32;
        let diagnostic = (tile.module.debug().diagnostic_at(jump, message))
            .with_note("a function must preserve $m7 to $m9, $sp, $a6 and $a7");
        Some(Finding { check: Check::Clobbered, diagnostic, count: 1 })
    }
}
