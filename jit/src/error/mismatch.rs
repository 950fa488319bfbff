//! What verifying a run reports.

use ipujit_frontend::Diagnostic;
use ipujit_tile::Difference;

/// The engines disagree, which is a bug in ipujit.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Mismatch {
    /// The difference in state, the JIT's value first. `None` if only the stops differ.
    pub difference: Option<Difference>,
    /// The difference in words, at the last instruction that changed the place.
    pub diagnostic: Diagnostic,
}
