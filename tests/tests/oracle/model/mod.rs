//! The instructions, as Graphcore's ISA manuals define them. Nothing here uses ipujit's crates.
#![allow(dead_code)]

pub mod float;
mod instruction;
mod state;

pub use instruction::{Instruction, Operand, Part};
pub use state::*;

/// Why an instruction did not complete. The state is compared as the model leaves it, so a precise
/// exception is returned before anything is written.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Exception {
    /// `TEXCPT_FP`, with the flags that were raised and are set to trap.
    FloatingPoint(u32),
    /// `TEXCPT_INVALID_OP`.
    InvalidOperand,
    /// `TEXCPT_INVALID_INSTR`.
    InvalidInstruction,
    /// The manual does not say what happens, for this reason. Nothing is compared.
    Undefined(&'static str),
    /// The model has no such instruction, which fails the trial.
    NoModel,
}

pub type Outcome = Result<(), Exception>;
