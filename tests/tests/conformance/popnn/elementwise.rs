//! Activations, their gradients, and losses.

use crate::harness::Library::Popnn;
use crate::harness::Tolerance::{self, Equal, Exact};
use crate::harness::{AWKWARD, ByClass, Case, Family, round};
use ipujit::ElementType::{self, F16};
use ipujit::array::Shape;
use std::f64::consts::PI;

const LARGE: usize = 24_000;

pub fn families() -> Vec<Family> {
    let activations =
        ["NonLinearity1D", "NonLinearity1DInPlace", "NonLinearity2D", "NonLinearity2DInPlace"];
    vec![
        Family::new(Popnn, "activations", &activations, activation),
        Family::new(Popnn, "gradients", &["NonLinearityGrad1D", "NonLinearityGrad2D"], gradient),
        Family::new(Popnn, "sum_squared", &["LossSumSquaredTransform"], sum_squared),
        Family::new(Popnn, "cross_entropy", &["LossCrossEntropyTransform"], cross_entropy),
    ]
}

/// For a formula with a transcendental in it, evaluated in the type: two units in the last place
/// of the result, and of 1 for what cancels.
fn transcendental(element: ElementType) -> Tolerance {
    let unit =
        if element == F16 { ipujit::array::f16::EPSILON.into() } else { f64::from(f32::EPSILON) };
    Tolerance::Within { absolute: 2.0 * unit, relative: 2.0 * unit }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The usual approximation of the normal distribution function.
fn cumulative(x: f64) -> f64 {
    (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0
}

/// The lengths of the rows of each launch.
fn shapes(case: &Case) -> Vec<Vec<usize>> {
    let mut shapes: Vec<_> = AWKWARD.iter().map(|&length| vec![length]).collect();
    match case.class.contains("2D") {
        true => shapes.extend([AWKWARD.to_vec(), vec![LARGE / 12; 12]]),
        false => shapes.push(vec![LARGE]),
    }
    shapes
}

fn vertex<'a>(case: &'a Case, lengths: &[usize]) -> ByClass<'a> {
    let vertex = case.vertex();
    if case.class.contains("1D") { vertex.set("n", lengths[0]) } else { vertex }
}

fn activation(case: &Case) {
    let function = match case.argument(1) {
        "GELU" => |x| x * cumulative(x),
        _ => |x| x * sigmoid(x),
    };
    for lengths in case.each(shapes(case)) {
        let data = case.random_rows(case.element(0), &lengths, -8.0..8.0);
        let expected: Vec<f64> = data.concat().into_iter().map(function).collect();
        let output = if case.class.ends_with("InPlace") { "data" } else { "out" };
        vertex(case, &lengths).rows("data", &data).run().expect(
            output,
            &expected,
            transcendental(case.element(0)),
        );
    }
}

fn gradient(case: &Case) {
    let element = case.element(0);
    let rounded = |x| round(element, x);
    // The first three take the activation, and the others its input.
    let (range, tolerance) = match case.argument(1) {
        "SIGMOID" => (0.0..1.0, Equal),
        "TANH" | "RELU" => (-1.0..1.0, Equal),
        _ => (-8.0..8.0, transcendental(element)),
    };
    let slope = |x: f64| match case.argument(1) {
        "SIGMOID" => rounded(x - rounded(x * x)),
        "TANH" => rounded(1.0 - rounded(x * x)),
        "RELU" => f64::from(x > 0.0),
        "SWISH" => sigmoid(x) * (1.0 + x * (1.0 - sigmoid(x))),
        _ => cumulative(x) + x * (-x * x / 2.0).exp() / (2.0 * PI).sqrt(),
    };
    for lengths in case.each(shapes(case)) {
        let [data, above] =
            [range.clone(), -1.0..1.0].map(|range| case.random_rows(element, &lengths, range));
        let expected: Vec<f64> = data
            .concat()
            .into_iter()
            .zip(above.concat())
            .map(|(x, above)| above * slope(x))
            .collect();
        let vertex = vertex(case, &lengths).rows("out", &data).rows("outGrad", &above);
        vertex
            .shape("inGrad", Shape::of_rows(lengths))
            .run()
            .expect("inGrad", &expected, tolerance);
    }
}

/// A loss with its predictions and targets, and both of those in pairs.
fn loss<'a>(case: &'a Case, length: usize, scale: f64) -> (ByClass<'a>, Vec<(f64, f64)>) {
    let [mut predicted, targets] =
        [scale, 1.0].map(|top| case.random(case.element(0), length, 0.0..top));
    predicted.iter_mut().step_by(10).for_each(|never| *never = 0.0);
    let vertex =
        case.vertex().input("probs", &predicted).input("expected", &targets).set("size", length);
    (vertex, predicted.into_iter().zip(targets).collect())
}

fn sum_squared(case: &Case) {
    let rounded = |x| round(case.element(0), x);
    for length in case.each(AWKWARD.into_iter().chain([0, LARGE])) {
        let (vertex, pairs) = loss(case, length, 1.0);
        let deltas: Vec<f64> =
            pairs.iter().map(|(predicted, target)| rounded(predicted - target)).collect();
        let run = vertex.run();
        run.expect("deltas", &deltas, Exact);
        run.expect(
            "transformed",
            &deltas.iter().map(|delta| rounded(delta / 2.0) * delta).collect::<Vec<_>>(),
            Exact,
        );
    }
}

fn cross_entropy(case: &Case) {
    let (element, scale, delta_scale) = (case.element(0), 3.0, 5.0);
    let rounded = |x| round(element, x);
    let least = if element == F16 {
        ipujit::array::f16::from_bits(1).into()
    } else {
        f64::from(f32::MIN_POSITIVE)
    };
    for length in case.each(AWKWARD.into_iter().chain([0, LARGE])) {
        let (vertex, pairs) = loss(case, length, scale);
        let run = vertex.set("deltasScale", delta_scale).set("modelOutputScaling", scale).run();
        let (deltas, losses): (Vec<f64>, Vec<f64>) = pairs
            .iter()
            .map(|(predicted, target)| {
                let delta =
                    rounded(delta_scale / scale) * rounded(predicted - rounded(target * scale));
                (delta, -target * ((predicted + least) / scale).ln())
            })
            .unzip();
        run.expect("deltas", &deltas, Exact);
        run.expect("transformed", &losses, transcendental(element));
    }
}
