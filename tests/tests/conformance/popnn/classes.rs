//! The largest or smallest activation, and where it first occurs.

use crate::harness::Library::Popnn;
use crate::harness::Tolerance::Exact;
use crate::harness::{Case, Family};

const LARGE: usize = 40_000;

pub fn families() -> Vec<Family> {
    vec![
        Family::new(
            Popnn,
            "class_gather",
            &["ReduceMaxClassGather", "ReduceMinClassGather"],
            gather,
        ),
        Family::new(
            Popnn,
            "class_sparse",
            &["ReduceMaxClassSparse", "ReduceMinClassSparse"],
            sparse,
        ),
    ]
}

/// Few enough different numbers that the best is often tied.
fn activations(case: &Case, length: usize) -> Vec<f64> {
    let spread = length.min(1000) as f64;
    case.random(ipujit::ElementType::I32, length, -spread..spread)
        .iter()
        .map(|whole| whole / 4.0)
        .collect()
}

/// The names of the outputs, and the index of the best of some numbers.
fn best(case: &Case) -> ([&'static str; 2], impl Fn(&[f64]) -> usize) {
    let (fields, sign) = match case.class.contains("Max") {
        true => (["maxValue", "maxIndex"], -1.0),
        false => (["minValue", "minIndex"], 1.0),
    };
    (fields, move |numbers: &[f64]| {
        (0..numbers.len())
            .min_by(|&a, &b| (sign * numbers[a]).total_cmp(&(sign * numbers[b])))
            .unwrap()
    })
}

fn gather(case: &Case) {
    let (([value, index], best), base) = (best(case), 1000);
    for length in case.lengths(LARGE) {
        let (numbers, share) = (activations(case, length), length.div_ceil(6) + length % 3);
        let places: Vec<usize> = numbers
            .chunks(share)
            .enumerate()
            .map(|(worker, part)| worker * share + best(part))
            .collect();
        let vertex = case
            .vertex()
            .input("activations", &numbers)
            .set("index", base)
            .set("size", length)
            .set("workerSize", share);
        let run = vertex.shape(value, places.len()).shape(index, places.len()).run();
        run.expect(value, &places.iter().map(|&place| numbers[place]).collect::<Vec<_>>(), Exact);
        run.expect(
            index,
            &places.iter().map(|&place| (base + place) as f64).collect::<Vec<_>>(),
            Exact,
        );
    }
}

fn sparse(case: &Case) {
    let ([value, index], best) = best(case);
    for length in case.lengths(LARGE) {
        let (numbers, labels) =
            (activations(case, length), case.random(case.element(1), length, 0.0..1e9));
        let run = case.vertex().input("activations", &numbers).input("labels", &labels).run();
        let place = best(&numbers);
        run.expect(value, &[numbers[place]], Exact);
        run.expect(index, &[labels[place]], Exact);
    }
}
