//! Making the plan of one loop: its stores, its results, and how far it may run.

use super::admission::{self, Tests};
use super::hazards::{Access, Role};
use super::lanes::{Lanes, RECURRENCE};
use super::limits::{self, Limit};
use super::ramps::Ramps;
use super::results::{lane_of_ramp, needed};
use super::{Cycle, Obstacle, memory, search};
use crate::fold::{Builder, as_same_bank};
use crate::ir::loops::Loop;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use crate::passes::clock::Elapsed;
use ipujit_isa::Ty;
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

pub const TOO_MANY_STREAMS: Obstacle = "it has too many streams";

/// Planning tests a loop's accesses against each other, in pairs.
const MAX_ACCESSES: usize = 128;

/// A loop that its data may end is searched only after this many iterations, since most are short.
const PATIENCE: u32 = 64;

/// A plan with what is needed to start it.
pub struct Planned {
    pub tests: Tests,
    pub plan: Plan,
    /// How many scalar iterations must come first.
    pub warm_up: u32,
    /// Whether a search may end it long before the loop ends, so that another is worth trying.
    pub may_recur: bool,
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
    worthwhile_iterations: u32,
) -> Result<Planned, Obstacle> {
    let still = search::seldom_changed(&function.values, cycle);
    match plan_given(function, cycle, worthwhile_iterations, Vec::new()) {
        Err(RECURRENCE) if !still.is_empty() => {
            plan_given(function, cycle, worthwhile_iterations, still)
        }
        outcome => outcome,
    }
}

/// The plan, if some parameters stand still.
fn plan_given(
    function: &mut Function,
    cycle: &Cycle,
    worthwhile_iterations: u32,
    still: Vec<Value>,
) -> Result<Planned, Obstacle> {
    // A copy's tests are no work that the plan saves, since the loop itself has none of them.
    let is_copy = function.copies.contains(&cycle.header);
    let all = cycle.insts(function).count().max(1);
    let tests = if is_copy { function.blocks[cycle.header].insts.len() } else { 0 };
    let worthwhile_iterations = worthwhile_iterations * all as u32 / (all - tests).max(1) as u32;

    let blocks: Vec<_> =
        cycle.path.iter().map(|&(b, stay)| (function.blocks[b].clone(), stay)).collect();
    let is_logged = function.is_logged;
    let mut lanes = Lanes::new(function, cycle)?;
    lanes.still = still;
    let mut planner = Planner {
        lanes,
        cycle,
        is_logged,
        clock: None,
        stores: Vec::new(),
        bases: Vec::new(),
        loads: Vec::new(),
    };
    let mut exits = Vec::new();

    let (mut needs_whole_iteration, mut ends_on_data) = (false, false);
    for (block, stay) in &blocks {
        for inst in &block.insts {
            let is_left_to_scalar_code = planner.inst(inst)?;
            needs_whole_iteration |= is_left_to_scalar_code && !exits.is_empty();
        }
        if let Some(condition) = block.end.condition() {
            let stops = planner.lanes.admission.stops.len();
            exits.extend(planner.limits(condition, *stay == 0)?);
            ends_on_data |= planner.lanes.admission.stops.len() > stops;
        }
    }
    // What is written or checked after an exit's test is only met by an iteration that passes the
    // test.
    let exits = exits.into_iter().map(|exit| Limit { spare: needs_whole_iteration.into(), ..exit });
    planner.lanes.admission.limits.splice(0..0, exits);

    let mut params = Vec::new();
    for (&param, &carried) in cycle.params.iter().zip(&cycle.carried) {
        let is_still = planner.lanes.still.contains(&param);
        let reduction = if is_still { None } else { planner.lanes.reduction(param, carried)? };
        params.push(reduction.map_or_else(|| planner.lanes.at(param, 0), Ok)?);
    }

    planner.lanes.stop_at_changes()?;
    // A gather and a sum in order each go an item at a time, so the plan would only be in the way.
    let is_ordered =
        |&it: &Value| matches!(planner.lanes.values.def(it), Def::Reduce(Op::FloatAdd, _));
    if params.iter().any(is_ordered) && !planner.lanes.gathers().is_empty() {
        return Err("it gathers, and sums floats in order");
    }

    let accesses = planner.accesses(&params)?;
    let Planner { mut lanes, stores, clock, .. } = planner;
    let mut conditions = admission::admit(&mut lanes, &accesses, worthwhile_iterations)?;
    // The loop itself would take over for good at the first search that ended early.
    if is_copy && conditions.search.is_some() {
        return Err("its copy would need a search");
    }
    let (count, mut clocks) = (conditions.count, None);
    if is_logged {
        let [start, ramp] = clock.ok_or("its clock is not a plain sum")?;
        let ramp = lanes.as_ramp(ramp).expect("a limit is on a ramp");
        clocks = Some([start, lane_of_ramp(&mut lanes, ramp, count)]);
        if let Some((search, _)) = &mut conditions.search {
            search.clocks = Some([start, lane_of_ramp(&mut lanes, ramp, search.count)]);
        }
    }
    let plan = Plan { clocks, nodes: lanes.nodes.clone(), stores, ..Plan::empty(count) };
    let wanted = plan.inputs(lanes.values).into_iter().chain(params.iter().copied());
    let tests = conditions.place(&lanes, wanted);
    let may_recur = !lanes.still.is_empty();
    let patience = if ends_on_data || may_recur { PATIENCE } else { 0 };
    Ok(Planned {
        tests,
        plan,
        warm_up: lanes.warm_up.max(lanes.history).max(patience),
        may_recur,
        params,
    })
}

