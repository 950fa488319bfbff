//! The forms that a value takes in host registers.
//!
//! A value is made in one form, and others are derived from it when they are first needed. So a run
//! of float operations flushes each value once, and only picks the IPU's NaN where bits are seen.
//! Splitting and joining pairs, and adding a constant, also wait until they are needed, as does
//! whatever [only exits need](super::sink).

use super::flushed::flush;
use super::groups::Words;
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
    Flushed,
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
    pub fn note(&mut self, value: Value, form: Form, lowered: clif::Value, made_in: Block) {
        self.replaced.push((
            value,
            form,
            self.made[value][form as usize].replace((lowered, made_in)),
        ));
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

    pub(super) fn made(&self, value: Value, form: Form) -> Option<clif::Value> {
        let (lowered, made_in) = self.forms.made[value][form as usize]?;
        self.dominators.dominates(made_in, self.block).then_some(lowered)
    }

    /// Whether the value is left until something needs it.
    pub(super) fn is_deferred(&self, value: Value) -> bool {
        let values = &self.function.values;
        match values.def(value) {
            _ if self.sunk[value] => true,
            Def::Apply(Op::Pack, _) => true,
            Def::Apply(Op::Low | Op::High | Op::SplatHalf, _) => self.ty(value) == Ty::I32,
            Def::Apply(op @ (Op::Add | Op::Add64), args) => {
                values.as_constant(args[1]).is_some()
                    && crate::unit::is_integer(*op, self.ty(value))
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

    pub(super) fn group(&mut self, words: Words) -> Value {
        let (earliest, group) = (self.earliest(&words), self.groups.name(words));
        self.nest.earliest[group] = earliest;
        group
    }

    pub(super) fn is_flushed(&self, value: Value) -> bool {
        self.groups.words_or_self(&value).iter().all(|&word| self.flushed_values.contains(word))
    }

    /// The forms in which a parameter is passed. An accumulator that starts with any bits goes in
    /// two, so that turning one into the other does not delay the next iteration.
    pub(super) fn passed_forms(&self, param: Value) -> &'static [Form] {
        let may_carry = |&word: &Value| self.flushed_values.may_carry(word);
        match self.own_form(param) {
            Form::Int => &[Form::Int],
            Form::Flushed => &[Form::Flushed],
            _ if self.groups.words_or_self(&param).iter().all(may_carry) => {
                &[Form::Bits, Form::Flushed]
            }
            _ => &[Form::Bits],
        }
    }

    /// The form from which all others can be had.
    pub(super) fn own_form(&self, value: Value) -> Form {
        match self.groups.words(value).is_some() || self.classes.is_vector(value) {
            true if self.is_flushed(value) => Form::Flushed,
            true => Form::Bits,
            false => Form::Int,
        }
    }

    /// Whether the bits are more easily had in a vector than in an integer register.
    pub(super) fn is_in_vector(&self, value: Value) -> bool {
        if self.groups.words(value).is_some() {
            return true;
        }
        match self.function.values.def(value) {
            Def::Const(_) | Def::Apply(Op::Add | Op::Add64, _) => false,
            _ if self.is_deferred(value) || self.lasting_slot(value).is_some() => {
                self.classes.is_vector(value)
            }
            _ => self.made(value, Form::Int).is_none(),
        }
    }

    pub(super) fn form(&mut self, value: Value, form: Form) -> clif::Value {
        if self.groups.words(value).is_none() {
            if let Some(bits) = self.function.values.as_constant(value) {
                return self.constant_form(self.ty(value), bits, form);
            }
            let in_slot = if self.classes.is_vector(value) { Form::Bits } else { Form::Int };
            if let Some(slot) = self.lasting_slot(value).filter(|_| form == in_slot) {
                return self.read_again(slot, value);
            }
        }
        let derive = |this: &mut Self| {
            let lowered = this.moved(value, form).unwrap_or_else(|| this.converted(value, form));
            this.note(value, form, lowered);
            lowered
        };
        match self.made(value, form) {
            Some(lowered) => lowered,
            // Extending costs less than the register that would hold the result.
            None if form == Form::Wide => derive(self),
            None => self.hoisted(value, derive),
        }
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
            Form::Flushed => self.repeated(flush(ty, bits)),
            Form::Widened => self.vector_constant(widened(bits) | widened(bits >> 32) << 64),
        }
    }

    /// A value that is made of others, unless this form is better had from another of its own.
    fn moved(&mut self, value: Value, form: Form) -> Option<clif::Value> {
        let values = &self.function.values;
        if let Some(words) = self.groups.words(value) {
            return self.gathered(value, &words.clone(), form);
        }
        if self.groups.lane(value).is_some() {
            return self.gathered(value, &[value], form);
        }
        let Def::Apply(op, ref args) = *values.def(value) else { return None };
        if !self.is_deferred(value) {
            return None;
        }
        if !self.is_in_vector(value) {
            return (form == Form::Int).then(|| self.integer(op, args));
        }
        match op {
            Op::SplatHalf if form == Form::Bits => {
                let word = self.form(args[0], form);
                Some(self.splat_low_half(word))
            }
            Op::SplatHalf => None,
            _ if form == Form::Bits
                && args[0] == args[1]
                && values.as_apply::<1>(args[0], Op::SplatHalf).is_some() =>
            {
                Some(self.form(args[0], form))
            }
            _ => self.gathered(value, args, form),
        }
    }

    /// The words of a value, from wherever they are made.
    fn gathered(&mut self, value: Value, words: &[Value], form: Form) -> Option<clif::Value> {
        let place = |index: usize| {
            let word = words[index % words.len()];
            self.groups.lane(word).unwrap_or((word, 0))
        };
        let places = [0, 1, 2, 3].map(place);
        let (whole, lanes) = (places[0].0, places.map(|place| place.1));
        if whole == value || !matches!(form, Form::Bits | Form::Flushed) {
            return None;
        }
        if places.iter().all(|place| place.0 == whole) {
            let vector = self.form(whole, form);
            let is_in_place = lanes.into_iter().take(words.len()).eq(0..words.len() as u8);
            return Some(if is_in_place {
                vector
            } else {
                self.shuffle_words(vector, vector, lanes)
            });
        }
        let is_ready =
            |&(word, _): &(Value, u8)| self.is_flushed(word) || self.made(word, form).is_some();
        if form != self.own_form(value) && !(form == Form::Flushed && places.iter().all(is_ready)) {
            return None;
        }
        // Every host can take the low two words from one vector and the high two from another.
        let mut two = |[(a, first), (b, second)]: [(Value, u8); 2]| {
            let (x, y) = (self.form(a, form), self.form(b, form));
            match [first, second] {
                lanes if a == b => (x, lanes),
                [0, 0] => (self.shuffle_words(x, y, [0, 4, 1, 5]), [0, 1]),
                _ => (self.shuffle_words(x, y, [first, first, 4 + second, 4 + second]), [0, 2]),
            }
        };
        let (low, [a, b]) = two([places[0], places[1]]);
        Some(match words.len() {
            2 if b == 1 => low,
            2 => self.shuffle_words(low, low, [a, b, a, b]),
            _ => {
                let (high, [c, d]) = two([places[2], places[3]]);
                self.shuffle_words(low, high, [a, b, 4 + c, 4 + d])
            }
        })
    }

    fn converted(&mut self, value: Value, form: Form) -> clif::Value {
        let words = |this: &Self| if this.ty(value) == Ty::I32 { I32X4 } else { I64X2 };
        match form {
            Form::Int => {
                let bits = self.vector(value, Form::Bits, words(self));
                self.b.ins().extractlane(bits, 0)
            }
            Form::Wide => {
                let int = self.int(value);
                self.b.ins().uextend(I64, int)
            }
            Form::Bits if self.is_in_vector(value) => {
                let numbers = self.form(value, Form::Flushed);
                self.with_own_nan(numbers)
            }
            Form::Bits => {
                let int = self.int(value);
                let words = words(self);
                self.b.ins().scalar_to_vector(words, int)
            }
            Form::Flushed => {
                let bits = self.form(value, Form::Bits);
                if self.is_flushed(value) { bits } else { self.flushed(bits) }
            }
            Form::Widened => {
                let bits = self.form(value, Form::Bits);
                self.widen_halves(bits)
            }
        }
    }
}
