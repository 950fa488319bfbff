//! Running one iteration of a loop on symbols.
//!
//! A trace may show how to do better, and then the iteration is traced again:
//!
//! - A parameter or a fixed word that the iteration leaves as it was is fixed. So is what it points
//!   to.
//! - An inner loop that runs `min(left, 4)` times is guessed to run 4 times, as it does in all
//!   iterations but the last.
//! - A store to the word that holds an address is how part of a word is written. The address is
//!   guessed to start a word, and as many iterations as fill the word are made one.
//!
//! A guess becomes an assumption, so a wrong one costs only time.

use super::super::clock::Elapsed;
use super::cells::{Apart, Cell, Writes};
use super::terms::{Readiness, Terms};
use super::tracer::Tracer;
use super::{Blocks, Exits, Region};
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// Limits on growth: the traces of one loop, and the instructions in a trace.
const MAX_TRACES: usize = 10;
const MAX_INSTS: usize = 800;
/// How many tests may keep accesses apart.
const MAX_APART: usize = 48;

/// Why a trace ends early.
pub enum Stop {
    /// The loop gets no copy.
    Unfit,
    /// A guess has been made.
    Again,
}

/// What must hold for the copy to run an iteration.
#[derive(Default)]
pub struct Assumed {
    /// Values that are zero.
    pub zero: Vec<Value>,
    /// The window of each base.
    pub windows: Vec<(Value, Window)>,
    pub apart: Vec<Apart>,
    /// Whether `zero` tests that an address is the start of a word.
    pub has_word_start: bool,
    /// The deadline, the clock at the start, and the most cycles from then to a test of the two.
    deadline: Option<([Value; 2], u64)>,
}

/// Something that goes from one iteration of the copy to the next.
#[derive(Clone, Copy)]
pub struct Carry {
    /// Its value before the first iteration.
    pub first: Value,
    /// Its value at the start of an iteration: a parameter, or `first` if it never changes.
    pub now: Value,
    /// Its value at the end.
    pub next: Value,
}

pub struct Iteration<'a> {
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

impl<'a> Iteration<'a> {
    /// `None` if the iteration cannot be made straight.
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
            header.params.iter().map(|&p| terms.param_like(p, Readiness::Fixed)).collect();
        // What the header's exit writes back is held in values, whatever the slots say.
        let exit = header.insts.iter().find_map(Inst::exit);
        let held = exit.iter().flat_map(|&exit| &exits[exit]).map(|entry| entry.0).collect();
        let mut iteration = Iteration {
            terms,
            params: firsts.len(),
            carries: Vec::new(),
            writes: Writes::default(),
            assumed: Assumed::default(),
            names: FxHashMap::default(),
            guesses: FxHashMap::default(),
        };
        for _ in 0..MAX_TRACES {
            iteration.carries.clear();
            (iteration.writes, iteration.assumed) = (Writes::default(), Assumed::default());
            let allowed = MAX_INSTS.min(*fuel);
            let mut tracer = Tracer::new(&mut iteration, blocks, region, held, allowed);
            let outcome = tracer.iterations(&firsts);
            *fuel -= allowed - tracer.fuel;
            match outcome.and_then(|next| iteration.finish(next)) {
                Ok(()) => return Some(iteration),
                Err(Stop::Again) => {}
                Err(Stop::Unfit) => break,
            }
        }
        None
    }

    /// The value, at the start of an iteration, of what is `first` before the loop.
    pub fn carry(&mut self, first: Value) -> Value {
        let now = *self
            .names
            .entry(first)
            .or_insert_with(|| self.terms.param_like(first, Readiness::Early));
        if self.carries.iter().all(|carry| carry.first != first) {
            self.carries.push(Carry { first, now, next: now });
        }
        now
    }

    /// Whether a condition is not zero, if that is known or guessed.
    pub fn decide(&mut self, condition: Value) -> Option<bool> {
        let known = self.terms.values.as_constant(condition).map(|bits| bits != 0);
        known.or_else(|| {
            self.guesses.get(&condition).copied().inspect(|&is| self.assume(condition, is))
        })
    }

    pub fn assume(&mut self, condition: Value, non_zero: bool) {
        let zero =
            if non_zero { self.terms.apply_constant(Op::Eq, I32, condition, 0) } else { condition };
        self.assumed.zero.push(zero);
    }

    /// The value, or what it is guessed to be.
    pub fn guessed(&mut self, value: Value) -> Value {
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
    pub fn guess_count(&mut self, condition: Value) -> Stop {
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
    pub fn guess_aligned(&mut self, base: Value) -> Result<(), Stop> {
        match self.terms.values.as_apply_constant(base, Op::And) {
            Some((address, 0xFFFF_FFFC)) if self.terms.readiness(base) == Readiness::Early => {
                let address = self.terms.address(address, 0);
                self.terms.aligned.push(address);
                Err(Stop::Again)
            }
            _ => Ok(()),
        }
    }

    pub fn check(&mut self, base: Value, window: Window) -> Result<(), Stop> {
        let Address { base, offset } = self.terms.address(base, 0);
        let window = Window { first: window.first.wrapping_sub(offset), ..window };
        match self.assumed.windows.iter_mut().find(|known| known.0 == base) {
            Some((_, known)) => *known = known.intersection(window).ok_or(Stop::Unfit)?,
            None => self.assumed.windows.push((base, window)),
        }
        Ok(())
    }

    /// The clock only rises, so one test at the latest time stands for all the tests of the deadline.
    pub fn guard(&mut self, condition: Value) {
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

        let (terms, Assumed { zero, windows, apart, deadline, has_word_start }) =
            (&mut self.terms, &mut self.assumed);
        if let Some(([deadline, start], latest)) = *deadline {
            let time = terms.apply_constant(Op::Add64, I64, start, latest);
            zero.push(terms.apply(Op::Ult64, I32, &[deadline, time]));
        }
        *has_word_start = !terms.aligned.is_empty();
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
        let is_fit = tested.all(|&value| terms.readiness(value) < Readiness::Late)
            && zero.iter().all(|&value| terms.values.as_constant(value) <= Some(0))
            && apart.len() <= MAX_APART;
        if is_fit { Ok(()) } else { Err(Stop::Unfit) }
    }
}
