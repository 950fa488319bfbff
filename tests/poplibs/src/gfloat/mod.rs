//! popfloat's formats, and what its casts make of them.

pub mod format;
pub mod model;
mod noise;
pub mod packed;

pub use noise::{BERNOULLI, LOGIT_BOUND, LOGIT_SCALE, SCALE};
