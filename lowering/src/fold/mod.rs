//! Algebraic simplification, applied whenever a value is made.
//!
//! Constants end up on the right and outermost, so that an address is a base plus an offset and a
//! counter is a parameter plus a step. Splitting a pair and joining it again cancel, which is how
//! overlapping registers vanish. No rule changes a floating-point result.

mod banks;
mod bits;

pub use banks::{BITS_OF_ANY_BANK, as_same_bank, same_bank};
pub use bits::shifted;

use crate::ir::{Address, Args, Def, Value, Values};
use ipujit_isa::op::Op::{self, *};
use ipujit_isa::{Cpu, Ty};

/// Somewhere that values can be made.
pub trait Builder: Sized {
    fn values(&mut self) -> &mut Values;

    /// A value with this definition, which is already as simple as it gets.
    fn intern(&mut self, ty: Ty, def: Def) -> Value;

    /// The simplest value that equals `op` applied to `args`.
    fn apply(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        if let (Ty::I32, And | Or | Shl | Shr, &[x, y]) = (ty, op, args)
            && let Some(regrouped) = bits::regroup(self, op, x, y)
        {
            return regrouped;
        }
        simplest(self, op, ty, args)
    }

    /// [`Builder::apply`] with a constant as the second argument.
    fn apply_constant(&mut self, op: Op, ty: Ty, a: Value, bits: u64) -> Value {
        let b = self.values().constant(ty, bits);
        self.apply(op, ty, &[a, b])
    }

    /// The same address, with any constant part moved from the base to the offset.
    fn address(&mut self, base: Value, offset: u32) -> Address {
        let values = self.values();
        let (base, more) = match values.as_constant(base) {
            Some(bits) => (values.constant(Ty::I32, 0), bits),
            None => values.as_apply_constant(base, Add).unwrap_or((base, 0)),
        };
        Address { base, offset: offset.wrapping_add(more as u32) }
    }
}

/// [`Builder::apply`], by the rules that look at only an operation or two.
fn simplest(b: &mut impl Builder, op: Op, ty: Ty, args: &[Value]) -> Value {
    let values = b.values();
    let mut bits = [0; 3];
    let known = |(place, &arg): (&mut u64, _)| values.as_constant(arg).map(|bits| *place = bits);
    if bits.iter_mut().zip(args).map(known).all(|known| known.is_some()) {
        return values.constant(ty, Cpu::BASELINE.evaluator().evaluate(op, ty, bits));
    }
    let mut args = Args::from_slice(args);
    let rank = |value| (values.as_constant(value).is_some(), value);
    if op.commutes() && rank(args[0]) > rank(args[1]) {
        args.swap(0, 1);
    }
    rewrite(b, op, ty, &args).unwrap_or_else(|| b.intern(ty, Def::Apply(op, args)))
}

fn rewrite(b: &mut impl Builder, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
    match (op, args) {
        (Low | High, &[pair]) => {
            Some(b.values().as_apply::<2>(pair, Pack)?[usize::from(op == High)])
        }
        (SplatHalf, &[x]) => b.values().as_apply::<1>(x, SplatHalf).map(|_| x),
        (FloatCanonical, &[x]) => {
            matches!(b.values().def(x), Def::Apply(op, _) if op.gives_canonical_floats())
                .then_some(x)
        }
        (Pack, &[low, high]) => rejoin(b, low, high, 8),
        (Select, &[_, x, y]) if x == y => Some(x),
        (Select, &[test, x, y]) if let Some(pair) = b.values().as_apply(test, Slt) => {
            let op = [(Min, [x, y]), (Max, [y, x])].into_iter().find(|form| form.1 == pair)?.0;
            Some(b.apply(op, ty, &pair))
        }
        (Select, &[test, x, y]) => {
            let test = b.values().as_constant(test)?;
            let [low, high] = [test as u32 != 0, test >> 32 != 0];
            (ty == Ty::I32 || low == high).then_some(if low { x } else { y })
        }
        (_, &[x, y]) => match b.values().as_constant(y) {
            Some(bits) => with_constant(b, op, ty, x, bits),
            None => with_variable(b, op, ty, x, y),
        },
        _ => None,
    }
}

fn with_constant(b: &mut impl Builder, op: Op, ty: Ty, x: Value, bits: u64) -> Option<Value> {
    let values = b.values();
    let inner = values.as_apply_constant(x, op);
    Some(match (op, bits) {
        // Each word of a pair has its own half of the constant.
        (Shl | Shr | Sar | Mul | Div, _) if ty == Ty::I64 => return None,
        (Div, 0) => values.constant(ty, ty.mask()),
        (Div, _) if bits.is_power_of_two() => b.apply_constant(Shr, ty, x, bits.ilog2().into()),
        (Add | Add64 | Or | Xor, 0) | (Mul, 1) => x,
        (Shl | Shr | Sar, _) if bits.is_multiple_of(32) => x,
        (Mul | Ult, 0) => values.constant(ty, 0),
        (And, _) if possible_bits(values, x) & bits == 0 => values.constant(ty, 0),
        (And, _) if possible_bits(values, x) & !bits == 0 => x,
        (Or, _) if bits == ty.mask() => values.constant(ty, bits),
        (Sub, _) if ty == Ty::I32 => b.apply_constant(Add, ty, x, bits.wrapping_neg()),
        (AndNot, _) => b.apply_constant(And, ty, x, !bits),
        (Add | Add64 | Mul | And | Or | Xor, _) => {
            let (x, earlier) = inner?;
            let both = Cpu::BASELINE.evaluator().evaluate(op, ty, [earlier, bits, 0]);
            b.apply_constant(op, ty, x, both)
        }
        (Shl | Shr, _) => {
            let (x, earlier) = inner?;
            match earlier % 32 + bits % 32 {
                total @ ..32 => b.apply_constant(op, ty, x, total),
                _ => values.constant(ty, 0),
            }
        }
        _ => return None,
    })
}

