//! Copying consecutive slices out of a tensor, or into it, from an offset that wraps around.

use super::placement::Placement;
use crate::harness::Library::Popops;
use crate::harness::{AWKWARD, Case, Family};
use ipujit::ElementType;
use ipujit::array::Shape;

/// Set in `numBaseElements`, it makes an offset that is out of range count as 0.
const REMAP: usize = 1 << 31;

/// One symbol has `1d` in its name where its class has `1D`.
const MISSPELT: &str = "template <typename T> class DynamicUpdateSlice1d : public MultiVertex {
    Input<unsigned> offset;
    InOut<Vector<T, ONE_PTR>> baseT;
    Input<Vector<T, ONE_PTR>> subT;
    unsigned numBaseElements, numSubElements, regionSize;
};";

pub fn families() -> Vec<Family> {
    vec![
        Family::new(Popops, "slice_1d", &["DynamicSlice1D", "DynamicUpdateSlice1D"], one_region),
        Family::new(Popops, "slice_1d_misspelt", &["DynamicUpdateSlice1d"], one_region)
            .declared(MISSPELT),
        Family::new(Popops, "slice_2d", &["DynamicSlice2D", "DynamicUpdateSlice2D"], many_regions),
    ]
}

/// Takes `taken` of a region's `slices`, from `offset` on.
#[derive(Clone, Copy, Debug)]
struct Window {
    slices: usize,
    taken: usize,
    offset: usize,
    remaps: bool,
}

const WINDOWS: [Window; 5] = [
    Window { slices: 1, taken: 1, offset: 0, remaps: false },
    Window { slices: 7, taken: 5, offset: 4, remaps: false },
    Window { slices: 6, taken: 6, offset: 1, remaps: true },
    Window { slices: 5, taken: 4, offset: 5, remaps: true },
    Window { slices: 3, taken: 2, offset: 9, remaps: false },
];

const LARGE: Window = Window { slices: 32, taken: 24, offset: 20, remaps: false };

fn runs_large(case: &Case) -> bool {
    use ElementType::{F16, F32, U8};
    !case.class.contains("Update") && matches!(case.element(0), U8 | F16 | F32)
}

fn one_region(case: &Case) {
    let widths = AWKWARD.into_iter().chain([6, 10, 26, 27, 48, 49, 51]);
    let small = widths.zip(WINDOWS.into_iter().cycle()).flat_map(|(width, window)| {
        [(width, window, Placement::Bound), (width, WINDOWS[1], Placement::Scattered)]
    });
    let large = runs_large(case).then_some((1536, LARGE, Placement::Bound));
    for (width, window, placement) in case.each(small.chain(large)) {
        check(case, &[width], window, placement);
    }
}

fn many_regions(case: &Case) {
    let widths: Vec<usize> = (1..=20).chain([33, 50, 97]).collect();
    let small = WINDOWS
        .into_iter()
        .flat_map(|window| Placement::BOTH.map(|placement| (&widths[..], window, placement)));
    let large = runs_large(case).then_some((&[768; 2][..], LARGE, Placement::Bound));
    for (widths, window, placement) in case.each(small.chain(large)) {
        check(case, widths, window, placement);
    }
}

/// Runs a vertex on regions whose slices have these widths.
fn check(case: &Case, widths: &[usize], window: Window, placement: Placement) {
    let Window { slices, taken, offset, remaps } = window;
    let (element, updates) = (case.element(0), case.class.contains("Update"));
    let shape = |count| Shape::of_rows(widths.iter().flat_map(|&width| vec![width; count]));
    let vertex = case
        .vertex()
        .array("baseT", case.random_bits(element, shape(slices)))
        .set("offset", offset);
    let vertex = vertex
        .set("numBaseElements", slices + usize::from(remaps) * REMAP)
        .set("numSubElements", taken);
    let vertex = match updates {
        true => vertex.array("subT", case.random_bits(element, shape(taken))),
        false => vertex.shape("subT", shape(taken)),
    };
    let vertex = match case.class.ends_with("2D") {
        true => vertex.set("numRegions", widths.len()),
        false => vertex.set("regionSize", widths[0]),
    };
    let run = placement.run(case, vertex);

    let [mut base, mut sub] = ["baseT", "subT"].map(|field| run.initial(field).into_bytes());
    let first = if offset < slices { Some(offset) } else { remaps.then_some(0) };
    let mut before = 0;
    for size in widths.iter().map(|width| width * element.size()) {
        for (index, slice) in first.iter().flat_map(|&first| (0..taken).zip(first..)) {
            let base = &mut base[before * slices + slice % slices * size..][..size];
            let sub = &mut sub[before * taken + index * size..][..size];
            if updates { base.copy_from_slice(sub) } else { sub.copy_from_slice(base) }
        }
        before += size;
    }
    if updates { run.expect_bits("baseT", base) } else { run.expect_bits("subT", sub) }
}
