//! Accumulators: parameters that each iteration combines with new terms, and that nothing else
//! reads.
//!
//! A term that only some iterations have is, in the others, a value that changes nothing. Two other
//! kinds of parameter are worked out from accumulators: a clock whose iterations differ in length,
//! and a register that only some iterations write.

use super::Obstacle;
use super::lanes::Lanes;
use super::limits::Limit;
use super::ramps::Ramps;
use crate::fold::{Builder, possible_bits};
use crate::ir::{Args, Def, Value, Values};
use crate::passes::clock::Elapsed;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::{FLOAT_NAN, HALF_NAN, Op};
use rustc_hash::FxHashMap;

/// The most operations between an accumulator and its next value.
const MAX_DEPTH: u32 = 72;

/// Adding it to a float changes nothing.
const MINUS_ZERO: u64 = 0x8000_0000_8000_0000;

const SIGNS: u64 = MINUS_ZERO;

/// A value that is a word, or which word of a pair.
type Word = (Value, Option<usize>);

/// One operation of an iteration that takes the accumulator as an argument.
#[derive(Clone, PartialEq)]
struct Link {
    result: Word,
    /// Which argument that is.
    side: usize,
    /// It counts only in iterations in which each of these is non-zero, or zero, as is given.
    conditions: Vec<(Word, bool)>,
}

/// Finds the operations that lead from a parameter to other values.
struct Chains<'a> {
    values: &'a Values,
    param: Value,
    known: FxHashMap<Word, Option<Vec<Link>>>,
}

impl Chains<'_> {
    /// The operations, first to last.
    fn to(&mut self, result: Word, depth: u32) -> Option<Vec<Link>> {
        if result.0 == self.param {
            return Some(Vec::new());
        }
        if !self.known.contains_key(&result) {
            let links = self.find(result, depth.checked_sub(1)?);
            self.known.insert(result, links.filter(|links| links.len() <= MAX_DEPTH as usize));
        }
        self.known[&result].clone()
    }

    fn find(&mut self, result @ (value, word): Word, depth: u32) -> Option<Vec<Link>> {
        let Def::Apply(op, args) = self.values.def(value) else { return None };
        match (*op, word) {
            (Op::Low | Op::High, None) => {
                self.to((args[0], Some(usize::from(*op == Op::High))), depth)
            }
            (Op::Pack, Some(word)) => self.to((args[word], None), depth),
            (Op::Select, _) => {
                let (mut yes, no) =
                    (self.to((args[1], word), depth)?, self.to((args[2], word), depth)?);
                let common = yes.iter().zip(&no).take_while(|(yes, no)| yes == no).count();
                let last = yes.len();
                yes.extend(no.into_iter().skip(common));
                for (index, link) in yes.iter_mut().enumerate().skip(common) {
                    link.conditions.push(((args[0], word), index < last));
                }
                Some(yes)
            }
            _ => {
                op.combiner()?;
                (0..if op.commutes() { 2 } else { 1 }).find_map(|side| {
                    let mut earlier = self.to((args[side], word), depth)?;
                    earlier.push(Link { result, side, conditions: Vec::new() });
                    Some(earlier)
                })
            }
        }
    }
}

/// Whether an iteration writes a parameter, and what with.
#[derive(Clone, Copy)]
enum Write {
    Never,
    Always,
    When { test: Value, value: Value },
}

