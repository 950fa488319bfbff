//! The instructions, as Graphcore's ISA manuals define them. Nothing here uses ipujit's crates.
//!
//! Page numbers are those of the IPU21 manual, 1.3.1.

mod control;
pub mod float;
mod instruction;
mod integer;
mod issue;
pub mod memory;
mod state;
pub mod system;
pub mod transfer;

pub use instruction::{Group, Instruction, Operand, Part};
pub use issue::{Program, run};
pub use memory::Memory;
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
    /// `TEXCPT_INVALID_ADDR`.
    InvalidAddress,
    /// `TEXCPT_INVALID_PC`.
    InvalidPc,
    /// `TEXCPT_CONFLICT`.
    Conflict,
    /// `TEXCPT_PBRK0` or `TEXCPT_PBRK1`, from a `trap` with this number.
    Breakpoint(u32),
    /// The manual does not say what happens, for this reason. Nothing is compared.
    Undefined(&'static str),
    /// The model has no such instruction, which fails the trial.
    NoModel,
}

pub type Outcome = Result<(), Exception>;

/// Raises the exception unless the condition holds.
fn require(condition: bool, exception: Exception) -> Outcome {
    if condition { Ok(()) } else { Err(exception) }
}
