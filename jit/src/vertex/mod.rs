//! Vertices: from a C++ class and some arrays to state in tile memory, and back.

mod bindings;
mod bound;
mod builtin;
mod call;
mod class;
mod class_file;
mod entry;
mod history;
mod number;
mod options;
mod outputs;
pub(crate) mod report;
mod values;

pub use bindings::{Binding, Bindings};
pub use bound::BoundVertex;
pub(crate) use call::Passed;
pub use class::VertexClass;
pub use class_file::ClassFile;
pub use entry::Entry;
pub(crate) use history::History;
pub(crate) use ipujit_vertex::Banks;
pub use ipujit_vertex::{Demands, Direction, Field, Layout, Storage};
pub use number::Number;
pub(crate) use options::Watcher;
pub use options::{DEFAULT_BUDGET, RunOptions};
pub use outputs::Outputs;
pub use report::regions::Regions;
use values::{Rules, Values};
