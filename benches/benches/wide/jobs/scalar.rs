//! Scalar code in the style of a C++ compiler's, which needs no PopLibs.

use super::normals;
use crate::job::Agreement::Exact;
use crate::job::{Job, Size, initial};
use ipujit::ElementType::{I32, U8, U32};
use ipujit::{Assembler, Module};
use ipujit_poplibs::Case;
use std::sync::LazyLock;

pub const CLASSES: &str = include_str!("scalar.cpp");

pub static MODULE: LazyLock<Module> = LazyLock::new(|| {
    let linked = Assembler::new().text("scalar.S", include_str!("scalar.S")).assemble();
    ipujit_poplibs::as_asked(Module::new(linked.unwrap_or_else(|error| panic!("{error}"))))
});

/// Each round looks up a table, at a place that the last one decides.
pub fn crc32<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    let table: [u32; 256] = std::array::from_fn(|byte| (0..8).fold(byte as u32, shift));
    let length = size.pick(64, 256 << 10);
    let run = case.vertex().array("in", case.random_bits(U8, length)).array("table", &table).run();
    let bytes: Vec<u8> = initial(&run, "in");
    let native = move |out: &mut [u32]| {
        let add = |crc: u32, byte: &u8| table[usize::from(crc as u8 ^ byte)] ^ (crc >> 8);
        out[0] = !bytes.iter().fold(!0, add);
    };
    Job::new(case, run, "out", Exact, native).reducing(length)
}

/// The data decides a branch in each round.
pub fn keep_above<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const THRESHOLD: f32 = 0.5;
    let length = size.elements(8);
    let vertex = case.vertex().input("in", &normals(case, length)).input("out", &vec![0.0; length]);
    let run = vertex.set("threshold", f64::from(THRESHOLD)).run();
    let data: Vec<f32> = initial(&run, "in");
    Job::new(case, run, "out", Exact, move |out: &mut [f32]| {
        let kept = data.iter().filter(|&&x| x > THRESHOLD);
        out.iter_mut().zip(kept).for_each(|(out, &x)| *out = x);
    })
}

/// Each round calls a function, and reloads a value from the stack.
pub fn hash_keys<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let seed = case.rng().u32(..);
    let run =
        case.vertex().array("in", case.random_bits(U32, size.elements(8))).set("seed", seed).run();
    let keys: Vec<u32> = initial(&run, "in");
    Job::new(case, run, "out", Exact, move |out: &mut [u32]| {
        for (out, key) in out.iter_mut().zip(&keys) {
            let hash = key ^ seed;
            let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
            let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
            *out = hash ^ (hash >> 16);
        }
    })
}

/// The data decides the branches of an inner loop.
pub fn lower_bound<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [mut sorted, keys] =
        size.pick([16, 64], [16_384; 2]).map(|count| case.random(I32, count, -1e6..1e6));
    sorted.sort_by(f64::total_cmp);
    let run =
        case.vertex().input("in", &keys).input("sorted", &sorted).shape("out", keys.len()).run();
    let [keys, sorted] = ["in", "sorted"].map(|field| initial::<i32>(&run, field));
    Job::new(case, run, "out", Exact, move |out: &mut [u32]| {
        for (out, key) in out.iter_mut().zip(&keys) {
            *out = sorted.partition_point(|x| x < key) as u32;
        }
    })
}
