//! Floating-point literals.

use crate::cursor::{Cursor, lower_case, run_end};
use crate::problem::{Problem, Result, problem};
use half::f16;
use std::str::FromStr;

/// Rounds a number that is not negative. `f16::from_f64` may round twice.
pub fn nearest_half(number: f64) -> f16 {
    let exponent = ((number.to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    let step = 2_f64.powi(exponent - 10);
    f16::from_f64((number / step).round_ties_even() * step)
}

/// The length of the decimal number, with its fraction and exponent, that starts `text`.
pub fn real_length(text: &str) -> usize {
    let end = run_end(text, 0, |byte| byte.is_ascii_digit() || byte == b'.');
    match text.as_bytes()[end..] {
        [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..] => {
            run_end(text, end + 2, |byte| byte.is_ascii_digit())
        }
        _ => end,
    }
}

pub fn decimal<T: FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| not_a_number(text))
}

fn not_a_number(text: &str) -> Box<Problem> {
    problem!("`{text}` is not a floating-point number").blaming(text)
}

/// The value of what follows the `0x` of a number such as `0x1.8p-3`, if a double holds it exactly.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent =
        i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len().min(1 << 20) as i32;
    let is_exact =
        mantissa.leading_zeros() + mantissa.trailing_zeros() >= 64 - f64::MANTISSA_DIGITS;
    // Either half of the scale is a normal number wherever the result is neither zero nor infinite.
    let scale = |exponent: i32| f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52);
    is_exact.then(|| mantissa as f64 * scale(exponent / 2) * scale(exponent - exponent / 2))
}

/// Reads a number that reaches to the next comma, and gives the bits of its 4 or 8 bytes.
pub fn bits(cursor: &mut Cursor<'_>, width: usize) -> Result<u64> {
    let sign_bit = 1 << (8 * width - 1);
    let is_negative = !cursor.eat("+") && cursor.eat("-");
    let text = cursor.take_while(|byte| byte != b',').trim_ascii_end();
    let folded = lower_case(text);
    let magnitude = match (folded.strip_prefix("0x"), width) {
        _ if text.starts_with(['+', '-']) => return Err(not_a_number(text)),
        // Graphcore's assembler sets every bit of a NaN's payload.
        _ if folded == "nan" => sign_bit - 1,
        (Some(digits), _) => {
            let number = hexadecimal(digits).ok_or_else(|| not_a_number(text))?;
            if width == 4 { (number as f32).to_bits().into() } else { number.to_bits() }
        }
        (None, 4) => decimal::<f32>(text)?.to_bits().into(),
        (None, _) => decimal::<f64>(text)?.to_bits(),
    };
    Ok(if is_negative { sign_bit | magnitude } else { magnitude })
}
