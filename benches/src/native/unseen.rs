//! The loops that only the unseen kernels need. Do not read on while tuning.

use super::level::at_level;
use super::reductions::{first_least, sum_by};
use super::vectors::{Floats, Real, in_order, lanes, update};
use half::f16;

pub fn linear<X: Real, Y: Real>(x: &mut [X], y: &[Y], [a, b]: [f32; 2]) {
    at_level!(|isa| update(isa, x, [y], |x, [y]| x.mul_add(a, y * b)))
}

/// From 1-5-2 with bias 16 and no infinities.
pub fn unpack_152(out: &mut [f16], codes: &[u8]) {
    at_level!(|_| for (out, &code) in out.iter_mut().zip(codes) {
        let (sign, doubled) = (u16::from(code & 0x80) << 8, u16::from(code & 0x7F) << 8);
        *out = f16::from_bits(sign | (doubled - (doubled / 2).min(0x400)));
    })
}

pub fn place_of_best<const IS_MAX: bool>(data: &[f32]) -> usize {
    at_level!(|_| first_least(data, |x| in_order(x.to_bits() as i32) ^ -i32::from(IS_MAX)))
}

/// Some entries of one matrix times another's transpose, the same number in each row.
pub fn sampled_product<const Z: usize>(out: &mut [f32], columns: &[u32], a: &[f32], b: &[f32]) {
    let (a, b) = (a.as_chunks::<Z>().0, b.as_chunks::<Z>().0);
    let count = out.len() / a.len();
    let rows = out.chunks_exact_mut(count).zip(columns.chunks_exact(count));
    at_level!(|isa| for ((out, columns), &a) in rows.zip(a) {
        for (out, &column) in out.iter_mut().zip(columns) {
            let (b, mut sums) = (&b[column as usize], Floats::splat(isa, -0.0));
            for index in 0..Z.div_ceil(lanes(isa)) {
                let at = index * lanes(isa);
                sums = Floats::load(isa, &a[at..]).mul_add(Floats::load(isa, &b[at..]), sums);
            }
            *out = sums.sum();
        }
    })
}

/// The places of the greatest few. `keys` is room to work in.
pub fn best_first<'a>(
    data: &[f32],
    count: usize,
    keys: &'a mut Vec<i64>,
) -> impl Iterator<Item = usize> + use<'a> {
    keys.clear();
    keys.extend(
        data.iter()
            .enumerate()
            .map(|(at, x)| i64::from(!in_order(x.to_bits() as i32)) << 32 | at as i64),
    );
    let best = keys.select_nth_unstable(count).0;
    best.sort_unstable();
    best.iter().map(|&key| key as u32 as usize)
}

pub fn fill(out: &mut [i32], value: i32) {
    at_level!(|_| for out in out {
        *out = value;
    })
}

pub fn squared_loss(losses: &mut [f16], deltas: &mut [f16], predicted: &[f16], targets: &[f16]) {
    at_level!(|isa| {
        let mut deltas = deltas.chunks_exact_mut(lanes(isa));
        update(isa, losses, [predicted, targets], |_, [predicted, target]| {
            let delta = predicted - target;
            delta.store(deltas.next().expect("there is a delta for each loss"));
            delta * 0.5 * delta
        })
    })
}

/// By one exponential, which is precise enough for halves.
pub fn tanh(data: &mut [f16]) {
    at_level!(|isa| update::<_, f16, _, 0>(isa, data, [], |x, []| {
        Floats::splat(isa, 2.0).over_one_plus_exp(x * -2.0) - 1.0
    }))
}

pub fn scaled_squares(out: &mut [f32], data: &[f32], scale: f32) {
    let regions = data.chunks_exact(data.len() / out.len());
    at_level!(|isa| for (out, region) in out.iter_mut().zip(regions) {
        *out = scale
            * sum_by(
                isa,
                region,
                #[inline(always)]
                |sum, x| x.mul_add(x, sum),
            );
    })
}

pub fn and(out: &mut [u16], data: &[u16], mask: u16) {
    at_level!(|_| for (out, x) in out.iter_mut().zip(data) {
        *out = x & mask;
    })
}

pub fn multiply_rows<const WIDTH: usize>(data: &mut [f32], vector: [f32; WIDTH]) {
    at_level!(|isa| for row in data.chunks_exact_mut(WIDTH) {
        update(isa, row, [&vector], |x, [factor]| x * factor);
    })
}
