//! The dot product of halves or of quarters.
//!
//! The manual lacks its body. It says that the result is a rounded single, and that it may differ
//! from the exact sum (pages 65, 66 and 410).

use super::format::{Format, two_to};
use super::unit::Bounds;

/// Every sum that single precision or better can give, in any order and with any rounding.
pub fn dot_product(xs: &[f64], ys: &[f64], scale: f64) -> Bounds {
    let products: Vec<f64> = xs.iter().zip(ys).map(|(x, y)| x * y * scale).collect();
    let sum: f64 = products.iter().sum();
    if sum.is_nan() {
        return Bounds::exactly(sum);
    }
    let terms: Vec<f64> = products.iter().map(|x| x.abs()).filter(|&x| x != 0.0).collect();
    let Some(grain) = terms.iter().map(|&x| lowest_bit(x)).reduce(f64::min) else {
        // A sum of negative zeros depends on the zero that it starts from.
        let negative = products.iter().all(|x| x.is_sign_negative());
        return Bounds(if negative { -0.0 } else { 0.0 }, 0.0);
    };
    let total: f64 = terms.iter().sum();
    if total < grain * two_to(24) {
        // Every partial sum is a single, so nothing is ever rounded.
        return Bounds::exactly(sum);
    }
    let error = (terms.len() - 1) as f64 * Format::Single.spacing(total);
    Bounds(sum - error, sum + error).map(|x| Format::Single.round(x))
}

/// The weight of the lowest bit that is set in a positive number.
fn lowest_bit(x: f64) -> f64 {
    let zeros = (x.to_bits() | 1 << 52).trailing_zeros().cast_signed();
    two_to(libm::ilogb(x) - 52 + zeros)
}
