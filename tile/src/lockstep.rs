//! The reference: one bundle at a time, in the order of their cycles.

use crate::schedule::Turn;
use crate::{Executor, Pause, Stop, Tile};
use ipujit_isa::Role;

impl Tile {
    /// Runs at most `budget` bundles. [`Tile::run`] is faster, and must leave the same state.
    pub fn run_in_lockstep(&mut self, executor: &mut impl Executor, budget: u64) -> Stop {
        self.move_on();
        let start = self.instructions();
        while let Some(turn) = self.next_turn() {
            let has_budget = self.instructions() - start < budget;
            if let Some(stop) = self.issue(executor, turn, has_budget) {
                return stop;
            }
        }
        self.ending()
    }

    /// Runs the next bundle. Without budget, a context can still find that it has returned.
    pub(crate) fn issue(
        &mut self,
        executor: &mut impl Executor,
        turn: Turn,
        has_budget: bool,
    ) -> Option<Stop> {
        let deadline = turn.cycle + u64::from(has_budget);
        let pause = if turn.id.role() == Role::Worker {
            self.advance(executor, turn, deadline, None)
        } else {
            let may_write_weights = self.may_write_weights();
            let pause = self.step_supervisor(executor, turn, deadline, None);
            if may_write_weights {
                self.share_weights();
            }
            pause
        };
        if pause == Pause::Deadline && !has_budget {
            return Some(Stop::Budget);
        }
        self.settle(turn.id, pause)
    }
}
