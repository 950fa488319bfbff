//! 8-bit floats, against a table made from the definition of each format.

use crate::*;

const NAN: u64 = 0x80;
const NAN_ON_OVERFLOW: u64 = 2;
const STOCHASTIC: u64 = 4;

/// The setting that selects a format, its mantissa bits, its bias and its largest number.
const FORMATS: [(u64, i32, i32, f64); 2] = [(1, 3, 8, 240.0), (0, 2, 16, 57344.0)];

/// The numbers of codes 0 to 127, and then the one that would come next.
fn sizes(mantissa_bits: i32, bias: i32) -> Vec<f64> {
    let size = |code: i32| {
        let exponent = code >> mantissa_bits;
        let fraction = f64::from(code % (1 << mantissa_bits)) / f64::from(1 << mantissa_bits);
        let hidden = if exponent == 0 { 0.0 } else { 1.0 };
        (hidden + fraction) * 2f64.powi(exponent.max(1) - bias)
    };
    (0..=128).map(size).collect()
}

#[test]
fn every_code_widens_exactly_and_has_its_class() {
    for (format, mantissa_bits, bias, largest) in FORMATS {
        let sizes = sizes(mantissa_bits, bias);
        assert_eq!(sizes[127], largest);
        for code in 0..256 {
            let size = sizes[code as usize % 128];
            let x = if code < NAN {
                size
            } else if code == NAN {
                f64::NAN
            } else {
                -size
            };
            let place = code % 4;
            let args = [code << (8 * place), format];
            check(Op::QuartersToHalves, args, u64::from(nearest_half(x)) << (16 * place));
            let mut classes = [6; 4];
            classes[place as usize] = class(x, true, sizes[1 << mantissa_bits]);
            check(Op::QuarterClasses, args, u32::from_le_bytes(classes));
        }
    }
}

#[test]
fn every_half_narrows_to_the_nearest_code() {
    for (format, mantissa_bits, bias, _) in FORMATS {
        let sizes = sizes(mantissa_bits, bias);
        let halves = (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32().to_bits());
        for bits in halves.chain(float_samples().map(|[bits]| bits)) {
            let x = float_value(bits);
            let sign = if x < 0.0 { 0x80 } else { 0 };
            // The exceptions are in the second byte: overflow is 4, and invalid 1.
            let [saturating, or_nan] = match nearest_index(&sizes, x.abs()) as u64 {
                _ if !x.is_finite() => [NAN; 2],
                0 => [0; 2],
                128 => [sign | 0x47F, NAN | 0x500],
                code => [sign | code; 2],
            };
            check(Op::FloatToQuarter, [bits.into(), format, 0], saturating);
            check(Op::FloatToQuarter, [bits.into(), format | NAN_ON_OVERFLOW, 0], or_nan);
        }
    }
}

#[test]
fn stochastic_narrowing_has_the_right_mean() {
    for (format, mantissa_bits, bias, _) in FORMATS {
        let sizes = sizes(mantissa_bits, bias);
        for x in [sizes[1] * 0.625, sizes[2] * 1.25, 1.0, 1.03125, 1.96875, 100.0] {
            let narrow = |noise| {
                lane(Op::FloatToQuarter, [nearest_float(x).into(), format | STOCHASTIC, noise])
            };
            let total: f64 = (0..1 << 11).map(|noise| sizes[narrow(noise) as usize]).sum();
            assert_eq!(total / 2048.0, x);
        }
    }
}
