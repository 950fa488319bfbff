//! The vertices that pack rounded numbers into codes, and unpack them.

use super::format::Format;
use crate::{Case, Prepared};

/// The elements that a worker takes at a time.
pub fn group(case: &Case) -> usize {
    if case.class.contains("Half") || case.class.contains("ToGf8") { 4 } else { 2 }
}

/// The vertex for some random numbers of a format, and what it should make of them.
pub fn prepare<'a>(case: &'a Case, format: Format, length: usize) -> (Prepared<'a>, Vec<f64>) {
    let mut rng = case.rng();
    let codes = std::iter::repeat_with(|| rng.u32(0..2 << (format.exponent + format.mantissa)));
    let is_number = |code: &u32| {
        *code == 0 || (format.least()..=format.largest()).contains(&format.decode(*code).abs())
    };
    let (codes, numbers): (Vec<f64>, Vec<f64>) = codes
        .filter(is_number)
        .take(length)
        .map(|code| (f64::from(code), format.decode(code)))
        .unzip();
    let (inputs, outputs) =
        if case.class.starts_with("CastGf") { (codes, numbers) } else { (numbers, codes) };

    let (groups, left_over) = (length / group(case), length % group(case));
    let vertex = case.vertex().input("in", &inputs);
    let vertex = vertex
        .array("param", format.param(case, if case.class.contains("Half") { 16 } else { 32 }));
    let vertex = vertex
        .set("elementsPerWorker", groups / 6)
        .set("lastWorkerParams", (groups % 6) | left_over << 8);
    (vertex.prepare(), outputs)
}
