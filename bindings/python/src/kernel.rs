//! `ipujit.Kernel`.

use crate::arguments::{Arguments, Few};
use crate::arrays::{Order, Output};
use crate::errors::{InputError, OrRaise, parse};
use crate::module::Module;
use crate::signals::interruptible;
use crate::tile;
use crate::tools::{self, Profile};
use ipujit::machine::Engine;
use ipujit::tools::TraceFilter;
use ipujit::vertex::VertexClass;
use ipujit::{Entry, RunOptions};
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Boxed, because each call moves one out of a list and back.
type Instance = Box<ipujit::Kernel>;

/// The engine, seed, floating-point flags, budget and threads, as Python gives them.
type Settings = (String, Option<u64>, String, u64, usize);

/// An entry point as a function of arrays.
///
/// Call it with a value for each field, by name or in order. It returns the one output, or a tuple
/// of them in the order of the fields. Any number of threads may call it at once. Each call draws
/// fresh noise, unless `with_options` has given it a seed.
#[pyclass(frozen, module = "ipujit")]
pub struct Kernel {
    /// The `Program` that it is in.
    #[pyo3(get)]
    program: Py<PyAny>,
    pub entry: Entry,
    pub class: VertexClass,
    settings: Settings,
    pub options: RunOptions,
    /// One for each call that has ever run at the same time.
    idle: Mutex<Vec<Instance>>,
}

pub fn engine(name: &str) -> PyResult<Engine> {
    match &*name.to_lowercase() {
        "jit" => Ok(Engine::Jit),
        "interp" => Ok(Engine::Interpreter),
        _ => Err(InputError::new_err(format!(
            "`{name}` is not an engine; expected jit or interp, or verify for a kernel"
        ))),
    }
}

#[pymethods]
impl Kernel {
    #[new]
    #[pyo3(signature = (program, name, settings = None))]
    fn new(program: Bound<'_, PyAny>, name: &str, settings: Option<Settings>) -> PyResult<Kernel> {
        let usual = || ("jit".into(), None, String::new(), ipujit::vertex::DEFAULT_BUDGET, 0);
        let settings = settings.unwrap_or_else(usual);
        let (name_of_engine, seed, fp, budget, threads) = &settings;
        let verify = name_of_engine.eq_ignore_ascii_case("verify");
        let options = RunOptions {
            engine: if verify { Engine::Jit } else { engine(name_of_engine)? },
            verify,
            seed: *seed,
            fp_control: parse(fp)?,
            budget: *budget,
        };
        let entry = Module::of(&program)?.get().entry(name).or_raise()?;
        let mut first = ipujit::Kernel::new(&entry, options).or_raise()?;
        first.set_threads(*threads);
        let (class, idle) = (first.class().clone(), vec![Box::new(first)].into());
        Ok(Kernel { program: program.unbind(), entry, class, settings, options, idle })
    }

    /// The same kernel with other options. Those that are left out keep their values.
    #[pyo3(signature = (*, engine = None, seed = None, fp = None, budget = None, threads = None))]
    fn with_options(
        &self,
        py: Python<'_>,
        engine: Option<String>,
        seed: Option<u64>,
        fp: Option<String>,
        budget: Option<u64>,
        threads: Option<usize>,
    ) -> PyResult<Kernel> {
        let old = self.settings.clone();
        let settings = (
            engine.unwrap_or(old.0),
            seed.or(old.1),
            fp.unwrap_or(old.2),
            budget.unwrap_or(old.3),
            threads.unwrap_or(old.4),
        );
        Kernel::new(self.program.bind(py).clone(), self.key(), Some(settings))
    }

    /// Its C++ name.
    #[getter]
    fn name(&self) -> String {
        self.entry.to_string()
    }

