//! Modules and tiles: loading a program, running it, and reaching its state.

mod exchange;
mod forks;
mod module;
mod places;
mod pool;
mod registers;
mod snapshot;
mod survey;
mod tile;
mod verify;
mod watch;

pub use exchange::{CopyError, Endpoint, Exchange, StridedCopy};
#[cfg(feature = "jit")]
pub use ipujit_engine::Remark;
pub use ipujit_engine::{Activity, Stage, why_no_jit};
pub use ipujit_isa::{CpuLevel, Csr, Fault, FpControl, Role, Slot, WORKERS, Width};
pub use ipujit_tile::{Access, AccessKind, ContextId, Footprint, Launch, Stop, VertexKind};
pub use module::{Module, cpu_limit};
pub use pool::Pool;
pub use snapshot::Snapshot;
pub use survey::Coverage;
pub use tile::{Engine, Tile};
pub use watch::InterruptHandle;
