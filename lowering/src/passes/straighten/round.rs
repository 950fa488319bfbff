//! Running one round of a loop on symbols.
//!
//! A trace may show how to do better, and then the round is traced again:
//!
//! - A parameter or a fixed word that the round leaves as it was is fixed. So is what it points to.
//! - An inner loop that runs `min(left, 4)` times is guessed to run 4 times, as it does in all
//!   rounds but the last.
//! - A store to the word that holds an address is how part of a word is written. The address is
//!   guessed to start a word, and as many rounds as fill the word are made one.
//!
//! A guess becomes an assumption, so a wrong one costs only time.

use super::super::clock::Elapsed;
use super::cells::{Apart, Cell, Writes};
use super::terms::{Stage, Terms};
use super::{Blocks, Exits, Region};
use crate::fold::Builder;
use crate::ir::*;
use ipujit_isa::SlotSet;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// Limits on growth: the traces of one loop, and the instructions and stores in a trace.
const MAX_TRACES: usize = 10;
const MAX_INSTS: usize = 800;
const MAX_WRITES: usize = 80;
/// How often a round may run one block. Longer inner loops are worth plans of their own.
const MAX_VISITS: u32 = 16;
/// How deep branches may nest. Every arm runs in every round.
const MAX_NESTING: usize = 6;
/// How many tests may keep accesses apart.
const MAX_APART: usize = 48;

/// Why a trace ends early.
pub enum Stop {
    /// The loop gets no copy.
    Unfit,
    /// A guess has been made.
    Again,
}

/// What must hold for the copy to run a round.
#[derive(Default)]
pub struct Assumed {
    /// Values that are zero. Those that count the rounds come first.
    pub zero: Vec<Value>,
    /// The window of each base.
    pub windows: Vec<(Value, Window)>,
    pub apart: Vec<Apart>,
    /// The deadline, the clock at the start, and the most cycles from then to a test of the two.
    deadline: Option<([Value; 2], u64)>,
}

/// Something that goes from one round of the copy to the next.
#[derive(Clone, Copy)]
pub struct Carry {
    /// Its value before the first round.
    pub first: Value,
    /// Its value at the start of a round: a parameter, or `first` if it never changes.
    pub now: Value,
    /// Its value at the end.
    pub next: Value,
}

pub struct Round<'a> {
    pub terms: Terms<'a>,
    /// How many of the carries, from the first, are the loop's own parameters.
    pub params: usize,
    pub carries: Vec<Carry>,
    pub writes: Writes,
    pub assumed: Assumed,
    /// What `now` is for each `first`. This and the guesses last from trace to trace.
    names: FxHashMap<Value, Value>,
    /// Whether each of these conditions is guessed not to be zero.
    guesses: FxHashMap<Value, bool>,
}

impl<'a> Round<'a> {
    /// `None` if the round cannot be made straight.
    pub fn trace(
        values: &'a mut Values,
        blocks: &Blocks,
        exits: &Exits,
        region: &Region,
        fuel: &mut usize,
    ) -> Option<Self> {
        let header = &blocks[region.header];
        let mut terms = Terms::new(values);
        let firsts: Vec<_> =
            header.params.iter().map(|&p| terms.param_like(p, Stage::Fixed)).collect();
        // What the header's exit writes back is held in values, whatever the slots say.
        let exit = header.insts.iter().find_map(Inst::exit);
        let held = exit.iter().flat_map(|&exit| &exits[exit]).map(|entry| entry.0).collect();
        let (carries, writes, assumed, names, guesses) = Default::default();
        let mut round =
            Round { terms, params: firsts.len(), carries, writes, assumed, names, guesses };
        for _ in 0..MAX_TRACES {
            (round.carries, round.writes, round.assumed) = Default::default();
            let (copies, visits, open) = Default::default();
            let allowed = MAX_INSTS.min(*fuel);
            let mut tracer = Tracer {
                round: &mut round,
                blocks,
                region,
                held,
                copies,
                visits,
                open,
                fuel: allowed,
            };
            let outcome = tracer.rounds(&firsts);
            *fuel -= allowed - tracer.fuel;
            match outcome.and_then(|next| round.finish(next)) {
                Ok(()) => return Some(round),
                Err(Stop::Again) => {}
                Err(Stop::Unfit) => break,
            }
        }
        None
    }

    /// The value, at the start of a round, of what is `first` before the loop.
    pub fn carry(&mut self, first: Value) -> Value {
        let now =
            *self.names.entry(first).or_insert_with(|| self.terms.param_like(first, Stage::Early));
        if self.carries.iter().all(|carry| carry.first != first) {
            self.carries.push(Carry { first, now, next: now });
        }
        now
    }

