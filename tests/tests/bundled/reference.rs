//! Ideal rounding in exact integer arithmetic, and the inputs that are hardest for it.

use half::f16;
use ipujit::library::Overflow;
use ipujit::{Format, Rounding};

pub const DETERMINISTIC: [Rounding; 5] = [
    Rounding::NearestEven,
    Rounding::TowardZero,
    Rounding::NearestAway,
    Rounding::Up,
    Rounding::Down,
];

/// `significand` times 2^`exponent`, which a double holds exactly.
fn scaled(significand: u128, exponent: i32) -> f64 {
    significand as f64 * f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Every finite value of a format that is not negative, in order, read off its codes.
pub fn values(format: Format) -> Vec<f64> {
    let Format { exponent_bits, mantissa_bits, bias, denormals, infinities } = format;
    let exponents = (1u32 << exponent_bits) - u32::from(infinities);
    let value = |code: u32| {
        let (field, mantissa) = (code >> mantissa_bits, code % (1 << mantissa_bits));
        let significand = mantissa | field.min(1) << mantissa_bits;
        scaled(significand.into(), field.max(1) as i32 - bias - mantissa_bits as i32)
    };
    let exists = |&code: &u32| denormals || code == 0 || code >> mantissa_bits > 0;
    (0..exponents << mantissa_bits).filter(exists).map(value).collect()
}

/// A format and what to do with values that it lacks.
pub struct Ideal {
    format: Format,
    rounding: Rounding,
    overflow: Overflow,
    largest: f64,
}

impl Ideal {
    pub fn new(format: Format, rounding: Rounding, overflow: Overflow) -> Ideal {
        Ideal { format, rounding, overflow, largest: *values(format).last().unwrap() }
    }

    /// `noise` is a fraction of a step in 32-bit fixed point. Only stochastic rounding reads it.
    pub fn round(&self, x: f32, noise: u32) -> f32 {
        if x.is_nan() || x.is_infinite() && self.format.infinities {
            return x;
        }
        let size = if x.is_finite() { self.unbounded(x, noise) } else { f64::INFINITY };
        let size = match self.overflow {
            Overflow::Nan if size > self.largest => f64::NAN,
            _ => size.min(self.largest),
        };
        (size as f32).copysign(x)
    }

    /// The rounded magnitude, as if the exponent had no upper limit.
    fn unbounded(&self, x: f32, noise: u32) -> f64 {
        let Format { mantissa_bits, bias, denormals, .. } = self.format;
        let (field, mantissa) = (x.to_bits() >> 23 & 0xFF, x.to_bits() & 0x7F_FFFF);
        let (significand, unit) = (mantissa | field.min(1) << 23, field.max(1) as i32 - 150);
        let Some(top_bit) = significand.checked_ilog2() else { return 0.0 };
        let (binade, least_normal) = (unit + top_bit as i32, 1 - bias);
        let step = match denormals || binade >= least_normal {
            true => binade.max(least_normal) - mantissa_bits as i32,
            false => least_normal,
        };
        // 80 bits down, all that matters is that the value is not zero.
        let whole = 1u128 << (step - unit).min(80);
        let (steps, rest) = (u128::from(significand) / whole, u128::from(significand) % whole);
        let code_is_odd = match mantissa_bits {
            0 => steps > 0 && (step + bias) % 2 != 0,
            _ => steps % 2 == 1,
        };
        let away = match self.rounding {
            Rounding::NearestEven => 2 * rest > whole || 2 * rest == whole && code_is_odd,
            Rounding::NearestAway => 2 * rest >= whole,
            Rounding::TowardZero => false,
            Rounding::Up => rest > 0 && x.is_sign_positive(),
            Rounding::Down => rest > 0 && x.is_sign_negative(),
            Rounding::Stochastic => (rest << 32) + u128::from(noise) * whole >= whole << 32,
        };
        scaled(steps + u128::from(away), step)
    }
}

pub fn all_halves() -> Vec<f16> {
    (0..=u16::MAX).map(f16::from_bits).collect()
}

/// Floats at and beside each value and each tie of a format, and at the ends of float's range.
pub fn hard_floats(format: Format) -> Vec<f32> {
    let mut values = values(format);
    let largest = values[values.len() - 1];
    values.extend([2.0 * largest - values[values.len() - 2], 2.0 * largest]);
    let ties: Vec<f64> = values.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    let powers = (-149..128).map(|exponent| scaled(1, exponent));
    let centres = values.into_iter().chain(ties).chain(powers).chain([f64::INFINITY]);
    let beside = |x: f64| [-1, 0, 1].map(|by| (x as f32).to_bits().wrapping_add_signed(by));
    centres.flat_map(beside).flat_map(|bits| [bits, bits ^ 1 << 31]).map(f32::from_bits).collect()
}

/// Any valid format, with a bias from anywhere in its range, and most often from the ends.
pub fn random_format(random: &mut fastrand::Rng) -> Format {
    loop {
        let plain = Format::new(random.u32(0..=5), random.u32(0..=10));
        let infinities = plain.infinities && random.bool();
        let binades = (1 << plain.exponent_bits) - 1 - i32::from(infinities);
        let biases = [
            plain.bias + random.i32(-12..12),
            random.i32(90..=127),
            binades.max(1) - random.i32(95..=127),
        ];
        let format = Format {
            bias: biases[random.usize(..3)],
            denormals: random.bool(),
            infinities,
            ..plain
        };
        if values(format).len() > 1 {
            return format;
        }
    }
}

/// Whether two floats have the same bits, or are both NaN with the same sign.
pub fn same(a: f32, b: f32) -> bool {
    a.to_bits() == b.to_bits()
        || a.is_nan() && b.is_nan() && a.is_sign_negative() == b.is_sign_negative()
}
