//! Computing values before the loops in which they do not change.
//!
//! This is done here, and not in a pass, so that it covers the derived forms of a value too.
//! Nothing that is hoisted can trap.

use super::Lowering;
use crate::ir::loops::{self, Loop};
use crate::ir::*;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir as clif;
use cranelift_entity::SecondaryMap;

pub struct Nest {
    /// For each block, the block before the innermost loop that holds it.
    before_loop: SecondaryMap<Block, Option<Block>>,
    /// How many loops each block is in.
    depths: SecondaryMap<Block, u32>,
    /// The last instruction of each block that has been lowered.
    pub ends: SecondaryMap<Block, Option<clif::Inst>>,
    /// The earliest block in which each value can be had.
    pub earliest: SecondaryMap<Value, Block>,
}

impl Nest {
    pub fn of(dominators: &Dominators) -> Nest {
        let mut loop_of = SecondaryMap::<Block, Option<Block>>::new();
        let (mut before_loop, mut depths) = (SecondaryMap::new(), SecondaryMap::new());
        for Loop { header, blocks, .. } in loops::find(dominators) {
            // Straight after another loop there is no place that runs only once.
            let before =
                Some(dominators.parent(header)).filter(|&it| loop_of[it] == loop_of[header]);
            for block in blocks {
                (loop_of[block], before_loop[block]) = (Some(header), before);
                depths[block] += 1;
            }
        }
        let (ends, earliest) = (SecondaryMap::new(), SecondaryMap::with_default(Function::ENTRY));
        Nest { before_loop, depths, ends, earliest }
    }

    /// Whether an edge ends in as many loops as it starts in.
    pub fn stays(&self, from: Block, to: Block) -> bool {
        self.depths[to] >= self.depths[from]
    }
}

impl Lowering<'_> {
    /// The earliest block in which all of these can be had.
    pub(super) fn earliest(&self, values: &[Value]) -> Block {
        let later = |a, b| if self.dominators.dominates(a, b) { b } else { a };
        values.iter().map(|&value| self.nest.earliest[value]).fold(Function::ENTRY, later)
    }

    /// Runs `make` outside as many loops as the value allows. Code off the main path stays there.
    pub(super) fn hoisted<T>(&mut self, value: Value, make: impl FnOnce(&mut Self) -> T) -> T {
        let mut target = self.block;
        while let Some(before) = self.nest.before_loop[target]
            && !self.is_aside
            && self.dominators.dominates(self.nest.earliest[value], before)
        {
            target = before;
        }
        if target == self.block {
            return make(self);
        }
        let (position, vectors) = (self.b.position(), std::mem::take(&mut self.vectors));
        let block = std::mem::replace(&mut self.block, target);
        self.b.goto_inst(self.nest.ends[target].expect("it dominates, so it has been lowered"));
        let made = make(self);
        self.b.set_position(position);
        (self.block, self.vectors) = (block, vectors);
        made
    }
}
