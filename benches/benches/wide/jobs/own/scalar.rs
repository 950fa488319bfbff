//! Loops that take one element at a time.

use crate::job::Agreement::{Exact, Scatter};
use crate::job::{Job, Size, initial};
use crate::jobs::normals;
use ipujit::ElementType::{I32, U8, U32};
use ipujit::WORKERS;
use ipujit_benches::native::Aligned;
use ipujit_benches::native::scalar::{self as native, LETTERS};
use ipujit_poplibs::Case;
use std::collections::HashSet;

/// Each round looks up a table, at a place that the last one decides.
pub fn crc32<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    let table: [u32; 256] = std::array::from_fn(|byte| (0..8).fold(byte as u32, shift));
    let length = size.pick(64, 256 << 10);
    let run = case.vertex().array("in", case.random_bits(U8, length)).array("table", &table).run();
    let bytes = initial::<u8>(&run, "in");
    let native = move |out: &mut [u32]| out[0] = native::crc32(&bytes, &table);
    Job::new(case, run, "out", Exact, native).reducing(length)
}

/// The data decides a branch in each round.
pub fn keep_above<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const THRESHOLD: f32 = 0.5;
    let length = size.elements(8);
    let vertex = case.vertex().input("in", &normals(case, length)).input("out", &vec![0.0; length]);
    let run = vertex.set("threshold", f64::from(THRESHOLD)).run();
    let data = initial::<f32>(&run, "in");
    Job::new(case, run, "out", Exact, move |out: &mut [f32]| {
        let count = native::keep_above(out, &data, THRESHOLD);
        out[count] = 0.0;
    })
}

/// Each round calls a function, and reloads a value from the stack.
pub fn hash_keys<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let seed = case.rng().u32(..);
    let run =
        case.vertex().array("in", case.random_bits(U32, size.elements(8))).set("seed", seed).run();
    let keys = initial::<u32>(&run, "in");
    Job::new(case, run, "out", Exact, move |out| native::hash_keys(out, &keys, seed))
}

/// The data decides the branches of an inner loop.
pub fn lower_bound<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [mut sorted, keys] =
        size.pick([16, 64], [16_384; 2]).map(|count| case.random(I32, count, -1e6..1e6));
    sorted.sort_by(f64::total_cmp);
    let run =
        case.vertex().input("in", &keys).input("sorted", &sorted).shape("out", keys.len()).run();
    let [keys, sorted] = ["in", "sorted"].map(|field| initial::<i32>(&run, field));
    Job::new(case, run, "out", Exact, move |out| native::lower_bounds(out, &keys, &sorted))
}

/// Each worker aligns a protein against one of its own. Each cell looks up a score, and depends on
/// the cell before.
pub fn local_alignment<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const GAP: i32 = 3;
    let [width, height] = size.pick([4, 3], [160, 128]);
    let [query, targets] = [width, WORKERS * height].map(|count| case.random(U8, count, 0.0..20.0));
    let mut table = case.random(I32, LETTERS * LETTERS, -4.0..2.0);
    table.iter_mut().step_by(LETTERS + 1).for_each(|same| *same = 5.0);
    let vertex =
        case.vertex().input("query", &query).input("targets", &targets).input("table", &table);
    let vertex = vertex.shape("rows", WORKERS * width).shape("scores", WORKERS);
    let run = vertex.set("targetLength", height).set("gap", GAP).run();
    let [query, targets] = ["query", "targets"].map(|field| initial::<u8>(&run, field));
    let (table, mut row) = (initial(&run, "table"), Aligned::zeros(width));
    let native = move |scores: &mut [i32]| {
        for (score, target) in scores.iter_mut().zip(targets.chunks(height)) {
            *score = native::local_alignment(&query, target, &table, GAP, &mut row);
        }
    };
    Job::new(case, run, "scores", Exact, native).reducing(WORKERS * width * height)
}

/// Each worker draws without replacement. A quarter of the draws are out of range, and up to a
/// third of the rest have been seen.
pub fn sample_distinct<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [count, bound]: [usize; 2] = size.pick([12, 48], [8192, 24_576]);
    let words = bound.next_power_of_two() / 32;
    let vertex = case.vertex().shape("picks", WORKERS * count).shape("sets", WORKERS * words);
    let run = vertex.set("count", count).set("words", words).set("bound", bound).run();
    let are_distinct = move |picks: &[u32]| picks.iter().collect::<HashSet<_>>().len() == count;
    let (mut set, mut random) = (Aligned::zeros(words), case.rng());
    let mut native = move |picks: &mut [u32]| {
        for picks in picks.chunks_mut(count) {
            native::sample_distinct(picks, &mut set, bound as u32, &mut random);
        }
    };
    let mut picks = Aligned::<u32>::from_bytes(run.array("picks").bytes());
    case.check(picks.chunks(count).all(are_distinct), || "the tile repeats a number".into());
    native(&mut picks);
    case.check(picks.chunks(count).all(are_distinct), || "the native loop repeats a number".into());
    Job::new(case, run, "picks", Scatter(vec![0.0; picks.len()]), native)
}

/// Every variable lives on the stack.
pub fn smooth<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const SHIFT: u32 = 3;
    let samples = case.random(I32, size.elements(8), -32_768.0..32_768.0);
    let run =
        case.vertex().input("in", &samples).shape("out", samples.len()).set("shift", SHIFT).run();
    let (data, peak) = (initial(&run, "in"), run.values("peak")[0] as i32);
    Job::new(case, run, "out", Exact, move |out| {
        assert_eq!(native::smooth(out, &data, SHIFT), peak)
    })
}
