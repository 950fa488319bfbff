//! Combining a block's terms into accumulators.

use crate::extreme::Best;
use crate::target::{BlockKernel, Body, KernelArgs, keep_chunks_whole};
use crate::tiny::{LEAST_SUM, rank};
use ipujit_isa::Cpu;
use ipujit_isa::op::{self, Convert, Lanewise, Op};
use std::marker::PhantomData;

/// The most accumulators that go together.
pub const TOGETHER: usize = 16;

impl BlockKernel {
    /// Combines `count` iterations of terms into the `width` words at `out`, where `width` is a
    /// power of two. There is room for [`TOGETHER`] words at `out`, and past the end of each array.
    ///
    /// An iteration has `extra` terms. The array at `args[0]` has the first for each accumulator in
    /// turn, the one at `args[1]` the second, and so on at that distance. An operation that
    /// associates has one term, and any other gives what it would in that order.
    pub fn reduce(cpu: Cpu, op: Op, width: usize) -> BlockKernel {
        fn of_width<const N: usize>(cpu: Cpu, op: Op) -> BlockKernel {
            macro_rules! folds {
                ($($op:ident)*) => {
                    match op {
                        $(Op::$op => BlockKernel::of::<Fold<op::$op, N>>(cpu),)*
                        Op::FloatAdd => BlockKernel::of::<Sum<N>>(cpu),
                        Op::FloatMin => BlockKernel::of::<Extreme<op::FloatMin, N>>(cpu),
                        Op::FloatMax => BlockKernel::of::<Extreme<op::FloatMax, N>>(cpu),
                        Op::HalfMin => BlockKernel::of::<Extreme<op::HalfMin, N>>(cpu),
                        Op::HalfMax => BlockKernel::of::<Extreme<op::HalfMax, N>>(cpu),
                        _ => unreachable!("the operation does not reduce"),
                    }
                };
            }
            folds!(Add Mul Min Max And Or Xor)
        }
        let by_width = [of_width::<1>, of_width::<2>, of_width::<4>, of_width::<8>, of_width::<16>];
        by_width[width.ilog2() as usize](cpu, op)
    }
}

pub(crate) type Words = [u32; TOGETHER];

/// Applies an operation whose lanes are halves or words to two vectors.
#[inline(always)]
fn combine<O: Lanewise>(convert: impl Convert, a: Words, b: Words) -> Words {
    #[inline(always)]
    fn lanes<O: Lanewise, const N: usize>(convert: impl Convert, a: Words, b: Words) -> Words {
        let (a, b, none) = (bytemuck::cast(a), bytemuck::cast(b), [Default::default(); N]);
        bytemuck::cast(op::apply::<O, N>(convert, a, b, none))
    }
    if const { O::SIGNATURE.result == 2 } {
        lanes::<O, { 2 * TOGETHER }>(convert, a, b)
    } else {
        lanes::<O, TOGETHER>(convert, a, b)
    }
}

/// The first `words` of `a`, and the rest of `b`.
#[inline(always)]
pub(crate) fn spliced(words: usize, a: Words, mut b: Words) -> Words {
    for index in 0..TOGETHER {
        b[index] = std::hint::select_unpredictable(index < words, a[index], b[index]);
    }
    b
}

/// Folds the first `filled` words of a vector into the `N` accumulators that they take turns for.
#[inline(always)]
fn fold_across<O: Lanewise, const N: usize>(
    convert: impl Convert,
    accumulators: Words,
    mut all: Words,
    filled: usize,
) -> [u32; N] {
    let mut half = TOGETHER / 2;
    while half >= N {
        keep_chunks_whole();
        // Through memory, the upper half is one load, where LLVM would move it word by word.
        let twice = std::hint::black_box([all; 2]);
        let upper = *twice.as_flattened()[half..].first_chunk().expect("there are two vectors");
        all =
            spliced(filled.saturating_sub(half).min(half), combine::<O>(convert, all, upper), all);
        half /= 2;
    }
    lower(combine::<O>(convert, accumulators, all))
}

/// An operation that associates.
struct Fold<O, const N: usize>(PhantomData<O>);

