//! The state of a Graphcore IPU tile, and the interpreter.
//!
//! A [`Tile`] keeps its supervisor and six workers in order, and hands each to an [`Executor`].
//! The [`Interpreter`] is one executor. With [`Tile::run_in_lockstep`] it is the reference.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]

mod breakpoints;
mod code;
mod context;
mod difference;
mod fetch;
mod interpreter;
mod journal;
mod lockstep;
mod memory;
mod preview;
mod run_ahead;
mod schedule;
mod tile;

pub use breakpoints::UpToBreakpoint;
pub use code::Fetches;
pub use context::{Context, ContextId};
pub use difference::Difference;
pub use interpreter::{Core, Executor, Interpreter, Pause};
pub use journal::{Journal, Record};
pub use memory::{Memory, MemoryError};
pub use preview::{Access, AccessKind, CsrError, Footprint};
pub use schedule::{Launch, Stop, VertexKind};
pub use tile::Tile;
