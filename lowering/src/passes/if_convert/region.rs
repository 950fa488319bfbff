//! The shape of a loop's body.

use crate::ir::loops::Loop;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A set of the body's blocks, with a bit for each.
type Set = u128;

/// A loop, with any loops inside it.
pub struct Region<'a> {
    pub dominators: &'a Dominators,
    pub header: Block,
    /// For each block, the first that every path from it reaches, of the paths that stay in the loop.
    joins: FxHashMap<Block, Block>,
}

impl<'a> Region<'a> {
    /// `None` if the loop is very large.
    pub fn of(function: &Function, dominators: &'a Dominators, body: &Loop) -> Option<Self> {
        let Loop { header, ref blocks, .. } = *body;
        if blocks.len() > Set::BITS as usize {
            return None;
        }
        let index_of: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        // The blocks that are sure to come after each. The iteration ends at the header, which is
        // first.
        let mut after = vec![Set::MAX; blocks.len()];
        let from =
            |after: &[Set], index: usize| if index == 0 { 1 } else { after[index] | 1 << index };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &block) in blocks.iter().enumerate().rev() {
                let next =
                    function.blocks[block].end.edges().iter().filter_map(|e| index_of.get(&e.to));
                let common = next.fold(Set::MAX, |common, &next| common & from(&after, next));
                changed |= std::mem::replace(&mut after[index], common) != common;
            }
        }
        let join = |index: usize| {
            let first = (0..blocks.len()).find(|&other| from(&after, other) == after[index]);
            (blocks[index], blocks[first.expect("what must follow a block is a chain")])
        };
        Some(Region { dominators, header, joins: (0..blocks.len()).map(join).collect() })
    }

    pub fn contains(&self, block: Block) -> bool {
        self.joins.contains_key(&block)
    }

    /// Where the arms of a block's branch meet.
    pub fn join(&self, block: Block) -> Block {
        self.joins[&block]
    }

    /// Whether every iteration takes the same path.
    pub fn is_one_path(&self, function: &Function) -> bool {
        self.joins.keys().all(|&block| {
            function.blocks[block].end.edges().iter().filter(|e| self.contains(e.to)).count() == 1
        })
    }

    /// Whether it loads through a base that it stores through.
    pub fn reloads(&self, function: &Function) -> bool {
        let (mut loaded, mut stored) = (FxHashSet::default(), FxHashSet::default());
        for inst in self.joins.keys().flat_map(|&block| &function.blocks[block].insts) {
            match *inst {
                Inst::Store(address, ..) => stored.insert(address.base),
                Inst::Define(value) if let Def::Load(address, _) = function.values.def(value) => {
                    loaded.insert(address.base)
                }
                _ => false,
            };
        }
        !loaded.is_disjoint(&stored)
    }
}
