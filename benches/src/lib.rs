//! The inputs of the benchmarks, and the native loops that ipujit is timed against.
#![expect(missing_docs, reason = "only the benchmarks use it, and plain names are left to speak")]

pub mod chart;
pub mod native;

use criterion::Criterion;

use std::time::Duration;

/// One standard normal value.
#[inline]
pub fn normal(random: &mut fastrand::Rng) -> f32 {
    (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (std::f32::consts::TAU * random.f32()).cos()
}

/// Standard normal values.
pub fn normal_floats(length: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..length).map(|_| normal(&mut random)).collect()
}

/// Criterion with short runs, and with the command line's settings.
pub fn criterion() -> Criterion {
    let quick = Criterion::default().warm_up_time(Duration::from_millis(200)).sample_size(10);
    quick.measurement_time(Duration::from_secs(1)).configure_from_args()
}
