//! Arithmetic on words, for the tests that passes make. What is known folds away.
//!
//! A flag is a word that is raised if it is negative. So where nothing wraps, `a - b` is the flag
//! for `a < b`, and many flags are joined by bitwise operations and tested once.

use crate::fold::Builder;
use crate::ir::{Address, Value, Window};
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;

impl<B: Builder> Arithmetic for B {}

pub trait Arithmetic: Builder {
    fn word(&mut self, bits: u32) -> Value {
        self.values().constant(I32, bits.into())
    }

    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(op, I32, &[a, b])
    }

    fn with(&mut self, op: Op, a: Value, bits: u32) -> Value {
        self.apply_constant(op, I32, a, bits.into())
    }

    fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        self.apply(Op::Select, I32, &[test, yes, no])
    }

    /// `a - b`, which is a constant if they have one base.
    fn difference(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.address(value, 0));
        let between_bases = self.binary(Op::Sub, a.base, b.base);
        self.with(Op::Add, between_bases, a.offset.wrapping_sub(b.offset))
    }

    fn negative(&mut self, value: Value) -> Value {
        let zero = self.word(0);
        self.binary(Op::Sub, zero, value)
    }

    /// The first of two values if a step is negative, and else the second.
    fn by_sign(&mut self, step: Value, falling: Value, rising: Value) -> Value {
        let falls = self.with(Op::Slt, step, 0);
        self.select(falls, falling, rising)
    }

    fn magnitude(&mut self, step: Value) -> Value {
        let negative = self.negative(step);
        self.by_sign(step, negative, step)
    }

    /// Not zero if the value is outside the window.
    fn outside(&mut self, value: Value, window: Window) -> Value {
        let distance = self.with(Op::Sub, value, window.first);
        let last = self.word(window.size - 1);
        let beyond = self.binary(Op::Ult, last, distance);
        let between = self.misaligned(distance, window.align);
        self.binary(Op::Or, beyond, between)
    }

    /// Not zero unless the value is a multiple of a power of two.
    fn misaligned(&mut self, value: Value, align: u32) -> Value {
        let mask = align - 1;
        let Address { base, offset } = self.address(value, 0);
        let value = self.with(Op::Add, base, offset & mask);
        self.with(Op::And, value, mask)
    }

    /// A flag that is raised unless a value is zero.
    fn flag_unless_zero(&mut self, value: Value) -> Value {
        let negative = self.negative(value);
        self.binary(Op::Or, value, negative)
    }

    /// Whether all of these flags are raised.
    fn all(&mut self, flags: &[Value]) -> Value {
        self.join(Op::And, true, flags)
    }

    /// Whether any of them is.
    fn any(&mut self, flags: &[Value]) -> Value {
        self.join(Op::Or, false, flags)
    }

    /// Whether a flag is raised, if that is known.
    fn is_raised(&mut self, flag: Value) -> Option<bool> {
        self.values().as_constant(flag).map(|bits| (bits as i32) < 0)
    }

    fn join(&mut self, op: Op, neutral: bool, flags: &[Value]) -> Value {
        if let Some(&deciding) = flags.iter().find(|&&flag| self.is_raised(flag) == Some(!neutral))
        {
            return deciding;
        }
        let open: Vec<_> =
            flags.iter().copied().filter(|&flag| self.is_raised(flag).is_none()).collect();
        let joined = open.into_iter().reduce(|a, b| self.binary(op, a, b));
        joined.unwrap_or_else(|| self.word(if neutral { u32::MAX } else { 0 }))
    }
}
