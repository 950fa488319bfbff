//! Turns a loop's short branches on its data into selects, since the host cannot predict them.
//!
//! Both arms are run, so they may hold only cheap operations, `set`s and a few accesses. The arm that
//! is not taken checks and loads an address that is always valid. Each store is left alone in a block
//! that the condition skips, which is lowered without a branch.

use super::choose::choose;
use super::vectorise::Appender;
use crate::fold::Builder;
use crate::ir::loops::{self, Loop};
use crate::ir::*;
use crate::unit::is_integer;
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, Ty, Width};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// With more instructions and selects than this, a wrong guess now and then costs less.
const MAX_COST: usize = 16;
/// And each access may bring this many more, for its address and its tests.
const ACCESS_ALLOWANCE: usize = 8;
const MAX_ACCESSES: usize = 2;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let (mut on_data, mut varying) = (FxHashSet::default(), FxHashSet::default());
    for body in loops::find(&dominators).iter().filter(|body| body.blocks.len() > 2) {
        on_data.extend(branches_on_data(function, body, &mut varying));
    }
    for &block in dominators.order.iter().filter(|block| on_data.contains(block)) {
        convert(function, &dominators, block, &varying);
    }
}

/// The blocks of a loop whose condition comes from a load at an address that varies. The values that
/// vary are added to `all_varying`.
fn branches_on_data(
    function: &Function,
    body: &Loop,
    all_varying: &mut FxHashSet<Value>,
) -> Vec<Block> {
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
    all_varying.extend(varying);
    found
}

/// One way from a branch to where the ways meet.
struct Arm {
    /// Its operations, checks and loads, which all come before its stores.
    reads: Vec<Inst>,
    stores: Vec<Inst>,
    sets: BTreeMap<Slot, Value>,
    accesses: usize,
    onward: Edge,
}

