//! Building a kernel's body from a plan's operations.

use super::halves::Assumptions;
use super::layout::{Lanes, Vectors};
use super::node::Lane::Word;
use super::node::{Binary, Body, Lane, Node, Relation, Shift, Span, Test, Unary, Vector};
use super::ranges::Range;
use ipujit_isa::Capabilities;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The body of one fused kernel, while it is being made. Equal nodes are one node.
pub struct Graph {
    pub(super) host: Capabilities,
    /// The words in a vector.
    pub(super) width: usize,
    /// How many vectors hold a word for each iteration of a turn.
    pub(super) copies: usize,
    pub(super) body: Body,
    known: FxHashMap<Node, Vector>,
    /// One for each node.
    pub(super) ranges: Vec<Range>,
    /// These wait until everything has been loaded and tested.
    pub(super) stores: Vec<(Span, Vector)>,
    /// For floats that have no denormals, the same before their NaNs were made canonical.
    pub(super) flushed: FxHashMap<Vector, Vector>,
    /// What each float that has been flushed was before.
    pub(super) before_flushing: FxHashMap<Vector, Vector>,
    /// Present if the loop takes its halves to be finite.
    pub(super) assumptions: Option<Assumptions>,
}

impl Graph {
    pub(super) fn new(host: Capabilities, copies: usize, assumes_finite: bool) -> Graph {
        let width = host.vector_bytes / 4;
        let body = Body {
            nodes: Vec::new(),
            is_fixed: Vec::new(),
            iterations: width * copies,
            zeroes_denormals: false,
        };
        Graph {
            host,
            width,
            copies,
            body,
            known: FxHashMap::default(),
            ranges: Vec::new(),
            stores: Vec::new(),
            flushed: FxHashMap::default(),
            before_flushing: FxHashMap::default(),
            assumptions: assumes_finite.then(Assumptions::default),
        }
    }

    pub(super) fn finish(mut self) -> Body {
        let stores = std::mem::take(&mut self.stores);
        stores.iter().for_each(|&(_, value)| self.settle(value));
        self.test_assumptions();
        for (span, value) in stores {
            self.add(Node::Store(span, value));
        }
        self.body
    }

    /// Whether [`Graph::apply`] takes this operation.
    pub fn supports(op: Op) -> bool {
        use Op::*;
        op.is_bitwise()
            || matches!(op, Add | Sub | Mul | Min | Max | Shl | Shr | Sar | Eq | Ult | Slt | Select)
            || matches!(op, SplatHalf | Below16 | Low | High | Pack)
            || matches!(op, Widen | WidenExactly | Narrow | NarrowOrNan | HalfDot4 | Gaussian)
            || Graph::is_rounding(op)
            || Graph::is_on_floats(op)
            || Graph::is_on_halves(op)
    }

    /// The other one, if one of two arguments that commute is the operation's idle word.
    pub(super) fn beside_idle(&self, op: Op, [a, b]: [Vector; 2]) -> Option<Vector> {
        let idle = Some(op.idle_word()?);
        [(a, b), (b, a)].into_iter().find(|it| self.as_constant(it.0) == idle).map(|it| it.1)
    }

    pub(super) fn add(&mut self, node: Node) -> Vector {
        let operands = node.operands();
        if !node.is_half_arithmetic() {
            operands.iter().for_each(|&operand| self.settle(operand));
        }
        let range = self.range_of(node);
        let Body { nodes, is_fixed, .. } = &mut self.body;
        *self.known.entry(node).or_insert_with(|| {
            let is_pure = !node.is_effect() && !matches!(node, Node::Load(_));
            is_fixed.push(is_pure && operands.iter().all(|&operand| is_fixed[operand]));
            self.ranges.push(range);
            nodes.push(node);
            nodes.len() - 1
        })
    }

    pub(super) fn constant(&mut self, word: u32) -> Vector {
        self.add(Node::Literal([word; 16]))
    }

    /// The word that a vector is known to be copies of.
    pub(super) fn as_constant(&self, vector: Vector) -> Option<u32> {
        match self.body.nodes[vector] {
            Node::Literal(words) if words == [words[0]; 16] => Some(words[0]),
            _ => None,
        }
    }

    pub(super) fn unary(&mut self, op: Unary, a: Vector) -> Vector {
        self.add(Node::Unary(op, a))
    }

    pub(super) fn binary(&mut self, op: Binary, a: Vector, b: Vector) -> Vector {
        self.add(Node::Binary(op, a, b))
    }

    pub(super) fn with(&mut self, op: Binary, a: Vector, word: u32) -> Vector {
        let constant = self.constant(word);
        self.binary(op, a, constant)
    }

    pub(super) fn blend(&mut self, test: Test, four: [Vector; 4]) -> Vector {
        if four[2] == four[3] { four[2] } else { self.add(Node::Blend(test, four)) }
    }

    /// `word` where the test holds, and zero elsewhere.
    pub(super) fn flag(&mut self, test: Test, [a, b]: [Vector; 2], word: u32) -> Vector {
        let [yes, no] = [word, 0].map(|word| self.constant(word));
        self.blend(test, [a, b, yes, no])
    }

