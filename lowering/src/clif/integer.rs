//! Operations in integer registers.

use super::Lowering;
use crate::ir::{Def, Value};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use ipujit_isa::op::Op;

impl Lowering<'_> {
    /// The value as a condition. Cranelift fuses a comparison with its use if it sees it directly.
    pub(super) fn condition(&mut self, value: Value) -> clif::Value {
        match self.function.values.def(value) {
            Def::Apply(op, args) if let Some(code) = comparison(*op) => {
                let (a, b) = (self.int(args[0]), self.int(args[1]));
                self.b.ins().icmp(code, a, b)
            }
            _ => self.int(value),
        }
    }

    /// The condition that the value is zero.
    pub(super) fn opposite(&mut self, value: Value) -> clif::Value {
        match self.function.values.def(value) {
            Def::Apply(op, args) if let Some(code) = comparison(*op) => {
                let (a, b) = (self.int(args[0]), self.int(args[1]));
                self.b.ins().icmp(code.complement(), a, b)
            }
            _ => {
                let (word, zero) = (self.int(value), self.constant(I32, 0));
                self.b.ins().icmp(IntCC::Equal, word, zero)
            }
        }
    }

    pub(super) fn integer(&mut self, op: Op, args: &[Value]) -> clif::Value {
        if op == Op::Select {
            if let Some(chosen) = self.between_constants(args) {
                return chosen;
            }
            let (a, b, test) = (self.int(args[1]), self.int(args[2]), self.condition(args[0]));
            return self.b.ins().select(test, a, b);
        }
        if op == Op::Pack && self.function.values.as_constant(args[1]) == Some(0) {
            return self.wide(args[0]);
        }
        if op == Op::Pack {
            let (low, high) = (self.wide(args[0]), self.wide(args[1]));
            let high = self.b.ins().ishl_imm_u(high, 32);
            return self.b.ins().bor(low, high);
        }
        let x = self.int(args[0]);
        if op == Op::Div {
            return self.quotient(x, args[1]);
        }
        let y = args.get(1).map_or(x, |&arg| self.int(arg));
        if matches!(op, Op::PrngOutput | Op::PrngNext0 | Op::PrngNext1) {
            return self.generator(op, [x, y]);
        }
        let b = &mut self.b;
        match op {
            Op::Add | Op::Add64 => b.ins().iadd(x, y),
            Op::Sub => b.ins().isub(x, y),
            Op::Mul => b.ins().imul(x, y),
            Op::Min => b.ins().smin(x, y),
            Op::Max => b.ins().smax(x, y),
            Op::And => b.ins().band(x, y),
            Op::AndNot => b.ins().band_not(x, y),
            Op::Or => b.ins().bor(x, y),
            Op::Xor => b.ins().bxor(x, y),
            Op::Shl => b.ins().ishl(x, y),
            Op::Shr => b.ins().ushr(x, y),
            Op::Sar => b.ins().sshr(x, y),
            Op::CountOnes => b.ins().popcnt(x),
            Op::LeadingZeros => b.ins().clz(x),
            Op::Low => b.ins().ireduce(I32, x),
            Op::High => {
                let high = b.ins().ushr_imm_u(x, 32);
                b.ins().ireduce(I32, high)
            }
            Op::SplatHalf => {
                let half = b.ins().band_imm_u(x, 0xFFFF);
                b.ins().imul_imm_u(half, 0x1_0001)
            }
            _ => {
                let holds = b.ins().icmp(comparison(op).expect("the rest are comparisons"), x, y);
                b.ins().uextend(I32, holds)
            }
        }
    }

    /// A select of two constants by a comparison, as arithmetic on the comparison's result.
    fn between_constants(&mut self, args: &[Value]) -> Option<clif::Value> {
        let values = &self.function.values;
        let (yes, no) = (values.as_constant(args[1])? as u32, values.as_constant(args[2])? as u32);
        let op = match values.def(args[0]) {
            Def::Apply(Op::FloatEq | Op::FloatLt | Op::FloatLe, _) => Op::And,
            Def::Apply(op, _) if comparison(*op).is_some() => Op::Mul,
            _ => return None,
        };
        let (test, step) = (self.int(args[0]), self.constant(I32, yes.wrapping_sub(no).into()));
        let part = match op {
            Op::And => self.b.ins().band(test, step),
            _ if yes.wrapping_sub(no) == 1 => test,
            _ => self.b.ins().imul(test, step),
        };
        let least = self.constant(I32, no.into());
        Some(if no == 0 { part } else { self.b.ins().iadd(part, least) })
    }

    fn quotient(&mut self, dividend: clif::Value, divisor: Value) -> clif::Value {
        if let Some(divisor @ 2..) = self.function.values.as_constant(divisor) {
            // A reciprocal of 64 bits, rounded up, is exact for every dividend of 32.
            let reciprocal = self.constant(I64, u64::MAX / divisor + 1);
            let dividend = self.b.ins().uextend(I64, dividend);
            let quotient = self.b.ins().umulhi(dividend, reciprocal);
            return self.b.ins().ireduce(I32, quotient);
        }
        // The host traps on a divisor of zero.
        let divisor = self.int(divisor);
        let [one, all] = [1, u32::MAX].map(|bits| self.constant(I32, bits.into()));
        let safe = self.b.ins().umax(divisor, one);
        let quotient = self.b.ins().udiv(dividend, safe);
        self.b.ins().select(divisor, quotient, all)
    }

    /// The three operations of a step come together, and share their first instruction.
    fn generator(&mut self, op: Op, state @ [x, y]: [clif::Value; 2]) -> clif::Value {
        let (b, key) = (&mut self.b, (state, self.block));
        let known = self.mixed.filter(|known| known.0 == key);
        let mixed = self.mixed.insert(known.unwrap_or_else(|| (key, b.ins().bxor(x, y)))).1;
        match op {
            Op::PrngOutput => {
                let carries = b.ins().band(x, y);
                let (one, two) = (b.ins().rotl_imm_u(carries, 1), b.ins().rotl_imm_u(carries, 2));
                let either = b.ins().bor(one, two);
                b.ins().bxor(mixed, either)
            }
            Op::PrngNext0 => {
                let (rotated, shifted) = (b.ins().rotl_imm_u(x, 55), b.ins().ishl_imm_u(mixed, 14));
                let both = b.ins().bxor(rotated, mixed);
                b.ins().bxor(both, shifted)
            }
            _ => b.ins().rotl_imm_u(mixed, 36),
        }
    }
}

fn comparison(op: Op) -> Option<IntCC> {
    match op {
        Op::Eq => Some(IntCC::Equal),
        Op::Ult | Op::Ult64 => Some(IntCC::UnsignedLessThan),
        Op::Slt => Some(IntCC::SignedLessThan),
        _ => None,
    }
}
