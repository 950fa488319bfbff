//! Puts PopLibs' vertices in tiles, with their data, and runs them on both engines.
//!
//! The conformance suite and the wide benchmark both start from a [`Case`].
#![expect(missing_docs, reason = "only this workspace uses it, and plain names are left to speak")]

pub mod amp;
mod case;
pub mod convolution;
mod data;
pub mod digest;
pub mod gfloat;
mod launch;
mod library;
pub mod mac;
mod outcome;
pub mod pooling;
pub mod rig;
pub mod sanitizer;
mod setup;
pub mod sparse;

pub use case::{AWKWARD, Case, Classes, Name, Record};
pub use data::{Tolerance, array, round, values};
pub use launch::{BUDGET, Prepared};
pub use library::{Library, as_asked, root};
pub use outcome::Run;
pub use setup::{ByClass, ByHand, Launchable, State};

/// Shares a search of this many elements among the workers of `HasNaNOrInf1D`.
pub fn share_search(vertex: ByClass<'_>, length: usize) -> ByClass<'_> {
    let grain = rig::per_pair(vertex.element("in"));
    vertex
        .set("sizeIn8BytesPerWorker", length / grain / ipujit::WORKERS)
        .set("remWorkerId", length / grain % ipujit::WORKERS)
        .set("remWorkerExtras", length % grain)
}
