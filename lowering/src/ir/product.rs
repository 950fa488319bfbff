//! Matrix products: many steps of a matrix unit as one instruction.

use super::Value;
use ipujit_isa::Ty::{self, I32, I64};
use ipujit_isa::{Element, ProductShape};

/// Computes rows of a product from tile memory and the weight registers, and stores them.
///
/// It tests for itself that the rows are in tile memory, and that no weight is tiny or not finite.
/// The code before it has shown that the order of its accesses makes no difference.
#[derive(Clone, Debug)]
pub struct Product {
    /// What each row is.
    pub shape: ProductShape,
    /// One for each of [`Product::ARGS`], and then the address of each term's first input.
    pub args: Vec<Value>,
    /// One for each of [`Product::RESULTS`].
    pub results: [Value; 3],
}

impl Product {
    /// The number of rows; the clock before and after; the generator's state; the address and the
    /// step of the results, and of the partial sums; and the step of the inputs.
    pub const ARGS: [Ty; 10] = [I32, I64, I64, I64, I64, I32, I32, I32, I32, I32];
    /// Whether it ran, and then the generator's state if it draws noise. If it did not, nothing has changed.
    pub const RESULTS: [Ty; 3] = [I32, I64, I64];
}

/// The types of a product's operands in the text form.
pub(super) const ELEMENTS: [(&str, Option<Element>); 3] =
    [("half", Some(Element::F16)), ("float", Some(Element::F32)), ("zero", None)];
