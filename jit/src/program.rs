//! From assembly and object files to a linked program, with the lines that its code came from.

pub use ipujit_frontend::{Assembler, CompiledClass, DebugInfo, Linked, ObjectFile, Source};
pub use ipujit_isa::{Arch, Bundle, Program, Symbol};
