//! Finding the part of a body that is most worth a table.
//!
//! Such a part is one function of each half of some node. On the way it may split the halves up and
//! widen them to floats, so each node is followed as a formula in some of the halves. Where two words
//! are joined again, they must have the same formula.

use crate::body::{Body, Id, Kind, Node};
use crate::scalar::Scalar;
use ipujit_isa::op::{MAX_ARGS, Op};
use ipujit_isa::{Cpu, Ty};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// In the units of [`cost`].
const LOOKUP_COST: usize = 24;
const SOFTWARE_CONVERSION_COST: usize = 15;
/// How many parts of one loop are weighed.
const MOST_CANDIDATES: usize = 32;
const HALF: usize = 2;

/// How one lane comes from one half.
#[derive(Clone, PartialEq)]
pub struct Formula {
    /// The size of the lane.
    pub lane_bytes: usize,
    /// Its value.
    pub term: Term,
}

/// The value of a formula.
#[derive(Clone, PartialEq)]
pub enum Term {
    /// The half itself.
    Half,
    /// It must be the same in each of its lanes.
    Parameter(Scalar, Ty),
    /// Of earlier formulas.
    Apply(Op, SmallVec<[usize; MAX_ARGS]>),
}

/// Nodes that a look-up can stand for.
pub struct Part {
    /// The body, with the part looked up.
    pub body: Body,
    /// The type of what is looked up.
    pub ty: Ty,
    /// Each after those that it uses. The last is the part's.
    pub formulas: Vec<Formula>,
}

/// A run of the halves of a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Halves {
    source: Id,
    first: usize,
    count: usize,
}

/// What a node that varies is: a formula in each of some halves.
type Lanes = (usize, Halves);

/// The formulas of a body. The first is a half itself.
struct Formulas(Vec<Formula>);

impl Formulas {
    fn index(&mut self, lane_bytes: usize, term: Term) -> usize {
        let formula = Formula { lane_bytes, term };
        self.0.iter().position(|known| *known == formula).unwrap_or_else(|| {
            self.0.push(formula);
            self.0.len() - 1
        })
    }

    /// Given the lanes of the earlier nodes. `None` if it mixes halves, or is made from none.
    fn follow(&mut self, body: &Body, node: &Node, lanes: &[Lanes]) -> Option<Lanes> {
        let Kind::Apply(op, ref args) = node.kind else { return None };
        let varies = |&arg: &Id| body.nodes[arg].varies();
        let (formula, halves) = lanes[args.iter().copied().find(varies)?];
        let Halves { first, count, .. } = halves;
        match op {
            Op::Low => return Some((formula, Halves { count: count / 2, ..halves })),
            Op::High => {
                return Some((
                    formula,
                    Halves { first: first + count / 2, count: count / 2, ..halves },
                ));
            }
            Op::Pack => {
                let rest = (formula, Halves { first: first + count, ..halves });
                let is_whole = args.iter().all(varies) && lanes[args[1]] == rest;
                return is_whole.then_some((formula, Halves { count: 2 * count, ..halves }));
            }
            _ => {}
        }
        // A bitwise operation has lanes of any size.
        let (signature, own) = (op.signature(), self.0[formula].lane_bytes);
        let size =
            |declared| Some(if op.is_bitwise() { own } else { declared }).filter(|&it| it <= 4);
        let argument = |(&arg, &declared): (&Id, &usize)| match body.nodes[arg] {
            Node { kind: Kind::Fixed(scalar), ty } => {
                Some(self.index(size(declared)?, Term::Parameter(scalar, ty)))
            }
            _ => {
                let (formula, from) = lanes[arg];
                (from == halves && Some(self.0[formula].lane_bytes) == size(declared))
                    .then_some(formula)
            }
        };
        let args = args.iter().zip(signature.args).map(argument).collect::<Option<_>>()?;
        Some((self.index(size(signature.result)?, Term::Apply(op, args)), halves))
    }

