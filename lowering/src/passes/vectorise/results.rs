//! The loop's parameters for the iteration after a plan.
//!
//! Each is one lane of a value. The plan gives only what scalar code cannot work out: that lane of
//! its loads, random numbers and reductions. Ordinary instructions do the rest, so they are compiled
//! and folded like any others.

use super::Appender;
use crate::fold::Builder;
use crate::ir::{Address, Args, Def, Exit, Inst, Plan, Value, Values, Window};
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Results {
    pub insts: Vec<Inst>,
    pub next_iteration: Vec<Value>,
}

/// Gives a plan the results from which the last lane of each of `lanes` follows, and takes out the
/// nodes that it then has no use for. A search has passed the checks of gathers, which so take `never`.
pub fn add(plan: &mut Plan, values: &mut Values, lanes: &[Value], never: Exit) -> Results {
    let (mut scalar, mut last) = (Appender { values, insts: Vec::new() }, FxHashMap::default());
    let is_computed = |def: &Def| matches!(def, Def::Apply(..) | Def::Gather(..));
    for node in needed(&plan.nodes, scalar.values, lanes.iter().copied(), is_computed) {
        let ty = scalar.values.ty(node);
        let value = match scalar.values.def(node).clone() {
            Def::Apply(op, args) => {
                let args: Args = args.iter().map(|arg| *last.get(arg).unwrap_or(arg)).collect();
                scalar.apply(op, ty, &args)
            }
            Def::Gather(address, width) => {
                let base = last[&address];
                scalar.insts.push(Inst::Check(base, Window::of_access(0, width), never));
                scalar.intern(ty, Def::Load(Address { base, offset: 0 }, width))
            }
            Def::Ramp(start, step) => lane_of_ramp(&mut scalar, [start, step], plan.count),
            _ => plan.results.push_mut([scalar.values.add(ty, Def::Param), node])[0],
        };
        scalar.values.suggest_origin(value, scalar.values.origin(node));
        last.insert(node, value);
    }

    plan.nodes = needed(&plan.nodes, scalar.values, plan.roots(), |_| true);
    let next_iteration = lanes.iter().map(|lanes| *last.get(lanes).unwrap_or(lanes)).collect();
    Results { insts: scalar.insts, next_iteration }
}

/// The value of a ramp in one iteration. Admission keeps the distance that a clock goes within a
/// word.
pub fn lane_of_ramp(
    builder: &mut impl Builder,
    [start, step]: [Value; 2],
    iteration: Value,
) -> Value {
    if builder.values().ty(start) == I32 {
        let distance = builder.apply(Op::Mul, I32, &[iteration, step]);
        return builder.apply(Op::Add, I32, &[start, distance]);
    }
    let (step, zero) = (builder.apply(Op::Low, I32, &[step]), builder.values().constant(I32, 0));
    let distance = builder.apply(Op::Mul, I32, &[iteration, step]);
    let distance = builder.apply(Op::Pack, I64, &[distance, zero]);
    builder.apply(Op::Add64, I64, &[start, distance])
}

/// The nodes that some values need, in order. It looks at the operands of those that it `opens`.
pub fn needed(
    nodes: &[Value],
    values: &Values,
    roots: impl Iterator<Item = Value>,
    opens: impl Fn(&Def) -> bool,
) -> Vec<Value> {
    let mut needed: FxHashSet<_> = roots.collect();
    for &node in nodes.iter().rev() {
        if needed.contains(&node) && opens(values.def(node)) {
            needed.extend(values.def(node).operands());
        }
    }
    nodes.iter().copied().filter(|node| needed.contains(node)).collect()
}