impl Arm {
    fn of(
        function: &Function,
        dominators: &Dominators,
        edge: &Edge,
        varying: &FxHashSet<Value>,
    ) -> Option<Arm> {
        let mut arm = Arm {
            reads: Vec::new(),
            stores: Vec::new(),
            sets: BTreeMap::new(),
            accesses: 0,
            onward: edge.clone(),
        };
        while dominators.predecessors[arm.onward.to].len() == 1 && arm.onward.args.is_empty() {
            let BlockData { insts, end: Terminator::Jump(onward), .. } =
                &function.blocks[arm.onward.to]
            else {
                return None;
            };
            for inst in insts {
                match *inst {
                    Inst::Define(value) => {
                        match *function.values.def(value) {
                            Def::Apply(op, _) if is_integer(op, function.values.ty(value)) => {}
                            Def::Load(..) if arm.stores.is_empty() => arm.accesses += 1,
                            _ => return None,
                        }
                        arm.reads.push(inst.clone());
                    }
                    Inst::Check(..) | Inst::Guard(..) => arm.reads.push(inst.clone()),
                    // A store to a fixed place notes something rare, such as the best so far.
                    Inst::Store(address, ..) if varying.contains(&address.base) => {
                        arm.stores.push(inst.clone());
                        arm.accesses += 1;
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

    /// Adds its reads in a form that is harmless when it is not taken, and moves its stores to the
    /// bases that are checked. `redefined` gets the new definition of each load.
    fn speculate(
        &mut self,
        b: &mut Appender,
        (test, is_first): (Value, bool),
        exit: Option<Exit>,
        redefined: &mut Vec<(Value, Def)>,
    ) -> Option<()> {
        let if_taken = |yes, no| if is_first { [test, yes, no] } else { [test, no, yes] };
        let mut checked = FxHashMap::default();
        for inst in &self.reads {
            match *inst {
                Inst::Check(base, window, _) => {
                    let valid = b.values.constant(Ty::I32, window.first.into());
                    let chosen = b.apply(Op::Select, Ty::I32, &if_taken(base, valid));
                    if checked.insert(base, (chosen, window)).is_some() {
                        return None;
                    }
                    b.insts.push(Inst::Check(chosen, window, exit?));
                }
                Inst::Guard(fails, _) => {
                    // A comparison that stays outermost is branched on directly.
                    let bounded = b.values.as_apply_constant(fails, Op::Ult);
                    let (tested, passing) = bounded.unwrap_or((fails, 0));
                    let passing = b.values.constant(Ty::I32, passing);
                    let mut chosen = b.apply(Op::Select, Ty::I32, &if_taken(tested, passing));
                    if bounded.is_some() {
                        chosen = b.apply(Op::Ult, Ty::I32, &[chosen, passing]);
                    }
                    b.insts.push(Inst::Guard(chosen, exit?));
                }
                Inst::Define(value) if let Def::Load(address, width) = *b.values.def(value) => {
                    redefined.push((value, Def::Load(moved(&checked, address, width), width)));
                    b.insts.push(inst.clone());
                }
                _ => b.insts.push(inst.clone()),
            }
        }
        for store in &mut self.stores {
            let Inst::Store(address, width, _) = store else { continue };
            *address = moved(&checked, *address, *width);
        }
        Some(())
    }
}

/// An address in terms of the base that an arm checks, unless an earlier check covers it instead.
fn moved(checked: &FxHashMap<Value, (Value, Window)>, address: Address, width: Width) -> Address {
    let covers = |it: &&(Value, Window)| Window::of_access(address.offset, width).covers(it.1);
    checked
        .get(&address.base)
        .filter(covers)
        .map_or(address, |&(base, _)| Address { base, ..address })
}

/// Where a block's last `set`s start, and an exit that may still be taken there.
fn last_chance(insts: &[Inst]) -> (usize, Option<Exit>) {
    let end =
        insts.iter().rposition(|inst| !matches!(inst, Inst::Set(..))).map_or(0, |last| last + 1);
    (end, insts[..end].iter().rfind(|inst| !matches!(inst, Inst::Define(_))).and_then(Inst::exit))
}

fn convert(
    function: &mut Function,
    dominators: &Dominators,
    block: Block,
    varying: &FxHashSet<Value>,
) -> Option<()> {
    let Terminator::Branch(test, ref edges) = function.blocks[block].end else { return None };
    let [yes, no] = edges.each_ref().map(|edge| Arm::of(function, dominators, edge, varying));
    let (mut yes, mut no) = yes.zip(no).filter(|(yes, no)| yes.onward.to == no.onward.to)?;
    let (end, exit) = last_chance(&function.blocks[block].insts);
    let (mut joined, mut redefined) =
        (Appender { values: &mut function.values, insts: Vec::new() }, Vec::new());
    yes.speculate(&mut joined, (test, true), exit, &mut redefined)?;
    no.speculate(&mut joined, (test, false), exit, &mut redefined)?;
    let reads = joined.insts.len();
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
    let (mut insts, accesses) = (joined.insts, yes.accesses + no.accesses);
    if accesses > MAX_ACCESSES || insts.len() > MAX_COST + ACCESS_ALLOWANCE * accesses {
        return None;
    }
    for (load, def) in redefined {
        function.values.redefine(load, function.values.ty(load), def);
        // The context may never reach the time of this load.
        function.load_clocks[load] = None;
    }
    let data = &mut function.blocks[block];
    data.insts.extend(insts.split_off(reads));
    data.insts.splice(end..end, insts);
    let mut last = block;
    for (arm, stores) in [yes.stores, no.stores].into_iter().enumerate() {
        stores.into_iter().for_each(|store| last = skippable(function, last, test, arm, store));
    }
    function.blocks[last].end = Terminator::Jump(Edge { to: yes.onward.to, args });
    Some(())
}

/// Ends a block with a branch, one edge of which leads through a store. Gives the block after that.
fn skippable(
    function: &mut Function,
    block: Block,
    test: Value,
    edge: usize,
    store: Inst,
) -> Block {
    let (address, to) = (function.blocks[block].address, |to| Edge { to, args: Vec::new() });
    let after = function.add_block(address, Terminator::Leave(Reason::Jump));
    let storing = function.add_block(address, Terminator::Jump(to(after)));
    function.blocks[storing].insts.push(store);
    let mut edges = [to(after), to(after)];
    edges[edge] = to(storing);
    function.blocks[block].end = Terminator::Branch(test, edges);
    after
}
