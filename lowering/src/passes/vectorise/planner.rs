//! Making the plan of one loop: its stores, its results, and how far it may run.

use super::lanes::{Lanes, NO_STREAM};
use super::{Cycle, Obstacle, memory};
use crate::fold::{Builder, as_same_bank};
use crate::ir::loops::Loop;
use crate::ir::*;
use crate::passes::clock::Elapsed;
use ipujit_isa::Ty::{self, I32};
use ipujit_isa::op::Op;
use rustc_hash::FxHashSet;

const UNCOUNTED: Obstacle = "the number of rounds depends on the data";
const TOO_MANY_STREAMS: Obstacle = "it has too many streams";

/// Each start of a plan tests its accesses against each other, in pairs.
const MAX_ACCESSES: usize = 128;

/// A plan with what is needed to start it.
pub struct Planned {
    /// Computes the plan's inputs.
    pub setup: Vec<Inst>,
    /// Not zero if enough rounds are left.
    pub worthwhile: Value,
    pub plan: Plan,
    /// How many scalar rounds must come first.
    pub warm_up: u32,
    /// The lanes of the loop's parameters.
    pub params: Vec<Value>,
}

/// Whether a loop can have a plan.
pub fn accepts(function: &mut Function, dominators: &Dominators, body: &Loop) -> bool {
    let cycle = Cycle::find(function, dominators, body).and_then(Result::ok);
    cycle.is_some_and(|cycle| plan(function, &cycle, 1).is_ok())
}

pub fn plan(
    function: &mut Function,
    cycle: &Cycle,
    worthwhile_rounds: u32,
) -> Result<Planned, Obstacle> {
    // A copy's tests are no work that the plan saves, since the loop itself has none of them.
    let is_copy = function.copies.contains(&cycle.header);
    let all = cycle.insts(function).count().max(1);
    let tests = if is_copy { function.blocks[cycle.header].insts.len() } else { 0 };
    let worthwhile_rounds = worthwhile_rounds * all as u32 / (all - tests).max(1) as u32;

    let blocks: Vec<_> =
        cycle.path.iter().map(|&(b, stay)| (function.blocks[b].clone(), stay)).collect();
    let mut planner = Planner {
        lanes: Lanes::new(function, cycle)?,
        plan: Plan::default(),
        cycle,
        bases: Vec::new(),
        after_store: Vec::new(),
    };
    let mut exits = Vec::new();

    let mut needs_whole_round = false;
    for (block, stay) in &blocks {
        for inst in &block.insts {
            let is_left_to_scalar_code = planner.inst(inst)?;
            needs_whole_round |= is_left_to_scalar_code && !exits.is_empty();
        }
        if let Some(condition) = block.end.condition() {
            exits.extend(planner.bounds(condition, *stay == 0)?);
        }
    }
    let lanes = &planner.lanes;
    let counts = |exit: &&Bound| lanes.varies(exit.value) && lanes.values.ty(exit.value) == I32;
    let count = exits.iter().find(counts).copied();
    let worthwhile = count.map(|exit| planner.enough_rounds(exit, worthwhile_rounds));
    // What is written after an exit's test is only rewritten by a round that passes the test.
    let spare = needs_whole_round.into();
    planner.plan.bounds.splice(0..0, exits.into_iter().map(|exit| Bound { spare, ..exit }));

    let mut params = Vec::new();
    for (&param, &carried) in cycle.params.iter().zip(&cycle.carried) {
        let reduction = planner.lanes.reduction(param, carried)?;
        params.push(reduction.map_or_else(|| planner.lanes.at(param, 0), Ok)?);
    }

    // The plan leaves out stores to fixed addresses, so no load may see one, even if the plan has no
    // use for what it loads.
    let mut watched = Vec::new();
    if planner.lanes.footprints.iter().any(|footprint| footprint.written) {
        for inst in blocks.iter().flat_map(|(block, _)| &block.insts) {
            if let Inst::Define(value) = *inst
                && matches!(planner.lanes.values.def(value), Def::Load(..))
            {
                watched.push(planner.lanes.at(value, 0)?);
            }
        }
    }
    watched.retain(|&value| matches!(planner.lanes.values.def(value), Def::Load(..)));

    // The stores of the rounds that the loads look back on must be where the plan supposes.
    let Planner { mut lanes, mut plan, bases, after_store, .. } = planner;
    let history = lanes.history;
    for base in bases {
        lanes.at(base, history)?;
    }
    if lanes.history > history {
        return Err("an address takes too long to settle");
    }
    let worthwhile = worthwhile.unwrap_or_else(|| lanes.values.constant(I32, 1));
    (plan.history, plan.footprints) = (lanes.history, std::mem::take(&mut lanes.footprints));
    plan.bounds.append(&mut lanes.bounds);
    let mut needed: FxHashSet<_> =
        plan.roots().chain(watched).chain(params.iter().copied()).collect();
    for &node in lanes.nodes.iter().rev() {
        if needed.contains(&node) {
            needed.extend(lanes.values.def(node).operands());
        }
    }
    let is_load = |&value: &Value| matches!(lanes.values.def(value), Def::Load(..));
    let loads = lanes.nodes.iter().filter(|node| is_load(node) && needed.contains(node));
    if loads.count() + plan.stores.len() + plan.footprints.len() > MAX_ACCESSES {
        return Err(TOO_MANY_STREAMS);
    }
    let late = after_store.into_iter().filter(is_load).filter_map(|load| lanes.unlagged(load));
    plan.late_loads =
        late.filter(|load| is_load(load) && lanes.varies(*load) && needed.contains(load)).collect();
    plan.nodes = lanes.nodes.into_iter().filter(|node| needed.contains(node)).collect();
    let warm_up = lanes.warm_up.max(plan.history);
    Ok(Planned { setup: lanes.setup, worthwhile, plan, warm_up, params })
}

