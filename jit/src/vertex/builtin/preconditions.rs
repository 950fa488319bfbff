//! What the integer helpers demand of each element.
//!
//! The host checks it before the launch. In a codelet, a loop that can stop at any element would
//! not be vectorised.

use crate::vertex::Values;
use crate::{Error, Result};

/// Demands that each element of `field` passes a test, which also sees the element of `other`.
fn demand(
    values: &Values,
    [field, other]: [&str; 2],
    holds: impl Fn(u32, u32) -> bool,
    expected: impl Fn(u32) -> String,
) -> Result<()> {
    let pairs = values.data(field)?.iter::<u32>()?.zip(values.data(other)?.iter::<u32>()?);
    match pairs.enumerate().find(|&(_, (value, other))| !holds(value, other)) {
        None => Ok(()),
        Some((index, (value, other))) => Err(Error::Element {
            field: field.to_owned(),
            index,
            problem: format!("is {value}; expected {}", expected(other)),
        }),
    }
}

pub(super) fn divisor_is_not_zero(values: &mut Values) -> Result<()> {
    values.same_shape("n", &["q", "out"])?;
    demand(values, ["q", "q"], |q, _| q != 0, |_| "a divisor that is not zero".to_owned())
}

pub(super) fn divisor_is_power_of_two(values: &mut Values) -> Result<()> {
    values.same_shape("n", &["q", "out"])?;
    demand(values, ["q", "q"], |q, _| q.is_power_of_two(), |_| "a power of two".to_owned())
}

pub(super) fn operands_are_below_modulus(values: &mut Values) -> Result<()> {
    values.same_shape("a", &["b", "m", "out"])?;
    let below = |field| {
        demand(
            values,
            [field, "m"],
            |value, m| value < m,
            |m| format!("less than the modulus, {m}"),
        )
    };
    let failures = [below("a"), below("b")].into_iter().filter_map(Result::err);
    let place = |error: &Error| if let Error::Element { index, .. } = error { *index } else { 0 };
    failures.min_by_key(place).map_or(Ok(()), Err)
}
