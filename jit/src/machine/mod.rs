//! Modules and tiles: loading a program, running it, and reaching its state.

mod module;
mod pool;
mod registers;
mod snapshot;
mod survey;
mod tile;
mod verify;
mod watch;

pub use module::{Module, cpu_limit};
pub use pool::Pool;
pub use snapshot::Snapshot;
pub use survey::Coverage;
pub use tile::{Engine, Tile};
pub use watch::InterruptHandle;
