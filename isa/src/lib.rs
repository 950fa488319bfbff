//! The Graphcore IPU (Mk2) instruction set: one table, its meanings and its arithmetic.
//!
//! A row of the [table](Opcode) gives its encodings, and names a function that says what the instruction does, in terms of
//! the [`Machine`] trait and the primitive [operations](op). The interpreter runs that function on
//! values, and the compiler runs it on SSA names.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]

pub mod access_log;
mod argument;
mod cpu;
mod csr;
mod encoding;
mod fp_control;
mod inspect;
mod instruction;
mod machine;
mod meaning;
pub mod memory_map;
pub mod op;
mod operand;
mod placed;
mod product;
mod program;
mod slot;
mod strided;
mod table;

pub use argument::Argument;
pub use cpu::{Capabilities, Cpu, CpuLevel, Evaluator, Helper};
pub use csr::{Csr, CsrAccess, CsrField, CsrRow};
pub use encoding::{DecodeError, Field, Form};
pub use fp_control::{FpControl, Mode};
pub use inspect::{Effects, Flow};
pub use instruction::{Bundle, FormError, Instruction, MAX_OPERANDS};
pub use machine::{Fault, Machine, Request, Role, Transfer, Ty, Width};
pub use meaning::accumulate::Element;
pub use meaning::matrix::flag_names;
pub use meaning::random::noise_for_halves;
pub use meaning::repeat;
pub use meaning::system::{read_csr, write_csr};
pub use operand::{Class, File, Operand, Part, Suffix, Written};
pub use placed::{Placed, RepeatError, stall_for_target};
pub use product::ProductShape;
pub use program::{Arch, ChainKind, ChainMachine, Program, ProgramError, Step, Symbol};
pub use slot::{Slot, SlotSet};
pub use strided::{Strided, gcd};
pub use table::{Gap, Issue, Opcode, Row, execute_aux, execute_main, run_chain};

#[cfg(target_arch = "aarch64")]
pub use cpu::aarch64;
#[cfg(target_arch = "x86_64")]
pub use cpu::x86;

/// The number of worker contexts on a tile.
pub const WORKERS: usize = 6;

/// The `sync` zone that waits for this tile's own workers.
pub const SYNC_ZONE_LOCAL: u32 = 2;
