//! Kernels that work along short rows.

use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, Size, initial};
use crate::jobs::{Real, normals, typed};
use ipujit::ElementType::{F16, F32};
use ipujit::WORKERS;
use ipujit::array::f16;
use ipujit_benches::native::layers::{self, Attention};
use ipujit_benches::native::{Aligned, Real as _, elementwise, moves};
use ipujit_poplibs::{ByClass, Case};

fn matrix<'a>(case: &'a Case, rows: usize, width: usize) -> ByClass<'a> {
    let vertex = case.vertex().input("in", &normals(case, rows * width)).shape("out", rows * width);
    vertex.set("rows", rows).set("width", width)
}

pub fn softmax<'a, T: Real, const WIDTH: usize>(case: &'a Case, size: Size) -> Job<'a> {
    let run = matrix(case, size.elements(2 * size_of::<T>()) / WIDTH, WIDTH).run();
    let data = initial::<T>(&run, "in");
    // The results are small.
    Job::new(case, run, "out", Within(T::CLOSE / 4.0), move |out| {
        layers::softmax::<T, WIDTH>(out, &data)
    })
}

pub fn merge_attention<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const WIDTH: usize = 32;
    let rows = size.pick(16, 768);
    let run = (matrix(case, rows, WIDTH).input("other", &normals(case, rows * WIDTH)))
        .input("maxima", &normals(case, rows))
        .input("otherMaxima", &normals(case, rows))
        .input("sums", &case.random(F32, rows, 1.0..16.0))
        .input("otherSums", &case.random(F32, rows, 1.0..16.0))
        .run();
    let fields = [["in", "maxima", "sums"], ["other", "otherMaxima", "otherSums"]];
    let parts = fields.map(|fields| fields.map(|field| initial::<f32>(&run, field)));
    let mut shares = Aligned::zeros(rows);
    Job::new(case, run, "out", Within(f32::CLOSE), move |out| {
        let parts = parts.each_ref().map(|[rows, maxima, sums]| Attention { rows, maxima, sums });
        layers::merge_attention::<WIDTH>(out, parts, &mut shares);
    })
}

pub fn layer_norm<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const EPSILON: f32 = 1e-5;
    let width = size.pick(32, 256);
    let [gains, biases] = [0.5..1.5, -0.5..0.5].map(|range| case.random(F16, width, range));
    let vertex = matrix(case, size.elements(4) / width, width)
        .input("gains", &gains)
        .input("biases", &biases);
    let run =
        vertex.set("inverseWidth", 1.0 / width as f64).set("epsilon", f64::from(EPSILON)).run();
    let (data, gains, biases) = (initial(&run, "in"), typed(&gains), typed(&biases));
    let native = sized!(size, layers::layer_norm::<32>, layers::layer_norm::<256>);
    Job::new(case, run, "out", Within(f16::CLOSE), move |out| {
        native(out, &data, [&gains, &biases], EPSILON)
    })
}

/// From panels of eight channels to panels of sixteen.
pub fn join_panels<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [share, panels] = size.pick([1, 1], [40, 16]);
    let vertex = case.vertex().input("in", &normals(case, panels * WORKERS * share * 16));
    let run = vertex.set("rowsPerWorker", share).set("panels", panels).run();
    let data = initial(&run, "in");
    Job::new(case, run, "out", Exact, move |out| moves::join_panels(out, &data, WORKERS * share))
}

pub fn sum_arrays<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const COUNT: usize = 5;
    let length = size.elements(4 * (COUNT + 1));
    let arrays: [_; COUNT] = std::array::from_fn(|_| normals(case, length));
    let run = case.vertex().rows("in", &arrays).shape("out", length).run();
    let arrays = arrays.map(|numbers| typed::<f32>(&numbers));
    Job::new(case, run, "out", Exact, move |out| {
        elementwise::sum_arrays(out, arrays.each_ref().map(|it| &**it))
    })
}
