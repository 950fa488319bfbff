//! Small pieces of vector code. Each takes vectors of any lane type.

use super::Lowering;
use super::forms::Form;
use crate::ir::Value;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I8X16, I16X8, I32X4};
use cranelift_codegen::ir::{
    self as clif, Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode,
};
use ipujit_isa::op::Op;

impl Lowering<'_> {
    pub(super) fn cast(&mut self, mut vector: clif::Value, ty: clif::Type) -> clif::Value {
        let dfg = &self.b.func.dfg;
        if dfg.value_type(vector) != ty
            && let Some(inst) = dfg.value_def(vector).inst()
            && let InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. } =
                dfg.insts[inst]
        {
            vector = arg;
        }
        if dfg.value_type(vector) == ty {
            return vector;
        }
        self.b.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }

    fn constant_of(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        let dfg = &mut self.b.func.dfg;
        let is_it = |known: &&(u128, _)| known.0 == bits && dfg.value_type(known.1) == ty;
        if let Some(&(_, known)) = self.vectors.iter().rev().take(16).find(is_it) {
            return known;
        }
        let handle = dfg.constants.insert(bits.to_le_bytes().as_slice().into());
        self.vectors.push_mut((bits, self.b.ins().vconst(ty, handle))).1
    }

    pub(super) fn vector_constant(&mut self, bits: u128) -> clif::Value {
        self.constant_of(F32X4, bits)
    }

    pub(super) fn repeated(&mut self, pair: u64) -> clif::Value {
        self.vector_constant(u128::from(pair) << 64 | u128::from(pair))
    }

    /// Floats that all have these bits.
    pub(super) fn floats(&mut self, bits: u32) -> clif::Value {
        self.vector_constant(u128::MAX / u128::from(u32::MAX) * u128::from(bits))
    }

    pub(super) fn halves(&mut self, bits: u16) -> clif::Value {
        self.constant_of(I16X8, u128::MAX / u128::from(u16::MAX) * u128::from(bits))
    }

    fn shuffle(&mut self, a: clif::Value, b: clif::Value, bytes: [u8; 16]) -> clif::Value {
        let first = self.cast(a, I8X16);
        let second = if a == b { first } else { self.cast(b, I8X16) };
        let mask = self.b.func.dfg.immediates.push(bytes.as_slice().into());
        self.b.ins().shuffle(first, second, mask)
    }

    /// Words 0 to 3 are those of `a`, and 4 to 7 those of `b`.
    pub(super) fn shuffle_words(
        &mut self,
        a: clif::Value,
        b: clif::Value,
        words: [u8; 4],
    ) -> clif::Value {
        self.shuffle(a, b, std::array::from_fn(|byte| 4 * words[byte / 4] + byte as u8 % 4))
    }

    /// The lowest half in all of the low four.
    pub(super) fn splat_low_half(&mut self, vector: clif::Value) -> clif::Value {
        self.shuffle(vector, vector, [0, 1, 0, 1, 0, 1, 0, 1, 8, 9, 10, 11, 12, 13, 14, 15])
    }

    /// `yes` where floats compare so, and else `no`.
    pub(super) fn choose(
        &mut self,
        (test, a, b): (FloatCC, clif::Value, clif::Value),
        yes: clif::Value,
        no: clif::Value,
    ) -> clif::Value {
        let holds = self.b.ins().fcmp(test, a, b);
        let holds = self.cast(holds, F32X4);
        self.b.ins().bitselect(holds, yes, no)
    }

    /// The vector form of an operation that either kind of register can do, given the form in
    /// which to take its first argument.
    pub(super) fn bitwise(&mut self, op: Op, args: &[Value], first: Form) -> clif::Value {
        if op == Op::Select {
            let [test, yes, no] = [0, 1, 2].map(|i| self.vector(args[i], Form::Bits, I32X4));
            let zero = self.constant_of(I32X4, 0);
            let fails = self.b.ins().icmp(IntCC::Equal, test, zero);
            return self.b.ins().bitselect(fails, no, yes);
        }
        if op == Op::Shr {
            let (words, count) = (self.vector(args[0], Form::Bits, I32X4), self.int(args[1]));
            return self.b.ins().ushr(words, count);
        }
        let x = self.form(args[0], first);
        let y = self.vector(args[1], Form::Bits, self.b.func.dfg.value_type(x));
        match op {
            Op::And => self.b.ins().band(x, y),
            Op::AndNot => self.b.ins().band_not(x, y),
            Op::Or => self.b.ins().bor(x, y),
            Op::Xor => self.b.ins().bxor(x, y),
            _ => unreachable!("the rest are deferred"),
        }
    }
}
