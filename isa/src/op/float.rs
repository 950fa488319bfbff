//! Operations on one float. They are free of branches, so that loops over them vectorise.

use std::hint::select_unpredictable;

/// The NaN that the IPU generates. Narrowed, it is the half NaN.
pub const NAN: u32 = 0x7FD9_C07E;
pub const EXPONENT: u32 = 0x7F80_0000;
const SIGN: u32 = 0x8000_0000;
/// The bit that a quiet NaN has, and a signalling one lacks.
pub const QUIET: u32 = 0x40_0000;

#[inline(always)]
fn flush(bits: u32) -> u32 {
    // All ones unless the exponent is zero. As a comparison, this would not be vectorised.
    let keep = (bits & EXPONENT).cast_signed().wrapping_neg() >> 31;
    bits & (keep.cast_unsigned() | SIGN)
}

#[inline(always)]
pub fn decode(bits: u32) -> f32 {
    f32::from_bits(flush(bits))
}

#[inline(always)]
pub fn encode(value: f32) -> u32 {
    select_unpredictable(value.is_nan(), NAN, flush(value.to_bits()))
}

#[inline(always)]
pub fn mask(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

/// Swaps between float bits and an integer that is ordered as floats are, with -0 below +0.
#[inline(always)]
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

#[inline(always)]
fn pick(a: f32, b: f32, which: impl Fn(i32, i32) -> i32) -> f32 {
    let key = |value: f32| ordered(value.to_bits().cast_signed());
    f32::from_bits(ordered(which(key(a), key(b))).cast_unsigned())
}

/// Flipping the quiet bit puts signalling NaNs above all else.
#[inline(always)]
pub fn is_signalling(float: f32) -> bool {
    ((float.to_bits() ^ QUIET) & !SIGN).cast_signed() > (EXPONENT | QUIET).cast_signed()
}

/// Minimum or maximum, in which a lone quiet NaN loses and a signalling one wins.
#[inline(always)]
pub fn extreme(a: f32, b: f32, which: impl Fn(i32, i32) -> i32) -> f32 {
    let picked = pick(if a.is_nan() { b } else { a }, if b.is_nan() { a } else { b }, which);
    select_unpredictable(is_signalling(a) | is_signalling(b), f32::NAN, picked)
}

/// The upper bound is tested first, which shows if the bounds cross or are zeros.
#[inline(always)]
pub fn clamp(value: f32, low: f32, high: f32) -> f32 {
    let limited = select_unpredictable(value > high, high, pick(value, low, i32::max));
    if value.is_nan() | low.is_nan() | high.is_nan() { f32::NAN } else { limited }
}

/// Toward zero. Whatever is out of range gives the least integer.
#[inline(always)]
pub fn to_int(value: f32) -> i32 {
    select_unpredictable(value < 2_147_483_648.0, value as i32, i32::MIN)
}

/// Toward zero. Whatever is out of range gives zero.
#[inline(always)]
pub fn to_uint(value: f32) -> u32 {
    select_unpredictable(value < 4_294_967_296.0, value as u32, 0)
}

#[inline(always)]
pub fn round(value: f32, mode: u32) -> f32 {
    let rounded = value.round_ties_even();
    let rounded = if mode == 1 { value.ceil() } else { rounded };
    let rounded = if mode == 2 { value.floor() } else { rounded };
    let rounded = if mode == 3 { value.trunc() } else { rounded };
    if mode == 4 { value.round() } else { rounded }
}

#[inline(always)]
pub fn from_uniform(bits: u32) -> f32 {
    ((f64::from(bits) + 0.5) / 4_294_967_296.0 - 0.5) as f32
}

/// The sum of twelve 5-bit fields, centred and scaled to unit variance.
#[inline(always)]
pub fn gaussian(bits: u64) -> f32 {
    const EVEN_FIELDS: u64 = 0x007C_1F07_C1F0_7C1F;
    let six_sums = (bits & EVEN_FIELDS) + (bits >> 5 & EVEN_FIELDS);
    let three_sums = (six_sums + (six_sums >> 30)) as u32;
    let sum = (three_sums + (three_sums >> 10) + (three_sums >> 20)) & 0x3FF;
    (sum.cast_signed() - 186) as f32 / 32.0
}

/// Stochastic rounding to a format with this many mantissa bits, whose least normal number has
/// this exponent field as a float. The result has still to be rounded to nearest, which only
/// changes one that is out of the format's range.
///
/// The low bits of the noise are added to the bits that the format drops, and then those are cut off.
#[inline(always)]
pub fn dither(bits: u32, noise: u32, mantissa_bits: u32, least_exponent: u32) -> u32 {
    const HIDDEN: u32 = 1 << 23;
    // At half of the least denormal, all 24 bits of the significand are dropped.
    let exponents = least_exponent - mantissa_bits - 1..127 + 16;
    let exponent = (bits & EXPONENT) >> 23;
    let kept_bits = exponent.wrapping_sub(exponents.start).min(mantissa_bits + 1);
    let dropped = (2 * HIDDEN - 1) >> kept_bits;
    let significand = bits & (HIDDEN - 1) | HIDDEN;
    let kept = (significand + (noise & dropped)) & !dropped;
    // If nothing is kept, this leaves a quarter of the least denormal.
    let rounded = bits.wrapping_sub(significand).wrapping_add(kept);
    select_unpredictable(exponents.contains(&exponent), rounded, bits)
}
