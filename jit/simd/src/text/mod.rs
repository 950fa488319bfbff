//! The text form of the vector compiler's IR, and listings of what it makes.
//!
//! ```text
//! loop {
//!     s0 = store 4 from in1 offset 0 step 4
//!     s1 = load 4 from in0 offset 0 step 4
//!     v0: i32 = fixed in2
//!     v1: i32 = load s1
//!     v2: i32 = fmul v1, v0
//!     store s0, v2
//! }
//! ```

mod listing;
mod parse;
mod print;

pub use parse::ParseError;

use crate::body::Body;
use crate::schedule::Schedule;
use crate::streams::{Access, StreamLayout};
use ipujit_isa::Cpu;

/// All that the vector compiler is given. It prints as text that parses back.
#[derive(Default)]
pub struct Loop {
    /// The stores come first.
    pub accesses: Vec<Access>,
    /// What it computes.
    pub body: Body,
}

impl Loop {
    /// The steps and the host instructions that suit any strides and parameters.
    pub fn listing(&self, cpu: Cpu) -> String {
        let layout = StreamLayout::general(&self.accesses);
        listing::Listing(&Schedule::new(&self.body, &layout, false, cpu)).to_string()
    }
}
