//! Random fills and dropout.

use super::{Real, normals};
use crate::job::Agreement::Scatter;
use crate::job::{Job, Size, initial};
use ipujit::array::f16;
use ipujit_benches::native::random::{
    self as native, Density, Normal, Random, TruncatedNormal, Uniform,
};
use ipujit_poplibs::{ByClass, Case};

pub fn fill<'a, T: Real>(
    case: &'a Case,
    size: Size,
    vertex: ByClass<'a>,
    density: impl Density + 'static,
    offset_and_scale: [f32; 2],
) -> Job<'a> {
    let (length, mut random) = (size.elements(size_of::<T>()), Random::new(case.rng()));
    let run = vertex.shape("out", length).run();
    Job::new(case, run, "out", Scatter(vec![0.0; length]), move |out: &mut [T]| {
        native::fill(out, &mut random, density, offset_and_scale);
    })
}

pub fn uniform<'a>(case: &'a Case, size: Size) -> Job<'a> {
    fill::<f32>(case, size, case.vertex().set("offset", 1).set("scale", 3), Uniform, [1.0, 3.0])
}

pub fn normal<'a>(case: &'a Case, size: Size) -> Job<'a> {
    fill::<f16>(case, size, case.vertex().set("mean", 1).set("stdDev", 0.5), Normal, [1.0, 0.5])
}

pub fn truncated_normal<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().set("mean", 0).set("stdDev", 1).set("alpha", 2);
    fill::<f32>(case, size, vertex.set("iterations", 4), TruncatedNormal::within(2.0), [0.0, 1.0])
}

pub fn dropout<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const KEPT: f32 = 0.8;
    let (centres, mut random) = (normals(case, size.elements(4)), Random::new(case.rng()));
    let vertex = case.vertex().input("in", &centres).set("numElems", centres.len());
    let run = vertex.set("prob", (KEPT * 65_536.0).round() as u32).set("scale", 1.25).run();
    let data = initial(&run, "in");
    Job::new(case, run, "out", Scatter(centres), move |out| {
        native::dropout(out, &data, &mut random, KEPT, 1.25)
    })
}
