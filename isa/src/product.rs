//! The form of a matrix product, which the compiler finds and a kernel computes.

use crate::Element;

/// How each row of a product is made from a row of inputs and one of partial sums.
///
/// A result starts as its partial sum, and gains its terms in turn. A term is the
/// [dot product](crate::op::HalfDot4) of four halves with four weights, or the
/// [product](crate::op::FloatMulAdd) of a float with one. All channels have the same inputs.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ProductShape {
    /// The type of the inputs and the weights.
    pub inputs: Element,
    /// The type of the partial sums. Without one, they are zeros.
    pub partials: Option<Element>,
    /// The type of the results.
    pub results: Element,
    /// Whether a half that overflows is the largest one, and not NaN.
    pub saturates: bool,
    /// If halves are rounded stochastically, how many take their noise from each draw.
    pub results_per_draw: Option<usize>,
    /// The results in a row.
    pub channels: usize,
    /// For each term in turn and each channel, where its weights start among the 32-bit words of the
    /// weight registers.
    pub weights: Vec<u8>,
}

impl ProductShape {
    /// No result has more terms.
    pub const MAX_TERMS: usize = 8;

    /// The terms in each result.
    pub fn terms(&self) -> usize {
        self.weights.len() / self.channels
    }

    /// The bytes of input in one term.
    pub fn term_bytes(&self) -> usize {
        if self.inputs == Element::F16 { 8 } else { 4 }
    }

    /// Whether there is a kernel for it.
    pub fn is_supported(&self) -> bool {
        let words = self.term_bytes() / 4;
        let is_weight = |&word: &u8| word < 128 && usize::from(word).is_multiple_of(words);
        let fills_rows = |count| {
            matches!(count, 2 | 4) && count <= self.channels && self.results == Element::F16
        };
        matches!(self.channels, 2 | 4 | 8 | 16)
            && self.weights.len().is_multiple_of(self.channels)
            && (1..=ProductShape::MAX_TERMS / words).contains(&self.terms())
            && self.weights.iter().all(is_weight)
            && self.results_per_draw.is_none_or(fills_rows)
    }
}
