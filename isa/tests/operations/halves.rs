//! Halves.

use crate::*;
use ipujit_isa::op::{Convert, Portable};

fn mask(holds: bool) -> u16 {
    if holds { u16::MAX } else { 0 }
}

/// Every finite half, every tie between two, their neighbours, and random floats.
fn floats_to_narrow() -> impl Iterator<Item = u32> {
    let near = (0..0x7C00).flat_map(|bits| {
        let above = half_value(bits + 1).min(65536.0);
        [half_value(bits), half_value(bits).midpoint(above)].map(|x| (x as f32).to_bits())
    });
    let near = near.flat_map(|bits| [bits.saturating_sub(1), bits, bits + 1]);
    near.flat_map(|bits| [bits, bits | 1 << 31]).chain(float_samples().map(|[bits]| bits))
}

#[test]
fn portable_conversion_agrees_with_the_half_crate() {
    for bits in 0..=u16::MAX {
        let ([found], expected) = (Portable.widen([bits]), f16::from_bits(bits).to_f32());
        assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan());
    }
    for float in floats_to_narrow().map(f32::from_bits) {
        assert_eq!(Portable.narrow([float]), [f16::from_f32(float).to_bits()], "{float:e}");
    }
}

#[test]
fn widening_is_exact_and_makes_infinity_nan() {
    for bits in 0..=u16::MAX {
        let x = half_value(bits);
        check(Op::Widen, [bits], if x.is_finite() { (x as f32).to_bits() } else { FLOAT_NAN });
    }
}

#[test]
fn exact_widening_keeps_infinity() {
    for bits in 0..=u16::MAX {
        let x = half_value(bits);
        check(Op::WidenExactly, [bits], if x.is_nan() { FLOAT_NAN } else { (x as f32).to_bits() });
    }
}

#[test]
fn narrowing_rounds_to_nearest_even() {
    for bits in floats_to_narrow() {
        let x = f64::from(f32::from_bits(bits));
        check(Op::Narrow, [bits], saturated_half(x));
        let ieee = nearest_half(x);
        check(Op::NarrowOrNan, [bits], if half_value(ieee).is_finite() { ieee } else { HALF_NAN });
    }
}

#[test]
fn infinities_are_replaced() {
    for bits in 0..=u16::MAX {
        let x = half_value(bits);
        let [largest, nan] = [nearest_half(65504f64.copysign(x)), HALF_NAN];
        check(Op::HalfSaturate, [bits], if x.is_infinite() { largest } else { bits });
        check(Op::HalfInfinityToNan, [bits], if x.is_infinite() { nan } else { bits });
    }
}

#[test]
fn arithmetic_rounds_the_exact_result_once() {
    for bits in half_samples() {
        let [a, b] = bits.map(half_value);
        check(Op::HalfAdd, bits, saturated_half(a + b));
        check(Op::HalfSub, bits, saturated_half(a - b));
        check(Op::HalfMul, bits, saturated_half(a * b));
    }
}

#[test]
fn order_is_that_of_the_numbers() {
    for bits in half_samples() {
        let [a, b] = bits.map(half_value);
        check(Op::HalfEq, bits, mask(a == b));
        check(Op::HalfLt, bits, mask(a < b));
        check(Op::HalfLe, bits, mask(a <= b));
        let [a, b] = if bits.into_iter().any(half_signals) { [f64::NAN; 2] } else { [a, b] };
        check(Op::HalfMin, bits, nearest_half(extreme(a, b, false)));
        check(Op::HalfMax, bits, nearest_half(extreme(a, b, true)));
    }
    for bits in half_samples() {
        let [x, low, high] = bits.map(half_value);
        check(Op::HalfClamp, bits, nearest_half(clamp(x, low, high)));
    }
}

#[test]
fn transcendentals_are_correctly_rounded_on_every_input() {
    for (op, _, function) in FUNCTIONS {
        for bits in 0..=u16::MAX {
            let x = half_value(bits);
            let y = if x.is_infinite() { f64::NAN } else { function(x) };
            // A double decides the rounding unless it is this close to a tie.
            let [low, high] = [1.0 - 1e-14, 1.0 + 1e-14].map(|error| nearest_half(y * error));
            let exact_tie = op == Op::HalfExp2 && x == -25.0;
            assert!(low == high || exact_tie, "a double cannot decide {op:?} of {x}");
            check(op, [bits], nearest_half(y));
        }
    }
}

#[test]
fn dot_products_are_within_a_rounding_of_each_sum() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (op, count) in [(Op::HalfDot2, 2), (Op::HalfDot4, 4)] {
        for _ in 0..SAMPLES {
            let [a, b] = [(); 2].map(|()| rng.u64(..) >> (64 - 16 * count));
            let sum = (rng.f32() - 0.5) * 1000.0;
            let half = |word: u64, lane: u32| half_value((word >> (16 * lane)) as u16);
            let terms = || (0..count).map(|i| half(a, i) * half(b, i)).chain([sum.into()]);
            let (exact, size) = (terms().sum::<f64>(), terms().map(f64::abs).sum::<f64>());
            let found = lane(op, [sum.to_bits().into(), a, b]) as u32;
            if exact.is_finite() {
                let bound = 3.0 * size / f64::from(1 << 24);
                assert!((float_value(found) - exact).abs() <= bound, "{op:?} of {a:x} and {b:x}");
            } else {
                assert_eq!(found, FLOAT_NAN, "{op:?} of {a:x} and {b:x}");
            }
        }
    }
}

#[test]
fn each_half_has_its_class() {
    for bits in 0..=u16::MAX {
        let code = class(half_value(bits), bits & 0x200 == 0, f16::MIN_POSITIVE.to_f64());
        let place = bits % 4;
        let mut expected = [6; 4];
        expected[usize::from(place)] = code;
        check(Op::HalfClasses, [u64::from(bits) << (16 * place)], u32::from_le_bytes(expected));
    }
}
