//! Running vertices: once, again and again, or on arrays of any size.

mod bench;
mod entry;
mod kernel;
mod loaded;
mod signature;
pub(crate) mod stream;
#[cfg(test)]
mod tests;
mod trial;

pub use bench::Timings;
pub use kernel::{Call, Kernel};
pub use stream::{Progress, Stream};