impl<O: Lanewise, const N: usize> Body for Fold<O, N> {
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        let (terms, out, count) =
            (call.args[0].cast::<Words>(), call.out.cast::<Words>(), N * call.count);
        // SAFETY: the caller promised the terms, the accumulators, and room past both.
        unsafe {
            let (mut all, whole) = (terms.read_unaligned(), count / TOGETHER);
            for chunk in 1..whole {
                keep_chunks_whole();
                all = combine::<O>(convert, all, terms.add(chunk).read_unaligned());
            }
            if whole > 0 {
                let last = combine::<O>(convert, all, terms.add(whole).read_unaligned());
                all = spliced(count % TOGETHER, last, all);
            }
            let results = fold_across::<O, N>(convert, out.read_unaligned(), all, count);
            out.cast::<[u32; N]>().write_unaligned(results);
        }
    }
}

/// A minimum or maximum of floats or halves. It associates as long as it meets no signalling NaN.
struct Extreme<O, const N: usize>(PhantomData<O>);

impl<O: Lanewise, const N: usize> Body for Extreme<O, N> {
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        let KernelArgs { out, args: [first, second, _], count: iterations, extra: terms } = call;
        let (distance, count) = (second.addr().wrapping_sub(first.addr()), N * iterations);
        // SAFETY: the caller promised each array of terms, and room past it.
        let vector = |term: u64, word: usize| unsafe {
            first.add(term as usize * distance + 4 * word).cast::<Words>().read_unaligned()
        };
        // SAFETY: the caller promised the accumulators, and room past them.
        let mut accumulators = unsafe { out.cast::<Words>().read_unaligned() };

        let mut best = Best::<O>::new();
        best.add(accumulators, N);
        for term in 0..terms {
            for chunk in 0..count / TOGETHER {
                keep_chunks_whole();
                best.add(vector(term, chunk * TOGETHER), TOGETHER);
            }
            best.add(vector(term, count / TOGETHER * TOGETHER), count % TOGETHER);
        }
        let results = if let Some(all) = best.finish() {
            fold_across::<O, N>(convert, accumulators, all, TOGETHER)
        } else {
            for iteration in 0..iterations {
                for term in 0..terms {
                    accumulators = combine::<O>(convert, accumulators, vector(term, iteration * N));
                }
            }
            lower(accumulators)
        };
        // SAFETY: as above.
        unsafe { out.cast::<[u32; N]>().write_unaligned(results) }
    }
}

#[inline(always)]
fn lower<const N: usize>(words: Words) -> [u32; N] {
    *words.first_chunk().expect("no more go together")
}

/// Sums of floats in the guest's order, which go at the latency of one addition.
struct Sum<const N: usize>;

impl<const N: usize> Body for Sum<N> {
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        let KernelArgs { out, args: [first, second, _], count, extra: terms } = call;
        let (out, distance) = (out.cast::<[u32; N]>(), second.addr().wrapping_sub(first.addr()));
        // SAFETY: the caller promised each iteration's terms.
        let term = |iteration: usize, term: usize| unsafe {
            first.add(term * distance).cast::<[u32; N]>().add(iteration).read_unaligned()
        };
        // SAFETY: the caller promised the accumulators.
        let mut sums = unsafe { out.read_unaligned() };

        let mut quick = sums.map(f32::from_bits);
        let mut add = |term: [u32; N]| {
            keep_chunks_whole();
            for lane in 0..N {
                quick[lane] += f32::from_bits(term[lane]);
            }
        };
        if terms == 1 {
            for iteration in 0..count {
                add(term(iteration, 0));
            }
        } else {
            for iteration in 0..count {
                for index in 0..terms as usize {
                    add(term(iteration, index));
                }
            }
        }
        // That is right, NaN payloads aside, unless it met a denormal.
        let mut smallest = sums.into_iter().map(rank).fold(u32::MAX, u32::min);
        for index in 0..terms as usize {
            // SAFETY: the caller promised the terms.
            let words = unsafe {
                std::slice::from_raw_parts(first.add(index * distance).cast(), N * count)
            };
            for &word in words {
                smallest = smallest.min(rank(word));
            }
        }
        let exactly = |sums, term| op::apply::<op::FloatAdd, N>(convert, sums, term, [(); N]);
        if smallest >= rank(LEAST_SUM.to_bits()) {
            // Adding -0 changes nothing but a NaN's payload.
            sums = exactly(quick.map(f32::to_bits), [1 << 31; N]);
        } else {
            for index in 0..count * terms as usize {
                sums = exactly(sums, term(index / terms as usize, index % terms as usize));
            }
        }
        // SAFETY: as above.
        unsafe { out.write_unaligned(sums) }
    }
}
