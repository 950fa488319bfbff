//! All that the extension takes from other modules, which it looks up as it is imported.
//!
//! PyO3 makes such things on first use, under a lock that it holds while it waits for the GIL. A
//! child that another thread forked just then would wait for that lock for ever.

use crate::errors::{EntryError, InputError, RunError, SourceError};
use ipujit::ElementType;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyRangeMethods};
use std::sync::OnceLock;

pub struct Imports {
    pub as_array: Py<PyAny>,
    /// The base of NumPy's scalar types.
    pub scalar: Py<PyAny>,
    /// By [`ElementType`].
    pub dtypes: Vec<Py<PyArrayDescr>>,
    /// The module `ipujit.casting`.
    pub casting: Py<PyModule>,
    pub stop: Py<PyAny>,
    pub access: Py<PyAny>,
}

static IMPORTS: OnceLock<Imports> = OnceLock::new();

#[inline]
pub fn imports() -> &'static Imports {
    IMPORTS.get().expect("the extension has been imported")
}

pub fn load(extension: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = extension.py();
    let import = |module, name| py.import(module)?.getattr(name).map(Bound::unbind);
    let dtype = |element: &ElementType| Ok(PyArrayDescr::new(py, element.numpy_name())?.unbind());
    let imports = Imports {
        as_array: import("numpy", "asarray")?,
        scalar: import("numpy", "generic")?,
        dtypes: ElementType::ALL.iter().map(dtype).collect::<PyResult<_>>()?,
        casting: py.import("ipujit.casting")?.unbind(),
        stop: import("ipujit.events", "Stop")?,
        access: import("ipujit.events", "Access")?,
    };
    IMPORTS.get_or_init(|| imports);
    fill_cells_of_libraries(extension)
}

/// Does once each thing for which PyO3 or the numpy crate has a cell of its own.
fn fill_cells_of_libraries(extension: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = extension.py();
    py.get_type::<EntryError>();
    py.get_type::<InputError>();
    py.get_type::<RunError>();
    py.get_type::<SourceError>();
    py.get_type::<pyo3::panic::PanicException>();
    imports().dtypes[0].bind(py).itemsize();
    py.import("numpy")?.getattr("True_")?.extract::<bool>()?;
    let range = PyRange::new(py, 0, 1)?;
    range.start().and(range.stop()).and(range.step())?;
    // An argument of the wrong type, which is not a sequence either.
    let _ = extension.call_method1("run_tiles", (0,));
    Ok(())
}
