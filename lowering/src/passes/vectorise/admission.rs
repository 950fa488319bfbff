//! Admission: how many rounds a plan may run, worked out by ordinary instructions.
//!
//! ```text
//! unless the loop's own count is worth a plan: stay scalar
//! count = the least that any exit or the budget allows
//! unless every span holds and no hazard does: stay scalar
//! run the plan
//! ```
//!
//! So a loop that is going to fault stays scalar, and meets the fault there. The verifier finds the
//! spans in the second test, so the host's safety does not rest on anything in this file.

use super::Obstacle;
use super::hazards::{self, Access};
use super::lanes::Lanes;
use crate::fold::Builder;
use crate::ir::*;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use rustc_hash::FxHashSet;

/// No plan runs more rounds, so that a count is also a positive signed word.
const MAX_COUNT: u64 = 1 << 30;

/// A condition that ends a plan: `value - first` is below `size`, and a multiple of `align`.
#[derive(Clone, Copy)]
pub struct Limit {
    /// A ramp, or a value that does not vary. If it has 64 bits it rises, and `first` is 0.
    pub value: Value,
    pub first: Value,
    pub size: Value,
    pub align: u32,
    /// 1 if it must hold for the round after the plan too, else 0.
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

/// What a plan asks of the rounds that it runs.
#[derive(Default)]
pub struct Admission {
    /// The loop's exits come first.
    pub limits: Vec<Limit>,
    /// Ramps that must stay in a window, up to the round after the plan.
    windows: Vec<(Value, Window)>,
    /// Addresses that must be in different banks for as long.
    pub bank_pairs: Vec<[Value; 2]>,
}

impl Admission {
    pub fn add_window(&mut self, ramp: Value, window: Window) {
        for (_, known) in self.windows.iter_mut().filter(|known| known.0 == ramp) {
            if let Some(both) = known.intersection(window) {
                return *known = both;
            }
        }
        self.windows.push((ramp, window));
    }
}

/// Instructions, and a value that is not zero if the plan may still run.
pub struct Test {
    pub insts: Vec<Inst>,
    pub passes: Value,
}

/// The plan's count, and two values that must not be zero. It is not worth `worthwhile` rounds or fewer.
pub fn admit(
    lanes: &mut Lanes,
    accesses: &[Access],
    worthwhile: u32,
) -> Result<(Value, [Value; 2]), Obstacle> {
    for (base, window) in accesses.iter().filter_map(Access::window) {
        lanes.admission.add_window(base, window);
    }
    let Admission { limits, windows, bank_pairs } = std::mem::take(&mut lanes.admission);
    let counts = |limit: &&Limit| lanes.varies(limit.value) && lanes.values.ty(limit.value) == I32;
    let (counting, mut is_worthwhile) = (limits.iter().find(counts), lanes.word(1));
    if let Some(limit) = counting {
        let ([holds, steps], least) = (reach(lanes, limit), lanes.word(worthwhile));
        let is_long = lanes.binary(Op::Ult, least, steps);
        is_worthwhile = lanes.all(&[holds, is_long]);
    }

    let (count, mut conditions) = count(lanes, &limits);
    let hazard = hazards::any(lanes, accesses, &bank_pairs, count)?;
    conditions.extend([lanes.is_set(count), lanes.with(Op::Eq, hazard, 0)]);
    let mut is_admitted = lanes.all(&conditions);
    for (ramp, window) in windows {
        let [start, step] = lanes.as_ramp(ramp).expect("a window is for a ramp");
        // These are not folded, so that the verifier finds them.
        let span = lanes.values.add(I32, Def::Span(Span { start, step, last: count, window }));
        lanes.setup.push(Inst::Define(span));
        is_admitted = lanes.intern(I32, Def::Apply(Op::And, [is_admitted, span][..].into()));
    }
    Ok((count, [is_worthwhile, is_admitted]))
}

/// The tests of those two values. Most short loops fail the first, so that has only what it needs.
pub fn split(lanes: &mut Lanes, [first, second]: [Value; 2]) -> [Test; 2] {
    let mut needed = FxHashSet::from_iter([first]);
    for inst in lanes.setup.iter().rev() {
        if let Inst::Define(value) = *inst
            && needed.contains(&value)
        {
            needed.extend(lanes.values.def(value).operands());
        }
    }
    let is_needed = |inst: &Inst| matches!(inst, Inst::Define(value) if needed.contains(value));
    let (early, late) = lanes.setup.drain(..).partition(is_needed);
    [Test { insts: early, passes: first }, Test { insts: late, passes: second }]
}

/// The most rounds that all limits allow, provided that some conditions hold.
fn count(lanes: &mut Lanes, limits: &[Limit]) -> (Value, Vec<Value>) {
    // The distance that a clock goes must fit in a word.
    let clock_step = |&node: &Value| match *lanes.values.def(node) {
        Def::Ramp(_, step) if lanes.values.ty(node) == I64 => lanes.values.as_constant(step),
        _ => None,
    };
    let longest = lanes.nodes.iter().filter_map(clock_step).max().unwrap_or(1);
    let mut count = lanes.word((u64::from(u32::MAX) / longest).min(MAX_COUNT) as u32);
    let mut conditions = Vec::new();
    for limit in limits {
        let [holds, steps] = reach(lanes, limit);
        conditions.push(holds);
        // `steps` may be all ones, so it is the count that moves. That must then not be zero.
        if limit.spare == 0 {
            conditions.push(lanes.is_set(count));
        }
        let wanted = lanes.with(Op::Sub, count, 1 - limit.spare);
        let allowed = lanes.with(Op::Add, steps, 1 - limit.spare);
        let is_short = lanes.binary(Op::Ult, steps, wanted);
        count = lanes.select(is_short, allowed, count);
    }
    (count, conditions)
}

/// Whether a limit holds in round 0, and for how many rounds after that it goes on holding.
fn reach(lanes: &mut Lanes, limit: &Limit) -> [Value; 2] {
    let [start, step] = lanes.as_ramp(limit.value).expect("a limit is on a ramp");
    if lanes.values.ty(start) == I64 {
        let not_start = lanes.apply_constant(Op::Xor, I64, start, u64::MAX);
        let room = lanes.apply(Op::Add64, I64, &[limit.size, not_start]);
        let [low, high, step] = [(Op::Low, room), (Op::High, room), (Op::Low, step)]
            .map(|(op, pair)| lanes.apply(op, I32, &[pair]));
        let most = lanes.word(u32::MAX);
        let room = lanes.select(high, most, low);
        return [lanes.binary(Op::Ult64, start, limit.size), lanes.binary(Op::Div, room, step)];
    }
    let below = lanes.difference(start, limit.first);
    let last = lanes.with(Op::Sub, limit.size, 1);
    let above = lanes.difference(last, below);
    let (room, stride) = (lanes.by_sign(step, below, above), lanes.magnitude(step));
    let bits = lanes.binary(Op::Or, below, step);
    let excess = lanes.with(Op::And, bits, limit.align - 1);
    let holds = [lanes.binary(Op::Ult, below, limit.size), lanes.with(Op::Eq, excess, 0)];
    [lanes.all(&holds), lanes.binary(Op::Div, room, stride)]
}
