//! Convolutions on the plain accumulators, outer products, and sums of partial results.

use crate::State;
use crate::convolution::{Convolution, Run, grid};
use crate::rig::{Rig, Sum, Zone};

/// `ConvPartialHorizontalMac<input, partials, limited>`, and its form for a 1x1 kernel.
pub fn horizontal(rig: &mut Rig) -> State {
    let one_by_one = rig.case.class.ends_with("1x1");
    let mut conv = Convolution::new(rig);
    let outputs_per_word = 4 / conv.partials.size();
    conv.in_chans = rig.pick(&[1, 2, 3, 4, 6]) * 4 / conv.input.size();
    conv.out_chans = rig.pick(&[1, 2, 3]) * outputs_per_word;
    (conv.out_stride, conv.flip) = (rig.pick(&[1, 2]), rig.rng.bool());
    (conv.rows, conv.kernel) = if one_by_one { (1, [1, 1]) } else { (2, [2, rig.pick(&[1, 3])]) };
    horizontal_state(rig, &conv)
}

pub fn horizontal_state(rig: &mut Rig, conv: &Convolution) -> State {
    let (one_by_one, outputs_per_word) =
        (rig.case.class.ends_with("1x1"), 4 / conv.partials.size());
    let count_bytes = if rig.case.flag(2) { 2 } else { 4 };
    let buffers = conv.prepare(rig);
    let mut lists: Vec<Vec<i64>> = Vec::new();
    for position in conv.kernel_positions() {
        let entry = |Run { row, column, length }| {
            [conv.out_place(row, column), length, conv.in_place(row, column, position)]
                .map(|x| x as i64)
        };
        lists.extend(conv.runs(rig).map(|runs| runs.into_iter().flat_map(entry).collect()));
    }
    let tables =
        [buffers.inputs, buffers.weights, buffers.outputs].map(|table| rig.list(4, &table));
    let state = State::new().add(4, &tables).add(4, &[conv.out_size()]);
    let (state, positions) = if one_by_one {
        lists.iter_mut().for_each(|list| list.resize(3, 0));
        (state.add(4, &[rig.list(count_bytes, &lists.concat())]), vec![])
    } else {
        (state.add(4, &rig.vector_list(count_bytes, &lists)), vec![lists.len() / 6 - 1])
    };
    let out_stride = conv.out_stride as i64 * if conv.flip { -1 } else { 1 };
    state
        .add(count_bytes, &[conv.out_groups - 1])
        .add(4, &[conv.in_stride * conv.in_chans])
        .add(4, &[(out_stride - 1) * (conv.out_chans / outputs_per_word) as i64])
        .add(count_bytes, &[conv.in_groups])
        .add(count_bytes, &positions)
        .add(count_bytes, &[conv.groups - 1, conv.out_chans, conv.in_chans])
}

/// `ConvPartialVerticalMac<input, partials, limited, lanes>`. An item of work is one row of the
/// kernel for one output, and any worker may take it.
pub fn vertical(rig: &mut Rig) -> State {
    let mut conv = Convolution::new(rig);
    (conv.lanes, conv.out_groups) = (rig.case.number(3), 1);
    (conv.kernel, conv.shares) = ([3, rig.pick(&[1, 2, 5])], [rig.pick(&[2, 3, 7]), 0, 0, 0, 0, 0]);
    let buffers = conv.prepare(rig);
    let (mut lists, mut latest) = (vec![Vec::new(); 6], [0; 6]);
    for [row, column, down] in grid([conv.rows, conv.shares[0], conv.kernel[0]]) {
        let (worker, output) = (rig.rng.usize(..6), conv.out_place(row, column));
        let input = conv.in_place(row, column, [down, 0]);
        let entry = [output - latest[worker], down * conv.kernel[1], input, conv.kernel[1] - 1];
        lists[worker].extend(entry.map(|x| x as i64));
        latest[worker] = output;
    }
    let tables =
        [buffers.inputs, buffers.weights, buffers.outputs].map(|table| rig.list(4, &table));
    State::new()
        .add(4, &tables)
        .add(4, &[rig.scratch(6 * conv.out_size() * conv.partials.size())])
        .add(4, &[conv.out_size(), conv.in_groups, conv.groups - 1])
        .add(4, &rig.vector_list(2, &lists))
        .add(2, &[1, 1])
}

/// `OuterProduct<type>`.
pub fn outer_product(rig: &mut Rig) -> State {
    let float = rig.case.element(0);
    let (width, groups) = (rig.pick(&[1, 3, 8]), rig.pick(&[1, 3]));
    let chans = rig.pick(&[1, 2, 3, 4, 5, 6, 7, 12, 16, 20]);
    let (input, weights) =
        (rig.input(float, width), rig.input_in(Zone::Weights, float, groups * chans));
    let outputs: Vec<_> = (weights.values.chunks(chans))
        .map(|weights| {
            let products =
                grid([width, chans]).map(|[x, chan]| Sum::of([input.values[x] * weights[chan]]));
            rig.output_with_odd_tail(float, products.collect())
        })
        .collect();
    State::new()
        .add(4, &[input.address, width as u32, weights.address, rig.list(4, &outputs)])
        .add(4, &[groups, chans])
}

/// `ReduceAdd<output, partials, single input, aligned>`.
pub fn reduce_add(rig: &mut Rig) -> State {
    let [output, partials] = [0, 1].map(|index| rig.case.element(index));
    let single = rig.case.flag(2);
    let count = rig.pick(&[1, 2, 5]);
    let size =
        if single { 16 / partials.size() * rig.rng.usize(1..15) } else { rig.rng.usize(1..120) };
    let inputs: Vec<_> = if single { vec![count * size, size] } else { vec![size; count] }
        .into_iter()
        .map(|size| rig.input(partials, size))
        .collect();
    let rows = || inputs.iter().flat_map(|input| input.values.chunks(size));
    let sums = (0..size).map(|column| Sum::of(rows().map(|row| row[column])));
    let addresses: Vec<_> = inputs.iter().map(|input| input.address).collect();
    State::new()
        .add(4, &[if single { addresses[0] } else { rig.list(4, &addresses) }])
        .add(4, &[rig.output(output, sums.collect())])
        .add(2, &[count, size])
        .add(4, if single { &addresses[1..] } else { &[] })
}
