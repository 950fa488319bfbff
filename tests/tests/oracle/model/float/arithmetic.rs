//! Addition, multiplication and division.

use super::format::Format;
use super::unit::Unit;
use crate::model::DIV0;

/// `f64` is exact for halves, and so wide that rounding a single through it changes nothing.
pub fn lanewise(unit: &mut Unit, operation: fn(f64, f64) -> f64) {
    let pairs = unit.inputs(1).into_iter().zip(unit.inputs(2));
    let exact: Vec<f64> = pairs.map(|(x, y)| unit.checked(x, y, operation)).collect();
    if unit.name.format == Format::Single {
        let rounded: Vec<f64> = exact.iter().map(|&z| unit.narrow_to_single(z)).collect();
        unit.write(Format::Single, &rounded);
    } else {
        unit.write_rounded(Format::Half, &exact);
    }
}

pub fn divide(unit: &mut Unit) {
    let (dividend, divisor) = (unit.inputs(1)[0], unit.inputs(2)[0]);
    unit.raise_if(divisor == 0.0 && dividend != 0.0 && dividend.is_finite(), DIV0);
    unit.take_up_to(3);
    lanewise(unit, |x, y| x / y);
}

pub fn sum_pairs(unit: &mut Unit) {
    let sums: Vec<f64> =
        unit.inputs(1).chunks(2).map(|pair| Format::Single.round(pair[0] + pair[1])).collect();
    unit.write(Format::Single, &sums);
}
