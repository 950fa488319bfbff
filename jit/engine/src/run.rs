//! What the dispatcher is told about one run.

/// When a run compiles. Only code that has yet to be compiled looks at it.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// A price in bundles for every function, in place of what compiling it costs.
    pub threshold: Option<u64>,
    /// Asked before each compilation. If it says so, the run stops as if its budget were spent.
    pub is_interrupted: Option<&'a dyn Fn() -> bool>,
}

impl Run<'_> {
    /// Code is compiled when it first runs.
    pub const COMPILED: Self = Run { threshold: Some(0), is_interrupted: None };
}
