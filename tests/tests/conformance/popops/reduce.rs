//! Reductions, in each of their four layouts.

use super::data::{eighths, epsilon};
use super::placement::Placement;
use crate::harness::Library::Popops;
use crate::harness::Tolerance::{Exact, Within};
use crate::harness::{AWKWARD, ByClass, Case, Family, Name, round};
use ipujit::ElementType::{self, F32};
use ipujit::array::Shape;

pub fn families() -> Vec<Family> {
    let family = |name, layouts: &'static [&str], case: fn(&Case)| {
        Family::new(Popops, name, &["Reduce", "ScaledReduce"], case)
            .only(|name| layouts.iter().any(|layout| name.has(layout)))
    };
    vec![
        family("reduce_regions", &["DEFAULT", "SCALAR_OUTPUT_REGIONS"], regions),
        family("reduce_strided", &["STRIDED_REDUCE", "STRIDED_REDUCE_OUTER"], strided),
        family("reduce_to_scalar", &["SCALAR_OUTPUT_SINGLE_INPUT"], to_scalar),
        Family::new(
            Popops,
            "reduce_continuous",
            &["ContinuousReduce", "ScaledContinuousReduce"],
            continuous,
        ),
        Family::helpers(Popops, &["Reduce"]).only(|name| name.has("2common")),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Add,
    SquareAdd,
    Mul,
    Max,
    Min,
    LogAdd,
}

/// What an entry's template arguments say.
struct Reduction {
    operation: Operation,
    partial: ElementType,
    result: ElementType,
    updates: bool,
}

/// `ln(e^a + e^b)`, with each step rounded to a type.
fn log_add(element: ElementType, a: f64, b: f64) -> f64 {
    let r = |number| round(element, number);
    r(a.max(b) + r(r(1.0 + r(r(-(a - b).abs()).exp())).ln()))
}

impl Reduction {
    fn of(name: &Name) -> Reduction {
        let operation = match name.argument(0) {
            "ReduceAdd" => Operation::Add,
            "ReduceSquareAdd" => Operation::SquareAdd,
            "ReduceMul" => Operation::Mul,
            "ReduceMax" => Operation::Max,
            "ReduceMin" => Operation::Min,
            "ReduceLogAdd" => Operation::LogAdd,
            other => panic!("there is no reference for {other}"),
        };
        Reduction {
            operation,
            partial: name.element(1),
            result: name.element(2),
            updates: name.flag(3),
        }
    }

    fn partials(&self, case: &Case, count: usize) -> Vec<f64> {
        match self.operation {
            Operation::Add | Operation::SquareAdd => eighths(case, count),
            Operation::Mul => case.random(self.partial, count, -2.0..2.0),
            _ => case.random(self.partial, count, -6.0..6.0),
        }
    }

    fn fold(&self, terms: &[f64]) -> f64 {
        let terms = terms.iter().copied();
        match self.operation {
            Operation::Add => terms.reduce(|a, b| a + b),
            Operation::SquareAdd => terms.map(|term| term * term).reduce(|a, b| a + b),
            Operation::Mul => terms.reduce(|a, b| round(self.partial, a * b)),
            Operation::Max => terms.reduce(f64::max),
            Operation::Min => terms.reduce(f64::min),
            Operation::LogAdd => terms.reduce(|a, b| log_add(self.partial, a, b)),
        }
        .expect("each output has partials")
    }

    /// Gives the vertex its scale and outputs, runs it, and checks each output against its terms.
    fn check(
        &self,
        case: &Case,
        mut vertex: ByClass,
        shape: Shape,
        terms: &[Vec<f64>],
        placement: Placement,
    ) {
        let is_log = self.operation == Operation::LogAdd;
        let mut scale = if is_log { 0.0 } else { 1.0 };
        if case.class.starts_with("Scaled") {
            scale = case.random(F32, 1, -2.0..2.0)[0];
            vertex = vertex.input("k", &[scale]);
        }
        let old = case.random(self.result, terms.len(), -6.0..6.0);
        if self.updates {
            vertex = vertex.input("out", &old);
        }
        // Only the continuous vertices add to the old value before they narrow.
        let addend = if case.class.contains("Continuous") { F32 } else { self.result };
        let finish = |(terms, &old): (&Vec<f64>, &f64)| {
            let folded = self.fold(terms);
            let scaled =
                round(addend, round(F32, if is_log { folded + scale } else { folded * scale }));
            match (self.updates, is_log) {
                (false, _) => scaled,
                (true, false) => round(addend, old + scaled),
                (true, true) => log_add(self.result, old, scaled),
            }
        };
        let expected: Vec<f64> = terms.iter().zip(&old).map(finish).collect();
        let unit = epsilon(self.partial).max(epsilon(self.result));
        let tolerance =
            if is_log { Within { absolute: 2.0 * unit, relative: 2.0 * unit } } else { Exact };
        placement.run(case, vertex.shape("out", shape)).expect("out", &expected, tolerance);
    }
}

