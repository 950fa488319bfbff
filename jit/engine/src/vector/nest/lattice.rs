//! The bytes that a nest accesses, and whether any lane could see another's.

use ipujit_isa::{Strided, gcd};
use ipujit_simd::streams::Access;
use std::ops::Range;

/// Items of one length at `start + row * row_stride + lane * lane_stride`.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub is_store: bool,
    start: i64,
    length: i64,
    lane_stride: i64,
    row_stride: i64,
    rows: i64,
}

/// A range, as far as it moves in some steps.
fn swept(range: Range<i64>, stride: i64, count: i64) -> Range<i64> {
    let travel = stride * (count - 1);
    range.start + travel.min(0)..range.end + travel.max(0)
}

impl Lattice {
    #[inline(always)]
    pub fn of_row(access: &Access, inputs: &[u64]) -> Lattice {
        let (stream, length) = (access.stream(inputs), access.length.into());
        Lattice {
            is_store: access.is_store,
            start: stream.start,
            length,
            lane_stride: stream.step,
            row_stride: 0,
            rows: 1,
        }
    }

    /// The access of some plans that share each of its steps equally, with a lane for each plan.
    pub fn of_columns(access: &Access, inputs: &[u64], rows: usize, columns: usize) -> Lattice {
        let first = Lattice::of_row(access, inputs);
        let row_stride = first.lane_stride;
        Lattice { lane_stride: row_stride / columns as i64, row_stride, rows: rows as i64, ..first }
    }

    /// Takes another row of the same access, if that is its next.
    #[inline(always)]
    pub fn extend(&mut self, row: Lattice) -> bool {
        let distance = row.start - self.start;
        let row_stride = if self.rows == 1 { distance } else { self.row_stride };
        let is_next = row.lane_stride == self.lane_stride && distance == self.rows * row_stride;
        if is_next {
            (self.row_stride, self.rows) = (row_stride, self.rows + 1);
        }
        is_next
    }

    /// From the first byte of lane 0 to its last.
    fn first_lane(&self) -> Range<i64> {
        swept(self.start..self.start + self.length, self.row_stride, self.rows)
    }

    fn hull(&self, lanes: i64) -> Range<i64> {
        swept(self.first_lane(), self.lane_stride, lanes)
    }

    /// A set that holds all its bytes. It has no others if the items touch along the shorter stride.
    pub fn bytes(&self, lanes: usize) -> Strided {
        let mut axes = [(self.lane_stride, lanes as i64), (self.row_stride, self.rows)];
        axes.sort_by_key(|axis| axis.0.abs());
        let [(near, count), (far, items)] = axes;
        let item = swept(self.start..self.start + self.length, near, count);
        Strided::new(item.start as u32, far as i32, (item.end - item.start) as u32, items as u32)
    }

    /// Whether no byte is in one lane of this and in another of that, as far as quick tests show. Two
    /// stores to fixed places may meet, since the last lane of the later one is left there, as in the guest.
    fn keeps_to_its_lanes(&self, other: &Lattice, lanes: i64) -> bool {
        if self.lane_stride != other.lane_stride {
            return false;
        }
        let stride = self.lane_stride.abs();
        let fit_in_a_stride =
            |a: Range<i64>, b: Range<i64>| a.end.max(b.end) - a.start.min(b.start) <= stride;
        // Each lane has a row of a matrix.
        if stride == 0 && self.is_store && other.is_store
            || fit_in_a_stride(self.first_lane(), other.first_lane())
        {
            return true;
        }
        // Each lane has a column.
        let [own, others] = [self, other].map(|it| it.row_stride.unsigned_abs() as u32);
        let period = i64::from(gcd(own, others));
        period > 0 && lanes * stride <= period && {
            let phase = (other.start - self.start).rem_euclid(period);
            [phase, phase - period]
                .into_iter()
                .any(|at| fit_in_a_stride(0..self.length, at..at + other.length))
        }
    }
}

/// Whether the lanes can run in any order. It gives up if that would take more tests than are allowed.
pub fn are_independent(lattices: &[Lattice], lanes: i64, most_tests: usize) -> bool {
    let stores = || lattices.iter().filter(|lattice| lattice.is_store);
    stores().count() * lattices.len() <= most_tests
        && stores().all(|store| {
            let written = store.hull(lanes);
            lattices.iter().all(|other| {
                let hull = other.hull(lanes);
                hull.end <= written.start
                    || written.end <= hull.start
                    || store.keeps_to_its_lanes(other, lanes)
            })
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LANES: i64 = 3;

    /// A bit for each byte of a lane.
    fn lane(lattice: &Lattice, lane: i64) -> u128 {
        let item = |row| {
            ((1_u128 << lattice.length) - 1)
                << (lattice.start + row * lattice.row_stride + lane * lattice.lane_stride)
        };
        (0..lattice.rows).map(item).fold(0, |all, item: u128| all | item)
    }

    fn lattices(is_store: bool) -> Vec<Lattice> {
        let mut all = Vec::new();
        for start in [54, 55, 56, 58, 62, 66] {
            for lane_stride in [-8, -2, 0, 1, 2, 4, 8] {
                for (row_stride, rows) in
                    [(0, 1), (0, 2), (2, 3), (-2, 4), (6, 3), (-12, 2), (12, 3), (11, 2)]
                {
                    all.extend([1, 2].map(|length| Lattice {
                        is_store,
                        start,
                        length,
                        lane_stride,
                        row_stride,
                        rows,
                    }));
                }
            }
        }
        all
    }

    #[test]
    fn lanes_that_are_called_independent_share_no_byte() {
        let (loads, mut close) = (lattices(false), 0);
        for store in lattices(true) {
            for load in loads.iter().filter(|load| store.keeps_to_its_lanes(load, LANES)) {
                for (a, b) in (0..LANES).flat_map(|a| (0..LANES).map(move |b| (a, b))) {
                    assert!(
                        a == b || lane(&store, a) & lane(load, b) == 0,
                        "{store:?} and {load:?}"
                    );
                }
                close += usize::from(lane(&store, 0) & lane(load, 0) != 0);
            }
        }
        assert!(close > 1000, "only {close} pairs work in place");
    }

    #[test]
    fn the_logged_bytes_hold_every_lane() {
        for lattice in lattices(true) {
            let logged = lattice
                .bytes(LANES as usize)
                .items()
                .flatten()
                .fold(0, |all: u128, byte| all | 1 << byte);
            assert!((0..LANES).all(|index| lane(&lattice, index) & !logged == 0), "{lattice:?}");
        }
    }
}
