//! The tile that a kernel keeps from one call to the next.

use super::{Arguments, Audits, Signature};
use crate::memory_map::{BASE, SCRATCH, STACK};
use crate::tools::Guard;
use crate::vertex::Watcher;
use crate::{BoundVertex, ContextId, Entry, Result, RunOptions, Tile};
use ipujit_tile::Context;
use std::ops::Range;

/// A tile with the vertex of the last call on it.
pub(super) struct Station {
    pub tile: Tile,
    pub vertex: BoundVertex,
    /// The arguments that it was bound with, if the vertex can serve others like them.
    pub signature: Option<Signature>,
    /// While the tile is new and its run has yet to be checked: what finds stray stores, and the
    /// options that repeat the run.
    pub unchecked: Option<(Guard, RunOptions)>,
    /// For a kept tile whose code is not bundled.
    pub leftovers: Option<Leftovers>,
}

impl Station {
    /// Checks the run that a new tile has made, and then lets it serve other calls if it can.
    #[inline(never)]
    pub fn audit(
        &mut self,
        entry: &Entry,
        arguments: Arguments,
        audits: &mut Audits,
        watch: Watcher,
    ) -> Result<()> {
        let Some((guard, options)) = &self.unchecked else { return Ok(()) };
        let (tile, class) = (&self.tile, self.vertex.class());
        if guard.stray(tile).is_some() || !audits.covers(class, arguments)? {
            let values = arguments.iter().map(|(name, value)| (*name, value.view()));
            entry.audit(&values.collect(), options, tile, watch)?;
            audits.add(class, arguments)?;
        }
        if let Some(leftovers) = self.leftovers.as_ref().filter(|_| self.signature.is_some()) {
            leftovers.clear_stack(&mut self.tile)?;
            // Code that changes the program's own data gets a new tile for each call.
            let image = entry.module().program().image();
            if self.tile.read(BASE, image.len())? == image {
                self.unchecked = None;
            }
        }
        Ok(())
    }
}

/// What a run of one worker can leave behind, besides stray stores, as it was before the first.
pub(super) struct Leftovers {
    registers: Box<Context>,
    stack: Range<u32>,
}

impl Leftovers {
    const WORKER: ContextId = ContextId::worker(0).unwrap();

    pub fn of(tile: &Tile) -> Leftovers {
        let top = tile.state().stack_top(Leftovers::WORKER);
        let registers = Box::new(tile.state().context(Leftovers::WORKER).clone());
        Leftovers { registers, stack: top - STACK..top + SCRATCH }
    }

    pub fn clear(&self, tile: &mut Tile, vertex: &BoundVertex) -> Result<()> {
        tile.state_mut().context_mut(Leftovers::WORKER).clone_from(&self.registers);
        self.clear_stack(tile)?;
        vertex.clear_outputs(tile)
    }

    fn clear_stack(&self, tile: &mut Tile) -> Result<()> {
        tile.bytes_mut(self.stack.start, self.stack.len())?.fill(0);
        Ok(())
    }
}
