//! What is known of a vector's words, as unsigned numbers.
//!
//! Positive floats are in the order of their bits. So a range can show that a float is finite, or so
//! large that nothing near it needs flushing.

use super::Graph;
use super::node::Lane::Word;
use super::node::{Binary, Node, Shift, Test, Unary, Vector};

/// The least and the greatest that any word can be.
pub(super) type Range = [u32; 2];

const ANY: Range = [0, u32::MAX];
const LARGEST_FLOAT: u32 = f32::MAX.to_bits();
/// 2^-101. A denormal is under a quarter of its last place. Any float that is not under half of it is
/// a multiple of 2^-125.
const SWAMPING: u32 = (127 - 101) << 23;

impl Graph {
    /// The range of a node whose operands have theirs.
    pub(super) fn range_of(&self, node: Node) -> Range {
        let range = |vector: Vector| self.ranges[vector];
        match node {
            Node::Literal(words) => {
                words.map(|word| [word; 2]).into_iter().fold([u32::MAX, 0], hull)
            }
            Node::Unary(Unary::Shift(Shift::Right, count), a) => range(a).map(|end| end >> count),
            Node::Binary(op, a, b) => of_binary(op, range(a), range(b)).unwrap_or(ANY),
            // Any other test mixes the halves of words.
            Node::Blend(
                Test::Equal(Word) | Test::Less(Word) | Test::Below(Word) | Test::Disjoint(Word),
                [_, _, yes, no],
            ) => hull(range(yes), range(no)),
            _ => ANY,
        }
    }

    /// Whether the sum and the difference of two floats are the same with no flushing, and are no NaN.
    pub(super) fn sum_is_plain(&self, [a, b]: [Vector; 2]) -> bool {
        let [least, greatest] = [0, 1].map(|end| self.ranges[a][end].max(self.ranges[b][end]));
        least >= SWAMPING && greatest <= LARGEST_FLOAT
    }
}

fn hull(a: Range, b: Range) -> Range {
    [a[0].min(b[0]), a[1].max(b[1])]
}

fn of_binary(op: Binary, a: Range, b: Range) -> Option<Range> {
    let greatest = a[1].max(b[1]);
    let is_unsigned = greatest <= i32::MAX.cast_unsigned();
    Some(match op {
        Binary::And => [0, a[1].min(b[1])],
        Binary::NotAnd => [0, b[1]],
        Binary::Or => [a[0].max(b[0]), a[1].checked_add(b[1])?],
        Binary::Add => [a[0].checked_add(b[0])?, a[1].checked_add(b[1])?],
        Binary::Sub(Word) => [a[0].checked_sub(b[1])?, a[1] - b[0]],
        Binary::Min(Word) if is_unsigned => [a[0].min(b[0]), a[1].min(b[1])],
        Binary::Max(Word) if is_unsigned => [a[0].max(b[0]), greatest],
        // The sum is at most twice the greater, whose exponent is then one more.
        Binary::FloatAdd if greatest <= LARGEST_FLOAT => [a[0].max(b[0]), greatest + (1 << 23)],
        _ => return None,
    })
}
