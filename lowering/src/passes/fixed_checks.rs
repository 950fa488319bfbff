//! Moves a check that every iteration of a loop makes on the same base to before the loop.
//!
//! It takes the exit that the first iteration would take at its start, and the interpreter goes on
//! from there. That need not end in a fault, since the loop may be left before the access.

use crate::ir::loops::{self, Loop};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use ipujit_isa::Slot;
use rustc_hash::FxHashMap;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &dominators.order {
        let data = &function.blocks[block];
        data.params.iter().for_each(|&param| home[param] = Some(block));
        for inst in &data.insts {
            match inst {
                Inst::Define(value) => home[*value] = Some(block),
                Inst::Vector(plan) => plan.results.iter().for_each(|it| home[it[0]] = Some(block)),
                _ => {}
            }
        }
    }
    for body in loops::find(&dominators) {
        let header = body.header;
        let is_fixed = |value| home[value].is_none_or(|block| !body.contains(block));
        let mut entries = dominators.predecessors[header].iter().filter(|it| !body.contains(it.0));
        let (Some(&(from, edge)), None) = (entries.next(), entries.next()) else { continue };
        let entry = function.blocks[from].end.edges()[edge].clone();
        let Some(state) = first_state(function, &entry, is_fixed) else { continue };
        let checks = take_checks(function, &dominators, &body, is_fixed);
        if !checks.is_empty() {
            let exit = function.exits.push(state);
            let to = function.add_block(function.blocks[header].address, Terminator::Jump(entry));
            let check = |(base, window)| Inst::Check(base, window, exit);
            function.blocks[to].insts = checks.into_iter().map(check).collect();
            function.blocks[from].end.edges_mut()[edge] = Edge { to, args: Vec::new() };
        }
    }
}

/// What the exit at the start of a loop would write back, in terms of the edge that enters it.
fn first_state(
    function: &Function,
    entry: &Edge,
    is_fixed: impl Fn(Value) -> bool,
) -> Option<Vec<(Slot, Value)>> {
    let BlockData { params, insts, .. } = &function.blocks[entry.to];
    let exit = insts.iter().find(|inst| !matches!(inst, Inst::Define(_)))?.exit()?;
    let on_entry = |&(slot, value): &(Slot, Value)| match params.iter().position(|&it| it == value)
    {
        Some(index) => Some((slot, entry.args[index])),
        None => is_fixed(value).then_some((slot, value)),
    };
    function.exits[exit].iter().map(on_entry).collect()
}

/// Removes the checks that can move, and gives them with those on one base merged.
fn take_checks(
    function: &mut Function,
    dominators: &Dominators,
    body: &Loop,
    is_fixed: impl Fn(Value) -> bool,
) -> Vec<(Value, Window)> {
    let mut latches = loops::back_edges(dominators, body.header).map(|edge| edge.0);
    // The last block that every iteration passes.
    let mut last = latches.next().expect("a loop has a back edge");
    for latch in latches {
        while !dominators.dominates(last, latch) {
            last = dominators.parent(last);
        }
    }
    let in_every_iteration = |&block: &Block| dominators.dominates(block, last);
    let mut blocks: Vec<_> = body.blocks.iter().copied().filter(in_every_iteration).collect();
    blocks.sort_unstable();
    let mut checks = Vec::<(Value, Window)>::new();
    let mut latest_of = FxHashMap::<Value, usize>::default();
    for block in blocks {
        function.blocks[block].insts.retain(|inst| match *inst {
            Inst::Check(base, window, _) if is_fixed(base) => {
                let merged = |&index: &usize| Some((index, checks[index].1.intersection(window)?));
                if let Some((index, both)) = latest_of.get(&base).and_then(merged) {
                    checks[index].1 = both;
                } else {
                    latest_of.insert(base, checks.len());
                    checks.push((base, window));
                }
                false
            }
            _ => true,
        });
    }
    checks
}
