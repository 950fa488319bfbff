//! Reading a stored value as results of a product.

use super::linear::{Affine, Term};
use super::terms::Node;
use super::tracer::{Store, Tracer};
use ipujit_isa::op::Op;
use ipujit_isa::{Element, Machine, Slot, Ty, Width};

/// One result that is stored.
#[derive(Clone)]
pub struct Output {
    /// How many were stored before it.
    pub number: Affine,
    pub address: Affine,
    /// What makes a half of it, unless it stays a float.
    pub narrowing: Option<Op>,
    pub noise: Option<Noise>,
    pub sum: Sum,
}

/// A lane of the draw that starts after some steps of the generator.
#[derive(Clone)]
pub struct Noise {
    pub steps: Affine,
    pub lane: usize,
}

/// A start plus some terms, in order.
#[derive(Clone)]
pub struct Sum {
    pub start: Start,
    /// The type of the inputs and weights.
    pub element: Element,
    /// The address of each term's input.
    pub inputs: Vec<Affine>,
    /// The first word of each term's weights.
    pub weights: Vec<u8>,
}

#[derive(Clone)]
pub enum Start {
    /// A partial sum at this address.
    Loaded(Element, Affine),
    /// These bits, which are known in advance.
    Known(Affine),
}

impl Tracer<'_> {
    /// Notes each result in a store. `None` if it holds anything else.
    pub(super) fn note_outputs(&mut self, store: &Store) -> Option<()> {
        let mut address = store.address.clone();
        for word in self.words(store.value) {
            let narrowed = |op| Some((op, self.terms.as_apply::<1>(word, op)?[0]));
            let narrowed = narrowed(Op::Narrow).or(narrowed(Op::NarrowOrNan));
            let floats = match narrowed {
                Some((_, pair)) => self.undithered(pair)?.to_vec(),
                None => vec![(word, None)],
            };
            for (float, noise) in floats {
                let (number, sum) = (self.state.stored.clone(), self.sum(float)?);
                self.state.stored = number.offset(1);
                let narrowing = narrowed.map(|(op, _)| op);
                let next = address.offset(if narrowing.is_some() { 2 } else { 4 });
                let address = std::mem::replace(&mut address, next);
                self.notes.outputs.push(Output { number, address, narrowing, noise, sum });
            }
        }
        Some(())
    }

    /// The word or the two words of a value.
    pub(super) fn words(&mut self, value: Term) -> Vec<Term> {
        if self.terms.ty(value) == Ty::I32 { vec![value] } else { self.unpack(value).to_vec() }
    }

    /// The floats of a pair, each with any noise that has been added to it.
    fn undithered(&mut self, pair: Term) -> Option<[(Term, Option<Noise>); 2]> {
        let Some([pair, noise]) = self.terms.as_apply(pair, Op::Dither) else {
            return Some(self.unpack(pair).map(|float| (float, None)));
        };
        let ([a, b], [low, high]) = (self.unpack(pair), self.unpack(noise));
        Some([(a, Some(self.noise(low)?)), (b, Some(self.noise(high)?))])
    }

    fn noise(&mut self, word: Term) -> Option<Noise> {
        // The lowest bits are from the first output of a draw.
        let mut source = word;
        let steps = loop {
            match self.terms.node(source) {
                Node::Generator { steps, .. } => break steps.clone(),
                node => source = *node.operands().first()?,
            }
        };
        let lane = self.noise_at(&steps).iter().position(|&lane| lane == word)?;
        Some(Noise { steps, lane })
    }

    /// The pair that a word is taken from, and which of the two it is.
    fn part(&self, word: Term) -> Option<(Term, u8)> {
        let of = |op, index| Some((self.terms.as_apply::<1>(word, op)?[0], index));
        of(Op::Low, 0).or(of(Op::High, 1))
    }

    /// A float from before it was flushed, or made canonical. No product can tell the two apart.
    fn unflushed(&mut self, mut float: Term) -> Term {
        loop {
            if let Some((pair, index)) = self.part(float)
                && let Some([pair]) = self.terms.as_apply(pair, Op::FloatCanonical)
            {
                float = self.unpack(pair)[usize::from(index)];
            } else if let Some([exponent, kept, sign]) = self.terms.as_apply(float, Op::Select)
                && exponent == self.terms.masked(kept, f32::INFINITY.to_bits())
                && sign == self.terms.masked(kept, 1 << 31)
            {
                float = kept;
            } else {
                return float;
            }
        }
    }

    /// The address that a word or a pair was loaded from.
    fn source(&self, value: Term) -> Option<Affine> {
        let (whole, index) = self.part(value).unwrap_or((value, 0));
        match self.terms.node(whole) {
            Node::Load { address, width: Width::Word | Width::Pair, .. } => {
                Some(address.offset(4 * i32::from(index)))
            }
            _ => None,
        }
    }

    /// The first word of the weight registers that a word or a pair is.
    pub(super) fn weight(&self, value: Term) -> Option<u8> {
        let (whole, index) = self.part(value).unwrap_or((value, 0));
        let Node::Entry(slot) = self.terms.node(whole) else { return None };
        Some(2 * slot.index().checked_sub(Slot::weight(0).index())? as u8 + index)
    }

    fn sum(&mut self, float: Term) -> Option<Sum> {
        let mut sum = self.unflushed(float);
        let (op, element) = match self.terms.node(sum) {
            Node::Apply(Op::HalfDot4, ..) => (Op::HalfDot4, Element::F16),
            Node::Apply(Op::FloatMulAdd, ..) => (Op::FloatMulAdd, Element::F32),
            _ => return None,
        };
        let (mut inputs, mut weights) = (Vec::new(), Vec::new());
        while let Some([earlier, input, weight]) = self.terms.as_apply(sum, op) {
            let input = if element == Element::F32 { self.unflushed(input) } else { input };
            inputs.insert(0, self.source(input)?);
            weights.insert(0, self.weight(weight)?);
            sum = self.unflushed(earlier);
        }
        let start = if let Some((pair, index)) = self.part(sum)
            && let Some([halves]) = self.terms.as_apply(pair, Op::Widen)
        {
            Start::Loaded(Element::F16, self.source(halves)?.offset(2 * i32::from(index)))
        } else if let Some(address) = self.source(sum) {
            Start::Loaded(Element::F32, address)
        } else {
            Start::Known(self.terms.as_sum(sum)?)
        };
        Some(Sum { start, element, inputs, weights })
    }
}
