//! The JIT as an executor, or what stands in for it in a build that has none.

#[cfg(not(feature = "jit"))]
mod absent;
#[cfg(feature = "jit")]
mod cache;
#[cfg(feature = "jit")]
mod containment;
#[cfg(feature = "jit")]
mod dispatch;
#[cfg(feature = "jit")]
mod memory;
#[cfg(feature = "jit")]
mod native;
#[cfg(feature = "jit")]
mod survey;

#[cfg(not(feature = "jit"))]
pub(crate) use absent::{CodeCache, Runtime, probe};
#[cfg(feature = "jit")]
pub(crate) use {
    crate::vector::Runtime, cache::CodeCache, containment::contained, memory::Executable,
    native::probe,
};

use ipujit_frontend::Diagnostic;
use ipujit_tile::Interpreter;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Why this process can run no compiled code, if it cannot: the system refuses executable memory,
/// the host is not supported, or the `jit` feature is off.
///
/// Tiles then interpret whichever engine is chosen, and give the same results.
pub fn why_no_jit() -> Option<String> {
    probe().err()
}

/// How the JIT has run a tile's code so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Activity {
    /// Calls to compiled code.
    pub native_calls: u64,
    /// Rounds of loops that ran as vectors.
    pub vector_rounds: u64,
    /// Those of them that looked part of their work up in a table.
    pub table_rounds: u64,
    /// Those of them that ran in one loop with the other workers' rounds.
    pub joint_rounds: u64,
    /// Starts of those loops by code that was specialised for them.
    pub quick_starts: u64,
    /// Stretches of code that were interpreted because they could not be compiled.
    pub fallbacks: u64,
}

/// What became of an entry's code.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// Each place that is left to the interpreter, and why. It is empty if all is compiled.
    pub interpreted: Vec<Diagnostic>,
    /// Each innermost loop, and whether it was vectorised.
    #[cfg(feature = "jit")]
    pub loops: Vec<ipujit_lowering::ir::Remark>,
}

/// A form that an entry's code passes through, after preprocessing.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stage {
    /// Assembled and linked.
    Asm,
    /// Lifted to SSA form.
    Ssa,
    /// Optimised.
    Opt,
    /// Lowered to Cranelift IR.
    Clif,
    /// Host instructions.
    Native,
}

/// Runs compiled code, and interprets what that leaves.
#[cfg_attr(not(feature = "jit"), expect(dead_code))]
pub(crate) struct Jit<'a> {
    pub cache: &'a CodeCache,
    pub interpreter: Interpreter,
    /// It must be released when the run ends.
    pub runtime: Runtime<'a>,
    /// Whether the PC may be in the middle of a block. Compiling from every place at which a
    /// budget happens to end would cost more than it saves.
    pub resuming: bool,
}

/// Whether each region that has been looked at, by its host address, is free of breakpoints.
pub(crate) type Clearances = FxHashMap<usize, bool>;

/// Runs compiled code for as long as it holds no breakpoint, and declines any other.
#[cfg_attr(not(feature = "jit"), expect(dead_code))]
pub(crate) struct ClearOf<'a> {
    pub breakpoints: &'a BTreeSet<u32>,
    pub known: &'a mut Clearances,
    pub cache: &'a CodeCache,
    pub activity: &'a mut Activity,
}
