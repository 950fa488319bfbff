//! Removes a `set` if every path sets the slot again before anything can see it.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use ipujit_isa::{Slot, SlotSet};

pub fn run(function: &mut Function) {
    let order = Dominators::of(function).order;
    let every_slot: SlotSet = Slot::all().collect();
    let written = |state: &Vec<(Slot, Value)>| state.iter().map(|entry| entry.0).collect();
    let by_exit: Vec<SlotSet> = function.exits.values().map(written).collect();
    // The slots whose contents do not matter before an instruction, given those after it.
    let before = |values: &Values, after: SlotSet, inst: &Inst| match *inst {
        Inst::Set(slot, _) => after | SlotSet::from_iter([slot]),
        Inst::Define(value) if let Def::Get(slot) = *values.def(value) => {
            after - SlotSet::from_iter([slot])
        }
        _ => inst.exit().map_or(after, |exit| after & by_exit[exit.as_u32() as usize]),
    };
    let at_end = |dead: &SecondaryMap<Block, SlotSet>, end: &Terminator| {
        end.edges().iter().map(|edge| dead[edge.to]).reduce(|a, b| a & b).unwrap_or_default()
    };
    let Function { values, blocks, .. } = function;
    let mut dead = SecondaryMap::with_default(every_slot);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in order.iter().rev() {
            let BlockData { insts, end, .. } = &blocks[block];
            let found =
                insts.iter().rfold(at_end(&dead, end), |set, inst| before(values, set, inst));
            changed |= std::mem::replace(&mut dead[block], found) != found;
        }
    }
    for &block in &order {
        let BlockData { insts, end, .. } = &mut blocks[block];
        let mut set = at_end(&dead, end);
        insts.reverse();
        insts.retain(|inst| {
            let after = set;
            set = before(values, after, inst);
            !matches!(inst, Inst::Set(..)) || set != after
        });
        insts.reverse();
    }
}
