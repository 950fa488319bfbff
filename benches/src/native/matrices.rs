//! Convolutions and products, with a block of sums in registers. They are too small for a general
//! library, which would pack both operands on each call.

use super::Aligned;
use super::level::at_level;
use super::vectors::{Floats, MOST_LANES, Real, convert, lanes, update};
use half::f16;
use rten_simd::Isa;

/// The columns of weights that lie side by side.
const PANEL: usize = MOST_LANES;

/// Weights for a sum of products, each of `DEPTH` inputs by some panels of columns.
pub struct Weights<const DEPTH: usize> {
    /// For each product, how far its row of inputs is beyond the row of results.
    offsets: Vec<usize>,
    /// `[panel][product][input][column]`.
    values: Aligned<[[f32; PANEL]; DEPTH]>,
    columns: usize,
}

impl<const DEPTH: usize> Weights<DEPTH> {
    /// `weight` is given a product, an input and a column.
    pub fn new(
        offsets: Vec<usize>,
        columns: usize,
        weight: impl Fn(usize, usize, usize) -> f64,
    ) -> Self {
        let mut values =
            Aligned::<[[f32; PANEL]; DEPTH]>::zeros(columns.div_ceil(PANEL) * offsets.len());
        for column in 0..columns {
            for product in 0..offsets.len() {
                for input in 0..DEPTH {
                    values[column / PANEL * offsets.len() + product][input][column % PANEL] =
                        weight(product, input, column) as f32;
                }
            }
        }
        Weights { offsets, values, columns }
    }

    /// Works out these rows of results, a multiple of six. `emit` is given a row's number, a
    /// column, and the sums from there on.
    #[inline(always)]
    fn multiply<I: Isa>(
        &self,
        isa: I,
        inputs: &[f32],
        rows: std::ops::Range<usize>,
        mut emit: impl FnMut(usize, usize, Floats<I>),
    ) {
        let (inputs, lanes) = (inputs.as_chunks().0, lanes(isa));
        if self.columns > lanes {
            for column in (0..self.columns).step_by(2 * lanes) {
                for row in rows.clone().step_by(6) {
                    self.block::<I, 6, 2>(isa, inputs, [row, column], &mut emit);
                }
            }
        } else {
            for row in rows.clone().step_by(12) {
                match rows.end - row {
                    12.. => self.block::<I, 12, 1>(isa, inputs, [row, 0], &mut emit),
                    _ => self.block::<I, 6, 1>(isa, inputs, [row, 0], &mut emit),
                }
            }
        }
    }

    #[inline(always)]
    fn block<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &self,
        isa: I,
        inputs: &[[f32; DEPTH]],
        [top, left]: [usize; 2],
        emit: &mut impl FnMut(usize, usize, Floats<I>),
    ) {
        let (zero, lanes, count) = (Floats::splat(isa, 0.0), lanes(isa), self.offsets.len());
        let (values, mut sums) = (&*self.values, [[zero; VECTORS]; ROWS]);
        for (product, offset) in self.offsets.iter().enumerate() {
            let inputs = &inputs[top + offset..][..ROWS];
            let panels: [_; VECTORS] = std::array::from_fn(|vector| {
                &values[(left + vector * lanes) / PANEL * count + product]
            });
            for input in 0..DEPTH {
                let mut weights = [zero; VECTORS];
                for vector in 0..VECTORS {
                    let at = (left / lanes + vector) % (PANEL / lanes) * lanes;
                    weights[vector] = Floats::load(isa, &panels[vector][input][at..][..lanes]);
                }
                for (sums, inputs) in sums.iter_mut().zip(inputs) {
                    for (sum, weights) in sums.iter_mut().zip(weights) {
                        *sum = weights.mul_add(inputs[input], *sum);
                    }
                }
            }
        }
        for (row, sums) in sums.into_iter().enumerate() {
            for (vector, sum) in sums.into_iter().enumerate() {
                emit(top + row, left + vector * lanes, sum);
            }
        }
    }
}

/// Numbers as floats, in `room` unless they are floats already.
#[inline(always)]
fn widened<'a, T: Real>(isa: impl Isa, data: &'a [T], room: &'a mut [f32]) -> &'a [f32] {
    if size_of::<T>() == size_of::<f32>() {
        return bytemuck::cast_slice(data);
    }
    convert(isa, room, data);
    room
}

/// The places of a convolution's results.
#[derive(Clone, Copy)]
pub struct Field {
    pub rows: usize,
    pub columns: usize,
    /// The places in a row of the input.
    pub pitch: usize,
}

/// The input is `[group][row][column][DEPTH]`, and the output `[group][row][column][GROUP]`.
pub fn convolve<In: Real, Out: Real, const DEPTH: usize, const GROUP: usize>(
    out: &mut [Out],
    data: &[In],
    weights: &Weights<DEPTH>,
    Field { rows, columns, pitch }: Field,
    room: &mut [f32],
) {
    let out = out.as_chunks_mut::<GROUP>().0;
    at_level!(|isa| {
        let inputs = widened(isa, data, room);
        for row in 0..rows {
            let start = row * pitch;
            weights.multiply(
                isa,
                inputs,
                start..start + columns,
                #[inline(always)]
                |place, channel, sums| {
                    let (place, piece) = (row * columns + place - start, GROUP.min(lanes(isa)));
                    let mut all = [Out::zeroed(); MOST_LANES];
                    sums.store(&mut all);
                    for index in 0..lanes(isa) / piece {
                        let channel = channel + index * piece;
                        let out = &mut out[channel / GROUP * rows * columns + place];
                        out[channel % GROUP / piece * piece..][..piece]
                            .copy_from_slice(&all[index * piece..][..piece]);
                    }
                },
            );
        }
    })
}

