//! Vertices: from a C++ class and some arrays to state in tile memory, and back.

mod bench;
mod bindings;
mod bound;
pub(crate) mod builtin;
mod class;
mod cpp;
mod image;
mod number;
mod overread;
mod placement;
mod run;
#[cfg(test)]
mod tests;
mod values;

pub use bench::Timings;
pub use bindings::{Binding, Bindings};
pub use bound::BoundVertex;
pub use class::{Demands, Direction, Field, Layout, Storage, VertexClass};
pub use cpp::ClassFile;
pub use number::Number;
pub(crate) use placement::Banks;
pub(crate) use run::Watcher;
pub use run::{DEFAULT_BUDGET, Outputs, RunOptions};
pub(crate) use values::{Rules, Values};
