//! One trace of an iteration: following its blocks, through inner loops and along both arms of
//! branches.

use super::super::choose::choose;
use super::cells::Cell;
use super::iteration::{Iteration, Stop};
use super::{Blocks, Region};
use crate::fold::Builder;
use crate::ir::*;
use ipujit_isa::SlotSet;
use rustc_hash::FxHashMap;

/// How often an iteration may run one block. Longer inner loops are worth plans of their own.
const MAX_VISITS: u32 = 16;
/// How deep branches may nest. Every arm runs in every iteration.
const MAX_NESTING: usize = 6;
const MAX_WRITES: usize = 80;

pub struct Tracer<'a, 'b> {
    iteration: &'a mut Iteration<'b>,
    blocks: &'a Blocks,
    region: &'a Region<'a>,
    /// The slots that nothing reads between iterations.
    held: SlotSet,
    /// The latest term for each value of the loop.
    copies: FxHashMap<Value, Value>,
    visits: FxHashMap<Block, u32>,
    /// The branches whose arms are being traced, with their conditions.
    open: Vec<(Block, Value)>,
    /// How many more instructions it may look at.
    pub fuel: usize,
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(
        iteration: &'a mut Iteration<'b>,
        blocks: &'a Blocks,
        region: &'a Region<'a>,
        held: SlotSet,
        fuel: usize,
    ) -> Self {
        Tracer {
            iteration,
            blocks,
            region,
            held,
            copies: FxHashMap::default(),
            visits: FxHashMap::default(),
            open: Vec::new(),
            fuel,
        }
    }

    /// Traces as many iterations as the copy does at once, and gives the arguments of the back
    /// edge.
    pub fn iterations(&mut self, firsts: &[Value]) -> Result<Vec<Value>, Stop> {
        let header = self.region.header;
        let mut args: Vec<_> = firsts.iter().map(|&first| self.iteration.carry(first)).collect();
        for count in [1, 2, 3, 4] {
            let (to, passed) = self.block(header, args)?;
            args = self.path(to, passed, header)?;
            let terms = &self.iteration.terms;
            if terms.aligned.is_empty() || count == 2 && !terms.has_odd_address {
                break;
            }
        }
        Ok(args)
    }

    fn copy(&self, value: Value) -> Value {
        self.copies.get(&value).copied().unwrap_or(value)
    }

    fn address(&mut self, address: Address) -> Address {
        let base = self.copy(address.base);
        self.iteration.terms.address(base, address.offset)
    }

    fn follow(&self, edge: &Edge) -> (Block, Vec<Value>) {
        (edge.to, edge.args.iter().map(|&arg| self.copy(arg)).collect())
    }

    /// Traces from one block up to another, and gives the arguments for that.
    fn path(
        &mut self,
        mut at: Block,
        mut args: Vec<Value>,
        end: Block,
    ) -> Result<Vec<Value>, Stop> {
        while at != end {
            // An arm that comes round to its own branch belongs to a loop of unknown length.
            let mut open = self.open.iter().rev();
            if let Some(&(_, test)) = open.find(|open| self.region.dominators.dominates(at, open.0))
            {
                return Err(self.iteration.guess_count(test));
            }
            (at, args) = self.block(at, args)?;
        }
        Ok(args)
    }

    /// Traces a block, and the arms of its branch. Gives the block that is next, and its arguments.
    fn block(&mut self, block: Block, args: Vec<Value>) -> Result<(Block, Vec<Value>), Stop> {
        let (data, visits) = (&self.blocks[block], self.visits.entry(block).or_default());
        *visits += 1;
        if *visits > MAX_VISITS || self.open.len() > MAX_NESTING || self.fuel <= data.insts.len() {
            return Err(Stop::Unfit);
        }
        self.fuel -= data.insts.len() + 1;
        self.copies.extend(data.params.iter().copied().zip(args));
        data.insts.iter().try_for_each(|inst| self.inst(inst))?;
        let Terminator::Branch(test, edges) = &data.end else {
            return Ok(self.follow(&data.end.edges()[0]));
        };
        let test = self.copy(*test);
        if let Some(out) = edges.iter().position(|edge| !self.region.contains(edge.to)) {
            self.iteration.assume(test, out == 1);
            return Ok(self.follow(&edges[1 - out]));
        }
        if let Some(is_taken) = self.iteration.decide(test) {
            return Ok(self.follow(&edges[usize::from(!is_taken)]));
        }
        let join = self.region.join(block);
        let [(first, first_args), (second, second_args)] = edges.each_ref().map(|e| self.follow(e));
        self.open.push((block, test));
        let before = self.iteration.writes.clone();
        let yes = self.path(first, first_args, join)?;
        let yes_writes = std::mem::replace(&mut self.iteration.writes, before);
        let no = self.path(second, second_args, join)?;
        let no_writes = std::mem::take(&mut self.iteration.writes);
        self.open.pop();
        self.iteration.merge(test, [yes_writes, no_writes])?;
        let args = yes.into_iter().zip(no).map(|(yes, no)| {
            let chosen = choose(&mut self.iteration.terms, test, yes, no);
            self.iteration.guessed(chosen)
        });
        Ok((join, args.collect()))
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), Stop> {
        match *inst {
            Inst::Define(value) => {
                let values = &*self.iteration.terms.values;
                let (ty, origin) = (values.ty(value), values.origin(value));
                let copy = match values.def(value).clone() {
                    Def::Apply(op, args) => {
                        let args: Args = args.iter().map(|&arg| self.copy(arg)).collect();
                        let applied = self.iteration.terms.apply(op, ty, &args);
                        self.iteration.guessed(applied)
                    }
                    Def::Load(address, width) => {
                        let address = self.address(address);
                        self.iteration.read(Cell::Memory(address, width))?
                    }
                    _ => return Err(Stop::Unfit),
                };
                self.iteration.terms.values.suggest_origin(copy, origin);
                self.copies.insert(value, copy);
            }
            Inst::Store(address, width, value) if self.iteration.writes.len() < MAX_WRITES => {
                let address = self.address(address);
                self.iteration.guess_aligned(address.base)?;
                self.iteration.write(Cell::Memory(address, width), self.copy(value))?;
            }
            Inst::Set(slot, _) if self.held.contains(slot) => {}
            Inst::Set(slot, value) => self.iteration.write(Cell::Slot(slot), self.copy(value))?,
            Inst::Check(base, window, _) => self.iteration.check(self.copy(base), window)?,
            Inst::Guard(condition, _) => self.iteration.guard(self.copy(condition)),
            Inst::Store(..) | Inst::Product(_) | Inst::Vector(_) => return Err(Stop::Unfit),
        }
        Ok(())
    }
}
