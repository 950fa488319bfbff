//! How each kind of kernel is set up, and given its native loop.

/// One of two native loops, each built for a size's shape.
macro_rules! sized {
    ($size:expr, $small:expr, $large:expr) => {
        if $size == crate::job::Size::Small { $small } else { $large }
    };
}

pub mod casts;
pub mod elementwise;
pub mod layers;
pub mod moves;
pub mod own;
pub mod random;
pub mod reductions;

use crate::job::{Plain, ROW};
use ipujit_benches::native::{self, Aligned};
use ipujit_poplibs::{Case, array};

/// A half or a float.
pub trait Real: Plain + native::Real {}

impl<T: Plain + native::Real> Real for T {}

/// Standard normal numbers, as activations and weights roughly are.
pub fn normals(case: &Case, count: usize) -> Vec<f64> {
    let mut rng = case.rng();
    (0..count).map(|_| ipujit_benches::normal(&mut rng).into()).collect()
}

/// Rows for a vector of vectors. A plain vector takes them end to end.
pub fn rows(numbers: &[f64]) -> Vec<Vec<f64>> {
    numbers.chunks(ROW).map(<[f64]>::to_vec).collect()
}

pub fn typed<T: Plain>(numbers: &[f64]) -> Aligned<T> {
    Aligned::from_bytes(array(T::TYPE, numbers).bytes())
}
