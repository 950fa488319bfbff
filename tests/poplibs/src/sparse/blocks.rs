//! Matrices that are sparse block by block.

use super::product::{Product, SUB_GROUP};
use crate::rig::{Rig, Zone, per_pair};
use crate::{State, array};

/// Z, and the start and length of each worker's share. Kernels have special paths for short ones.
fn shares_of_z(rig: &mut Rig) -> (usize, Vec<usize>) {
    let mut lengths = [0, 1, 2, 3, 4, rig.pick(&[6, 10])];
    rig.rng.shuffle(&mut lengths);
    let starts = (0..6).map(|worker| lengths[..worker].iter().sum());
    (lengths.iter().sum(), starts.zip(lengths).flat_map(<[_; 2]>::from).collect())
}

/// The entries of the rows, given the offset that stands for one block.
fn entries(product: &Product, scale: usize) -> Vec<usize> {
    let mut entries = Vec::new();
    for (row, columns) in product.rows() {
        entries.extend([row * scale, columns.len() - 1]);
        entries.extend(columns.iter().map(|column| column * scale));
    }
    entries
}

/// One sub-group.
pub fn meta(rig: &mut Rig, product: &Product) -> Vec<usize> {
    let (workers, entries) = (product.gradient_workers(rig), entries(product, product.block));
    let (values, size) = (product.r.values.len(), 7 + workers.len() + entries.len());
    let head = [SUB_GROUP, 0, 0, values, size, product.rows().count() - 1, workers.len() / 4];
    [&head, &*workers, &entries].concat()
}

pub fn product(rig: &mut Rig) -> State {
    let ((z, shares), mirrored) = (shares_of_z(rig), rig.case.class.ends_with("GradA"));
    let product = Product { mirrored, ..Product::new(rig, z, true) };
    product_state(rig, &product, &shares)
}

/// `shares` has the start and length of each worker's share of Z.
pub fn product_state(rig: &mut Rig, product: &Product, shares: &[usize]) -> State {
    let Product { block, side, .. } = *product;
    let (meta, q) =
        (meta(rig, product), product.q(&|x, y| x * block + y, &|row, z| z * side + row));
    product
        .state(rig, &meta, q)
        .add(4, &[rig.list(2, shares)])
        .add(2, &[side / per_pair(product.output), side / per_pair(product.input)])
}

pub fn gradient(rig: &mut Rig) -> State {
    let z = rig.pick(&[1, 2, 3, 8]);
    let product = Product::new(rig, z, true);
    let meta = meta(rig, &product);
    product
        .gradient_state(rig, &meta, &|row, z| z * product.side + row)
        .add(2, &[product.side / per_pair(product.input); 2])
}

/// S and Q are `[row block][z block][row][z]`, where a block of Z fills the weights of one unit.
pub fn amp_gradient(rig: &mut Rig) -> State {
    let z_block = 4 * per_pair(rig.case.element(0));
    let z_blocks = rig.pick(&[1, 2, 3]);
    let product = Product::new(rig, z_blocks * z_block, true);
    let (meta, block) = (meta(rig, &product), product.block);
    product.gradient_state(rig, &meta, &|row, z| {
        ((row / block * z_blocks + z / z_block) * block + row % block) * z_block + z % z_block
    })
}

/// The static product. S and Q are `[row block][z][row]`.
pub fn fixed(rig: &mut Rig) -> State {
    /// The kernel zeroes this many bytes after S, since it multiplies what it over-reads.
    const PADDING: usize = 16;
    let (z, shares) = shares_of_z(rig);
    // The host leaves out empty rows, and clears them by other means.
    let product = Product::new(rig, z, false);
    let (block, pair) = (product.block, per_pair(product.input));
    let meta = [shares, vec![product.rows().count() - 1], entries(&product, z / pair)].concat();
    // A block is stored in strips that are no wider than the weights of one unit.
    let strip = block.min(4 * pair);
    let q = product.q(&|x, y| (y / strip * block + x) * strip + y % strip, &|row, at| {
        (row / block * z + at) * block + row % block
    });
    let padded = [&*product.s.values, &vec![f64::NAN; PADDING / product.input.size()]].concat();
    let s = rig.place(Zone::Inputs, |hand| hand.in_out("padded s", array(product.input, &padded)));
    State::new()
        .add(4, &[product.r.address, rig.list(2, &meta), s, rig.output(product.output, q)])
        .add(2, &[product.side * z / pair; 2])
}
