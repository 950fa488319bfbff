//! Arithmetic between a matrix and a vector that is repeated along its rows or its columns.

use super::binary::operator;
use super::data::{is_in_place, wide};
use super::placement::Placement;
use crate::harness::Library::Popops;
use crate::harness::Tolerance::Exact;
use crate::harness::{ByClass, Case, Family};
use ipujit::ElementType::F16;

/// Lengths of the repeated vector. Odd ones, and multiples of 2, 4 and 8, each have their own path.
const WIDTHS: [usize; 13] = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 19, 20, 24];

pub fn families() -> Vec<Family> {
    let outer = [
        "BroadcastVectorOuterByRow1D",
        "BroadcastVectorOuterByRow1DInPlace",
        "BroadcastVectorOuterByColumn1D",
        "BroadcastVectorOuterByColumn1DInPlace",
    ];
    vec![
        Family::new(
            Popops,
            "broadcast_inner_1d",
            &["BroadcastVectorInner1D", "BroadcastVectorInner1DInPlace"],
            inner_1d,
        ),
        Family::new(
            Popops,
            "broadcast_inner_2d",
            &["BroadcastVectorInner2D", "BroadcastVectorInner2DInPlace"],
            inner_2d,
        ),
        Family::new(Popops, "broadcast_outer", &outer, self::outer),
    ]
}

fn runs_large(case: &Case) -> bool {
    case.has("MULTIPLY") && !is_in_place(case)
}

fn check(case: &Case, vertex: ByClass, placement: Placement, expected: &[f64]) {
    let out = if is_in_place(case) { "data" } else { "out" };
    placement.run(case, vertex).expect(out, expected, Exact);
}

/// A matrix, the vector that goes with each of its rows, and the result.
fn block(case: &Case, width: usize, rows: usize) -> [Vec<f64>; 3] {
    let element = case.element(1);
    let data = wide(case, element, width * rows);
    let vector = match case.has("DIVIDE") {
        true => case.random(element, width, 0.1..9.0),
        false => wide(case, element, width),
    };
    let result =
        data.iter().zip(vector.iter().cycle()).map(|(&a, &b)| operator(case)(a, b)).collect();
    [data, vector, result]
}

/// The matrices, the vectors and the results of some blocks.
fn blocks(case: &Case, sizes: &[[usize; 2]]) -> [Vec<Vec<f64>>; 3] {
    let blocks: Vec<_> = sizes.iter().map(|&[width, rows]| block(case, width, rows)).collect();
    [0, 1, 2].map(|part| blocks.iter().map(|block| block[part].clone()).collect())
}

fn inner_1d(case: &Case) {
    let small =
        WIDTHS.into_iter().flat_map(|width| [[width, 1, 1], [width, 14, 2], [width, 41, 3]]);
    let sizes = small.chain([[2052, 3, 1]]).chain(runs_large(case).then_some([64, 512, 1]));
    let placements = Placement::BOTH.into_iter().cycle();
    for ([width, rows, slices], placement) in case.each(sizes.zip(placements)) {
        // The host never joins slices that would share a word.
        let is_ragged =
            case.element(1) == F16 && width % 2 == 1 && (rows % 2 == 1 || case.has("DIVIDE"));
        let slices = if is_ragged { 1 } else { slices };
        let [data, vectors, expected] =
            blocks(case, &vec![[width, rows]; slices]).map(|parts| parts.concat());
        let vertex =
            case.vertex().input("data", &data).input("B", &vectors).set("bSlicesM1", slices - 1);
        check(
            case,
            vertex.set("bSliceLen", width).set("bBroadcastFactor", rows),
            placement,
            &expected,
        );
    }
}

fn inner_2d(case: &Case) {
    let small = [1, 2, 3, 4, 5, 6, 13].map(|rows| WIDTHS.map(|width| [width, rows]).to_vec());
    let sizes = small.into_iter().chain([vec![[2052, 3]]]);
    let launches =
        sizes.flat_map(|sizes| Placement::BOTH.map(|placement| (sizes.clone(), placement)));
    let large = runs_large(case).then(|| (vec![[64, 256]; 2], Placement::Bound));
    for (sizes, placement) in case.each(launches.chain(large)) {
        let [data, vectors, expected] = blocks(case, &sizes);
        let work = [sizes.len() - 1].into_iter().chain(sizes.concat()).map(|count| count as f64);
        let vertex = case.vertex().rows("data", &data).rows("B", &vectors);
        check(
            case,
            vertex.input("workList", &work.collect::<Vec<_>>()),
            placement,
            &expected.concat(),
        );
    }
}

/// Each row is a whole number of 8-byte grains, and goes with the next element of the vector.
fn outer(case: &Case) {
    let element = case.element(1);
    let small = [[1, 1, 1], [1, 7, 7], [2, 5, 2], [5, 6, 3], [6, 13, 4], [7, 20, 10], [25, 9, 1]];
    let small =
        small.into_iter().flat_map(|sizes| Placement::BOTH.map(|placement| (sizes, placement)));
    let large = runs_large(case).then_some(([384, 48, 16], Placement::Bound));
    for ([grains, rows, period], placement) in case.each(small.chain(large)) {
        let columns = grains * 8 / element.size();
        let [data, vector] = [rows * columns, period].map(|count| wide(case, element, count));
        let combine =
            |(index, &a): (usize, &f64)| operator(case)(a, vector[index / columns % period]);
        let expected: Vec<f64> = data.iter().enumerate().map(combine).collect();
        let vertex = case.vertex().input("data", &data).input("B", &vector);
        check(case, vertex.set("columns", columns).set("rows", rows), placement, &expected);
    }
}
