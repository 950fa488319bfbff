//! Counts of how code has been run.

/// How the JIT has run a tile's code so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Activity {
    /// Calls to compiled code.
    pub native_calls: u64,
    /// Iterations of loops that ran as vectors.
    pub vector_iterations: u64,
    /// Those of them that ran in code for their strides and parameters.
    pub specialised_iterations: u64,
    /// Those of them that looked part of their work up in a table.
    pub table_iterations: u64,
    /// Those of them that ran in one loop with those of other workers, or of other columns.
    pub joint_iterations: u64,
    /// Iterations of outer loops that ran side by side, each with all its inner loops.
    pub nest_iterations: u64,
    /// Times that vectors were used to find how far a loop's data lets it go.
    pub searches: u64,
    /// Rows of matrix products that ran as a whole, and not instruction by instruction.
    pub product_rows: u64,
    /// Times that a loop was compiled again for its strides and parameters.
    pub specialisations: u64,
    /// Bundles that were interpreted because compiling them had not yet come to pay.
    pub cold_bundles: u64,
    /// Stretches of code that were interpreted because they could not be compiled.
    pub fallbacks: u64,
}
