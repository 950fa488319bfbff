//! `ipujit.Tile`.

use crate::arguments::{Arguments, Few, field};
use crate::arrays::{self, Input, Order};
use crate::errors::{InputError, OrRaise, RunError, parse};
use crate::events;
use crate::kernel::{self, Kernel};
use crate::module::Module;
use crate::signals::interruptible;
use ipujit::machine::Access;
use ipujit::vertex::{BoundVertex, DEFAULT_BUDGET};
use ipujit::{Array, ContextId, InterruptHandle, Slot, Stop};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyRange, PyRangeMethods, PyString, PyTuple};
use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, MutexGuard, TryLockError};

/// One IPU tile, with a program loaded.
///
/// A `context` is a worker's number, from 0 to 5, or `SUPERVISOR`. While a tile runs, other threads
/// may only `interrupt` it. Its `seed` is 0 unless one is given, and its random streams go on from
/// one launch to the next.
#[pyclass(frozen, module = "ipujit")]
pub struct Tile {
    state: Mutex<State>,
    interrupt: InterruptHandle,
    /// Those that it was made with.
    options: ipujit::RunOptions,
}

pub struct State {
    pub tile: ipujit::Tile,
    last_stop: Option<Stop>,
}

impl State {
    pub fn report<'py>(&mut self, py: Python<'py>, stop: Stop) -> PyResult<Bound<'py, PyAny>> {
        self.last_stop = Some(stop);
        events::stop(py, &self.tile, stop)
    }
}

/// A vertex and its data in a tile's memory, as `Tile.bind` placed them.
#[pyclass(frozen, module = "ipujit")]
pub struct Vertex(BoundVertex);

/// All of a tile's state, as `Tile.snapshot` copied it.
#[pyclass(frozen, module = "ipujit")]
pub struct Snapshot(ipujit::machine::Snapshot);

#[pymethods]
impl Vertex {
    /// The addresses that it takes up.
    #[getter]
    fn memory<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyRange>> {
        to_python(py, &self.0.memory())
    }

    /// The runs of addresses that hold a field's elements. A vector has one.
    fn addresses<'py>(&self, py: Python<'py>, field: &str) -> PyResult<Vec<Bound<'py, PyRange>>> {
        let runs = self.0.addresses(self.name(field)?).or_raise()?;
        runs.iter().map(|run| to_python(py, run)).collect()
    }
}

impl Vertex {
    fn name(&self, name: &str) -> PyResult<&str> {
        Ok(&field(self.0.class(), name)?.name)
    }
}

#[pymethods]
impl Tile {
    #[new]
    #[pyo3(signature = (program, *, engine = "jit", seed = 0, fp = "", track_fp_status = false))]
    fn new(
        program: &Bound<'_, PyAny>,
        engine: &str,
        seed: u64,
        fp: &str,
        track_fp_status: bool,
    ) -> PyResult<Tile> {
        let (engine, fp_control) = (kernel::engine(engine)?, parse(fp)?);
        let options =
            ipujit::RunOptions { engine, seed: Some(seed), fp_control, ..Default::default() };
        let mut tile = options.tile(&Module::of(program)?.get().module);
        if track_fp_status {
            tile.track_fp_status();
        }
        Ok(Tile {
            interrupt: tile.interrupt_handle(),
            state: State { tile, last_stop: None }.into(),
            options,
        })
    }

    /// The addresses that neither the program nor the stacks use.
    #[getter]
    fn free_memory<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyRange>> {
        to_python(py, &self.state()?.tile.free_memory())
    }

    /// Bundles executed since the launch. A budget counts these.
    #[getter]
    fn instructions(&self) -> PyResult<u64> {
        Ok(self.state()?.tile.instructions())
    }

    /// IPU cycles since the launch.
    #[getter]
    fn cycles(&self) -> PyResult<u64> {
        Ok(self.state()?.tile.cycles())
    }

