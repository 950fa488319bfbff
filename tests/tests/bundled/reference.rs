//! Ideal rounding in exact integer arithmetic, and the inputs that are hardest for it.

use half::f16;
use ipujit::array::{NanCode, Overflow};
use ipujit::{Format, Rounding};

pub const DETERMINISTIC: [Rounding; 5] = [
    Rounding::NearestEven,
    Rounding::TowardZero,
    Rounding::NearestAway,
    Rounding::Up,
    Rounding::Down,
];

/// A wide format has too many values to try them all.
const MOST_CODES: u32 = 1 << 15;

/// `significand` times 2^`exponent`, which a double holds exactly.
fn scaled(significand: u128, exponent: i32) -> f64 {
    significand as f64 * f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The value of a code that has no sign, as if the exponent had no upper limit.
pub fn value_of(format: Format, code: u32) -> f64 {
    let Format { mantissa_bits, bias, denormals, .. } = format;
    let (field, mantissa) = (code >> mantissa_bits, code % (1 << mantissa_bits));
    let significand = mantissa | field.min(1) << mantissa_bits;
    let value = scaled(significand.into(), field.max(1) as i32 - bias - mantissa_bits as i32);
    if field == 0 && !denormals { 0.0 } else { value }
}

/// How many codes with no sign are finite.
pub fn finite_codes(format: Format) -> u32 {
    let exponents = (1u32 << format.exponent_bits) - u32::from(format.infinities);
    (exponents << format.mantissa_bits) - u32::from(format.nan == NanCode::Greatest)
}

/// Every finite code with no sign, or else a spread with those at the ends of each binade.
pub fn codes(format: Format) -> Vec<u32> {
    let count = finite_codes(format);
    if count <= MOST_CODES {
        return (0..count).collect();
    }
    let binades = (0..=count >> format.mantissa_bits).map(|field| field << format.mantissa_bits);
    let ends = binades.chain((0..format.mantissa_bits).map(|bit| 1 << bit));
    let beside = ends.flat_map(|code| (-3..3).map(move |by| code.wrapping_add_signed(by)));
    let spread = (0..count).step_by((count as usize / 1000) | 1);
    beside.chain(spread).filter(|&code| code < count).collect()
}

/// A format and what to do with values that it lacks.
pub struct Ideal {
    format: Format,
    rounding: Rounding,
    overflow: Overflow,
    largest: f64,
    /// How many leading bits of the noise count.
    pub random_bits: u32,
}

impl Ideal {
    pub fn new(format: Format, rounding: Rounding, overflow: Overflow) -> Ideal {
        let largest = value_of(format, finite_codes(format) - 1);
        Ideal { format, rounding, overflow, largest, random_bits: 24 }
    }

    /// `noise` is a fraction of a step in 32-bit fixed point. Only stochastic rounding reads it.
    pub fn round(&self, x: f64, noise: u32) -> f64 {
        if x.is_nan() && self.format.nan == NanCode::Absent {
            return 0f64.copysign(-x);
        } else if x.is_nan() || x.is_infinite() && self.format.infinities {
            return x;
        }
        let size = if x.is_finite() { self.unbounded(x, noise) } else { f64::INFINITY };
        let is_inward = match self.rounding {
            Rounding::Up => x < 0.0,
            Rounding::Down => x > 0.0,
            mode => mode == Rounding::TowardZero,
        };
        let size = match self.overflow {
            Overflow::Nan if size > self.largest => f64::NAN,
            Overflow::Infinity if size > self.largest && !is_inward => f64::INFINITY,
            _ => size.min(self.largest),
        };
        if size == 0.0 && self.format.nan == NanCode::NegativeZero { 0.0 } else { size.copysign(x) }
    }

    /// The rounded magnitude, as if the exponent had no upper limit.
    fn unbounded(&self, x: f64, noise: u32) -> f64 {
        let Format { mantissa_bits, bias, denormals, .. } = self.format;
        let (field, mantissa) = (x.to_bits() >> 52 & 0x7FF, x.to_bits() % (1 << 52));
        let (significand, unit) = (mantissa | field.min(1) << 52, field.max(1) as i32 - 1075);
        let Some(top_bit) = significand.checked_ilog2() else { return 0.0 };
        let (binade, least_normal) = (unit + top_bit as i32, 1 - bias);
        let step = match denormals || binade >= least_normal {
            true => binade.max(least_normal) - mantissa_bits as i32,
            false => least_normal,
        };
        // 90 bits down, all that matters is that the value is not zero.
        let whole = 1u128 << (step - unit).min(90);
        let (steps, rest) = (u128::from(significand) / whole, u128::from(significand) % whole);
        let code_is_odd = match mantissa_bits {
            0 => steps > 0 && (step + bias) % 2 != 0,
            _ => steps % 2 == 1,
        };
        let is_past_half = |rest: u128, is_odd| 2 * rest > whole || 2 * rest == whole && is_odd;
        // The rest, in units of the last random bit.
        let (units, below) =
            ((rest << self.random_bits) / whole, (rest << self.random_bits) % whole);
        let carries = |units: u128| {
            (units + u128::from(noise >> (32 - self.random_bits))) >> self.random_bits != 0
        };
        let away = match self.rounding {
            Rounding::NearestEven => is_past_half(rest, code_is_odd),
            Rounding::NearestAway => 2 * rest >= whole,
            Rounding::TowardZero => false,
            Rounding::Up => rest > 0 && x.is_sign_positive(),
            Rounding::Down => rest > 0 && x.is_sign_negative(),
            Rounding::Stochastic => carries(units),
            _ => carries(units + u128::from(is_past_half(below, units % 2 == 1))),
        };
        scaled(steps + u128::from(away), step)
    }
}

pub fn all_halves() -> Vec<f16> {
    (0..=u16::MAX).map(f16::from_bits).collect()
}

/// The values and ties of a format, some past its largest, and every power of two of a float.
fn centres(format: Format) -> impl Iterator<Item = f64> {
    let past = finite_codes(format);
    let around = move |code: u32| {
        let [value, next] = [code, code + 1].map(|code| value_of(format, code));
        [value, value.midpoint(next)]
    };
    let powers = (-152..130).map(|exponent| scaled(1, exponent));
    codes(format).into_iter().chain([past]).flat_map(around).chain(powers).chain([f64::INFINITY])
}

/// Floats at and beside each of the [`centres`].
pub fn hard_floats(format: Format) -> Vec<f32> {
    let beside = |x: f64| [-1, 0, 1].map(|by| (x as f32).to_bits().wrapping_add_signed(by));
    let sizes = centres(format).flat_map(beside);
    sizes.flat_map(|bits| [bits, bits ^ 1 << 31]).map(f32::from_bits).collect()
}

/// The same for doubles, with those far outside float's range.
pub fn hard_doubles(format: Format) -> Vec<f64> {
    let beside = |x: f64| [-1, 0, 1, 1 << 28].map(|by| x.to_bits().wrapping_add_signed(by));
    let sizes = centres(format).chain([f64::MIN_POSITIVE, 1e-100, 1e100]).flat_map(beside);
    sizes.flat_map(|bits| [bits, bits ^ 1 << 63]).map(f64::from_bits).collect()
}

/// Any valid format, with a bias from anywhere in its range, and most often from the ends. About
/// half are no wider than a half.
pub fn random_format(random: &mut fastrand::Rng) -> Format {
    loop {
        let plain = match random.bool() {
            true => Format::new(random.u32(0..=5), random.u32(0..=10)),
            false => Format::new(random.u32(0..=9).min(8), random.u32(0..=25).min(23)),
        };
        let infinities = plain.infinities && random.bool();
        let nans = [NanCode::Usual, NanCode::Greatest, NanCode::NegativeZero, NanCode::Absent];
        let nan = if infinities { NanCode::Usual } else { nans[random.usize(..4)] };
        let binades = (1 << plain.exponent_bits) - 1 - i32::from(infinities);
        let least_bias = binades.max(1) - 127;
        if least_bias > 127 || nan == NanCode::Greatest && plain.mantissa_bits == 0 {
            continue;
        }
        let biases = [
            plain.bias + random.i32(-12..12),
            random.i32(90..=135),
            least_bias + random.i32(0..32),
        ];
        let bias = biases[random.usize(..3)].clamp(least_bias, 127);
        let format = Format { bias, denormals: random.u8(..4) > 0, infinities, nan, ..plain };
        if value_of(format, finite_codes(format) - 1) > 0.0 {
            return format;
        }
    }
}

/// Any rule for overflow that the format can follow.
pub fn random_overflow(random: &mut fastrand::Rng, format: Format) -> Overflow {
    let rules = [Overflow::Saturate, Overflow::Nan, Overflow::Infinity];
    rules[random.usize(..2 + usize::from(format.infinities))]
}

/// Whether two numbers have the same bits, or are both NaN with the same sign.
pub fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits()
        || a.is_nan() && b.is_nan() && a.is_sign_negative() == b.is_sign_negative()
}
