//! Turns Graphcore IPU assembly and object files into a [`Program`](ipujit_isa::Program).
//!
//! Assembly goes through a C preprocessor and a GNU-style macro assembler, which makes the same kind
//! of object as is read from an ELF file, an archive or a .gp. A linker joins the objects, and adds
//! the runtime routines that they call.
//!
//! ```
//! use ipujit_frontend::Assembler;
//!
//! let source = "
//!     #define total m0
//!     .globl start
//!     start: setzi $total, ANSWER
//!            exitz $mzero
//! ";
//! let linked = Assembler::new().define("ANSWER", "6 * 7").text("demo.S", source).assemble()?;
//! let start = linked.program.symbol("start").unwrap().address;
//! assert_eq!(linked.program.fetch(start).unwrap().bundle.to_string(), "setzi $m0, 42");
//! assert_eq!(linked.debug.location(start).unwrap().line, 4);
//! assert_eq!(linked.debug.register_names(start)[0].name, "total");
//! # Ok::<(), ipujit_frontend::Diagnostic>(())
//! ```
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]

mod assemble;
mod assembler;
mod builtin;
mod compiled;
mod conditionals;
mod constants;
mod cursor;
mod debug;
mod diagnostic;
mod expression;
mod files;
pub mod limits;
mod link;
mod object;
mod preprocess;
mod problem;
mod register;
mod relocation;
mod source_map;

pub use assembler::{Assembler, Linked, ObjectFile, PreprocessedCpp, Source};
pub use compiled::CompiledClass;
pub use debug::{DebugInfo, Reach, RegisterName};
pub use diagnostic::Diagnostic;
pub use files::{SavedFile, files_in};
pub use source_map::Location;

/// What the symbol of every vertex starts with.
pub const VERTEX_PREFIX: &str = "__runCodelet_";
