//! Operations on halves, as vector instructions: on their bits, or on floats that hold them.

use super::Lowering;
use super::float::comparison;
use super::forms::Form;
use crate::ir::{Def, Value};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I16X8, I32X4};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use ipujit_isa::Ty;
use ipujit_isa::op::{FLOAT_NAN, HALF_INFINITY, HALF_MAX, HALF_NAN, HALF_OVERFLOW, HALF_QUIET, Op};

const MAGNITUDE: u16 = 0x7FFF;

impl Lowering<'_> {
    pub(super) fn half(&mut self, op: Op, ty: Ty, args: &[Value]) -> (Form, clif::Value) {
        let widened =
            |this: &mut Self, index: usize| this.vector(args[index], Form::Widened, F32X4);
        match op {
            Op::HalfAdd | Op::HalfSub | Op::HalfMul => {
                let (a, b) = (widened(self, 0), widened(self, 1));
                let result = match op {
                    Op::HalfAdd => self.b.ins().fadd(a, b),
                    Op::HalfSub => self.b.ins().fsub(a, b),
                    _ => self.b.ins().fmul(a, b),
                };
                (Form::Bits, self.narrowed(result, ty, f32::INFINITY))
            }
            Op::Narrow | Op::NarrowOrNan if self.is_gaussian(args[0]) => {
                let floats = self.unflushed(args[0]);
                (Form::Bits, self.narrow_floats(floats))
            }
            Op::Narrow | Op::NarrowOrNan => {
                let limit = if op == Op::Narrow { f32::INFINITY } else { HALF_OVERFLOW };
                let floats = self.unflushed(args[0]);
                (Form::Bits, self.narrowed(floats, ty, limit))
            }
            Op::HalfLt | Op::HalfLe => {
                let (a, b) = (widened(self, 0), widened(self, 1));
                let holds = self.b.ins().fcmp(comparison(op), a, b);
                (Form::Bits, self.b.ins().snarrow(holds, holds))
            }
            Op::HalfFromUniform => (Form::Bits, self.uniform(args[0])),
            Op::WidenExactly => (Form::Flushed, widened(self, 0)),
            Op::Widen => {
                let floats = widened(self, 0);
                (Form::Flushed, self.finite_or_nan(floats))
            }
            Op::HalfDot2 | Op::HalfDot4 => {
                let (a, b) = (widened(self, 1), widened(self, 2));
                (Form::Flushed, self.dot(op, ty, args[0], a, b))
            }
            Op::HalfMin | Op::HalfMax => {
                let mut args = [args[0], args[1]];
                args.sort_by_key(|&arg| !self.is_carried(arg));
                let args = args.map(|arg| self.vector(arg, Form::Bits, I16X8));
                (Form::Bits, self.half_extreme(op == Op::HalfMax, ty, args))
            }
            _ => {
                let arg = |i: usize| self.vector(args[i.min(args.len() - 1)], Form::Bits, I16X8);
                let args = [0, 1, 2].map(arg);
                (Form::Bits, self.on_bits(op, args))
            }
        }
    }

    /// Whether a value comes from an earlier block or iteration as it is, as an accumulator does.
    fn is_carried(&self, value: Value) -> bool {
        let values = &self.function.values;
        let word = values.as_apply(value, Op::Pack).map_or(value, |[low, _]| low);
        *values.def(word) == Def::Param
    }

    /// Whether a pair is of the generator's nearly normal floats, which are far within a half's range.
    fn is_gaussian(&self, pair: Value) -> bool {
        let values = &self.function.values;
        let is_drawn = |word| values.as_apply::<1>(word, Op::Gaussian).is_some();
        values.as_apply::<2>(pair, Op::Pack).is_some_and(|words| words.into_iter().all(is_drawn))
    }

    /// The nearest finite halves, or NaN from `limit` on.
    fn narrowed(&mut self, floats: clif::Value, ty: Ty, limit: f32) -> clif::Value {
        let [magnitude, greatest] = [u32::MAX >> 1, HALF_OVERFLOW.to_bits() - 1].map(|bits| {
            let constant = self.floats(bits);
            self.cast(constant, I32X4)
        });
        let bits = self.cast(floats, I32X4);
        let size = self.b.ins().band(bits, magnitude);
        let overflows = self.b.ins().icmp(IntCC::SignedGreaterThan, size, greatest);
        let saturate = |this: &mut Self| this.saturated(floats, limit);
        let in_range = self.usually((overflows, 2 * ty.bytes()), floats, saturate);
        self.narrow_floats(in_range)
    }

    /// The floats within the range of halves, or NaN from `limit` on.
    fn saturated(&mut self, floats: clif::Value, limit: f32) -> clif::Value {
        let [most, least, limit] = [HALF_MAX, -HALF_MAX, limit].map(|it| self.floats(it.to_bits()));
        let [magnitude, nan] = [u32::MAX >> 1, FLOAT_NAN].map(|bits| self.floats(bits));
        let lowered = self.choose((FloatCC::LessThan, floats, most), floats, most);
        let limited = self.choose((FloatCC::LessThan, least, lowered), lowered, least);
        let size = self.b.ins().band(floats, magnitude);
        self.choose((FloatCC::LessThan, size, limit), limited, nan)
    }

    fn uniform(&mut self, bits: Value) -> clif::Value {
        let bits = self.vector(bits, Form::Bits, I16X8);
        let words = self.b.ins().uwiden_low(bits);
        let floats = self.b.ins().fcvt_from_sint(F32X4, words);
        let [middle, step] = [32767.5f32, 1.0 / 65536.0].map(|it| self.floats(it.to_bits()));
        let centred = self.b.ins().fsub(floats, middle);
        let scaled = self.b.ins().fmul(centred, step);
        self.narrow_floats(scaled)
    }

    fn finite_or_nan(&mut self, floats: clif::Value) -> clif::Value {
        let zero_or_nan = self.b.ins().fsub(floats, floats);
        self.b.ins().fsub(floats, zero_or_nan)
    }

    /// Products of halves are multiples of 2^-48, so nothing here can be denormal.
    fn dot(&mut self, op: Op, ty: Ty, sum: Value, a: clif::Value, b: clif::Value) -> clif::Value {
        let products = self.b.ins().fmul(a, b);
        let shuffled = |this: &mut Self, floats, words| {
            let shuffled = this.shuffle_words(floats, floats, words);
            this.cast(shuffled, F32X4)
        };
        let swapped = shuffled(self, products, [1, 0, 3, 2]);
        let pairs = self.b.ins().fadd(products, swapped);
        let total = match (op, ty) {
            (Op::HalfDot2, Ty::I32) => pairs,
            (Op::HalfDot2, Ty::I64) => shuffled(self, pairs, [0, 2, 0, 2]),
            _ => {
                let swapped = shuffled(self, pairs, [2, 3, 0, 1]);
                self.b.ins().fadd(pairs, swapped)
            }
        };
        self.accumulate(sum, total)
    }

    pub(super) fn accumulate(&mut self, sum: Value, total: clif::Value) -> clif::Value {
        let (total, sum) = (self.finite_or_nan(total), self.number(sum));
        self.b.ins().fadd(sum, total)
    }

    fn magnitude(&mut self, halves: clif::Value) -> clif::Value {
        let mask = self.halves(MAGNITUDE);
        self.b.ins().band(halves, mask)
    }

    fn against_infinity(&mut self, test: IntCC, magnitudes: clif::Value) -> clif::Value {
        let infinity = self.halves(HALF_INFINITY);
        self.b.ins().icmp(test, magnitudes, infinity)
    }

    fn is_nan(&mut self, halves: clif::Value) -> clif::Value {
        let magnitudes = self.magnitude(halves);
        self.against_infinity(IntCC::SignedGreaterThan, magnitudes)
    }

    fn is_signalling(&mut self, halves: clif::Value) -> clif::Value {
        let [quiet, threshold] = [HALF_QUIET, HALF_INFINITY | HALF_QUIET].map(|it| self.halves(it));
        let flipped = self.b.ins().bxor(halves, quiet);
        let size = self.magnitude(flipped);
        self.b.ins().icmp(IntCC::SignedGreaterThan, size, threshold)
    }

    fn nan_where(&mut self, mask: clif::Value, halves: clif::Value) -> clif::Value {
        let nan = self.halves(HALF_NAN);
        self.b.ins().bitselect(mask, nan, halves)
    }

    /// Swaps between halves and integers that are ordered as they are, with -0 below +0.
    fn ordered(&mut self, halves: clif::Value) -> clif::Value {
        let signs = self.b.ins().sshr_imm_u(halves, 15);
        let flipped = self.magnitude(signs);
        self.b.ins().bxor(halves, flipped)
    }

    fn half_extreme(&mut self, is_greater: bool, ty: Ty, [a, b]: [clif::Value; 2]) -> clif::Value {
        let sizes = [a, b].map(|it| self.magnitude(it));
        let greatest = self.b.ins().smax(sizes[0], sizes[1]);
        let has_nan = self.against_infinity(IntCC::SignedGreaterThan, greatest);
        let usual = self.pick(is_greater, [a, b]);
        self.usually((has_nan, ty.bytes()), usual, |this| {
            // A lone quiet NaN loses.
            let nans = [a, b].map(|it| this.is_nan(it));
            let numbers =
                [this.b.ins().bitselect(nans[0], b, a), this.b.ins().bitselect(nans[1], a, b)];
            let picked = this.pick(is_greater, numbers);
            let signals = [a, b].map(|it| this.is_signalling(it));
            let (both, either) =
                (this.b.ins().band(nans[0], nans[1]), this.b.ins().bor(signals[0], signals[1]));
            let gives_nan = this.b.ins().bor(both, either);
            this.nan_where(gives_nan, picked)
        })
    }

    /// The greater or the lesser of halves that are no NaNs. Two instructions lie between `a` and it.
    ///
    /// As integers, positive halves are in signed order and negative ones in reverse unsigned order.
    /// So `b` gives a bound of each kind, one of which does nothing.
    fn pick(&mut self, is_greater: bool, [a, b]: [clif::Value; 2]) -> clif::Value {
        let idle = if is_greater { [!MAGNITUDE, u16::MAX] } else { [MAGNITUDE, 0] };
        let ([idle_signed, idle_unsigned], zero) = (idle.map(|it| self.halves(it)), self.halves(0));
        let is_negative = self.b.ins().icmp(IntCC::SignedGreaterThan, zero, b);
        let signed = self.b.ins().bitselect(is_negative, idle_signed, b);
        let unsigned = self.b.ins().bitselect(is_negative, b, idle_unsigned);
        if is_greater {
            let raised = self.b.ins().smax(a, signed);
            self.b.ins().umin(raised, unsigned)
        } else {
            let lowered = self.b.ins().smin(a, signed);
            self.b.ins().umax(lowered, unsigned)
        }
    }

    fn on_bits(&mut self, op: Op, [a, b, c]: [clif::Value; 3]) -> clif::Value {
        match op {
            Op::Below16 => self.b.ins().icmp(IntCC::UnsignedLessThan, a, b),
            Op::HalfEq => {
                let (same, either) =
                    (self.b.ins().icmp(IntCC::Equal, a, b), self.b.ins().bor(a, b));
                // Where they are the same, `either` is both.
                let (size, zero) = (self.magnitude(either), self.halves(0));
                let is_nan = self.against_infinity(IntCC::SignedGreaterThan, size);
                let zeros = self.b.ins().icmp(IntCC::Equal, size, zero);
                let numbers = self.b.ins().band_not(same, is_nan);
                self.b.ins().bor(numbers, zeros)
            }
            Op::HalfClamp => {
                let [size, low, high] = [a, b, c].map(|it| self.magnitude(it));
                let bounds = self.b.ins().smax(low, high);
                let greatest = self.b.ins().smax(size, bounds);
                let any_nan = self.against_infinity(IntCC::SignedGreaterThan, greatest);
                let [value, low, high] = [a, b, c].map(|it| self.ordered(it));
                let raised = self.b.ins().smax(value, low);
                let raised = self.ordered(raised);
                // No zero is above another, so -0 counts as +0.
                let minus_zero = self.halves(u16::MAX);
                let is_minus_zero = self.b.ins().icmp(IntCC::Equal, high, minus_zero);
                let high = self.b.ins().isub(high, is_minus_zero);
                let is_above = self.b.ins().icmp(IntCC::SignedGreaterThan, value, high);
                let limited = self.b.ins().bitselect(is_above, c, raised);
                self.nan_where(any_nan, limited)
            }
            Op::HalfSaturate | Op::HalfInfinityToNan => {
                let size = self.magnitude(a);
                let is_infinite = self.against_infinity(IntCC::Equal, size);
                match op {
                    Op::HalfSaturate => self.b.ins().iadd(a, is_infinite),
                    _ => self.nan_where(is_infinite, a),
                }
            }
            _ => unreachable!("it is no operation on halves"),
        }
    }
}