    /// If a vector is `word` or zero by some test: the test, its arguments, and the outcome for `word`.
    fn as_flag(&self, vector: Vector, word: u32) -> Option<(Test, [Vector; 2], bool)> {
        let Node::Blend(test, [a, b, yes, no]) = self.body.nodes[vector] else { return None };
        let arms = [self.as_constant(yes)?, self.as_constant(no)?];
        (arms == [word, 0] || arms == [0, word]).then_some((test, [a, b], arms[0] == word))
    }

    /// Computes an operation that it [supports](Graph::supports).
    pub fn apply(&mut self, op: Op, args: &[&Lanes]) -> Lanes {
        match op {
            Op::Low | Op::High => {
                let [low, high] = self.split(args[0]);
                Lanes::Packed(if op == Op::Low { low } else { high })
            }
            Op::Pack => Lanes::Split([args[0], args[1]].map(|word| self.packed(word))),
            Op::Widen | Op::WidenExactly => {
                let halves = self.packed(args[0]);
                Lanes::Packed(halves.into_iter().flat_map(|v| self.floats(op, v)).collect())
            }
            Op::Narrow | Op::NarrowOrNan => {
                let floats = self.packed(args[0]);
                Lanes::Packed(floats.chunks(2).map(|v| self.narrow(op, [v[0], v[1]])).collect())
            }
            Op::Gaussian => {
                let [low, high] = self.split(args[0]);
                Lanes::Packed(
                    low.into_iter().zip(high).map(|pair| self.gaussian(pair.into())).collect(),
                )
            }
            Op::HalfDot4 => {
                let (sums, [a, b]) = (self.packed(args[0]), [1, 2].map(|i| self.split(args[i])));
                let words = |pair: &[Vectors; 2], copy: usize| [pair[0][copy], pair[1][copy]];
                let dot = |(copy, sum)| self.dot(sum, &words(&a, copy), &words(&b, copy));
                Lanes::Packed(sums.into_iter().enumerate().map(dot).collect())
            }
            // Pairs stay in the form of the first that varies.
            _ => match args.iter().find(|arg| !self.is_fixed(arg)) {
                Some(Lanes::Split(_)) => {
                    let (lows, highs): (Vec<_>, Vec<_>) =
                        args.iter().map(|arg| self.split(arg).into()).unzip();
                    Lanes::Split([lows, highs].map(|words| self.each(op, &words)))
                }
                _ => {
                    let args: Vec<_> = args.iter().map(|arg| self.packed(arg)).collect();
                    Lanes::Packed(self.each(op, &args))
                }
            },
        }
    }

    fn each(&mut self, op: Op, args: &[Vectors]) -> Vectors {
        let one = |index: usize| {
            let args: SmallVec<[_; 3]> = args.iter().map(|arg| arg[index]).collect();
            match op {
                _ if Graph::is_rounding(op) => self.rounding(op, [args[0], args[args.len() - 1]]),
                _ if Graph::is_on_floats(op) => self.on_floats(op, &args),
                _ if Graph::is_on_halves(op) => self.on_halves(op, &args),
                _ => self.on_words(op, &args),
            }
        };
        (0..args[0].len()).map(one).collect()
    }

    fn on_words(&mut self, op: Op, args: &[Vector]) -> Vector {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        match op {
            _ if let Some(other) = self.beside_idle(op, [a, b]) => other,
            _ if let Some(choice) = self.within_choice(op, [a, b]) => choice,
            Op::Add => self.binary(Binary::Add, a, b),
            Op::Sub => self.binary(Binary::Sub(Word), a, b),
            Op::Mul => self.binary(Binary::Mul, a, b),
            Op::Min => self.binary(Binary::Min(Word), a, b),
            Op::Max => self.binary(Binary::Max(Word), a, b),
            Op::And => (self.kept(a, b, true).or_else(|| self.kept(b, a, true)))
                .unwrap_or_else(|| self.binary(Binary::And, a, b)),
            Op::AndNot => {
                self.kept(a, b, false).unwrap_or_else(|| self.binary(Binary::NotAnd, b, a))
            }
            Op::Or => self.binary(Binary::Or, a, b),
            Op::Xor => self.binary(Binary::Xor, a, b),
            Op::Shl => self.shift(Shift::Left, a, b),
            Op::Shr => self.shift(Shift::Right, a, b),
            Op::Sar => self.shift(Shift::Signed, a, b),
            Op::Eq => self.flag(Test::Equal(Word), [a, b], 1),
            Op::Ult => self.flag(Test::Below(Word), [a, b], 1),
            Op::Slt => self.flag(Test::Less(Word), [a, b], 1),
            Op::Below16 => self.flag(Test::Below(Lane::Half), [a, b], u32::MAX),
            Op::Select => match (self.as_flag(a, 1), self.body.nodes[a]) {
                (
                    Some((
                        test @ (Test::Equal(Word) | Test::Below(Word) | Test::Less(Word)),
                        [x, y],
                        true,
                    )),
                    _,
                ) => self.blend(test, [x, y, b, args[2]]),
                (_, Node::Binary(Binary::And, x, y)) => {
                    self.blend(Test::Disjoint(Word), [x, y, args[2], b])
                }
                _ => self.blend(Test::Disjoint(Word), [a, a, args[2], b]),
            },
            Op::SplatHalf => {
                let low = self.with(Binary::And, a, 0xFFFF);
                let high = self.unary(Unary::Shift(Shift::Left, 16), a);
                self.binary(Binary::Or, low, high)
            }
            _ => unreachable!("the operation is supported"),
        }
    }