    /// Whether a condition is not zero, if that is known or guessed.
    fn decide(&mut self, condition: Value) -> Option<bool> {
        let known = self.terms.values.as_constant(condition).map(|bits| bits != 0);
        known.or_else(|| {
            self.guesses.get(&condition).copied().inspect(|&is| self.assume(condition, is))
        })
    }

    fn assume(&mut self, condition: Value, non_zero: bool) {
        let zero =
            if non_zero { self.terms.apply_constant(Op::Eq, I32, condition, 0) } else { condition };
        self.assumed.zero.push(zero);
    }

    fn apply(&mut self, op: Op, ty: ipujit_isa::Ty, args: &[Value]) -> Value {
        let value = self.terms.apply(op, ty, args);
        let choice = self.as_choice(value).filter(|_| !self.guesses.is_empty());
        choice
            .and_then(|[test, yes, no]| Some(if self.decide(test)? { yes } else { no }))
            .unwrap_or(value)
    }

    /// A word that is one of two others, as the test and those two.
    fn as_choice(&mut self, value: Value) -> Option<[Value; 3]> {
        let values = &*self.terms.values;
        let is_word = values.ty(value) == I32;
        let Some([a, b]) = values.as_apply(value, Op::Min).filter(|_| is_word) else {
            return values.as_apply(value, Op::Select).filter(|_| is_word);
        };
        Some([self.terms.apply(Op::Slt, I32, &[a, b]), a, b])
    }

    /// Looks in an inner loop's test for a count that is capped, and guesses that it is at the cap.
    fn guess_count(&mut self, condition: Value) -> Stop {
        let (mut work, mut seen) = (vec![condition], FxHashSet::default());
        while let Some(value) = work.pop() {
            if !self.terms.is_term(value) || !seen.insert(value) {
                continue;
            }
            if let Some([test, arms @ ..]) = self.as_choice(value)
                && let Some(arm) =
                    arms.iter().position(|&arm| self.terms.values.as_constant(arm) > Some(0))
                && self.guesses.insert(test, arm == 0).is_none()
            {
                return Stop::Again;
            }
            work.extend(self.terms.values.def(value).operands());
        }
        Stop::Unfit
    }

    /// Guesses that a base is the start of a word, if it is another address rounded down to one.
    fn guess_aligned(&mut self, base: Value) -> Result<(), Stop> {
        match self.terms.values.as_apply_constant(base, Op::And) {
            Some((address, 0xFFFF_FFFC)) if self.terms.stage(base) == Stage::Early => {
                let address = self.terms.address(address, 0);
                self.terms.aligned.push(address);
                Err(Stop::Again)
            }
            _ => Ok(()),
        }
    }

    fn check(&mut self, base: Value, window: Window) -> Result<(), Stop> {
        let Address { base, offset } = self.terms.address(base, 0);
        let window = Window { first: window.first.wrapping_sub(offset), ..window };
        match self.assumed.windows.iter_mut().find(|known| known.0 == base) {
            Some((_, known)) => *known = known.intersection(window).ok_or(Stop::Unfit)?,
            None => self.assumed.windows.push((base, window)),
        }
        Ok(())
    }

    /// The clock only rises, so one test at the latest time stands for all the tests of the deadline.
    fn guard(&mut self, condition: Value) {
        if let Some([deadline, time]) = self.terms.values.as_apply(condition, Op::Ult64)
            && let Elapsed { start, most, .. } = Elapsed::of(self.terms.values, time)
            && let (known, latest) = self.assumed.deadline.get_or_insert(([deadline, start], 0))
            && *known == [deadline, start]
        {
            *latest = most.max(*latest);
        } else {
            self.assume(condition, false);
        }
    }