    /// The name of each field, in order, with its C++ declaration.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = self.class.fields().iter().map(|field| (&field.name, field.to_string()));
        pyo3::types::IntoPyDict::into_py_dict(fields, py)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut arguments = Arguments::default();
        arguments.take(&self.class, args, kwargs)?;
        let idle = self.idle().pop();
        let mut kernel = idle.map_or_else(|| self.another(), Ok)?;
        let result = call(args.py(), &mut kernel, &mut arguments);
        self.idle().push(kernel);
        result
    }

    /// Call it under the sanitizer, which raises `RunError` for what passes by luck.
    #[pyo3(signature = (*args, **kwargs))]
    fn sanitize<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let outputs = tools::run(self, args, kwargs, None, |entry, bindings, options, _| {
            entry.sanitize(bindings, options)
        })?;
        tools::results(args.py(), &outputs)
    }

    /// Call it, and print a line for each bundle, or give the line to `show`.
    ///
    /// Only the bundles of `contexts` count. The first `skip` are passed over, and at most `limit`
    /// are shown. A field that has one of these names is spelt with a `_` after it.
    #[pyo3(signature = (*args, show = None, contexts = None, skip = 0, limit = None, **kwargs))]
    fn trace<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        show: Option<Py<PyAny>>,
        contexts: Option<Vec<usize>>,
        skip: u64,
        limit: Option<u64>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let count = if contexts.as_ref().is_some_and(Vec::is_empty) { Some(0) } else { limit };
        let contexts = contexts.into_iter().flatten().map(tile::id).collect::<PyResult<_>>()?;
        let filter = TraceFilter { contexts, skip, count };
        let print = || args.py().import("builtins")?.getattr("print").map(Bound::unbind);
        let show = show.map_or_else(print, Ok)?;
        let outputs =
            tools::run(self, args, kwargs, Some(&show), |entry, bindings, options, lines| {
                let send = |line: &str| lines.send(line.into()).map_or(Break(()), Continue);
                entry.trace(bindings, options, &filter, send)
            })?;
        tools::results(args.py(), &outputs)
    }

    /// Call it, and count the bundles and the IPU cycles of each source line.
    #[pyo3(signature = (*args, **kwargs))]
    fn profile<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Profile> {
        tools::run(self, args, kwargs, None, |entry, bindings, options, _| {
            entry.profile(bindings, options).map(Profile)
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let restore = py.import("ipujit.program")?.getattr("_restore_kernel")?;
        (restore, (&self.program, self.key(), &self.settings)).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.program)
    }

    fn __repr__(&self) -> String {
        format!("<ipujit.Kernel {}>", self.entry)
    }
}

impl Kernel {
    /// What finds it in its program.
    fn key(&self) -> &str {
        self.class.prototype().unwrap_or(self.entry.symbol())
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Instance>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn another(&self) -> PyResult<Instance> {
        let mut kernel = ipujit::Kernel::new(&self.entry, self.options).or_raise()?;
        kernel.set_threads(self.settings.4);
        Ok(Box::new(kernel))
    }
}

#[inline]
fn call<'py>(
    py: Python<'py>,
    kernel: &mut ipujit::Kernel,
    arguments: &mut Arguments<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    if arguments.are_fortran() && kernel.takes_any_order() {
        match call_in_order(py, kernel, arguments, Order::Fortran) {
            // A bad element is to be named by its place in C order.
            Err(error) if error.is_instance_of::<InputError>(py) => {}
            result => return result,
        }
    }
    call_in_order(py, kernel, arguments, Order::C)
}

fn call_in_order<'py>(
    py: Python<'py>,
    kernel: &mut ipujit::Kernel,
    arguments: &mut Arguments<'_, 'py>,
    order: Order,
) -> PyResult<Bound<'py, PyAny>> {
    let (mut bindings, mut outputs) = (Few::new(), Few::new());
    arguments.read(order, &mut bindings)?;
    let call = kernel.call(&bindings).or_raise()?;
    for (field, shape) in call.outputs() {
        outputs.push(Output::new(py, field.element, shape, order)?);
    }
    let mut rooms = Few::new();
    outputs.iter_mut().for_each(|output| rooms.push(output.room()));
    interruptible(py, call.is_brief(), |signals| call.finish(&mut rooms, || signals.check()))?;
    drop(rooms);
    if let Some(place) = kernel.interpreted().or_raise()?.first() {
        let message = format!("part of {} was interpreted: {}", kernel.entry(), place.message());
        py.import("warnings")?
            .call_method1("warn", (message, py.get_type::<PyRuntimeWarning>()))?;
    }
    if let [only] = &outputs[..] {
        return only.finish();
    }
    let outputs = outputs.iter().map(Output::finish).collect::<PyResult<Vec<_>>>()?;
    Ok(PyTuple::new(py, outputs)?.into_any())
}
