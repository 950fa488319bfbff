//! The machine whose values are bits.

use super::Core;
use crate::code::wait_for_target;
use crate::fetch::{Floors, check_fetch};
use crate::{AccessKind, Context, Journal, Memory};
use ipujit_isa::access_log::HOME;
use ipujit_isa::memory_map::SIZE;
use ipujit_isa::op::{self, Lanewise, Op, Portable, UNITS, UnitArgs};
use ipujit_isa::{Arch, Evaluator, Fault, FpControl, Machine, Mode, Program, Request, Role};
use ipujit_isa::{Slot, Transfer, Ty, Width};
use std::ops::Range;

/// What differs between a bundle that is run alone and one in a chain.
pub(super) trait Way {
    /// If so, no exception is tracked, and an access near code fails without a closer look.
    const IS_CHAIN: bool;

    fn address(&self) -> u32;
    fn next_address(&self) -> u32;
    /// The cycle in which the bundle issues.
    fn clock(&self) -> u64;
    fn write(&mut self, context: &mut Context, slot: Slot, value: u64);
}

pub(super) struct Values<'a, W> {
    pub way: W,
    pub context: &'a mut Context,
    pub journal: Option<&'a mut Journal>,
    /// Where the bundle has branched to.
    pub target: Option<u32>,
    pub request: Option<Request>,
    evaluator: &'static Evaluator,
    /// The parts of the mode. As one word, they would be loaded before their stores could be forwarded.
    arch: Arch,
    role: Role,
    control: FpControl,
    status_is_read: bool,
    memory: &'a mut [u8; SIZE as usize],
    program: &'a Program,
    floors: Floors,
}

impl<'a, W: Way> Values<'a, W> {
    #[inline(always)]
    pub fn new(
        core: &'a mut Core<'_>,
        evaluator: &'static Evaluator,
        floors: Floors,
        way: W,
    ) -> Self {
        Values {
            way,
            evaluator,
            floors,
            arch: core.program.arch(),
            role: core.role,
            control: core.context.fp_control(),
            status_is_read: core.status_is_read,
            context: core.context,
            journal: core.journal.as_deref_mut(),
            target: None,
            request: None,
            memory: core.memory.all_mut(),
            program: core.program,
        }
    }

    /// The cycles that the bundle has taken beyond one turn, given those of its longer half.
    #[inline(always)]
    pub fn stall(&mut self, own: u64) -> u64 {
        let Some(target) = self.target else { return own };
        let (clock, journal) = (self.way.clock(), self.journal.as_deref_mut());
        own.max(wait_for_target(self.program, self.memory, journal, target, clock))
    }

    /// Faults if an access conflicts with a fetch, or would store these bytes over code that the
    /// program holds.
    #[cold]
    fn check_near_code(&self, address: u32, stored: &[u8]) -> Result<(), Fault> {
        if address < self.floors.access {
            check_fetch(self.context, self.role, self.way.address(), address)?;
        }
        self.program.check_store(address, stored)
    }

    /// Checks and logs an access, and gives its place in memory. `value` is a store's.
    #[inline(always)]
    fn access(
        &mut self,
        kind: AccessKind,
        address: u32,
        width: Width,
        value: u64,
    ) -> Result<Range<usize>, Fault> {
        let place = Memory::locate(address, width)?;
        let (floor, stored) = match kind {
            AccessKind::Load => (self.floors.access, 0),
            AccessKind::Store => (self.floors.store, place.len()),
        };
        if address < floor {
            std::hint::cold_path();
            if W::IS_CHAIN {
                return Err(Fault::StaleCode(address));
            }
            self.check_near_code(address, &value.to_le_bytes()[..stored])?;
        }
        if let Some(journal) = &mut self.journal
            && address.wrapping_sub(self.context.word(Slot::WORKER_BASE)).wrapping_add(HOME)
                > 2 * HOME - width.bytes()
        {
            let clock = self.way.clock();
            match kind {
                AccessKind::Load => journal.load(address, width, clock),
                AccessKind::Store => journal.store(self.memory, address, width, clock),
            }
        }
        Ok(place)
    }
}

/// A function of its own, so that the compiler shrinks it once and not at every use.
#[inline]
fn evaluate<O: Lanewise, const PAIR: bool>([a, b, c]: [u64; 3]) -> u64 {
    op::evaluate::<O>(Portable, if PAIR { Ty::I64 } else { Ty::I32 }, [a, b, c])
}

impl<W: Way> Machine for Values<'_, W> {
    type Value = u64;

    /// In a chain, this lets the optimiser drop all that has to do with exceptions.
    #[inline(always)]
    fn mode(&self) -> Mode {
        Mode {
            arch: self.arch,
            role: self.role,
            control: if W::IS_CHAIN { self.control.without_traps() } else { self.control },
            status_is_read: !W::IS_CHAIN && self.status_is_read,
            is_logged: self.journal.is_some(),
        }
    }

    #[inline(always)]
    fn address(&self) -> u32 {
        self.way.address()
    }

    #[inline(always)]
    fn next_address(&self) -> u32 {
        self.way.next_address()
    }

    #[inline(always)]
    fn constant(&mut self, ty: Ty, bits: u64) -> u64 {
        bits & ty.mask()
    }

    #[inline(always)]
    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[u64]) -> u64 {
        let arg = |index| args.get(index).copied().unwrap_or(0);
        let args = [arg(0), arg(1), arg(2)];
        // These are much quicker with instructions that not every CPU has.
        if const { O::CONVERTS || matches!(O::OP, Op::FloatRound) } {
            self.evaluator.evaluate(O::OP, ty, args)
        } else if ty == Ty::I32 {
            evaluate::<O, false>(args)
        } else {
            evaluate::<O, true>(args)
        }
    }

    #[inline(always)]
    fn apply_for_units<O: Lanewise>(
        &mut self,
        _: impl Iterator<Item = usize>,
        args: &UnitArgs,
    ) -> [u64; UNITS] {
        self.evaluator.for_units::<O>(args)
    }

    #[inline(always)]
    fn get(&mut self, slot: Slot) -> u64 {
        self.context.get(slot)
    }

    #[inline(always)]
    fn set(&mut self, slot: Slot, value: u64) {
        self.way.write(self.context, slot, value);
    }

    #[inline(always)]
    fn check(&mut self, address: u64, width: Width) -> Result<(), Fault> {
        Memory::locate(address as u32, width).map(drop)
    }

    #[inline(always)]
    fn check_banks(&mut self, [a, b]: [u64; 2]) -> Result<(), Fault> {
        self.program.segments().check_banks([a as u32, b as u32])
    }

    #[inline(always)]
    fn load(&mut self, address: u64, width: Width) -> Result<u64, Fault> {
        let place = self.access(AccessKind::Load, address as u32, width, 0)?;
        let bytes = &self.memory[place];
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        Ok(u64::from_le_bytes(word))
    }

    #[inline(always)]
    fn store(&mut self, address: u64, width: Width, value: u64) -> Result<(), Fault> {
        let place = self.access(AccessKind::Store, address as u32, width, value)?;
        let bytes = &mut self.memory[place];
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        Ok(())
    }

    #[inline(always)]
    fn fault_if(&mut self, value: u64, fault: Fault) -> Result<(), Fault> {
        if value == 0 { Ok(()) } else { Err(fault) }
    }

    #[inline(always)]
    fn transfer(&mut self, transfer: Transfer<u64>) {
        if let Some(target) = transfer.target() {
            self.target = Some(target);
        }
        if let Transfer::Request(request) = transfer {
            self.request = Some(request);
        }
    }
}
