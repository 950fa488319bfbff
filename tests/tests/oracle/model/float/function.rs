//! Roots, reciprocals and transcendental functions (pages 403 and 417 to 421).
//!
//! The manual gives the special cases, the flags and an accuracy. It gives the bits only of a
//! function that is correctly rounded.

use super::format::{Format, two_to};
use super::unit::{Bounds, Unit};
use crate::model::{DIV0, INV, Place};

struct Function {
    value: fn(f64) -> f64,
    /// How many values a result may lie from the correctly rounded one. An error of 1.5 units in
    /// the last place is one step.
    steps: u32,
    issue_slots: u32,
}

fn look_up(operation: &str, format: Format) -> Option<Function> {
    let single = format == Format::Single;
    let (value, of_single, of_half): (fn(f64) -> f64, _, _) = match operation {
        "sqrt" => (f64::sqrt, (0, 5), None),
        "oox" => (f64::recip, (0, 3), None),
        "oorx" => (|x| x.sqrt().recip(), (1, 4), None),
        "ln" => (libm::log, (1, 6), Some((0, 2))),
        "log2" => (libm::log2, (1, 6), Some((0, 2))),
        "exp" => (libm::exp, (1, 3), Some((0, 2))),
        "exp2" => (libm::exp2, (1, 3), Some((0, 2))),
        "sigm" => (|x| (1.0 + libm::exp(-x)).recip(), (2, 5), Some((16, 2))),
        "tanh" => (libm::tanh, (1, 5), Some((0, 1))),
        _ => return None,
    };
    let (steps, issue_slots) = if single { of_single } else { of_half? };
    Some(Function { value, steps, issue_slots })
}

/// `None` if the mnemonic names no function.
pub fn apply(unit: &mut Unit) -> Option<()> {
    let format = unit.name.format;
    let function = look_up(unit.name.operation, format)?;
    let mut results = Vec::new();
    for (lane, x) in unit.inputs(1).into_iter().enumerate() {
        let exact = (function.value)(x);
        let pole = x == 0.0 && exact.is_infinite();
        unit.raise_if(pole, DIV0);
        unit.raise_if(exact.is_nan() && !x.is_nan(), INV);
        // What overflows even an `f64` is still an overflow, and not an infinity.
        let exact = if x.is_finite() && !pole { exact.clamp(-1e300, 1e300) } else { exact };
        let rounded = match format {
            Format::Single => unit.narrow_to_single(exact),
            // The logarithm of zero goes through the saturating conversion, whose body the manual
            // lacks, and raises DIV0 alone (page 161). No half result may be infinite (page 57).
            _ if pole => unit.saturated(format, exact),
            _ => unit.narrow(format, exact),
        };
        results.push(rounded);
        if function.steps > 0 && rounded.is_finite() && !is_special(unit.name.operation, x) {
            let bounds = within(format, exact, function.steps);
            unit.allow(Place::of(unit.operands[0], 0), format, lane, bounds);
        }
    }
    unit.write(format, &results);
    unit.take_up_to(function.issue_slots);
    Some(())
}

/// Whether the manual or IEEE 754 gives the result outright. It is then the correctly rounded one.
fn is_special(operation: &str, x: f64) -> bool {
    match operation {
        "sigm" => x.abs() < two_to(-24) || !(-104.0..18.0).contains(&x),
        "ln" | "log2" => x == 1.0,
        "tanh" => x == 0.0,
        _ => x.is_infinite(),
    }
}

/// The values of the sign of `exact` that are at most `steps` from the nearest one.
fn within(format: Format, exact: f64, steps: u32) -> Bounds {
    let nearest = format.encode(format.nearest(exact.abs()));
    let smaller = format.decode(nearest.saturating_sub(steps));
    let larger = format.decode((nearest + steps).min(format.largest_code()));
    if exact.is_sign_negative() { Bounds(-larger, -smaller) } else { Bounds(smaller, larger) }
}
