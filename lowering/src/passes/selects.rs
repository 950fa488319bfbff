//! Turns a loop's short branches on its data into selects, since the host cannot predict them.
//!
//! Both arms are run, so they may hold only cheap operations and `set`s.

use super::choose::choose;
use super::vectorise::Appender;
use crate::fold::Builder;
use crate::ir::loops::{self, Loop};
use crate::ir::*;
use crate::unit::is_integer;

use ipujit_isa::{Slot, Ty};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// With more instructions and selects than this, a wrong guess now and then costs less.
const MAX_COST: usize = 16;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let mut on_data = FxHashSet::default();
    for body in loops::find(&dominators).iter().filter(|body| body.blocks.len() > 2) {
        on_data.extend(branches_on_data(function, body));
    }
    for &block in dominators.order.iter().filter(|block| on_data.contains(block)) {
        convert(function, &dominators, block);
    }
}

/// The blocks of a loop whose condition comes from a load at an address that varies.
fn branches_on_data(function: &Function, body: &Loop) -> Vec<Block> {
    let (mut varying, mut data) = (FxHashSet::default(), FxHashSet::default());
    let mut found = Vec::new();
    for &block in &body.blocks {
        let BlockData { params, insts, end, .. } = &function.blocks[block];
        varying.extend(params.iter().copied());
        for inst in insts {
            let Inst::Define(value) = *inst else { continue };
            let def = function.values.def(value);
            if def.operands().iter().any(|operand| varying.contains(operand)) {
                varying.insert(value);
                if matches!(def, Def::Load(..)) || def.operands().iter().any(|it| data.contains(it))
                {
                    data.insert(value);
                }
            }
        }
        found.extend(end.condition().filter(|test| data.contains(test)).map(|_| block));
    }
    found
}

/// One way from a branch to where the ways meet.
struct Arm {
    defines: Vec<Inst>,
    sets: BTreeMap<Slot, Value>,
    onward: Edge,
}

impl Arm {
    fn of(function: &Function, dominators: &Dominators, edge: &Edge) -> Option<Arm> {
        let mut arm = Arm { defines: Vec::new(), sets: BTreeMap::new(), onward: edge.clone() };
        while dominators.predecessors[arm.onward.to].len() == 1 && arm.onward.args.is_empty() {
            let BlockData { insts, end: Terminator::Jump(onward), .. } =
                &function.blocks[arm.onward.to]
            else {
                return None;
            };
            for inst in insts {
                match *inst {
                    Inst::Define(value)
                        if let Def::Apply(op, _) = *function.values.def(value)
                            && is_integer(op, function.values.ty(value)) =>
                    {
                        arm.defines.push(inst.clone());
                    }
                    Inst::Set(slot, value) if slot.ty() == Ty::I32 => {
                        arm.sets.insert(slot, value);
                    }
                    _ => return None,
                }
            }
            arm.onward = onward.clone();
        }
        Some(arm)
    }
}

fn convert(function: &mut Function, dominators: &Dominators, block: Block) -> Option<()> {
    let Terminator::Branch(test, ref edges) = function.blocks[block].end else { return None };
    let [yes, no] = edges.each_ref().map(|edge| Arm::of(function, dominators, edge));
    let (yes, no) = yes.zip(no).filter(|(yes, no)| yes.onward.to == no.onward.to)?;
    let insts = [yes.defines, no.defines].concat();
    let mut joined = Appender { values: &mut function.values, insts };
    let args =
        yes.onward.args.iter().zip(&no.onward.args).map(|(&a, &b)| choose(&mut joined, test, a, b));
    let args = args.collect();
    for &slot in yes.sets.keys().chain(no.sets.keys().filter(|slot| !yes.sets.contains_key(slot))) {
        let mut old = || joined.intern(Ty::I32, Def::Get(slot));
        let [yes, no] =
            [&yes.sets, &no.sets].map(|sets| sets.get(&slot).copied().unwrap_or_else(&mut old));
        let value = choose(&mut joined, test, yes, no);
        joined.insts.push(Inst::Set(slot, value));
    }
    (joined.insts.len() <= MAX_COST).then(|| {
        function.blocks[block].insts.append(&mut joined.insts);
        function.blocks[block].end = Terminator::Jump(Edge { to: yes.onward.to, args });
    })
}
