//! The JIT as an executor: it compiles code, keeps it, and runs it on a tile.
//!
//! All executable memory is made, called and freed here. Without the `jit` feature, a stand-in
//! leaves everything to the interpreter.
#![warn(clippy::disallowed_types)]

#[cfg(not(feature = "jit"))]
mod absent;
mod activity;
#[cfg(feature = "jit")]
mod cache;
#[cfg(feature = "jit")]
mod containment;
#[cfg(feature = "jit")]
mod dispatch;
#[cfg(feature = "jit")]
mod dump;
#[cfg(feature = "jit")]
mod memory;
#[cfg(feature = "jit")]
mod native;
mod run;
mod stage;
#[cfg(feature = "jit")]
mod tiers;
#[cfg(feature = "jit")]
mod vector;

#[cfg(not(feature = "jit"))]
pub use absent::{CodeCache, why_no_jit};
pub use activity::Activity;
pub use run::Run;
pub use stage::Stage;
#[cfg(feature = "jit")]
pub use {
    cache::{CodeCache, Region},
    ipujit_lowering::ir::Remark,
    native::why_no_jit,
};

use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Whether each region that has been looked at, by its host address, is free of breakpoints.
pub type Clearances = FxHashMap<usize, bool>;

/// Runs compiled code for as long as it holds no breakpoint, and declines any other.
pub struct ClearOf<'a> {
    /// Their addresses.
    pub breakpoints: &'a BTreeSet<u32>,
    /// What earlier runs have found out.
    pub known: &'a mut Clearances,
    /// The code.
    pub cache: &'a CodeCache,
    /// That of the tile.
    pub local: &'a mut Local,
}

/// What the JIT keeps for one tile. None of it changes a result.
#[derive(Clone, Default)]
pub struct Local {
    /// How its code has been run.
    pub activity: Activity,
    #[cfg(feature = "jit")]
    versions: vector::KnownVersions,
}
