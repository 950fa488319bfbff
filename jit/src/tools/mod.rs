//! Tools for the author of a codelet: the sanitizer, traces and profiles.
//!
//! None of them changes how code runs. They look at a tile between the interpreter's steps.

mod guard;
mod leftovers;
mod overread;
mod preserved;
mod profile;
mod sanitize;
mod taint;
mod trace;

pub(crate) use guard::Guard;
pub(crate) use leftovers::Leftovers;
pub(crate) use overread::{Outcome, Reruns};
pub(crate) use preserved::Preserved;
pub(crate) use profile::Tally;
pub use profile::{ContextProfile, LineProfile, LoopProfile, Pipelines, Profile};
pub(crate) use taint::Proof;
pub use trace::TraceFilter;

/// A budget for runs that are watched bundle by bundle, and so are far slower than others.
pub const WATCHED_BUDGET: u64 = 50_000_000;
