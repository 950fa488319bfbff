//! The two 8-bit formats of IPU21. Neither has an infinity or a negative zero.

use super::lane::each;
use super::{Bits, float, half, status};

/// The only NaN, which is also the sign bit.
pub const NAN: u32 = 0x80;
/// The code of the largest number.
pub const MAX: u32 = 0x7F;

/// In the settings of an operation: the format is 1-4-3, and not 1-5-2.
pub const FORMAT_143: u32 = 1;
/// In the settings: an overflow gives NaN.
pub const NAN_ON_OVERFLOW: u32 = 2;
/// In the settings: round by the noise, and not to nearest.
pub const STOCHASTIC: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub mantissa_bits: u32,
    /// The exponent field of the float that equals the least normal number.
    least_exponent: u32,
}

#[inline(always)]
fn power_of_two(exponent_field: u32) -> f32 {
    f32::from_bits(exponent_field << 23)
}

impl Format {
    #[inline(always)]
    pub fn new(settings: u32) -> Format {
        let (mantissa_bits, bias) = if settings & FORMAT_143 != 0 { (3, 8) } else { (2, 16) };
        Format { mantissa_bits, least_exponent: 128 - bias }
    }

    #[inline(always)]
    fn value(self, code: u32) -> f32 {
        let binade = ((code & MAX) >> self.mantissa_bits).saturating_sub(1);
        let steps = (code & MAX) - (binade << self.mantissa_bits);
        let size = steps as f32 * power_of_two(self.least_exponent + binade - self.mantissa_bits);
        if code > MAX { -size } else { size }
    }
}

/// Four codes as halves, which hold all of them exactly.
#[inline(always)]
pub(super) fn widen(codes: u32, settings: u32) -> u64 {
    u16::join::<4>(each(|lane| {
        let code = u32::from(codes.to_le_bytes()[lane]);
        if code == NAN { half::NAN } else { half::narrow(Format::new(settings).value(code)) }
    }))
}

/// The code of a float in the low byte, and the exceptions raised in the next.
#[inline(always)]
pub(super) fn narrow(float: f32, settings: u32, noise: u32) -> u32 {
    let Format { mantissa_bits, least_exponent } = Format::new(settings);
    // The noise lines up with the last bit of a half, which is where the float came from.
    let dithered = float::dither(float.to_bits(), noise << 13, mantissa_bits, least_exponent);
    let size = if settings & STOCHASTIC != 0 { f32::from_bits(dithered) } else { float }.abs();
    // This is beyond both formats, and keeps the exponents below in range.
    let size = if size < 65536.0 { size } else { 65536.0 };
    let exponent = (size.to_bits() >> 23).max(least_exponent);
    let steps = (size * power_of_two(254 + mantissa_bits - exponent)).round_ties_even() as u32;
    let code = ((exponent - least_exponent) << mantissa_bits) + steps;
    let signed = code.min(MAX) | if (float < 0.0) & (code != 0) { NAN } else { 0 };
    let overflows = float.is_finite() & (code > MAX);
    let lost = overflows & (settings & NAN_ON_OVERFLOW != 0);
    let flags = status::flag(overflows, status::OVERFLOW) | status::flag(lost, status::INVALID);
    (if lost | !float.is_finite() { NAN } else { signed }) | flags << 8
}
