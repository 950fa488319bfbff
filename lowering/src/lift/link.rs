//! Linking lifted blocks: deciding where each slot's value is kept between them.
//!
//! At the start of a block, a slot that will be read before it is written is a parameter. Any other
//! slot is up to date in the context. So temporaries cost one store and no host register, and an
//! exit has only the live, changed slots to write back.

use super::block::Lifted;
use crate::ir::{Block, Def, Edge, Function, Inst, Terminator, Value, Values};
use cranelift_entity::SecondaryMap;
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, SlotSet, Ty};
use smallvec::smallvec;

#[derive(Clone, Copy, Default)]
struct Sets {
    written: SlotSet,
    /// On entry: read before written on some path.
    live: SlotSet,
    /// On entry: live, and perhaps not what the context holds.
    stale: SlotSet,
}

pub fn link(function: &mut Function, mut lifted: Vec<Lifted>) {
    let sets = solve(function, &lifted);
    for Lifted { block, inputs, outputs, exits } in &mut lifted {
        let values = &mut function.values;
        let param =
            |slot: Slot| *inputs.entry(slot).or_insert_with(|| values.add(slot.ty(), Def::Param));
        function.blocks[*block].params = sets[*block].live.iter().map(param).collect();
        for &exit in exits.iter() {
            let state = &mut function.exits[exit];
            let own: SlotSet = state.iter().map(|entry| entry.0).collect();
            state.extend((sets[*block].stale - own).iter().map(|slot| (slot, inputs[&slot])));
        }
        link_edges(function, &sets, *block, |slot| {
            *outputs.get(&slot).unwrap_or_else(|| &inputs[&slot])
        });
    }
    read_slots(function, &sets);
}

fn solve(function: &Function, lifted: &[Lifted]) -> SecondaryMap<Block, Sets> {
    let mut sets = SecondaryMap::<Block, Sets>::new();
    for Lifted { block, inputs, outputs, .. } in lifted {
        sets[*block].written = outputs.keys().copied().collect();
        sets[*block].live = inputs.keys().copied().collect();
    }
    let edges = || {
        let targets = |from| function.blocks[from].end.edges().iter().map(move |e| (from, e.to));
        lifted.iter().flat_map(move |lifted| targets(lifted.block))
    };
    let grow = |set: &mut SlotSet, more: SlotSet| std::mem::replace(set, *set | more) != *set;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (from, to) in edges().rev() {
            let passed_through = sets[to].live - sets[from].written;
            changed |= grow(&mut sets[from].live, passed_through);
        }
        for (from, to) in edges() {
            let stale = (sets[from].stale | sets[from].written) & sets[to].live;
            changed |= grow(&mut sets[to].stale, stale);
        }
    }
    sets
}

/// Gives a block's edges their arguments, and writes back the slots that stop being live.
fn link_edges(
    function: &mut Function,
    sets: &SecondaryMap<Block, Sets>,
    block: Block,
    value_of: impl Fn(Slot) -> Value,
) {
    let mut end = function.blocks[block].end.clone();
    let stale = sets[block].stale | sets[block].written;
    let live = end.edges().iter().fold(SlotSet::default(), |all, edge| all | sets[edge.to].live);
    let write_back = (stale - live).iter().map(|slot| Inst::Set(slot, value_of(slot)));
    function.blocks[block].insts.extend(write_back);
    let condition = end.condition();
    for (which, edge) in end.edges_mut().iter_mut().enumerate() {
        let on_edge = |slot| refine(&function.values, value_of(slot), condition, which);
        edge.args = sets[edge.to].live.iter().map(on_edge).collect();
        let dying = (stale & live) - sets[edge.to].live;
        let write_back: Vec<_> = dying.iter().map(|slot| Inst::Set(slot, on_edge(slot))).collect();
        if !write_back.is_empty() {
            let address = function.blocks[edge.to].address;
            let to = function.add_block(address, Terminator::Jump(edge.clone()));
            function.blocks[to].insts = write_back;
            *edge = Edge { to, args: Vec::new() };
        }
    }
    function.blocks[block].end = end;
}

/// On an edge of a branch, a `select` on the same condition is decided. This is what makes the
/// counter of `rpt` a plain induction variable.
fn refine(values: &Values, value: Value, condition: Option<Value>, edge: usize) -> Value {
    match values.as_apply::<3>(value, Op::Select) {
        Some(args) if Some(args[0]) == condition => args[1 + edge],
        _ => value,
    }
}

/// Fills the entry block.
fn read_slots(function: &mut Function, sets: &SecondaryMap<Block, Sets>) {
    let Function { values, blocks, margin, .. } = function;
    let entry = &mut blocks[Function::ENTRY];
    let edge = &mut entry.end.edges_mut()[0];
    for slot in sets[edge.to].live.iter() {
        let mut value = values.add(slot.ty(), Def::Get(slot));
        entry.insts.push(Inst::Define(value));
        if slot == Slot::DEADLINE {
            let less = values.constant(Ty::I64, margin.wrapping_neg());
            value = values.add(Ty::I64, Def::Apply(Op::Add64, smallvec![value, less]));
            entry.insts.push(Inst::Define(value));
        }
        edge.args.push(value);
    }
}
