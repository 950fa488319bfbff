//! Counters that are packed into fields of registers, as the addresses of pace instructions are.
//!
//! No register counts there, but a value that is unpacked from them does. Following each of its
//! bits through the shifts and masks, into the next iteration, shows how far it moves.

use super::Cycle;
use crate::ir::{Def, Value, Values};
use ipujit_isa::Ty;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;
use std::array::from_fn;

/// Narrower fields wrap too soon to be worth a plan.
const LEAST_FIELD: usize = 16;
/// How many additions and masks a field is followed through, which bounds the work for each value.
const MAX_STEPS: usize = 1024;

/// A value in this iteration, or in the next.
type Instance = (Value, bool);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bit {
    Zero,
    One,
    Of(Instance, u8),
}

type Word = [Bit; 32];

/// How a value changes from one iteration to the next.
pub enum Motion {
    Still,
    /// By the first values less the second and plus a constant, within this many low bits.
    Steps {
        bits: u32,
        plus: Vec<Value>,
        minus: Vec<Value>,
        constant: u32,
    },
}

/// A sum, of which only some low bits count.
#[derive(Default)]
struct Sum {
    terms: Vec<(Word, Value)>,
    constant: u32,
}

/// Where each bit of a loop's masks and shifts comes from, in this iteration and in the next.
pub struct Fields(FxHashMap<Instance, Word>);

struct Tracer<'a> {
    values: &'a Values,
    cycle: &'a Cycle,
    words: &'a FxHashMap<Instance, Word>,
}

impl Fields {
    /// `definitions` are those of one iteration, in order.
    pub fn of(values: &Values, cycle: &Cycle, definitions: &[Value]) -> Fields {
        let mut words = FxHashMap::default();
        for next in [false, true] {
            for &value in definitions {
                if let Some(word) = (Tracer { values, cycle, words: &words }).trace((value, next)) {
                    words.insert((value, next), word);
                }
            }
        }
        Fields(words)
    }
}

/// The motion of a 32-bit value, if it is simple.
pub fn motion(values: &Values, cycle: &Cycle, fields: &Fields, value: Value) -> Option<Motion> {
    let tracer = Tracer { values, cycle, words: &fields.0 };
    let (now, next) = (tracer.word((value, false)), tracer.word((value, true)));
    if now == next {
        return Some(Motion::Still);
    }
    let bits = now.iter().rposition(|&bit| bit != Bit::Zero)? + 1;
    if !(LEAST_FIELD..32).contains(&bits) {
        return None;
    }
    let (mut before, mut after) =
        (tracer.sum((value, false), bits)?, tracer.sum((value, true), bits)?);
    let count = before.terms.len();
    after.terms.retain(|term| {
        let same = before.terms.iter().position(|earlier| earlier.0 == term.0);
        same.map(|index| before.terms.swap_remove(index)).is_none()
    });
    let constant = after.constant.wrapping_sub(before.constant);
    let [plus, minus] =
        [after, before].map(|sum| sum.terms.iter().map(|term| term.1).collect::<Vec<_>>());
    (minus.len() < count).then_some(Motion::Steps { bits: bits as u32, plus, minus, constant })
}

/// A value and a constant whose sum has the same low `bits` as `value`.
pub fn root(values: &Values, mut value: Value, bits: u32) -> (Value, u32) {
    let mut constant = 0u32;
    for _ in 0..MAX_STEPS {
        match [Op::Add, Op::And].map(|op| values.as_apply_constant(value, op)) {
            [Some((rest, added)), _] => {
                (value, constant) = (rest, constant.wrapping_add(added as u32))
            }
            [_, Some((rest, mask))] if mask.trailing_ones() >= bits => value = rest,
            _ => break,
        }
    }
    (value, constant)
}

impl Tracer<'_> {
    /// The earliest name for a value.
    fn resolve(&self, (value, next): Instance) -> Instance {
        match self.cycle.carried_for(value) {
            Some(carried) if next => (carried, false),
            _ => (value, next && self.cycle.inside.contains(&value)),
        }
    }

    fn word(&self, instance: Instance) -> Word {
        let instance = self.resolve(instance);
        if let Some(bits) = self.values.as_constant(instance.0) {
            return from_fn(|bit| [Bit::Zero, Bit::One][(bits >> bit & 1) as usize]);
        }
        let whole = || from_fn(|bit| Bit::Of(instance, bit as u8));
        self.words.get(&instance).copied().unwrap_or_else(whole)
    }

    /// The word of a mask or a fixed shift, from those of its arguments.
    fn trace(&self, instance @ (value, next): Instance) -> Option<Word> {
        let (op, a, b) = match *self.values.def(value) {
            Def::Apply(op @ (Op::And | Op::Or | Op::Shl | Op::Shr), ref args)
                if self.values.ty(value) == Ty::I32 =>
            {
                (op, args[0], args[1])
            }
            _ => return None,
        };
        let bits = self.word((a, next));
        if matches!(op, Op::Shl | Op::Shr) {
            let count = self.values.as_constant(b)? as usize % 32;
            let from =
                |bit: usize| if op == Op::Shl { bit.wrapping_sub(count) } else { bit + count };
            return Some(from_fn(|bit| bits.get(from(bit)).copied().unwrap_or(Bit::Zero)));
        }
        let (others, neutral) =
            (self.word((b, next)), if op == Op::And { Bit::One } else { Bit::Zero });
        Some(from_fn(|bit| match (bits[bit], others[bit]) {
            (kept, other) | (other, kept) if other == neutral => kept,
            (Bit::Of(..), Bit::Of(..)) => Bit::Of(instance, bit as u8),
            (Bit::Of(..), decided) | (decided, _) => decided,
        }))
    }

    /// A value's terms, looking through whatever leaves its low `bits` alone.
    fn sum(&self, instance: Instance, bits: usize) -> Option<Sum> {
        let (mut sum, mut work) = (Sum::default(), vec![instance]);
        for _ in 0..MAX_STEPS {
            let Some(instance) = work.pop() else { return Some(sum) };
            let instance @ (value, next) = self.resolve(instance);
            if let Some(constant) = self.values.as_constant(value) {
                sum.constant = sum.constant.wrapping_add(constant as u32);
                continue;
            }
            let mut word = self.word(instance);
            if let Some([a, b]) = self.values.as_apply(value, Op::Add)
                && self.cycle.inside.contains(&value)
            {
                work.extend([(b, next), (a, next)]);
            } else if let Bit::Of(source, _) = word[0]
                && source != instance
                && (0..bits).all(|bit| word[bit] == Bit::Of(source, bit as u8))
            {
                work.push(source);
            } else {
                word[bits..].fill(Bit::Zero);
                sum.terms.push((word, value));
            }
        }
        None
    }
}
