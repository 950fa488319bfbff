//! What the table says of an operation, beyond its lane function.

use super::{Op, Signature};

/// Each is described at the method that asks for it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fact {
    Commutes,
    Associates,
    ReducesInOrder,
    AddsBy(Op),
    Idle(u32),
    Bitwise,
    Masks,
    Clamps,
    Transcendental,
    Canonical,
}

impl Op {
    fn has(self, fact: Fact) -> bool {
        self.facts().contains(&fact)
    }

    /// Whether its two arguments can be exchanged. No NaN payload is carried through to spoil that.
    pub fn commutes(self) -> bool {
        self.has(Fact::Commutes)
    }

    /// Whether a run of it gives the same bits in any order. None on floats or halves does: sums
    /// round, and a signalling NaN makes a minimum or maximum forget what came before.
    pub fn associates(self) -> bool {
        self.has(Fact::Associates)
    }

    /// Whether a loop can gather a block of terms and then combine them into an accumulator.
    pub fn reduces(self) -> bool {
        self.associates() || self.has(Fact::ReducesInOrder)
    }

    /// The operation that reduces, and by which this one combines its first argument with a term.
    /// For a multiply-add that is the addition.
    pub fn combiner(self) -> Option<Op> {
        let by = |fact: &Fact| if let Fact::AddsBy(op) = *fact { Some(op) } else { None };
        self.facts().iter().find_map(by).or(self.reduces().then_some(self))
    }

    /// The word by which it, or its product, does next to nothing.
    pub fn idle_word(self) -> Option<u32> {
        self.facts()
            .iter()
            .find_map(|fact| if let Fact::Idle(word) = *fact { Some(word) } else { None })
    }

    /// Whether each bit of the result depends only on the same bit of each argument.
    pub fn is_bitwise(self) -> bool {
        self.has(Fact::Bitwise)
    }

    /// Whether each lane of the result is all ones or all zeros.
    pub fn gives_masks(self) -> bool {
        self.has(Fact::Masks)
    }

    /// Whether its last two arguments are bounds for the first.
    pub fn clamps(self) -> bool {
        self.has(Fact::Clamps)
    }

    /// Whether it is an exponential, a logarithm or made of those, and so costs many instructions.
    pub fn is_transcendental(self) -> bool {
        self.has(Fact::Transcendental)
    }

    /// Whether its results are canonical floats: none is denormal, and any NaN is the IPU's own.
    pub fn gives_canonical_floats(self) -> bool {
        self.has(Fact::Canonical)
    }

    /// Whether it treats each lane of this many bytes alone, in its arguments and its result.
    pub fn keeps_lanes_of(self, bytes: usize) -> bool {
        let Signature { args, result } = self.signature();
        self.is_bitwise() || result <= bytes && args.iter().all(|&arg| arg == result)
    }
}
