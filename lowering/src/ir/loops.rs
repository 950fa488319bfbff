//! Finding loops.

use crate::ir::{Block, Dominators};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// Only this many of the innermost levels of a nest count as loops. The outer ones go round too
/// seldom to gain from any pass, and a block is then in few loops, which keeps each pass linear.
const MAX_HEIGHT: u32 = 8;

/// A natural loop.
pub struct Loop {
    /// The block that dominates the rest.
    pub header: Block,
    /// In reverse postorder, so the header is first.
    pub blocks: Vec<Block>,
    /// Whether it holds no other loop.
    pub is_innermost: bool,
    members: FxHashSet<Block>,
}

impl Loop {
    /// Whether a block is in it, or in a loop that it holds.
    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }
}

/// The edges that come back to a block from those that it dominates.
pub fn back_edges(dominators: &Dominators, header: Block) -> impl Iterator<Item = (Block, usize)> {
    let sources = dominators.predecessors[header].iter().copied();
    sources.filter(move |&(from, _)| dominators.dominates(header, from))
}

/// A function's loops, each before those that it holds.
pub fn find(dominators: &Dominators) -> Vec<Loop> {
    // For each block, the number of levels in the outermost loop round it that has been found.
    let mut heights = SecondaryMap::<Block, u32>::new();
    let mut loops = Vec::new();
    for &header in dominators.order.iter().rev() {
        let mut work: Vec<_> = back_edges(dominators, header).map(|(from, _)| from).collect();
        if work.is_empty() {
            continue;
        }
        let (mut members, mut height) = (FxHashSet::from_iter([header]), 1);
        while let Some(block) = work.pop().filter(|_| height <= MAX_HEIGHT) {
            if members.insert(block) {
                height = height.max(heights[block] + 1);
                work.extend(dominators.predecessors[block].iter().map(|&(from, _)| from));
            }
        }
        for &block in &members {
            heights[block] = height;
        }
        if height <= MAX_HEIGHT {
            let mut blocks: Vec<_> = members.iter().copied().collect();
            blocks.sort_unstable_by_key(|&block| dominators.position(block));
            loops.push(Loop { header, blocks, is_innermost: height == 1, members });
        }
    }
    loops.reverse();
    loops
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Function;

    #[test]
    fn only_the_inner_levels_of_a_deep_nest_are_loops() {
        const DEPTH: usize = 500;
        // The entry, the headers from the outside in, the latches from the inside out, and the end.
        let successors = (0..=2 * DEPTH + 1).map(|block| match block {
            _ if block <= DEPTH => vec![block + 1],
            _ if block <= 2 * DEPTH => vec![2 * DEPTH + 1 - block, block + 1],
            _ => vec![],
        });
        let function = Function::of_shape(&successors.collect::<Vec<_>>());
        let loops = find(&Dominators::of(&function));
        let found: Vec<_> = loops.iter().map(|it| (it.blocks.len(), it.is_innermost)).collect();
        assert_eq!(found, [16, 14, 12, 10, 8, 6, 4, 2].map(|blocks| (blocks, blocks == 2)));
    }
}