/// Whether this is one of the entries that are also run on a tile's worth of data.
fn runs_large(case: &Case) -> bool {
    let Reduction { operation, partial, result, updates } = Reduction::of(case);
    let common = matches!(operation, Operation::Add | Operation::Max) && partial == result;
    common && !updates && !case.class.starts_with("Scaled") && !case.has("STRIDED_REDUCE_OUTER")
}

/// Each row of `out` reduces some rows of `partials`, whose lengths are multiples of its own.
fn regions(case: &Case) {
    let reduction = Reduction::of(case);
    let is_default = case.has("DEFAULT");
    let widths: Vec<usize> =
        if is_default { (1..=19).chain([31, 50]).collect() } else { vec![1; 9] };
    let small = [vec![1], widths].into_iter().flat_map(|widths| {
        Placement::BOTH.map(|placement| (widths.clone(), 1..5, 1..8, placement))
    });
    let large =
        (runs_large(case) && is_default).then(|| (vec![256; 4], 4..5, 16..17, Placement::Bound));
    for (widths, row_counts, depths, placement) in case.each(small.chain(large)) {
        let mut rng = case.rng();
        let (mut partials, mut counts, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        for &width in &widths {
            let count = rng.usize(row_counts.clone());
            let rows =
                (0..count).map(|_| reduction.partials(case, width * rng.usize(depths.clone())));
            partials.extend(rows);
            let all = partials[partials.len() - count..].concat();
            terms.extend(
                (0..width).map(|column| all[column..].iter().step_by(width).copied().collect()),
            );
            counts.push(count as f64);
        }
        let vertex = case.vertex().rows("partials", &partials).input("numPartials", &counts);
        reduction.check(case, vertex, Shape::of_rows(widths), &terms, placement);
    }
}

/// Columns of a matrix, whose rows come in groups with a gap after each. Widths and gaps count
/// 8-byte grains.
fn strided(case: &Case) {
    let reduction = Reduction::of(case);
    let grain = 8 / reduction.partial.size();
    let small =
        [[1, 1, 1, 1, 0], [1, 1, 2, 2, 0], [2, 3, 1, 3, 1], [3, 3, 3, 2, 5], [5, 7, 11, 4, 2]];
    let small =
        small.into_iter().flat_map(|sizes| Placement::BOTH.map(|placement| (sizes, placement)));
    let large = runs_large(case).then_some(([64, 64, 512, 1, 0], Placement::Bound));
    for ([outputs, width, rows, groups, gap], placement) in case.each(small.chain(large)) {
        let groups = if case.has("STRIDED_REDUCE_OUTER") { groups } else { 1 };
        let group_size = rows * width + gap;
        let partials = reduction.partials(case, groups * group_size * grain);
        let starts = (0..groups)
            .flat_map(|group| (0..rows).map(move |row| group * group_size + row * width));
        let column =
            |column| starts.clone().map(|start| partials[start * grain + column]).collect();
        let terms: Vec<Vec<f64>> = (0..outputs * grain).map(column).collect();
        let counts =
            [outputs - 1, rows - 1, width, groups - 1, width + gap].map(|count| count as f64);
        let vertex = case.vertex().input("partials", &partials).input("countsAndStrides", &counts);
        reduction.check(case, vertex, terms.len().into(), &terms, placement);
    }
}

/// Each output reduces the next run of partials.
fn continuous(case: &Case) {
    let reduction = Reduction::of(case);
    let outputs = [1, 4, 5, 7].into_iter().cycle();
    let placements =
        [Placement::Bound, Placement::Scattered, Placement::Scattered].into_iter().cycle();
    let small = AWKWARD.into_iter().chain([1, 2, 3, 6]).zip(outputs).zip(placements);
    let large = runs_large(case).then_some(((2048, 32), Placement::Bound));
    for ((length, outputs), placement) in case.each(small.chain(large)) {
        let terms: Vec<_> = (0..outputs).map(|_| reduction.partials(case, length)).collect();
        let vertex = case.vertex().input("partials", &terms.concat());
        let vertex = vertex.set("numOutputsM1", outputs - 1).set("numPartials", length);
        reduction.check(case, vertex, outputs.into(), &terms, placement);
    }
}

fn to_scalar(case: &Case) {
    let reduction = Reduction::of(case);
    let lengths = AWKWARD.into_iter().chain(runs_large(case).then_some(65_535));
    for (length, placement) in case.each(lengths.zip(Placement::BOTH.into_iter().cycle())) {
        let terms = [reduction.partials(case, length)];
        let vertex = case.vertex().input("partials", &terms[0]).set("numPartials", length);
        reduction.check(case, vertex, 1.into(), &terms, placement);
    }
}
