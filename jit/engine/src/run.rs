//! What the dispatcher is told about one run.

use std::collections::BTreeSet;

/// When a run compiles, and what ends it early.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// A price in bundles for every function, in place of what compiling it costs.
    pub threshold: Option<u64>,
    /// Asked before each compilation. If it says so, the run stops as if its budget were spent.
    pub is_interrupted: Option<&'a dyn Fn() -> bool>,
    /// It also stops so before a bundle at any of these addresses.
    pub breakpoints: Option<&'a BTreeSet<u32>>,
}

impl Run<'_> {
    /// Code is compiled when it first runs.
    pub const COMPILED: Self = Run { threshold: Some(0), is_interrupted: None, breakpoints: None };
}