    /// A copy of `count` elements of memory, which are bytes unless `dtype` is given.
    #[pyo3(signature = (address, count, dtype = None))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        address: u32,
        count: usize,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let dtype = match dtype {
            Some(dtype) => PyArrayDescr::new(py, dtype)?,
            None => PyArrayDescr::new(py, "uint8")?,
        };
        let (element, state) = (arrays::element_type("dtype", &dtype)?, self.state()?);
        let bytes = state.tile.read(address, count.saturating_mul(element.size())).or_raise()?;
        let copy = arrays::copy(py, &Array::from_bytes(element, count, bytes).or_raise()?)?;
        match dtype.is_native_byteorder() {
            Some(false) => copy.call_method1("astype", (dtype,)),
            _ => Ok(copy),
        }
    }

    /// Copy bytes, or an array's elements in C order, into memory.
    fn write(&self, address: u32, data: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(bytes) = data.cast::<PyBytes>() {
            return self.state()?.tile.write(address, bytes.as_bytes()).or_raise();
        }
        let mut input = Input::new("data", data)?;
        self.state()?.tile.write(address, input.read(Order::C)?.bytes()).or_raise()
    }

    /// The bits of a register such as "m0", "a7", "lr", "pc", "aacc3" or "prng0".
    #[pyo3(signature = (name, context = 0))]
    fn register(&self, name: &str, context: usize) -> PyResult<u64> {
        Ok(self.state()?.tile.register(id(context)?, slot(name)?))
    }

    /// Write a register. A negative value is stored in two's complement.
    #[pyo3(signature = (name, value, context = 0))]
    fn set_register(&self, name: &str, value: i128, context: usize) -> PyResult<()> {
        let (slot, bits) = assignment(name, value)?;
        self.state()?.tile.set_register(id(context)?, slot, bits);
        Ok(())
    }

    /// Read a CSR such as "FP_CTL", as an instruction would.
    #[pyo3(signature = (name, context = 0))]
    fn csr(&self, name: &str, context: usize) -> PyResult<u32> {
        self.state()?.tile.csr(id(context)?, parse(name)?).or_raise()
    }

    /// Write a CSR, as an instruction would.
    #[pyo3(signature = (name, value, context = 0))]
    fn set_csr(&self, name: &str, value: u32, context: usize) -> PyResult<()> {
        self.state()?.tile.set_csr(id(context)?, parse(name)?, value).or_raise()
    }

    /// The 64 weight registers, which all contexts share. `$CWEI_r_c` is number 4r + c.
    #[getter]
    fn weights<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.state()?.tile.weights())
    }

    #[setter]
    fn set_weights(&self, values: [u64; 64]) -> PyResult<()> {
        self.state().map(|mut state| state.tile.set_weights(&values))
    }

    /// Put a kernel's vertex in memory, with the arguments that a call to it would take.
    ///
    /// It takes addresses from all of `free_memory`, or from the range `within`. The vertex runs
    /// with the tile's seed and flags, so a kernel that has been given others is refused.
    #[pyo3(signature = (kernel, /, *args, within = None, **kwargs))]
    fn bind<'py>(
        &self,
        kernel: &Kernel,
        args: &Bound<'py, PyTuple>,
        within: Option<&Bound<'py, PyRange>>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Vertex> {
        kernel.options.check_against(&self.options).or_raise()?;
        let mut arguments = Arguments::default();
        arguments.take(&kernel.class, args, kwargs)?;
        let mut values = Few::new();
        arguments.read(Order::C, &mut values)?;
        let bindings = values.into_iter().collect();
        let tile = &mut self.state()?.tile;
        let memory = within.map_or(Ok(tile.free_memory()), from_python)?;
        kernel.entry.bind_within(tile, &bindings, memory).map(Vertex).or_raise()
    }

    /// A copy of the elements of a vertex's field.
    fn read_field<'py>(
        &self,
        py: Python<'py>,
        vertex: &Vertex,
        field: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        arrays::copy(py, &vertex.0.read(&self.state()?.tile, vertex.name(field)?).or_raise()?)
    }

    /// Replace the elements of a vertex's field with as many others.
    fn write_field(&self, vertex: &Vertex, field: &str, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut input = Input::new(field, data)?;
        let array = input.read(Order::C)?;
        vertex.0.write(&mut self.state()?.tile, vertex.name(field)?, array).or_raise()
    }

    /// Make a vertex the tile's only work.
    fn launch(&self, vertex: &Vertex) -> PyResult<()> {
        vertex.0.launch_on(&mut self.idle()?.tile).or_raise()
    }

    /// Make a call to a function, by name or address, the tile's only work.
    ///
    /// It sets `$sp`, and `$lr` so that returning is an exit, and then the registers given.
    #[pyo3(signature = (function, /, context = 0, **registers))]
    fn call(
        &self,
        function: &Bound<'_, PyAny>,
        context: usize,
        registers: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<()> {
        let assign = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            assignment(name.extract()?, value.extract()?)
        };
        let registers =
            registers.into_iter().flatten().map(assign).collect::<PyResult<Vec<_>>>()?;
        let (id, address) = (id(context)?, self.address(function)?);
        self.idle().map(|mut state| state.tile.call(id, address, &registers))
    }

    /// Run at most `budget` bundles, and say why the run stopped.
    ///
    /// `hook` is called with each load and store, or each that touches the range `watch`. The run
    /// is then interpreted, and stops with "interrupt" if the hook returns true.
    #[pyo3(signature = (budget = DEFAULT_BUDGET, *, hook = None, watch = None))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        budget: u64,
        hook: Option<Py<PyAny>>,
        watch: Option<&Bound<'py, PyRange>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if watch.is_some() && hook.is_none() {
            return Err(InputError::new_err("`watch` is given, but there is no `hook` to call"));
        }
        let range = watch.map_or(Ok(0..u32::MAX), from_python)?;
        let (state, mut raised) = (&mut *self.state()?, None);
        let mut tell = |hook: &Py<PyAny>, access: &Access| {
            let call =
                |py: Python<'_>| hook.bind(py).call1((events::access(py, access)?,))?.is_truthy();
            let stops = raised.is_some()
                || Python::attach(call).map_err(|error| raised = Some(error)).unwrap_or(true);
            if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let run = |tile: &mut ipujit::Tile, slice| match &hook {
            Some(hook) => tile.run_hooked(slice, range.clone(), |access| tell(hook, access)),
            None => tile.run(slice),
        };
        state.last_stop = None;
        let stop = interruptible(py, false, |signals| {
            Ok(state.tile.run_in_slices(budget, run, || signals.check()))
        })?;
        raised.map_or_else(|| state.report(py, stop), Err)
    }

    /// Run one bundle. The reason is "budget" if nothing else happened.
    fn step<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut state = self.state()?;
        let stop = state.tile.step();
        state.report(py, stop)
    }

    /// The last stop in words, at its source line. An exit has none.
    fn explain(&self) -> PyResult<Option<String>> {
        let State { tile, last_stop } = &*self.state()?;
        Ok(last_stop.and_then(|stop| tile.explain(stop)).map(|it| it.to_string()))
    }

    /// Stop the present run, or else the next one. Any thread may call this.
    fn interrupt(&self) {
        self.interrupt.interrupt();
    }

    /// Stop every context before the bundle at a symbol or an address.
    fn add_breakpoint(&self, place: &Bound<'_, PyAny>) -> PyResult<()> {
        let address = self.address(place)?;
        self.state()?.tile.add_breakpoint(address).or_raise()
    }

    /// Remove a breakpoint, and say whether there was one.
    fn remove_breakpoint(&self, place: &Bound<'_, PyAny>) -> PyResult<bool> {
        let address = self.address(place)?;
        Ok(self.state()?.tile.remove_breakpoint(address))
    }

    /// Copy memory, registers, random state and the schedule.
    fn snapshot(&self) -> PyResult<Snapshot> {
        Ok(Snapshot(self.state()?.tile.snapshot()))
    }

    /// Go back to a snapshot of any tile of the same program.
    fn restore(&self, snapshot: &Snapshot) -> PyResult<()> {
        self.idle()?.tile.restore(&snapshot.0).or_raise()
    }
}

