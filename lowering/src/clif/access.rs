//! Reading and writing tile memory and slots, and checking addresses.

use super::forms::Form;
use super::{Lowering, int_type};
use crate::ir::*;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I8, I16, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use ipujit_isa::memory_map::BASE;
use ipujit_isa::{Slot, SlotSet, Ty, Width};

/// A host address: a register and a displacement.
pub type Place = (clif::Value, i32);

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

    fn slot(&self, slot: Slot) -> Place {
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
        let (base, offset) = self.place(address, width, false);
        let narrow = match width {
            Width::Byte => I8,
            Width::Half => I16,
            _ => return self.read((base, offset), value),
        };
        let loaded = self.b.ins().load(narrow, MemFlagsData::trusted(), base, offset);
        let word = self.b.ins().uextend(I32, loaded);
        self.nest.earliest[value] = self.block;
        self.note(value, Form::Int, word);
    }

    pub(super) fn store(&mut self, address: Address, width: Width, value: Value) {
        let place = self.place(address, width, true);
        self.write(place, value);
    }

    fn plus(&mut self, base: Value, offset: u32) -> clif::Value {
        let base = self.int(base);
        if offset == 0 {
            return base;
        }
        let offset = self.constant(I32, offset.into());
        self.b.ins().iadd(base, offset)
    }

    fn place(&mut self, address: Address, width: Width, is_store: bool) -> Place {
        self.report(address, width, is_store);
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

    /// Calls the watcher, if there is one and it wants to know of this address.
    fn report(&mut self, address: Address, width: Width, is_store: bool) {
        let Some(watcher) = self.linkage.watcher() else { return };
        let guest = self.plus(address.base, address.offset);
        let [first, size] = [0, 4].map(|offset| {
            let offset = offset + 8 * i32::from(is_store);
            self.b.ins().load(I32, MemFlagsData::trusted(), self.runtime, offset)
        });
        let distance = self.b.ins().isub(guest, first);
        let is_near = self.b.ins().icmp(IntCC::UnsignedLessThan, distance, size);
        let onward = self.b.func.dfg.make_block();
        let near = self.aside(|this| {
            let [bytes, is_store] =
                [width.bytes().into(), is_store.into()].map(|it| this.constant(I64, it));
            let guest = this.b.ins().uextend(I64, guest);
            this.call(watcher, &[this.runtime, this.memory, guest, bytes, is_store]);
            this.b.ins().jump(onward, &[]);
        });
        self.vectors.clear();
        self.rarely(is_near, near, onward);
    }

    pub(super) fn check(&mut self, base: Value, Window { first, size, align }: Window, exit: Exit) {
        // Rotating takes any misaligned bits to the top, so one comparison tests it all.
        let mut steps = self.plus(base, first.wrapping_neg());
        if align > 1 {
            steps = self.b.ins().rotr_imm_u(steps, i64::from(align.ilog2()));
        }
        let count = self.constant(I32, size.div_ceil(align).into());
        let outside = self.b.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, steps, count);
        self.exit_if(outside, exit);
    }
}
