//! Arithmetic on floats. Denormals count as zero, and every NaN result is the IPU's own.
//!
//! A host may have a mode in which denormal operands are zeros. A float then needs flushing only where
//! its bits are seen. The modes that flush results are of no use, since they also flush some products
//! that round up to the least normal number.

use super::Graph;
use super::node::Lane::Word;
use super::node::{Binary, Node, Relation, Ternary, Test, Unary, Vector};
use ipujit_isa::op::{FLOAT_NAN, FLOAT_QUIET, Op};
use smallvec::SmallVec;

const UNORDERED: Test = Test::Float(Relation::Unordered);

impl Graph {
    pub(super) fn is_on_floats(op: Op) -> bool {
        use Op::*;
        matches!(op, FloatAdd | FloatSub | FloatMul | FloatDiv | FloatSqrt | FloatMulAdd | HalfDot2)
            || matches!(op, FloatEq | FloatLt | FloatLe | FloatMin | FloatMax | FloatClamp)
            || op == FloatCanonical
    }

    pub(super) fn on_floats(&mut self, op: Op, args: &[Vector]) -> Vector {
        if op == Op::HalfDot2 {
            return self.dot(args[0], &args[1..2], &args[2..]);
        }
        if op == Op::FloatCanonical && self.flushed.contains_key(&args[0]) {
            return args[0];
        }
        if matches!(op, Op::FloatAdd | Op::FloatSub) && self.sum_is_plain([args[0], args[1]]) {
            let op = if op == Op::FloatAdd { Binary::FloatAdd } else { Binary::FloatSub };
            let result = self.binary(op, args[0], args[1]);
            return self.plain(result);
        }
        let unflushed = args;
        let sees_bits =
            matches!(op, Op::FloatMin | Op::FloatMax | Op::FloatClamp | Op::FloatCanonical);
        let prepare = if sees_bits { Graph::flush } else { Graph::operand };
        let args: SmallVec<[_; 3]> = args.iter().map(|&arg| prepare(self, arg)).collect();
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let result = match op {
            Op::FloatEq => return self.flag(Test::Float(Relation::Equal), [a, b], u32::MAX),
            Op::FloatLt => return self.flag(Test::Float(Relation::Less), [a, b], u32::MAX),
            Op::FloatLe => return self.flag(Test::Float(Relation::AtMost), [a, b], u32::MAX),
            Op::FloatMin | Op::FloatMax => {
                let picked = self.extreme(Word, [a, b], op == Op::FloatMax);
                let if_a_is_nan = self.beside_nan(unflushed[0], b);
                let mut picked = self.blend(UNORDERED, [a, a, if_a_is_nan, picked]);
                if !self.is_number(b) {
                    let if_b_is_nan = self.beside_nan(unflushed[1], a);
                    picked = self.blend(UNORDERED, [b, b, if_b_is_nan, picked]);
                    picked = self.canonical(picked);
                }
                return self.plain(picked);
            }
            Op::FloatClamp => {
                let (nan, high) = (self.constant(FLOAT_NAN), args[2]);
                let limited = self.clamp(Word, [a, b, high]);
                let bounds = self.blend(UNORDERED, [b, high, nan, b]);
                let result = self.blend(UNORDERED, [a, bounds, nan, limited]);
                return self.plain(result);
            }
            Op::FloatCanonical => return self.canonical(a),
            Op::FloatAdd => self.binary(Binary::FloatAdd, a, b),
            Op::FloatSub => self.binary(Binary::FloatSub, a, b),
            Op::FloatMul => self.product([a, b]),
            Op::FloatDiv => self.binary(Binary::FloatDiv, a, b),
            Op::FloatSqrt => self.unary(Unary::Sqrt, a),
            Op::FloatMulAdd => {
                let product = self.product([b, args[2]]);
                let product = self.operand(product);
                self.binary(Binary::FloatAdd, a, product)
            }
            _ => unreachable!("the operation is on floats"),
        };
        let result = self.flush(result);
        self.canonical(result)
    }

