//! Operations on the bits of one half. They are free of branches, so that loops over them vectorise.

use super::function::Function;
use ipujit_host::sync::OnceLock;

/// The NaN that the IPU generates.
pub const NAN: u16 = 0x7ECE;
/// The bit that a quiet NaN has, and a signalling one lacks.
pub const QUIET: u16 = 0x200;
/// The positive infinity.
pub const INFINITY: u16 = 0x7C00;
/// The greatest finite half.
pub const MAX: f32 = 65504.0;
/// The least float that rounds to more than [`MAX`].
pub const OVERFLOW: f32 = 65520.0;

const SIGN: u16 = 0x8000;
/// What turns a half's exponent field into a float's.
const REBIAS: u32 = (127 - 15) << 23;
/// The least normal half, as float bits.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

#[inline(always)]
pub fn magnitude(half: u16) -> u16 {
    half & !SIGN
}

#[inline(always)]
pub fn is_infinite(half: u16) -> bool {
    magnitude(half) == INFINITY
}

#[inline(always)]
pub fn is_nan(half: u16) -> bool {
    magnitude(half).cast_signed() > INFINITY.cast_signed()
}

/// Flipping the quiet bit puts signalling NaNs above all else.
#[inline(always)]
pub fn is_signalling(half: u16) -> bool {
    magnitude(half ^ QUIET).cast_signed() > (INFINITY | QUIET).cast_signed()
}

#[inline(always)]
pub fn mask(holds: bool) -> u16 {
    u16::from(holds).wrapping_neg()
}

#[inline(always)]
pub fn equal(a: u16, b: u16) -> bool {
    (a == b) & !is_nan(b) | (magnitude(a | b) == 0)
}

/// An integer that is ordered as halves are, with both zeros equal.
#[inline(always)]
fn number(half: u16) -> i16 {
    let size = magnitude(half).cast_signed();
    if half.cast_signed() < 0 { -size } else { size }
}

/// A mask from a test on such integers.
#[inline(always)]
pub fn compare(a: u16, b: u16, test: impl Fn(i16, i16) -> bool) -> u16 {
    mask(test(number(a), number(b)) & !is_nan(a) & !is_nan(b))
}

/// Swaps between a half and an integer that is ordered as halves are, with -0 below +0.
#[inline(always)]
fn ordered(bits: i16) -> i16 {
    bits ^ (bits >> 15 & i16::MAX)
}

/// Minimum or maximum, in which a lone quiet NaN loses and a signalling one wins.
#[inline(always)]
pub fn extreme(a: u16, b: u16, pick: impl Fn(i16, i16) -> i16) -> u16 {
    let signals = is_signalling(a) | is_signalling(b);
    let (a, b) = (if is_nan(a) { b } else { a }, if is_nan(b) { a } else { b });
    let picked = ordered(pick(ordered(a.cast_signed()), ordered(b.cast_signed())));
    if is_nan(a) | signals { NAN } else { picked.cast_unsigned() }
}

/// The upper bound is tested first, which shows if the bounds cross or are zeros.
#[inline(always)]
pub fn clamp(half: u16, low: u16, high: u16) -> u16 {
    let raised = ordered(ordered(half.cast_signed()).max(ordered(low.cast_signed())));
    let limited = if number(half) > number(high) { high } else { raised.cast_unsigned() };
    if is_nan(half) | is_nan(low) | is_nan(high) { NAN } else { limited }
}

/// A float whose nearest half is the result of rounding it stochastically.
#[inline(always)]
pub fn dither(float: u32, noise: u32) -> u32 {
    super::float::dither(float, noise, 10, LEAST_NORMAL >> 23)
}

#[inline(always)]
pub fn widen(half: u16) -> f32 {
    let size = u32::from(magnitude(half));
    let moved = size << 13;
    // A denormal is what is left of the least normal with the same mantissa, less the hidden bit.
    let denormal = f32::from_bits(moved + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
    let large = moved + if size >= u32::from(INFINITY) { 2 * REBIAS } else { REBIAS };
    let bits = if size < 0x400 { denormal.to_bits() } else { large };
    f32::from_bits(bits | u32::from(half & SIGN) << 16)
}

#[inline(always)]
pub fn narrow(float: f32) -> u16 {
    let size = float.abs().to_bits();
    // Floats from 0.5 to 1 are as far apart as denormal halves, so the addition does the rounding.
    let denormal = (float.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let rounded = size.wrapping_sub(REBIAS).wrapping_add(0xFFF + (size >> 13 & 1)) >> 13;
    let normal = rounded.min(INFINITY.into());
    let number = if size < LEAST_NORMAL { denormal } else { normal };
    let bits = if float.is_nan() { size >> 13 & 0x7FFF | 0x200 } else { number };
    (bits | float.to_bits() >> 16 & u32::from(SIGN)) as u16
}

/// The half nearest to a double.
fn narrow_double(double: f64) -> u16 {
    // Rounding to an odd float first cannot land on a tie between halves.
    let nearest = double as f32;
    let overshot = f64::from(nearest).abs() > double.abs();
    let inexact = f64::from(nearest) != double;
    let odd = f32::from_bits((nearest.to_bits() - u32::from(overshot)) | u32::from(inexact));
    if double.is_nan() { NAN } else { narrow(odd) }
}

impl Function {
    /// The IEEE half that is nearest to the function of a half. That of an infinity is NaN.
    #[inline(always)]
    pub fn of_half(self, half: u16) -> u16 {
        static TABLES: [OnceLock<Box<[u16; 1 << 16]>>; 6] = [const { OnceLock::new() }; 6];
        TABLES[self as usize].get_or_init(|| self.tabulate())[usize::from(half)]
    }

    #[cold]
    fn tabulate(self) -> Box<[u16; 1 << 16]> {
        let mut table = bytemuck::zeroed_box::<[u16; 1 << 16]>();
        for (half, entry) in (0..=u16::MAX).zip(table.iter_mut()) {
            let nearest = narrow_double(self.of(widen(half).into()));
            *entry = if is_infinite(half) { NAN } else { nearest };
        }
        table
    }
}
