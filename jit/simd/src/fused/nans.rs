//! Taking floats to be no NaNs.
//!
//! Giving a NaN the IPU's payload, or letting it lose a minimum, puts a test and a blend in the chain of
//! each float whose bits are seen. A kernel's first loop can leave the blends out, and make the tests
//! beside the chain and two at a time. It bails out if any finds a NaN.

use super::node::{Binary, Body, Node, Relation, Test, Vector};

const UNORDERED: Test = Test::Float(Relation::Unordered);
/// The nodes that this must save in a turn, to be worth a second loop.
const LEAST_SAVING: usize = 2;

/// The first two nodes of the new loop.
const ZERO: Vector = 0;
const ONES: Vector = 1;

impl Body {
    /// The same loop for floats that are no NaNs, if that is less work.
    pub fn without_nans(self) -> Body {
        let quick = Rewriter::run(&self);
        let work = |body: &Body| body.work_and_chain().0;
        if work(&quick) + LEAST_SAVING <= work(&self) { quick } else { self }
    }

    /// If a node is a blend for NaNs, the two floats that it tests and what it is without any.
    fn nan_blend(&self, node: Vector) -> Option<[Vector; 3]> {
        let Node::Blend(UNORDERED, [a, b, _, usual]) = self.nodes[node] else { return None };
        (!self.is_fixed[node]).then_some([a, b, usual])
    }
}

struct Rewriter {
    body: Body,
    /// The floats that have been tested, or of which the last waits for a partner.
    tested: Vec<Vector>,
    /// Not zero once a NaN has been found.
    found: Vector,
}

impl Rewriter {
    fn run(old: &Body) -> Body {
        let mut is_live: Vec<_> = old.nodes.iter().map(Node::is_effect).collect();
        for (index, node) in old.nodes.iter().enumerate().rev() {
            if is_live[index] {
                let operands =
                    old.nan_blend(index).map_or(node.operands(), |three| three[..].into());
                operands.into_iter().for_each(|operand| is_live[operand] = true);
            }
        }
        let nodes = [0, u32::MAX].map(|word| Node::Literal([word; 16])).into();
        let body = Body { nodes, is_fixed: vec![true; 2], ..*old };
        let mut new = Rewriter { body, tested: Vec::new(), found: ZERO };
        let (mut renamed, mut has_bailed) = (vec![0; old.nodes.len()], false);
        for (index, node) in old.nodes.iter().enumerate().filter(|&(index, _)| is_live[index]) {
            if let Some([a, b, usual]) = old.nan_blend(index) {
                [a, b].into_iter().for_each(|float| new.test(renamed[float]));
                renamed[index] = renamed[usual];
                continue;
            }
            // The effects are last, and any bail is the first of them.
            match node.renamed(|operand| renamed[operand]) {
                Node::Bail(failed) => new.bail(Some(failed)),
                node => {
                    if node.is_effect() && !has_bailed {
                        new.bail(None);
                    }
                    renamed[index] = new.add(node, old.is_fixed[index]);
                }
            }
            has_bailed |= node.is_effect();
        }
        new.body
    }

    fn add(&mut self, node: Node, is_fixed: bool) -> Vector {
        self.body.nodes.push(node);
        self.body.is_fixed.push(is_fixed);
        self.body.nodes.len() - 1
    }

    fn test(&mut self, float: Vector) {
        if !self.tested.contains(&float) {
            self.tested.push(float);
            if self.tested.len().is_multiple_of(2) {
                self.test_both([self.tested[self.tested.len() - 2], float]);
            }
        }
    }

    fn test_both(&mut self, [a, b]: [Vector; 2]) {
        self.found = self.add(Node::Blend(UNORDERED, [a, b, ONES, self.found]), false);
    }

    /// Bails out at a NaN, or if something else has failed.
    fn bail(&mut self, other: Option<Vector>) {
        if let [.., last] = self.tested[..]
            && !self.tested.len().is_multiple_of(2)
        {
            self.test_both([last; 2]);
        }
        let failed = match other {
            Some(other) => self.add(Node::Binary(Binary::Or, other, self.found), false),
            None => self.found,
        };
        self.add(Node::Bail(failed), false);
    }
}
