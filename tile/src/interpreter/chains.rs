//! Running [chains](ipujit_isa::Program::chain), one after another.

use super::values::{Values, Way};
use super::{Core, Interpreter, Pause};
use crate::fetch::Floors;
use crate::{Context, Journal};
use ipujit_isa::{ChainKind, ChainMachine, Role, Slot, Step, run_chain};
use std::ops::ControlFlow::{self, Break, Continue};

struct Chained<'a> {
    step: &'a Step,
    /// The clock less the step's own [cycle](Step::cycle), which may wrap.
    origin: u64,
}

impl Way for Chained<'_> {
    const IS_CHAIN: bool = true;

    #[inline(always)]
    fn address(&self) -> u32 {
        self.step.address
    }

    #[inline(always)]
    fn next_address(&self) -> u32 {
        self.step.next
    }

    #[inline(always)]
    fn clock(&self, role: Role) -> u64 {
        self.origin.wrapping_add(self.step.cycle(role))
    }

    #[inline(always)]
    fn write(&mut self, context: &mut Context, slot: Slot, value: u64) {
        context.put(slot, value);
    }
}

impl<'a> ChainMachine<'a> for Values<'_, Chained<'a>> {
    #[inline(always)]
    fn begin(&mut self, step: &'a Step) {
        self.way.step = step;
    }

    #[inline(always)]
    fn has_left(&self) -> bool {
        self.target.is_some() || self.request.is_some()
    }
}

impl Interpreter {
    /// Runs for as long as there are chains and time. It breaks at a request, and if it is to stop
    /// at a jump.
    #[inline(never)]
    pub(super) fn run_chains(
        self,
        core: &mut Core<'_>,
        stop_at_jump: bool,
    ) -> ControlFlow<Option<Pause>> {
        let (program, role, kind) = (core.program, core.role, ChainKind::of(core.mode()));
        let (mut pc, mut clock) = (core.context.pc(), core.context.get(Slot::CLOCK));
        let (deadline, mut stalled) = (core.context.get(Slot::DEADLINE), 0);
        let mut chain = program.chain(pc, kind);
        let Some(step) = chain.first() else { return Continue(()) };
        let way = Chained { step, origin: 0 };
        let mut machine = Values::new(core, self.0, Floors::of(program), way);
        let flow = loop {
            let (Some(first), Some(last)) = (chain.first(), chain.last()) else {
                break Continue(());
            };
            if clock >= deadline || machine.journal.as_deref().is_some_and(Journal::is_full) {
                break Continue(());
            }
            let origin = clock.wrapping_sub(first.cycle(role));
            let is_in_time = |step: &Step| origin.wrapping_add(step.cycle(role)) < deadline;
            if !is_in_time(last) {
                std::hint::cold_path();
                chain = &chain[..chain.partition_point(is_in_time)];
            }
            (machine.way.origin, machine.target) = (origin, None);
            let has_completed = run_chain(&mut machine, chain.iter());
            let step = machine.way.step;
            clock = machine.way.clock(role);
            stalled += u64::from(step.earlier_stall - first.earlier_stall);
            if !has_completed {
                pc = step.address;
                break Continue(());
            }
            if let Some(body) = step.repeats_from {
                ipujit_isa::repeat(&mut machine, body.get());
            }
            clock += role.cycles_per_issue();
            if step.may_stall {
                let stall = machine.stall(step.stall.into());
                (clock, stalled) = (clock + stall, stalled + stall);
            }
            let next = machine.target.unwrap_or(step.next);
            if machine.request.is_some() || stop_at_jump && next != step.next {
                pc = next;
                break Break(machine.request.map(Pause::Request));
            }
            // A loop that is one chain need not wait for a look-up.
            if next != pc {
                (pc, chain) = (next, program.chain(next, kind));
            }
        };
        machine.context.stall(stalled);
        machine.context.put(Slot::CLOCK, clock);
        machine.context.put(Slot::PC, pc.into());
        flow
    }
}
