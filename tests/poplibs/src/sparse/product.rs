//! The definition of a sparse product and of its gradient, and the fields that vertices share.

use crate::State;
use crate::convolution::grid;
use crate::rig::{Buffer, Rig, Sum, Zone, per_pair};
use ipujit::ElementType;

/// The number of the sub-group that a dynamic vertex is asked to process.
pub const SUB_GROUP: usize = 7;

/// `Q[x][z]` is the sum over y of `R[x][y] * S[y][z]`.
///
/// R is square, and made of square blocks that are mostly zero.
pub struct Product {
    pub input: ElementType,
    pub output: ElementType,
    pub block: usize,
    /// The rows and columns of R, in elements.
    pub side: usize,
    pub z: usize,
    /// For each row of blocks, the columns of those that are stored.
    pub pattern: Vec<Vec<usize>>,
    /// Whether each block stands where the pattern's mirror image says.
    pub mirrored: bool,
    /// Whether the vertex adds to its result, rather than replacing it.
    pub accumulates: bool,
    pub r: Buffer,
    pub s: Buffer,
}

/// Where a row and a column of a matrix are stored.
pub type Layout<'a> = &'a dyn Fn(usize, usize) -> usize;

impl Product {
    /// Takes its types and block size from the vertex.
    pub fn new(rig: &mut Rig, z: usize, empty_row: bool) -> Product {
        let types = [0, 1].map(|index| rig.case.element(index));
        let block = if rig.case.arguments.len() > 2 { rig.case.number(2) } else { 1 };
        Product::of(rig, types, block, z, empty_row)
    }

    pub fn of(
        rig: &mut Rig,
        types: [ElementType; 2],
        block: usize,
        z: usize,
        empty_row: bool,
    ) -> Product {
        let blocks = if block == 1 { 14 } else { 4 };
        let mut pattern = vec![Vec::from_iter(0..blocks); blocks];
        for (number, row) in pattern.iter_mut().enumerate() {
            rig.rng.shuffle(row);
            row.truncate(if empty_row && number == 2 { 0 } else { rig.rng.usize(1..blocks) });
            row.sort();
        }
        rig.case.describe(format!("z = {z} and {pattern:?}"));
        Product {
            accumulates: rig.rng.bool(),
            ..Product::with_pattern(rig, types, block, z, pattern)
        }
    }

    pub fn with_pattern(
        rig: &mut Rig,
        [input, output]: [ElementType; 2],
        block: usize,
        z: usize,
        pattern: Vec<Vec<usize>>,
    ) -> Product {
        let blocks = pattern.len();
        let r = rig.input_in(Zone::Weights, input, pattern.concat().len() * block * block);
        let (side, s) = (blocks * block, rig.input(input, blocks * block * z));
        Product {
            input,
            output,
            block,
            side,
            z,
            pattern,
            mirrored: false,
            accumulates: false,
            r,
            s,
        }
    }

    /// The rows of blocks that have any, with their numbers.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &Vec<usize>)> {
        self.pattern.iter().enumerate().filter(|row| !row.1.is_empty())
    }

    /// The first x and y of each stored block.
    pub fn corners(&self) -> impl Iterator<Item = [usize; 2]> {
        let all = self.rows().flat_map(|(row, columns)| columns.iter().map(move |&c| [row, c]));
        all.map(|[x, y]| if self.mirrored { [y, x] } else { [x, y] }.map(|at| at * self.block))
    }

    /// The x and y of each stored element, when blocks are stored row by row.
    pub fn elements(&self) -> impl Iterator<Item = [usize; 2]> {
        let within =
            |[top, left]: [usize; 2]| grid([self.block; 2]).map(move |[x, y]| [top + x, left + y]);
        self.corners().flat_map(within)
    }

    /// Q, given the layout of a block, and that of S and Q.
    pub fn q(&self, in_block: Layout, dense: Layout) -> Vec<Sum> {
        let mut sums = vec![Sum::default(); self.side * self.z];
        for ([top, left], values) in self.corners().zip(self.r.values.chunks(self.block.pow(2))) {
            for [x, y, z] in grid([self.block, self.block, self.z]) {
                let term = values[in_block(x, y)] * self.s.values[dense(left + y, z)];
                sums[dense(top + x, z)].add(term);
            }
        }
        sums
    }

    /// The fields that the dynamic products start with, for one bucket.
    pub fn state(&self, rig: &mut Rig, meta: &[usize], q: Vec<Sum>) -> State {
        let (q, zeroed) = self.result(rig, q);
        let meta = rig.offsets(meta);
        let is_transposed = rig.case.class.ends_with("Transpose");
        State::new()
            .add(4, &[rig.list(4, &[self.r.address]), rig.list(4, &[meta]) | 1 << 20])
            .add(4, &if is_transposed { [q, self.s.address] } else { [self.s.address, q] })
            .add(2, &[SUB_GROUP, zeroed])
    }

    /// The fields that the vertices for R's gradient start with. That gradient is the sum over z of
    /// `S[y][z]` times the gradient of `Q[x][z]`.
    pub fn gradient_state(&self, rig: &mut Rig, meta: &[usize], dense: Layout) -> State {
        let q = rig.input_in(Zone::Others, self.input, self.side * self.z);
        let sum = |[x, y]: [usize; 2]| {
            Sum::of((0..self.z).map(|z| q.values[dense(x, z)] * self.s.values[dense(y, z)]))
        };
        let mut sums: Vec<_> = self.elements().map(sum).collect();
        sums.resize(sums.len().next_multiple_of(per_pair(self.output)), Sum::default());
        let (r, zeroed) = self.result(rig, sums);
        State::new()
            .add(4, &[q.address, r, rig.offsets(meta), self.s.address, rig.list(2, &[SUB_GROUP])])
            .add(2, &[zeroed, self.z])
    }

    /// A buffer that the vertex adds to or else replaces, and how many pairs it must zero first.
    fn result(&self, rig: &mut Rig, sums: Vec<Sum>) -> (u32, usize) {
        let pairs = sums.len() / per_pair(self.output);
        match self.accumulates {
            false => (rig.output(self.output, sums), pairs),
            true => (rig.in_out(self.output, sums), 0),
        }
    }

    /// The entries that share the blocks of R's gradient among the workers. They stand just before
    /// the entries of the rows, each of which has two numbers and then one for each block.
    pub fn gradient_workers(&self, rig: &mut Rig) -> Vec<usize> {
        let (mut blocks, mut entry) = (Vec::new(), 0);
        for (_, columns) in self.rows() {
            blocks.extend((0..columns.len()).map(|place| (entry, place)));
            entry += 2 + columns.len();
        }
        let most = blocks.len().div_ceil(rig.pick(&[1, 4, 6]));
        let count = blocks.len().div_ceil(most);
        let entries = blocks.chunks(most).enumerate().map(|(worker, share)| {
            let (entry, place) = share[0];
            [worker * most * self.block.pow(2), 4 * (count - worker) + entry, place, share.len()]
        });
        entries.flatten().collect()
    }
}
