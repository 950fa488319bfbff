//! Pooling, convolutions and sparse products.

use super::{Real, normals, typed};
use crate::job::Agreement::Within;
use crate::job::{Job, Size, initial};
use ipujit::WORKERS;
use ipujit::array::f16;
use ipujit::machine::VertexKind::Supervisor;
use ipujit_benches::native::matrices::{self, Weights};
use ipujit_benches::native::{Aligned, Real as _, layers as native};
use ipujit_poplibs::convolution::{Convolution, grid};
use ipujit_poplibs::pooling::Field;
use ipujit_poplibs::rig::{Rig, Zone, per_pair};
use ipujit_poplibs::sparse::product::Product;
use ipujit_poplibs::sparse::{blocks, elements};
use ipujit_poplibs::{ByClass, Case, Run, State, amp};
use std::array::from_fn;

/// Windows of three columns, two apart.
fn pooling<'a, T: Real>(
    case: &'a Case,
    size: Size,
    vertex: ByClass<'a>,
    native: fn(&mut [T], &[T], usize),
) -> Job<'a> {
    let [groups, vectors, rows, width] = size.pick([1, 1, 6, 4], [2, 4, 24, 56]);
    let field = Field { groups, vectors, rows, width, window: 3, stride: 2 };
    let channels = vectors * per_pair(T::TYPE);
    let vertex = vertex.input("in", &normals(case, groups * rows * field.wide() * channels));
    let run = field.describe(vertex, channels, false).run();
    let data = initial(&run, "in");
    Job::new(case, run, "out", Within(T::CLOSE), move |out| native(out, &data, width))
}

pub fn max_pooling<'a>(case: &'a Case, size: Size) -> Job<'a> {
    pooling(
        case,
        size,
        case.vertex(),
        sized!(size, native::max_pooling::<4>, native::max_pooling::<16>),
    )
}

pub fn sum_pooling<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().set("scale", f64::from(1.0f32 / 3.0));
    pooling(case, size, vertex, sized!(size, native::mean_pooling::<2>, native::mean_pooling::<8>))
}

/// A convolution that has been run, with its buffers end to end in the order of their tables.
pub struct Convolved<'a, In> {
    pub conv: Convolution,
    pub run: Run<'a>,
    pub inputs: Aligned<In>,
    pub weights: Vec<f64>,
}

impl<'a, In: Real> Convolved<'a, In> {
    /// `shape` changes the plainest convolution. It may have lanes or channels, but not both.
    pub fn new(
        case: &'a Case,
        state: fn(&mut Rig, &Convolution) -> State,
        shape: impl FnOnce(Convolution) -> Convolution,
    ) -> Self {
        let mut rig = Rig::new(case, Supervisor, false);
        let any = Convolution::new(&mut rig);
        let conv = shape(Convolution {
            groups: 1,
            in_groups: 1,
            out_groups: 1,
            rows: 1,
            in_stride: 1,
            ..any
        });
        let state = state(&mut rig, &conv);
        let (inputs, weights) =
            (typed(rig.operands(Zone::Inputs)), rig.operands(Zone::Weights).to_vec());
        Convolved { conv, run: rig.hand.run(state), inputs, weights }
    }

    pub fn field(&self) -> matrices::Field {
        matrices::Field {
            rows: self.conv.rows,
            columns: self.conv.columns(),
            pitch: self.conv.in_width(),
        }
    }

    /// For one group, with `IN` and `OUT` channels in each buffer.
    pub fn dense<Out: Real, const IN: usize, const OUT: usize>(self, case: &Case) -> Job<'a> {
        let (field, Convolved { conv, run, inputs, weights }) = (self.field(), self);
        let (Convolution { in_groups, out_groups, kernel, .. }, taps) =
            (conv, conv.kernel[0] * conv.kernel[1]);
        let places = inputs.len() / in_groups / IN;
        let offsets = grid([in_groups, kernel[0], kernel[1]])
            .map(|[group, down, across]| group * places + down * field.pitch + across);
        let weights =
            Weights::<IN>::new(offsets.collect(), out_groups * OUT, |product, input, channel| {
                let buffer = (product / taps + 1) * out_groups - 1 - channel / OUT;
                weights[((buffer * taps + product % taps) * OUT + channel % OUT) * IN + input]
            });
        let mut room = Aligned::zeros(inputs.len());
        Job::new(case, run, "out", Within(Out::CLOSE), move |out| {
            matrices::convolve::<In, Out, IN, OUT>(out, &inputs, &weights, field, &mut room);
        })
    }
}

/// From 32 channels to 32.
pub fn one_by_one<'a, T: Real, const IN: usize>(case: &'a Case, size: Size) -> Job<'a> {
    let [in_groups, out_groups, share] = size.pick([1; 3], [32 / IN, 2, 600 / size_of::<T>()]);
    let shape = |plain| Convolution {
        in_groups,
        out_groups,
        in_chans: IN,
        out_chans: 16,
        shares: [share; WORKERS],
        ..plain
    };
    Convolved::<T>::new(case, amp::one_by_one_state, shape).dense::<T, IN, 16>(case)
}

