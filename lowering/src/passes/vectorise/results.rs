//! The loop's parameters for the round after a plan.
//!
//! Each is one lane of a value. The plan gives only what scalar code cannot work out: the number of
//! rounds, and that lane of its loads, random numbers, reductions and clocks. Ordinary instructions
//! do the rest, so they are compiled and folded like any others.

use super::Appender;
use crate::fold::Builder;
use crate::ir::{Args, Def, Inst, Plan, Value, Values};
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Results {
    /// How many rounds the plan ran. The rest only holds if that is not zero.
    pub rounds: Value,
    pub insts: Vec<Inst>,
    pub next_round: Vec<Value>,
}

/// Gives a plan the results from which the last lane of each of `lanes` follows.
pub fn add(plan: &mut Plan, values: &mut Values, lanes: &[Value]) -> Results {
    let [zero, one] = [0, 1].map(|bits| values.constant(I32, bits));
    let (counter, rounds) = (values.add(I32, Def::Ramp(zero, one)), values.add(I32, Def::Param));
    plan.results.push([rounds, counter]);

    let (mut scalar, mut last) = (Appender { values, insts: Vec::new() }, FxHashMap::default());
    let is_computed = |def: &Def| matches!(def, Def::Apply(..));
    for node in needed(plan, scalar.values, lanes.iter().copied(), is_computed) {
        let ty = scalar.values.ty(node);
        let value = match scalar.values.def(node).clone() {
            Def::Apply(op, args) => {
                let args: Args = args.iter().map(|arg| *last.get(arg).unwrap_or(arg)).collect();
                scalar.apply(op, ty, &args)
            }
            Def::Ramp(start, step) if ty == I32 => {
                let distance = scalar.apply(Op::Mul, ty, &[rounds, step]);
                scalar.apply(Op::Add, ty, &[start, distance])
            }
            _ => plan.results.push_mut([scalar.values.add(ty, Def::Param), node])[0],
        };
        scalar.values.suggest_origin(value, scalar.values.origin(node));
        last.insert(node, value);
    }

    // A load that nothing uses may be there to be tested against the footprints.
    let is_load = |&node: &Value| matches!(scalar.values.def(node), Def::Load(..));
    let roots = plan.roots().chain(plan.nodes.iter().copied().filter(is_load));
    plan.nodes = needed(plan, scalar.values, roots, |_| true);
    plan.nodes.push(counter);
    let next_round = lanes.iter().map(|lanes| *last.get(lanes).unwrap_or(lanes)).collect();
    Results { rounds, insts: scalar.insts, next_round }
}

/// The nodes that some values need, in order. It looks at the operands of those that it `opens`.
fn needed(
    plan: &Plan,
    values: &Values,
    roots: impl Iterator<Item = Value>,
    opens: impl Fn(&Def) -> bool,
) -> Vec<Value> {
    let mut needed: FxHashSet<_> = roots.collect();
    for &node in plan.nodes.iter().rev() {
        if needed.contains(&node) && opens(values.def(node)) {
            needed.extend(values.def(node).operands());
        }
    }
    plan.nodes.iter().copied().filter(|node| needed.contains(node)).collect()
}
