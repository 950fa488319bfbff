#![doc = include_str!("tour.md")]
#![forbid(unsafe_code)]
#![warn(clippy::disallowed_types)]

mod array;
mod bundled;
mod cast;
mod debug;
mod destination;
mod entry;
mod error;
mod kernel;
mod module;
mod pool;
mod registers;
mod snapshot;
mod spelling;
mod stream;
mod survey;
mod tile;
mod verify;
mod vertex;
mod watch;

pub use array::{Array, Element, ElementType, Shape};
pub use cast::{Cast, CastOptions, Caster, Density, Format, Noise, Overflow, Rounding, cast};
pub use debug::{
    Check, ContextProfile, Finding, Findings, LineProfile, LoopProfile, Pipelines, Profile,
    Regions, TraceFilter, WATCHED_BUDGET,
};
pub use destination::Destination;
pub use entry::Entry;
pub use error::{Error, Result};
pub use half::f16;
pub use ipujit_engine::{Activity, Stage, why_no_jit};
pub use ipujit_frontend::{Assembler, DebugInfo, Diagnostic, Linked, SavedFile, Source};
pub use ipujit_isa::{
    Arch, CpuLevel, Csr, Fault, FpControl, Program, Role, Slot, Symbol, WORKERS, Width, memory_map,
};
pub use ipujit_tile::{
    Access, AccessKind, ContextId, CsrError, Difference, Footprint, Launch, MemoryError, Stop,
    VertexKind,
};
pub use kernel::{Call, Kernel};
pub use module::{Module, cpu_limit};
pub use pool::Pool;
pub use snapshot::Snapshot;
pub use stream::{Progress, Stream};
pub use survey::Coverage;
pub use tile::{Engine, Tile};
pub use verify::Mismatch;
pub use vertex::{
    Binding, Bindings, BoundVertex, ClassFile, DEFAULT_BUDGET, Demands, Direction, Field, Layout,
    Number, Outputs, RunOptions, Storage, Timings, VertexClass,
};
pub use watch::InterruptHandle;