    /// The extreme of a NaN and another float. A quiet NaN loses, and a signalling one, which no
    /// float operation gives, wins.
    fn beside_nan(&mut self, nan: Vector, other: Vector) -> Vector {
        if self.flushed.contains_key(&nan) {
            return other;
        }
        let [quiet, result] = [FLOAT_QUIET, FLOAT_NAN].map(|word| self.constant(word));
        self.blend(Test::Disjoint(Word), [nan, quiet, result, other])
    }

    fn product(&mut self, [a, b]: [Vector; 2]) -> Vector {
        self.beside_idle(Op::FloatMul, [a, b])
            .unwrap_or_else(|| self.binary(Binary::FloatMul, a, b))
    }

    /// A sum plus the dot product of the halves in one word or two.
    ///
    /// A product of halves is exact, so a fused multiply-add rounds no differently. It is also too
    /// large to leave a denormal.
    pub(super) fn dot(&mut self, sum: Vector, a: &[Vector], b: &[Vector]) -> Vector {
        let mut products = SmallVec::<[_; 2]>::new();
        for (&a, &b) in a.iter().zip(b) {
            let [a, b] = [a, b].map(|halves| {
                let floats = self.floats(Op::Widen, halves);
                [false, true].map(|odd| self.deal(floats, 1, odd))
            });
            let first = self.binary(Binary::FloatMul, a[0], b[0]);
            products.push(self.add(Node::Ternary(Ternary::MulAdd, [first, a[1], b[1]])));
        }
        products.push(self.operand(sum));
        let result = products.into_iter().reduce(|a, b| self.binary(Binary::FloatAdd, a, b));
        self.canonical(result.expect("there is a sum"))
    }

    /// The float with any payload for a NaN, if it is known to be no denormal.
    fn as_flushed(&self, float: Vector) -> Option<Vector> {
        let is_normal =
            self.as_constant(float).is_some_and(|bits| !f32::from_bits(bits).is_subnormal());
        let is_flushed = is_normal || self.before_flushing.contains_key(&float);
        self.flushed.get(&float).copied().or(is_flushed.then_some(float))
    }

    /// The float for an operation to which it is all the same whether it has been flushed.
    pub(super) fn unflushed(&self, float: Vector) -> Vector {
        let flushed = self.flushed.get(&float).unwrap_or(&float);
        *self.before_flushing.get(flushed).unwrap_or(flushed)
    }

    /// The float for the host's arithmetic, or its comparisons.
    fn operand(&mut self, float: Vector) -> Vector {
        if !self.host.can_zero_denormals {
            return self.flush(float);
        }
        let operand = self.unflushed(float);
        self.body.zeroes_denormals |= self.as_flushed(operand).is_none();
        operand
    }

    /// A denormal as a zero of its sign. A NaN stays one, with any payload.
    pub(super) fn flush(&mut self, float: Vector) -> Vector {
        if let Some(flushed) = self.as_flushed(float) {
            return flushed;
        }
        let flushed = if self.host.can_zero_denormals {
            self.body.zeroes_denormals = true;
            self.with(Binary::FloatAdd, float, (-0.0f32).to_bits())
        } else {
            let exponent = self.constant(f32::INFINITY.to_bits());
            let sign = self.with(Binary::And, float, 1 << 31);
            self.blend(Test::Disjoint(Word), [float, exponent, sign, float])
        };
        self.before_flushing.insert(flushed, float);
        flushed
    }

    /// Whether a float is known to be no NaN.
    fn is_number(&self, float: Vector) -> bool {
        self.as_constant(float).is_some_and(|bits| !f32::from_bits(bits).is_nan())
    }

    /// A result that is no denormal, and whose NaNs need nothing done.
    pub(super) fn plain(&mut self, result: Vector) -> Vector {
        self.flushed.insert(result, result);
        result
    }

    /// The result for a float that is no denormal. The next float operation looks past this.
    pub(super) fn canonical(&mut self, float: Vector) -> Vector {
        let nan = self.constant(FLOAT_NAN);
        let result = self.blend(UNORDERED, [float, float, nan, float]);
        self.flushed.insert(result, float);
        result
    }
}
