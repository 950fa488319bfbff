//! A kernel under the sanitizer, a trace or a profile.

use crate::arguments::{Arguments, Few};
use crate::arrays::{self, Order};
use crate::errors::OrRaise;
use crate::kernel::Kernel;
use crate::signals::supervised;
use ipujit::tools::WATCHED_BUDGET;
use ipujit::vertex::{DEFAULT_BUDGET, Outputs};
use ipujit::{Bindings, Entry, InterruptHandle, RunOptions};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::path::PathBuf;
use std::sync::mpsc::SyncSender;

/// Runs a tool on a call's arguments. Each line that it sends is given to `show`.
pub fn run<'py, T: Send>(
    kernel: &Kernel,
    args: &Bound<'py, PyTuple>,
    kwargs: Option<&Bound<'py, PyDict>>,
    show: Option<&Py<PyAny>>,
    tool: impl Send + FnOnce(&Entry, &Bindings, &RunOptions, SyncSender<String>) -> ipujit::Result<T>,
) -> PyResult<T> {
    let (mut arguments, mut values) = (Arguments::default(), Few::new());
    arguments.take(&kernel.class, args, kwargs)?;
    arguments.read(Order::C, &mut values)?;
    // The arrays are copied, since `show` could change them and the tool reads them more than once.
    let bindings: Bindings = values.into_iter().map(|(name, it)| (name, it.into_owned())).collect();
    let mut options = kernel.options;
    if options.budget == DEFAULT_BUDGET {
        options.budget = WATCHED_BUDGET;
    }
    let handle = InterruptHandle::default();
    let entry = kernel.entry.clone().with_interrupt_handle(&handle);
    let work = |lines| tool(&entry, &bindings, &options, lines);
    let receive = |py: Python<'_>, line| show.map_or(Ok(()), |it| it.call1(py, (line,)).map(drop));
    supervised(args.py(), work, receive, || handle.interrupt())
}

/// What a call gives: the one output, or a tuple of them.
pub fn results<'py>(py: Python<'py>, outputs: &Outputs) -> PyResult<Bound<'py, PyAny>> {
    let arrays = outputs.arrays.iter().map(|(_, array)| arrays::copy(py, array));
    match &arrays.collect::<PyResult<Vec<_>>>()?[..] {
        [only] => Ok(only.clone()),
        several => Ok(PyTuple::new(py, several)?.into_any()),
    }
}

/// Where one call spent an IPU's cycles. It prints as annotated source.
#[pyclass(frozen, module = "ipujit")]
pub struct Profile(pub ipujit::tools::Profile);

#[pymethods]
impl Profile {
    /// What the call gave.
    #[getter]
    fn outputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        results(py, &self.0.outputs)
    }

    /// The IPU cycles of the whole call.
    #[getter]
    fn cycles(&self) -> u64 {
        self.0.outputs.cycles
    }

    /// Each source line that ran, in order of file and line.
    #[getter]
    fn lines<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let line = py.import("ipujit.events")?.getattr("Line")?;
        let fields =
            self.0.lines.iter().map(|it| (&it.file, it.line, it.count, it.cycles, it.is_call));
        fields.map(|fields| line.call1(fields)).collect()
    }

    /// Write one web page with a heat map of the source.
    fn save_html(&self, path: PathBuf) -> PyResult<()> {
        let saved = self.0.save_html(path);
        if let Err(error @ ipujit::Error::File { source, .. }) = &saved {
            return Err(std::io::Error::new(source.kind(), error.to_string()).into());
        }
        saved.or_raise()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<ipujit.Profile of {}: {} cycles>", self.0.entry, self.cycles())
    }
}
