//! Integers as the doubles that a cast takes.

use crate::array::Element;
use crate::{Array, ElementType, Result};

/// Each integer as a double that rounds as it does to any narrower format.
pub(super) fn as_doubles(array: &Array) -> Result<Array<'static>> {
    match array.element() {
        ElementType::Bool => map::<bool>(array, f64::from),
        ElementType::I8 => map::<i8>(array, f64::from),
        ElementType::U8 => map::<u8>(array, f64::from),
        ElementType::I16 => map::<i16>(array, f64::from),
        ElementType::U16 => map::<u16>(array, f64::from),
        ElementType::I32 => map::<i32>(array, f64::from),
        ElementType::U32 => map::<u32>(array, f64::from),
        ElementType::I64 => map(array, |n: i64| to_odd(n.unsigned_abs()).copysign(n as f64)),
        _ => map(array, to_odd),
    }
}

fn map<T: Element>(array: &Array, convert: impl Fn(T) -> f64) -> Result<Array<'static>> {
    Ok(array.iter()?.map(convert).collect::<Vec<_>>().into())
}

/// The leading bits that a double holds, of which the last is set if any after it were.
fn to_odd(number: u64) -> f64 {
    let excess = (u64::BITS - number.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let is_inexact = number.trailing_zeros() < excess;
    ((number >> excess | u64::from(is_inexact)) << excess) as f64
}
