//! Block order, predecessors and dominance.

use super::{Block, Function};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::ops::Range;

type Predecessors = SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>;

/// The shape of a function's reachable blocks.
pub struct Dominators {
    /// The blocks in reverse postorder, so each comes after those that dominate it.
    pub order: Vec<Block>,
    /// For each block, the source of each edge into it, and which of that block's edges it is.
    pub predecessors: Predecessors,
    position: SecondaryMap<Block, usize>,
    parent: SecondaryMap<Block, Block>,
    /// The numbers that a preorder of the tree gives a block and all that it dominates.
    subtree: SecondaryMap<Block, Range<usize>>,
}

impl Dominators {
    /// Analyses a function.
    pub fn of(function: &Function) -> Dominators {
        let search = Search::of(function);
        let order: Vec<_> = search.postorder.iter().rev().copied().collect();
        let mut position = SecondaryMap::with_default(usize::MAX);
        let mut predecessors = Predecessors::new();
        for (index, &block) in order.iter().enumerate() {
            position[block] = index;
            for (which, edge) in function.blocks[block].end.edges().iter().enumerate() {
                predecessors[edge.to].push((block, which));
            }
        }
        let parent = search.immediate_dominators(&predecessors);
        let subtree = subtrees(&order, &parent);
        Dominators { order, predecessors, position, parent, subtree }
    }

    /// A block's place in [`Dominators::order`].
    pub fn position(&self, block: Block) -> usize {
        self.position[block]
    }

    /// The nearest other block that every path to this one goes through. The entry is its own.
    pub fn parent(&self, block: Block) -> Block {
        self.parent[block]
    }

    /// Whether every path to `block` goes through `dominator`, which may be the block itself.
    /// Both are reachable.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.subtree[dominator].contains(&self.subtree[block].start)
    }
}

fn subtrees(
    order: &[Block],
    parent: &SecondaryMap<Block, Block>,
) -> SecondaryMap<Block, Range<usize>> {
    let mut size = SecondaryMap::<Block, usize>::with_default(1);
    for &block in order[1..].iter().rev() {
        size[parent[block]] += size[block];
    }
    let mut subtree = SecondaryMap::<Block, Range<usize>>::new();
    subtree[Function::ENTRY] = 0..1;
    // A range grows as the children take their numbers.
    for &block in &order[1..] {
        let start = subtree[parent[block]].end;
        subtree[parent[block]].end += size[block];
        subtree[block] = start..start + 1;
    }
    subtree
}

/// A depth-first search, which numbers the blocks as it meets them.
struct Search {
    number: SecondaryMap<Block, Option<usize>>,
    /// By number, each block and the number of the one that it was reached from.
    tree: Vec<(Block, usize)>,
    postorder: Vec<Block>,
}

impl Search {
    fn of(function: &Function) -> Search {
        let edges = |block: Block| function.blocks[block].end.edges().iter();
        let (mut tree, mut postorder) = (vec![(Function::ENTRY, 0)], Vec::new());
        let mut number = SecondaryMap::new();
        number[Function::ENTRY] = Some(0);
        let mut stack = vec![(0, edges(Function::ENTRY))];
        while let Some((from, onward)) = stack.last_mut() {
            match onward.next() {
                Some(edge) if number[edge.to].is_some() => {}
                Some(edge) => {
                    let next = tree.len();
                    number[edge.to] = Some(next);
                    tree.push((edge.to, *from));
                    stack.push((next, edges(edge.to)));
                }
                None => {
                    postorder.push(tree[*from].0);
                    stack.pop();
                }
            }
        }
        Search { number, tree, postorder }
    }

    /// By Georgiadis' Semi-NCA. An iterative method takes quadratic time on a deep nest of loops.
    fn immediate_dominators(&self, predecessors: &Predecessors) -> SecondaryMap<Block, Block> {
        let mut parent: Vec<_> = self.tree.iter().map(|node| node.1).collect();
        let mut semi: Vec<_> = (0..parent.len()).collect();
        // Shortcuts up the tree, each with the least semidominator of the nodes that it passes.
        let (mut ancestor, mut least) = (parent.clone(), semi.clone());
        let mut path = Vec::new();
        for (node, &(block, _)) in self.tree.iter().enumerate().skip(1).rev() {
            for &(source, _) in &predecessors[block] {
                let source = self.number[source].expect("it is reachable");
                let mut top = source;
                while ancestor[top] > node {
                    path.push(top);
                    top = ancestor[top];
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[ancestor[below]]);
                    ancestor[below] = ancestor[top];
                }
                semi[node] = semi[node].min(least[source]);
            }
            least[node] = semi[node];
        }
        let mut dominators = SecondaryMap::with_default(Function::ENTRY);
        for (node, &(block, _)) in self.tree.iter().enumerate().skip(1) {
            while parent[node] > semi[node] {
                parent[node] = parent[parent[node]];
            }
            dominators[block] = self.tree[parent[node]].0;
        }
        dominators
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Edge, Reason, Terminator};
    use cranelift_entity::EntityRef;

    impl Function {
        /// Empty blocks, each with edges to at most two others.
        pub(crate) fn of_shape(successors: &[Vec<usize>]) -> Function {
            let mut function = Function::default();
            let condition = function.values.constant(ipujit_isa::Ty::I32, 1);
            let edge = |to| Edge { to: Block::new(to), args: Vec::new() };
            for targets in successors {
                let end = match targets[..] {
                    [to] => Terminator::Jump(edge(to)),
                    [yes, no] => Terminator::Branch(condition, [yes, no].map(edge)),
                    _ => Terminator::Leave(Reason::Jump),
                };
                function.add_block(0, end);
            }
            function
        }
    }

    fn is_reached_without(successors: &[Vec<usize>], block: usize, avoided: usize) -> bool {
        let (mut seen, mut work) = (vec![false; successors.len()], vec![0]);
        while let Some(at) = work.pop() {
            if at != avoided && !std::mem::replace(&mut seen[at], true) {
                work.extend(&successors[at]);
            }
        }
        seen[block]
    }

    #[test]
    fn dominance_is_as_defined_in_random_graphs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let count = rng.usize(2..16);
            let targets = |_| (0..rng.usize(1..=2)).map(|_| rng.usize(1..count)).collect();
            let successors: Vec<Vec<_>> = (0..count).map(targets).collect();
            let dominators = Dominators::of(&Function::of_shape(&successors));
            for &above in &dominators.order {
                for &block in &dominators.order {
                    let expected = !is_reached_without(&successors, block.index(), above.index());
                    assert_eq!(dominators.dominates(above, block), expected, "{successors:?}");
                }
            }
        }
    }
}
