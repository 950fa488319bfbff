//! Tests of ramps, as counts of the iterations that pass them.

use super::ramps::Ramps;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;

/// A condition that ends a plan: `value - first` is below `size`, and a multiple of `align`.
#[derive(Clone, Copy)]
pub struct Limit {
    /// A ramp, or a value that does not vary. If it has 64 bits it rises, and `first` is 0.
    pub value: Value,
    pub first: Value,
    pub size: Value,
    pub align: u32,
    /// 1 if it must hold for the iteration after the plan too, else 0.
    pub spare: u32,
}

impl Limit {
    /// The words that it allows, if those are known.
    pub fn as_window(&self, values: &Values) -> Option<Window> {
        let word = |value| values.as_constant(value).filter(|_| values.ty(value) == I32);
        let (first, size) = (word(self.first)? as u32, word(self.size)? as u32);
        Some(Window { first, size, align: self.align })
    }
}

/// What a condition is the opposite of.
fn negated(lanes: &mut impl Ramps, condition: Value) -> Option<Value> {
    let values = &*lanes.values();
    let is_truth = |a| matches!(values.def(a), Def::Apply(Op::Eq | Op::Ult | Op::Slt, _));
    match [Op::Eq, Op::Xor].map(|op| values.as_apply_constant(condition, op)) {
        [Some((a, 0)), _] => Some(a),
        [_, Some((a, 1))] if is_truth(a) => Some(a),
        _ => None,
    }
}

/// The limit within which a condition holds, or does not, if there is one.
pub fn of(lanes: &mut impl Ramps, mut condition: Value, mut holds: bool) -> Option<Limit> {
    while let Some(opposite) = negated(lanes, condition).filter(|_| lanes.varies(condition)) {
        (condition, holds) = (opposite, !holds);
    }
    if lanes.as_ramp(condition).is_some() {
        let (first, size) = if holds { (1, u32::MAX) } else { (0, 1) };
        let (first, size) = (lanes.word(first), lanes.word(size));
        return Some(Limit { value: condition, first, size, align: 1, spare: 0 });
    }
    let Def::Apply(op, args) = lanes.values().def(condition).clone() else { return None };
    match (op, args.as_slice()) {
        (Op::Eq, _) => {
            let difference = lanes.linear(Op::Sub, I32, &args)?;
            of(lanes, difference, !holds)
        }
        (Op::And, &[value, mask]) if !holds => {
            let align =
                lanes.values().as_constant(mask).and_then(|mask| (mask as u32).checked_add(1));
            let align = align.filter(|align| align.is_power_of_two())?;
            lanes.as_ramp(value)?;
            Some(Limit { value, first: lanes.word(0), size: lanes.word(u32::MAX), align, spare: 0 })
        }
        (Op::Ult | Op::Slt, &[a, b]) => ordering(lanes, a, b, op == Op::Slt, holds),
        (Op::Ult64, &[deadline, clock]) if !holds && !lanes.varies(deadline) => {
            lanes.as_ramp(clock)?;
            let first = lanes.values().constant(I64, 0);
            Some(Limit { value: clock, first, size: deadline, align: 1, spare: 0 })
        }
        _ => None,
    }
}

/// The limit for `a < b`, or for its opposite, where one side does not vary.
fn ordering(
    lanes: &mut impl Ramps,
    a: Value,
    b: Value,
    signed: bool,
    holds: bool,
) -> Option<Limit> {
    let least = lanes.word(if signed { 1 << 31 } else { 0 });
    // The moving side is below `edge`, or else at or above it. An edge that wraps gives an
    // empty limit, which is safe.
    let (value, edge, below) = match (lanes.varies(a), lanes.varies(b)) {
        (_, false) => (a, b, holds),
        (false, true) => (b, lanes.apply_constant(Op::Add, I32, a, 1), !holds),
        (true, true) => return None,
    };
    lanes.as_ramp(value)?;
    let (first, end) = if below { (least, edge) } else { (edge, least) };
    let size = lanes.apply(Op::Sub, I32, &[end, first]);
    Some(Limit { value, first, size, align: 1, spare: 0 })
}

/// The most iterations that all limits allow, provided that the values which it adds are not zero.
pub fn count(
    lanes: &mut impl Ramps,
    most: u32,
    limits: &[Limit],
    required: &mut Vec<Value>,
) -> Value {
    let mut count = lanes.word(most);
    for limit in limits {
        let steps = reach(lanes, limit, required);
        // `steps` may be all ones, so it is the count that moves. That must then not be zero.
        required.extend((limit.spare == 0).then_some(count));
        let wanted = lanes.with(Op::Sub, count, 1 - limit.spare);
        let allowed = lanes.with(Op::Add, steps, 1 - limit.spare);
        let is_short = lanes.binary(Op::Ult, steps, wanted);
        count = lanes.select(is_short, allowed, count);
    }
    required.push(count);
    count
}

/// For how many iterations after iteration 0 a limit holds, if the values which it adds are not
/// zero.
pub fn reach(lanes: &mut impl Ramps, limit: &Limit, required: &mut Vec<Value>) -> Value {
    let [start, step] = lanes.as_ramp(limit.value).expect("a limit is on a ramp");
    if lanes.values().ty(start) == I64 {
        let not_start = lanes.apply_constant(Op::Xor, I64, start, u64::MAX);
        let room = lanes.apply(Op::Add64, I64, &[limit.size, not_start]);
        let [low, high, step] = [(Op::Low, room), (Op::High, room), (Op::Low, step)]
            .map(|(op, pair)| lanes.apply(op, I32, &[pair]));
        let most = lanes.word(u32::MAX);
        let room = lanes.select(high, most, low);
        required.push(lanes.binary(Op::Ult64, start, limit.size));
        return lanes.binary(Op::Div, room, step);
    }
    let below = lanes.difference(start, limit.first);
    let last = lanes.with(Op::Sub, limit.size, 1);
    let above = lanes.difference(last, below);
    let (room, stride) = (lanes.by_sign(step, below, above), lanes.magnitude(step));
    let bits = lanes.binary(Op::Or, below, step);
    let excess = lanes.with(Op::And, bits, limit.align - 1);
    required.extend([lanes.binary(Op::Ult, below, limit.size), lanes.with(Op::Eq, excess, 0)]);
    lanes.binary(Op::Div, room, stride)
}
