//! Floats. A double has more than twice their precision, so rounding through it is harmless.

use crate::*;

fn mask(holds: bool) -> u32 {
    if holds { u32::MAX } else { 0 }
}

#[test]
fn arithmetic_rounds_to_nearest_and_flushes_denormals() {
    for bits in float_samples() {
        let [a, b] = bits.map(float_value);
        check(Op::FloatCanonical, [bits[0]], nearest_float(a));
        check(Op::FloatAdd, bits, nearest_float(a + b));
        check(Op::FloatSub, bits, nearest_float(a - b));
        check(Op::FloatMul, bits, nearest_float(a * b));
        check(Op::FloatDiv, bits, nearest_float(a / b));
        check(Op::FloatSqrt, [bits[0]], nearest_float(a.sqrt()));
        check(Op::FloatReciprocalSqrt, [bits[0]], nearest_float(a.sqrt().recip()));
    }
    for bits in float_samples() {
        let [sum, a, b] = bits.map(float_value);
        check(Op::FloatMulAdd, bits, nearest_float(sum + float_value(nearest_float(a * b))));
    }
}

#[test]
fn order_is_that_of_the_numbers() {
    for bits in float_samples() {
        let [a, b] = bits.map(float_value);
        check(Op::FloatEq, bits, mask(a == b));
        check(Op::FloatLt, bits, mask(a < b));
        check(Op::FloatLe, bits, mask(a <= b));
        let [a, b] = if bits.into_iter().any(float_signals) { [f64::NAN; 2] } else { [a, b] };
        check(Op::FloatMin, bits, nearest_float(extreme(a, b, false)));
        check(Op::FloatMax, bits, nearest_float(extreme(a, b, true)));
    }
    for bits in float_samples() {
        let [x, low, high] = bits.map(float_value);
        check(Op::FloatClamp, bits, nearest_float(clamp(x, low, high)));
    }
}

#[test]
fn integers_convert_both_ways() {
    let modes = [f64::round_ties_even, f64::ceil, f64::floor, f64::trunc, f64::round];
    for [bits] in float_samples() {
        let x = float_value(bits);
        for (mode, round) in (0..).zip(modes) {
            check(Op::FloatRound, [bits, mode], nearest_float(round(x)));
        }
        let limited = |low: i64, high: i64| {
            if !x.is_nan() && (low..=high).contains(&(x as i64)) { x as i64 } else { low }
        };
        check(Op::FloatToInt, [bits], limited(-1 << 31, (1 << 31) - 1) as u32);
        check(Op::FloatToUint, [bits], limited(0, (1 << 32) - 1) as u32);
        check(Op::FloatFromInt, [bits], nearest_float(bits.cast_signed().into()));
        check(Op::FloatFromUint, [bits], nearest_float(bits.into()));
    }
}

#[test]
fn transcendentals_are_the_nearest_float_or_a_near_tie() {
    for (_, op, function) in FUNCTIONS {
        for [bits] in float_samples() {
            let y = function(float_value(bits));
            let allowed = [1.0 - 1e-14, 1.0 + 1e-14].map(|error| nearest_float(y * error));
            assert!(allowed.contains(&(lane(op, [bits.into()]) as u32)), "{op:?} of {bits:#x}");
        }
    }
}

#[test]
fn each_float_has_its_class() {
    for [bits] in float_samples() {
        check(Op::FloatClass, [bits], class(float_value(bits), bits & 0x40_0000 == 0, 0.0));
    }
}
