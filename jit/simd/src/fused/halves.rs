//! Operations on halves, and conversions.
//!
//! Overflows and NaNs cost more than the arithmetic does, so a kernel's first loop leaves them out,
//! and notes which vectors must be finite for that to be right. Sums and products hand an infinity
//! or a NaN on, so only the end of a chain of them is tested.

use super::Graph;
use super::node::Lane::{Half, Word};
use super::node::{Binary, Node, Ternary, Test, Unary, Vector};
use ipujit_isa::op::{FLOAT_NAN, HALF_INFINITY, HALF_MAX, HALF_NAN, HALF_OVERFLOW, HALF_QUIET, Op};
use rustc_hash::{FxHashMap, FxHashSet};

const SIGN: u32 = twice(0x8000);
const INFINITY: u32 = twice(HALF_INFINITY);
const NAN: u32 = twice(HALF_NAN);
const QUIET: u32 = twice(HALF_QUIET);

/// How many operations are looked through to see that halves are no NaNs.
const MAX_DEPTH: u32 = 4;

const fn twice(half: u16) -> u32 {
    half as u32 * 0x1_0001
}

/// What a loop may take for granted about some halves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Assumption {
    NoNan,
    Finite,
}

/// What a loop has taken for granted so far.
#[derive(Default)]
pub struct Assumptions {
    /// The results of arithmetic that are yet to be tested.
    untested: FxHashSet<Vector>,
    known: FxHashMap<Vector, Assumption>,
    /// By assumption, the greatest magnitude among the vectors that vary, and among the fixed ones.
    greatest: [[Option<Vector>; 2]; 2],
}

impl Graph {
    pub(super) fn is_on_halves(op: Op) -> bool {
        use Op::*;
        matches!(op, HalfAdd | HalfSub | HalfMul | HalfFromUniform | HalfEq | HalfLt | HalfLe)
            || matches!(op, HalfMin | HalfMax | HalfClamp | HalfSaturate | HalfInfinityToNan)
    }

    pub(super) fn on_halves(&mut self, op: Op, args: &[Vector]) -> Vector {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let [zero, ones, nan, infinity] = [0, !0, NAN, INFINITY].map(|word| self.constant(word));
        match op {
            Op::HalfAdd | Op::HalfSub => self.arithmetic(op, [a, b]),
            Op::HalfMul => match self.beside_idle(op, [a, b]) {
                Some(other) if self.assume(other, Assumption::Finite) => other,
                _ => self.arithmetic(op, [a, b]),
            },
            Op::HalfFromUniform => self.uniform(a),
            Op::HalfEq if b == zero => {
                let magnitude = self.constant(!SIGN);
                self.flag(Test::Disjoint(Half), [a, magnitude], !0)
            }
            Op::HalfEq | Op::HalfLt | Op::HalfLe => {
                let [x, y] = [a, b].map(|halves| self.in_order(halves));
                let (test, four) = match op {
                    Op::HalfEq => (Test::Equal(Half), [x, y, ones, zero]),
                    Op::HalfLt => (Test::Less(Half), [x, y, ones, zero]),
                    _ => (Test::Less(Half), [y, x, zero, ones]),
                };
                let mask = self.blend(test, four);
                self.unless_nan(args, mask, zero)
            }
            Op::HalfMin | Op::HalfMax => {
                // A lone quiet NaN loses.
                let (a, b) = (self.unless_nan(&[a], a, b), self.unless_nan(&[b], b, a));
                let picked = self.extreme(Half, [a, b], op == Op::HalfMax);
                self.know(picked, Assumption::NoNan);
                let picked = self.unless_nan(&[a], picked, nan);
                self.nan_if_signalling_half(args, picked)
            }
            Op::HalfClamp => {
                let limited = self.clamp(Half, [a, b, args[2]]);
                self.know(limited, Assumption::NoNan);
                self.unless_nan(args, limited, nan)
            }
            Op::HalfSaturate | Op::HalfInfinityToNan => {
                let size = self.with(Binary::And, a, !SIGN);
                let largest = self.with(Binary::Sub(Half), a, twice(1));
                let other = if op == Op::HalfSaturate { largest } else { nan };
                self.blend(Test::Equal(Half), [size, infinity, other, a])
            }
            _ => unreachable!("the operation is on halves"),
        }
    }

