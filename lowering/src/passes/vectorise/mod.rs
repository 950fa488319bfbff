//! Vectorises loops across their iterations.
//!
//! The scalar loop stays, and runs the first and last iterations. Between them, on one pass along
//! its back edge, [admission] works out how many iterations can safely run as a [`Plan`], which
//! then gives the loop's parameters for the iteration after. This needs no second copy of the body,
//! and settles the awkward parts for free:
//!
//! - The first iterations fill a software pipeline, and load and check whatever does not vary.
//! - The last iteration leaves the temporaries and worker scratch as the guest would have, takes
//!   the exit, and meets the deadline. If a plan is not admitted, the scalar loop simply goes on.

mod admission;
mod choice;
mod cycle;
mod fields;
mod hazards;
mod lanes;
mod limits;
mod memory;
mod nest;
mod planner;
mod ramps;
mod reduction;
mod results;
mod search;

pub use planner::accepts;

use crate::fold::Builder;
use crate::ir::loops;
use crate::ir::*;
use crate::unit::{is_integer, is_matrix_step};
use admission::Test;
use cycle::Cycle;
use ipujit_isa::Ty;
use ipujit_isa::op::Op;
use planner::Planned;
use results::Results;

/// Why a loop stays scalar.
type Obstacle = &'static str;

/// Starting a plan costs about as much as this many scalar operations.
const START_COST: usize = 400;
/// A floating-point operation costs about this many integer ones.
const FLOAT_COST: usize = 6;
/// A plan for a matrix unit has many kernels to start, and scalar code does four steps at once.
const MATRIX_ITERATIONS: usize = 64;

/// The scalar iterations before another search, after one that did not lead to a plan. Data that
/// defeats every search then costs about a quarter more.
const RETRY_ITERATIONS: u64 = 256;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let (all, mut changed) = (loops::find(&dominators), Vec::new());
    let nests = nest::copy_all(function, &dominators, &all);
    for body in &all {
        let Some(cycle) = Cycle::find(function, &dominators, body) else { continue };
        let outcome = cycle.and_then(|cycle| {
            let worthwhile = worthwhile_iterations(function, &cycle);
            Ok((planner::plan(function, &cycle, worthwhile)?, cycle))
        });
        let address = function.blocks[body.header].address;
        function.remarks.push(Remark { address, obstacle: outcome.as_ref().err().copied() });
        changed.extend(outcome);
    }
    for (planned, cycle) in changed {
        install(function, &dominators, &cycle, planned);
    }
    nest::install_all(function, nests);
}

/// The fewest iterations for which a plan beats the scalar loop.
fn worthwhile_iterations(function: &Function, cycle: &Cycle) -> u32 {
    let cost = |inst: &Inst| match *inst {
        Inst::Define(value) => match *function.values.def(value) {
            Def::Apply(op, _) if !is_integer(op, function.values.ty(value)) => FLOAT_COST,
            _ => 1,
        },
        _ => 1,
    };
    let iteration: usize = cycle.insts(function).map(cost).sum();
    let is_step = |inst: &&Inst| match **inst {
        Inst::Define(value) if let Def::Apply(op, _) = *function.values.def(value) => {
            is_matrix_step(op, function.values.ty(value))
        }
        _ => false,
    };
    let least =
        if cycle.insts(function).filter(is_step).count() >= 8 { MATRIX_ITERATIONS } else { 3 };
    (START_COST / iteration.max(1)).max(least) as u32
}