/// From 16 channels to 16.
pub fn three_by_three<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [out_groups, rows, share] = size.pick([2, 1, 1], [2, 8, 40]);
    let (kernel, shares) = ([3, 3], [share; WORKERS]);
    let shape = |plain| Convolution {
        out_groups,
        in_chans: 16,
        out_chans: 8,
        kernel,
        rows,
        shares,
        ..plain
    };
    Convolved::<f16>::new(case, amp::n_by_one_state, shape).dense::<f32, 16, 8>(case)
}

/// Depthwise, on eight channels.
pub fn slic<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [groups, rows, share] = size.pick([1, 1, 3], [2, 16, 40]);
    let shape = |plain| Convolution {
        groups,
        lanes: 4,
        kernel: [3, 4],
        rows,
        shares: [share; WORKERS],
        ..plain
    };
    let convolved = Convolved::<f16>::new(case, amp::slic_state, shape);
    let (field, Convolved { conv, run, inputs, weights }) = (convolved.field(), convolved);
    let repeated = |group: &[f64]| from_fn(|tap| from_fn(|lane| group[4 * tap + lane % 4] as f32));
    let taps: Vec<_> = weights.chunks(weights.len() / groups).map(repeated).collect();
    let mut room = Aligned::zeros(inputs.len() / groups);
    Job::new(case, run, "out", Within(f32::CLOSE), move |out: &mut [f32]| {
        let buffers = out.chunks_mut(conv.out_size()).zip(inputs.chunks(room.len()));
        for ((out, inputs), taps) in buffers.zip(&taps) {
            matrices::depthwise(out, inputs, taps, field, &mut room);
        }
    })
}

/// A matrix of `side` by `side` blocks, of which each row has `stored`.
pub fn sparse_matrix(rig: &mut Rig, block: usize, [side, stored, z]: [usize; 3]) -> Product {
    let mut pattern = vec![Vec::from_iter(0..side); side];
    for row in &mut pattern {
        rig.rng.shuffle(row);
        row.truncate(stored);
        row.sort();
    }
    Product::with_pattern(rig, [0, 1].map(|index| rig.case.element(index)), block, z, pattern)
}

/// S and Q are `[row][z]`. Each row of the large R has `STORED` entries.
pub fn sparse_elements<'a, const STORED: usize>(case: &'a Case, size: Size) -> Job<'a> {
    let mut rig = Rig::new(case, Supervisor, false);
    let product = sparse_matrix(&mut rig, 1, size.pick([8, 2, 8], [384, STORED, 40]));
    let state = elements::product_state(&mut rig, &product);
    let entries = product.pattern.iter().flatten().zip(&product.r.values);
    let entries: Vec<_> = entries.map(|(&column, &value)| (column as u32, value as f32)).collect();
    let s = typed(&product.s.values);
    let native = sized!(size, matrices::sparse_elements::<8>, matrices::sparse_elements::<40>);
    Job::new(case, rig.hand.run(state), "out", Within(f32::CLOSE), move |q| native(q, &entries, &s))
}

/// S and Q are `[z][row]`.
pub fn sparse_blocks<'a, Out: Real>(case: &'a Case, size: Size) -> Job<'a> {
    const BLOCK: usize = 16;
    let mut rig = Rig::new(case, Supervisor, false);
    let product =
        sparse_matrix(&mut rig, BLOCK, size.pick([1, 1, 6], [32, 3, 192 / size_of::<Out>()]));
    let product = Product { mirrored: case.class.ends_with("GradA"), ..product };
    let share = product.z / WORKERS;
    let shares: Vec<_> = (0..WORKERS).flat_map(|worker| [worker * share, share]).collect();
    let state = blocks::product_state(&mut rig, &product, &shares);
    let block_row = |row| {
        let blocks = product.corners().zip(product.r.values.chunks(BLOCK * BLOCK));
        let blocks: Vec<_> = blocks.filter(|([top, _], _)| *top == row * BLOCK).collect();
        let offsets = blocks.iter().map(|([_, left], _)| left / BLOCK * product.z).collect();
        Weights::new(offsets, BLOCK, |block, input, row| blocks[block].1[row * BLOCK + input])
    };
    let block_rows: Vec<_> = (0..product.pattern.len()).map(block_row).collect();
    let (s, mut room) = (typed(&product.s.values), Aligned::zeros(product.s.values.len()));
    Job::new(case, rig.hand.run(state), "out", Within(Out::CLOSE), move |q: &mut [Out]| {
        matrices::sparse_blocks(q, &block_rows, &s, &mut room);
    })
}
