//! Reading and writing tile memory and slots, and checking addresses.

use super::forms::Form;
use super::{Lowering, int_type};
use crate::ir::*;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use ipujit_isa::memory_map::BASE;
use ipujit_isa::{Slot, SlotSet, Ty, Width};

/// A host address: a register and a displacement.
pub type Place = (clif::Value, i32);

/// That a branch on a value takes one of its edges.
#[derive(Clone, Copy)]
pub struct Condition {
    test: Value,
    edge: usize,
}

pub struct SkippableStore {
    address: Address,
    width: Width,
    value: Value,
    condition: Condition,
}

/// The vector type whose lane 0 is a whole value.
fn lanes(ty: Ty) -> clif::Type {
    if ty == Ty::I32 { F32X4 } else { F64X2 }
}

/// The slots that a function or any of its exits may change.
pub fn written_slots(function: &Function) -> SlotSet {
    let insts = function.blocks.values().flat_map(|data| &data.insts);
    let set =
        insts.filter_map(|inst| if let Inst::Set(slot, _) = *inst { Some(slot) } else { None });
    set.chain(function.exits.values().flatten().map(|entry| entry.0)).collect()
}

impl Lowering<'_> {
    /// The contents of a place, straight into the value's kind of register.
    fn contents(&mut self, (base, offset): Place, value: Value) -> (Form, clif::Value) {
        let (ty, flags) = (self.ty(value), MemFlagsData::trusted());
        if !self.classes.is_vector(value) {
            return (Form::Int, self.b.ins().load(int_type(ty), flags, base, offset));
        }
        let lane = self.b.ins().load(lanes(ty).lane_type(), flags, base, offset);
        (Form::Bits, self.b.ins().splat(lanes(ty), lane))
    }

    /// Defines a value as the contents of a place.
    pub(super) fn read(&mut self, place: Place, value: Value) {
        let (form, lowered) = self.contents(place, value);
        self.nest.earliest[value] = self.block;
        self.note(value, form, lowered);
    }

    /// The slot that holds the value for as long as the function runs, if one does. The value is
    /// read from there at each use, and so takes no register in between.
    pub(super) fn lasting_slot(&self, value: Value) -> Option<Slot> {
        match *self.function.values.def(value) {
            Def::Get(slot) if !self.written.contains(slot) => Some(slot),
            _ => None,
        }
    }

    pub(super) fn read_again(&mut self, slot: Slot, value: Value) -> clif::Value {
        self.contents(self.slot(slot), value).1
    }

    fn write(&mut self, (base, offset): Place, value: Value) {
        let lowered = if let Some((whole, lane @ 1..)) = self.groups.lane(value) {
            let words = self.vector(whole, Form::Bits, I32X4);
            self.b.ins().extractlane(words, lane)
        } else if self.is_in_vector(value) {
            let vector = self.vector(value, Form::Bits, lanes(self.ty(value)));
            self.b.ins().extractlane(vector, 0)
        } else {
            self.int(value)
        };
        self.b.ins().store(MemFlagsData::trusted(), lowered, base, offset);
    }

    pub(super) fn slot(&self, slot: Slot) -> Place {
        (self.context, 8 * slot.index() as i32)
    }

    pub(super) fn get(&mut self, slot: Slot, value: Value) {
        if self.lasting_slot(value).is_none() {
            self.read(self.slot(slot), value);
        }
    }

    pub(super) fn set(&mut self, slot: Slot, value: Value) {
        self.write(self.slot(slot), value);
    }

    pub(super) fn load(&mut self, address: Address, width: Width, value: Value) {
        self.log_load(address, width, value);
        let (base, offset) = self.place(address);
        let word = match width {
            Width::Byte => self.b.ins().uload8(I32, MemFlagsData::trusted(), base, offset),
            Width::Half => self.b.ins().uload16(I32, MemFlagsData::trusted(), base, offset),
            _ => return self.read((base, offset), value),
        };
        self.nest.earliest[value] = self.block;
        self.note(value, Form::Int, word);
    }

    pub(super) fn store(&mut self, address: Address, width: Width, value: Value) {
        self.log_store(address, width, None);
        let place = self.place(address);
        self.write(place, value);
    }

    /// The store of a block that has nothing else, and that one edge of a branch skips.
    pub(super) fn skippable_store(&self, block: Block) -> Option<SkippableStore> {
        let BlockData { params, insts, end: Terminator::Jump(onward), .. } =
            &self.function.blocks[block]
        else {
            return None;
        };
        let (&[Inst::Store(address, width, value)], &[(from, edge)]) =
            (&insts[..], &self.dominators.predecessors[block][..])
        else {
            return None;
        };
        let Terminator::Branch(test, ref edges) = self.function.blocks[from].end else {
            return None;
        };
        let meet = edges[1 - edge].to == onward.to && onward.args.is_empty() && params.is_empty();
        meet.then_some(SkippableStore {
            address,
            width,
            value,
            condition: Condition { test, edge },
        })
    }

    /// Needs no branch, since a store that is skipped goes to a slot that nothing reads.
    pub(super) fn store_if(
        &mut self,
        SkippableStore { address, width, value, condition }: SkippableStore,
    ) {
        self.log_store(address, width, Some(condition));
        let [real, sink] = [self.place(address), self.slot(Slot::SINK)];
        let sink = self.b.ins().iadd_imm_s(sink.0, i64::from(sink.1) - i64::from(real.1));
        let base = self.if_taken(condition, real.0, sink);
        self.write((base, real.1), value);
    }

    pub(super) fn if_taken(
        &mut self,
        Condition { test, edge }: Condition,
        yes: clif::Value,
        no: clif::Value,
    ) -> clif::Value {
        let (test, [first, second]) =
            (self.condition(test), if edge == 0 { [yes, no] } else { [no, yes] });
        self.b.ins().select(test, first, second)
    }

    pub(super) fn plus(&mut self, base: Value, offset: u32) -> clif::Value {
        let base = self.int(base);
        if offset == 0 {
            return base;
        }
        let offset = self.constant(I32, offset.into());
        self.b.ins().iadd(base, offset)
    }

    pub(super) fn place(&mut self, address: Address) -> Place {
        if let Some(base) = self.function.values.as_constant(address.base) {
            return (self.memory, address.offset.wrapping_add(base as u32).cast_signed());
        }
        // A check has shown that the sum is in tile memory. So unless the offset is beyond where
        // that starts, the sum does not wrap, and can be left to the host's addressing.
        let (guest, offset) = match address.offset.cast_signed() {
            offset if offset <= BASE.cast_signed() => (self.wide(address.base), offset),
            _ => {
                let sum = self.plus(address.base, address.offset);
                (self.b.ins().uextend(I64, sum), 0)
            }
        };
        (self.b.ins().iadd(self.memory, guest), offset)
    }

    /// A distance in units of an alignment. Rotating takes any misaligned bits to the top, so that one
    /// comparison tests it all.
    fn in_units(&mut self, distance: clif::Value, align: u32) -> clif::Value {
        if align == 1 {
            distance
        } else {
            self.b.ins().rotr_imm_u(distance, i64::from(align.ilog2()))
        }
    }

    pub(super) fn check(&mut self, base: Value, Window { first, size, align }: Window, exit: Exit) {
        let distance = self.plus(base, first.wrapping_neg());
        let (steps, count) =
            (self.in_units(distance, align), self.constant(I32, size.div_ceil(align).into()));
        let outside = self.b.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, steps, count);
        self.exit_if(outside, exit);
    }

    /// If the first and the last value are in the window, so are those between. In 64 bits the last
    /// cannot wrap, and one that falls below the window is a very large number.
    pub(super) fn span(&mut self, Span { start, step, last, window }: Span, value: Value) {
        let Window { first, size, align } = window;
        let mut distance = self.plus(start, first.wrapping_neg());
        let known = self.function.values.as_constant(step).map(|bits| bits as i32);
        let known = known.filter(|step| step.unsigned_abs().is_multiple_of(align));
        let stride = if let Some(step) = known {
            self.b.ins().iconst(I64, i64::from(step) / i64::from(align))
        } else {
            let step = self.int(step);
            let excess = self.b.ins().band_imm_u(step, i64::from(align - 1));
            distance = self.b.ins().bor(distance, excess);
            let step = self.b.ins().sextend(I64, step);
            self.b.ins().sshr_imm_u(step, i64::from(align.ilog2()))
        };
        let (first, last) = (self.in_units(distance, align), self.wide(last));
        let (first, travel) = (self.b.ins().uextend(I64, first), self.b.ins().imul(last, stride));
        let mut furthest = self.b.ins().iadd(first, travel);
        if known.is_none_or(|step| step < 0) {
            furthest = self.b.ins().umax(first, furthest);
        }
        let count = self.constant(I64, size.div_ceil(align).into());
        let holds = self.b.ins().icmp(IntCC::UnsignedLessThan, furthest, count);
        let word = self.b.ins().uextend(I32, holds);
        self.nest.earliest[value] = self.block;
        self.note(value, Form::Int, word);
    }
}
