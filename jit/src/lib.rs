#![doc = include_str!("tour.md")]
#![forbid(unsafe_code)]
#![warn(clippy::disallowed_types)]

pub mod array;
pub mod error;
pub mod library;
pub mod machine;
pub mod program;
pub mod run;
pub mod tools;
pub mod vertex;

#[doc(inline)]
pub use array::{Array, ElementType, Format};
#[doc(inline)]
pub use error::{Error, Result};
pub use ipujit_isa::memory_map;
#[doc(inline)]
pub use library::{CastOptions, Caster, Rounding, cast, decode, encode};
#[doc(inline)]
pub use machine::{
    ContextId, InterruptHandle, Module, Pool, Slot, Stop, Tile, WORKERS, why_no_jit,
};
#[doc(inline)]
pub use program::Assembler;
#[doc(inline)]
pub use run::{Kernel, Stream};
#[doc(inline)]
pub use vertex::{Binding, Bindings, ClassFile, Entry, RunOptions};
