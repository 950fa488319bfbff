//! Finding loops.

use crate::ir::{Block, Dominators};
use rustc_hash::FxHashSet;

/// The edges that come back to a block from those that it dominates.
pub fn back_edges(dominators: &Dominators, header: Block) -> impl Iterator<Item = (Block, usize)> {
    let sources = dominators.predecessors[header].iter().copied();
    sources.filter(move |&(from, _)| dominators.dominates(header, from))
}

/// The blocks of the loop that a block heads, unless there is none or one of them is refused.
/// `accept` sees each but the header.
pub fn body(
    dominators: &Dominators,
    header: Block,
    mut accept: impl FnMut(Block) -> bool,
) -> Option<FxHashSet<Block>> {
    let mut work: Vec<_> = back_edges(dominators, header).map(|(from, _)| from).collect();
    let mut body = work.first().map(|_| FxHashSet::from_iter([header]))?;
    while let Some(block) = work.pop() {
        if body.insert(block) {
            accept(block).then_some(())?;
            work.extend(dominators.predecessors[block].iter().map(|&(from, _)| from));
        }
    }
    Some(body)
}

/// The blocks of the loop that a block heads, unless there is none or it holds another.
pub fn innermost(dominators: &Dominators, header: Block) -> Option<FxHashSet<Block>> {
    body(dominators, header, |block| back_edges(dominators, block).next().is_none())
}
