//! The definition of a convolution, and its data in the order that the vertices expect.

use super::rig::{Buffer, Rig, Sum, Zone};
use ipujit::ElementType;

/// A grouped two-dimensional convolution without padding.
///
/// An input or output is `[row][column][lane][channel]`, and weights are
/// `[kernel row][kernel column][lane][output channel][input channel]`. Lanes are independent
/// convolutions whose data is interleaved.
#[derive(Clone, Copy, Debug)]
pub struct Convolution {
    pub input: ElementType,
    pub partials: ElementType,
    pub groups: usize,
    pub in_groups: usize,
    pub out_groups: usize,
    pub lanes: usize,
    pub in_chans: usize,
    pub out_chans: usize,
    pub kernel: [usize; 2],
    pub rows: usize,
    /// How many outputs of each row each worker computes, in some order.
    pub shares: [usize; 6],
    pub in_stride: usize,
    pub out_stride: usize,
    /// Whether each row of outputs is reversed.
    pub flip: bool,
}

/// Neighbouring outputs that one worker computes.
#[derive(Clone, Copy)]
pub struct Run {
    pub row: usize,
    pub column: usize,
    pub length: usize,
}

/// The addresses of the buffers, in the order of the vertices' tables.
pub struct Buffers {
    pub inputs: Vec<u32>,
    pub weights: Vec<u32>,
    pub outputs: Vec<u32>,
}

/// Where in the input field an output row, output column and input channel read at a kernel position.
type InPlace<'a> = &'a dyn Fn([usize; 3], [usize; 2]) -> usize;

impl Convolution {
    /// Takes its types from the vertex. Kernels have special paths for runs of up to five outputs.
    pub fn new(rig: &mut Rig) -> Convolution {
        Convolution {
            input: rig.case.element(0),
            partials: rig.case.element(1),
            groups: rig.pick(&[1, 2]),
            in_groups: rig.pick(&[1, 2]),
            out_groups: rig.pick(&[1, 2]),
            lanes: 1,
            in_chans: 1,
            out_chans: 1,
            kernel: [1, 1],
            rows: 2,
            shares: [0, 1, 2, 3, 4, rig.pick(&[5, 6, 9])],
            in_stride: rig.pick(&[1, 2]),
            out_stride: 1,
            flip: false,
        }
    }

    pub fn columns(&self) -> usize {
        self.shares.iter().sum()
    }

    pub fn in_width(&self) -> usize {
        (self.columns() - 1) * self.in_stride + self.kernel[1]
    }

    fn out_width(&self) -> usize {
        (self.columns() - 1) * self.out_stride + 1
    }

    /// The elements of one output buffer.
    pub fn out_size(&self) -> usize {
        self.rows * self.out_width() * self.lanes * self.out_chans
    }

    /// The place in the input field that a kernel position sees for an output.
    pub fn in_place(&self, row: usize, column: usize, [down, across]: [usize; 2]) -> usize {
        (row + down) * self.in_width() + column * self.in_stride + across
    }

    pub fn out_place(&self, row: usize, column: usize) -> usize {
        let column = if self.flip { self.columns() - 1 - column } else { column };
        row * self.out_width() + column * self.out_stride
    }

    pub fn kernel_positions(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        grid(self.kernel)
    }

    /// Each worker's runs. None is empty.
    pub fn runs(&self, rig: &mut Rig) -> [Vec<Run>; 6] {
        let mut runs: [Vec<Run>; 6] = Default::default();
        for row in 0..self.rows {
            let (mut shares, mut column) = (self.shares, 0);
            rig.rng.shuffle(&mut shares);
            for (worker, length) in shares.into_iter().enumerate().filter(|share| share.1 > 0) {
                runs[worker].push(Run { row, column, length });
                column += length;
            }
        }
        runs
    }

    /// Makes the inputs and weights, and tells the rig what the outputs must be.
    pub fn prepare(&self, rig: &mut Rig) -> Buffers {
        self.prepare_reading(rig, &|[row, column, _], position| {
            self.in_place(row, column, position)
        })
    }

    /// The same, for a kernel that takes its inputs from other places than it should.
    pub fn prepare_reading(&self, rig: &mut Rig, in_place: InPlace) -> Buffers {
        rig.case.describe(format!("{self:?}"));
        let Convolution { groups, in_groups, out_groups, lanes, in_chans, out_chans, .. } = *self;
        // One place is spare, for a kernel that reads too far.
        let in_size = ((self.rows + self.kernel[0] - 1) * self.in_width() + 1) * lanes * in_chans;
        let weight_size = self.kernel[0] * self.kernel[1] * lanes * out_chans * in_chans;
        let mut make =
            |zone, count, size| (0..count).map(|_| rig.input_in(zone, self.input, size)).collect();
        let inputs: Vec<Buffer> = make(Zone::Inputs, groups * in_groups, in_size);
        let weights: Vec<Buffer> =
            make(Zone::Weights, groups * in_groups * out_groups, weight_size);
        let mut outputs = Vec::new();
        for [group, out_group] in grid([groups, out_groups]) {
            let mut sums = vec![Sum::default(); self.out_size()];
            for input in group * in_groups..(group + 1) * in_groups {
                // The table of weights lists the output groups backwards.
                let weights = &weights[(input + 1) * out_groups - 1 - out_group];
                self.accumulate(&mut sums, &inputs[input].values, &weights.values, in_place);
            }
            outputs.push(rig.output(self.partials, sums));
        }
        let addresses =
            |buffers: Vec<Buffer>| buffers.iter().map(|buffer| buffer.address).collect();
        Buffers { inputs: addresses(inputs), weights: addresses(weights), outputs }
    }

    fn accumulate(&self, sums: &mut [Sum], input: &[f64], weights: &[f64], in_place: InPlace) {
        let Convolution { lanes, in_chans, out_chans, .. } = *self;
        for [row, column, lane, out_chan] in grid([self.rows, self.columns(), lanes, out_chans]) {
            let sum =
                &mut sums[(self.out_place(row, column) * lanes + lane) * out_chans + out_chan];
            for (tap, position) in self.kernel_positions().enumerate() {
                let weights = &weights[((tap * lanes + lane) * out_chans + out_chan) * in_chans..];
                for (chan, weight) in weights[..in_chans].iter().enumerate() {
                    let place = in_place([row, column, chan], position);
                    sum.add(input[(place * lanes + lane) * in_chans + chan] * weight);
                }
            }
        }
    }
}

/// Every index of an array of this shape, in row-major order.
pub fn grid<const N: usize>(shape: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (0..shape.iter().product()).map(move |flat: usize| {
        std::array::from_fn(|axis| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis])
    })
}
