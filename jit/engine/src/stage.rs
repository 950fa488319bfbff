//! The forms in which code can be shown.

/// A form that an entry's code passes through, after preprocessing.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Stage {
    /// Assembled and linked.
    Asm,
    /// Lifted to SSA form.
    Ssa,
    /// Optimised.
    Opt,
    /// Its vector loops, with their steps and the host instructions of their fused kernels.
    Vector,
    /// Lowered to Cranelift IR.
    Clif,
    /// Host instructions.
    Native,
}
