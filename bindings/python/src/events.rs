//! Stops and accesses as the named tuples of `ipujit.events`.

use crate::imports::imports;
use ipujit::machine::{Access, AccessKind};
use ipujit::{ContextId, Stop, Tile};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

pub fn stop<'py>(py: Python<'py>, tile: &Tile, stop: Stop) -> PyResult<Bound<'py, PyAny>> {
    let (reason, value) = match stop {
        Stop::Exit(status) => ("exit", status.into_py_any(py)?),
        Stop::Budget => ("budget", py.None()),
        Stop::Trap(number) => ("trap", number.into_py_any(py)?),
        Stop::Sync(zone) => ("sync", zone.into_py_any(py)?),
        Stop::Exchange(word) => ("exchange", word.into_py_any(py)?),
        Stop::CsrRead(csr) => ("csr_read", csr.into_py_any(py)?),
        Stop::CsrWrite { csr, value } => ("csr_write", (csr, value).into_py_any(py)?),
        Stop::Fault(_) => ("fault", py.None()),
        Stop::Breakpoint => ("breakpoint", py.None()),
        Stop::HostCall(number) => {
            ("host_call", tile.module().host_function(number).into_py_any(py)?)
        }
        Stop::Interrupt => ("interrupt", py.None()),
    };
    let context = tile.current().map(ContextId::index);
    imports().stop.bind(py).call1((reason, value, context, tile.pc()))
}

pub fn access<'py>(py: Python<'py>, access: &Access) -> PyResult<Bound<'py, PyAny>> {
    let Access { context, pc, kind, address, width, value } = *access;
    let kind = if kind == AccessKind::Load { "load" } else { "store" };
    let fields = (kind, address, width.bytes(), value, context.index(), pc);
    imports().access.bind(py).call1(fields)
}
