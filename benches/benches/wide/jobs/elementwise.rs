//! Arithmetic and non-linearities, element by element.

use super::{Real, normals, rows};
use crate::job::Agreement::{self, Exact, Within};
use crate::job::{Job, Size, initial};
use ipujit::array::f16;
use ipujit_poplibs::{ByClass, Case};

pub fn signum(x: f16) -> f16 {
    if x == f16::ZERO { x } else { x.signum() }
}

pub fn sigmoid<T: Real>(x: T) -> T {
    T::narrow(1.0 / (1.0 + (-x.widen()).exp()))
}

pub fn swish<T: Real>(x: T) -> T {
    let x = x.widen();
    T::narrow(x * sigmoid(x))
}

pub fn gelu<T: Real>(x: T) -> T {
    let (x, scale) = (x.widen(), std::f32::consts::FRAC_2_PI.sqrt());
    T::narrow(0.5 * x * (1.0 + (scale * (x + 0.044715 * x * x * x)).tanh()))
}

/// A vertex with normal numbers in these fields, and their count in `count` if it has that field.
fn vertex<'a>(case: &'a Case, fields: &[&str], count: &str, length: usize) -> ByClass<'a> {
    let fill =
        |vertex: ByClass<'a>, field: &&str| vertex.rows(field, &rows(&normals(case, length)));
    let vertex = fields.iter().fold(case.vertex(), fill);
    if case.has_field(count) { vertex.set(count, length) } else { vertex }
}

/// A function of one field. It is in place if the output is the same field.
pub fn map<'a, T: Real>(
    case: &'a Case,
    size: Size,
    [input, output]: [&str; 2],
    agreement: Agreement,
    function: impl Fn(T) -> T + 'static,
) -> Job<'a> {
    let in_place = input == output;
    let length = size.elements(size_of::<T>() * if in_place { 1 } else { 2 });
    let run = vertex(case, &[input], "n", length).run();
    let data: Vec<T> = initial(&run, input);
    Job::new(case, run, output, agreement, move |out: &mut [T]| match in_place {
        true => out.iter_mut().for_each(|x| *x = function(*x)),
        false => out.iter_mut().zip(&data).for_each(|(out, &x)| *out = function(x)),
    })
}

pub fn binary<'a, T: Real>(
    case: &'a Case,
    size: Size,
    operator: impl Fn(T, T) -> T + 'static,
) -> Job<'a> {
    let run = vertex(case, &["in1", "in2"], "n", size.elements(3 * size_of::<T>())).run();
    let [a, b] = ["in1", "in2"].map(|field| initial::<T>(&run, field));
    Job::new(case, run, "out", Exact, move |out: &mut [T]| {
        out.iter_mut().zip(a.iter().zip(&b)).for_each(|(out, (&a, &b))| *out = operator(a, b));
    })
}

pub fn subtract_in_place<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let run = vertex(case, &["in1Out", "in2"], "n", size.elements(4)).run();
    let b: Vec<f16> = initial(&run, "in2");
    Job::new(case, run, "in1Out", Exact, move |a: &mut [f16]| {
        a.iter_mut().zip(&b).for_each(|(a, b)| *a -= b);
    })
}

/// Each row of a matrix with one vector.
pub fn with_vector<'a, T: Real>(
    case: &'a Case,
    size: Size,
    operator: impl Fn(T, T) -> T + 'static,
) -> Job<'a> {
    let in_place = !case.has_field("out");
    let length = size.elements(size_of::<T>() * if in_place { 1 } else { 2 });
    let width = size.pick(16, 64);
    let vertex = case.vertex().input("data", &normals(case, length));
    let vertex = vertex.input("B", &case.random(T::TYPE, width, 0.5..2.0)).set("bSlicesM1", 0);
    let run = vertex.set("bSliceLen", width).set("bBroadcastFactor", length / width).run();
    let [data, vector] = ["data", "B"].map(|field| initial::<T>(&run, field));
    Job::new(case, run, if in_place { "data" } else { "out" }, Exact, move |out: &mut [T]| {
        for (out, row) in out.chunks_mut(width).zip(data.chunks(width)) {
            for ((out, &a), &b) in out.iter_mut().zip(row).zip(&vector) {
                *out = operator(if in_place { *out } else { a }, b);
            }
        }
    })
}

pub fn scaled_add<'a, T: Real>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = vertex(case, &["A", "B"], "size", size.elements(2 * size_of::<T>()));
    let run = vertex.input("scaleB", &[-0.01]).run();
    let (b, scale) = (initial::<T>(&run, "B"), initial::<T>(&run, "scaleB")[0].widen());
    Job::new(case, run, "A", Within(T::CLOSE / 4.0), move |a: &mut [T]| {
        a.iter_mut().zip(&b).for_each(|(a, b)| *a = T::narrow(a.widen() + scale * b.widen()));
    })
}

pub fn clamp<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(16);
    let [low, high] =
        [-2.0..-0.5, 0.5..2.0].map(|range| rows(&case.random(case.element(0), length, range)));
    let run = vertex(case, &["in1"], "n", length).rows("in2", &low).rows("in3", &high).run();
    let [data, low, high] = ["in1", "in2", "in3"].map(|field| initial::<f32>(&run, field));
    Job::new(case, run, "out", Exact, move |out: &mut [f32]| {
        for ((out, x), (&low, &high)) in out.iter_mut().zip(&data).zip(low.iter().zip(&high)) {
            *out = x.max(low).min(high);
        }
    })
}
