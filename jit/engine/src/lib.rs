//! The JIT as an executor: it compiles code, keeps it, and runs it on a tile.
//!
//! All executable memory is made, called and freed here. Without the `jit` feature, a stand-in
//! leaves everything to the interpreter.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]

#[cfg(not(feature = "jit"))]
mod absent;
mod activity;
#[cfg(feature = "jit")]
mod breakpoints;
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
pub use absent::{CodeCache, Map, why_no_jit};
pub use activity::Activity;
pub use run::Run;
pub use stage::Stage;
#[cfg(feature = "jit")]
pub use {
    cache::{CodeCache, Region},
    ipujit_lowering::ir::Remark,
    native::why_no_jit,
    vector::Map,
};

use rustc_hash::FxHashMap;

/// What the JIT keeps for one tile. None of it changes a result.
#[derive(Clone, Default)]
pub struct Local {
    /// How its code has been run.
    pub activity: Activity,
    /// Whether each region that has been looked at, by its host address, is free of breakpoints.
    /// It must be cleared when they change, or the program does.
    pub clearances: FxHashMap<usize, bool>,
    #[cfg(feature = "jit")]
    versions: vector::KnownVersions,
    #[cfg(feature = "jit")]
    refusals: vector::Refusals,
}
