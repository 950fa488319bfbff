//! Searching for NaNs and infinities.

use super::data::{Extent, large_for, wide};
use crate::harness::Library::Popops;
use crate::harness::Tolerance::Exact;
use crate::harness::{Case, Family};
use ipujit_poplibs::share_search;

pub fn families() -> Vec<Family> {
    vec![Family::new(Popops, "has_nan", &["HasNaNOrInf1D", "HasNaNOrInf2D"], search)]
}

fn search(case: &Case) {
    let (element, counts_infinity) = (case.element(0), case.flag(1));
    for extent in Extent::all(case, large_for(case, &["true"], 98_304)) {
        let length = extent.len();
        let (anywhere, last) = (case.rng().usize(..length), length - 1);
        let oddities = [
            (0, 1.0),
            (anywhere, f64::NAN),
            (last, -f64::NAN),
            (anywhere, f64::INFINITY),
            (last, -f64::INFINITY),
        ];
        for &(at, oddity) in &oddities[..if extent.large { 1 } else { oddities.len() }] {
            case.describe(format!("{extent:?}, with {oddity} at {at}"));
            let mut data = wide(case, element, length);
            data[at] = oddity;
            let (mut vertex, mut out) = (case.vertex().rows("in", &extent.cut(&data)), "out");
            if case.class.ends_with("1D") {
                out = "outSetIfFound";
                vertex = share_search(vertex, length).set(out, 0);
            }
            let found = oddity.is_nan() || counts_infinity && oddity.is_infinite();
            extent.run(case, vertex).expect(out, &[found.into()], Exact);
        }
    }
}
