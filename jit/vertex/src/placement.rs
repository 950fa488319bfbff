//! Chooses the addresses of a vertex's state, tables and buffers.

use crate::{Demands, Error, Field, Result};
use ipujit_isa::memory_map::{BANK, END, INTERLEAVED, SIZE, banks_around};
use std::ops::Range;

/// Pipelined loops read up to this far beyond either end of a buffer.
const SLACK: u64 = 128;

/// Rows that are placed one after another.
pub(crate) struct Block<'a> {
    /// The size of each row in bytes.
    pub rows: Vec<u64>,
    /// What holds for each row.
    pub demands: Demands,
    /// The highest address at which a row may start, if there is one.
    pub highest: Option<u32>,
    /// Whose elements or table it is. The state has no field.
    pub field: Option<&'a Field>,
    /// Whether it holds elements, and not pointers.
    pub is_buffer: bool,
}

impl Block<'_> {
    pub fn size(&self) -> u64 {
        self.rows.iter().sum()
    }

    /// The name of its field, if the class wants that in other banks than other such fields.
    fn constrained(&self) -> Option<&str> {
        self.field.filter(|field| field.own_banks).map(|field| &*field.name)
    }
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

/// What follows each row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arrangement {
    /// Whatever is fastest.
    Usual,
    /// A gap, while there is room, so that an access past its end reaches no other row.
    Gapped,
    /// What would usually come before it.
    Reversed,
}

/// Blocks of different owners share no bank. One with no owner may share any.
#[derive(Clone, Copy, PartialEq)]
enum Owner<'a> {
    Program,
    Field(&'a str),
    Block(usize),
}

/// Which things share no bank.
#[derive(Clone, Copy)]
enum Apart {
    /// All blocks, and the program's data.
    All,
    /// The fields that the class names, and this many of the smallest other buffers.
    Constrained(usize),
    None,
}

#[derive(Clone, Copy)]
enum Order {
    Declared,
    /// Blocks that may share banks fill the gaps between those that may not.
    Filling,
}

#[derive(Clone, Copy)]
struct Spacing {
    block_alignment: u64,
    row_alignment: u64,
    block_gap: u64,
    row_gap: u64,
}

/// Host vector loads are fastest on whole cache lines, and the gap keeps buffers whose size is a
/// power of two out of each other's cache sets.
const ROOMY: Spacing =
    Spacing { block_alignment: 64, row_alignment: 64, block_gap: 128, row_gap: 0 };
const CLOSE_ROWS: Spacing = Spacing { row_alignment: 1, ..ROOMY };
const CLOSE: Spacing = Spacing { block_alignment: 8, block_gap: 0, ..CLOSE_ROWS };
const PACKED: Spacing = Spacing { block_alignment: 1, ..CLOSE };
const WIDE_GAPS: Spacing = Spacing { row_gap: 64, ..ROOMY };
const NARROW_GAPS: Spacing = Spacing { block_gap: 8, row_gap: 8, ..CLOSE };

/// Where a block is.
#[derive(Clone, Default)]
pub(crate) struct Placed {
    pub start: u32,
    pub rows: Vec<u32>,
}

/// Where all blocks are. Addresses are only of use if the end is within memory.
pub(crate) struct Placement {
    pub blocks: Vec<Placed>,
    /// The first address that is still free.
    pub end: u64,
    /// Whether a gap was left after every row.
    pub has_gaps: bool,
}

/// Places the blocks as roomily as they fit. The first is the state.
pub(crate) fn place(
    blocks: &[Block],
    free: Range<u32>,
    banks: Banks,
    arrangement: Arrangement,
) -> Result<Placement> {
    let is_reversed = arrangement == Arrangement::Reversed;
    let job = Job { blocks, start: free.start.into(), is_reversed };
    let gapped: &[_] =
        if arrangement == Arrangement::Gapped { &[WIDE_GAPS, NARROW_GAPS] } else { &[] };
    for apart in job.separations(banks) {
        let owners = job.owners(apart);
        for spacings in [gapped, &[ROOMY, CLOSE_ROWS, CLOSE, PACKED]] {
            for order in [Order::Declared, Order::Filling] {
                for &spacing in spacings {
                    let placement = job.spread(apart, &owners, order, spacing);
                    if placement.end <= free.end.into() && job.too_high(&placement).is_none() {
                        return Ok(placement);
                    }
                }
            }
        }
    }
    Err(job.refusal(banks, free.len() as u32))
}

