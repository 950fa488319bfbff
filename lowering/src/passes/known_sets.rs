//! Writes back a branch's condition as a constant on each edge, so that the comparison is only
//! branched on, and never made into a word.

use crate::fold::possible_bits;
use crate::ir::*;
use ipujit_isa::Ty;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    for body in loops::find(&dominators).iter().filter(|body| body.is_innermost) {
        body.blocks.iter().for_each(|&block| move_to_edges(function, block));
    }
}

fn move_to_edges(function: &mut Function, block: Block) {
    let BlockData { insts, end, .. } = &mut function.blocks[block];
    let Some(test) = end.condition().filter(|&test| possible_bits(&function.values, test) == 1)
    else {
        return;
    };
    let last_sets =
        insts.iter().rposition(|inst| !matches!(inst, Inst::Set(..))).map_or(0, |at| at + 1);
    let Some(index) =
        (last_sets..insts.len()).rfind(|&at| matches!(insts[at], Inst::Set(_, it) if it == test))
    else {
        return;
    };
    let Inst::Set(slot, _) = insts[index] else { return };
    if insts[index + 1..].iter().any(|inst| matches!(*inst, Inst::Set(it, _) if it == slot)) {
        return;
    }
    insts.remove(index);
    for (edge, bits) in [(0, 1), (1, 0)] {
        let onward = function.blocks[block].end.edges()[edge].clone();
        let to = function.add_block(function.blocks[onward.to].address, Terminator::Jump(onward));
        function.blocks[to].insts.push(Inst::Set(slot, function.values.constant(Ty::I32, bits)));
        function.blocks[block].end.edges_mut()[edge] = Edge { to, args: Vec::new() };
    }
}
