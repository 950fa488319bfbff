//! The interpreter: runs each bundle's meaning on values.
//!
//! It has two ways. A bundle that is run alone gets every check, and is the only source of a fault.
//! Chains are quicker, and leave any bundle that is out of the ordinary to be run alone. Lockstep
//! uses no chains, and so is their oracle.

mod bundle;
mod chains;
mod values;

use crate::code::wait_for_target;
use crate::fetch::Floors;
use crate::{Context, Journal, Memory};
use ipujit_isa::{Cpu, Evaluator, Fault, Mode, Program, Request, Role, Slot};
use std::ops::ControlFlow::Break;

/// One context with what it needs in order to run.
pub struct Core<'a> {
    /// The code.
    pub program: &'a Program,
    /// The context's registers.
    pub context: &'a mut Context,
    /// The tile's memory.
    pub memory: &'a mut Memory,
    /// The kind of context.
    pub role: Role,
    /// Whether anything reads `FP_STS`.
    pub status_is_read: bool,
    /// Where every access must be logged, if other contexts are active too.
    pub journal: Option<&'a mut Journal>,
    /// Whether the context was last stopped in what may be the middle of a block.
    pub is_midway: bool,
}

impl Core<'_> {
    /// Whether the deadline allows more than one bundle.
    #[inline(always)]
    pub fn has_time(&self) -> bool {
        let after_one = self.context.get(Slot::CLOCK) + self.role.cycles_per_issue();
        after_one < self.context.get(Slot::DEADLINE)
    }

    /// Whether no further bundle may issue.
    #[inline(always)]
    pub(crate) fn must_pause(&self) -> bool {
        self.context.get(Slot::CLOCK) >= self.context.get(Slot::DEADLINE)
            || self.journal.as_deref().is_some_and(Journal::is_full)
    }

    /// Takes the time that a branch to the PC waits for its target.
    #[inline(always)]
    pub fn wait_for_target(&mut self) {
        let Core { program, context, memory, role, journal, .. } = self;
        let issued = context.get(Slot::CLOCK) - role.cycles_per_issue();
        let journal = journal.as_deref_mut();
        if let cycles @ 1.. = wait_for_target(program, memory.all(), journal, context.pc(), issued)
        {
            self.context.put(Slot::CLOCK, self.context.get(Slot::CLOCK) + cycles);
            self.context.stall(cycles);
        }
    }

    /// The mode that the next bundle runs in.
    #[inline(always)]
    pub fn mode(&self) -> Mode {
        let control = self.context.fp_control();
        Mode {
            arch: self.program.arch(),
            role: self.role,
            control,
            status_is_read: self.status_is_read,
            is_logged: self.journal.is_some(),
        }
    }
}

/// Why an executor gave a context back.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pause {
    /// The last bundle asked something of the tile.
    Request(Request),
    /// The context's clock has reached its deadline, or the log is full.
    Deadline,
    /// The executor leaves the next bundle to another. The run stops as if its budget were spent.
    Declined,
    /// The next bundle faults.
    Fault(Fault),
}

/// Something that runs contexts.
pub trait Executor {
    /// Runs the context from its PC until it must pause.
    fn advance(&mut self, core: &mut Core<'_>) -> Pause;

    /// The most cycles for which it is worth running a context ahead of the others.
    fn longest_window(&self) -> u64 {
        u64::MAX
    }

    /// Runs the loops that it has deferred. The window has passed its check.
    fn commit(&mut self, _: &mut Memory) {}

    /// Forgets the loops that it has deferred. The window is being undone.
    fn discard(&mut self) {}
}

/// The executor that others are compared with.
#[derive(Clone, Copy, Debug)]
pub struct Interpreter(pub(crate) &'static Evaluator);

impl Executor for Interpreter {
    /// It loses nothing by a pause, and a short log stays in the host's cache.
    fn longest_window(&self) -> u64 {
        1 << 13
    }

    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        loop {
            if let Some(pause) = self.run(core, false) {
                return pause;
            }
        }
    }
}

impl Interpreter {
    /// An interpreter that converts halves as this CPU best can.
    pub fn new(cpu: Cpu) -> Interpreter {
        Interpreter(cpu.evaluator())
    }

    /// Runs until the context must pause, or until it has jumped, which gives `None`.
    pub fn run_to_jump(self, core: &mut Core<'_>) -> Option<Pause> {
        self.run(core, true)
    }

    /// The same, but passes over the jumps among the first `bundles`.
    pub fn run_to_jump_after(mut self, core: &mut Core<'_>, bundles: u64) -> Option<Pause> {
        let deadline = core.context.get(Slot::DEADLINE);
        let sooner = core.context.get(Slot::CLOCK) + bundles * core.role.cycles_per_issue();
        core.context.put(Slot::DEADLINE, sooner.min(deadline));
        let pause = self.advance(core);
        core.context.put(Slot::DEADLINE, deadline);
        if let Pause::Deadline = pause { self.run_to_jump(core) } else { Some(pause) }
    }

    #[inline(always)]
    fn run(self, core: &mut Core<'_>, stop_at_jump: bool) -> Option<Pause> {
        let program = core.program;
        loop {
            let is_one_turn = core.context.get(Slot::CLOCK) + 1 >= core.context.get(Slot::DEADLINE);
            if !is_one_turn && let Break(pause) = self.run_chains(core, stop_at_jump) {
                return pause;
            }
            let pc = core.context.pc();
            let Some(placed) = program.fetch(pc) else {
                return match program.is_fork() && program.segments().can_execute(pc) {
                    true => self.step_from_memory(core),
                    false => Some(Pause::Fault(Fault::NoInstruction(pc))),
                };
            };
            if core.must_pause() {
                return Some(Pause::Deadline);
            }
            let pause = self.run_bundle(core, placed, Floors::of(program));
            if pause.is_some() || stop_at_jump && core.context.pc() != placed.next {
                return pause;
            }
        }
    }
}
