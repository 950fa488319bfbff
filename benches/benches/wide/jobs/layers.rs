//! Pooling, convolutions and sparse products.

use super::{Real, normals, typed};
use crate::job::Agreement::Within;
use crate::job::{Job, Size, initial};
use ipujit::WORKERS;
use ipujit::array::f16;
use ipujit::machine::VertexKind::Supervisor;
use ipujit_poplibs::convolution::Convolution;
use ipujit_poplibs::pooling::Field;
use ipujit_poplibs::rig::{Rig, Zone, per_pair};
use ipujit_poplibs::sparse::product::Product;
use ipujit_poplibs::sparse::{blocks, elements};
use ipujit_poplibs::{ByClass, Case, State, amp};

/// Windows of three columns, two apart.
fn pooling<'a, T: Real>(
    case: &'a Case,
    size: Size,
    vertex: ByClass<'a>,
    start: T,
    add: impl Fn(T, T) -> T + 'static,
) -> Job<'a> {
    let [groups, vectors, rows, width] = size.pick([1, 1, 6, 4], [2, 4, 24, 56]);
    let field = Field { groups, vectors, rows, width, window: 3, stride: 2 };
    let channels = vectors * per_pair(T::TYPE);
    let vertex = vertex.input("in", &normals(case, groups * rows * field.wide() * channels));
    let run = field.describe(vertex, channels, false).run();
    let data: Vec<T> = initial(&run, "in");
    Job::new(case, run, "out", Within(T::CLOSE), move |out: &mut [T]| {
        out.fill(start);
        for (out, row) in out.chunks_mut(width * channels).zip(data.chunks(field.wide() * channels))
        {
            for (column, out) in out.chunks_mut(channels).enumerate() {
                for place in
                    row[column * field.stride * channels..].chunks(channels).take(field.window)
                {
                    out.iter_mut().zip(place).for_each(|(out, &x)| *out = add(*out, x));
                }
            }
        }
    })
}

pub fn max_pooling<'a>(case: &'a Case, size: Size) -> Job<'a> {
    pooling(case, size, case.vertex(), f16::MIN, f16::max)
}

pub fn sum_pooling<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const SCALE: f32 = 1.0 / 3.0;
    pooling(case, size, case.vertex().set("scale", f64::from(SCALE)), 0.0, |sum, x| sum + SCALE * x)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The whole of a [`Convolution`], with its buffers end to end in the order of their tables.
fn convolve<Out: Real>(conv: &Convolution, out: &mut [Out], inputs: &[f32], weights: &[f32]) {
    let Convolution { groups, in_groups, out_groups, lanes, in_chans, out_chans, kernel, .. } =
        *conv;
    let (in_size, tap_size) = (inputs.len() / (groups * in_groups), lanes * out_chans * in_chans);
    let (columns, in_width) = (conv.columns(), conv.in_width());
    let mut sums = vec![0.0; lanes * out_chans];
    for (index, out) in out.chunks_mut(conv.out_size()).enumerate() {
        let (group, out_group) = (index / out_groups, index % out_groups);
        for (place, out) in out.chunks_mut(sums.len()).enumerate() {
            let corner = place / columns * in_width + place % columns;
            sums.fill(0.0);
            for input in group * in_groups..(group + 1) * in_groups {
                let first_tap = ((input + 1) * out_groups - 1 - out_group) * kernel[0] * kernel[1];
                for down in 0..kernel[0] {
                    for across in 0..kernel[1] {
                        let at = input * in_size
                            + (corner + down * in_width + across) * lanes * in_chans;
                        let tap = first_tap + down * kernel[1] + across;
                        let (pixel, weights) = (&inputs[at..], &weights[tap * tap_size..]);
                        if in_chans == 1 && out_chans == 1 {
                            let terms = pixel.iter().zip(weights);
                            sums.iter_mut().zip(terms).for_each(|(sum, (x, w))| *sum += x * w);
                        } else {
                            let rows = weights.chunks_exact(in_chans);
                            sums.iter_mut()
                                .zip(rows)
                                .for_each(|(sum, row)| *sum += dot(row, pixel));
                        }
                    }
                }
            }
            out.iter_mut().zip(&sums).for_each(|(out, &sum)| *out = Out::narrow(sum));
        }
    }
}

