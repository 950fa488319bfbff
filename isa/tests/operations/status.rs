//! Floating-point exceptions, case by case as IEEE 754 gives them.

use crate::*;
use ipujit_isa::op::status::{DIVIDE_BY_ZERO, INVALID, OVERFLOW};

const INFINITY: f32 = f32::INFINITY;
const SIGNALLING: f32 = f32::from_bits(0x7F80_0001);

#[test]
fn float_operations_raise_ieee_exceptions() {
    let cases = [
        (Op::FloatAdd, 1.0, 2.0, 0),
        (Op::FloatAdd, INFINITY, 2.0, 0),
        (Op::FloatAdd, f32::NAN, 2.0, 0),
        (Op::FloatAdd, 2.0, SIGNALLING, INVALID),
        (Op::FloatAdd, f32::MAX, f32::MAX, OVERFLOW),
        (Op::FloatSub, INFINITY, INFINITY, INVALID),
        (Op::FloatMul, INFINITY, 0.0, INVALID),
        (Op::FloatMul, -1e30, 1e30, OVERFLOW),
        (Op::FloatMul, 1e-30, 1e-30, 0),
        (Op::FloatDiv, 1.0, -0.0, DIVIDE_BY_ZERO),
        (Op::FloatDiv, 1.0, 1e-40, DIVIDE_BY_ZERO),
        (Op::FloatDiv, 0.0, 0.0, INVALID),
        (Op::FloatDiv, INFINITY, 0.0, 0),
        (Op::FloatDiv, 1e30, 1e-30, OVERFLOW),
    ];
    for (op, a, b, flags) in cases {
        let [a, b] = [a, b].map(|x: f32| u64::from(x.to_bits()));
        check(Op::FloatStatus, [a, b, lane(op, [a, b])], flags);
    }
}

#[test]
fn half_functions_raise_ieee_exceptions() {
    let cases = [
        (Op::HalfExp, 0x3C00, [0, 0]),
        (Op::HalfExp, 0x4A00, [OVERFLOW, OVERFLOW | INVALID]),
        (Op::HalfExp, 0x7E00, [0, 0]),
        (Op::HalfExp, 0x7C01, [INVALID, INVALID]),
        (Op::HalfLn, 0x0000, [DIVIDE_BY_ZERO, DIVIDE_BY_ZERO]),
        (Op::HalfTanh, 0xFC00, [INVALID, INVALID]),
        (Op::HalfLn, 0xBC00, [INVALID, INVALID]),
    ];
    for (op, x, flags) in cases {
        let ieee = lane(op, [x]);
        for (ending, flags) in [Op::HalfSaturate, Op::HalfInfinityToNan].into_iter().zip(flags) {
            check(Op::HalfFunctionStatus, [x, ieee, lane(ending, [ieee])], flags);
        }
    }
}

#[test]
fn conversions_find_infinities_signalling_nans_and_overflows() {
    for bits in 0..=u16::MAX {
        let x = half_value(bits);
        let invalid = x.is_infinite() || x.is_nan() && bits & 0x200 == 0;
        check(Op::WidenStatus, [bits], if invalid { INVALID } else { 0 });
        check(Op::HalfSignals, [bits], if invalid && x.is_nan() { INVALID } else { 0 });
    }
    for [bits] in float_samples() {
        check(Op::FloatSignals, [bits], if float_signals(bits) { INVALID } else { 0 });
    }
    let cases = [
        (65519.996, 0),
        (-65520.0, OVERFLOW),
        (INFINITY, INVALID),
        (f32::NAN, 0),
        (SIGNALLING, INVALID),
    ];
    for (x, flags) in cases {
        check(Op::NarrowStatus, [x.to_bits(), OVERFLOW], flags);
    }
}
