//! The vertices that only move elements.

use crate::State;
use crate::convolution::grid;
use crate::rig::{Rig, Sum, per_pair};

/// From `[z][x]` to `[x block][z block][x][z]`.
pub fn transpose(rig: &mut Rig, [x_blocks, z_blocks]: [usize; 2], x_block: usize) -> State {
    let element = rig.case.element(0);
    let z_block = 4 * per_pair(element);
    let input = rig.input(element, x_blocks * x_block * z_blocks * z_block);
    let moved = grid([x_blocks, z_blocks, x_block, z_block]).map(|[xb, zb, x, z]| {
        Sum::of([input.values[((zb * z_block + z) * x_blocks + xb) * x_block + x]])
    });
    State::new()
        .add(4, &[input.address, rig.output(element, moved.collect())])
        .add(2, &[x_block, x_blocks, z_blocks * z_block, x_blocks.div_ceil(6)])
}

/// Each worker takes as many whole vectors as the others, or one more. The count is of the fewest
/// vectors, and of the elements that are left over.
pub fn gather(rig: &mut Rig, length: usize, indices: &[usize]) -> State {
    let (element, count) = (rig.case.element(0), indices.len());
    let input = rig.input(element, length);
    let offsets: Vec<_> = indices.iter().map(|index| index * element.size()).collect();
    let gathered = indices.iter().map(|&index| Sum::of([input.values[index]]));
    let (width, vectors) = (per_pair(element), count / per_pair(element));
    State::new()
        .add(
            4,
            &[
                input.address,
                rig.output_with_odd_tail(element, gathered.collect()),
                rig.offsets(&offsets),
            ],
        )
        .add(2, &[vectors / 6 * width + count % width, (1 << (vectors % 6)) - 1])
}
