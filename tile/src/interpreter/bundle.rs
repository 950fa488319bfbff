//! Running one bundle alone, with every check.

use super::values::{Values, Way};
use super::{Core, Interpreter, Pause};
use crate::Context;
use crate::context::SPARE_WORDS;
use crate::fetch::Floors;
use ipujit_isa::{Fault, FpControl, Placed, Slot};

/// A bundle whose writes wait until it has completed. None has more than a context can hold.
struct Alone<'a> {
    placed: &'a Placed,
    clock: u64,
    /// The slots that it has written. Their values are in the context's spare words.
    written: [Slot; SPARE_WORDS],
    writes: usize,
}

impl Way for Alone<'_> {
    const IS_CHAIN: bool = false;

    #[inline(always)]
    fn address(&self) -> u32 {
        self.placed.address
    }

    #[inline(always)]
    fn next_address(&self) -> u32 {
        self.placed.next
    }

    #[inline(always)]
    fn clock(&self) -> u64 {
        self.clock
    }

    #[inline(always)]
    fn write(&mut self, context: &mut Context, slot: Slot, value: u64) {
        (self.written[self.writes], context.spare()[self.writes]) = (slot, value);
        self.writes += 1;
    }
}

impl Values<'_, Alone<'_>> {
    #[inline(always)]
    fn commit(&mut self, is_kept: impl Fn(Slot) -> bool) {
        for (index, &slot) in self.way.written[..self.way.writes].iter().enumerate() {
            if is_kept(slot) {
                let value = self.context.spare()[index];
                self.context.put(slot, value);
            }
        }
    }
}

impl Interpreter {
    /// Runs the bundle at the PC, whatever the deadline is.
    #[inline]
    pub(crate) fn run_bundle(
        self,
        core: &mut Core<'_>,
        placed: &Placed,
        floors: Floors,
    ) -> Option<Pause> {
        let (clock, issue) = (core.context.get(Slot::CLOCK), core.role.cycles_per_issue());
        let way = Alone { placed, clock, written: [Slot::m(0); _], writes: 0 };
        let mut machine = Values::new(core, self.0, floors, way);
        if let Err(fault) = placed.execute(&mut machine) {
            std::hint::cold_path();
            if let Fault::FloatingPoint(_) | Fault::DivisionOverflow = fault {
                // A trap squashes an instruction's results, but not its flags or its use of the generator.
                machine.commit(|slot| [Slot::FP_STS, Slot::PRNG_0, Slot::PRNG_1].contains(&slot));
            }
            return match fault {
                Fault::DivisionOverflow => self.complete_division(core, placed, floors),
                _ => Some(Pause::Fault(fault)),
            };
        }
        machine.commit(|_| true);
        let stall = if placed.may_stall { machine.stall(placed.stall()) } else { 0 };
        machine.context.stall(stall);
        machine.context.put(Slot::CLOCK, clock + issue + stall);
        machine.context.put(Slot::PC, machine.target.unwrap_or(placed.next).into());
        machine.request.map(Pause::Request)
    }

    /// Runs the bundle whose trap is imprecise, with that trap off. Its main half may still fault.
    #[cold]
    #[inline(never)]
    fn complete_division(
        self,
        core: &mut Core<'_>,
        placed: &Placed,
        floors: Floors,
    ) -> Option<Pause> {
        let control = core.context.get(Slot::FP_CTL);
        core.context.put(Slot::FP_CTL, control & !u64::from(FpControl::TRAP_OVERFLOW.bits()));
        let pause = self.run_bundle(core, placed, floors);
        core.context.put(Slot::FP_CTL, control);
        match pause {
            Some(Pause::Fault(_)) => pause,
            _ => Some(Pause::Fault(Fault::DivisionOverflow)),
        }
    }
}
