//! Convolutions on the accumulating matrix product and the slim convolution.

use super::convolution::{Convolution, Run, grid};
use super::rig::{Rig, per_pair};
use crate::State;
use ipujit::ElementType;

/// The work-list entry of an AMP vertex. Offsets count 64 bits, and the length is less three.
fn entry(conv: &Convolution, Run { row, column, length }: Run, position: [usize; 2]) -> [i64; 3] {
    let output = conv.out_place(row, column) * conv.out_chans / per_pair(conv.partials);
    let input = conv.in_place(row, column, position) * conv.in_chans / per_pair(conv.input);
    [output as i64, length as i64 - 3, input as i64]
}

/// The step, in loads, from the last load for one place in the input to the first for another.
fn in_step(conv: &Convolution, places: i64) -> i64 {
    (places - 1) * (conv.in_chans / per_pair(conv.input)) as i64 + 1
}

/// The step, in elements, from the last store for one output to the first for the next.
fn out_step(conv: &Convolution, units: usize) -> i64 {
    let distance = (conv.out_stride * conv.out_chans) as i64;
    (if conv.flip { -distance } else { distance }) - (units - per_pair(conv.partials)) as i64
}

/// `ConvPartial1x1Out<input, partials, limited, 128-bit weights, units, ...>`.
pub fn one_by_one(rig: &mut Rig) -> State {
    let units = rig.case.number(4);
    let mut conv = Convolution::new(rig);
    (conv.in_chans, conv.out_chans) = (4 * per_pair(conv.input), units * rig.pick(&[1, 2]));
    (conv.rows, conv.flip) = (1, rig.rng.bool());
    one_by_one_state(rig, &conv)
}

pub fn one_by_one_state(rig: &mut Rig, conv: &Convolution) -> State {
    let (runs, units, case) = (conv.runs(rig), rig.case.number(4), rig.case);
    // Eight units with half partial sums take the input's stride once too often: before the last
    // four channels of the second output of a run.
    let has_bug = units == 8 && conv.partials == ElementType::F16;
    let buffers = conv.prepare_reading(rig, &|[row, column, chan], position| {
        let is_late =
            |run: &Run| (column, chan) >= (run.column + 1, 12) && column < run.column + run.length;
        let misreads = has_bug && runs.iter().flatten().any(is_late);
        if has_bug {
            case.upstream_bug("conv-1x1-input-stride", misreads && conv.in_stride > 1);
        }
        conv.in_place(row, column, position) + if misreads { conv.in_stride - 1 } else { 0 }
    });
    let entries = runs.map(|runs| runs.first().map_or([0, -3, 0], |&run| entry(conv, run, [0, 0])));
    let tables =
        [buffers.inputs, buffers.weights, buffers.outputs].map(|table| rig.list(4, &table));
    State::new()
        .add(4, &tables)
        .add(4, &[rig.list(2, entries.as_flattened())])
        .add(2, &[conv.groups - 1, conv.out_groups - 1, conv.in_groups])
        .add(
            2,
            &[in_step(conv, conv.in_stride as i64), conv.out_chans as i64, out_step(conv, units)],
        )
        .add(2, &[conv.in_chans])
}

/// `ConvPartialnx1<input, partials, limited, 128-bit weights, units, ...>`. One product spans
/// `height` rows of the kernel.
pub fn n_by_one(rig: &mut Rig) -> State {
    let (units, height) = (rig.case.number(4), rig.pick(&[1, 2, 4]));
    let mut conv = Convolution::new(rig);
    let steps = [rig.pick(&[1, 2]), rig.pick(&[1, 3])];
    (conv.in_chans, conv.out_chans) = (4 * per_pair(conv.input) / height, units);
    conv.kernel = [steps[0] * height, steps[1]];
    (conv.out_stride, conv.flip) = (rig.pick(&[1, 2]), rig.rng.bool());
    n_by_one_state(rig, &conv)
}