impl Tile {
    /// Never waits: the holder may be a run that needs the GIL, or that called the caller.
    pub fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        match self.state.try_lock() {
            Ok(state) => Ok(state),
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(RunError::new_err(
                "the tile is in use: it is running, or is in one batch twice",
            )),
        }
    }

    /// The state, with its last stop forgotten.
    fn idle(&self) -> PyResult<MutexGuard<'_, State>> {
        let mut state = self.state()?;
        state.last_stop = None;
        Ok(state)
    }

    fn address(&self, place: &Bound<'_, PyAny>) -> PyResult<u32> {
        let Ok(name) = place.cast::<PyString>() else { return place.extract() };
        self.state()?.tile.module().locate(name.to_str()?).or_raise()
    }
}

fn id(context: usize) -> PyResult<ContextId> {
    ContextId::numbered(context).map_err(InputError::new_err)
}

fn slot(name: &str) -> PyResult<Slot> {
    Slot::named(name).map_err(InputError::new_err)
}

/// A register, and the bits of a signed or unsigned value that fits it.
fn assignment(name: &str, value: i128) -> PyResult<(Slot, u64)> {
    let slot = slot(name)?;
    let greatest = i128::from(slot.ty().mask());
    if !(!(greatest / 2)..=greatest).contains(&value) {
        let bits = greatest.count_ones();
        return Err(InputError::new_err(format!(
            "{value} does not fit the {bits} bits of `{name}`"
        )));
    }
    Ok((slot, value as u64))
}

fn to_python<'py>(py: Python<'py>, range: &Range<u32>) -> PyResult<Bound<'py, PyRange>> {
    PyRange::new(py, range.start as isize, range.end as isize)
}

fn from_python(range: &Bound<'_, PyRange>) -> PyResult<Range<u32>> {
    match (range.start()?.try_into(), range.stop()?.try_into(), range.step()?) {
        (Ok(start), Ok(end), 1) => Ok(start..end),
        _ => Err(InputError::new_err(format!("{range} is not a run of tile addresses"))),
    }
}
