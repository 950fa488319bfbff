//! Compares what a vertex gave with a reference.

use super::launch::{BUDGET, Buffer};
use super::{Case, Tolerance, round, values};
use ipujit::machine::Launch;
use ipujit::vertex::Direction;
use ipujit::{Array, Stop, Tile};
use std::ops::Range;

/// A launch on which the engines agreed.
#[must_use]
pub struct Run<'a> {
    pub(crate) case: &'a Case<'a>,
    pub launch: Launch,
    /// The tile as it was launched.
    pub before: Tile,
    /// The tile now.
    pub tile: Tile,
    pub stop: Stop,
    pub(crate) buffers: Vec<Buffer>,
}

impl Run<'_> {
    /// The elements of a field, row after row.
    pub fn array(&self, field: &str) -> Array<'static> {
        self.array_in(&self.tile, field)
    }

    /// Those that it had at the launch.
    pub fn initial(&self, field: &str) -> Array<'static> {
        self.array_in(&self.before, field)
    }

    fn array_in(&self, tile: &Tile, field: &str) -> Array<'static> {
        let found = self.buffers.iter().find(|buffer| buffer.name == field);
        let buffer = found.unwrap_or_else(|| self.case.fail(format!("there is no `{field}`")));
        let pieces = buffer.pieces.iter().map(|piece| tile.read(piece.start, piece.len()));
        let bytes = self.case.succeed(pieces.collect::<Result<Vec<_>, _>>()).concat();
        self.case.succeed(Array::from_bytes(
            buffer.element,
            bytes.len() / buffer.element.size(),
            bytes,
        ))
    }

    /// The same, as numbers.
    pub fn values(&self, field: &str) -> Vec<f64> {
        values(&self.array(field))
    }

    /// The addresses that the vertex both reads and writes.
    pub fn in_out(&self) -> impl Iterator<Item = &Range<u32>> {
        let both = self.buffers.iter().filter(|buffer| buffer.direction == Direction::InOut);
        both.flat_map(|buffer| &buffer.pieces)
    }

    /// Launches it again on another tile, and demands that the engines agree and that each field
    /// ends as it did the first time.
    pub fn repeat_on(&self, tile: &mut Tile) {
        tile.launch(self.launch);
        let stop = self.case.succeed(tile.verify(BUDGET));
        self.case.check(stop == self.stop, || format!("a later launch stops with {stop:?}"));
        for Buffer { name, .. } in &self.buffers {
            let is_same = self.array_in(tile, name).bytes() == self.array(name).bytes();
            self.case.check(is_same, || format!("a later launch gives another `{name}`"));
        }
    }

    /// Whether any of these bytes has changed since the launch.
    pub fn has_changed(&self, addresses: Range<u32>) -> bool {
        let [old, new] = [&self.before, &self.tile]
            .map(|tile| self.case.succeed(tile.read(addresses.start, addresses.len())));
        old != new
    }

    /// Demands these numbers, each rounded to the field's type.
    pub fn expect(&self, field: &str, expected: &[f64], tolerance: Tolerance) {
        let difference = self.difference(field, expected, tolerance);
        self.case.check(difference.is_none(), || difference.unwrap_or_default());
    }

    /// Demands these very bits.
    pub fn expect_bits<'b>(&self, field: &str, expected: impl Into<Array<'b>>) {
        let (found, expected) = (self.array(field), expected.into());
        self.case.check(found.bytes() == expected.bytes(), || {
            let size = found.element().size();
            let pairs = found.bytes().chunks(size).zip(expected.bytes().chunks(size));
            match pairs.enumerate().find(|(_, (found, expected))| found != expected) {
                Some((index, (found, expected))) => {
                    format!("the bytes of {field}[{index}] are {found:02x?}, not {expected:02x?}")
                }
                None => format!("`{field}` has {} elements, not {}", found.len(), expected.len()),
            }
        });
    }

    /// Describes how a field departs from these numbers, if it does.
    pub fn difference(
        &self,
        field: &str,
        expected: &[f64],
        tolerance: Tolerance,
    ) -> Option<String> {
        let array = self.array(field);
        let (found, length) = (values(&array), expected.len());
        if found.len() != length {
            return Some(format!("`{field}` has {} elements, not {length}", found.len()));
        }
        let expected = |index: usize| round(array.element(), expected[index]);
        let mut wrong =
            (0..length).filter(|&index| !tolerance.admits(found[index], expected(index)));
        let first = wrong.next()?;
        Some(format!(
            "{field}[{first}] is {:?}, not {:?} ({tolerance:?}); {} of {length} differ",
            found[first],
            expected(first),
            wrong.count() + 1
        ))
    }
}