    /// Integers that are ordered as the halves are, with both zeros equal.
    pub(super) fn in_order(&mut self, halves: Vector) -> Vector {
        let [zero, sign] = [0, SIGN].map(|word| self.constant(word));
        let negated = self.binary(Binary::Sub(Half), sign, halves);
        self.blend(Test::Less(Half), [halves, zero, negated, halves])
    }

    /// `result`, but `otherwise` where any argument is a NaN.
    fn unless_nan(&mut self, args: &[Vector], mut result: Vector, otherwise: Vector) -> Vector {
        for &arg in args {
            if !self.assume(arg, Assumption::NoNan) {
                let (infinity, size) =
                    (self.constant(INFINITY), self.with(Binary::And, arg, !SIGN));
                result = self.blend(Test::Less(Half), [infinity, size, otherwise, result]);
            }
        }
        result
    }

    /// `result`, but NaN where any argument is a signalling one.
    fn nan_if_signalling_half(&mut self, args: &[Vector], mut result: Vector) -> Vector {
        for &arg in args {
            if !self.assume(arg, Assumption::NoNan) {
                let [threshold, nan] = [INFINITY | QUIET, NAN].map(|word| self.constant(word));
                let flipped = self.with(Binary::Xor, arg, QUIET);
                let size = self.with(Binary::And, flipped, !SIGN);
                result = self.blend(Test::Less(Half), [threshold, size, nan, result]);
            }
        }
        result
    }

    /// Applies an operation to each half of a vector. Halves that were just joined stay untested.
    fn extended(&mut self, op: Unary, halves: Vector) -> [Vector; 2] {
        let parts = match self.body.nodes[halves] {
            Node::Binary(Binary::Join, low, high) => [low, high],
            _ => [halves, self.unary(Unary::Upper, halves)],
        };
        parts.map(|part| self.unary(op, part))
    }

    fn arithmetic(&mut self, op: Op, args: [Vector; 2]) -> Vector {
        // A float has over twice the bits of a half, so rounding twice gives what rounding once does.
        let (on_halves, on_floats) = match op {
            Op::HalfAdd => (Binary::HalfAdd, Binary::FloatAdd),
            Op::HalfSub => (Binary::HalfSub, Binary::FloatSub),
            _ => (Binary::HalfMul, Binary::FloatMul),
        };
        if self.host.has_half_arithmetic && self.assumptions.is_some() {
            let halves = self.binary(on_halves, args[0], args[1]);
            return self.untested(halves);
        }
        let [a, b] = args.map(|halves| self.extended(Unary::Widen, halves));
        let floats = [0, 1].map(|part| self.binary(on_floats, a[part], b[part]));
        self.narrow(Op::Narrow, floats)
    }

    fn uniform(&mut self, bits: Vector) -> Vector {
        self.settle(bits);
        let [scale, least] = [1.0, -32767.5].map(|n: f32| self.constant((n / 65536.0).to_bits()));
        let [low, high] = self.extended(Unary::ZeroExtend, bits).map(|words| {
            let floats = self.unary(Unary::FloatFromInt, words);
            let spread = self.add(Node::Ternary(Ternary::MulAdd, [least, floats, scale]));
            self.unary(Unary::Narrow, spread)
        });
        let halves = self.binary(Binary::Join, low, high);
        self.know(halves, Assumption::Finite);
        halves
    }

    /// `op` is one of the two that widen.
    pub(super) fn floats(&mut self, op: Op, halves: Vector) -> [Vector; 2] {
        let is_finite = self.assume(halves, Assumption::Finite);
        self.extended(Unary::Widen, halves).map(|floats| {
            let result = match op {
                _ if is_finite => floats,
                Op::WidenExactly => self.canonical(floats),
                _ => self.nan_from(f32::INFINITY, floats, floats),
            };
            self.plain(result)
        })
    }

