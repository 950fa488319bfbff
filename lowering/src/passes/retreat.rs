//! Leaves a straight copy for its loop as soon as the copy's plan is declined.
//!
//! A copy runs both arms of each branch and tests all its assumptions in each round, which only pays
//! as vectors. A plan is declined just after a whole scalar round, so the slots and memory are up to
//! date, and the loop can go on from there as it would if an assumption failed.

use crate::ir::*;

pub fn run(function: &mut Function) {
    if function.copies.is_empty() {
        return;
    }
    let dominators = Dominators::of(function);
    for top in std::mem::take(&mut function.copies) {
        let Function { blocks, remarks, .. } = function;
        let BlockData { params, end: Terminator::Branch(_, [way_out, _]), address, .. } =
            blocks[top].clone()
        else {
            continue;
        };
        // It is the copy that runs, so what stopped the loop itself is of no interest.
        if let Some(index) =
            remarks.iter().position(|r| r.address == address && r.obstacle.is_some())
        {
            remarks.remove(index);
        }
        for &(from, edge) in &dominators.predecessors[top] {
            let has_plan = |block: Block| {
                blocks[block].insts.iter().any(|inst| matches!(inst, Inst::Vector(_)))
            };
            if has_plan(from) || blocks[from].end.edges().iter().any(|edge| has_plan(edge.to)) {
                let edge = &mut blocks[from].end.edges_mut()[edge];
                let passed = |&arg| {
                    params
                        .iter()
                        .position(|&param| param == arg)
                        .map_or(arg, |index| edge.args[index])
                };
                *edge = Edge { to: way_out.to, args: way_out.args.iter().map(passed).collect() };
            }
        }
    }
}
