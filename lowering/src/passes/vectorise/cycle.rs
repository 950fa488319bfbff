//! Finding the loops whose every iteration takes the same path.

use super::Obstacle;
use crate::ir::loops::{self, Loop};
use crate::ir::*;
use rustc_hash::FxHashSet;

/// A loop that is one cycle of blocks. Any of them may branch out of it.
pub struct Cycle {
    pub header: Block,
    /// The blocks in order from the header, each with which of its edges stays in the loop.
    pub path: Vec<(Block, usize)>,
    pub back_edge: (Block, usize),
    /// The header's parameters.
    pub params: Vec<Value>,
    /// What the back edge passes for each.
    pub carried: Vec<Value>,
    /// The values that are defined in the loop, parameters included.
    pub inside: FxHashSet<Value>,
}

impl Cycle {
    /// `None` if the loop has another inside it.
    pub fn find(
        function: &Function,
        dominators: &Dominators,
        body: &Loop,
    ) -> Option<Result<Cycle, Obstacle>> {
        let header = body.is_innermost.then_some(body.header)?;
        let back_edge = loops::back_edges(dominators, header).next()?;

        let mut path = Vec::new();
        let mut block = header;
        while path.is_empty() || block != header {
            let edges = function.blocks[block].end.edges().iter().enumerate();
            let mut staying = edges.filter(|(_, edge)| body.contains(edge.to));
            let (Some((which, edge)), None) = (staying.next(), staying.next()) else {
                return Some(Err("the body has a branch"));
            };
            if edge.to != header && !edge.args.is_empty() {
                return Some(Err("the body has a branch"));
            }
            path.push((block, which));
            block = edge.to;
        }

        let params = function.blocks[header].params.clone();
        let carried = function.blocks[back_edge.0].end.edges()[back_edge.1].args.clone();
        let inside = params.iter().copied().collect();
        let mut cycle = Cycle { header, path, back_edge, params, carried, inside };
        let defined: Vec<_> = cycle.definitions(function).collect();
        cycle.inside.extend(defined);
        Some(Ok(cycle))
    }

    /// The instructions of one iteration.
    pub fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Inst> {
        self.path.iter().flat_map(|&(block, _)| &function.blocks[block].insts)
    }

    /// The values that one iteration computes, in order.
    pub fn definitions<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Value> {
        self.insts(function).filter_map(|inst| match *inst {
            Inst::Define(value) => Some(value),
            _ => None,
        })
    }

    /// What the back edge passes for a value, if the value is a parameter.
    pub fn carried_for(&self, value: Value) -> Option<Value> {
        self.params.iter().position(|&param| param == value).map(|index| self.carried[index])
    }
}
