//! The forms that a value takes in host registers.
//!
//! A value is made in one form, and others are derived from it when they are first needed. So a run
//! of float operations flushes each value once, and only picks the IPU's NaN where bits are seen.
//! Splitting and joining pairs, and adding a constant, also wait until they are needed, which is
//! often only in an exit.

use super::homes::as_numbers;
use super::{Lowering, int_type};
use crate::ir::*;
use cranelift_codegen::ir::types::{I32X4, I64, I64X2};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranelift_entity::SecondaryMap;
use ipujit_isa::op::Op;
use ipujit_isa::{Cpu, Ty};

/// In a vector, the lanes beyond the value's own may hold anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Its bits in an integer register.
    Int,
    /// The same, extended to 64 bits.
    Wide,
    /// Its bits in a vector.
    Bits,
    /// Its floats in a vector, with zero for a denormal, and any NaN for a NaN.
    Number,
    /// Its halves as a vector of floats.
    Widened,
}

/// A form, and the block from which on it can be used.
type Made = Option<(clif::Value, Block)>;

#[derive(Default)]
pub struct Forms {
    made: SecondaryMap<Value, [Made; 5]>,
    /// What each change to `made` replaced.
    replaced: Vec<(Value, Form, Made)>,
}

impl Forms {
    pub fn note(&mut self, value: Value, form: Form, lowered: clif::Value, home: Block) {
        self.replaced.push((value, form, self.made[value][form as usize].replace((lowered, home))));
    }

    pub fn mark(&self) -> usize {
        self.replaced.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for (value, form, earlier) in self.replaced.drain(mark..).rev() {
            self.made[value][form as usize] = earlier;
        }
    }
}

impl Lowering<'_> {
    pub(super) fn note(&mut self, value: Value, form: Form, lowered: clif::Value) {
        self.forms.note(value, form, lowered, self.block);
    }

    fn made(&self, value: Value, form: Form) -> Option<clif::Value> {
        let (lowered, home) = self.forms.made[value][form as usize]?;
        self.dominators.dominates(home, self.block).then_some(lowered)
    }

    /// Whether the value is left until something needs it.
    pub(super) fn is_deferred(&self, value: Value) -> bool {
        let values = &self.function.values;
        match values.def(value) {
            Def::Apply(Op::Pack, _) => true,
            Def::Apply(Op::Low | Op::High | Op::SplatHalf, _) => self.ty(value) == Ty::I32,
            Def::Apply(op @ (Op::Add | Op::Add64), args) => {
                values.as_constant(args[1]).is_some() && super::is_inline(*op, self.ty(value))
            }
            _ => false,
        }
    }

    pub(super) fn constant(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        self.b.ins().iconst(ty, bits.cast_signed())
    }

    pub(super) fn int(&mut self, value: Value) -> clif::Value {
        self.form(value, Form::Int)
    }

    pub(super) fn wide(&mut self, value: Value) -> clif::Value {
        self.form(value, if self.ty(value) == Ty::I32 { Form::Wide } else { Form::Int })
    }

    /// One of the vector forms, as lanes of this type.
    pub(super) fn vector(&mut self, value: Value, form: Form, ty: clif::Type) -> clif::Value {
        let lowered = self.form(value, form);
        self.cast(lowered, ty)
    }

    /// Whether the bits are more easily had in a vector than in an integer register.
    pub(super) fn is_in_vector(&self, value: Value) -> bool {
        match self.function.values.def(value) {
            Def::Const(_) | Def::Apply(Op::Add | Op::Add64, _) => false,
            _ if self.is_deferred(value) => self.homes.is_vector(value),
            _ => self.made(value, Form::Int).is_none(),
        }
    }

    pub(super) fn form(&mut self, value: Value, form: Form) -> clif::Value {
        if let Some(bits) = self.function.values.as_constant(value) {
            return self.constant_form(self.ty(value), bits, form);
        }
        self.made(value, form).unwrap_or_else(|| {
            let lowered = self.moved(value, form).unwrap_or_else(|| self.converted(value, form));
            self.note(value, form, lowered);
            lowered
        })
    }

    fn constant_form(&mut self, ty: Ty, bits: u64, form: Form) -> clif::Value {
        let widened = |halves| {
            u128::from(Cpu::BASELINE.evaluator().evaluate(
                Op::WidenExactly,
                Ty::I64,
                [halves, 0, 0],
            ))
        };
        match form {
            Form::Int => self.constant(int_type(ty), bits),
            Form::Wide => self.constant(I64, bits),
            Form::Bits => self.repeated(bits),
            Form::Number => self.repeated(as_numbers(ty, bits)),
            Form::Widened => self.vector_constant(widened(bits) | widened(bits >> 32) << 64),
        }
    }

    /// A deferred value, unless this form is better had from another.
    fn moved(&mut self, value: Value, form: Form) -> Option<clif::Value> {
        let values = &self.function.values;
        let Def::Apply(op, ref args) = *values.def(value) else { return None };
        if !self.is_deferred(value) {
            return None;
        }
        if op == Op::Pack
            && let Some([pair]) = values.as_apply(args[0], Op::Low)
            && values.as_apply(args[1], Op::High) == Some([pair])
        {
            return Some(self.form(pair, form));
        }
        if !self.is_in_vector(value) {
            return (form == Form::Int).then(|| self.integer(op, args));
        }
        let own_form = self.homes.form(value);
        Some(match (op, form) {
            (Op::Low, Form::Bits | Form::Number) => self.form(args[0], form),
            (Op::High, Form::Bits | Form::Number) => {
                let pair = self.form(args[0], form);
                self.shuffle_words(pair, pair, [1; 4])
            }
            (Op::SplatHalf, Form::Bits) => {
                let word = self.form(args[0], form);
                self.splat_low_half(word)
            }
            (Op::Pack, Form::Bits | Form::Number) if args[0] == args[1] => {
                let word = self.form(args[0], form);
                match values.def(args[0]) {
                    Def::Apply(Op::SplatHalf, _) => word,
                    _ => self.shuffle_words(word, word, [0; 4]),
                }
            }
            (Op::Pack, _) if form == own_form => {
                let (low, high) = (self.form(args[0], form), self.form(args[1], form));
                self.shuffle_words(low, high, [0, 4, 1, 5])
            }
            (Op::Pack, Form::Bits) => {
                let numbers = self.form(value, Form::Number);
                self.with_own_nan(numbers)
            }
            _ => return None,
        })
    }

    fn converted(&mut self, value: Value, form: Form) -> clif::Value {
        let words = if self.ty(value) == Ty::I32 { I32X4 } else { I64X2 };
        match form {
            Form::Int => {
                let bits = self.vector(value, Form::Bits, words);
                self.b.ins().extractlane(bits, 0)
            }
            Form::Wide => {
                let int = self.int(value);
                self.b.ins().uextend(I64, int)
            }
            Form::Bits if self.is_in_vector(value) => {
                let numbers = self.made(value, Form::Number).expect("it was made in some form");
                self.with_own_nan(numbers)
            }
            Form::Bits => {
                let int = self.int(value);
                self.b.ins().scalar_to_vector(words, int)
            }
            Form::Number => {
                let bits = self.form(value, Form::Bits);
                if self.homes.is_number(value) { bits } else { self.flushed(bits) }
            }
            Form::Widened => {
                let bits = self.form(value, Form::Bits);
                self.widen_halves(bits)
            }
        }
    }
}
