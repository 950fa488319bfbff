//! A number that does not yet have the type of its field.

use crate::array::Shape;
use crate::{Array, ElementType, Error, Result};
use half::f16;
use ipujit_host::in_default_float_mode;
use std::{fmt, str::FromStr};

/// A number for a field. It is converted to the field's type, and must be in range.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    /// An integer, or a truth value as 0 or 1.
    Integer(i128),
    /// Any other number.
    Float(f64),
}

impl Number {
    /// The number as one element of this type, or what was expected if it cannot be.
    pub(super) fn to_array(self, element: ElementType) -> Result<Array<'static>, String> {
        let float = match self {
            Number::Integer(integer) => integer as f64,
            Number::Float(float) => float,
        };
        let unless_overflow =
            |array, is_finite: bool, largest: f32| match is_finite || !float.is_finite() {
                true => Ok(array),
                false => Err(format!("a number within ±{largest:e}")),
            };
        let bits = 8 * element.size() as u32;
        let range = match element {
            ElementType::F16 => {
                let half = f16::from_f32(round_to_odd(float));
                return unless_overflow(Array::scalar(half), half.is_finite(), f16::MAX.into());
            }
            ElementType::F32 => {
                // By way of a double, a large integer would be rounded twice.
                let single = match self {
                    Number::Integer(integer) => integer as f32,
                    Number::Float(float) => float as f32,
                };
                return unless_overflow(Array::scalar(single), single.is_finite(), f32::MAX);
            }
            ElementType::F64 => return Ok(Array::scalar(float)),
            ElementType::Bool => 0..=1,
            ElementType::U8 | ElementType::U16 | ElementType::U32 | ElementType::U64 => {
                0..=(1 << bits) - 1
            }
            _ => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
        };
        let integer = match self {
            Number::Integer(integer) => Some(integer),
            Number::Float(float) => (float.fract() == 0.0).then_some(float as i128),
        };
        let Some(integer) = integer.filter(|integer| range.contains(integer)) else {
            return Err(format!("an integer from {} to {}", range.start(), range.end()));
        };
        let bytes = integer.to_le_bytes()[..element.size()].to_vec();
        Array::from_bytes(element, Shape::SCALAR, bytes).map_err(|error| error.to_string())
    }
}

/// Narrows so that a second rounding, to half, gives what one rounding would have.
fn round_to_odd(wide: f64) -> f32 {
    let narrow = wide as f32;
    if !narrow.is_finite() || f64::from(narrow) == wide {
        return narrow;
    }
    let overshoot = u32::from(f64::from(narrow).abs() > wide.abs());
    f32::from_bits((narrow.to_bits() - overshoot) | 1)
}

macro_rules! numbers_from {
    ($variant:ident as $wide:ty: $($narrow:ty),*) => {
        $(impl From<$narrow> for Number {
            fn from(number: $narrow) -> Number {
                Number::$variant(number as $wide)
            }
        })*
    };
}

numbers_from!(Integer as i128: bool, i8, u8, i16, u16, i32, u32, i64, u64, isize, usize);
numbers_from!(Float as f64: f64);

impl From<f32> for Number {
    fn from(number: f32) -> Number {
        Number::Float(in_default_float_mode(|| number.into()))
    }
}

impl From<f16> for Number {
    fn from(number: f16) -> Number {
        Number::Float(in_default_float_mode(|| number.into()))
    }
}

/// Reads `7`, `-1.5e3`, `0x1F`, `0b101`, `inf`, `nan`, `true` or `false`.
impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Number> {
        let lower = text.trim().to_ascii_lowercase();
        let integer = match (lower.as_str(), lower.split_at_checked(2)) {
            ("true", _) => Some(1),
            ("false", _) => Some(0),
            // The sign of zero is kept.
            ("-0", _) => None,
            (_, Some(("0x", digits))) => i128::from_str_radix(digits, 16).ok(),
            (_, Some(("0b", digits))) => i128::from_str_radix(digits, 2).ok(),
            _ => lower.parse().ok(),
        };
        let float = || in_default_float_mode(|| lower.parse().ok().map(Number::Float));
        integer.map(Number::Integer).or_else(float).ok_or_else(|| {
            Error::Value(format!(
                "`{text}` is not a number; expected one such as 7, -1.5, 0x1F or true"
            ))
        })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Integer(integer) => integer.fmt(f),
            Number::Float(float) => in_default_float_mode(|| write!(f, "{float:?}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ElementType::*;

    fn convert(text: &str, element: ElementType) -> Result<Vec<u8>, String> {
        text.parse::<Number>().unwrap().to_array(element).map(Array::into_bytes)
    }

    #[test]
    fn numbers_take_the_type_of_their_field() {
        for (text, element, bytes) in [
            ("-2", I16, &[0xFE, 0xFF][..]),
            ("0XFF", U8, &[0xFF]),
            ("1e3", U16, &[0xE8, 0x03]),
            ("True", Bool, &[1]),
            ("18446744073709551615", U64, &[0xFF; 8]),
            ("2", F32, &[0, 0, 0, 0x40]),
            ("-0", F16, &[0, 0x80]),
            ("-inf", F16, &[0, 0xFC]),
            // Just above the tie between 1 and the next half, by less than a float can hold.
            ("1.00048828125001", F16, &[0x01, 0x3C]),
        ] {
            assert_eq!(convert(text, element).unwrap(), bytes, "{text}");
        }
    }

    #[test]
    fn a_large_integer_is_rounded_once() {
        let above_a_tie = Number::Integer((1 << 60) + (1 << 36) + 1);
        let next_float = ((1_u64 << 60) + (1 << 37)) as f32;
        assert_eq!(above_a_tie.to_array(F32).unwrap().bytes(), next_float.to_le_bytes());
    }

    #[test]
    fn numbers_out_of_range_are_refused() {
        for (text, element, expected) in [
            ("256", U8, "an integer from 0 to 255"),
            ("-1", U32, "an integer from 0 to 4294967295"),
            ("1.5", I8, "an integer from -128 to 127"),
            ("nan", I8, "an integer from -128 to 127"),
            ("2", Bool, "an integer from 0 to 1"),
            ("70000", F16, "a number within ±6.5504e4"),
        ] {
            assert_eq!(convert(text, element).unwrap_err(), expected);
        }
        assert!("1,5".parse::<Number>().is_err());
    }
}
