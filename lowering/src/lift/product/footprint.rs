//! The memory that a pipeline touches, as a few extents that can be tested in advance.
//!
//! Any way of sharing the accesses out among extents is sound. A good one makes the tests pass.

use super::linear::{Affine, Linear};
use super::rows::{Place, Rows, Stream};
use super::tracer::Notes;
use ipujit_isa::memory_map::BASE;
use std::collections::BTreeMap;

/// Addresses are in different banks of interleaved memory if they are this far apart, modulo twice
/// as much.
pub const BANK_TURN: i32 = 8;

/// Some bytes of each of some rows of a stream.
pub struct Extent {
    pub stream: Stream,
    pub first_row: i32,
    /// As it would be with no iterations.
    pub last_row: i32,
    /// From the first byte to the one after the last.
    pub offsets: [i32; 2],
}

/// Extents that are likely to be in one array, and are tested as one.
pub struct Area {
    pub extents: Vec<Extent>,
    /// The least address that is allowed.
    pub floor: u32,
    pub reading: Reading,
}

/// What the loads in an area demand of the results.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// Nothing, since no value that they give is used.
    Unused,
    /// That they are elsewhere, or each is just where its partial sum is.
    Partials,
    /// That they are elsewhere.
    Apart,
}

pub struct Footprint {
    /// The first has the results.
    pub areas: Vec<Area>,
    /// For each power of two, the sums that must be multiples of it.
    pub alignments: BTreeMap<i32, Vec<Linear>>,
    /// Areas that one instruction accesses together, with the sums that are multiples of twice
    /// [`BANK_TURN`] if it always takes them in turn.
    pub bank_pairs: BTreeMap<[usize; 2], Vec<Linear>>,
    /// The area that has the partial sums.
    partials: usize,
    /// The least count of the loop.
    least: i32,
}

/// Adds a sum's remainder to a list, unless that says nothing new.
fn add_remainder(list: &mut Vec<Linear>, sum: &Affine, modulus: i32) {
    for remainder in [sum.first.modulo(modulus), sum.step.modulo(modulus)] {
        if !remainder.is_zero() && !list.contains(&remainder) {
            list.push(remainder);
        }
    }
}

impl Footprint {
    /// That of the rows themselves.
    pub fn of(rows: &Rows, least: i32) -> Footprint {
        let (alignments, bank_pairs) = (BTreeMap::new(), BTreeMap::new());
        let mut footprint =
            Footprint { areas: Vec::new(), alignments, bank_pairs, partials: 0, least };
        let shape = &rows.shape;
        let results = footprint.add_area();
        footprint.cover_rows(results, &rows.results, rows.count, rows.length(shape.results));
        if let Some((stream, element)) = rows.partials.as_ref().zip(shape.partials) {
            let is_same_size = element == shape.results;
            if !(is_same_size && *stream == rows.results) {
                footprint.partials = footprint.add_area();
            }
            footprint.cover_rows(footprint.partials, stream, rows.count, rows.length(element));
            footprint.areas[footprint.partials].reading =
                if is_same_size { Reading::Partials } else { Reading::Apart };
        }
        let inputs = footprint.add_area();
        for stream in &rows.inputs {
            footprint.cover_rows(inputs, stream, rows.count, shape.term_bytes() as i32);
        }
        footprint.areas[inputs].reading = Reading::Apart;
        footprint
    }

    fn add_area(&mut self) -> usize {
        self.areas.push(Area { extents: Vec::new(), floor: BASE, reading: Reading::Unused });
        self.areas.len() - 1
    }

    fn cover_rows(&mut self, area: usize, stream: &Stream, count: i32, length: i32) {
        let first = stream.address(Place { row: 0, moves: false, offset: 0 });
        let is_alike = |extent: &Extent| extent.stream.place_of(&first).is_some();
        let extents = &mut self.areas[area].extents;
        let index = extents.iter().position(is_alike).unwrap_or(extents.len());
        if index == extents.len() {
            extents.push(Extent::empty(stream.clone()));
        }
        let extent = &mut extents[index];
        let first = extent.stream.place_of(&first).expect("it is near");
        extent.cover(first, length, self.least);
        // The streams of an area have one step.
        extent.cover(
            Place { row: first.row + count - 1, moves: true, ..first },
            length,
            self.least,
        );
    }

    /// Covers some bytes, and gives their area.
    fn cover(&mut self, address: &Affine, length: i32) -> usize {
        for (index, area) in self.areas.iter_mut().enumerate() {
            for extent in &mut area.extents {
                if let Some(place) = extent.stream.place_of(address) {
                    extent.cover(place, length, self.least);
                    return index;
                }
            }
        }
        // A term that is not scaled is likely to be the array's address.
        let has_same_base = |extent: &Extent| {
            let mut multiples = extent.stream.start.multiples.iter();
            multiples.any(|&(term, factor)| factor == 1 && address.first.factor_of(term) == 1)
        };
        let related = self.areas.iter().position(|area| area.extents.iter().any(has_same_base));
        let index = related.unwrap_or_else(|| self.add_area());
        let Affine { first: start, step } = address.clone();
        let mut extent = Extent::empty(Stream { start, step, pace: 1 });
        extent.cover(Place { row: 0, moves: true, offset: 0 }, length, self.least);
        self.areas[index].extents.push(extent);
        index
    }

    /// Adds the accesses of some bundles. `reduce` simplifies each address by the equations.
    pub fn add(&mut self, notes: &Notes, reduce: impl Fn(&Affine) -> Affine) {
        for access in &notes.accesses {
            let (address, bytes) = (reduce(&access.address), access.width.bytes() as i32);
            let area = self.cover(&address, bytes);
            self.areas[area].floor = access.floor.max(self.areas[area].floor);
            add_remainder(self.alignments.entry(bytes).or_default(), &address, bytes);
        }
        for pair in &notes.bank_pairs {
            let [a, b] = pair.each_ref().map(&reduce);
            let mut areas = [self.cover(&a, 1), self.cover(&b, 1)];
            areas.sort_unstable();
            let out_of_turn = a.plus(-1, &b).offset(BANK_TURN);
            add_remainder(self.bank_pairs.entry(areas).or_default(), &out_of_turn, 2 * BANK_TURN);
        }
    }

    /// Notes a load whose value is used. `None` if it is sure to be among the results.
    pub fn read(&mut self, address: &Affine, length: i32, reading: Reading) -> Option<()> {
        let area = self.cover(address, length);
        let reading = if area == self.partials { reading } else { Reading::Apart };
        self.areas[area].reading = reading.max(self.areas[area].reading);
        (area != 0 || reading == Reading::Partials).then_some(())
    }
}

impl Extent {
    fn empty(stream: Stream) -> Extent {
        Extent { stream, first_row: i32::MAX, last_row: i32::MIN, offsets: [i32::MAX, i32::MIN] }
    }

    /// A place that moves is covered in every iteration from `least` up to the count.
    fn cover(&mut self, Place { row, moves, offset }: Place, length: i32, least: i32) {
        let earliest = if moves { row + self.stream.pace * least } else { row };
        self.first_row = self.first_row.min(earliest);
        self.last_row = self.last_row.max(earliest - self.stream.pace * least);
        self.offsets = [self.offsets[0].min(offset), self.offsets[1].max(offset + length)];
    }
}
