//! The native half of the Python package. `ipujit/_native.pyi` declares what it exports.

#![cfg(feature = "extension")]

mod arguments;
mod arrays;
mod batch;
mod cast;
mod classes;
mod errors;
mod events;
mod exchange;
mod imports;
mod kernel;
mod module;
mod registers;
mod signals;
mod tile;
mod tools;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::batch::run_tiles;
    #[pymodule_export]
    use crate::cast::{Caster, Job, cast, decode, encode};
    #[pymodule_export]
    use crate::exchange::Exchange;
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::module::{Module, gather};
    #[pymodule_export]
    use crate::tile::{Snapshot, Tile, Vertex};
    #[pymodule_export]
    use crate::tools::Profile;

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::imports::load(module)?;
        crate::errors::OrRaise::or_raise(ipujit::machine::cpu_limit()).map(drop)
    }

    /// Why this process can run no compiled code, or `None` if it can.
    #[pyo3::pyfunction]
    fn why_no_jit() -> Option<String> {
        ipujit::why_no_jit()
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const SUPERVISOR: usize = ipujit::ContextId::SUPERVISOR.index();
}
