//! Arithmetic on words that do not vary, for the tests before a plan. What is known folds away.

use super::lanes::Lanes;
use crate::fold::Builder;
use crate::ir::Value;
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;

impl Lanes<'_> {
    pub fn word(&mut self, bits: u32) -> Value {
        self.values.constant(I32, bits.into())
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(op, I32, &[a, b])
    }

    pub fn with(&mut self, op: Op, a: Value, bits: u32) -> Value {
        self.apply_constant(op, I32, a, bits.into())
    }

    pub fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        self.apply(Op::Select, I32, &[test, yes, no])
    }

    /// `a - b`, which is a constant if they have one base.
    pub fn difference(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.address(value, 0));
        let between_bases = self.binary(Op::Sub, a.base, b.base);
        self.with(Op::Add, between_bases, a.offset.wrapping_sub(b.offset))
    }

    pub fn negative(&mut self, value: Value) -> Value {
        let zero = self.word(0);
        self.binary(Op::Sub, zero, value)
    }

    /// The first of two values if a step is negative, and else the second.
    pub fn by_sign(&mut self, step: Value, falling: Value, rising: Value) -> Value {
        let falls = self.with(Op::Slt, step, 0);
        self.select(falls, falling, rising)
    }

    pub fn magnitude(&mut self, step: Value) -> Value {
        let negative = self.negative(step);
        self.by_sign(step, negative, step)
    }

    /// 1 if a value is not zero.
    pub fn is_set(&mut self, value: Value) -> Value {
        let zero = self.word(0);
        self.binary(Op::Ult, zero, value)
    }

    /// Whether all of these are 1. Each is 0 or 1.
    pub fn all(&mut self, truths: &[Value]) -> Value {
        self.join(Op::And, 1, truths)
    }

    /// Whether any of them is.
    pub fn any(&mut self, truths: &[Value]) -> Value {
        self.join(Op::Or, 0, truths)
    }

    fn join(&mut self, op: Op, neutral: u32, truths: &[Value]) -> Value {
        let [neutral, deciding] = [neutral, 1 - neutral].map(|bits| self.word(bits));
        if truths.contains(&deciding) {
            return deciding;
        }
        let open = truths.iter().copied().filter(|&truth| truth != neutral);
        open.reduce(|a, b| self.binary(op, a, b)).unwrap_or(neutral)
    }
}
