//! What earlier entries have left on a tile, for another to start from.

use super::{BoundVertex, Passed};
use crate::machine::{FpControl, Snapshot};
use crate::{ContextId, Result, RunOptions, Slot, Tile};
use ipujit_isa::SlotSet;
use std::ops::ControlFlow;

/// Entries that have run in turn on one tile.
#[derive(Clone, Debug)]
pub(crate) struct History {
    /// In order, each with the tile as it was launched.
    pub runs: Vec<(BoundVertex, Snapshot)>,
    /// The tile after the last.
    pub end: Snapshot,
    /// What the tile was seeded with before the first.
    pub seed: Option<u64>,
    pub fp_control: FpControl,
}

impl History {
    /// The options with the seed and the flags that really hold.
    pub fn options(&self, options: &RunOptions) -> RunOptions {
        RunOptions { seed: self.seed, fp_control: self.fp_control, ..*options }
    }

    /// The weights, accumulators and such that have been written. It runs the entries again on
    /// `tile` to see. General registers are left out, as no entry may count on another's.
    pub fn written(&self, tile: &mut Tile) -> Result<Vec<Passed>> {
        let mut written = [SlotSet::default(); crate::WORKERS + 1];
        for (_, launched) in &self.runs {
            tile.restore(launched)?;
            let _ = tile.run_traced(u64::MAX, |_, footprint| {
                let lasting = footprint.writes().iter().filter(|(slot, _)| *slot > Slot::a(15));
                lasting.for_each(|&(slot, _)| written[footprint.context.index()].insert(slot));
                ControlFlow::Continue(())
            });
        }
        let of = |id: ContextId| written[id.index()].iter().map(move |it| Passed::Register(id, it));
        Ok(ContextId::all().flat_map(of).collect())
    }
}
