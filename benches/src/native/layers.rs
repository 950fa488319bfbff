//! Pooling, and normalising and merging rows.

use super::level::at_level;
use super::reductions::sum_by;
use super::vectors::{Floats, Real, convert, lanes, update};
use half::f16;
use rten_simd::Isa;
use rten_vecmath::Exp;

/// Windows of three places, two apart, in rows of `width` results.
#[inline(always)]
fn pool<I: Isa, T: Real, const CHANNELS: usize>(
    isa: I,
    out: &mut [T],
    data: &[T],
    width: usize,
    combine: impl Fn([Floats<I>; 3]) -> Floats<I>,
) {
    let (out, data) = (out.as_chunks_mut::<CHANNELS>().0, data.as_chunks::<CHANNELS>().0);
    for (out, row) in out.chunks_exact_mut(width).zip(data.chunks_exact(2 * width + 1)) {
        for index in 0..CHANNELS.div_ceil(lanes(isa)) {
            let at = index * lanes(isa);
            let mut first = Floats::load(isa, &row[0][at..]);
            for (out, [second, third]) in out.iter_mut().zip(row[1..].as_chunks().0) {
                let third = Floats::load(isa, &third[at..]);
                combine([first, Floats::load(isa, &second[at..]), third]).store(&mut out[at..]);
                first = third;
            }
        }
    }
}

pub fn max_pooling<const CHANNELS: usize>(out: &mut [f16], data: &[f16], width: usize) {
    at_level!(|isa| pool::<_, _, CHANNELS>(
        isa,
        out,
        data,
        width,
        #[inline(always)]
        |[a, b, c]| a.max(b).max(c)
    ))
}

pub fn mean_pooling<const CHANNELS: usize>(out: &mut [f32], data: &[f32], width: usize) {
    at_level!(|isa| pool::<_, _, CHANNELS>(
        isa,
        out,
        data,
        width,
        #[inline(always)]
        |[a, b, c]| { (a + b + c) * (1.0 / 3.0) }
    ))
}

pub fn softmax<T: Real, const WIDTH: usize>(out: &mut [T], data: &[T]) {
    /// Each pass takes this many rows, so that their long chains overlap.
    const ROWS: usize = 16;
    at_level!(|isa| {
        let mut scratch = [[0.0f32; WIDTH]; ROWS];
        for (out, rows) in out.chunks_mut(ROWS * WIDTH).zip(data.chunks(ROWS * WIDTH)) {
            for (shifted, row) in scratch.iter_mut().zip(rows.chunks_exact(WIDTH)) {
                let mut most = Floats::load(isa, row);
                for vector in row[lanes(isa)..].chunks_exact(lanes(isa)) {
                    most = most.max(Floats::load(isa, vector));
                }
                let most = most.greatest();
                update(isa, shifted, [row], |_, [x]| x - most);
            }
            let shifted = &mut scratch.as_flattened_mut()[..rows.len()];
            update::<_, f32, _, 0>(isa, shifted, [], |x, []| x.apply::<Exp>());
            for (out, powers) in out.chunks_exact_mut(WIDTH).zip(&scratch) {
                let mut sums = Floats::load(isa, powers);
                for vector in powers[lanes(isa)..].chunks_exact(lanes(isa)) {
                    sums = sums + Floats::load(isa, vector);
                }
                let scale = sums.sum().recip();
                update(isa, out, [powers], |_, [x]| x * scale);
            }
        }
    })
}

/// A share of an attention: its rows, and for each the greatest score and the sum of the weights.
pub struct Attention<'a> {
    pub rows: &'a [f32],
    pub maxima: &'a [f32],
    pub sums: &'a [f32],
}

/// `shares` is room for a number for each row.
pub fn merge_attention<const WIDTH: usize>(
    out: &mut [f32],
    [a, b]: [Attention; 2],
    shares: &mut [f32],
) {
    at_level!(|isa| {
        update(
            isa,
            shares,
            [a.maxima, b.maxima, a.sums, b.sums],
            |_, [most_a, most_b, sum_a, sum_b]| {
                sum_a / (most_b - most_a).apply::<Exp>().mul_add(sum_b, sum_a)
            },
        );
        let pairs = a.rows.chunks_exact(WIDTH).zip(b.rows.chunks_exact(WIDTH));
        for ((out, (a, b)), &share) in out.chunks_exact_mut(WIDTH).zip(pairs).zip(&*shares) {
            update(isa, out, [a, b], |_, [a, b]| (a - b).mul_add(share, b));
        }
    })
}

pub fn layer_norm<const WIDTH: usize>(
    out: &mut [f16],
    data: &[f16],
    [gains, biases]: [&[f32]; 2],
    epsilon: f32,
) {
    at_level!(|isa| for (out, row) in out.chunks_exact_mut(WIDTH).zip(data.chunks_exact(WIDTH)) {
        let mut wide = [0.0f32; WIDTH];
        convert(isa, &mut wide, row);
        let mean = sum_by(
            isa,
            &wide,
            #[inline(always)]
            |sum, x| sum + x,
        ) / WIDTH as f32;
        let squares = sum_by(
            isa,
            &wide,
            #[inline(always)]
            |sum, x| x.mul_add(x, sum),
        ) / WIDTH as f32;
        let scale = (squares - mean * mean + epsilon).sqrt().recip();
        update(isa, out, [&wide, gains, biases], |_, [x, gain, bias]| {
            x.mul_add(scale, -mean * scale).mul_add(gain, bias)
        });
    })
}
