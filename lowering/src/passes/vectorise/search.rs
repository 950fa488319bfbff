//! Searches: how far a plan may run, where that depends on the data.
//!
//! A *stop* is a condition that no count can stand for: an exit on data, the check of a gather, a
//! trap, or a change in a value that was taken to stand still. A plan of its own, which stores nothing,
//! finds the first iteration that meets one. The loop's plan ends an iteration before that, so the
//! scalar loop still runs a whole iteration after it.

use super::hazards::{self, Access};
use super::lanes::{Lanes, RECURRENCE};
use super::planner::TOO_MANY_STREAMS;
use super::ramps::fresh_nodes;
use super::{Cycle, Obstacle};
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;

/// How many selects and extremes are looked through for a parameter.
const MAX_DEPTH: u32 = 6;
/// The most tests of gathers against stores.
const MAX_TESTS: usize = 64;

/// The parameters that an iteration either leaves alone or replaces.
pub fn seldom_changed(values: &Values, cycle: &Cycle) -> Vec<Value> {
    let is_picked = |&(&param, &carried): &(&Value, &Value)| {
        values.ty(param) == I32 && may_pick(values, carried, param, MAX_DEPTH)
    };
    cycle.params.iter().zip(&cycle.carried).filter(is_picked).map(|(&param, _)| param).collect()
}

fn may_pick(values: &Values, value: Value, param: Value, depth: u32) -> bool {
    use Op::*;
    let choices = match values.def(value) {
        Def::Apply(Select, args) => &args[1..],
        Def::Apply(
            Min | Max | FloatMin | FloatMax | HalfMin | HalfMax | Low | High | Pack,
            args,
        ) => args,
        _ => return value == param,
    };
    depth > 0 && choices.iter().any(|&choice| may_pick(values, choice, param, depth - 1))
}

impl Lanes<'_> {
    /// The lanes of a parameter that stands still. Only the latest scalar iteration can be asked
    /// whether it did.
    pub fn standing(&mut self, param: Value, carried: Value, lag: u32) -> Result<Value, Obstacle> {
        match lag {
            0 => {}
            1 => {
                let is_same = self.binary(Op::Eq, param, carried);
                self.admission.assumed.push(is_same);
            }
            _ => return Err(RECURRENCE),
        }
        Ok(carried)
    }

    /// Stops wherever a parameter that should stand still does not.
    pub fn stop_at_changes(&mut self) -> Result<(), Obstacle> {
        for param in self.still.clone() {
            let carried = self.cycle.carried_for(param).expect("it is a parameter");
            let next = self.at(carried, 0)?;
            let change = self.binary(Op::Xor, next, carried);
            self.admission.stops.push(change);
        }
        Ok(())
    }

    /// The address and the length of each gather.
    pub fn gathers(&self) -> Vec<(Value, u32)> {
        let gather = |&node: &Value| match *self.values.def(node) {
            Def::Gather(address, width) => Some((address, width.bytes())),
            _ => None,
        };
        self.nodes.iter().filter_map(gather).collect()
    }
}

/// The plan that looks through `count` iterations for a stop, or for a gather from where the loop writes.
pub fn plan(
    lanes: &mut Lanes,
    mut stops: Vec<Value>,
    accesses: &[Access],
    count: Value,
) -> Result<Plan, Obstacle> {
    let gathers = lanes.gathers();
    let hulls = hazards::written_hulls(lanes, accesses, count);
    if gathers.len() * hulls.len() > MAX_TESTS {
        return Err(TOO_MANY_STREAMS);
    }
    for (address, length) in gathers {
        for &[low, end] in &hulls {
            let first = lanes.with(Op::Sub, low, length - 1);
            let (distance, size) = (lanes.difference(address, first), lanes.difference(end, first));
            stops.push(lanes.binary(Op::Ult, distance, size));
        }
    }
    let any = stops.into_iter().fold(lanes.word(0), |any, stop| lanes.binary(Op::Or, any, stop));

    let (mut nodes, copy) = fresh_nodes(lanes, [any]);
    let find = *nodes.push_mut(lanes.values.add(I32, Def::Find(copy(any))));
    let results = vec![[lanes.values.add(I32, Def::Param), find]];
    Ok(Plan { nodes, results, ..Plan::empty(count) })
}