/// `shape` changes the plainest convolution. It may have lanes or channels, but not both.
fn convolution<'a, In: Real, Out: Real>(
    case: &'a Case,
    state: fn(&mut Rig, &Convolution) -> State,
    shape: impl FnOnce(Convolution) -> Convolution,
) -> Job<'a> {
    let mut rig = Rig::new(case, Supervisor, false);
    let any = Convolution::new(&mut rig);
    let conv =
        shape(Convolution { groups: 1, in_groups: 1, out_groups: 1, rows: 1, in_stride: 1, ..any });
    let state = state(&mut rig, &conv);
    let [inputs, weights] =
        [Zone::Inputs, Zone::Weights].map(|zone| typed::<In>(rig.operands(zone)));
    Job::new(case, rig.hand.run(state), "out", Within(Out::CLOSE), move |out: &mut [Out]| {
        convolve(&conv, out, &In::widen_all(&inputs), &In::widen_all(&weights));
    })
}

/// From 32 channels to 32.
pub fn one_by_one<'a, T: Real>(case: &'a Case, size: Size) -> Job<'a> {
    let in_chans = 4 * per_pair(T::TYPE);
    let [in_groups, out_groups, share] =
        size.pick([1; 3], [32 / in_chans, 2, 600 / size_of::<T>()]);
    convolution::<T, T>(case, amp::one_by_one_state, |plain| Convolution {
        in_groups,
        out_groups,
        in_chans,
        out_chans: 16,
        shares: [share; WORKERS],
        ..plain
    })
}

/// From 16 channels to 16.
pub fn three_by_three<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [out_groups, rows, share] = size.pick([1; 3], [2, 8, 40]);
    convolution::<f16, f32>(case, amp::n_by_one_state, |plain| {
        let (kernel, shares) = ([3, 3], [share; WORKERS]);
        Convolution { out_groups, in_chans: 16, out_chans: 8, kernel, rows, shares, ..plain }
    })
}

/// Depthwise, on eight channels.
pub fn slic<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [groups, rows, share] = size.pick([1, 1, 3], [2, 16, 40]);
    convolution::<f16, f32>(case, amp::slic_state, |plain| Convolution {
        groups,
        lanes: 4,
        kernel: [3, 4],
        rows,
        shares: [share; WORKERS],
        ..plain
    })
}

/// A matrix of `side` by `side` blocks, of which each row has `stored`.
fn sparse_matrix(rig: &mut Rig, block: usize, [side, stored, z]: [usize; 3]) -> Product {
    let mut pattern = vec![Vec::from_iter(0..side); side];
    for row in &mut pattern {
        rig.rng.shuffle(row);
        row.truncate(stored);
        row.sort();
    }
    Product::with_pattern(rig, [0, 1].map(|index| rig.case.element(index)), block, z, pattern)
}

/// S and Q are `[row][z]`.
pub fn sparse_elements<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let mut rig = Rig::new(case, Supervisor, false);
    let product = sparse_matrix(&mut rig, 1, size.pick([8, 2, 8], [384, 24, 40]));
    let state = elements::product_state(&mut rig, &product);
    let [r, s] = [&product.r, &product.s].map(|buffer| typed::<f32>(&buffer.values));
    Job::new(case, rig.hand.run(state), "out", Within(f32::CLOSE), move |q: &mut [f32]| {
        let mut values = r.iter();
        q.fill(0.0);
        for (sums, columns) in q.chunks_mut(product.z).zip(&product.pattern) {
            for (column, value) in columns.iter().zip(&mut values) {
                let row = &s[column * product.z..];
                sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += value * x);
            }
        }
    })
}

/// S and Q are `[z][row]`.
pub fn sparse_blocks<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const BLOCK: usize = 16;
    let mut rig = Rig::new(case, Supervisor, false);
    let product = sparse_matrix(&mut rig, BLOCK, size.pick([1, 1, 6], [32, 3, 96]));
    let share = product.z / WORKERS;
    let shares: Vec<_> = (0..WORKERS).flat_map(|worker| [worker * share, share]).collect();
    let state = blocks::product_state(&mut rig, &product, &shares);
    let [r, s] = [&product.r, &product.s].map(|buffer| typed::<f16>(&buffer.values));
    Job::new(case, rig.hand.run(state), "out", Within(f16::CLOSE), move |q: &mut [f16]| {
        let (r, s) = (f16::widen_all(&r), f16::widen_all(&s));
        for (q, s) in q.chunks_mut(product.side).zip(s.chunks(product.side)) {
            let mut blocks = r.chunks_exact(BLOCK * BLOCK);
            for (out, columns) in q.chunks_mut(BLOCK).zip(&product.pattern) {
                let mut sums = [0.0; BLOCK];
                for (column, block) in columns.iter().zip(&mut blocks) {
                    let (rows, s) = (block.chunks_exact(BLOCK), &s[column * BLOCK..][..BLOCK]);
                    sums.iter_mut().zip(rows).for_each(|(sum, row)| *sum += dot(row, s));
                }
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out = f16::from_f32(sum));
            }
        }
    })
}
