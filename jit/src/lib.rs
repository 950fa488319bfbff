#![doc = include_str!("tour.md")]
#![forbid(unsafe_code)]
#![warn(clippy::disallowed_types)]

// Each folder uses only those before it: error, machine, array, vertex, tools, run, library.
mod array;
mod error;
mod library;
mod machine;
mod run;
mod tools;
mod vertex;

pub use array::{Array, Destination, Element, ElementType, Format, Shape};
pub use error::{Check, Error, Finding, Findings, Mismatch, Result};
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
pub use library::{Cast, CastOptions, Caster, Density, Noise, Overflow, Rounding, cast};
pub use machine::{Coverage, Engine, InterruptHandle, Module, Pool, Snapshot, Tile, cpu_limit};
pub use run::{Call, Kernel, Progress, Stream, Timings};
pub use tools::{
    ContextProfile, LineProfile, LoopProfile, Pipelines, Profile, TraceFilter, WATCHED_BUDGET,
};
pub use vertex::{
    Binding, Bindings, BoundVertex, ClassFile, DEFAULT_BUDGET, Demands, Direction, Entry, Field,
    Layout, Number, Outputs, Regions, RunOptions, Storage, VertexClass,
};
