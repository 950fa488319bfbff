//! Counting the elements between limits.

use super::data::{Extent, eighths, large_for};
use super::placement::word;
use crate::harness::Library::Popops;
use crate::harness::{Case, Family};
use ipujit_isa::WORKERS;

pub fn families() -> Vec<Family> {
    vec![
        Family::new(Popops, "histogram", &["Histogram1D", "Histogram2D"], histogram)
            .only(|name| !name.has("top")),
        Family::helpers(Popops, &["Histogram2D"]).only(|name| name.has("top")),
    ]
}

fn histogram(case: &Case) {
    // When workers share out the data, each has a row of counts, and the result is the first.
    let shares_data = case.class == "Histogram1D" && !case.flag(2);
    let rows = if shares_data { WORKERS } else { 1 };
    let large = if case.flag(1) { 0 } else { large_for(case, &["half"], 32_768) };
    for (extent, bins) in Extent::all(case, large).zip([2, 3, 7, 8, 14].into_iter().cycle()) {
        // On so coarse a grid, many elements equal a limit.
        let (data, mut limits) = (eighths(case, extent.len()), eighths(case, bins - 1));
        limits.sort_by(f64::total_cmp);
        let mut expected = vec![0.0; bins];
        for x in data.iter().map(|&x| if case.flag(1) { x.abs() } else { x }) {
            expected[limits.partition_point(|&limit| limit <= x)] += 1.0;
        }
        let vertex = case.vertex().rows("data", &extent.cut(&data)).input("limits", &limits);
        let vertex = vertex.shape("histogram", rows * bins).set("histogramCount", bins);
        let (prepared, moves) = extent.placement.prepare(case, vertex);
        let address = word(&prepared.tile, prepared.launch.state) as usize;
        let mut run = prepared.run();
        moves.bring_back(&mut run);
        let found = &run.values("histogram")[..bins];
        if shares_data
            && address + data.len() * case.element(0).size() < address.next_multiple_of(8)
        {
            case.upstream_bug("histogram-short", found != expected);
        } else {
            case.check(found == expected, || format!("the counts are {found:?}, not {expected:?}"));
        }
    }
}