struct Job<'a> {
    blocks: &'a [Block<'a>],
    start: u64,
    is_reversed: bool,
}

impl<'a> Job<'a> {
    /// What to keep apart, from the most to the least.
    fn separations(&self, banks: Banks) -> impl Iterator<Item = Apart> {
        let others = match banks {
            Banks::Own => self.unconstrained_buffers().count().min((SIZE / BANK) as usize),
            _ => 0,
        };
        let (all, none) = (banks == Banks::Own, banks == Banks::Shared);
        let some = (0..=others).rev().map(Apart::Constrained);
        all.then_some(Apart::All).into_iter().chain(some).chain(none.then_some(Apart::None))
    }

    fn unconstrained_buffers(&self) -> impl Iterator<Item = usize> {
        (0..self.blocks.len())
            .filter(|&index| self.blocks[index].is_buffer)
            .filter(|&index| self.blocks[index].constrained().is_none())
    }

    fn owners(&self, apart: Apart) -> Vec<Option<Owner<'a>>> {
        let count = match apart {
            Apart::All => return (0..self.blocks.len()).map(Owner::Block).map(Some).collect(),
            Apart::None => return vec![None; self.blocks.len()],
            Apart::Constrained(count) => count,
        };
        let mut owners: Vec<_> =
            self.blocks.iter().map(|block| block.constrained().map(Owner::Field)).collect();
        if count > 0 {
            // A large buffer shares only its ends, and keeps its two neighbours apart.
            let mut others: Vec<_> = self.unconstrained_buffers().collect();
            others.sort_by_cached_key(|&index| self.blocks[index].size());
            others[..count].iter().for_each(|&index| owners[index] = Some(Owner::Block(index)));
        }
        owners
    }

    fn spread(
        &self,
        apart: Apart,
        owners: &[Option<Owner<'a>>],
        order: Order,
        spacing: Spacing,
    ) -> Placement {
        let (blocks, next) = (self.blocks, self.start);
        let unshared = if let Apart::All = apart { past_banks(next) } else { 0 };
        let placed = vec![Placed::default(); blocks.len()];
        let last = Owner::Program;
        let mut cursor = Cursor { job: self, owners, spacing, placed, next, unshared, last };
        let mut indices: Vec<usize> = (0..blocks.len()).collect();
        if self.is_reversed {
            indices[1..].reverse();
        }
        let zone = |index: usize| {
            (blocks[index].highest.unwrap_or(END), blocks[index].demands.interleaved)
        };
        match order {
            Order::Declared => {
                indices.sort_by_key(|&at| {
                    (blocks[at].demands.interleaved, blocks[at].highest.is_none())
                });
                indices.into_iter().for_each(|index| cursor.put(index));
            }
            Order::Filling => {
                indices.sort_by_cached_key(|&index| (zone(index), blocks[index].size()));
                indices.chunk_by(|&a, &b| zone(a) == zone(b)).for_each(|zone| cursor.fill(zone));
            }
        }
        let end = cursor.next - spacing.block_gap + SLACK;
        Placement { blocks: cursor.placed, end, has_gaps: spacing.row_gap > 0 }
    }

    /// The refusal of a block that lies higher than it may, if any does.
    fn too_high(&self, placement: &Placement) -> Option<Error> {
        self.blocks.iter().zip(&placement.blocks).find_map(|(block, placed)| {
            let (highest, field) = block.highest.zip(block.field)?;
            let (name, address) = (&field.name, placed.rows.iter().find(|&&row| row > highest)?);
            Some(Error::Unencodable(format!(
                "`{name}` would lie at {address:#x}, and its class allows at most {highest:#x}"
            )))
        })
    }

    /// Why even the tightest way fails.
    fn refusal(&self, banks: Banks, free: u32) -> Error {
        let tightest = |apart| {
            let spread = |order| self.spread(apart, &self.owners(apart), order, PACKED);
            let [declared, filling] = [Order::Declared, Order::Filling].map(spread);
            let placement = std::cmp::min_by_key(filling, declared, |placement| placement.end);
            (placement.end - self.start, placement)
        };
        let (mut needed, mut placement) = tightest(Apart::None);
        if needed > free.into() {
            return Error::DoesNotFit { needed, free };
        }
        if banks != Banks::Shared {
            (needed, placement) = tightest(Apart::Constrained(0));
        }
        let mut fields: Vec<_> =
            self.blocks.iter().filter_map(|it| it.constrained().map(String::from)).collect();
        fields.dedup();
        let too_high = self.too_high(&placement).filter(|_| needed <= free.into());
        too_high.unwrap_or(Error::DoesNotFitApart { fields, needed, free })
    }
}

