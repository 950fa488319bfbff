//! Filling vectors with one value.

use super::data::Extent;
use crate::harness::Library::Popops;
use crate::harness::{Case, Family};
use ipujit::ElementType;
use ipujit::array::Shape;

pub fn families() -> Vec<Family> {
    vec![Family::new(Popops, "fill", &["Fill", "Fill2d"], fill)]
}

fn fill(case: &Case) {
    let element = case.element(0);
    let large = if element == ElementType::F32 { 98_304 } else { 0 };
    for extent in Extent::all(case, large).chain(case.each([Extent::empty(1)])) {
        let value = case.random_bits(element, Shape::SCALAR);
        let vertex = case.vertex().array("in", &value).shape("out", extent.shape());
        extent.run(case, vertex).expect_bits("out", value.bytes().repeat(extent.len()));
    }
}
