//! Conditions that are made from ramps, and that may yet be the same in every lane.

use super::super::ramps::Ramps;
use super::Unfit;
use super::copier::Copier;
use crate::fold::{Builder, as_same_bank};
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;

/// How many operations of a condition are looked through.
const MAX_DEPTH: u32 = 6;
/// Words that are in the same order whether they are signed or not, and those of them that are not zero.
const NATURAL: Window = Window { first: 0, size: (1 << 31) - 1, align: 1 };
const POSITIVE: Window = Window { first: 1, ..NATURAL };

impl Copier<'_> {
    /// A scalar that is zero exactly if the condition is, after tests that the lanes agree.
    pub fn uniform_condition(&mut self, condition: Value) -> Result<Value, Unfit> {
        match *self.function.values.def(condition) {
            Def::Ramp(start, _) => self.zero_in_all_or_none(condition).map(|()| start),
            _ if self.varies(condition)
                && as_same_bank(&self.function.values, condition).is_some() =>
            {
                Err(Unfit)
            }
            _ => self.uniform(condition, MAX_DEPTH),
        }
    }

    fn uniform(&mut self, value: Value, depth: u32) -> Result<Value, Unfit> {
        if let Some([start, step]) = self.as_ramp(value) {
            return self.require_zero(step).map(|()| start);
        }
        let Def::Apply(op, args) = self.function.values.def(value).clone() else {
            return Err(Unfit);
        };
        let (ty, depth) = (self.function.values.ty(value), depth.checked_sub(1).ok_or(Unfit)?);
        let ramps: Option<Vec<_>> = args.iter().map(|&arg| self.as_ramp(arg)).collect();
        match (op, ramps.as_deref().filter(|_| ty == I32)) {
            (Op::Eq, Some(&[[a, _], [b, _]])) => {
                let difference = self.linear(Op::Sub, I32, &[args[1], args[0]]).ok_or(Unfit)?;
                self.zero_in_all_or_none(difference)?;
                Ok(self.binary(op, a, b))
            }
            // Ramps that do not wrap cross at most once, so the first lane and the last tell for all.
            (Op::Ult | Op::Slt, Some(&[a, b])) => {
                for &arg in &args {
                    if self.varies(arg) {
                        self.keep_within(arg, NATURAL)?;
                    }
                }
                let [last_a, last_b] = [a, b].map(|ramp| self.after_nest(ramp));
                let (first, last) = (self.binary(op, a[0], b[0]), self.binary(op, last_a, last_b));
                let agree = self.binary(Op::Eq, first, last);
                self.require(agree).map(|()| first)
            }
            (Op::And, Some(&[[start, step], _]))
                if let Some(mask) = self.function.values.as_constant(args[1]) =>
            {
                let changed =
                    self.with(Op::And, step, u32::MAX.unbounded_shr((mask as u32).leading_zeros()));
                self.require_zero(changed)?;
                Ok(self.binary(op, start, args[1]))
            }
            _ => {
                let args: Args =
                    args.iter().map(|&arg| self.uniform(arg, depth)).collect::<Result<_, _>>()?;
                Ok(self.apply(op, ty, &args))
            }
        }
    }

    /// Requires a ramp to stand still, or to keep its sign.
    fn zero_in_all_or_none(&mut self, ramp: Value) -> Result<(), Unfit> {
        let span = self.span(ramp, POSITIVE)?;
        if !self.varies(ramp) {
            return Ok(());
        }
        let mut any = self.with(Op::Eq, span.step, 0);
        for window in [POSITIVE, Window { first: 1 << 31, ..POSITIVE }] {
            let holds = self.define(I32, Def::Span(Span { window, ..span }));
            any = self.binary(Op::Or, any, holds);
        }
        self.require(any)
    }
}