pub fn n_by_one_state(rig: &mut Rig, conv: &Convolution) -> State {
    let (units, height) = (rig.case.number(4), 4 * per_pair(conv.input) / conv.in_chans);
    let steps = [conv.kernel[0] / height, conv.kernel[1]];
    let buffers = conv.prepare(rig);
    let mut lists = Vec::new();
    for [down, across] in grid(steps) {
        let position = [down * height, across];
        let list =
            |runs: Vec<Run>| runs.iter().flat_map(|&run| entry(conv, run, position)).collect();
        lists.extend(conv.runs(rig).map(list));
    }

    // The kernels read the input, and write the output, through two pointers in turn.
    let row_step = in_step(conv, if height == 1 { 1 } else { conv.in_width() as i64 });
    let rewind = ((height - 1) * conv.in_width()) as i64;
    let second_input = if height == 4 { 2 * row_step } else { row_step + 1 };
    let next_input = in_step(conv, conv.in_stride as i64 - rewind) + second_input;
    let next_output = out_step(conv, units) / per_pair(conv.partials) as i64;
    let turn = (units / per_pair(conv.partials) / 2) as i64;
    let (over_turn, last) = if turn == 1 { (0, next_output + 1) } else { (turn + 1, next_output) };
    let pack = |fields: [i64; 3]| fields.iter().rfold(0, |word, field| word << 10 | field & 0x3FF);
    let strides = [
        [next_output + turn, next_input, over_turn],
        [last, if height == 4 { row_step } else { 1 }, 0],
    ];

    let tables =
        [buffers.inputs, buffers.weights, buffers.outputs].map(|table| rig.list(4, &table));
    State::new()
        .add(4, &strides.map(pack))
        .add(4, &tables)
        .add(4, &[conv.out_size()])
        .add(4, &rig.vector_list(2, &lists))
        .add(2, &[conv.out_groups - 1, conv.in_groups, steps[0] - 1, steps[1] - 1])
        .add(2, &[conv.groups - 1, height - 1])
        .add(2, &[row_step])
        .add(2, &[conv.out_chans, conv.in_chans])
}

/// `ConvPartial1xNSLIC<input, partials, stride, short types, taps, chains, channels, ...>`.
pub fn slic(rig: &mut Rig) -> State {
    let channels: usize = rig.case.number(6);
    let per_lane = if channels == 4 { rig.pick(&[1, 2, 4]) } else { 1 };
    let mut conv = Convolution::new(rig);
    (conv.lanes, conv.in_chans, conv.out_chans) = (channels / per_lane, per_lane, per_lane);
    (conv.in_groups, conv.out_groups) = (1, 1);
    (conv.kernel, conv.in_stride) = ([rig.pick(&[1, 2, 3]), 4], rig.case.number(2));
    slic_state(rig, &conv)
}

pub fn slic_state(rig: &mut Rig, conv: &Convolution) -> State {
    /// Where the spare copy of the output starts, at the latest.
    const SPARE_OUTPUT: usize = 208;
    let (per_lane, channels, kernel_rows) = (conv.in_chans, rig.case.number(6), conv.kernel[0]);
    let runs: Vec<_> = (0..kernel_rows).map(|_| conv.runs(rig)).collect();
    // When it adds to earlier sums, a run of five reads its seventh input in place of its eighth.
    let (has_bug, case) = (channels > 4 && conv.in_stride == 1, rig.case);
    let buffers = conv.prepare_reading(rig, &|[row, column, _], [down, across]| {
        let ends_five = |run: &Run| (run.row, run.column + 4, run.length) == (row, column, 5);
        let misreads =
            has_bug && down > 0 && across == 3 && runs[down].iter().flatten().any(ends_five);
        if has_bug {
            case.upstream_bug("slic-run-of-five", misreads);
        }
        conv.in_place(row, column, [down, across - usize::from(misreads)])
    });
    let mut lists = Vec::new();
    for (down, runs) in runs.into_iter().enumerate() {
        let entry = |Run { row, column, length }| {
            [conv.in_place(row, column, [down, 0]), conv.out_place(row, column), length]
                .map(|x| x as i64)
        };
        lists.extend(runs.map(|runs| runs.into_iter().flat_map(entry).collect()));
    }
    let row_bytes = 4 * channels * per_lane * conv.input.size();
    let weights: Vec<_> = grid([conv.groups, kernel_rows])
        .map(|[group, down]| buffers.weights[group] + (down * row_bytes) as u32)
        .collect();
    let tables = [buffers.inputs, weights, buffers.outputs].map(|table| rig.list(4, &table));
    State::new()
        .add(4, &tables)
        .add(4, &[rig.scratch(SPARE_OUTPUT + conv.out_size() * conv.partials.size())])
        .add(4, &rig.vector_list(2, &lists))
        .add(1, &[per_lane.ilog2(), if kernel_rows % 2 == 1 { 0 } else { 4 }])
        .add(2, &[kernel_rows - 1, conv.groups - 1])
}
