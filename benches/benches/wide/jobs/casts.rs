//! Rounding to 1-4-3, and packing rounded numbers into codes.

use super::{Real, normals};
use crate::job::Agreement::{Exact, Scatter, Within};
use crate::job::{Job, Plain, Size, initial};
use ipujit_benches::native::casts as native;
use ipujit_benches::native::random::{
    Bernoulli, Clamped, Density, Random, Squashed, TruncatedNormal,
};
use ipujit_poplibs::gfloat::format::{E4M3, Format};
use ipujit_poplibs::gfloat::model::Cast;
use ipujit_poplibs::gfloat::{self, LOGIT_BOUND, LOGIT_SCALE, SCALE, packed};
use ipujit_poplibs::{Case, Run, array, round};

/// Casts normal numbers. They are halves, as some kernels would otherwise round them twice.
pub fn cast<'a>(case: &'a Case, size: Size) -> (Run<'a>, Vec<f64>) {
    let cast = Cast::of(case);
    let (field, output) = if cast.in_place { ("inOut", 0) } else { ("in", cast.output.size()) };
    let mut data = normals(case, size.elements(cast.input.size() + output));
    data.iter_mut().for_each(|x| *x = round(ipujit::ElementType::F16, *x));
    let vertex = case.vertex().array(field, array(cast.input, &data));
    let vertex = vertex.array("param", E4M3.param(case, if cast.in_half { 16 } else { 32 }));
    let prepared = vertex.array("castParam", cast.noise_words()).prepare();
    (prepared.run(), data)
}

/// The kernels may be a step out among the denormals.
pub fn nearest<'a, In: Real, Out: Real>(case: &'a Case, size: Size) -> Job<'a> {
    let (run, _) = cast(case, size);
    let data = initial::<In>(&run, "in");
    Job::new(case, run, "out", Within(E4M3.least_step()), move |out: &mut [Out]| {
        native::nearest(out, &data)
    })
}

pub fn noisy<'a, T: Real>(case: &'a Case, size: Size, noise: impl Density + 'static) -> Job<'a> {
    let ((run, centres), mut random) = (cast(case, size), Random::new(case.rng()));
    let data = initial::<T>(&run, "in");
    Job::new(case, run, "out", Scatter(centres), move |out| {
        native::stochastic(out, &data, &mut random, noise)
    })
}

pub const BERNOULLI: Bernoulli = Bernoulli(gfloat::BERNOULLI as f32);

/// A standard distribution as the noise that the kernels are asked for.
pub fn bell<D>(standard: D) -> Clamped<D> {
    Clamped(standard, SCALE as f32)
}

pub fn logit<D>(standard: D) -> Squashed<D> {
    Squashed(standard, LOGIT_SCALE as f32)
}

pub fn truncated_normal() -> Clamped<TruncatedNormal> {
    bell(TruncatedNormal::within(0.5 / SCALE))
}

pub fn truncated_logit_normal() -> Squashed<TruncatedNormal> {
    logit(TruncatedNormal::within(LOGIT_BOUND))
}

/// Between the numbers of a format and its codes.
pub fn convert<'a, From: Plain, To: Plain>(
    case: &'a Case,
    size: Size,
    format: Format,
    native: fn(&mut [To], &[From]),
) -> Job<'a> {
    let length = size.elements(size_of::<From>() + size_of::<To>());
    let run = packed::prepare(case, format, length).0.run();
    let data = initial(&run, "in");
    Job::new(case, run, "out", Exact, move |out| native(out, &data))
}
