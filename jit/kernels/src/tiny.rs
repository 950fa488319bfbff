//! Floats that are too small for the host's arithmetic to be sure of making no denormal.

/// 2^-103. Every float from it on is a multiple of the least normal one, and so are their sums.
pub const LEAST_SUM: f32 = f32::MIN_POSITIVE * (1 << 23) as f32;
/// 2^-51. No product of two such floats is less than that.
pub const LEAST_FACTOR: f32 = 1.0 / (1u64 << 51) as f32;

/// A float's size, in an order that has zero last.
#[inline(always)]
pub fn rank(bits: u32) -> u32 {
    (bits << 1).wrapping_sub(1)
}

#[inline(always)]
pub fn is_zero_or_at_least(float: f32, least: f32) -> bool {
    rank(float.to_bits()) >= rank(least.to_bits())
}