/// Puts blocks at rising addresses.
struct Cursor<'a> {
    job: &'a Job<'a>,
    owners: &'a [Option<Owner<'a>>],
    spacing: Spacing,
    placed: Vec<Placed>,
    next: u64,
    /// The first address that shares no bank with any owner's blocks.
    unshared: u64,
    /// The owner whose block is highest.
    last: Owner<'a>,
}

impl Cursor<'_> {
    /// The bytes that would go unused to keep a block apart, if it came next.
    fn gap_before(&self, index: usize) -> u64 {
        let is_apart = self.owners[index].is_some_and(|owner| owner != self.last);
        if is_apart { self.unshared.saturating_sub(self.next) } else { 0 }
    }

    fn put(&mut self, index: usize) {
        let (Block { rows, demands, .. }, spacing) = (&self.job.blocks[index], self.spacing);
        let mut next = self.next + self.gap_before(index);
        if demands.interleaved {
            next = next.max(INTERLEAVED.into());
        }
        let alignment = u64::from(demands.alignment);
        next = next.next_multiple_of(alignment.max(spacing.block_alignment));
        let mut placed = Placed { start: next as u32, rows: vec![0; rows.len()] };
        for turn in 0..rows.len() {
            let row = if self.job.is_reversed { rows.len() - 1 - turn } else { turn };
            next += if turn > 0 { spacing.row_gap } else { 0 };
            next = next.next_multiple_of(alignment.max(spacing.row_alignment));
            placed.rows[row] = next as u32;
            next += rows[row];
        }
        if let Some(owner) = self.owners[index] {
            // Going on from the same place in a page keeps to other sets of the host's cache.
            let lead = if spacing.block_gap == ROOMY.block_gap { next % 4096 } else { 0 };
            (self.unshared, self.last) = (past_banks(next + SLACK) + SLACK + lead, owner);
        }
        (self.placed[index], self.next) = (placed, next + spacing.block_gap);
    }

    /// Puts blocks, which come smallest first, in an order that leaves little unused.
    fn fill(&mut self, indices: &[usize]) {
        let (owned, mut fillers): (Vec<usize>, Vec<usize>) =
            indices.iter().partition(|&&index| self.owners[index].is_some());
        for index in owned {
            while let (gap @ 1.., Some(largest)) =
                (self.gap_before(index), fillers.len().checked_sub(1))
            {
                let enough = fillers.partition_point(|&at| self.job.blocks[at].size() < gap);
                self.put(fillers.remove(enough.min(largest)));
            }
            self.put(index);
        }
        fillers.into_iter().for_each(|index| self.put(index));
    }
}

/// The first address that shares no bank with any below `end`.
fn past_banks(end: u64) -> u64 {
    if end > END.into() { end } else { banks_around(end as u32 - 1).end.into() }
}