    /// Completes the carries and the assumptions, given the arguments of the back edge.
    fn finish(&mut self, args: Vec<Value>) -> Result<(), Stop> {
        let (mut index, mut has_learnt) = (0, false);
        while let Some(&Carry { first, now, .. }) = self.carries.get(index) {
            let next = match *self.terms.values.def(first) {
                Def::Load(address, width) => self.read(Cell::Memory(address, width))?,
                Def::Get(slot) => self.read(Cell::Slot(slot))?,
                _ => args[index],
            };
            match (now == first, next == now) {
                (true, false) => return Err(Stop::Unfit),
                (false, true) => has_learnt |= self.names.insert(first, first).is_some(),
                _ => {}
            }
            self.carries[index].next = next;
            index += 1;
        }
        if has_learnt {
            // The guesses may be about terms that are no more.
            self.guesses.clear();
            self.terms.aligned.clear();
            return Err(Stop::Again);
        }

        let (terms, Assumed { zero, windows, apart, deadline }) =
            (&mut self.terms, &mut self.assumed);
        if let Some(([deadline, start], latest)) = *deadline {
            let time = terms.apply_constant(Op::Add64, I64, start, latest);
            zero.push(terms.apply(Op::Ult64, I32, &[deadline, time]));
        }
        // From here on nothing may rest on these guesses, least of all their own tests.
        for Address { base, offset } in std::mem::take(&mut terms.aligned) {
            let address = terms.apply_constant(Op::Add, I32, base, offset.into());
            zero.push(terms.misaligned(address, 4));
        }
        for &Apart { bases: [from, to], least, greatest } in apart.iter() {
            let distance = terms.apply(Op::Sub, I32, &[to, from]);
            let distance = terms.apply_constant(Op::Sub, I32, distance, least.cast_unsigned());
            zero.push(terms.apply_constant(Op::Ult, I32, distance, (greatest - least + 1) as u64));
        }
        let mut tested = zero.iter().chain(windows.iter().map(|window| &window.0));
        let is_fit = tested.all(|&value| terms.stage(value) < Stage::Late)
            && zero.iter().all(|&value| terms.values.as_constant(value) <= Some(0))
            && apart.len() <= MAX_APART;
        if is_fit { Ok(()) } else { Err(Stop::Unfit) }
    }
}

/// One trace.
struct Tracer<'a, 'b> {
    round: &'a mut Round<'b>,
    blocks: &'a Blocks,
    region: &'a Region<'a>,
    /// The slots that nothing reads between rounds.
    held: SlotSet,
    /// The latest term for each value of the loop.
    copies: FxHashMap<Value, Value>,
    visits: FxHashMap<Block, u32>,
    /// The branches whose arms are being traced, with their conditions.
    open: Vec<(Block, Value)>,
    fuel: usize,
}

impl Tracer<'_, '_> {
    /// Traces as many rounds as the copy does at once, and gives the arguments of the back edge.
    fn rounds(&mut self, firsts: &[Value]) -> Result<Vec<Value>, Stop> {
        let header = self.region.header;
        let mut args: Vec<_> = firsts.iter().map(|&first| self.round.carry(first)).collect();
        for count in [1, 2, 3, 4] {
            let (to, passed) = self.block(header, args)?;
            args = self.path(to, passed, header)?;
            let terms = &self.round.terms;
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
        self.round.terms.address(base, address.offset)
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
                return Err(self.round.guess_count(test));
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
            self.round.assume(test, out == 1);
            return Ok(self.follow(&edges[1 - out]));
        }
        if let Some(is_taken) = self.round.decide(test) {
            return Ok(self.follow(&edges[usize::from(!is_taken)]));
        }
        let join = self.region.join(block);
        let [(first, first_args), (second, second_args)] = edges.each_ref().map(|e| self.follow(e));
        self.open.push((block, test));
        let before = self.round.writes.clone();
        let yes = self.path(first, first_args, join)?;
        let yes_writes = std::mem::replace(&mut self.round.writes, before);
        let no = self.path(second, second_args, join)?;
        let no_writes = std::mem::take(&mut self.round.writes);
        self.open.pop();
        self.round.merge(test, [yes_writes, no_writes])?;
        let args = yes.into_iter().zip(no).map(|(yes, no)| self.round.terms.choose(test, yes, no));
        Ok((join, args.collect()))
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), Stop> {
        match *inst {
            Inst::Define(value) => {
                let values = &*self.round.terms.values;
                let (ty, origin) = (values.ty(value), values.origin(value));
                let copy = match values.def(value).clone() {
                    Def::Apply(op, args) => {
                        let args: Args = args.iter().map(|&arg| self.copy(arg)).collect();
                        self.round.apply(op, ty, &args)
                    }
                    Def::Load(address, width) => {
                        let address = self.address(address);
                        self.round.read(Cell::Memory(address, width))?
                    }
                    _ => return Err(Stop::Unfit),
                };
                self.round.terms.values.suggest_origin(copy, origin);
                self.copies.insert(value, copy);
            }
            Inst::Store(address, width, value) if self.round.writes.len() < MAX_WRITES => {
                let address = self.address(address);
                self.round.guess_aligned(address.base)?;
                self.round.write(Cell::Memory(address, width), self.copy(value))?;
            }
            Inst::Set(slot, _) if self.held.contains(slot) => {}
            Inst::Set(slot, value) => self.round.write(Cell::Slot(slot), self.copy(value))?,
            Inst::Check(base, window, _) => self.round.check(self.copy(base), window)?,
            Inst::Guard(condition, _) => self.round.guard(self.copy(condition)),
            Inst::Store(..) | Inst::Vector(_) => return Err(Stop::Unfit),
        }
        Ok(())
    }
}