    /// One formula, after just those that it uses.
    fn only(&self, wanted: usize) -> Vec<Formula> {
        let mut is_used = vec![false; wanted + 1];
        is_used[wanted] = true;
        for index in (0..=wanted).rev() {
            if let (true, Term::Apply(_, args)) = (is_used[index], &self.0[index].term) {
                args.iter().for_each(|&arg| is_used[arg] = true);
            }
        }
        let used: Vec<_> = (0..=wanted).filter(|&index| is_used[index]).collect();
        let renumbered = |&index: &usize| {
            let mut formula = self.0[index].clone();
            if let Term::Apply(_, args) = &mut formula.term {
                args.iter_mut().for_each(|arg| *arg = used.partition_point(|it| it < arg));
            }
            formula
        };
        used.iter().map(renumbered).collect()
    }
}

impl Part {
    /// The part whose table would save the most, if any would.
    pub fn find(whole: &Body, cpu: Cpu) -> Option<Part> {
        let mut formulas = Formulas(vec![Formula { lane_bytes: HALF, term: Term::Half }]);
        let mut lanes = Vec::new();
        // For each run of halves: the node that is those halves, and the last that is halves from them.
        let mut ends = BTreeMap::<Halves, (Option<Id>, Id)>::new();
        for (id, node) in whole.nodes.iter().enumerate() {
            let own = (0, Halves { source: id, first: 0, count: node.ty.bytes() / HALF });
            let (formula, halves) = formulas.follow(whole, node, &lanes).unwrap_or(own);
            lanes.push((formula, halves));
            if formulas.0[formula].lane_bytes == HALF {
                let (source, last) = ends.entry(halves).or_default();
                (*source, *last) = (source.or((formula == 0).then_some(id)), id);
            }
        }
        let looked_up = |(source, result): (Option<Id>, Id)| {
            let source = source.filter(|_| lanes[result].0 != 0)?;
            let mut body = whole.clone();
            body.nodes[result].kind = Kind::LookUp(source);
            Some((work(&body, cpu), result, body))
        };
        let candidates = ends.into_values().filter_map(looked_up).take(MOST_CANDIDATES);
        let best = candidates.min_by_key(|candidate| candidate.0);
        let (_, result, body) = best.filter(|best| best.0 < work(whole, cpu))?;
        Some(Part { body, ty: whole.nodes[result].ty, formulas: formulas.only(lanes[result].0) })
    }
}

/// What a node costs, where a bitwise operation on 64-byte vectors costs 1.
fn cost(body: &Body, kind: &Kind, cpu: Cpu) -> usize {
    use Op::*;
    let host = cpu.capabilities();
    let plain = 64 / host.vector_bytes;
    match *kind {
        // Random halves reach the whole table, which no first-level cache holds.
        Kind::LookUp(source) if matches!(body.nodes[source].kind, Kind::Random(_)) => {
            2 * LOOKUP_COST
        }
        Kind::LookUp(_) => LOOKUP_COST,
        Kind::Apply(op, _) => match op {
            _ if op.is_transcendental() => 2 * LOOKUP_COST,
            HalfAdd | HalfSub | HalfMul | HalfFromUniform if host.converts_halves => 2 + 4 * plain,
            HalfAdd | HalfSub | HalfMul | HalfFromUniform => 4 * SOFTWARE_CONVERSION_COST,
            Widen | WidenExactly | Narrow | NarrowOrNan if host.converts_halves => 1 + plain,
            Widen | WidenExactly | Narrow | NarrowOrNan => SOFTWARE_CONVERSION_COST,
            _ => plain,
        },
        _ => 0,
    }
}

/// The cost of all that a body needs.
fn work(body: &Body, cpu: Cpu) -> usize {
    let needed = body.nodes.iter().zip(body.uses()).filter(|(_, uses)| *uses > 0);
    needed.map(|(node, _)| cost(body, &node.kind, cpu)).sum()
}
