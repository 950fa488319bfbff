//! Floating point, the accumulators and the random generator.

use super::{Exception, Instruction, Outcome, State};
use fastrand::Rng;

/// Runs an instruction whose mnemonic starts with `f` or `urand`, on a worker. It leaves `pc` alone.
pub fn execute(_state: &mut State, _instruction: &Instruction) -> Outcome {
    Err(Exception::NoModel)
}

/// An immediate that is worth trying with this mnemonic. `None` leaves the choice to chance.
pub fn immediate(_rng: &mut Rng, _mnemonic: &str) -> Option<u32> {
    None
}

/// Puts telling values in the `$a` registers, accumulators, weights, `$TAS` and generator of a
/// random state. It leaves `fp_ctl`, `fp_nfmt` and `fp_scl` alone.
pub fn enrich(_rng: &mut Rng, _state: &mut State, _instruction: &Instruction) {}
