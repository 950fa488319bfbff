//! Matrices that are sparse element by element. Z is the inner dimension of S and Q.

use super::product::{Product, SUB_GROUP};
use crate::State;
use crate::rig::{Rig, Sum, per_pair};
use ipujit::ElementType;

const HEAD: usize = 9;
const WORKER_ENTRY: usize = 5;

/// For the kernels that load 64 bits from the start of every row.
fn aligned_z(rig: &mut Rig) -> usize {
    per_pair(rig.case.element(0)) * rig.rng.usize(1..=6)
}

fn q(product: &Product) -> Vec<Sum> {
    product.q(&|_, _| 0, &|row, z| row * product.z + z)
}

/// The offset in bytes of a row of S.
fn offset(product: &Product, row: usize) -> usize {
    row * product.z * product.input.size()
}

/// One sub-group: its head, the workers of the product, those of the gradient, and the rows.
pub fn meta(rig: &mut Rig, product: &Product) -> Vec<usize> {
    let mut between = product.gradient_workers(rig);
    between.insert(0, between.len() / 4);
    // This vertex finds each value of R by an offset of its own.
    let is_indexed = rig.case.class.contains("GradA");
    let rows: Vec<_> = product.rows().collect();
    let shares = rows.chunks(rig.pick(&[3, 4, 7]).max(rows.len().div_ceil(6)));
    let (count, mut workers, mut entries, mut values) = (shares.len(), Vec::new(), Vec::new(), 0);
    for (worker, share) in shares.enumerate() {
        let distance = (count - worker) * WORKER_ENTRY + between.len() + entries.len();
        let first_value = if is_indexed { 0 } else { values };
        workers.extend([first_value, product.z, 0, share.len() - 1, distance]);
        for &(row, columns) in share {
            entries.extend([row, columns.len()]);
            for &column in columns {
                entries.extend(is_indexed.then_some(values * product.input.size()));
                entries.push(offset(product, column));
                values += 1;
            }
        }
    }
    let first = HEAD + workers.len() + between.len();
    let head: [_; HEAD] =
        [SUB_GROUP, 0, 0, values, first + entries.len(), product.z, rows.len() - 1, first, count];
    [&head, &*workers, &between, &entries].concat()
}

pub fn product(rig: &mut Rig) -> State {
    let z = rig.pick(&[1, 2, 4, 8, 12, 20]);
    let product = Product::new(rig, z, true);
    product_state(rig, &product)
}

pub fn product_state(rig: &mut Rig, product: &Product) -> State {
    let meta = meta(rig, product);
    product.state(rig, &meta, q(product))
}

/// The product with R's transpose, from the sub-group that describes R itself.
pub fn transposed(rig: &mut Rig) -> State {
    let z = rig.pick(&[1, 2, 4, 8, 12, 20]);
    let product = Product { mirrored: true, ..Product::new(rig, z, true) };
    product_state(rig, &product)
}

pub fn gradient(rig: &mut Rig) -> State {
    let z = aligned_z(rig);
    let product = Product::new(rig, z, true);
    let meta = meta(rig, &product);
    product.gradient_state(rig, &meta, &|row, z| row * product.z + z)
}

/// The static product, whose pattern is known when the program is built.
pub fn fixed(rig: &mut Rig) -> State {
    const WORKER_ENTRIES: usize = 6 * 6;
    let is_half = rig.case.element(0) == ElementType::F16;
    let z = aligned_z(rig);
    let product = Product::new(rig, z, !is_half);
    let (mut workers, mut entries, mut values) = (Vec::new(), Vec::new(), 0);
    for (worker, share) in product.pattern.chunks(3).enumerate() {
        workers.extend([share.len(), WORKER_ENTRIES + entries.len(), values, z, 0, 3 * worker]);
        for columns in share {
            entries.push(columns.len() - usize::from(is_half));
            entries.extend(columns.iter().map(|&column| offset(&product, column)));
            values += columns.len();
        }
    }
    workers.resize(WORKER_ENTRIES, 0);
    let (list, q) =
        (rig.offsets(&[workers, entries].concat()), rig.output(product.output, q(&product)));
    State::new().add(4, &[q, product.s.address, product.r.address, list, z as u32])
}
