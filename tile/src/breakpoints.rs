//! Interpreting up to a breakpoint.

use crate::{Core, Executor, Interpreter, Pause};
use ipujit_isa::Slot;
use std::collections::BTreeSet;

/// The interpreter, but it declines any bundle that has a breakpoint.
#[derive(Clone, Copy)]
pub struct UpToBreakpoint<'a> {
    /// What runs the other bundles.
    pub interpreter: Interpreter,
    /// Their addresses.
    pub breakpoints: &'a BTreeSet<u32>,
}

impl UpToBreakpoint<'_> {
    /// Runs until the context must pause, or until it has jumped, which gives `None`.
    pub fn run_to_jump(self, core: &mut Core<'_>) -> Option<Pause> {
        let deadline = core.context.get(Slot::DEADLINE);
        loop {
            let clock = core.context.get(Slot::CLOCK);
            if core.must_pause() {
                return self.interpreter.run_to_jump(core);
            }
            if self.breakpoints.contains(&core.context.pc()) {
                return Some(Pause::Declined);
            }
            core.context.put(Slot::DEADLINE, clock + 1);
            let pause = self.interpreter.run_to_jump(core);
            core.context.put(Slot::DEADLINE, deadline);
            if pause != Some(Pause::Deadline) {
                return pause;
            }
        }
    }
}

impl Executor for UpToBreakpoint<'_> {
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        loop {
            if let Some(pause) = self.run_to_jump(core) {
                return pause;
            }
        }
    }

    fn longest_window(&self) -> u64 {
        self.interpreter.longest_window()
    }
}
