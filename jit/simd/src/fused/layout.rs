//! How a turn's values lie in vectors, and how they come from arrays and go to them.
//!
//! An array with several items in each iteration is loaded whole. Dealing its items into the even
//! and the odd ones, again and again, leaves one stream. Storing merges streams in the same way.

use super::Graph;
use super::node::{Array, Binary, Node, Shift, Span, Ternary, Unary, Vector};
use crate::scalar::Scalar;
use ipujit_isa::Ty;
use smallvec::SmallVec;

/// The most bytes that an array may have for each iteration.
pub const MAX_STEP: u32 = 64;

pub type Vectors = SmallVec<[Vector; 4]>;

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// Items of `bytes` bytes, from `offset` on and `step` apart. All three are multiples of
    /// `bytes`, and `step` is a power of two. An item of more than a pair is a whole step.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Items { array: Array, offset: u32, bytes: u32, step: u32 },
    /// The same in every iteration.
    Fixed(Scalar, Ty),
}

/// A value of the plan, for the iterations of one turn.
#[derive(Clone)]
pub enum Lanes {
    /// Words or pairs, as they would lie in an array.
    Packed(Vectors),
    /// Pairs as their low and their high words.
    Split([Vectors; 2]),
}

impl Graph {
    /// Reads a value.
    pub fn source(&mut self, source: Source) -> Lanes {
        match source {
            Source::Items { array, offset, bytes, step } => {
                let first = Span { array, step, offset: offset - offset % step };
                let (place, unit) = (offset % step, bytes.max(4));
                let count = self.copies as u32 * unit / 4;
                let item = |index| {
                    let words = self.dealt(first, unit / 4, place / unit, step / unit, index);
                    let words = match 8 * (place % unit) as u8 {
                        0 => words,
                        bits => self.unary(Unary::Shift(Shift::Right, bits), words),
                    };
                    match place % unit + bytes < unit.min(step) {
                        true => self.with(Binary::And, words, (1 << (8 * bytes)) - 1),
                        false => words,
                    }
                };

                Lanes::Packed((0..count).map(item).collect())
            }
            Source::Fixed(scalar, ty) => {
                let vector = self.add(match scalar {
                    Scalar::Input(index) => Node::Input(8 * index as u32, ty),
                    Scalar::Constant(bits) => {
                        let word = |index| (bits >> (32 * index % (8 * ty.bytes()))) as u32;
                        Node::Literal(std::array::from_fn(word))
                    }
                });
                Lanes::Packed(SmallVec::from_elem(vector, self.copies * ty.bytes() / 4))
            }
        }
    }

    /// Vector `index` of the items at this `place` in each group of `group`.
    fn dealt(&mut self, first: Span, words: u32, place: u32, group: u32, index: u32) -> Vector {
        if group <= 1 {
            let offset = first.offset + index * self.width as u32 * first.step.min(4);
            return self.add(Node::Load(Span { offset, ..first }));
        }
        let half = group / 2;
        let both = [0, 1].map(|i| self.dealt(first, words, place % half, half, 2 * index + i));
        self.deal(both, words, place >= half)
    }

    /// For each iteration, an item of each of these values in turn. They are of one type, and their
    /// number is a power of two.
    pub fn merge_items(&mut self, values: &[&Lanes]) -> Lanes {
        let streams: Vec<_> = values.iter().map(|value| self.packed(value)).collect();
        let is_leaf = |vector: Vector| self.body.nodes[vector].is_leaf();
        if streams.iter().flatten().all(|&vector| vector == streams[0][0] && is_leaf(vector)) {
            return Lanes::Packed(streams.into_iter().flatten().collect());
        }
        Lanes::Packed(self.merged(&streams, (streams[0].len() / self.copies) as u32))
    }

    /// Writes an array.
    pub fn store(&mut self, array: Array, items: &Lanes) {
        let vectors = self.packed(items);
        let step = (4 * vectors.len() / self.copies) as u32;
        let spans = (0..).step_by(4 * self.width).map(|offset| Span { array, step, offset });
        self.stores.extend(spans.zip(vectors));
    }

