//! Arithmetic and non-linearities, element by element.

use super::{Real, normals, rows};
use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, Size, initial};
use ipujit::array::f16;
use ipujit_benches::native::elementwise as native;
use ipujit_poplibs::{ByClass, Case, Run};

/// A vertex with normal numbers in these fields, and their count in `count` if it has that field.
pub fn vertex<'a>(case: &'a Case, fields: &[&str], count: &str, length: usize) -> ByClass<'a> {
    let fill =
        |vertex: ByClass<'a>, field: &&str| vertex.rows(field, &rows(&normals(case, length)));
    let vertex = fields.iter().fold(case.vertex(), fill);
    if case.has_field(count) { vertex.set(count, length) } else { vertex }
}

/// A function of one field.
pub fn map<'a, T: Real>(
    case: &'a Case,
    size: Size,
    input: &str,
    tolerance: f64,
    native: fn(&mut [T], &[T]),
) -> Job<'a> {
    let run = vertex(case, &[input], "n", size.elements(2 * size_of::<T>())).run();
    let data = initial(&run, input);
    Job::new(case, run, "out", Within(tolerance), move |out| native(out, &data))
}

pub fn in_place<'a, T: Real>(
    case: &'a Case,
    size: Size,
    field: &str,
    native: fn(&mut [T]),
) -> Job<'a> {
    let run = vertex(case, &[field], "n", size.elements(size_of::<T>())).run();
    Job::new(case, run, field, Within(T::CLOSE), native)
}

pub fn binary<'a, T: Real>(
    case: &'a Case,
    size: Size,
    native: fn(&mut [T], &[T], &[T]),
) -> Job<'a> {
    let run = vertex(case, &["in1", "in2"], "n", size.elements(3 * size_of::<T>())).run();
    let [a, b] = ["in1", "in2"].map(|field| initial(&run, field));
    Job::new(case, run, "out", Exact, move |out| native(out, &a, &b))
}

pub fn subtract_in_place<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let run = vertex(case, &["in1Out", "in2"], "n", size.elements(4)).run();
    let b = initial(&run, "in2");
    Job::new(case, run, "in1Out", Exact, move |a| native::subtract(a, &b))
}

/// Each row of a matrix with one vector, of 16 elements or 64.
fn with_vector<'a>(case: &'a Case, size: Size, length: usize) -> Run<'a> {
    let (vertex, width) = (case.vertex().input("data", &normals(case, length)), size.pick(16, 64));
    let vector = case.random(vertex.element("B"), width, 0.5..2.0);
    let vertex = vertex.input("B", &vector).set("bSlicesM1", 0);
    vertex.set("bSliceLen", width).set("bBroadcastFactor", length / width).run()
}

pub fn add_bias<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let run = with_vector(case, size, size.elements(4));
    let [data, bias] = ["data", "B"].map(|field| initial::<f16>(&run, field));
    let native = sized!(size, native::add_bias::<16>, native::add_bias::<64>);
    Job::new(case, run, "out", Exact, move |out| native(out, &data, &bias))
}

pub fn divide_rows<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let run = with_vector(case, size, size.elements(4));
    let divisors = initial(&run, "B");
    let native = sized!(size, native::divide_rows::<16>, native::divide_rows::<64>);
    Job::new(case, run, "data", Exact, move |data| native(data, &divisors))
}

pub fn scaled_add<'a, T: Real>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = vertex(case, &["A", "B"], "size", size.elements(2 * size_of::<T>()));
    let run = vertex.input("scaleB", &[-0.01]).run();
    let (b, scale) = (initial::<T>(&run, "B"), run.values("scaleB")[0] as f32);
    Job::new(case, run, "A", Within(T::CLOSE / 4.0), move |a| native::scaled_add(a, &b, scale))
}

pub fn clamp<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(16);
    let [low, high] =
        [-2.0..-0.5, 0.5..2.0].map(|range| rows(&case.random(case.element(0), length, range)));
    let run = vertex(case, &["in1"], "n", length).rows("in2", &low).rows("in3", &high).run();
    let [data, low, high] = ["in1", "in2", "in3"].map(|field| initial::<f32>(&run, field));
    Job::new(case, run, "out", Exact, move |out| native::clamp(out, &data, &low, &high))
}
