//! Random fills and dropout.

use super::{Real, normals};
use crate::job::Agreement::Scatter;
use crate::job::{Job, Size, initial};
use fastrand::Rng;
use ipujit::array::f16;
use ipujit_poplibs::{ByClass, Case};

/// Draws standard normal numbers until one is within the bound.
pub fn normal_within(rng: &mut Rng, bound: f32) -> f32 {
    loop {
        let sample = ipujit_benches::normal(rng);
        if sample.abs() <= bound {
            return sample;
        }
    }
}

fn fill<'a, T: Real>(
    case: &'a Case,
    size: Size,
    vertex: ByClass<'a>,
    draw: impl Fn(&mut Rng) -> T + 'static,
) -> Job<'a> {
    let (length, mut rng) = (size.elements(size_of::<T>()), case.rng());
    let run = vertex.shape("out", length).run();
    Job::new(case, run, "out", Scatter(vec![0.0; length]), move |out: &mut [T]| {
        out.fill_with(|| draw(&mut rng));
    })
}

pub fn uniform<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().set("offset", 1).set("scale", 3);
    fill(case, size, vertex, |rng| 1.0 + 3.0 * (rng.f32() - 0.5))
}

pub fn normal<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().set("mean", 1).set("stdDev", 0.5);
    fill(case, size, vertex, |rng| f16::from_f32(1.0 + 0.5 * ipujit_benches::normal(rng)))
}

pub fn truncated_normal<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().set("mean", 0).set("stdDev", 1).set("alpha", 2);
    fill(case, size, vertex.set("iterations", 4), |rng| normal_within(rng, 2.0))
}

pub fn dropout<'a>(case: &'a Case, size: Size) -> Job<'a> {
    /// Four in five are kept.
    const THRESHOLD: u16 = 52_429;
    const SCALE: f16 = f16::from_f32_const(1.25);
    let (centres, mut rng) = (normals(case, size.elements(4)), case.rng());
    let vertex = case.vertex().input("in", &centres).set("numElems", centres.len());
    let run = vertex.set("prob", u32::from(THRESHOLD)).set("scale", SCALE.to_f64()).run();
    let data: Vec<f16> = initial(&run, "in");
    Job::new(case, run, "out", Scatter(centres), move |out: &mut [f16]| {
        for (out, &x) in out.iter_mut().zip(&data) {
            *out = if rng.u16(..) < THRESHOLD { x * SCALE } else { f16::ZERO };
        }
    })
}
