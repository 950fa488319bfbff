//! Chooses the addresses of a vertex's state, tables and buffers.

use crate::{Demands, Error, Result};
use ipujit_isa::memory_map::{END, INTERLEAVED, banks_around};
use std::ops::Range;

/// Pipelined loops read up to this far beyond either end of a buffer.
const SLACK: u64 = 128;

/// Rows that are placed one after another.
pub(crate) struct Block<'a> {
    /// The size of each row in bytes.
    pub rows: Vec<u64>,
    /// What holds for each row.
    pub demands: Demands,
    /// Whether its pointers cannot reach high addresses.
    pub low: bool,
    /// The name of its field, if the class wants that in other banks than other such fields.
    pub constrained: Option<&'a str>,
}

/// How far a vertex's buffers are kept out of each other's banks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Banks {
    /// Only while there is room, and where the class says so: none of its accesses can conflict.
    Shared,
    /// Where the class says so.
    AsDeclared,
    /// Where the class says so, and everywhere while there is room.
    Own,
}

/// Which blocks share no bank.
#[derive(Clone, Copy, PartialEq)]
enum Apart {
    All,
    Constrained,
    None,
}

#[derive(Clone, Copy)]
struct Spacing {
    block_alignment: u64,
    row_alignment: u64,
    gap: u64,
}

/// Host vector loads are fastest on whole cache lines, and the gap keeps buffers whose size is a
/// power of two out of each other's cache sets.
const ROOMY: Spacing = Spacing { block_alignment: 64, row_alignment: 64, gap: 128 };
const CLOSE_ROWS: Spacing = Spacing { row_alignment: 1, ..ROOMY };
const CLOSE: Spacing = Spacing { block_alignment: 8, row_alignment: 1, gap: 0 };
const PACKED: Spacing = Spacing { block_alignment: 1, ..CLOSE };

impl Banks {
    /// The ways to place a vertex, from the best to the tightest.
    fn ways(self) -> impl Iterator<Item = (Apart, Spacing)> {
        let spacings = |apart| [ROOMY, CLOSE_ROWS, CLOSE, PACKED].map(|spacing| (apart, spacing));
        let choices: &[Apart] = match self {
            Banks::Shared => &[Apart::Constrained, Apart::None],
            Banks::AsDeclared => &[Apart::Constrained],
            Banks::Own => &[Apart::All, Apart::Constrained],
        };
        choices.iter().copied().flat_map(spacings)
    }
}

/// Where a block is.
#[derive(Clone, Default)]
pub(crate) struct Placed {
    pub start: u32,
    pub rows: Vec<u32>,
}

/// Places the blocks as roomily as they fit, and gives the first address that is still free.
pub(crate) fn place(
    blocks: &[Block],
    free: Range<u32>,
    banks: Banks,
) -> Result<(Vec<Placed>, u32)> {
    for (apart, spacing) in banks.ways() {
        let (placed, end) = spread(blocks, free.start, apart, spacing);
        if end <= free.end.into() {
            return Ok((placed, end as u32));
        }
    }
    let needs = |apart| spread(blocks, free.start, apart, PACKED).1 - u64::from(free.start);
    let (needed, free) = (needs(Apart::None), free.len() as u32);
    if needed > free.into() {
        return Err(Error::DoesNotFit { needed, free });
    }
    let mut fields: Vec<_> =
        blocks.iter().filter_map(|it| it.constrained.map(String::from)).collect();
    fields.dedup();
    Err(Error::DoesNotFitApart { fields, needed: needs(Apart::Constrained), free })
}

/// Addresses are only of use if the end, which is returned too, is within memory.
fn spread(blocks: &[Block], start: u32, apart: Apart, spacing: Spacing) -> (Vec<Placed>, u64) {
    let mut order: Vec<usize> = (0..blocks.len()).collect();
    order.sort_by_key(|&index| (blocks[index].demands.interleaved, !blocks[index].low));
    let mut placed = vec![Placed::default(); blocks.len()];
    let mut next = u64::from(start);
    // The first address that shares no bank with what must be kept apart, and whose that last was.
    let (mut unshared, mut owner) = (if apart == Apart::All { past_banks(next) } else { 0 }, None);
    for index in order {
        let Block { ref rows, demands, constrained, .. } = blocks[index];
        if demands.interleaved {
            next = next.max(INTERLEAVED.into());
        }
        let is_apart = apart == Apart::All || apart == Apart::Constrained && constrained.is_some();
        if is_apart && (apart == Apart::All || constrained != owner) {
            next = next.max(unshared);
        }
        let alignment = u64::from(demands.alignment);
        next = next.next_multiple_of(alignment.max(spacing.block_alignment));
        placed[index].start = next as u32;
        for size in rows {
            next = next.next_multiple_of(alignment.max(spacing.row_alignment));
            placed[index].rows.push(next as u32);
            next += size;
        }
        if is_apart {
            // Going on from the same place in a page keeps to other sets of the host's cache.
            let lead = if spacing.gap > 0 { next % 4096 } else { 0 };
            (unshared, owner) = (past_banks(next + SLACK) + SLACK + lead, constrained);
        }
        next += spacing.gap;
    }
    (placed, next - spacing.gap + SLACK)
}

/// The first address that shares no bank with any below `end`.
fn past_banks(end: u64) -> u64 {
    if end > END.into() { end } else { banks_around(end as u32 - 1).end.into() }
}