impl Lanes<'_> {
    /// The parameter's value after the plan, if it is one of those that this file is about.
    pub fn reduction(&mut self, param: Value, carried: Value) -> Result<Option<Value>, Obstacle> {
        if self.values.ty(param) == I64 {
            return self.uneven_clock(param, carried);
        }
        let mut chains = Chains { values: self.values, param, known: FxHashMap::default() };
        match chains.to((carried, None), MAX_DEPTH) {
            Some(links) => self.accumulator(carried, links),
            None => self.last_written(param, carried),
        }
    }

    fn word_of(&mut self, value: Value, word: Option<usize>) -> Value {
        word.map_or(value, |word| self.apply([Op::Low, Op::High][word], I32, &[value]))
    }

    /// Limits the plan to the iterations in which a value is below a size.
    fn keep_below(&mut self, value: Value, size: u64) {
        let [first, size] = [0, size].map(|word| self.values.constant(I32, word));
        self.admission.limits.push(Limit { value, first, size, align: 1, spare: 0 });
    }

    fn ramp_from(&mut self, start: u64, step: u64) -> Value {
        let [start, step] = [start, step].map(|word| self.values.constant(I32, word));
        self.intern(I32, Def::Ramp(start, step))
    }

    /// Takes out the links that clear the sign of a float sum, and returns whether there were any.
    /// They do nothing if neither the sum at first nor any term has a sign.
    fn drop_magnitudes(&self, links: &mut Vec<Link>) -> bool {
        let values = &*self.values;
        let clears_sign = |&Link { result: (value, _), .. }: &Link| {
            let mask = values.as_apply_constant(value, Op::And).map(|(_, mask)| mask);
            mask == Some(!SIGNS & values.ty(value).mask())
        };
        let adds_magnitude = |&Link { result: (value, _), side, .. }: &Link| {
            let args = values.as_apply::<2>(value, Op::FloatAdd);
            args.is_some_and(|args| possible_bits(values, args[1 - side]) & SIGNS == 0)
        };
        let applies = links.iter().any(clears_sign)
            && links.iter().any(adds_magnitude)
            && links.iter().all(|link| clears_sign(link) || adds_magnitude(link));
        if applies {
            links.retain(adds_magnitude);
        }
        applies
    }

    fn accumulator(
        &mut self,
        first: Value,
        mut links: Vec<Link>,
    ) -> Result<Option<Value>, Obstacle> {
        if self.drop_magnitudes(&mut links) {
            self.keep_below(first, 1 << 31);
        }
        let (mut combines, mut terms) = (None, Args::new());
        for Link { result: (value, word), side, conditions } in links {
            let Def::Apply(op, mut args) = self.values.def(value).clone() else {
                unreachable!("a link is one")
            };
            let combiner = op.combiner().expect("a link has one");
            if *combines.get_or_insert(combiner) != combiner {
                return Ok(None);
            }
            args.remove(side);
            let mut args: Args =
                args.iter().map(|&arg| self.at(arg, 0)).collect::<Result<_, _>>()?;
            let ty = self.values.ty(value);
            let term = match op {
                Op::FloatMulAdd => self.apply(Op::FloatMul, ty, &args),
                Op::HalfDot2 | Op::HalfDot4 | Op::Sub => {
                    args.insert(
                        0,
                        self.values.constant(ty, if op == Op::Sub { 0 } else { MINUS_ZERO }),
                    );
                    self.apply(op, ty, &args)
                }
                _ => args[0],
            };
            let mut term = self.word_of(term, word);
            for ((test, word), holds) in conditions {
                let test = self.at(test, 0)?;
                let (test, nothing) = (self.word_of(test, word), self.neutral(combiner, first));
                let [yes, no] = if holds { [term, nothing] } else { [nothing, term] };
                term = self.apply(Op::Select, I32, &[test, yes, no]);
            }
            terms.push(term);
        }
        let is_counter = combines == Some(Op::Add) && !terms.iter().any(|&term| self.varies(term));
        terms.insert(0, first);
        Ok(combines.filter(|_| !is_counter).map(|op| self.intern(I32, Def::Reduce(op, terms))))
    }

    /// A term that changes no accumulator that started as `first`.
    fn neutral(&mut self, op: Op, first: Value) -> Value {
        let neutral = match op {
            Op::Add | Op::Xor => return self.values.constant(I32, 0),
            Op::Mul => return self.values.constant(I32, 1),
            Op::FloatAdd => self.values.constant(I32, MINUS_ZERO),
            Op::FloatMin | Op::FloatMax => self.values.constant(I32, FLOAT_NAN.into()),
            Op::HalfMin | Op::HalfMax => self.values.constant(I32, u64::from(HALF_NAN) * 0x1_0001),
            // It does no harm to combine with the same value twice.
            _ => first,
        };
        // Any term changes a denormal, or a NaN that no operation would give.
        let combined = self.apply(op, I32, &[first, neutral]);
        let change = self.apply(Op::Xor, I32, &[combined, first]);
        if self.values.as_constant(change) != Some(0)
            && self.admission.limits.iter().all(|it| it.value != change)
        {
            self.keep_below(change, 1);
        }
        neutral
    }

    fn uneven_clock(&mut self, param: Value, carried: Value) -> Result<Option<Value>, Obstacle> {
        let Elapsed { start, even, uneven, most } = Elapsed::of(self.values, carried);
        let Some(uneven) = uneven.filter(|_| start == param) else { return Ok(None) };
        let (uneven, zero) = (self.at(uneven, 0)?, self.values.constant(I32, 0));
        let even = self.values.constant(I64, even);
        let longest = self.ramp_from(most, most);
        self.keep_below(longest, u32::MAX.into());
        if !self.varies(uneven) {
            let uneven = self.apply(Op::Pack, I64, &[uneven, zero]);
            let step = self.apply(Op::Add64, I64, &[uneven, even]);
            return Ok(Some(self.intern(I64, Def::Ramp(carried, step))));
        }
        let sum = self.intern(I32, Def::Reduce(Op::Add, [zero, uneven].into_iter().collect()));
        let (time, sum) =
            (self.intern(I64, Def::Ramp(carried, even)), self.apply(Op::Pack, I64, &[sum, zero]));
        Ok(Some(self.apply(Op::Add64, I64, &[time, sum])))
    }

    /// With the iteration's number above it, the half that was written last is the greatest.
    fn last_written(&mut self, param: Value, carried: Value) -> Result<Option<Value>, Obstacle> {
        let Write::When { test, value } = self.write(param, carried, &mut FxHashMap::default())?
        else {
            return Ok(None);
        };
        // Iteration 0 is numbered just above the least signed word, and the plan ends before that
        // wraps.
        const LEAST: u64 = 1 << 31;
        let (number, count) = (self.ramp_from(LEAST + 0x1_0000, 0x1_0000), self.ramp_from(0, 1));
        self.keep_below(count, 0xFFFF);
        let (least, mut word, mut any) =
            (self.values.constant(I32, LEAST), self.values.constant(I32, 0), None);
        for shift in [0, 16] {
            if shift > 0 && possible_bits(self.values, value) >> shift == 0 {
                break;
            }
            let half = self.apply_constant(Op::Shr, I32, value, shift);
            let half = self.apply_constant(Op::And, I32, half, 0xFFFF);
            let numbered = self.apply(Op::Or, I32, &[number, half]);
            let term = self.apply(Op::Select, I32, &[test, numbered, least]);
            let last = self.intern(I32, Def::Reduce(Op::Max, [least, term].into_iter().collect()));
            let half = self.apply_constant(Op::And, I32, last, 0xFFFF);
            let half = self.apply_constant(Op::Shl, I32, half, shift);
            word = self.apply(Op::Or, I32, &[word, half]);
            any.get_or_insert_with(|| self.apply(Op::Slt, I32, &[least, last]));
        }
        Ok(any.map(|any| self.apply(Op::Select, I32, &[any, word, carried])))
    }

    /// How `value` comes from `param` by selects alone.
    fn write(
        &mut self,
        param: Value,
        value: Value,
        known: &mut FxHashMap<Value, Write>,
    ) -> Result<Write, Obstacle> {
        if let Some(&write) = known.get(&value) {
            return Ok(write);
        }
        let select =
            self.values.as_apply(value, Op::Select).filter(|_| known.len() < MAX_DEPTH as usize);
        let Some([test, yes, no]) = select else {
            return Ok(if value == param { Write::Never } else { Write::Always });
        };
        known.insert(value, Write::Always);
        let arms = [(self.write(param, yes, known)?, yes), (self.write(param, no, known)?, no)];
        if let [(Write::Always, _), (Write::Always, _)] = arms {
            return Ok(Write::Always);
        }
        let (test, [zero, one]) =
            (self.at(test, 0)?, [0, 1].map(|word| self.values.constant(I32, word)));
        let (mut tests, mut written) = (Args::from_slice(&[test]), Args::from_slice(&[test]));
        for (write, arm) in arms {
            let (test, value) = match write {
                Write::Never => (zero, None),
                Write::Always => (one, Some(self.at(arm, 0)?)),
                Write::When { test, value } => (test, Some(value)),
            };
            tests.push(test);
            written.extend(value);
        }
        let write = Write::When {
            test: if tests[1..] == [one, zero] {
                test
            } else {
                self.apply(Op::Select, I32, &tests)
            },
            value: if let [_, only] = written[..] {
                only
            } else {
                self.apply(Op::Select, I32, &written)
            },
        };
        known.insert(value, write);
        Ok(write)
    }
}
