//! The value that comes from one arm of a branch or the other, as a select.

use super::clock::Elapsed;
use crate::fold::Builder;
use crate::ir::Value;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;

/// `yes` if the test is not zero, else `no`. What both have in common stays outside the select, so
/// that counters and the clock are still sums.
pub fn choose(b: &mut impl Builder, test: Value, yes: Value, no: Value) -> Value {
    if yes == no {
        return yes;
    }
    if b.values().ty(yes) == I32 {
        let sums = [yes, no].map(|value| b.address(value, 0));
        if sums[0].base != sums[1].base {
            return b.apply(Op::Select, I32, &[test, yes, no]);
        }
        let [yes, no] = sums.map(|sum| b.values().constant(I32, sum.offset.into()));
        let offset = b.apply(Op::Select, I32, &[test, yes, no]);
        return b.apply(Op::Add, I32, &[sums[0].base, offset]);
    }
    let times = [yes, no].map(|time| Elapsed::of(b.values(), time));
    if times[0].start != times[1].start {
        let words = [Op::Low, Op::High].map(|word| {
            let [yes, no] = [yes, no].map(|pair| b.apply(word, I32, &[pair]));
            choose(b, test, yes, no)
        });
        return b.apply(Op::Pack, I64, &words);
    }
    let (start, even, zero) =
        (times[0].start, times[0].even.min(times[1].even), b.values().constant(I32, 0));
    let [yes, no] = times
        .map(|time| b.apply_constant(Op::Add, I32, time.uneven.unwrap_or(zero), time.even - even));
    let uneven = choose(b, test, yes, no);
    let uneven = b.apply(Op::Pack, I64, &[uneven, zero]);
    let time = b.apply(Op::Add64, I64, &[start, uneven]);
    b.apply_constant(Op::Add64, I64, time, even)
}
