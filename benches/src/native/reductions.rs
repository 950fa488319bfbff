//! Reductions along columns, along rows, and of everything; searches and histograms.

use super::level::at_level;
use super::vectors::{Floats, Real, lanes, rank, unrank};
use half::f16;
use rten_simd::Isa;

pub fn sum_columns<const WIDTH: usize>(out: &mut [f32], data: &[f32]) {
    at_level!(|_| {
        let mut sums = [0.0; WIDTH];
        for row in data.as_chunks::<WIDTH>().0 {
            sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
        }
        out.copy_from_slice(&sums);
    })
}

pub fn max_columns<const WIDTH: usize>(out: &mut [f16], data: &[f16]) {
    at_level!(|_| {
        let mut maxima = [i16::MIN; WIDTH];
        for row in data.as_chunks::<WIDTH>().0 {
            maxima.iter_mut().zip(row).for_each(|(most, &x)| *most = rank(x).max(*most));
        }
        out.iter_mut().zip(maxima).for_each(|(out, most)| *out = unrank(most));
    })
}

/// Folds vectors into several sums side by side, and adds those up.
#[inline(always)]
pub(super) fn sum_by<I: Isa, T: Real>(
    isa: I,
    data: &[T],
    add: impl Fn(Floats<I>, Floats<I>) -> Floats<I>,
) -> f32 {
    const CHAINS: usize = 4;
    let (mut sums, lanes) = ([Floats::splat(isa, 0.0); CHAINS], lanes(isa));
    let groups = data.chunks_exact(CHAINS * lanes);
    for vector in groups.remainder().chunks_exact(lanes) {
        sums[0] = add(sums[0], Floats::load(isa, vector));
    }
    for group in groups {
        for (sum, vector) in sums.iter_mut().zip(group.chunks_exact(lanes)) {
            *sum = add(*sum, Floats::load(isa, vector));
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum()
}

pub fn sum(data: &[f32]) -> f32 {
    at_level!(|isa| sum_by(
        isa,
        data,
        #[inline(always)]
        |sum, x| sum + x
    ))
}

pub fn squares_of_rows(out: &mut [f32], data: &[f16]) {
    let rows = data.chunks_exact(data.len() / out.len());
    at_level!(|isa| for (out, row) in out.iter_mut().zip(rows) {
        *out = sum_by(
            isa,
            row,
            #[inline(always)]
            |sum, x| x.mul_add(x, sum),
        );
    })
}

/// The first place of the least key. Only the block that holds it is searched for it.
#[inline(always)]
pub(super) fn first_least<T: Copy, Key: Ord + Copy>(data: &[T], key: impl Fn(T) -> Key) -> usize {
    const BLOCK: usize = 512;
    let (mut least, mut start) = (key(data[0]), 0);
    for (index, block) in data.chunks(BLOCK).enumerate() {
        let mut own = least;
        for &x in block {
            own = own.min(key(x));
        }
        if own < least {
            (least, start) = (own, index * BLOCK);
        }
    }
    let mut first = u16::MAX;
    for (&x, at) in data[start..].iter().zip(0..BLOCK as u16) {
        first = first.min(if key(x) == least { at } else { u16::MAX });
    }
    start + usize::from(first)
}

pub fn argmin(data: &[f16]) -> usize {
    at_level!(|_| first_least(data, rank))
}

pub fn has_nan(data: &[f16]) -> bool {
    const BLOCK: usize = 2048;
    at_level!(|_| 'search: {
        for block in data.chunks(BLOCK) {
            let mut most = 0;
            for x in block {
                most = most.max(x.to_bits() << 1);
            }
            if most > f16::INFINITY.to_bits() << 1 {
                break 'search true;
            }
        }
        false
    })
}

/// Counts what lies below each of a few limits, and takes differences.
pub fn histogram<const LIMITS: usize>(bins: &mut [f32], data: &[f16], limits: [f16; LIMITS]) {
    let (limits, mut totals) = (limits.map(rank), [0; LIMITS]);
    let totals = at_level!(|_| {
        for block in data.chunks(1 << 15) {
            let mut counts = [0u16; LIMITS];
            for &x in block {
                for (count, &limit) in counts.iter_mut().zip(&limits) {
                    *count += u16::from(rank(x) < limit);
                }
            }
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += usize::from(count));
        }
        totals
    });
    let mut below = 0;
    for (bin, total) in bins.iter_mut().zip(totals.into_iter().chain([data.len()])) {
        (*bin, below) = ((total - below) as f32, total);
    }
}
