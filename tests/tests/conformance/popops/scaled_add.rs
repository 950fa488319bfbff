//! `aX + bY` and its special cases, and multiplying halves by a float.

use super::data::{Extent, is_in_place, large_for};
use crate::harness::Library::Popops;
use crate::harness::Tolerance::Exact;
use crate::harness::{ByClass, Case, Family, round};
use ipujit::ElementType::{self, F16, F32, I32, U32};

pub fn families() -> Vec<Family> {
    let forms = ["ScaledAdd", "ScaledSubtract", "aXPlusbY", "aXMinusbY", "XMinusaXPlusbY"];
    let classes = forms.map(|form| [format!("{form}2D"), format!("{form}Supervisor")]).concat();
    let classes: Vec<&str> = classes.iter().map(String::as_str).collect();
    let multiplies = [
        "ScalarMultiply1D",
        "ScalarMultiply1DInplace",
        "ScalarMultiply2D",
        "ScalarMultiply2DInplace",
    ];
    vec![
        Family::new(Popops, "scaled_add", &classes, scaled_add),
        Family::new(Popops, "scalar_multiply", &multiplies, scalar_multiply),
    ]
}

/// A vertex with a `tolerance` narrows its float scales to halves if that loses little enough.
/// This gives it one tolerance or the other, with the type that it must then use.
fn precisions(case: &Case) -> Vec<(Option<f64>, ElementType)> {
    match case.has_field("tolerance") {
        true => vec![(Some(1e-6), F32), (Some(1e-2), F16)],
        false => vec![(None, ElementType::F64)],
    }
}

fn with_tolerance(vertex: ByClass<'_>, tolerance: Option<f64>) -> ByClass<'_> {
    tolerance.into_iter().fold(vertex, |vertex, tolerance| vertex.set("tolerance", tolerance))
}

fn numbers(case: &Case, element: ElementType, count: usize) -> Vec<f64> {
    let range = if matches!(element, I32 | U32) { 0.0..u32::MAX.into() } else { -8.0..8.0 };
    case.random(element, count, range)
}

/// A scale. If it is a float, it is too far from any half for the strict tolerance.
fn scale(case: &Case, element: ElementType) -> f64 {
    match element {
        F32 => round(F32, numbers(case, F16, 1)[0] * 1.0002),
        _ => numbers(case, element, 1)[0],
    }
}

fn scaled_add(case: &Case) {
    let [x_type, y_type, scale_type] =
        ["A", "B", "scaleB"].map(|field| case.vertex().element(field));
    let subtracts = case.class.contains("Subtract") || case.class.starts_with("aXMinus");
    let runs_large =
        case.class.starts_with("ScaledAdd") && x_type == scale_type && x_type == y_type;
    let large = if runs_large { large_for(case, &["true"], 49_152) } else { 0 };
    for (tolerance, precision) in precisions(case) {
        for extent in Extent::all(case, large) {
            let [x, y] = [x_type, y_type].map(|element| numbers(case, element, extent.len()));
            let (mut a, b) = (1.0, scale(case, scale_type));
            let mut vertex = case.vertex().rows("A", &extent.cut(&x)).rows("B", &extent.cut(&y));
            if case.has_field("scaleA") {
                a = scale(case, scale_type);
                vertex = vertex.input("scaleA", &[a]);
            }
            if case.has_field("size") {
                vertex = vertex.set("size", extent.len());
            }
            let run = extent.run(case, with_tolerance(vertex.input("scaleB", &[b]), tolerance));

            let [a, b] = [a, if subtracts { -b } else { b }].map(|scale| round(precision, scale));
            let float = |number| round(F32, number);
            let combine = |(&x, &y): (&f64, &f64)| match x_type {
                I32 | U32 => f64::from((x as i128 + b as i128 * y as i128) as i32),
                _ if case.class.starts_with("XMinus") => float(x + float(b * y - a * x)),
                _ => float(float(a * x) + float(b * y)),
            };
            run.expect("A", &x.iter().zip(&y).map(combine).collect::<Vec<_>>(), Exact);
        }
    }
}

fn scalar_multiply(case: &Case) {
    let (input, out) = if is_in_place(case) { ("in1Out", "in1Out") } else { ("in1", "out") };
    for (tolerance, precision) in precisions(case) {
        for extent in Extent::all(case, if case.is_first() { 65_536 } else { 0 }) {
            let (data, factor) = (numbers(case, F16, extent.len()), scale(case, F32));
            let vertex = case.vertex().rows(input, &extent.cut(&data)).input("in2", &[factor]);
            let expected: Vec<f64> =
                data.iter().map(|x| round(F32, x * round(precision, factor))).collect();
            extent.run(case, with_tolerance(vertex, tolerance)).expect(out, &expected, Exact);
        }
    }
}
