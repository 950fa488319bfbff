//! Moves a bound vertex's buffers, since many kernels choose a path by their addresses.

use crate::harness::{ByClass, Case, Prepared, Run};
use ipujit::Tile;
use ipujit::memory_map::{BANK, INTERLEAVED};
use ipujit::vertex::{Field, Storage};
use std::ops::Range;

/// Above all that the binder places for a small vertex.
const FIRST_SLOT: u32 = INTERLEAVED + 6 * BANK;
/// Kernels take buffers that are over two banks apart to be in different ones.
const SLOT: u32 = 3 * BANK;
const ADDRESS_BITS: u32 = 20;

/// Where the vectors of a vertex lie.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Placement {
    /// As close together as the class allows, and well aligned.
    Bound,
    /// Far apart in interleaved memory, aligned no more than the class demands, and with no gaps
    /// between rows.
    Scattered,
    /// The same, with each vector this many times its alignment from a round address.
    Skewed(u32),
}

impl Placement {
    pub const BOTH: [Placement; 2] = [Placement::Bound, Placement::Scattered];

    pub fn run<'a>(self, case: &Case, vertex: ByClass<'a>) -> Run<'a> {
        let (prepared, moves) = self.prepare(case, vertex);
        let mut run = prepared.run();
        moves.bring_back(&mut run);
        run
    }

    pub fn prepare<'a>(self, case: &Case, vertex: ByClass<'a>) -> (Prepared<'a>, Moves) {
        let mut prepared = vertex.closely().prepare();
        let mut moves = Vec::new();
        let fields = case.classed().class().expect("it is bound").fields();
        for (field, slot) in fields.iter().zip(0..) {
            let skew = match self {
                Placement::Bound => break,
                Placement::Scattered => case.rng().u32(1..8),
                Placement::Skewed(skew) => skew,
            };
            for (from, to) in relocate(&mut prepared, field, FIRST_SLOT + slot * SLOT, skew) {
                copy(&mut prepared.tile, from.start, &to);
                prepared = prepared.moved(&field.name, to.clone());
                if field.direction.is_written() {
                    moves.push((from, to));
                }
            }
        }
        (prepared, Moves(moves))
    }
}

/// The old and the new place of each row that the vertex writes.
pub struct Moves(Vec<(Range<u32>, Range<u32>)>);

impl Moves {
    /// Copies the results to where the binder put them, which is where they are read.
    pub fn bring_back(&self, run: &mut Run) {
        self.0.iter().for_each(|(old, new)| copy(&mut run.tile, new.start, old));
    }
}

fn copy(tile: &mut Tile, from: u32, to: &Range<u32>) {
    let bytes = tile.read(from, to.len()).unwrap().to_vec();
    tile.write(to.start, &bytes).unwrap();
}

pub fn word(tile: &Tile, address: u32) -> u32 {
    bytemuck::pod_read_unaligned(tile.read(address, 4).unwrap())
}

fn low_bits(word: u32, bits: u32) -> u32 {
    word % (1 << bits)
}

/// Replaces the low bits of a word, and gives what they were.
fn patch(tile: &mut Tile, address: u32, bits: u32, value: u32) -> u32 {
    let old = word(tile, address);
    tile.write(address, &(old >> bits << bits | value).to_le_bytes()).unwrap();
    low_bits(old, bits)
}

/// Points a field's rows at new places in a slot, and gives the old and new place of each. The
/// first row is `skew` times its alignment from the slot's start.
fn relocate(
    prepared: &mut Prepared,
    field: &Field,
    slot: u32,
    skew: u32,
) -> Vec<(Range<u32>, Range<u32>)> {
    let own = prepared.launch.state + field.offset;
    let mut shape = prepared.bound.as_ref().unwrap().shape(&field.name).unwrap().clone();
    let tile = &mut prepared.tile;
    let (table, step, demands) = match field.storage {
        Storage::Vector(layout, demands) if layout.size() >= 4 => {
            shape = shape.elements().into();
            (own, 0, demands)
        }
        Storage::Rows { row: (layout, demands), .. } => {
            (low_bits(word(tile, own), ADDRESS_BITS), layout.size(), demands)
        }
        Storage::List(demands) => (low_bits(word(tile, own + 4), ADDRESS_BITS), 4, demands),
        _ => return Vec::new(),
    };
    let start = slot + skew * demands.alignment;
    // A list holds the distance of each row from a base, in units of the alignment.
    let (old_base, new_base, unit, bits) = match field.storage {
        Storage::List(_) => {
            let unit = demands.alignment;
            (patch(tile, own, ADDRESS_BITS, start), start, unit, ADDRESS_BITS + 1 - unit.ilog2())
        }
        _ => (0, 0, 1, ADDRESS_BITS),
    };
    let (mut next, mut moves) = (start, Vec::new());
    for (length, index) in shape.rows().zip(0..) {
        next = next.next_multiple_of(demands.alignment);
        let old =
            old_base + unit * patch(tile, table + index * step, bits, (next - new_base) / unit);
        let size = (length * field.element.size()) as u32;
        moves.push((old..old + size, next..next + size));
        next += size;
    }
    moves
}
