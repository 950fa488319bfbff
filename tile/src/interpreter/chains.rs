//! Running [chains](ipujit_isa::Program::chain), one after another.

use super::values::{Values, Way};
use super::{Core, Interpreter, Pause};
use crate::Context;
use crate::fetch::Floors;
use ipujit_isa::access_log::{CAPACITY, FULL};
use ipujit_isa::{ChainKind, ChainMachine, Role, Slot, Step, run_chain};
use std::ops::ControlFlow::{self, Break, Continue};

/// The cycles of a worker's turn. The supervisor's clock is made to run this much faster in chains,
/// so that the same steps serve it. It is never logged there.
const TURN: u64 = Role::Worker.cycles_per_issue();
/// No bundle logs four entries, so the log need not be tested within this many cycles.
const LONGEST_RUN: u64 = (CAPACITY - FULL) as u64 / 4;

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
    fn clock(&self) -> u64 {
        self.origin.wrapping_add(self.step.cycle.into())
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
        let (program, kind) = (core.program, ChainKind::of(core.mode()));
        let (mut pc, start) = (core.context.pc(), core.context.get(Slot::CLOCK));
        let mut chain = program.chain(pc, kind);
        let is_worker = core.role == Role::Worker;
        if chain.is_empty() || core.must_pause() || !is_worker && core.journal.is_some() {
            return Continue(());
        }
        let speed = if is_worker { 1 } else { TURN };
        let end = start + speed * (core.context.get(Slot::DEADLINE) - start).min(LONGEST_RUN);
        let way = Chained { step: &chain[0], origin: 0 };
        let mut machine = Values::new(core, self.0, Floors::of(program), way);
        let (mut clock, mut stalled) = (start, 0);
        let flow = 'run: loop {
            let (Some(first), Some(last)) = (chain.first(), chain.last()) else {
                break Continue(());
            };
            // A loop that is one chain goes round here.
            let length = u64::from(last.cycle - first.cycle);
            let next = loop {
                if clock + length >= end {
                    std::hint::cold_path();
                    if clock >= end {
                        break 'run Continue(());
                    }
                    let is_in_time =
                        |step: &Step| clock + u64::from(step.cycle - first.cycle) < end;
                    chain = &chain[..chain.partition_point(is_in_time)];
                    continue 'run;
                }
                (machine.way.origin, machine.target) =
                    (clock.wrapping_sub(first.cycle.into()), None);
                let has_completed = run_chain(&mut machine, chain.iter());
                let step = machine.way.step;
                clock += u64::from(step.cycle - first.cycle);
                stalled += u64::from(step.earlier_stall - first.earlier_stall);
                if !has_completed {
                    pc = step.address;
                    break 'run Continue(());
                }
                if let Some(body) = step.repeats_from {
                    ipujit_isa::repeat(&mut machine, body.get());
                }
                clock += TURN;
                if step.may_stall {
                    let stall = machine.stall(step.stall.into());
                    (clock, stalled) = (clock + speed * stall, stalled + stall);
                }
                match machine.target {
                    Some(target) if stop_at_jump && target != step.next => {
                        pc = target;
                        break 'run Break(None);
                    }
                    Some(target) if target == pc => {}
                    Some(target) => break target,
                    None if machine.request.is_some() => {
                        pc = step.next;
                        break 'run Break(machine.request.map(Pause::Request));
                    }
                    None => break step.next,
                }
            };
            (pc, chain) = (next, program.chain(next, kind));
        };
        machine.context.stall(stalled);
        machine
            .context
            .put(Slot::CLOCK, if is_worker { clock } else { start + (clock - start) / TURN });
        machine.context.put(Slot::PC, pc.into());
        flow
    }
}