struct Planner<'a> {
    lanes: Lanes<'a>,
    cycle: &'a Cycle,
    is_logged: bool,
    /// The clock as the plan starts, and a ramp that is never behind the clock.
    clock: Option<[Value; 2]>,
    stores: Vec<StreamStore>,
    /// Their bases in the scalar loop.
    bases: Vec<Value>,
    /// The scalar loop's loads, each with the number of those stores that come before it.
    loads: Vec<(Value, usize)>,
}

impl Planner<'_> {
    /// What the plan must keep apart, given the lanes of the loop's parameters.
    fn accesses(&mut self, params: &[Value]) -> Result<Vec<Access>, Obstacle> {
        let Planner { lanes, stores, bases, loads, .. } = self;
        let stored = stores.iter().flat_map(|store| [store.address.base, store.value]);

        let mut roots: Vec<_> = stored.chain(params.iter().copied()).collect();

        // The plan leaves out stores to fixed addresses, so no load may see one, even if the plan has
        // no use for what it loads.
        let mut watched = FxHashSet::default();
        if lanes.footprints.iter().any(|footprint| footprint.written) {
            for &(load, _) in &*loads {
                watched.insert(lanes.at(load, 0)?);
            }
        }
        // The stores of the iterations that the loads look back on must be where the plan supposes.
        let history = lanes.history;
        for &base in &*bases {
            lanes.at(base, history)?;
        }
        if lanes.history > history {
            return Err("an address takes too long to settle");
        }

        // A search looks at these.
        roots.extend(lanes.gathers().into_iter().map(|(address, _)| address));
        roots.extend(&lanes.admission.stops);
        let used =
            FxHashSet::from_iter(needed(&lanes.nodes, lanes.values, roots.into_iter(), |_| true));

        let mut accesses = Vec::new();
        for (index, &StreamStore { address, width, .. }) in stores.iter().enumerate() {
            accesses.push(Access::stream(address, width, Role::Store { index }));
        }
        let unlagged = |&(load, stores_before)| Some((lanes.unlagged(load)?, stores_before));
        let stores_before: FxHashMap<_, _> = loads.iter().filter_map(unlagged).collect();
        for node in &lanes.nodes {
            let Def::Load(address, width) = *lanes.values.def(*node) else { continue };
            if used.contains(node) {
                let stores_before = stores_before.get(node).copied().unwrap_or(0);
                accesses.push(Access::stream(address, width, Role::Load { stores_before }));
            } else if watched.contains(node) {
                accesses.push(Access::stream(address, width, Role::UnusedLoad));
            }
        }
        accesses.extend(lanes.footprints.iter().map(Access::footprint));
        if accesses.len() > MAX_ACCESSES { Err(TOO_MANY_STREAMS) } else { Ok(accesses) }
    }

    /// Returns whether the instruction has an effect that the plan leaves to the iteration after
    /// it.
    fn inst(&mut self, inst: &Inst) -> Result<bool, Obstacle> {
        let is_fixed = |value| !self.cycle.inside.contains(&value);
        match *inst {
            Inst::Define(value) if matches!(self.lanes.values.def(value), Def::Load(..)) => {
                self.loads.push((value, self.stores.len()));
                // The log shows a fixed load that the plan leaves out by those on either side of it.
                return Ok(self.is_logged);
            }
            Inst::Define(_) => {}
            Inst::Set(..) => return Ok(true),
            Inst::Store(address, width, _) if is_fixed(address.base) => {
                memory::cover(&mut self.lanes.footprints, address, width, true);
                return Ok(true);
            }
            Inst::Store(..) if self.stores.len() == MAX_ACCESSES => {
                return Err(TOO_MANY_STREAMS);
            }
            Inst::Store(address, width, value) => {
                self.bases.push(address.base);
                let (base, value) = (self.lanes.at(address.base, 0)?, self.lanes.at(value, 0)?);
                let address = self.lanes.stream(base, address.offset)?;
                self.stores.push(StreamStore { address, width, value });
            }
            // The scalar iterations have passed it.
            Inst::Check(value, ..) | Inst::Guard(value, _) if is_fixed(value) => {}
            Inst::Check(base, window, _) => {
                let base = self.lanes.at(base, 0)?;
                if self.lanes.as_ramp(base).is_some() {
                    self.lanes.keep_within(base, window)?;
                } else {
                    let outside = self.lanes.outside(base, window);
                    self.lanes.admission.stops.push(outside);
                }
                return Ok(true);
            }
            Inst::Guard(condition, _) => {
                for limit in self.limits(condition, false)? {
                    match limit.as_window(self.lanes.values) {
                        Some(window) => self.lanes.keep_within(limit.value, window)?,
                        None => self.lanes.admission.limits.push(Limit { spare: 1, ..limit }),
                    }
                }
            }
            Inst::Product(_) | Inst::Vector(_) => return Err("it is vectorised already"),
        }
        Ok(false)
    }

    /// Limits within which the condition is sure to be non-zero, or zero, as is wanted. A part that has
    /// none becomes a stop.
    fn limits(&mut self, condition: Value, non_zero: bool) -> Result<Vec<Limit>, Obstacle> {
        let (mut parts, mut work, mut seen) = (Vec::new(), vec![condition], FxHashSet::default());
        while let Some(condition) = work.pop() {
            let either = self.lanes.values.as_apply::<2>(condition, Op::Or);
            match either.filter(|_| !non_zero && self.cycle.inside.contains(&condition)) {
                Some(both) => work.extend(both.into_iter().filter(|&part| seen.insert(part))),
                None => parts.push(condition),
            }
        }
        // In an if-converted copy the oldest is the guest's own test, which tells how many
        // iterations are left.
        parts.sort_unstable();
        let mut limits = Vec::new();
        for condition in parts {
            let earlier = limits.len();
            if !non_zero && let Some(limit) = self.uneven_deadline(condition) {
                limits.push(limit);
            } else if !non_zero && let Some(pair) = self.streams_in_banks(condition)? {
                self.lanes.admission.bank_pairs.push(pair);
            } else {
                let lanes = self.lanes.at(condition, 0)?;
                let Some(limit) = limits::of(&mut self.lanes, lanes, non_zero) else {
                    let stop = if non_zero { self.lanes.with(Op::Eq, lanes, 0) } else { lanes };
                    self.lanes.admission.stops.push(stop);
                    continue;
                };
                limits.push(limit);
            }
            if let Some([_, time]) = self.lanes.values.as_apply(condition, Op::Ult64) {
                let start = self.cycle.carried_for(Elapsed::of(self.lanes.values, time).start);
                self.clock = start.map(|start| [start, limits[earlier].value]);
            }
        }
        Ok(limits)
    }

    /// The two ramps, if a condition is that they are in one bank.
    fn streams_in_banks(&mut self, condition: Value) -> Result<Option<[Value; 2]>, Obstacle> {
        let Some([a, b]) = as_same_bank(self.lanes.values, condition) else { return Ok(None) };
        let pair = [self.lanes.at(a, 0)?, self.lanes.at(b, 0)?];
        Ok(pair.iter().all(|&address| self.lanes.as_ramp(address).is_some()).then_some(pair))
    }

    /// Where iterations differ in length, the deadline is tested as if each were the longest.
    fn uneven_deadline(&mut self, condition: Value) -> Option<Limit> {
        let lanes = &mut self.lanes;
        let [deadline, time] = lanes.values.as_apply(condition, Op::Ult64)?;
        let tested = Elapsed::of(lanes.values, time);
        let carried = self.cycle.carried_for(tested.start)?;
        let iteration = Elapsed::of(lanes.values, carried);
        if iteration.start != tested.start
            || iteration.uneven.is_none()
            || self.cycle.inside.contains(&deadline)
        {
            return None;
        }
        let start = lanes.apply_constant(Op::Add64, Ty::I64, carried, tested.most);
        let [first, step] = [0, iteration.most].map(|bits| lanes.values.constant(Ty::I64, bits));
        let value = lanes.intern(Ty::I64, Def::Ramp(start, step));
        Some(Limit { value, first, size: deadline, align: 1, spare: 0 })
    }
}
