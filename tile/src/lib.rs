//! The state of a Graphcore IPU tile, and the interpreter.
//!
//! A [`Tile`] schedules its supervisor and six workers, and hands each in turn to an [`Executor`].
//! The [`Interpreter`] is one executor, and is the reference for any other.
#![warn(clippy::disallowed_types)]

mod code;
mod context;
mod difference;
mod fetch;
mod interpreter;
mod journal;
mod memory;
mod preview;
mod schedule;
mod tile;

pub use code::Fetches;
pub use context::{Context, ContextId};
pub use difference::Difference;
pub use interpreter::{Core, Executor, Interpreter, Pause};
pub use journal::{Journal, Record};
pub use memory::{Memory, MemoryError};
pub use preview::{Access, AccessKind, CsrError, Footprint};
pub use schedule::{Launch, Stop, VertexKind};
pub use tile::Tile;