/// Adds a product to `out`, which is `[panel][row][16]`. The input is `[panel][row][DEPTH]`.
pub fn add_product<T: Real, const DEPTH: usize>(
    out: &mut [T],
    data: &[T],
    weights: &Weights<DEPTH>,
    room: &mut [f32],
) {
    let rows = out.len() / weights.columns;
    let out = out.as_chunks_mut::<PANEL>().0;
    at_level!(|isa| {
        weights.multiply(
            isa,
            widened(isa, data, room),
            0..rows,
            #[inline(always)]
            |row, column, sums| {
                let at = column % PANEL / lanes(isa) * lanes(isa);
                let out = &mut out[column / PANEL * rows + row][at..][..lanes(isa)];
                (sums + Floats::load(isa, out)).store(out);
            },
        )
    })
}

/// Three rows of four taps, on four channels that do not mix. Each tap's weights are repeated to
/// fill a vector.
pub fn depthwise(
    out: &mut [f32],
    data: &[f16],
    taps: &[[f32; MOST_LANES]; 12],
    field: Field,
    room: &mut [f32],
) {
    const CHANNELS: usize = 4;
    let (length, pitch) = (field.columns * CHANNELS, field.pitch * CHANNELS);
    at_level!(|isa| {
        let (inputs, lanes) = (widened(isa, data, room), lanes(isa));
        let mut weights = [Floats::splat(isa, 0.0); 12];
        for (weights, tap) in weights.iter_mut().zip(taps) {
            *weights = Floats::load(isa, tap);
        }
        for (row, out) in out.chunks_exact_mut(length).enumerate() {
            let rows =
                [0, 1, 2].map(|down| &inputs[(row + down) * pitch..][..length + 3 * CHANNELS]);
            // The last vector may overlap the one before.
            for at in (0..length).step_by(lanes).map(|at| at.min(length - lanes)) {
                let mut sums = [Floats::splat(isa, 0.0); 3];
                for down in 0..3 {
                    let window = &rows[down][at..][..lanes + 3 * CHANNELS];
                    for across in 0..4 {
                        let x = Floats::load(isa, &window[across * CHANNELS..]);
                        sums[down] = x.mul_add(weights[4 * down + across], sums[down]);
                    }
                }
                (sums[0] + sums[1] + sums[2]).store(&mut out[at..][..lanes]);
            }
        }
    })
}

/// A sparse matrix, with the same number of entries in each row, times a dense one of `Z` columns.
pub fn sparse_elements<const Z: usize>(out: &mut [f32], entries: &[(u32, f32)], dense: &[f32]) {
    /// Enough for `Z` in the narrowest vectors.
    const MOST_VECTORS: usize = 10;
    let (out, dense) = (out.as_chunks_mut::<Z>().0, dense.as_chunks::<Z>().0);
    let rows = entries.chunks_exact(entries.len() / out.len());
    at_level!(|isa| for (out, entries) in out.iter_mut().zip(rows) {
        let (mut sums, lanes) = ([Floats::splat(isa, 0.0); MOST_VECTORS], lanes(isa));
        let sums = &mut sums[..Z.div_ceil(lanes)];
        for &(column, value) in entries {
            let row = &dense[column as usize];
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum = Floats::load(isa, &row[index * lanes..]).mul_add(value, *sum);
            }
        }
        for (index, sum) in sums.iter().enumerate() {
            sum.store(&mut out[index * lanes..]);
        }
    })
}

/// A square matrix of 16 by 16 blocks, given row by row, times a dense one. That and the result are
/// `[z][row]`. A block's offset is its column times the number of z.
pub fn sparse_blocks<Out: Real>(
    out: &mut [Out],
    block_rows: &[Weights<PANEL>],
    dense: &[f16],
    room: &mut [f32],
) {
    let (out, dense) = (out.as_chunks_mut::<PANEL>().0, dense.as_chunks::<PANEL>().0);
    let (side, count) = (block_rows.len(), dense.len() / block_rows.len());
    at_level!(|isa| {
        let panels = room.as_chunks_mut::<PANEL>().0;
        for (z, pieces) in dense.chunks_exact(side).enumerate() {
            for (column, piece) in pieces.iter().enumerate() {
                update(isa, &mut panels[column * count + z], [piece], |_, [x]| x);
            }
        }
        for (row, blocks) in block_rows.iter().enumerate() {
            blocks.multiply(
                isa,
                room,
                0..count,
                #[inline(always)]
                |z, column, sums| {
                    sums.store(
                        &mut out[z * side + row][column % PANEL / lanes(isa) * lanes(isa)..]
                            [..lanes(isa)],
                    );
                },
            );
        }
    })
}