    /// A bitwise operation on a fixed value and a choice between two more, as another such choice.
    fn within_choice(&mut self, op: Op, args: [Vector; 2]) -> Option<Vector> {
        let is_fixed = &self.body.is_fixed;
        let side = args.iter().position(|&arg| !is_fixed[arg]).filter(|_| op.is_bitwise())?;
        let Node::Blend(test, [a, b, yes, no]) = self.body.nodes[args[side]] else { return None };
        [args[1 - side], yes, no].iter().all(|&it| is_fixed[it]).then(|| {
            let [yes, no] = [yes, no].map(|arm| {
                let mut args = args;
                args[side] = arm;
                self.on_words(op, &args)
            });
            self.blend(test, [a, b, yes, no])
        })
    }

    /// If `mask` comes from a test: `value` where that is `wanted`, and zero elsewhere.
    fn kept(&mut self, value: Vector, mask: Vector, wanted: bool) -> Option<Vector> {
        let (test, [a, b], holds) = self.as_flag(mask, u32::MAX)?;
        let zero = self.constant(0);

        Some(
            self.blend(
                test,
                if wanted == holds { [a, b, value, zero] } else { [a, b, zero, value] },
            ),
        )
    }

    fn shift(&mut self, shift: Shift, value: Vector, count: Vector) -> Vector {
        match self.as_constant(count) {
            Some(count) => self.unary(Unary::Shift(shift, count as u8 % 32), value),
            None => {
                let count = self.with(Binary::And, count, 31);
                self.binary(Binary::Shift(shift), value, count)
            }
        }
    }

    /// The greater of two floats or halves, or the lesser, with -0 below +0. Neither is a NaN.
    ///
    /// As integers, positive ones are in signed order and negative ones in reverse unsigned order.
    /// So `b` gives a bound of each kind, one of which does nothing. If `b` is fixed, so are they.
    pub(super) fn extreme(&mut self, lane: Lane, [a, b]: [Vector; 2], greater: bool) -> Vector {
        let sign = if lane == Word { 1 << 31 } else { 0x8000_8000 };
        let (ops, idle) = match greater {
            true => ([Binary::Max(lane), Binary::UnsignedMin(lane)], [sign, u32::MAX]),
            false => ([Binary::Min(lane), Binary::UnsignedMax(lane)], [!sign, 0]),
        };
        if let Some(signs) =
            self.as_constant(b).map(|word| word & sign).filter(|&it| it == 0 || it == sign)
        {
            return self.binary(ops[usize::from(signs != 0)], a, b);
        }
        let (zero, idle) = (self.constant(0), idle.map(|word| self.constant(word)));
        let signed = self.blend(Test::Less(lane), [b, zero, idle[0], b]);
        let unsigned = self.blend(Test::Less(lane), [b, zero, b, idle[1]]);
        let bounded = self.binary(ops[0], a, signed);
        self.binary(ops[1], bounded, unsigned)
    }

    /// As for [`Graph::extreme`], none is a NaN. Floats have been flushed.
    pub(super) fn clamp(&mut self, lane: Lane, [a, low, high]: [Vector; 3]) -> Vector {
        let raised = self.extreme(lane, [a, low], true);
        if self.are_plain_bounds(lane, [low, high]) {
            return self.extreme(lane, [raised, high], false);
        }
        match lane {
            Word => self.blend(Test::Float(Relation::Less), [high, a, high, raised]),
            Lane::Half => {
                let [bound, value] = [high, a].map(|halves| self.in_order(halves));
                self.blend(Test::Less(lane), [bound, value, high, raised])
            }
        }
    }

    /// Whether it does not matter which bound is tested first: they do not cross, and the upper one
    /// is not -0, which +0 would pass.
    fn are_plain_bounds(&self, lane: Lane, bounds: [Vector; 2]) -> bool {
        let [Some(low), Some(high)] = bounds.map(|bound| self.as_constant(bound)) else {
            return false;
        };
        // At the top of a word, a half's bits are in the same order as a float's.
        let are_plain = |low: u32, high: u32| {
            high != 1 << 31 && f32::from_bits(low).total_cmp(&f32::from_bits(high)).is_le()
        };
        match lane {
            Word => are_plain(low, high),
            Lane::Half => {
                are_plain(low << 16, high << 16) && are_plain(low & !0xFFFF, high & !0xFFFF)
            }
        }
    }
}
