//! Logging loads and stores, in code that runs ahead of other contexts.
//!
//! The log is laid out as [`ipujit_isa::access_log`] says. Host memory is safe whatever the function
//! does: the index of an entry is masked, and that of a line comes from an address that the verifier
//! has shown to be in tile memory.

use super::Lowering;
use super::access::Condition;
use super::forms::Form;
use super::paths::Frequency;
use crate::ir::*;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use cranelift_entity::SecondaryMap;
use ipujit_isa::access_log::{
    self, CAPACITY, COUNT, EXACT, FULL, HOME, LINE, LINES, OLD, OWN, QUIET, TAGS, TIMES,
};
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, Width};

pub struct Log {
    /// Its host address.
    base: clif::Value,
    /// The latest clock that an exit writes back, as far as each block has been lowered. The context
    /// has reached that time, and has made every store before it.
    clocks: SecondaryMap<Block, Option<Value>>,
    /// The code that leaves because it is full.
    when_full: Option<clif::Block>,
    /// The state of the line that this block last looked up. No state changes while code runs.
    latest_line: Option<(Address, clif::Value)>,
}

impl Log {
    pub fn of(function: &Function, base: clif::Value) -> Option<Log> {
        let log = Log { base, clocks: SecondaryMap::new(), when_full: None, latest_line: None };
        function.is_logged.then_some(log)
    }
}

fn is_at_home(function: &Function, address: Address, width: Width) -> bool {
    *function.values.def(address.base) == Def::Get(Slot::WORKER_BASE)
        && address.offset.wrapping_add(HOME) <= 2 * HOME - width.bytes()
}

/// The displacement of a word of the log.
fn at(word: usize) -> i32 {
    4 * word as i32
}