    /// `op` is one of the two that narrow.
    pub(super) fn narrow(&mut self, op: Op, floats: [Vector; 2]) -> Vector {
        let [low, high] = floats.map(|floats| {
            let mut floats = self.unflushed(floats);
            if self.assumptions.is_none() {
                let [low, high] = [-HALF_MAX, HALF_MAX].map(|bound| self.constant(bound.to_bits()));
                let limited = self.clamp(Word, [floats, low, high]);
                let limit = if op == Op::Narrow { f32::INFINITY } else { HALF_OVERFLOW };
                floats = self.nan_from(limit, floats, limited);
            }
            self.unary(Unary::Narrow, floats)
        });
        let halves = self.binary(Binary::Join, low, high);
        self.untested(halves)
    }

    /// Notes a result that is only right if it is finite.
    fn untested(&mut self, halves: Vector) -> Vector {
        if let Some(assumptions) = &mut self.assumptions {
            assumptions.untested.insert(halves);
        }
        halves
    }

    /// `result`, but NaN where the floats are not of less magnitude than `limit`.
    fn nan_from(&mut self, limit: f32, floats: Vector, result: Vector) -> Vector {
        let [limit, nan] = [limit.to_bits(), FLOAT_NAN].map(|word| self.constant(word));
        let size = self.with(Binary::And, floats, !(1 << 31));
        self.blend(Test::Less(Word), [size, limit, result, nan])
    }

    /// Has a vector tested if it is the result of arithmetic, since its bits are about to be seen.
    pub(super) fn settle(&mut self, vector: Vector) {
        if self.assumptions.as_mut().is_some_and(|assumptions| assumptions.untested.remove(&vector))
        {
            self.assume(vector, Assumption::Finite);
        }
    }

    fn know(&mut self, halves: Vector, assumption: Assumption) {
        if let Some(assumptions) = &mut self.assumptions {
            assumptions
                .known
                .entry(halves)
                .and_modify(|known| *known = assumption.max(*known))
                .or_insert(assumption);
        }
    }

    /// Returns whether the loop takes this for granted, in which case it will be tested.
    fn assume(&mut self, halves: Vector, assumption: Assumption) -> bool {
        self.settle(halves);
        let Some(assumptions) = &self.assumptions else { return false };
        if !self.is_known(assumptions, halves, assumption, MAX_DEPTH) {
            let kind = usize::from(self.body.is_fixed[halves]);
            let so_far = assumptions.greatest[assumption as usize][kind];
            let size = self.with(Binary::And, halves, !SIGN);
            let greatest = so_far.map_or(size, |other| self.binary(Binary::Max(Half), other, size));
            self.assumptions.as_mut().expect("it was just seen").greatest[assumption as usize]
                [kind] = Some(greatest);
            self.know(halves, assumption);
        }
        true
    }

    fn is_known(
        &self,
        assumptions: &Assumptions,
        halves: Vector,
        assumption: Assumption,
        depth: u32,
    ) -> bool {
        let holds =
            |operand| depth > 0 && self.is_known(assumptions, operand, assumption, depth - 1);
        assumptions.known.get(&halves).is_some_and(|&known| known >= assumption)
            || match self.body.nodes[halves] {
                // Clearing bits makes no infinity or NaN of what was none.
                Node::Binary(Binary::And, a, b) => holds(a) || holds(b),
                Node::Binary(Binary::NotAnd, _, b) => holds(b),
                Node::Blend(_, [_, _, yes, no]) => holds(yes) && holds(no),
                _ => self.as_constant(halves) == Some(0),
            }
    }

    /// Bails out unless all that was assumed holds.
    pub(super) fn test_assumptions(&mut self) {
        let Some(Assumptions { greatest, .. }) = self.assumptions.take() else { return };
        let mut failed = None;
        for kind in [1, 0] {
            for (sizes, most) in greatest.into_iter().zip([INFINITY, INFINITY - twice(1)]) {
                let Some(size) = sizes[kind] else { continue };
                let excess = self.with(Binary::Excess, size, most);
                failed =
                    Some(failed.map_or(excess, |other| self.binary(Binary::Or, other, excess)));
            }
        }
        if let Some(failed) = failed {
            self.add(Node::Bail(failed));
        }
    }
}
