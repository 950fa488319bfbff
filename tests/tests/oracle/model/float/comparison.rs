//! Instructions that order or classify. To these a half infinity is a number (page 57).
//!
//! The IPU2 manual's pseudo-code does not mark that difference, but its prose does (IPU2 page 48).

use super::encoding::Class;
use super::unit::Unit;
use crate::model::INV;
use std::cmp::{max_by, min_by};

/// Any NaN is invalid, even to a test of equality (page 64).
pub fn compare(unit: &mut Unit, holds: fn(&f64, &f64) -> bool) {
    let format = unit.name.format;
    let mut masks = Vec::new();
    for (x, y) in unit.codes(1).into_iter().zip(unit.codes(2)) {
        let (x, y) = (format.decode(x), format.decode(y));
        unit.raise_if(x.is_nan() || y.is_nan(), INV);
        masks.push(if holds(&x, &y) { format.lane_mask() } else { 0 });
    }
    unit.write_codes(format.width(), masks);
}

/// Of two numbers. -0 is less than +0 (page 422).
pub fn lesser(x: f64, y: f64) -> f64 {
    if x.is_nan() || y.is_nan() { x.min(y) } else { min_by(x, y, f64::total_cmp) }
}

pub fn greater(x: f64, y: f64) -> f64 {
    if x.is_nan() || y.is_nan() { x.max(y) } else { max_by(x, y, f64::total_cmp) }
}

/// A quiet NaN loses to a number, and a signalling one does not.
///
/// Two quiet NaNs give the fixed NaN by the prose (page 69), and the first of them by the
/// pseudo-code (page 422). This follows the prose, which speaks of that very case.
fn choose(unit: &mut Unit, x: u32, y: u32, choice: fn(f64, f64) -> f64) -> f64 {
    let format = unit.name.format;
    let signalling = format.is_signalling(x) || format.is_signalling(y);
    unit.raise_if(signalling, INV);
    if signalling { f64::NAN } else { choice(format.decode(x), format.decode(y)) }
}

pub fn select(unit: &mut Unit, choice: fn(f64, f64) -> f64) {
    let pairs = unit.codes(1).into_iter().zip(unit.codes(2));
    let chosen: Vec<f64> = pairs.map(|(x, y)| choose(unit, x, y, choice)).collect();
    unit.write(unit.name.format, &chosen);
}

pub fn greater_of_pairs(unit: &mut Unit) {
    let chosen: Vec<f64> =
        unit.codes(1).chunks(2).map(|pair| choose(unit, pair[0], pair[1], greater)).collect();
    unit.write(unit.name.format, &chosen);
}

/// The upper limit is tested first, which shows when the limits are crossed (page 146).
pub fn clamp(unit: &mut Unit) {
    let format = unit.name.format;
    let (codes, limits) = (unit.codes(1), unit.codes_as(2, format, 2));
    unit.raise_if(codes.iter().chain(&limits).any(|&code| format.is_signalling(code)), INV);
    let (lower, upper) = (format.decode(limits[0]), format.decode(limits[1]));
    let clamp = |x: f64| match x {
        _ if x.is_nan() || lower.is_nan() || upper.is_nan() => f64::NAN,
        _ if x > upper => upper,
        _ => greater(x, lower),
    };
    let clamped: Vec<f64> = codes.iter().map(|&code| clamp(format.decode(code))).collect();
    unit.write(format, &clamped);
}

pub fn classify(unit: &mut Unit) {
    let format = unit.name.format;
    let class = |code| {
        let x = format.decode(code);
        let signed = |negative, positive| if x.is_sign_negative() { negative } else { positive };
        match x.abs() {
            _ if format.is_signalling(code) => Class::SignallingNan,
            _ if x.is_nan() => Class::QuietNan,
            f64::INFINITY => signed(Class::NegativeInfinity, Class::PositiveInfinity),
            0.0 => signed(Class::NegativeZero, Class::PositiveZero),
            size if size < format.least_normal() => {
                signed(Class::NegativeDenormal, Class::PositiveDenormal)
            }
            _ => signed(Class::NegativeNormal, Class::PositiveNormal),
        }
    };
    unit.write_codes(8, unit.codes(1).into_iter().map(|code| class(code) as u32));
}
