//! Gathering rows by index, and scattering them with or without an operation.

use super::data::eighths;
use super::placement::Placement;
use crate::harness::Library::Popops;
use crate::harness::Tolerance::Equal;
use crate::harness::{ByClass, Case, Family};
use ipujit::ElementType;
use ipujit_isa::WORKERS;

/// The index of the first row that the vertex holds.
const FIRST_ROW: usize = 3;

pub fn families() -> Vec<Family> {
    vec![
        Family::new(Popops, "gather_and_scatter", &["MultiSlice", "MultiUpdate"], copy),
        Family::new(
            Popops,
            "scatter_with_operation",
            &["MultiUpdateOp", "ScaledMultiUpdateOp"],
            combine,
        ),
    ]
}

/// A table of `rows` by `width`, and `count` indices.
#[derive(Clone, Copy, Debug)]
struct Lookup {
    rows: usize,
    width: usize,
    count: usize,
    sorted: bool,
    placement: Placement,
}

impl Lookup {
    fn all(case: &Case, widths: &[usize]) -> Vec<Lookup> {
        let sizes = [(1, 1, false), (9, 1, true), (5, 8, false), (29, 41, true), (50, 30, false)];
        let small = widths.iter().flat_map(|&width| sizes.map(|size| (width, size)));
        let small = small.zip(Placement::BOTH.into_iter().cycle());
        let small = small.map(|((width, (rows, count, sorted)), placement)| Lookup {
            rows,
            width,
            count,
            sorted,
            placement,
        });
        let large = Lookup {
            rows: 512,
            width: 128,
            count: 512,
            sorted: false,
            placement: Placement::Bound,
        };
        small
            .chain((case.element(0) == ElementType::F16 && !case.has("MUL")).then_some(large))
            .collect()
    }

    /// Indices, some of which are of rows that other tiles hold. None comes more than three times.
    fn indices(&self, case: &Case) -> Vec<usize> {
        let own = FIRST_ROW..FIRST_ROW + self.rows;
        let mut indices: Vec<usize> =
            [own.clone(), own, 0..self.rows + 2 * FIRST_ROW].into_iter().flatten().collect();
        case.rng().shuffle(&mut indices);
        indices.truncate(self.count);
        if self.sorted {
            indices.sort();
        }
        indices
    }

    /// Where the rows that an index joins start, in the table and in the gathered rows.
    fn pairs(&self, indices: &[usize]) -> Vec<(usize, usize)> {
        let rows = indices.iter().map(|index| index.wrapping_sub(FIRST_ROW)).enumerate();
        rows.filter(|&(_, row)| row < self.rows)
            .map(|(at, row)| (row * self.width, at * self.width))
            .collect()
    }

    /// A vertex whose workers share out this many items, with no word written by two of them.
    fn vertex<'a>(&self, case: &'a Case, indices: &[usize], shared: usize) -> ByClass<'a> {
        let per_word = 4 / case.element(0).size();
        case.vertex()
            .array("offsets", indices.iter().map(|&index| index as u32).collect::<Vec<_>>())
            .set("baseOffset", FIRST_ROW)
            .set("numBaseElements", self.rows)
            .set("regionSize", self.width)
            .set("indicesAreSorted", self.sorted && case.class != "MultiSlice")
            .set("maxElementsPerWorker", shared.div_ceil(WORKERS).next_multiple_of(per_word))
    }
}

fn copy(case: &Case) {
    let (element, updates) = (case.element(0), case.class == "MultiUpdate");
    for lookup in case.each(Lookup::all(case, &[1, 2, 3, 4, 7, 8, 13, 28, 50])) {
        let Lookup { rows, width, count, placement, .. } = lookup;
        let (indices, size) = (lookup.indices(case), element.size());
        // As the host does, split a lone row between the workers if it is whole words.
        let splits = count == 1 && (width * size).is_multiple_of(4);
        let shared = if splits {
            width
        } else if updates {
            rows
        } else {
            count
        };
        let vertex = lookup.vertex(case, &indices, shared).set("splitSingleRegion", splits);
        let vertex = vertex.array("baseT", case.random_bits(element, rows * width));
        let vertex = match updates {
            true => vertex.array("subT", case.random_bits(element, count * width)),
            false => vertex.shape("subT", count * width),
        };
        let run = placement.run(case, vertex);

        let [mut base, mut sub] = ["baseT", "subT"].map(|field| run.initial(field).into_bytes());
        for (row, at) in lookup.pairs(&indices) {
            let (base, sub) =
                (&mut base[row * size..][..width * size], &mut sub[at * size..][..width * size]);
            if updates { base.copy_from_slice(sub) } else { sub.copy_from_slice(base) }
        }
        if updates { run.expect_bits("baseT", base) } else { run.expect_bits("subT", sub) }
    }
}

fn combine(case: &Case) {
    const SCALE: f64 = -1.25;
    let operation: fn(f64, f64) -> f64 = match case.arguments.last().unwrap().as_str() {
        "ADD" => |old, new| old + SCALE * new,
        "MUL" => |old, new| old * new,
        "MAX" => f64::max,
        other => panic!("there is no reference for {other}"),
    };
    // Four factors of so few bits have an exact product.
    let numbers = |count| match case.has("MUL") {
        true => eighths(case, count).iter().map(|x| (x * 1.5).round() / 2.0).collect(),
        false => eighths(case, count),
    };
    let per_word = 4 / case.element(0).size();
    for lookup in
        case.each(Lookup::all(case, &[1, 2, 3, 4, 5, 8, 13].map(|words| words * per_word)))
    {
        let Lookup { rows, width, count, placement, .. } = lookup;
        let (indices, mut base, sub) =
            (lookup.indices(case), numbers(rows * width), numbers(count * width));
        let mut vertex =
            lookup.vertex(case, &indices, rows).input("baseT", &base).input("subT", &sub);
        if case.has("ADD") {
            vertex = vertex.set("scale", SCALE);
        }
        for (row, at) in lookup.pairs(&indices) {
            for (old, &new) in base[row..][..width].iter_mut().zip(&sub[at..]) {
                *old = operation(*old, new);
            }
        }
        placement.run(case, vertex).expect("baseT", &base, Equal);
    }
}
