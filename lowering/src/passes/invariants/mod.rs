//! Moves to before a loop the checks and loads at addresses that it does not change.
//!
//! What moves takes the exit that the first iteration would take at its start, and the interpreter
//! goes on from there. That need not end in a fault, since the loop may be left before the access.

mod cells;
mod frames;

use crate::ir::loops::{self, Loop};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, Ty};
use rustc_hash::FxHashMap;

/// A load may give the base of others: a frame holds `this`, whose fields hold pointers.
const MAX_INDIRECTIONS: usize = 3;

/// The block that defines each value. A constant has none.
type Homes = SecondaryMap<Value, Option<Block>>;
/// The value that stands for each load that has been removed.
type Aliases = FxHashMap<Value, Value>;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let (mut homes, mut aliases) = (homes(function, &dominators), Aliases::default());
    let (loops, mut depths) = (loops::find(&dominators), SecondaryMap::new());
    loops.iter().flat_map(|body| &body.blocks).for_each(|&block| depths[block] += 1);
    for body in &loops {
        let mut entries =
            dominators.predecessors[body.header].iter().filter(|it| !body.contains(it.0));
        let (Some(&(from, edge)), None) = (entries.next(), entries.next()) else { continue };
        let entry = function.blocks[from].end.edges()[edge].clone();
        let is_fixed = |value| homes[value].is_none_or(|block| !body.contains(block));
        let Some(state) = first_state(function, &entry, is_fixed) else { continue };
        let exit = function.exits.push(state);
        let before =
            function.add_block(function.blocks[body.header].address, Terminator::Jump(entry));
        let every_time = last_common_block(&dominators, body);
        let (dominators, homes, aliases) = (&dominators, &mut homes, &mut aliases);
        let mut hoister = Hoister {
            function,
            dominators,
            body,
            depths: &depths,
            homes,
            aliases,
            before,
            exit,
            every_time,
        };
        hoister.run();
        if !function.blocks[before].insts.is_empty() {
            function.blocks[from].end.edges_mut()[edge] = Edge { to: before, args: Vec::new() };
        }
    }
    if !aliases.is_empty() {
        function.blocks.keys().for_each(|block| rename(function, block, &aliases));
    }
}

fn homes(function: &Function, dominators: &Dominators) -> Homes {
    let mut homes = Homes::new();
    for &block in &dominators.order {
        let data = &function.blocks[block];
        data.params.iter().for_each(|&param| homes[param] = Some(block));
        for inst in &data.insts {
            match inst {
                Inst::Define(value) => homes[*value] = Some(block),
                Inst::Product(it) => it.results.iter().for_each(|&it| homes[it] = Some(block)),
                Inst::Vector(plan) => plan.results.iter().for_each(|it| homes[it[0]] = Some(block)),
                _ => {}
            }
        }
    }
    homes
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

/// The last block that every iteration passes.
fn last_common_block(dominators: &Dominators, body: &Loop) -> Block {
    let mut latches = loops::back_edges(dominators, body.header).map(|edge| edge.0);
    let mut last = latches.next().expect("a loop has a back edge");
    for latch in latches {
        while !dominators.dominates(last, latch) {
            last = dominators.parent(last);
        }
    }
    last
}

/// Has a block's scalar code use the values that stand for loads. Plans and their spans keep the
/// old names, which are still defined.
fn rename(function: &mut Function, block: Block, aliases: &Aliases) {
    let new = |mut value| {
        while let Some(&other) = aliases.get(&value) {
            value = other;
        }
        value
    };
    let Function { values, blocks, exits, .. } = function;
    let BlockData { insts, end, .. } = &mut blocks[block];
    for inst in insts {
        match inst {
            Inst::Define(value) if matches!(values.def(*value), Def::Apply(..) | Def::Load(..)) => {
                values.redefine(*value, values.ty(*value), values.def(*value).renamed(new));
            }
            Inst::Store(address, _, value) => {
                (address.base, *value) = (new(address.base), new(*value))
            }
            Inst::Set(_, value) => *value = new(*value),
            Inst::Check(value, _, exit) | Inst::Guard(value, exit) => {
                *value = new(*value);
                exits[*exit].iter_mut().for_each(|(_, value)| *value = new(*value));
            }
            _ => {}
        }
    }
    if let Terminator::Branch(condition, _) = end {
        *condition = new(*condition);
    }
    end.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = new(*arg));
}

/// The work on one loop.
struct Hoister<'a> {
    function: &'a mut Function,
    dominators: &'a Dominators,
    body: &'a Loop,
    /// How many loops each block is in.
    depths: &'a SecondaryMap<Block, u32>,
    homes: &'a mut Homes,
    aliases: &'a mut Aliases,
    /// A new block on the edge into the loop, and its exit.
    before: Block,
    exit: Exit,
    /// Each iteration passes the blocks that dominate this.
    every_time: Block,
}

impl Hoister<'_> {
    fn run(&mut self) {
        let may_guess =
            !self.function.starts_in_a_loop && self.insts().all(|(_, inst)| inst.is_scalar());
        for _ in (0..MAX_INDIRECTIONS).filter(|_| may_guess) {
            self.hoist_addresses();
            let frames = self.frames();
            if frames.is_empty() {
                break;
            }
            self.hoist_checks(|_, base| frames.iter().any(|frame| frame.base == base));
            self.guard_against_stores(&frames);
            self.keep_in_values(&frames);
            self.body.blocks.iter().for_each(|&block| rename(self.function, block, self.aliases));
        }
        let (dominators, every_time) = (self.dominators, self.every_time);
        self.hoist_checks(|block, _| dominators.dominates(block, every_time));
    }

    fn insts(&self) -> impl Iterator<Item = (Block, &Inst)> {
        let of = |&block: &Block| {
            self.function.blocks[block].insts.iter().map(move |inst| (block, inst))
        };
        self.body.blocks.iter().flat_map(of)
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|block| !self.body.contains(block))
    }

    fn define_before(&mut self, value: Value) {
        self.function.blocks[self.before].insts.push(Inst::Define(value));
        self.homes[value] = Some(self.before);
    }

    /// Moves the arithmetic that a fixed address may be made of. Lowering moves the rest.
    fn hoist_addresses(&mut self) {
        for &block in &self.body.blocks {
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            insts.retain(|inst| match *inst {
                Inst::Define(value)
                    if let Def::Apply(Op::Add | Op::Sub | Op::Mul | Op::Shl, args) =
                        self.function.values.def(value)
                        && self.function.values.ty(value) == Ty::I32
                        && args.iter().all(|&arg| self.is_fixed(arg)) =>
                {
                    self.define_before(value);
                    false
                }
                _ => true,
            });
            self.function.blocks[block].insts = insts;
        }
    }

    /// Moves the chosen checks on fixed bases, and merges those on one base.
    fn hoist_checks(&mut self, is_chosen: impl Fn(Block, Value) -> bool) {
        let mut checks = Vec::<(Value, Window)>::new();
        let mut latest_of = FxHashMap::<Value, usize>::default();
        for &block in &self.body.blocks {
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            insts.retain(|inst| match *inst {
                Inst::Check(base, window, _) if self.is_fixed(base) && is_chosen(block, base) => {
                    let merged =
                        |&index: &usize| Some((index, checks[index].1.intersection(window)?));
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
            self.function.blocks[block].insts = insts;
        }
        let check = |(base, window)| Inst::Check(base, window, self.exit);
        self.function.blocks[self.before].insts.extend(checks.into_iter().map(check));
    }
}
