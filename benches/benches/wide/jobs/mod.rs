//! How each kind of kernel is set up, and the plain Rust for it.
//!
//! That Rust is what one would write first: loops over slices, with the default compiler flags.
//! Halves are the `half` crate's, and a formula on them is computed in `f32`.

pub mod casts;
pub mod elementwise;
pub mod layers;
pub mod moves;
pub mod random;
pub mod reductions;
pub mod scalar;

use crate::job::{Plain, ROW};
use half::slice::HalfFloatSliceExt;
use ipujit::array::f16;
use ipujit_poplibs::{Case, array};
use std::borrow::Cow;

/// A half or a float.
pub trait Real: Plain {
    /// How far a few roundings may move a result of about 1.
    const CLOSE: f64;
    fn narrow(number: f32) -> Self;
    fn widen(self) -> f32;
    /// For operands that are used many times, and so are worth converting once.
    fn widen_all(numbers: &[Self]) -> Cow<'_, [f32]>;
}

impl Real for f32 {
    const CLOSE: f64 = 1e-5;

    fn narrow(number: f32) -> f32 {
        number
    }

    fn widen(self) -> f32 {
        self
    }

    fn widen_all(numbers: &[f32]) -> Cow<'_, [f32]> {
        numbers.into()
    }
}

impl Real for f16 {
    const CLOSE: f64 = 4e-3;

    #[inline]
    fn narrow(number: f32) -> f16 {
        f16::from_f32(number)
    }

    #[inline]
    fn widen(self) -> f32 {
        self.to_f32()
    }

    fn widen_all(numbers: &[f16]) -> Cow<'_, [f32]> {
        numbers.to_f32_vec().into()
    }
}

/// Standard normal numbers, as activations and weights roughly are.
pub fn normals(case: &Case, count: usize) -> Vec<f64> {
    let mut rng = case.rng();
    (0..count).map(|_| ipujit_benches::normal(&mut rng).into()).collect()
}

/// Rows for a vector of vectors. A plain vector takes them end to end.
pub fn rows(numbers: &[f64]) -> Vec<Vec<f64>> {
    numbers.chunks(ROW).map(<[f64]>::to_vec).collect()
}

pub fn typed<T: Plain>(numbers: &[f64]) -> Vec<T> {
    bytemuck::pod_collect_to_vec(array(T::TYPE, numbers).bytes())
}
