//! Values as they are in several worlds, which differ only in what nothing has initialised, and in
//! who wins a race.
//!
//! The same operations run in each world, so a value is uninitialised exactly if the worlds
//! disagree on it. That needs no rule for any instruction, and a masked or merged lane, `x ^ x` or
//! an integer times zero is as defined as it really is.

use crate::array::f16;
use crate::{ContextId, Slot};
use ipujit_isa::op::{MAX_ARGS, Op};
use ipujit_isa::{Evaluator, Ty};
use std::array::from_fn;

/// The first world is the tile as it is. The rest are those of [`garbage`].
pub const WORLDS: usize = 7;

/// What an uninitialised word holds in each world: zero, a quiet NaN or -1, a signalling NaN, large
/// numbers of both signs, and noise that is different for each word.
fn garbage(real: u32, key: u32) -> [u32; WORLDS] {
    let noise = (u64::from(key).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 29) as u32;
    [real, 0, u32::MAX, 0xFFA0_FD00, 0x7B7B_7B7B, 0xF8A4_F8A4, noise]
}

/// A load of a word that another context changes, with only timing to say which comes first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Race {
    pub address: u32,
    pub reader: ContextId,
    pub writer: ContextId,
    /// The address of the store's bundle.
    pub written_at: u32,
}

/// Something whose value was not settled when it was read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unsettled {
    Slot(Slot),
    Memory(u32),
    Racing(Race),
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub source: Unsettled,
    /// The address of the bundle that read it.
    pub read_at: u32,
}

/// 32 bits.
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub worlds: [u32; WORLDS],
    /// Why the worlds disagree, if they do.
    pub origin: Option<Origin>,
    /// If it holds a NaN that the codelet's own arithmetic made, the address of that bundle.
    pub nan_from: Option<u32>,
}

impl Word {
    pub fn known(bits: u32) -> Word {
        Word { worlds: [bits; WORLDS], origin: None, nan_from: None }
    }

    /// A word of which nothing has written the bits in `mask`.
    pub fn unknown(real: u32, mask: u32, id: ContextId, origin: Origin) -> Word {
        let key = match origin.source {
            Unsettled::Slot(slot) => (1 + id.index() as u32) << 8 | slot.index() as u32,
            Unsettled::Memory(address) | Unsettled::Racing(Race { address, .. }) => address,
        };
        let worlds = garbage(real, key).map(|bits| bits & mask | real & !mask);
        Word { worlds, origin: Some(origin), nan_from: None }
    }

    pub fn real(&self) -> u32 {
        self.worlds[0]
    }

    /// Why the worlds disagree on some aspect of it, if they do.
    pub fn doubt<T: PartialEq>(&self, aspect: impl Fn(u32) -> T) -> Option<Origin> {
        self.origin.filter(|_| self.worlds.iter().any(|&bits| aspect(bits) != aspect(self.real())))
    }

    pub fn map(self, with: impl Fn(u32) -> u32) -> Word {
        Word { worlds: self.worlds.map(&with), origin: self.doubt(&with), ..self }
    }
}

/// A register or a pair. The high word of a register is zero.
pub type Value = [Word; 2];

pub fn known(bits: u64) -> Value {
    [Word::known(bits as u32), Word::known((bits >> 32) as u32)]
}

fn bits_in([low, high]: &Value, world: usize) -> u64 {
    u64::from(low.worlds[world]) | u64::from(high.worlds[world]) << 32
}

/// Whether the lane of this many bytes at the bottom of `bits` is NaN. A wider one is two floats.
pub fn is_nan(bits: u64, bytes: usize) -> bool {
    match bytes {
        2 => f16::from_bits(bits as u16).is_nan(),
        4 => f32::from_bits(bits as u32).is_nan(),
        _ => is_nan(bits, 4) || is_nan(bits >> 32, 4),
    }
}

fn may_hold_nan(word: u32) -> bool {
    // A float that is NaN is so as a half too, in its upper half.
    is_nan(word.into(), 2) || is_nan((word >> 16).into(), 2)
}

/// Applies operations in every world.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    evaluator: &'static Evaluator,
    /// The NaN that the IPU makes, as a half and as a float.
    nans: [u64; 2],
}

impl Arithmetic {
    pub fn new(evaluator: &'static Evaluator) -> Arithmetic {
        let nan = |op| evaluator.evaluate(op, Ty::I32, [u32::MAX.into(); MAX_ARGS]);
        Arithmetic { evaluator, nans: [nan(Op::HalfAdd) & 0xFFFF, nan(Op::FloatAdd)] }
    }

    /// `address` is that of the bundle, which is to blame for any new NaN.
    pub fn apply(&self, op: Op, ty: Ty, args: &[Value], address: u32) -> Value {
        let evaluate = |world| {
            let args = from_fn(|index| args.get(index).map_or(0, |arg| bits_in(arg, world)));
            self.evaluator.evaluate(op, ty, args)
        };
        let real = evaluate(0);
        let mut result = known(real);
        if args.as_flattened().iter().any(|word| word.origin.is_some()) {
            for world in 1..WORLDS {
                let bits = evaluate(world);
                (result[0].worlds[world], result[1].worlds[world]) =
                    (bits as u32, (bits >> 32) as u32);
            }
        }
        let keeps_words = op.keeps_lanes_of(4);
        for (index, word) in result[..ty.bytes() / 4].iter_mut().enumerate() {
            let parents = || {
                args.iter().flat_map(|arg| if keeps_words { &arg[index..=index] } else { &arg[..] })
            };
            if word.worlds != [word.real(); WORLDS] {
                word.origin = parents().find_map(|parent| parent.origin);
            }
            if may_hold_nan(word.real()) {
                let inherited = parents().find_map(|parent| parent.nan_from);
                word.nan_from =
                    inherited.or(self.is_new_nan(op, args, word, index).then_some(address));
            }
        }
        result
    }

    /// Whether, in every world, a lane of this word of a result is NaN though its arguments are not.
    fn is_new_nan(&self, op: Op, args: &[Value], word: &Word, index: usize) -> bool {
        let signature = op.signature();
        let size = signature.result.min(4);
        let has_nan_argument = |lane: usize| {
            args.iter().zip(signature.args).enumerate().any(|(place, (arg, &bytes))| {
                let bits = bits_in(arg, 0).unbounded_shr((8 * bytes * lane) as u32);
                if place > 0 && matches!(op, Op::HalfDot2 | Op::HalfDot4) {
                    return (0..bytes / 2).any(|half| is_nan(bits >> (16 * half), 2));
                }
                is_nan(bits, bytes)
            })
        };
        !op.is_bitwise()
            && (0..4 / size).any(|lane| {
                let part = |bits: u32| bits >> (8 * size * lane) & u32::MAX >> (32 - 8 * size);
                u64::from(part(word.real())) == self.nans[size / 4]
                    && word.doubt(part).is_none()
                    && !has_nan_argument((4 * index + size * lane) / signature.result)
            })
    }
}
