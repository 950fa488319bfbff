//! The Select family against host loops. Any bits must be copied, NaNs included.

use crate::harness::Library::Popops;
use crate::harness::{Case, Family, State};
use ipujit::Array;
use ipujit::array::Shape;
use ipujit::machine::{CpuLevel, VertexKind};

const LARGE: usize = 32_768;

pub fn families() -> Vec<Family> {
    let all =
        ["Select", "BroadcastSelect", "BroadcastSelectorSelect", "BroadcastSelectorSelectInPlace"];
    vec![
        Family::new(Popops, "select", &all, |case| {
            for rows in case.each(shapes()) {
                select(case, &rows, None);
            }
        }),
        Family::new(Popops, "select_on_older_cpus", &all[..2], |case| {
            for level in case.each([CpuLevel::Baseline, CpuLevel::Avx2]) {
                select(case, &[5003, 0, 7], Some(level));
            }
        }),
        Family::new(Popops, "select_misaligned", &all[1..3], misaligned),
    ]
}

/// The lengths of the rows of each launch.
fn shapes() -> impl Iterator<Item = Vec<usize>> {
    let ragged = [vec![], vec![0, 0], vec![3, 0, 1, 50, 0, 8, 7], (0..40).collect(), vec![LARGE]];
    (0..=50).map(|length| vec![length]).chain(ragged)
}

/// Both inputs and the selector, of which some are single elements.
fn operands(case: &Case, shape: &Shape) -> [Array<'static>; 3] {
    let unless = |broadcast: bool| if broadcast { Shape::SCALAR } else { shape.clone() };
    let data = unless(case.class == "BroadcastSelect");
    let flags = unless(case.class.starts_with("BroadcastSelector"));
    let mut rng = case.rng();
    let selector: Vec<bool> = (0..flags.elements()).map(|_| rng.bool()).collect();
    [
        case.random_bits(case.element(0), data.clone()),
        case.random_bits(case.element(0), data.clone()),
        Array::from(selector).reshape(flags).unwrap(),
    ]
}

fn reference([in1, in2, selector]: &[Array; 3], length: usize) -> Array<'static> {
    let (size, flags) = (in1.element().size(), selector.bytes());
    let mut bytes = Vec::new();
    for index in 0..length {
        let from = if flags[index % flags.len()] != 0 { in1 } else { in2 }.bytes();
        bytes.extend_from_slice(&from[index * size % from.len()..][..size]);
    }
    Array::from_bytes(in1.element(), length, bytes).unwrap()
}

fn select(case: &Case, rows: &[usize], level: Option<CpuLevel>) {
    let shape = Shape::of_rows(rows.iter().copied());
    let operands = operands(case, &shape);
    let [in1, in2, selector] = &operands;
    let mut vertex = case.vertex().array("in2", in2).array("in3", selector);
    if let Some(level) = level {
        vertex = vertex.limited_to(level);
    }
    let (vertex, out) = match case.class.ends_with("InPlace") {
        true => (vertex.array("in1Out", in1), "in1Out"),
        false => (vertex.array("in1", in1).shape("out", shape.clone()), "out"),
    };
    vertex.run().expect_bits(out, reference(&operands, shape.elements()));
}

/// The broadcast forms take rows that start anywhere, and must keep the rest of a shared word.
fn misaligned(case: &Case) {
    let element = case.element(0);
    let offsets = (0..8).step_by(element.size());
    let launches =
        offsets.flat_map(|offset| [0, 1, 2, 3, 6, 13, 41].map(|length| (offset, length)));
    for (offset, length) in case.each(launches) {
        let operands = operands(case, &length.into());
        let mut tile = case.by_hand(VertexKind::Vertex);
        let mut state = State::new();
        for operand in &operands {
            let skew = case.rng().u32(0..8) * operand.element().size() as u32;
            let data = tile.skip(skew).input(operand);
            let is_scalar = *operand.shape() == Shape::SCALAR;
            state = state.with(if is_scalar { data } else { tile.input(&[data]) });
        }
        let out = tile.skip(offset).output("out", element, length);
        let spans = tile.input(&[out, length as u32]);
        tile.run(state.words(&[spans, 1])).expect_bits("out", reference(&operands, length));
    }
}
