//! Vertex classes: what fields C++ source gives them, and where those go in tile memory. A plain
//! function is a class too, whose fields are its results and arguments.
//!
//! It knows nothing of the values of fields, or of running a vertex.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![forbid(unsafe_code)]
#![warn(clippy::disallowed_types)]

mod convention;
mod cpp;
mod element;
mod error;
mod field;
mod image;
mod placement;
mod regions;
pub mod spelling;

pub use convention::{Convention, Home};
pub use cpp::{Class, Declarations, Prototype};
pub use element::{Element, ElementType};
pub use error::{Error, Result};
pub use field::{Demands, Direction, Field, Layout, Storage};
pub use image::{Image, Rows};
pub use placement::{Arrangement, Banks};
