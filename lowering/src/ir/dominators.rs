//! Block order, predecessors and dominance.

use super::{Block, Function};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// The shape of a function's reachable blocks.
pub struct Dominators {
    /// The blocks in reverse postorder, so each comes after those that dominate it.
    pub order: Vec<Block>,
    /// For each block, the source of each edge into it, and which of that block's edges it is.
    pub predecessors: SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>,
    position: SecondaryMap<Block, usize>,
    /// The position of each position's immediate dominator.
    parent: Vec<usize>,
}

impl Dominators {
    /// Analyses a function, by the method of Cooper, Harvey and Kennedy.
    pub fn of(function: &Function) -> Dominators {
        let order = reverse_postorder(function);
        let mut position = SecondaryMap::with_default(usize::MAX);
        let mut predecessors = SecondaryMap::<Block, SmallVec<_>>::new();
        for (index, &block) in order.iter().enumerate() {
            position[block] = index;
            for (which, edge) in function.blocks[block].end.edges().iter().enumerate() {
                predecessors[edge.to].push((block, which));
            }
        }
        let mut parent = vec![usize::MAX; order.len()];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &block) in order.iter().enumerate().skip(1) {
                let sources = predecessors[block].iter().map(|&(source, _)| position[source]);
                let common = sources.filter(|&source| parent[source] != usize::MAX).reduce(
                    |mut a, mut b| {
                        while a != b {
                            (a, b) = (parent[a.max(b)], a.min(b));
                        }
                        a
                    },
                );
                let common = common.expect("some predecessor comes earlier in the order");
                changed |= std::mem::replace(&mut parent[index], common) != common;
            }
        }
        Dominators { order, predecessors, position, parent }
    }

    /// The nearest other block that every path to this one goes through. The entry is its own.
    pub fn parent(&self, block: Block) -> Block {
        self.order[self.parent[self.position[block]]]
    }

    /// Whether every path to `block` goes through `dominator`, which may be the block itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (wanted, mut at) = (self.position[dominator], self.position[block]);
        while at > wanted {
            at = self.parent[at];
        }
        at == wanted
    }
}

fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut order = Vec::new();
    let mut stack = vec![(Function::ENTRY, function.blocks[Function::ENTRY].end.edges().iter())];
    seen[Function::ENTRY] = true;
    while let Some((block, edges)) = stack.last_mut() {
        match edges.next() {
            Some(edge) if seen[edge.to] => {}
            Some(edge) => {
                seen[edge.to] = true;
                stack.push((edge.to, function.blocks[edge.to].end.edges().iter()));
            }
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
