//! The native loops that ipujit is timed against: each job as one would write it for speed.
//!
//! They are built for each vector level, and run at this CPU's or at the one in `IPUJIT_CPU`.
//! Formulas on halves are computed in floats, a vector at a time. Shapes are constants where that
//! helps, and weights are laid out beforehand, as a tile's are. Lengths are multiples of 32.

pub mod casts;
pub mod elementwise;
pub mod layers;
mod level;
pub mod matrices;
pub mod moves;
pub mod random;
pub mod reductions;
pub mod scalar;
pub mod unseen;
mod vectors;

pub use vectors::Real;

use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A buffer that starts on a cache line, as a tile's buffers do.
#[derive(Clone)]
pub struct Aligned<T> {
    lines: Vec<Line>,
    length: usize,
    element: PhantomData<T>,
}

#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl<T: Pod> Aligned<T> {
    pub fn zeros(length: usize) -> Aligned<T> {
        let lines = vec![Line([0; 64]); (length * size_of::<T>()).div_ceil(size_of::<Line>())];
        Aligned { lines, length, element: PhantomData }
    }

    pub fn from_bytes(bytes: &[u8]) -> Aligned<T> {
        let mut buffer = Aligned::zeros(bytes.len() / size_of::<T>());
        bytemuck::cast_slice_mut::<T, u8>(&mut buffer).copy_from_slice(bytes);
        buffer
    }
}

impl<T: Pod> FromIterator<T> for Aligned<T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Aligned<T> {
        Aligned::from_bytes(bytemuck::cast_slice(&Vec::from_iter(items)))
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.lines);
        bytemuck::cast_slice(&bytes[..self.length * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.lines);
        bytemuck::cast_slice_mut(&mut bytes[..self.length * size_of::<T>()])
    }
}
