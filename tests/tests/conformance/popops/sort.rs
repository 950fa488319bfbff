//! One step of a bitonic sort.

use crate::harness::Library::Popops;
use crate::harness::Tolerance::Exact;
use crate::harness::{Case, Family};

pub fn families() -> Vec<Family> {
    vec![Family::new(Popops, "compare_and_swap", &["CompareAndSwapAtDistanceKeyVal"], step)]
}

/// A comparison of the keys at `low` and `low + distance`.
#[derive(Clone, Copy)]
struct Pair {
    low: usize,
    distance: usize,
    ascending: bool,
    /// The pairs before it that have its order.
    same_order: usize,
}

/// The pairs of consecutive runs of keys, each given as a distance and a number of pairs. The order
/// flips after every `period` pairs.
fn pairs(runs: &[(usize, usize)], period: usize, ascending: bool) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for &(distance, count) in runs {
        let start = 2 * pairs.len();
        for index in 0..count {
            let low = start + index / distance * 2 * distance + index % distance;
            let (flips, same_order) = (pairs.len() / period, pairs.len() % period);
            pairs.push(Pair {
                low,
                distance,
                ascending: ascending == (flips % 2 == 0),
                same_order,
            });
        }
    }
    pairs
}

fn work_list(pairs: &[Pair]) -> Vec<f64> {
    let runs: Vec<&[Pair]> = pairs.chunk_by(|a, b| a.distance == b.distance).collect();
    let Pair { low, distance, ascending, same_order } = pairs[0];
    let unbroken = runs[0].len().min(distance - low % distance);
    let head = [runs.len() - 1, low, same_order << 1 | usize::from(ascending), 0, unbroken];
    let entries = runs.iter().flat_map(|run| [run[0].distance, run.len()]);
    head.into_iter().chain(entries).map(|number| number as f64).collect()
}

fn step(case: &Case) {
    let launches = [
        (&[(1, 1)][..], 1, 1),
        (&[(1, 23)], 2, 6),
        (&[(2, 14)], 2, 5),
        (&[(16, 64)], 32, 6),
        (&[(8, 24), (4, 12), (1, 5)], 8, 1),
        (&[(8, 24), (4, 12), (1, 5)], 16, 4),
        (&[(64, 16_384)], 256, 6),
    ];
    for (index, (runs, period, workers)) in case.each(launches.into_iter().enumerate()) {
        let pairs = pairs(runs, period, index % 2 == 0);
        let mut values: Vec<f64> = (0..2 * pairs.len()).map(|index| index as f64).collect();
        let mut keys: Vec<f64> = values.iter().map(|index| index - pairs.len() as f64).collect();
        case.rng().shuffle(&mut keys);
        let lists: Vec<_> = pairs.chunks(pairs.len().div_ceil(workers)).map(work_list).collect();
        let vertex =
            case.vertex().input("keys", &keys).input("values", &values).rows("worklists", &lists);
        let vertex = vertex.set("distanceToChangeOrder", period);
        let run = vertex.run();
        for Pair { low, distance, ascending, .. } in pairs {
            if ascending == (keys[low] > keys[low + distance]) {
                keys.swap(low, low + distance);
                values.swap(low, low + distance);
            }
        }
        run.expect("keys", &keys, Exact);
        run.expect("values", &values, Exact);
    }
}
