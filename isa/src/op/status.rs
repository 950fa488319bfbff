//! The flags of `FP_STS`, and which of them an operation raises on one lane.

use super::{float, half};

/// An invalid operation.
pub const INVALID: u32 = 1;
/// An exact infinity from a finite argument.
pub const DIVIDE_BY_ZERO: u32 = 2;
/// A result too large for its format.
pub const OVERFLOW: u32 = 4;

#[inline(always)]
pub(super) fn flag(raised: bool, flag: u32) -> u32 {
    if raised { flag } else { 0 }
}

#[inline(always)]
pub(super) fn of_float(a: f32, b: f32, result: f32) -> u32 {
    let signalling = float::is_signalling(a) | float::is_signalling(b);
    let made_nan = result.is_nan() & !a.is_nan() & !b.is_nan();
    let made_infinity = result.is_infinite() & a.is_finite() & b.is_finite();
    // No operation overflows when its last argument is zero, and every pole is there.
    flag(signalling | made_nan, INVALID)
        | flag(made_infinity, if b == 0.0 { DIVIDE_BY_ZERO } else { OVERFLOW })
}

#[inline(always)]
pub(super) fn of_half(a: u16, ieee: u16, last: u16) -> u16 {
    let made_nan = half::is_nan(ieee) & !half::is_nan(a);
    let overflow = OVERFLOW | flag(half::is_nan(last), INVALID);
    let pole = half::magnitude(a) == 0;
    (flag(half::is_signalling(a) | made_nan, INVALID)
        | flag(half::is_infinite(ieee), if pole { DIVIDE_BY_ZERO } else { overflow })) as u16
}

/// Arithmetic takes an infinite half for a signalling NaN.
#[inline(always)]
pub(super) fn of_widening(a: u16) -> u16 {
    flag(a & 0x7E00 == half::INFINITY, INVALID) as u16
}

#[inline(always)]
pub(super) fn of_narrowing(a: f32, overflow: u32) -> u32 {
    flag(a.is_infinite() | float::is_signalling(a), INVALID)
        | flag(a.is_finite() & (a.abs() >= half::OVERFLOW), overflow)
}