struct Planner<'a> {
    lanes: Lanes<'a>,
    plan: Plan,
    cycle: &'a Cycle,
    /// The bases of the streams that are stored.
    bases: Vec<Value>,
    /// The values that are defined after the first of those stores.
    after_store: Vec<Value>,
}

impl Planner<'_> {
    /// Returns whether the instruction has an effect that the plan leaves out.
    fn inst(&mut self, inst: &Inst) -> Result<bool, Obstacle> {
        let is_fixed = |value| !self.cycle.inside.contains(&value);
        match *inst {
            Inst::Define(value) if !self.plan.stores.is_empty() => self.after_store.push(value),
            Inst::Define(_) => {}
            Inst::Set(..) => return Ok(true),
            Inst::Store(address, width, _) if is_fixed(address.base) => {
                memory::cover(&mut self.lanes.footprints, address, width, true);
                return Ok(true);
            }
            Inst::Store(..) if self.plan.stores.len() == MAX_ACCESSES => {
                return Err(TOO_MANY_STREAMS);
            }
            Inst::Store(address, width, value) => {
                self.bases.push(address.base);
                let (base, value) = (self.lanes.at(address.base, 0)?, self.lanes.at(value, 0)?);
                let address = self.lanes.stream(base, address.offset)?;
                self.plan.stores.push(StreamStore { address, width, value });
            }
            // The scalar rounds have passed it.
            Inst::Check(value, ..) | Inst::Guard(value, _) if is_fixed(value) => {}
            Inst::Check(base, Window { first, size, align }, _) => {
                let base = self.lanes.at(base, 0)?;
                let Address { base: value, offset } = self.lanes.stream(base, 0)?;
                let [first, size] = [first.wrapping_sub(offset), size].map(|word| self.word(word));
                self.plan.bounds.push(Bound { value, first, size, align, spare: 1 });
            }
            Inst::Guard(condition, _) => {
                let bounds = self.bounds(condition, false).map_err(|obstacle| match obstacle {
                    UNCOUNTED => "it may take a floating-point trap",
                    other => other,
                })?;
                self.plan
                    .bounds
                    .extend(bounds.into_iter().map(|bound| Bound { spare: 1, ..bound }));
            }
            Inst::Vector(_) => return Err("it is vectorised already"),
        }
        Ok(false)
    }

    fn word(&mut self, bits: u32) -> Value {
        self.lanes.values.constant(I32, bits.into())
    }

    /// Bounds within which the condition is sure to be non-zero, or zero, as is wanted.
    fn bounds(&mut self, condition: Value, non_zero: bool) -> Result<Vec<Bound>, Obstacle> {
        let (mut parts, mut work, mut seen) = (Vec::new(), vec![condition], FxHashSet::default());
        while let Some(condition) = work.pop() {
            let either = self.lanes.values.as_apply::<2>(condition, Op::Or);
            match either.filter(|_| !non_zero && self.cycle.inside.contains(&condition)) {
                Some(both) => work.extend(both.into_iter().filter(|&part| seen.insert(part))),
                None => parts.push(condition),
            }
        }
        // In a straight copy the oldest is the guest's own test, which tells how many rounds are left.
        parts.sort_unstable();
        let mut bounds = Vec::new();
        for condition in parts {
            if !non_zero && let Some(bound) = self.uneven_deadline(condition) {
                bounds.push(bound);
            } else if !non_zero && let Some(pair) = as_same_bank(self.lanes.values, condition) {
                self.keep_apart(pair)?;
            } else {
                let condition = self.lanes.at(condition, 0)?;
                bounds.push(self.test(condition, non_zero).ok_or(UNCOUNTED)?);
            }
        }
        Ok(bounds)
    }

    /// Limits the plan to the rounds in which two addresses are in different banks.
    fn keep_apart(&mut self, [a, b]: [Value; 2]) -> Result<(), Obstacle> {
        let pair = [self.lanes.at(a, 0)?, self.lanes.at(b, 0)?];
        for address in pair {
            self.lanes.as_ramp(address).ok_or(NO_STREAM)?;
        }
        self.plan.apart.push(pair);
        Ok(())
    }

    /// Where rounds differ in length, the deadline is tested as if each were the longest.
    fn uneven_deadline(&mut self, condition: Value) -> Option<Bound> {
        let lanes = &mut self.lanes;
        let [deadline, time] = lanes.values.as_apply(condition, Op::Ult64)?;
        let tested = Elapsed::of(lanes.values, time);
        let carried = self.cycle.carried_for(tested.start)?;
        let round = Elapsed::of(lanes.values, carried);
        if round.start != tested.start
            || round.uneven.is_none()
            || self.cycle.inside.contains(&deadline)
        {
            return None;
        }
        let start = lanes.apply_constant(Op::Add64, Ty::I64, carried, tested.most);
        let [first, step] = [0, round.most].map(|bits| lanes.values.constant(Ty::I64, bits));
        let value = lanes.intern(Ty::I64, Def::Ramp(start, step));
        Some(Bound { value, first, size: deadline, align: 1, spare: 0 })
    }

    /// What a condition is the opposite of.
    fn negated(&self, condition: Value) -> Option<Value> {
        let values = &*self.lanes.values;
        let is_truth = |a| matches!(values.def(a), Def::Apply(Op::Eq | Op::Ult | Op::Slt, _));
        match [Op::Eq, Op::Xor].map(|op| values.as_apply_constant(condition, op)) {
            [Some((a, 0)), _] => Some(a),
            [_, Some((a, 1))] if is_truth(a) => Some(a),
            _ => None,
        }
    }

    fn test(&mut self, mut condition: Value, mut holds: bool) -> Option<Bound> {
        while let Some(opposite) = self.negated(condition).filter(|_| self.lanes.varies(condition))
        {
            (condition, holds) = (opposite, !holds);
        }
        if self.lanes.as_ramp(condition).is_some() {
            let (first, size) = if holds { (1, u32::MAX) } else { (0, 1) };
            let (first, size) = (self.word(first), self.word(size));
            return Some(Bound { value: condition, first, size, align: 1, spare: 0 });
        }
        let Def::Apply(op, args) = self.lanes.values.def(condition).clone() else { return None };
        match (op, args.as_slice()) {
            (Op::Eq, _) => {
                let difference = self.lanes.linear(Op::Sub, I32, &args)?;
                self.test(difference, !holds)
            }
            (Op::And, &[value, mask]) if !holds => {
                let align = self
                    .lanes
                    .values
                    .as_constant(mask)
                    .and_then(|mask| (mask as u32).checked_add(1));
                let align = align.filter(|align| align.is_power_of_two())?;
                self.lanes.as_ramp(value)?;
                Some(Bound {
                    value,
                    first: self.word(0),
                    size: self.word(u32::MAX),
                    align,
                    spare: 0,
                })
            }
            (Op::Ult | Op::Slt, &[a, b]) => self.ordering(a, b, op == Op::Slt, holds),
            (Op::Ult64, &[deadline, clock]) if !holds && !self.lanes.varies(deadline) => {
                self.lanes.as_ramp(clock)?;
                let first = self.lanes.values.constant(Ty::I64, 0);
                Some(Bound { value: clock, first, size: deadline, align: 1, spare: 0 })
            }
            _ => None,
        }
    }

    /// The bound for `a < b`, or for its opposite, where one side does not vary.
    fn ordering(&mut self, a: Value, b: Value, signed: bool, holds: bool) -> Option<Bound> {
        let least = self.word(if signed { 1 << 31 } else { 0 });
        // The moving side is below `edge`, or else at or above it. An edge that wraps gives an
        // empty bound, which is safe.
        let (value, edge, below) = match (self.lanes.varies(a), self.lanes.varies(b)) {
            (_, false) => (a, b, holds),
            (false, true) => (b, self.lanes.apply_constant(Op::Add, I32, a, 1), !holds),
            (true, true) => return None,
        };
        self.lanes.as_ramp(value)?;
        let (first, end) = if below { (least, edge) } else { (edge, least) };
        let size = self.lanes.apply(Op::Sub, I32, &[end, first]);
        Some(Bound { value, first, size, align: 1, spare: 0 })
    }

    /// A quick guess at whether a bound allows this many rounds.
    fn enough_rounds(&mut self, bound: Bound, rounds: u32) -> Value {
        let lanes = &mut self.lanes;
        let [start, step] = lanes.as_ramp(bound.value).expect("a bound is on a ramp");
        let zero = lanes.values.constant(I32, 0);
        let falls = lanes.apply(Op::Slt, I32, &[step, zero]);
        let below = lanes.apply(Op::Sub, I32, &[start, bound.first]);
        let above = lanes.apply(Op::Sub, I32, &[bound.size, below]);
        let room = lanes.apply(Op::Select, I32, &[falls, below, above]);
        let back = lanes.apply(Op::Sub, I32, &[zero, step]);
        let pace = lanes.apply(Op::Max, I32, &[step, back]);
        let needed = lanes.apply_constant(Op::Mul, I32, pace, rounds.into());
        let is_roomy = lanes.apply(Op::Ult, I32, &[needed, room]);
        // If the next round is the last, the ramp starts outside the bound, and the room has wrapped.
        let is_inside = lanes.apply(Op::Ult, I32, &[below, bound.size]);
        lanes.apply(Op::And, I32, &[is_roomy, is_inside])
    }
}
