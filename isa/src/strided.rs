//! Sets of bytes that a loop accesses.

use std::ops::Range;

/// Equally spaced items of one length, in tile memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Strided {
    start: u32,
    /// At least one. It is more than the length unless there is only one item.
    stride: u32,
    length: u32,
    count: u32,
}

impl Strided {
    /// `count` items of `length` bytes, the first at `start` and each `stride` after the last.
    /// Items that touch become one, and all are kept in order of address.
    #[inline]
    pub fn new(start: u32, stride: i32, length: u32, count: u32) -> Strided {
        if count == 0 || length == 0 {
            return Strided { start, stride: 1, length: 0, count: 0 };
        }
        let reach = stride.unsigned_abs() * (count - 1);
        let start = if stride < 0 { start - reach } else { start };
        if count == 1 || stride.unsigned_abs() <= length {
            return Strided { start, stride: 1, length: reach + length, count: 1 };
        }
        Strided { start, stride: stride.unsigned_abs(), length, count }
    }

    /// Adjacent bytes.
    #[inline]
    pub fn dense(start: u32, length: u32) -> Strided {
        Strided::new(start, 0, length, 1)
    }

    /// The least address, the stride, the length and the count.
    #[inline]
    pub fn parts(self) -> [u32; 4] {
        [self.start, self.stride, self.length, self.count]
    }

    /// From its first byte to its last.
    #[inline]
    pub fn hull(self) -> Range<u32> {
        self.start..self.start + self.stride * self.count.saturating_sub(1) + self.length
    }

    /// The items, in order of address.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Range<u32>> {
        self.items_from(0)
    }

    #[inline]
    fn items_from(self, first: u32) -> impl Iterator<Item = Range<u32>> {
        let starts = (first..self.count).map(move |index| self.start + index * self.stride);
        starts.map(move |start| start..start + self.length)
    }

    /// The items that have a byte in a range.
    fn items_in(self, range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let past_first = range.start.checked_sub(self.start + self.length);
        let first = past_first.map_or(0, |distance| distance / self.stride + 1);
        self.items_from(first).take_while(move |item| item.start < range.end)
    }

    /// Whether no byte is in both.
    #[inline]
    pub fn is_apart_from(self, other: Strided) -> bool {
        let (ours, theirs) = (self.hull(), other.hull());
        ours.start.max(theirs.start) >= ours.end.min(theirs.end) || !self.meets(other)
    }

    fn meets(self, other: Strided) -> bool {
        let (coarse, fine) =
            if self.stride >= other.stride { (self, other) } else { (other, self) };
        // Within the hull only an item's residue matters, and the residues come round.
        let period = fine.stride / gcd(coarse.stride, fine.stride);
        let mut candidates = coarse.items_in(fine.hull()).take(period as usize);
        candidates.any(|item| fine.items_in(item).next().is_some())
    }
}

/// The greatest common divisor of two strides.
pub fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::Strided;

    #[test]
    fn sets_are_apart_exactly_when_they_share_no_byte() {
        let mut sets = Vec::new();
        for start in 48..58 {
            for stride in [-9, -4, 0, 2, 3, 4, 6, 7, 10, 12] {
                for (length, count) in [(1, 0), (1, 6), (2, 1), (2, 5), (3, 2), (4, 4)] {
                    let item = |index| ((1_u128 << length) - 1) << (start + stride * index);
                    let bytes: u128 = (0..count).map(item).fold(0, |all, item: u128| all | item);
                    sets.push((Strided::new(start as u32, stride, length, count as u32), bytes));
                }
            }
        }
        for &(a, a_bytes) in &sets {
            assert_eq!(a.items().flatten().map(|byte| 1 << byte).sum::<u128>(), a_bytes, "{a:?}");
            for &(b, b_bytes) in &sets {
                assert_eq!(a.is_apart_from(b), a_bytes & b_bytes == 0, "{a:?} and {b:?}");
            }
        }
    }
}
