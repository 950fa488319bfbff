//! Vertex classes: what fields C++ source gives them, and where those go in tile memory.
//!
//! It knows nothing of the values of fields, or of running a vertex.
#![forbid(unsafe_code)]
#![warn(clippy::disallowed_types)]

mod cpp;
mod element;
mod error;
mod field;
mod image;
mod placement;
mod regions;
pub mod spelling;

pub use cpp::{Class, Declarations};
pub use element::{Element, ElementType};
pub use error::{Error, Result};
pub use field::{Demands, Direction, Field, Layout, Storage};
pub use image::{Image, Rows};
pub use placement::{Arrangement, Banks};
