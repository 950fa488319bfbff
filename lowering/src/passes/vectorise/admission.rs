//! Admission: how many iterations a plan may run, worked out by ordinary instructions.
//!
//! ```text
//! unless the loop's own count is worth a plan: stay scalar
//! count = the least that any exit or the budget allows
//! unless each span holds: stay scalar
//! if anything depends on the data: count = what a search allows
//! if any accesses come near each other, and it matters: stay scalar
//! run the plan
//! ```
//!
//! So a loop that is going to fault stays scalar, and meets the fault there. The verifier sees that
//! the spans cover the plan's streams, so the host's safety does not rest on anything in this file.

use super::hazards::{self, Access, Hazard};
use super::lanes::Lanes;
use super::limits::{self, Limit, reach};
use super::ramps::Ramps;
use super::{Obstacle, search};
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use rustc_hash::FxHashSet;

/// No plan runs more iterations, so that a count is also a positive signed word.
const MAX_COUNT: u64 = 1 << 30;

/// A plan that needs a search is worth starting for this many times as many iterations.
const SEARCH_COST: u32 = 8;

/// What a plan asks of the iterations that it runs.
#[derive(Default)]
pub struct Admission {
    /// The loop's exits come first.
    pub limits: Vec<Limit>,
    /// Ramps that must stay in a window, up to the iteration after the plan.
    windows: Vec<(Value, Window)>,
    /// Addresses that must be in different banks for as long.
    pub bank_pairs: Vec<[Value; 2]>,
    /// Values that do not vary, and must not be zero.
    pub assumed: Vec<Value>,
    /// Values that must be zero in each iteration, which only a [search] can show.
    pub stops: Vec<Value>,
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

/// The values on which a plan's running depends.
pub struct Conditions {
    /// How many iterations it runs.
    pub count: Value,
    /// None of these may be zero. Most short loops fail the first.
    required: Vec<Value>,
    /// The search, which comes after that many of them.
    pub search: Option<(Plan, usize)>,
    /// The second of these must be zero, and is if the first is.
    hazard: [Value; 2],
}

/// A value to branch on, after the instructions that it still needs.
pub struct Test {
    pub insts: Vec<Inst>,
    pub value: Value,
}

/// The conditions as the contents of blocks. Those before the last compute the plan's inputs too.
pub struct Tests {
    pub required: Vec<Test>,
    pub hazard: [Test; 2],
}

/// The conditions of a plan, which is not worth `worthwhile` iterations or fewer.
pub fn admit(
    lanes: &mut Lanes,
    accesses: &[Access],
    worthwhile: u32,
) -> Result<Conditions, Obstacle> {
    for (base, window) in accesses.iter().filter_map(Access::window) {
        lanes.admission.add_window(base, window);
    }
    let Admission { mut limits, windows, bank_pairs, assumed, stops } =
        std::mem::take(&mut lanes.admission);
    let needs_search = !stops.is_empty() || !lanes.gathers().is_empty();
    let counts = |limit: &&Limit| lanes.varies(limit.value) && lanes.values.ty(limit.value) == I32;
    let mut required = Vec::new();
    if let Some(limit) = limits.iter().find(counts) {
        let least = lanes.word(if needs_search { SEARCH_COST * worthwhile } else { worthwhile });
        let steps = reach(lanes, limit, &mut Vec::new());
        required.push(lanes.binary(Op::Ult, least, steps));
    }
    required.extend(assumed);
    if needs_search {
        // Nothing else need end the loop before its streams leave memory.
        for &(value, Window { first, size, align }) in &windows {
            let [first, size] = [first, size].map(|word| lanes.word(word));
            limits.push(Limit { value, first, size, align, spare: 1 });
        }
    }
    let mut count = count(lanes, &limits, &mut required);
    required.extend(spans(lanes, &windows, count));
    let mut seen = FxHashSet::default();
    required
        .retain(|&it| lanes.values.as_constant(it).is_none_or(|bits| bits == 0) && seen.insert(it));

    // What the search has loaded must be right for the iteration after the plan too.
    let (mut search, mut tested) = (None, count);
    if needs_search {
        let plan = search::plan(lanes, stops, accesses, count)?;
        tested = plan.results[0][0];
        search = Some((plan, required.len()));
        count = lanes.with(Op::Sub, tested, 1);
        let least = lanes.word(worthwhile.max(1));
        required.push(lanes.binary(Op::Ult, least, tested));
        required.extend(spans(lanes, &windows, count));
    }
    let Hazard { is_near, is_real } = hazards::any(lanes, accesses, &bank_pairs, tested)?;
    let hazard = [is_near, is_real].map(|flag| lanes.with(Op::Slt, flag, 0));
    Ok(Conditions { count, required, search, hazard })
}

/// For each ramp, whether it stays in its window up to an iteration.
fn spans(lanes: &mut Lanes, windows: &[(Value, Window)], last: Value) -> Vec<Value> {
    let span = |&(ramp, window): &(Value, Window)| {
        let [start, step] = lanes.as_ramp(ramp).expect("a window is for a ramp");
        let span = lanes.values.add(I32, Def::Span(Span { start, step, last, window }));
        lanes.setup.push(Inst::Define(span));
        span
    };
    windows.iter().map(span).collect()
}

impl Conditions {
    /// Gives each instruction of the setup to the first test that needs it. `wanted` has what the
    /// plan and its results need.
    pub fn place(mut self, lanes: &Lanes, wanted: impl Iterator<Item = Value>) -> Tests {
        let defined =
            |inst: &Inst| if let Inst::Define(value) = *inst { Some(value) } else { None };
        let mut waiting: FxHashSet<_> = lanes.setup.iter().filter_map(defined).collect();
        let mut take = |mut work: Vec<Value>| {
            let mut taken = Vec::new();
            while let Some(value) = work.pop() {
                if waiting.remove(&value) {
                    taken.push(value);
                    work.extend(lanes.values.def(value).operands());
                }
            }
            // A value is made after its operands.
            taken.sort_unstable();
            Vec::from_iter(taken.into_iter().map(Inst::Define))
        };
        let mut required = Vec::new();
        for (index, value) in self.required.into_iter().enumerate() {
            let mut insts = Vec::new();
            if let Some((plan, _)) = self.search.take_if(|search| search.1 == index) {
                insts = take(plan.inputs(lanes.values));
                insts.push(Inst::Vector(Box::new(plan)));
            }
            insts.extend(take(vec![value]));
            required.push(Test { insts, value });
        }
        let [is_near, is_real] = self.hazard;
        let near = Test { insts: take(wanted.chain([is_near]).collect()), value: is_near };
        Tests { required, hazard: [near, Test { insts: take(vec![is_real]), value: is_real }] }
    }
}

/// The most iterations that all limits allow, provided that the values which it adds are not zero.
fn count(lanes: &mut Lanes, limits: &[Limit], required: &mut Vec<Value>) -> Value {
    // The distance that a clock goes must fit in a word.
    let clock_step = |&node: &Value| match *lanes.values.def(node) {
        Def::Ramp(_, step) if lanes.values.ty(node) == I64 => lanes.values.as_constant(step),
        _ => None,
    };
    let longest = lanes.nodes.iter().filter_map(clock_step).max().unwrap_or(1);
    let most = (u64::from(u32::MAX) / longest).min(MAX_COUNT) as u32;
    limits::count(lanes, most, limits, required)
}