    fn merged(&mut self, streams: &[Vectors], words: u32) -> Vectors {
        if let [only] = streams {
            return only.clone();
        }
        let [even, odd] = [0, 1].map(|first| {
            self.merged(&streams[first..].iter().step_by(2).cloned().collect::<Vec<_>>(), words)
        });
        even.into_iter().zip(odd).flat_map(|both| self.merge(both.into(), words)).collect()
    }

    pub(super) fn is_fixed(&self, lanes: &Lanes) -> bool {
        match lanes {
            Lanes::Packed(vectors) => self.body.is_fixed[vectors[0]],
            Lanes::Split(words) => words.iter().all(|vectors| self.body.is_fixed[vectors[0]]),
        }
    }

    pub(super) fn packed(&mut self, lanes: &Lanes) -> Vectors {
        match lanes {
            Lanes::Packed(vectors) => vectors.clone(),
            Lanes::Split(words) => self.merged(words, 1),
        }
    }

    /// The low and the high words of pairs.
    pub(super) fn split(&mut self, lanes: &Lanes) -> [Vectors; 2] {
        match lanes {
            Lanes::Packed(vectors) => [false, true]
                .map(|odd| vectors.chunks(2).map(|v| self.deal([v[0], v[1]], 1, odd)).collect()),
            Lanes::Split(words) => words.clone(),
        }
    }

    /// The even or the odd items of two vectors. An item has one word or two.
    pub(super) fn deal(&mut self, [a, b]: [Vector; 2], words: u32, odd: bool) -> Vector {
        let dealt = match self.body.nodes[a] {
            Node::Input(offset, Ty::I64) if a == b && words == 1 => {
                self.add(Node::Input(offset + 4 * u32::from(odd), Ty::I32))
            }
            Node::Literal(pair) if a == b && words == 1 => self.constant(pair[usize::from(odd)]),
            _ if self.host.picks_words => {
                self.pick([a, b], words, |item| 2 * item + u32::from(odd))
            }
            _ => {
                let op = if words == 1 { Binary::DealWords } else { Binary::InterleavePairs };
                let mixed = self.binary(op(odd), a, b);
                self.across_halves(mixed)
            }
        };
        self.inherit(dealt, [a, b]);
        dealt
    }

    /// What dealing undoes.
    fn merge(&mut self, both: [Vector; 2], words: u32) -> [Vector; 2] {
        let merged = self.interleave(both, words);
        merged.into_iter().for_each(|vector| self.inherit(vector, both));
        merged
    }

    /// Notes that moving floats has made no denormals.
    fn inherit(&mut self, moved: Vector, from: [Vector; 2]) {
        if from.iter().all(|vector| self.flushed.contains_key(vector)) {
            self.plain(moved);
        }
    }

    fn interleave(&mut self, both: [Vector; 2], words: u32) -> [Vector; 2] {
        if self.host.picks_words {
            let items = self.width as u32 / words;
            return [0, items / 2]
                .map(|first| self.pick(both, words, |item| first + item / 2 + item % 2 * items));
        }
        let [even, odd] = both.map(|vector| self.across_halves(vector));
        let op = if words == 1 { Binary::InterleaveWords } else { Binary::InterleavePairs };
        [false, true].map(|high| self.binary(op(high), even, odd))
    }

    /// Shuffles keep within each 128 bits, and this makes up for that.
    fn across_halves(&mut self, vector: Vector) -> Vector {
        if self.width > 4 { self.unary(Unary::SwapMiddle, vector) } else { vector }
    }

    fn pick(&mut self, [a, b]: [Vector; 2], words: u32, from: impl Fn(u32) -> u32) -> Vector {
        let index = |word| from(word as u32 / words) * words + word as u32 % words;
        let indices = self.add(Node::Literal(std::array::from_fn(index)));
        self.add(Node::Ternary(Ternary::Pick, [a, indices, b]))
    }
}
