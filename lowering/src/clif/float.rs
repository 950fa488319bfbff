//! Operations on floats, as vector instructions.

use super::Lowering;
use super::forms::Form;
use crate::ir::Value;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use ipujit_isa::op::{FLOAT_NAN, FLOAT_QUIET, Op};

impl Lowering<'_> {
    pub(super) fn number(&mut self, value: Value) -> clif::Value {
        self.vector(value, Form::Flushed, F32X4)
    }

    /// The floats in whichever form is at hand, for an operation that makes nothing of a denormal.
    pub(super) fn unflushed(&mut self, value: Value) -> clif::Value {
        let form = if self.is_flushed(value) { Form::Flushed } else { Form::Bits };
        self.vector(value, form, F32X4)
    }

    /// Denormals become zeros of the same sign.
    pub(super) fn flushed(&mut self, floats: clif::Value) -> clif::Value {
        let floats = self.cast(floats, F32X4);
        let (sign_and_exponent, zero) = (self.floats(0xFF80_0000), self.floats(0));
        let power = self.b.ins().band(floats, sign_and_exponent);
        self.choose((FloatCC::Equal, power, zero), power, floats)
    }

    pub(super) fn with_own_nan(&mut self, floats: clif::Value) -> clif::Value {
        let (floats, nan) = (self.cast(floats, F32X4), self.floats(FLOAT_NAN));
        self.unless_nan(floats, nan)
    }

    fn unless_nan(&mut self, floats: clif::Value, other: clif::Value) -> clif::Value {
        self.choose((FloatCC::Unordered, floats, floats), other, floats)
    }

    pub(super) fn float(&mut self, op: Op, args: &[Value]) -> (Form, clif::Value) {
        match op {
            Op::Gaussian => (Form::Flushed, self.gaussian(args[0])),
            Op::FloatFromInt => {
                let integers = self.vector(args[0], Form::Bits, I32X4);
                (Form::Flushed, self.b.ins().fcvt_from_sint(F32X4, integers))
            }
            Op::FloatFromUint => {
                let integers = self.vector(args[0], Form::Bits, I32X4);
                (Form::Flushed, self.b.ins().fcvt_from_uint(F32X4, integers))
            }
            // Cranelift saturates, which is right below the range.
            Op::FloatToInt => {
                let floats = self.below_or_least(args[0], 2_147_483_648.0);
                (Form::Bits, self.b.ins().fcvt_to_sint_sat(I32X4, floats))
            }
            Op::FloatToUint => {
                let floats = self.below_or_least(args[0], 4_294_967_296.0);
                (Form::Bits, self.b.ins().fcvt_to_uint_sat(I32X4, floats))
            }
            Op::FloatCanonical => (Form::Flushed, self.number(args[0])),
            Op::FloatMin | Op::FloatMax => (Form::Flushed, self.float_extreme(op, args)),
            Op::FloatEq | Op::FloatLt | Op::FloatLe => {
                let (a, b) = (self.number(args[0]), self.number(args[1]));
                (Form::Bits, self.b.ins().fcmp(comparison(op), a, b))
            }
            _ => {
                let args = [0, 1, 2].map(|i| self.number(args[i.min(args.len() - 1)]));
                (Form::Flushed, self.arithmetic(op, args))
            }
        }
    }

    /// The floats that are less than `limit`, and the least float in place of the rest.
    fn below_or_least(&mut self, value: Value, limit: f32) -> clif::Value {
        let floats = self.unflushed(value);
        let [limit, least] = [limit, f32::MIN].map(|it| self.floats(it.to_bits()));
        self.choose((FloatCC::LessThan, floats, limit), floats, least)
    }

    fn float_extreme(&mut self, op: Op, args: &[Value]) -> clif::Value {
        let pick = if op == Op::FloatMin { Self::lesser } else { Self::greater };
        let (a, b) = (self.number(args[0]), self.number(args[1]));
        let (has_nan, usual) = (self.b.ins().fcmp(FloatCC::Unordered, a, b), pick(self, a, b));
        self.usually((has_nan, self.ty(args[0]).bytes()), usual, |this| {
            // A lone quiet NaN loses.
            let (a, b) = (this.unless_nan(a, b), this.unless_nan(b, a));
            let picked = pick(this, a, b);
            let picked = this.nan_if_either(picked, a, b);
            this.nan_if_signalling(picked, args)
        })
    }

    fn nan_if_signalling(&mut self, mut result: clif::Value, args: &[Value]) -> clif::Value {
        for &arg in args {
            let [quiet, magnitude, threshold] =
                [FLOAT_QUIET, u32::MAX >> 1, f32::INFINITY.to_bits() | FLOAT_QUIET].map(|bits| {
                    let constant = self.floats(bits);
                    self.cast(constant, I32X4)
                });
            let bits = self.vector(arg, Form::Bits, I32X4);
            let flipped = self.b.ins().bxor(bits, quiet);
            let size = self.b.ins().band(flipped, magnitude);
            let signals = self.b.ins().icmp(IntCC::SignedGreaterThan, size, threshold);
            let nans = self.cast(signals, F32X4);
            result = self.b.ins().bor(result, nans);
        }
        result
    }

    fn arithmetic(&mut self, op: Op, [a, b, c]: [clif::Value; 3]) -> clif::Value {
        let result = match op {
            Op::FloatAdd => self.b.ins().fadd(a, b),
            Op::FloatSub => self.b.ins().fsub(a, b),
            Op::FloatMul => self.b.ins().fmul(a, b),
            Op::FloatDiv => self.b.ins().fdiv(a, b),
            Op::FloatMulAdd => {
                let product = self.arithmetic(Op::FloatMul, [b, c, c]);
                self.b.ins().fadd(a, product)
            }
            Op::FloatSqrt => return self.b.ins().sqrt(a),
            Op::FloatClamp => {
                let raised = self.greater(a, b);
                // This takes the upper bound if that is NaN, too.
                let limited = self.choose((FloatCC::LessThanOrEqual, a, c), raised, c);
                return self.nan_if_either(limited, a, b);
            }
            _ => unreachable!("it is no float operation"),
        };
        self.flushed(result)
    }

    /// With -0 below +0. It is NaN if either is.
    fn lesser(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        let [x, y] = [(a, b), (b, a)].map(|(a, b)| self.choose((FloatCC::LessThan, a, b), a, b));
        self.b.ins().bor(x, y)
    }

    /// With -0 below +0. It is anything if either is NaN.
    fn greater(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        let [x, y] = [(a, b), (b, a)].map(|(a, b)| self.choose((FloatCC::LessThan, b, a), a, b));
        self.b.ins().band(x, y)
    }

    fn nan_if_either(
        &mut self,
        floats: clif::Value,
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        let unordered = self.b.ins().fcmp(FloatCC::Unordered, a, b);
        let nans = self.cast(unordered, F32X4);
        self.b.ins().bor(floats, nans)
    }

    /// Adds twelve 5-bit fields: first in pairs, and then the six sums by one multiplication.
    fn gaussian(&mut self, bits: Value) -> clif::Value {
        const EVEN_FIELDS: u64 = 0x007C_1F07_C1F0_7C1F;
        const EACH_TO_THE_TOP: u64 = 0x0004_0100_4010_0401 << 4;
        let (bits, fields) = (self.int(bits), self.constant(I64, EVEN_FIELDS));
        let shifted = self.b.ins().ushr_imm_u(bits, 5);
        let (even, odd) = (self.b.ins().band(bits, fields), self.b.ins().band(shifted, fields));
        let (sums, spread) = (self.b.ins().iadd(even, odd), self.constant(I64, EACH_TO_THE_TOP));
        let product = self.b.ins().imul(sums, spread);
        let sum = self.b.ins().ushr_imm_u(product, 54);
        // Below these upper bits, the sum counts in steps of 1/32.
        const OFFSET: f32 = (1 << 18) as f32;
        let (sum, upper) =
            (self.b.ins().ireduce(I32, sum), self.constant(I32, OFFSET.to_bits().into()));
        let raised = self.b.ins().bor(sum, upper);
        let raised = self.b.ins().scalar_to_vector(I32X4, raised);
        let (raised, middle) =
            (self.cast(raised, F32X4), self.floats((OFFSET + 186.0 / 32.0).to_bits()));
        self.b.ins().fsub(raised, middle)
    }
}

pub fn comparison(op: Op) -> FloatCC {
    match op {
        Op::FloatEq => FloatCC::Equal,
        Op::FloatLt | Op::HalfLt => FloatCC::LessThan,
        Op::FloatLe | Op::HalfLe => FloatCC::LessThanOrEqual,
        _ => unreachable!("it is no comparison"),
    }
}
