//! References compute in `f64`, which holds every element but the 64-bit integers exactly.

use ipujit::array::f16;
use ipujit::{Array, ElementType};

const MAX_HALF: f64 = 65504.0;

/// The nearest number of a type, as an IPU converts: floats flush their denormals, halves
/// saturate, and integers are truncated and wrap.
pub fn round(element: ElementType, number: f64) -> f64 {
    use ElementType::*;
    match element {
        F64 => number,
        F32 if (number as f32).is_subnormal() => 0f64.copysign(number),
        F32 => (number as f32).into(),
        F16 if !number.is_finite() => number,
        F16 => {
            let exponent = (number.to_bits() >> 52 & 0x7ff).max(1023 - 14);
            let step = f64::from_bits((exponent - 10) << 52);
            ((number / step).round_ties_even() * step).clamp(-MAX_HALF, MAX_HALF)
        }
        Bool => f64::from(number != 0.0),
        I8 => (number as i64 as i8).into(),
        U8 => (number as i64 as u8).into(),
        I16 => (number as i64 as i16).into(),
        U16 => (number as i64 as u16).into(),
        I32 => (number as i64 as i32).into(),
        U32 => (number as i64 as u32).into(),
        I64 | U64 => number.trunc(),
    }
}

/// A vector of these numbers, each rounded to the type.
pub fn array(element: ElementType, numbers: &[f64]) -> Array<'static> {
    let mut bytes = Vec::with_capacity(numbers.len() * element.size());
    for &number in numbers {
        let bits = match element {
            ElementType::F16 => f16::from_f64(round(element, number)).to_bits().into(),
            ElementType::F32 => (number as f32).to_bits().into(),
            ElementType::F64 => number.to_bits(),
            _ => round(element, number) as i128 as u64,
        };
        bytes.extend_from_slice(&bits.to_le_bytes()[..element.size()]);
    }
    Array::from_bytes(element, numbers.len(), bytes).expect("the size follows from the shape")
}

/// The elements of an array. A `bool` gives its whole byte.
pub fn values(array: &Array) -> Vec<f64> {
    use ElementType::*;
    use bytemuck::pod_read_unaligned as read;
    let value: fn(&[u8]) -> f64 = match array.element() {
        Bool | U8 => |bytes| bytes[0].into(),
        I8 => |bytes| (bytes[0] as i8).into(),
        I16 => |bytes| read::<i16>(bytes).into(),
        U16 => |bytes| u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        I32 => |bytes| read::<i32>(bytes).into(),
        U32 => |bytes| read::<u32>(bytes).into(),
        I64 => |bytes| read::<i64>(bytes) as f64,
        U64 => |bytes| read::<u64>(bytes) as f64,
        F16 => |bytes| f16::from_le_bytes([bytes[0], bytes[1]]).into(),
        F32 => |bytes| read::<f32>(bytes).into(),
        F64 => read,
    };
    array.bytes().chunks_exact(array.element().size()).map(value).collect()
}

/// How far a result may be from the reference, once that is rounded to the result's type. A NaN
/// agrees with any NaN. Only transcendentals and the order of a sum excuse a difference.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    /// The same bits.
    Exact,
    /// The same number: zeros may differ in sign.
    Equal,
    /// Within `absolute + relative * |reference|`.
    Within { absolute: f64, relative: f64 },
}

impl Tolerance {
    pub fn admits(self, found: f64, expected: f64) -> bool {
        found.is_nan() && expected.is_nan()
            || match self {
                Tolerance::Exact => found.to_bits() == expected.to_bits(),
                Tolerance::Equal => found == expected,
                Tolerance::Within { absolute, relative } => {
                    let bound = absolute + relative * expected.abs();
                    found == expected || bound.is_finite() && (found - expected).abs() <= bound
                }
            }
    }
}