impl Lowering<'_> {
    pub(super) fn log_enters_block(&mut self) {
        let Some(log) = &mut self.log else { return };
        log.latest_line = None;
        log.clocks[self.block] = log.clocks[self.dominators.parent(self.block)];
    }

    /// Sees to it that a plan or a product has room for its records.
    pub(super) fn log_needs_room(&mut self) {
        let Some(log) = &self.log else { return };
        let count = self.b.ins().load(I32, MemFlagsData::trusted(), log.base, at(COUNT));
        self.leave_if_full(count);
    }

    /// Leaves if the log is full. The window is then undone, so no state need be written back.
    fn leave_if_full(&mut self, count: clif::Value) {
        let full = self.constant(I32, FULL as u64);
        let is_full = self.b.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, count, full);
        let known = self.log.as_ref().and_then(|log| log.when_full);
        let out = known.unwrap_or_else(|| self.aside(|this| this.leave(Reason::Interpret)));
        self.log.iter_mut().for_each(|log| log.when_full = Some(out));
        let onward = self.b.func.dfg.make_block();
        self.rarely(is_full, out, onward);
    }

    /// Notes the time at an exit.
    pub(super) fn log_passes_exit(&mut self, exit: Exit) {
        let Some(log) = &mut self.log else { return };
        let clock = self.function.exits[exit].iter().find(|entry| entry.0 == Slot::CLOCK);
        log.clocks[self.block] = clock.map(|entry| entry.1).or(log.clocks[self.block]);
    }

    /// The address of the log, if an access must be in it.
    fn log_for(&self, address: Address, width: Width) -> Option<clif::Value> {
        Some(self.log.as_ref()?.base).filter(|_| !is_at_home(self.function, address, width))
    }

    fn state_of_line(&mut self, base: clif::Value, address: Address) -> clif::Value {
        if let Some((_, state)) =
            self.log.as_ref().and_then(|log| log.latest_line).filter(|it| it.0 == address)
        {
            return state;
        }
        let guest = self.plus(address.base, address.offset);
        let line = self.b.ins().ushr_imm_u(guest, i64::from(LINE.ilog2()));
        let line = self.b.ins().uextend(I64, line);
        let place = self.b.ins().iadd(base, line);
        let state = self.b.ins().load(I8, MemFlagsData::trusted(), place, at(LINES));
        self.log.iter_mut().for_each(|log| log.latest_line = Some((address, state)));
        state
    }

    pub(super) fn log_load(&mut self, address: Address, width: Width, load: Value) {
        let Some(base) = self.log_for(address, width) else { return };
        let (state, quiet) = (self.state_of_line(base, address), self.constant(I8, QUIET.into()));
        let is_logged = self.b.ins().icmp(IntCC::UnsignedLessThan, state, quiet);
        self.detour(is_logged, Frequency::Rare, |this| {
            let (tag, clock) = match this.clock_of(load) {
                Some(clock) => (EXACT, clock),
                None => (0, this.earlier_clock()),
            };
            let [_, count] =
                this.add_entry(base, address, tag + access_log::tag(width, false), clock);
            this.leave_if_full(count);
        });
    }

    pub(super) fn log_store(
        &mut self,
        address: Address,
        width: Width,
        condition: Option<Condition>,
    ) {
        let Some(base) = self.log_for(address, width) else { return };
        let (state, own) = (self.state_of_line(base, address), self.constant(I8, OWN.into()));
        let state = condition.map_or(state, |condition| self.if_taken(condition, state, own));
        let is_logged = self.b.ins().icmp(IntCC::NotEqual, state, own);
        // Workers often share lines.
        self.detour(is_logged, Frequency::Common, |this| {
            let clock = this.earlier_clock();
            let [index, count] = this.add_entry(base, address, access_log::tag(width, true), clock);
            let ((memory, offset), flags) = (this.place(address), MemFlagsData::trusted());
            let old = this.b.ins().load(super::int_type(width.ty()), flags, memory, offset);
            let place = this.scaled(base, index, 8);
            this.b.ins().store(flags, old, place, at(OLD));
            this.leave_if_full(count);
        });
    }

    /// The clock at which a load issues, if that can still be had.
    fn clock_of(&mut self, load: Value) -> Option<clif::Value> {
        let clock = self.function.load_clocks[load]?;
        let sum = self.function.values.as_apply_constant(clock, Op::Add64);
        let (start, cycles) = sum.unwrap_or((clock, 0));
        let (start, cycles) = (self.made(start, Form::Int)?, self.constant(I64, cycles));
        Some(self.b.ins().iadd(start, cycles))
    }

    /// A clock that the context has reached.
    fn earlier_clock(&mut self) -> clif::Value {
        match self.log.as_ref().and_then(|log| log.clocks[self.block]) {
            Some(clock) => self.int(clock),
            None => {
                let (context, offset) = self.slot(Slot::CLOCK);
                self.b.ins().load(I64, MemFlagsData::trusted(), context, offset)
            }
        }
    }

    /// Writes the tag and the time of a new entry, and gives its index and the new count.
    fn add_entry(
        &mut self,
        base: clif::Value,
        address: Address,
        tag: u32,
        clock: clif::Value,
    ) -> [clif::Value; 2] {
        let flags = MemFlagsData::trusted();
        let count = self.b.ins().load(I32, flags, base, at(COUNT));
        let [one, mask] = [1, CAPACITY as u64 - 1].map(|bits| self.constant(I32, bits));
        let next = self.b.ins().iadd(count, one);
        self.b.ins().store(flags, next, base, at(COUNT));
        let index = self.b.ins().band(count, mask);
        let index = self.b.ins().uextend(I64, index);
        let place = self.scaled(base, index, 4);
        let tagged = self.plus(address.base, address.offset.wrapping_add(tag));
        self.b.ins().store(flags, tagged, place, at(TAGS));
        self.b.ins().istore32(flags, clock, place, at(TIMES));
        [index, next]
    }

    fn scaled(&mut self, base: clif::Value, index: clif::Value, size: u32) -> clif::Value {
        let offset = self.b.ins().ishl_imm_u(index, i64::from(size.ilog2()));
        self.b.ins().iadd(base, offset)
    }
}
