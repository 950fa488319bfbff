//! From source text to a linked program, with the lines that its code came from.

pub use ipujit_frontend::{Assembler, DebugInfo, Linked, Source};
pub use ipujit_isa::{Arch, Program, Symbol};
