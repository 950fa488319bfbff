//! What compiled code calls to run a matrix product.
#![allow(unsafe_code)]

use super::Runtime;
use ipujit_isa::memory_map::{BASE, SIZE};
use ipujit_isa::op::{Prng, each};
use ipujit_isa::{Element, Strided};
use ipujit_kernels::{Multiplier, RowStream, Rows};
use ipujit_lowering::ir::Product;
use ipujit_tile::{AccessKind, Journal, Record};
use std::ops::Range;

/// Runs a [`Product`], and logs its accesses if it `IS_LOGGED`.
///
/// # Safety
/// `memory` is the [`origin`](super::origin) of a tile's memory, which nothing else is using. `words`
/// has the product's arguments, and then room for its results. If it is logged, the runtime has
/// [entered](Runtime::enter) a core that has a journal.
pub unsafe extern "C" fn run_product<const IS_LOGGED: bool>(
    multiplier: &Multiplier,
    memory: *mut u8,
    runtime: &mut Runtime<'_>,
    words: *mut u64,
    weights: &[u64; 64],
) {
    let first_result = Product::ARGS.len() + multiplier.terms();
    // SAFETY: this is the caller's promise. The words have just been stored one by one, and a wider
    // load would have to wait for them all.
    let word = |index: usize| unsafe { words.add(index).read_volatile() };
    // SAFETY: this is the caller's promise.
    let (memory, results) = unsafe {
        (
            std::slice::from_raw_parts_mut(memory.wrapping_add(BASE as usize), SIZE as usize),
            &mut *words.add(first_result).cast::<[u64; Product::RESULTS.len()]>(),
        )
    };
    let [count, start, end, first, second, to, to_step, from, from_step, input_step] =
        each::<_, { Product::ARGS.len() }>(word);
    let offset = |address: u64| (address as u32).wrapping_sub(BASE);
    let mut rows = Rows {
        count: count as u32,
        results: RowStream { start: offset(to), step: to_step as i32 },
        partials: RowStream { start: offset(from), step: from_step as i32 },
        inputs: [0; _],
        input_step: input_step as i32,
        generator: Prng([first, second]),
    };
    for (start, index) in rows.inputs.iter_mut().zip(Product::ARGS.len()..first_result) {
        *start = offset(word(index));
    }
    if IS_LOGGED {
        // SAFETY: this is the caller's promise.
        log(multiplier, &rows, start..end, unsafe { runtime.journal() }, memory);
    }
    let has_run = multiplier.run(memory, weights, &mut rows);
    runtime.runner.activity.product_rows += if has_run { count } else { 0 };
    results[0] = has_run.into();
    if multiplier.shape().results_per_draw.is_some() {
        results[1..].copy_from_slice(&rows.generator.0);
    }
}

/// Records a product's streams, and saves what it is about to overwrite.
#[inline(always)]
fn log(
    multiplier: &Multiplier,
    rows: &Rows,
    clocks: Range<u64>,
    journal: &mut Journal,
    memory: &[u8],
) {
    let shape = multiplier.shape();
    let items = |RowStream { start, step }, length: usize| {
        Strided::new(start + BASE, step, length as u32, rows.count)
    };
    let row = |stream, element: Element| items(stream, shape.channels * element.bytes());
    let results = row(rows.results, shape.results);
    journal.save_rows(memory, results);
    let mut record =
        |set, kind| journal.record(Record { set, kind, clocks: clocks.clone(), deferred: None });
    record(results, AccessKind::Store);
    if let Some(partials) = shape.partials.map(|element| row(rows.partials, element))
        && partials != results
    {
        record(partials, AccessKind::Load);
    }
    let length = shape.term_bytes();
    let are_adjacent = |a: &u32, b: &u32| a + length as u32 == *b;
    for starts in rows.inputs[..multiplier.terms()].chunk_by(are_adjacent) {
        let stream = RowStream { start: starts[0], step: rows.input_step };
        record(items(stream, starts.len() * length), AccessKind::Load);
    }
}
