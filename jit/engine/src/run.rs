//! What the dispatcher is told about one run.

/// How one run goes.
#[derive(Clone, Copy, Default)]
pub struct Run<'a> {
    /// Whether the PC may be in the middle of a block. Compiling from every place at which a
    /// budget happens to end would cost more than it saves.
    pub resuming: bool,
    /// A price in bundles for every function, in place of what compiling it costs.
    pub threshold: Option<u64>,
    /// Asked before each compilation. If it says so, the run stops as if its budget were spent.
    pub is_interrupted: Option<&'a dyn Fn() -> bool>,
}

impl Run<'_> {
    /// Code is compiled when it first runs.
    pub const COMPILED: Self = Run { resuming: false, threshold: Some(0), is_interrupted: None };
}
