//! What ipujit needs of the process that it runs in.
//!
//! That process is someone else's. It may have changed the floating-point mode, and it may fork at
//! any moment. Neither may change a result, repeat noise or hang a call.
//!
//! This crate is internal to `ipujit`, and any version may change it.
#![warn(clippy::disallowed_types)]

mod descriptor;
mod float_mode;
pub mod fork;
mod pages;
mod seed;
pub mod sync;

pub use descriptor::{OpenFile, duplicate_descriptor};
pub use float_mode::{FloatMode, in_default_float_mode};
pub use pages::{page_size, prefer_huge_pages};
pub use seed::fresh_seed;
