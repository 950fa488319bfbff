//! Reductions along columns, along rows, and of everything; searches and histograms.

use super::{normals, rows};
use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, Size, initial};
use ipujit::WORKERS;
use ipujit::array::f16;
use ipujit_benches::native::reductions as native;
use ipujit_poplibs::{Case, share_search};

/// What another order may do to a long sum of floats.
pub const REORDERED: f64 = 1e-3;

pub fn sum_columns<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, width) = (size.elements(4), size.pick(8, 256));
    let partials = rows(&normals(case, length));
    let vertex = case.vertex().rows("partials", &partials);
    let run = vertex.input("numPartials", &[partials.len() as f64]).shape("out", width).run();
    let data = initial(&run, "partials");
    let sum = sized!(size, native::sum_columns::<8>, native::sum_columns::<256>);
    let native = move |sums: &mut [f32]| sum(sums, &data);
    Job::new(case, run, "out", Within(REORDERED), native).reducing(length)
}

pub fn max_columns<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [height, width] = size.pick([8, 8], [512, 256]);
    // Widths count groups of four halves.
    let counts = [width / 4 - 1, height - 1, width / 4, 0, width / 4].map(|count| count as f64);
    let vertex = case.vertex().input("partials", &normals(case, height * width));
    let run = vertex.input("countsAndStrides", &counts).shape("out", width).run();
    let data = initial(&run, "partials");
    let reduce = sized!(size, native::max_columns::<8>, native::max_columns::<256>);
    let native = move |maxima: &mut [f16]| reduce(maxima, &data);
    Job::new(case, run, "out", Exact, native).reducing(height * width)
}

pub fn squares_of_rows<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [height, width] = size.pick([2, 32], [128, 1024]);
    let vertex = case.vertex().input("partials", &normals(case, height * width));
    let run =
        vertex.set("numOutputsM1", height - 1).set("numPartials", width).shape("out", height).run();
    let data = initial::<f16>(&run, "partials");
    let native = move |sums: &mut [f32]| native::squares_of_rows(sums, &data);
    Job::new(case, run, "out", Within(REORDERED), native).reducing(height * width)
}

pub fn sum_all<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(4);
    let vertex = case.vertex().input("partials", &normals(case, length));
    let run = vertex.set("numPartials", length).shape("out", 1).run();
    let data = initial::<f32>(&run, "partials");
    let native = move |sum: &mut [f32]| sum[0] = native::sum(&data);
    Job::new(case, run, "out", Within(REORDERED), native).reducing(length)
}

pub fn argmin<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(2);
    let share = length.div_ceil(WORKERS);
    let vertex = case.vertex().input("activations", &normals(case, length)).set("index", 0);
    let vertex = vertex.set("size", length).set("workerSize", share);
    let run = vertex.shape("minValue", WORKERS).shape("minIndex", WORKERS).run();
    let data = initial::<f16>(&run, "activations");
    let native = move |out: &mut [i32]| {
        for (worker, (out, part)) in out.iter_mut().zip(data.chunks(share)).enumerate() {
            *out = (worker * share + native::argmin(part)) as i32;
        }
    };
    Job::new(case, run, "minIndex", Exact, native).reducing(length)
}

pub fn find_nan<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(2);
    let mut data = normals(case, length);
    data[length - 1] = f64::NAN;
    let run = share_search(case.vertex().input("in", &data), length).set("outSetIfFound", 0).run();
    let data = initial::<f16>(&run, "in");
    let native = move |found: &mut [f32]| found[0] = native::has_nan(&data).into();
    Job::new(case, run, "outSetIfFound", Exact, native).reducing(length)
}

pub fn histogram<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const BINS: usize = 8;
    let length = size.elements(2);
    let limits: Vec<f64> = (1..BINS).map(|bin| bin as f64 / 2.0 - 2.0).collect();
    let vertex = case.vertex().rows("data", &rows(&normals(case, length))).input("limits", &limits);
    let run = vertex.shape("histogram", BINS).set("histogramCount", BINS).run();
    let [data, limits] = ["data", "limits"].map(|field| initial::<f16>(&run, field));
    let limits: [f16; BINS - 1] = std::array::from_fn(|index| limits[index]);
    let native = move |counts: &mut [f32]| native::histogram(counts, &data, limits);
    Job::new(case, run, "histogram", Exact, native).reducing(length)
}