/// Adds a parameter that counts down the warm-up, and the blocks that run the plan when it ends.
fn install(function: &mut Function, dominators: &Dominators, cycle: &Cycle, planned: Planned) {
    let Planned { tests, mut plan, warm_up, may_recur, params } = planned;
    let (header, address) = (cycle.header, function.blocks[cycle.header].address);
    let never = function.exit_never_taken(address);
    let Results { insts, next_iteration } =
        results::add(&mut plan, &mut function.values, &params, never);
    let countdown = function.values.add(Ty::I32, Def::Param);
    function.blocks[header].params.push(countdown);
    let warm_up = function.values.constant(Ty::I32, warm_up.into());
    for &(from, edge) in dominators.predecessors[header].iter().filter(|&&e| e != cycle.back_edge) {
        function.blocks[from].end.edges_mut()[edge].args.push(warm_up);
    }

    let mut counting = Appender { values: &mut function.values, insts: Vec::new() };
    let left = counting.apply_constant(Op::Sub, Ty::I32, countdown, 1);
    let counting = counting.insts;
    let to_header = |args: &[Value], left| Edge { to: header, args: [args, &[left]].concat() };
    let scalar = to_header(&cycle.carried, left);
    // From zero, the count wraps and so does not end again.
    let retry = function.values.constant(Ty::I32, RETRY_ITERATIONS);
    let [after_plan, after_refusal] = if may_recur { [warm_up, retry] } else { [left; 2] };
    // An if-converted copy only pays as vectors, so the loop that it stands for takes over.
    let way_out = leave_copy(function, cycle);
    // A hazard shows only after a whole search, so trying again could take quadratic time.
    let [declined, abandoned] = [after_refusal, left]
        .map(|left| way_out.clone().unwrap_or_else(|| to_header(&cycle.carried, left)));
    let mut add_block = |insts, end| {
        let to = function.blocks.push(BlockData { address, params: Vec::new(), insts, end });
        Edge { to, args: Vec::new() }
    };
    let declined = add_block(Vec::new(), Terminator::Jump(declined));
    let resume = add_block(insts, Terminator::Jump(to_header(&next_iteration, after_plan)));
    let run = add_block(vec![Inst::Vector(Box::new(plan))], Terminator::Jump(resume));
    let mut onward = if may_recur {
        add_block(Vec::new(), Terminator::Jump(abandoned))
    } else {
        declined.clone()
    };
    for Test { insts, value } in tests.hazard.into_iter().rev() {
        onward = match function.values.as_constant(value) {
            Some(0) => add_block(insts, Terminator::Jump(run.clone())),
            _ => add_block(insts, Terminator::Branch(value, [onward, run.clone()])),
        };
    }
    for Test { insts, value } in tests.required.into_iter().rev() {
        onward = add_block(insts, Terminator::Branch(value, [onward, declined.clone()]));
    }
    let count = add_block(counting, Terminator::Branch(left, [scalar, onward]));
    let (latch, edge) = cycle.back_edge;
    function.blocks[latch].end.edges_mut()[edge] = count;
}

/// If the loop is an if-converted copy, the edge from the end of an iteration to the loop that it
/// stands for.
fn leave_copy(function: &mut Function, cycle: &Cycle) -> Option<Edge> {
    let BlockData { end, address, .. } = &function.blocks[cycle.header];
    let way_out = end.condition().filter(|_| function.copies.contains(&cycle.header));
    let way_out = way_out.map(|_| &end.edges()[0])?;
    // It is the copy that runs, so what stopped the loop itself is of no interest.
    let is_stale = |remark: &Remark| remark.address == *address && remark.obstacle.is_some();
    if let Some(index) = function.remarks.iter().position(is_stale) {
        function.remarks.remove(index);
    }
    let passed = |&arg| cycle.carried_for(arg).unwrap_or(arg);
    Some(Edge { to: way_out.to, args: way_out.args.iter().map(passed).collect() })
}

pub(super) struct Appender<'a> {
    pub values: &'a mut Values,
    pub insts: Vec<Inst>,
}

impl Builder for Appender<'_> {
    fn values(&mut self) -> &mut Values {
        self.values
    }

    fn intern(&mut self, ty: Ty, def: Def) -> Value {
        let value = self.values.add(ty, def);
        self.insts.push(Inst::Define(value));
        value
    }
}
