//! Writing a straight iteration out as blocks. Only the terms that are needed get a place.

use super::cells::Cell;
use super::terms::Readiness;
use super::{Blocks, Exits, Iteration};
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, Ty};
use rustc_hash::FxHashSet;

/// A loop's copy, which nothing jumps to yet.
pub struct Copied {
    /// Takes the same arguments as the loop's header.
    pub entry: Block,
    /// The header of the copy.
    pub top: Block,
    /// Whether it can only start where some address is the start of a word.
    pub needs_word_start: bool,
}

pub fn copy(
    mut iteration: Iteration,
    header: Block,
    blocks: &mut Blocks,
    exits: &mut Exits,
) -> Copied {
    let address = blocks[header].address;
    let own = iteration.carries[..iteration.params].to_vec();
    let firsts: Vec<_> = own.iter().map(|carry| carry.first).collect();
    let [entry, top] = [firsts.clone(), Vec::new()].map(|params| {
        let end = Terminator::Leave(Reason::Jump);
        blocks.push(BlockData { address, params, insts: Vec::new(), end })
    });
    let mut emitter = Emitter {
        never: exits.push(vec![(Slot::PC, iteration.terms.word(address))]),
        placed: firsts.iter().copied().collect(),
        carried: Vec::new(),
        ends: [entry, top],
        give_up: [firsts, own.iter().map(|carry| carry.now).collect()]
            .map(|args| Edge { to: header, args }),
        iteration,
        blocks,
    };
    own.iter().for_each(|carry| emitter.place(carry.now));
    emitter.iteration();

    let Emitter { iteration, carried, ends, blocks, .. } = emitter;
    let carries = || carried.iter().map(|&index| iteration.carries[index]);
    blocks[top].params = carries().map(|carry| carry.now).collect();
    let args = [carries().map(|c| c.first).collect(), carries().map(|c| c.next).collect()];
    for (end, args) in ends.into_iter().zip(args) {
        blocks[end].end = Terminator::Jump(Edge { to: top, args });
    }
    Copied { entry, top, needs_word_start: iteration.assumed.has_word_start }
}

/// The code that comes before the copy's iterations, and the code of an iteration.
const SETUP: usize = 0;
const ITERATION: usize = 1;

struct Emitter<'a> {
    iteration: Iteration<'a>,
    blocks: &'a mut Blocks,
    /// The exit of the checks. Each follows a branch on the same test, and is there for the verifier.
    never: Exit,
    placed: FxHashSet<Value>,
    /// Which of the carries are needed.
    carried: Vec<usize>,
    /// The last block of each part so far.
    ends: [Block; 2],
    /// How each part hands over to the loop.
    give_up: [Edge; 2],
}

impl Emitter<'_> {
    fn part(&self, value: Value) -> usize {
        if self.iteration.terms.readiness(value) == Readiness::Fixed { SETUP } else { ITERATION }
    }

    fn push(&mut self, part: usize, inst: Inst) {
        self.blocks[self.ends[part]].insts.push(inst);
    }

    fn iteration(&mut self) {
        for part in [SETUP, ITERATION] {
            let mut zero = self.iteration.assumed.zero.clone();
            zero.retain(|&value| self.part(value) == part);
            // What these load, and what the other tests load, must be checked before them.
            let bases: Vec<_> =
                self.iteration.assumed.windows.iter().map(|window| window.0).collect();
            let bases: Vec<_> = bases.into_iter().filter(|&base| self.part(base) == part).collect();
            zero.iter().chain(&bases).for_each(|&value| self.place(value));
            self.test(part, zero, &bases);
        }
        let writes = std::mem::take(&mut self.iteration.writes);
        for &(cell, value) in &writes {
            self.place(value);
            if let Cell::Memory(address, _) = cell {
                self.place(address.base);
            }
        }
        let mut done = 0;
        while let Some(&index) = self.carried.get(done) {
            self.place(self.iteration.carries[index].next);
            done += 1;
        }
        for (cell, value) in writes {
            let inst = match cell {
                Cell::Slot(slot) => Inst::Set(slot, value),
                Cell::Memory(address, width) => Inst::Store(address, width, value),
            };
            self.push(ITERATION, inst);
        }
    }

    /// Gives up unless the values are zero, and those of the bases that are still to be checked pass.
    fn test(&mut self, part: usize, mut zero: Vec<Value>, bases: &[Value]) {
        let Iteration { terms, assumed, .. } = &mut self.iteration;
        let mut checks: Vec<_> = assumed.windows.extract_if(.., |w| bases.contains(&w.0)).collect();
        checks.retain(|&(base, window)| {
            terms.values.as_constant(base).is_none_or(|base| !window.contains(base as u32))
        });
        zero.extend(checks.iter().map(|&(base, window)| terms.outside(base, window)));
        let mut seen = FxHashSet::default();
        zero.retain(|&value| terms.values.as_constant(value) != Some(0) && seen.insert(value));
        let any = zero.into_iter().reduce(|any, next| terms.apply(Op::Or, Ty::I32, &[any, next]));
        let Some(any) = any else { return };
        self.place(any);
        let from = self.ends[part];
        let (address, end) = (self.blocks[from].address, Terminator::Leave(Reason::Jump));
        let insts = checks.into_iter().map(|(base, window)| Inst::Check(base, window, self.never));
        let to = self.blocks.push(BlockData {
            address,
            params: Vec::new(),
            insts: insts.collect(),
            end,
        });
        let edges = [self.give_up[part].clone(), Edge { to, args: Vec::new() }];
        (self.blocks[from].end, self.ends[part]) = (Terminator::Branch(any, edges), to);
    }

    /// Defines a value, after all that it is made from.
    fn place(&mut self, value: Value) {
        let mut work = vec![(value, false)];
        while let Some((value, is_ready)) = work.pop() {
            if !self.iteration.terms.is_term(value) || self.placed.contains(&value) {
                continue;
            }
            let (def, part) = (self.iteration.terms.values.def(value).clone(), self.part(value));
            if !is_ready {
                work.push((value, true));
                work.extend(def.operands().iter().rev().map(|&operand| (operand, false)));
                continue;
            }
            self.placed.insert(value);
            if def == Def::Param {
                let index = self.iteration.carries.iter().position(|carry| carry.now == value);
                let index = index.expect("the last trace has met it");
                self.carried.push(index);
                work.push((self.iteration.carries[index].first, false));
                continue;
            }
            if let (Def::Load(address, _), SETUP) = (def, part) {
                self.test(SETUP, Vec::new(), &[address.base]);
            }
            self.push(part, Inst::Define(value));
        }
    }
}