fn with_variable(b: &mut impl Builder, op: Op, ty: Ty, x: Value, y: Value) -> Option<Value> {
    let values = b.values();
    let complemented = |v| values.as_apply_constant(v, Xor).filter(|found| found.1 == ty.mask());
    match op {
        And | Or | Min | Max if x == y => Some(x),
        Sub | Xor | AndNot | Ult | Slt if x == y => Some(values.constant(ty, 0)),
        Shl | Shr | Sar | AndNot if values.as_constant(x) == Some(0) => Some(x),
        AndNot => complemented(y).map(|(y, _)| b.apply(And, ty, &[x, y])),
        And => {
            let with_y = complemented(y).map(|(y, _)| [x, y]);
            with_y.or(complemented(x).map(|(x, _)| [y, x])).map(|args| b.apply(AndNot, ty, &args))
        }
        Add => {
            let offset = |a, other| values.as_apply_constant(a, Add).map(|(a, c)| ([a, other], c));
            let (args, constant) = offset(x, y).or(offset(y, x))?;
            let sum = b.apply(Add, ty, &args);
            Some(b.apply_constant(Add, ty, sum, constant))
        }
        _ => None,
    }
}

/// A mask of the bits that may be set in a value.
pub fn possible_bits(values: &Values, value: Value) -> u64 {
    bits_within(values, value, 4)
}

fn bits_within(values: &Values, value: Value, depth: u32) -> u64 {
    let all = values.ty(value).mask();
    let (op, args) = match values.def(value) {
        Def::Const(bits) => return *bits,
        Def::Load(_, width) | Def::Gather(_, width) => return u64::MAX >> (64 - 8 * width.bytes()),
        Def::Apply(op, args) if depth > 0 => (*op, args),
        _ => return all,
    };
    let of = |index: usize| bits_within(values, args[index], depth - 1);
    let count = args.get(1).and_then(|&count| values.as_constant(count)).filter(|_| all >> 32 == 0);
    match (op, count) {
        (Eq | Ult | Slt, _) if all >> 32 == 0 => 1,
        (And, _) => of(0) & of(1),
        (Or | Xor, _) => of(0) | of(1),
        (Select, _) => of(1) | of(2),
        (Shl, Some(count)) => of(0) << (count % 32) & all,
        (Shr, Some(count)) => of(0) >> (count % 32),
        _ => all,
    }
}

/// A pair that needs no `pack`: its words were split from one value, or come from one operation
/// on such words.
fn rejoin(b: &mut impl Builder, low: Value, high: Value, depth: u32) -> Option<Value> {
    if !rejoins(b.values(), low, high, depth) {
        return None;
    }
    let values = b.values();
    if let Some([whole]) = values.as_apply(low, Low) {
        return Some(whole);
    }
    let (op, lows, highs) = same_operation(values, low, high)?;
    let args: Args =
        lows.iter().zip(&highs).map(|(&l, &h)| b.apply(Pack, Ty::I64, &[l, h])).collect();
    Some(b.apply(op, Ty::I64, &args))
}

fn rejoins(values: &Values, low: Value, high: Value, depth: u32) -> bool {
    if let Some([whole]) = values.as_apply(low, Low) {
        return values.as_apply(high, High) == Some([whole]);
    }
    let Some((_, lows, highs)) = same_operation(values, low, high).filter(|_| depth > 0) else {
        return false;
    };
    let mut differing = lows.iter().zip(&highs).filter(|(low, high)| low != high).peekable();
    differing.peek().is_some() && differing.all(|(&l, &h)| rejoins(values, l, h, depth - 1))
}

/// The operation that gives both words, if it can give a pair at once, and its arguments for each.
fn same_operation(values: &Values, low: Value, high: Value) -> Option<(Op, Args, Args)> {
    let (Def::Apply(op, lows), Def::Apply(other, highs)) = (values.def(low), values.def(high))
    else {
        return None;
    };

    // Integer arithmetic is one host instruction on a word, and would be a call on a pair.
    let on_pairs = op.is_bitwise() || !crate::unit::is_integer(*op, Ty::I32);
    (op == other && op.keeps_lanes_of(4) && on_pairs).then(|| (*op, lows.clone(), highs.clone()))
}
