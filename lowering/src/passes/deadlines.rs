//! Leaves one test of the deadline in each iteration of an innermost loop.
//!
//! The lifter tests wherever a jump goes backwards, which an arm that is laid out of line does too.
//! The margin holds as long as each cycle has a test, and a cycle through a later test passes any
//! that dominates it within the loop.

use crate::ir::loops::{self, Loop};
use crate::ir::*;
use ipujit_isa::Slot;
use ipujit_isa::op::Op;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    for body in loops::find(&dominators) {
        if !is_plain(function, &dominators, &body) {
            continue;
        }
        let (Function { values, blocks, margin, .. }, mut tested_in) = (&mut *function, Vec::new());
        for &block in &body.blocks {
            blocks[block].insts.retain(|inst| {
                if !tests_deadline(values, inst, *margin) {
                    return true;
                }
                let is_first = !tested_in.iter().any(|&it| dominators.dominates(it, block));
                tested_in.extend(is_first.then_some(block));
                is_first
            });
        }
    }
}

/// Whether every cycle passes the header, and takes no longer than its bundles do.
fn is_plain(function: &Function, dominators: &Dominators, body: &Loop) -> bool {
    body.blocks.iter().all(|&block| {
        let goes_on = |&Edge { to, .. }: &Edge| {
            to == body.header
                || !body.contains(to)
                || dominators.position(to) > dominators.position(block)
        };
        let BlockData { insts, end, .. } = &function.blocks[block];
        end.edges().iter().all(goes_on) && insts.iter().all(Inst::is_scalar)
    })
}

fn tests_deadline(values: &Values, inst: &Inst, margin: u64) -> bool {
    let Inst::Guard(test, _) = *inst else { return false };
    let limit = values
        .as_apply(test, Op::Ult64)
        .and_then(|[limit, _]| values.as_apply_constant(limit, Op::Add64));
    limit.is_some_and(|(deadline, less)| {
        *values.def(deadline) == Def::Get(Slot::DEADLINE) && less == margin.wrapping_neg()
    })
}
