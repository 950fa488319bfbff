//! Where values live: in integer or in vector registers.
//!
//! Parameters and bitwise operations can be in either, and crossing over is slow. So the values
//! that they join form a web, which goes where most of the operations that touch it are. One in
//! a loop counts for more than those outside.

use crate::ir::*;
use crate::unit::Unit;
use cranelift_entity::{EntityRef, SecondaryMap};
use ipujit_isa::op::Op;
use ipujit_isa::{Capabilities, Ty};

/// A guess at the iterations of a loop.
const LOOP_WEIGHT: i64 = 8;

pub struct RegisterClasses {
    host: Capabilities,
    is_vector: Vec<bool>,
}

impl RegisterClasses {
    pub fn of(function: &Function, dominators: &Dominators, host: Capabilities) -> RegisterClasses {
        let values = &function.values;
        let mut classes = RegisterClasses { host, is_vector: Vec::new() };
        let mut webs = Webs { values, parent: (0..values.count()).collect(), votes: Vec::new() };
        let mut weights = SecondaryMap::<Block, i64>::with_default(1);
        for body in loops::find(dominators) {
            body.blocks.iter().for_each(|&block| weights[block] *= LOOP_WEIGHT);
        }
        for &block in &dominators.order {
            let (data, earlier) = (&function.blocks[block], webs.votes.len());
            for inst in &data.insts {
                match *inst {
                    Inst::Define(value) if let Def::Apply(op, args) = values.def(value) => {
                        webs.add(value, *op, args, classes.unit(values, value))
                    }
                    Inst::Define(value) if let Def::Span(span) = values.def(value) => {
                        webs.votes.extend([span.start, span.step, value].map(|it| (it, -1)))
                    }
                    Inst::Check(value, ..) | Inst::Guard(value, _) => webs.votes.push((value, -1)),
                    _ => {}
                }
            }
            webs.votes.extend(data.end.condition().map(|condition| (condition, -1)));
            webs.votes[earlier..]
                .iter_mut()
                .for_each(|(_, vote)| *vote = vote.saturating_mul(weights[block]));
            passed(function, data).for_each(|(arg, param)| webs.join(param, arg));
        }
        classes.is_vector = webs.count();
        classes
    }

    /// What computes a value that is the result of an operation.
    pub fn unit(&self, values: &Values, value: Value) -> Unit {
        let Def::Apply(op, args) = values.def(value) else { unreachable!("it is an operation") };
        match Unit::of(*op, values.ty(value), self.host) {
            // This is how the upper half is picked out.
            Unit::Integer if *op == Op::Shr && values.as_constant(args[1]).is_some() => {
                Unit::Either
            }
            unit => unit,
        }
    }

    pub fn is_vector(&self, value: Value) -> bool {
        self.is_vector[value.index()]
    }
}

/// Each argument of a block's edges, with its parameter.
pub fn passed<'a>(
    function: &'a Function,
    data: &'a BlockData,
) -> impl Iterator<Item = (Value, Value)> {
    let pairs = |edge: &'a Edge| edge.args.iter().zip(&function.blocks[edge.to].params);
    data.end.edges().iter().flat_map(pairs).map(|(&arg, &param)| (arg, param))
}

/// Disjoint sets of values, with votes for vector registers and against.
struct Webs<'a> {
    values: &'a Values,
    parent: Vec<usize>,
    votes: Vec<(Value, i64)>,
}

impl Webs<'_> {
    fn root(&mut self, mut index: usize) -> usize {
        while self.parent[index] != index {
            self.parent[index] = self.parent[self.parent[index]];
            index = self.parent[index];
        }
        index
    }

    fn join(&mut self, value: Value, other: Value) {
        if self.values.as_constant(other).is_none() {
            let (root, other) = (self.root(value.index()), self.root(other.index()));
            self.parent[root] = other;
        }
    }

    fn add(&mut self, value: Value, op: Op, args: &[Value], unit: Unit) {
        let vote = match unit {
            Unit::Either if op == Op::Select && self.values.ty(value) == Ty::I64 => {
                // Only vectors choose each word by itself.
                self.votes.push((value, i64::MAX));
                return args.iter().for_each(|&arg| self.join(value, arg));
            }
            Unit::Either => {
                let data = &args[usize::from(op == Op::Select)..];
                return data.iter().for_each(|&arg| self.join(value, arg));
            }
            Unit::Float | Unit::Half => 1,
            Unit::Integer | Unit::Helper => -1,
        };
        let for_args = if op == Op::Gaussian { -1 } else { vote };
        self.votes.push((value, vote));
        self.votes.extend(args.iter().map(|&arg| (arg, for_args)));
    }

    /// For each value, whether the vectors have won.
    fn count(mut self) -> Vec<bool> {
        let mut totals = vec![0i128; self.parent.len()];
        for (value, vote) in std::mem::take(&mut self.votes) {
            totals[self.root(value.index())] += i128::from(vote);
        }
        (0..totals.len()).map(|index| totals[self.root(index)] > 0).collect()
    }
}
