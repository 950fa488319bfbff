//! Reading and updating chosen rows of a sparse matrix.

use crate::harness::State;
use ipujit::ElementType;
use ipujit_poplibs::rig::{Rig, Sum};
use ipujit_poplibs::sparse::product::Product;
use ipujit_poplibs::sparse::{blocks, elements};

/// The element-wise vertices divide their offsets by Z, as a product with its reciprocal.
const Z: usize = 4;
const RECIPROCAL: usize = (1 << 16) / Z + 1;
const SCALE: f64 = 0.5;

/// A matrix, some of its rows, and the fields that describe both.
struct Lookup {
    matrix: Product,
    rows: Vec<usize>,
    offsets: u32,
    meta: u32,
}

impl Lookup {
    fn new(rig: &mut Rig) -> Lookup {
        // A slice of blocks is chosen by the widest load that divides a row of a block.
        let block = match rig.case.arguments.get(1).map(|width| width.parse::<usize>()) {
            Some(Ok(bytes)) => bytes / rig.case.element(0).size() * rig.pick(&[3, 5]),
            Some(Err(_)) => rig.pick(&[4, 8]),
            None => 1,
        };
        let matrix = Product::of(rig, [rig.case.element(0); 2], block, Z, true);
        let mut rows = Vec::from_iter(0..matrix.side);
        rig.rng.shuffle(&mut rows);
        rows.truncate(rig.pick(&[1, 5, 13]));
        let meta =
            if block > 1 { blocks::meta(rig, &matrix) } else { elements::meta(rig, &matrix) };
        Lookup { offsets: rig.list(4, &rows), meta: rig.offsets(&meta), matrix, rows }
    }

    /// For each stored element, its place among the chosen rows, if it has one.
    fn places(&self) -> impl Iterator<Item = Option<usize>> {
        self.matrix
            .elements()
            .map(|[x, y]| Some(self.rows.iter().position(|&row| row == x)? * self.matrix.side + y))
    }

    /// The fields up to the rows in a partition, of which there is one.
    fn state(&self, rig: &mut Rig, values: u32, chosen: u32) -> State {
        let Product { block, side, .. } = self.matrix;
        State::new()
            .add(4, &[self.offsets, rig.list(4, &[values]), rig.list(4, &[self.meta]) | 1 << 20])
            .add(4, &[chosen])
            .add(2, &if block > 1 { vec![block, block, side] } else { vec![RECIPROCAL, side] })
    }
}

pub fn slice(rig: &mut Rig) -> State {
    let lookup = Lookup::new(rig);
    let Product { input, side, ref r, .. } = lookup.matrix;
    let mut chosen = vec![Sum::default(); lookup.rows.len() * side];
    for (place, &value) in lookup.places().zip(&r.values) {
        place.into_iter().for_each(|place| chosen[place].add(value));
    }
    let chosen = rig.replacing(input, &vec![0.0; chosen.len()], chosen);
    lookup.state(rig, r.address, chosen).add(2, &[0, side, lookup.rows.len()])
}

pub fn update(rig: &mut Rig) -> State {
    let lookup = Lookup::new(rig);
    let (side, count) = (lookup.matrix.side, lookup.rows.len());
    let chosen = rig.input(lookup.matrix.input, count * side);
    let changes = lookup.places().map(|place| Sum::of(place.map(|at| SCALE * chosen.values[at])));
    let values = rig.in_out(ElementType::F32, changes.collect());
    let (partition, scale) = (rig.list(4, &[0]), rig.list(4, &[(SCALE as f32).to_bits()]));
    let state = lookup.state(rig, values, chosen.address);
    match lookup.matrix.block {
        1 => state.add(4, &[partition]).add(2, &[side, count]).add(4, &[scale]),
        _ => state.add(2, &[side]).add(4, &[partition, scale]).add(2, &[count]),
    }
}
