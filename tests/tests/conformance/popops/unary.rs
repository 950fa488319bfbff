//! Element-wise functions of one vector.

use super::data::{Extent, epsilon, is_in_place, wide};
use crate::harness::Library::Popops;
use crate::harness::Tolerance::{Exact, Within};
use crate::harness::{Case, Family};

pub fn families() -> Vec<Family> {
    let classes = ["UnaryOp1D", "UnaryOp1DInPlace", "UnaryOp2D", "UnaryOp2DInPlace"];
    vec![Family::new(Popops, "unary", &classes, unary)]
}

fn unary(case: &Case) {
    let element = case.element(1);
    // One step of the result, normal or not.
    let close = Within { absolute: 2f64.powi(-14) * epsilon(element), relative: epsilon(element) };
    let (function, tolerance): (fn(f64) -> f64, _) = match case.argument(0) {
        "TANH" => (f64::tanh, close),
        "SIGMOID" => (|x| 1.0 / (1.0 + (-x).exp()), close),
        "RELU" => (|x| if x > 0.0 { x } else { 0.0 }, Exact),
        "SIGNUM" => (|x| if x == 0.0 { 0.0 } else { x.signum() }, Exact),
        "BITWISE_NOT" => (|x| (!(x as i32)).into(), Exact),
        other => panic!("there is no reference for {other}"),
    };
    let (input, out) = if is_in_place(case) { ("inOut", "inOut") } else { ("in", "out") };
    let is_non_linearity = ["TANH", "SIGMOID", "RELU"].contains(&case.argument(0));
    let runs_large = case.class == "UnaryOp1D" && !case.has("unsigned short");
    let empty = case.each((!is_non_linearity).then(|| Extent::empty(0)));
    for extent in Extent::all(case, if runs_large { 49_152 } else { 0 }).chain(empty) {
        let data = wide(case, element, extent.len());
        let mut vertex = case.vertex().rows(input, &extent.cut(&data));
        if is_non_linearity && case.class == "UnaryOp1DInPlace" {
            vertex = vertex.set("n", data.len());
        }
        let expected: Vec<f64> = data.into_iter().map(function).collect();
        extent.run(case, vertex).expect(out, &expected, tolerance);
    }
}
