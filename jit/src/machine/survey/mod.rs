//! What becomes of an entry's code.

#[cfg(not(feature = "jit"))]
mod absent;
#[cfg(feature = "jit")]
mod compiled;

use ipujit_frontend::Diagnostic;

/// What became of an entry's code.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// Each place that is left to the interpreter, and why. It is empty if all is compiled.
    pub interpreted: Vec<Diagnostic>,
    /// Each innermost loop, and whether it was vectorised.
    #[cfg(feature = "jit")]
    pub loops: Vec<super::Remark>,
}
