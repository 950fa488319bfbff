//! The work lists of pooling over a window that slides along rows.

use crate::ByClass;
use ipujit::WORKERS;

/// Data is laid out as `[group][row][column][channel]`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub groups: usize,
    /// The 64-bit vectors of channels in a group.
    pub vectors: usize,
    pub rows: usize,
    /// The columns after pooling.
    pub width: usize,
    pub window: usize,
    pub stride: usize,
}

impl Field {
    /// The columns before pooling.
    pub fn wide(self) -> usize {
        (self.width - 1) * self.stride + self.window
    }

    /// Gives a vertex all but its data.
    pub fn describe(self, vertex: ByClass<'_>, channels: usize, is_gradient: bool) -> ByClass<'_> {
        let (Field { groups, vectors, rows, width, window, stride }, wide) = (self, self.wide());
        // Each pair is for the output and then the input, which the gradient swaps.
        let pair =
            |pooled: usize, full: usize| if is_gradient { [full, pooled] } else { [pooled, full] };
        let numbers = |list: &[usize]| list.iter().map(|&number| number as f64).collect::<Vec<_>>();
        let bases: Vec<usize> = (0..rows).flat_map(|row| pair(row * width, row * wide)).collect();
        let work: Vec<usize> =
            (0..window).flat_map(|offset| pair(0, offset).into_iter().chain([width - 1])).collect();
        let ends: Vec<usize> =
            (1..=WORKERS).map(|worker| (worker * rows).div_ceil(WORKERS)).collect();
        let ([out_width, in_width], [out_stride, in_stride]) = (pair(width, wide), pair(1, stride));
        vertex
            .shape("out", groups * rows * out_width * channels)
            .input("startPos", &numbers(&ends))
            .input("offsetBase", &numbers(&bases))
            .rows("workList", &vec![numbers(&work); rows])
            .set("initInfo", rows * out_width)
            .set("numChanGroupsM1", groups - 1)
            .set("chansPerGroupDM1", vectors - 1)
            .set("inStrideD", in_stride * vectors)
            .set("outStrideD", out_stride * vectors)
            .set("inSliceSize", rows * in_width * channels)
            .set("outSliceSize", rows * out_width * channels)
    }
}
