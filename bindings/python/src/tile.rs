//! `ipujit.Tile`.

use crate::arguments::{Arguments, Few, field};
use crate::arrays::{self, Input, Order};
use crate::errors::{InputError, OrRaise, RunError, parse};
use crate::events;
use crate::kernel::{self, Kernel};
use crate::module::Module;
use crate::registers::Registers;
use crate::signals::interruptible;
use ipujit::machine::Access;
use ipujit::memory_map::{BASE, SIZE};
use ipujit::vertex::{BoundVertex, DEFAULT_BUDGET};
use ipujit::{Array, ContextId, ElementType, InterruptHandle, Stop};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::IntoPyObjectExt;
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
    /// Where its memory starts in the host's.
    host_address: usize,
}

pub struct State {
    pub tile: ipujit::Tile,
    last_stop: Option<Stop>,
    /// Whether a step gave that stop.
    was_step: bool,
    /// A run of addresses that holds every view.
    lent: Option<Range<u32>>,
}

/// Tells a tile that views may have been written to, since those bytes could be code.
fn admit_writes(tile: &mut ipujit::Tile, lent: &Option<Range<u32>>) {
    if let Some(lent) = lent {
        tile.bytes_mut(lent.start, lent.len()).expect("every view is in tile memory");
    }
}

impl State {
    pub fn report<'py>(&mut self, py: Python<'py>, stop: Stop) -> PyResult<Bound<'py, PyAny>> {
        (self.last_stop, self.was_step) = (Some(stop), false);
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
            host_address: tile.read(BASE, 0).or_raise()?.as_ptr().addr(),
            state: State { tile, last_stop: None, was_step: false, lent: None }.into(),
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
        input.detach_from(&self.host_addresses())?;
        self.state()?.tile.write(address, input.read(Order::C)?.bytes()).or_raise()
    }

    /// An array that is the memory itself, of bytes unless `dtype` is given. It keeps the tile alive.
    ///
    /// Other threads must leave it alone while the tile runs.
    #[pyo3(signature = (address, shape, dtype = None))]
    fn view<'py>(
        this: &Bound<'py, Tile>,
        address: u32,
        shape: &Bound<'py, PyAny>,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let element = dtype.map_or(Ok(ElementType::U8), |dtype| element(this.py(), dtype))?;
        let dimensions = shape.extract().map(|length| vec![length]).or_else(|_| shape.extract());
        let dimensions: Vec<usize> = dimensions.map_err(|_| {
            InputError::new_err(format!("{shape} is not a shape, as 16 and (2, 8) are"))
        })?;
        let size = dimensions.iter().fold(element.size(), |size, &it| size.saturating_mul(it));
        let mut state = this.get().state()?;
        let flat = arrays::lend(this, state.tile.bytes_mut(address, size).or_raise()?, element)?;
        let Range { start, end } = state.lent.take().unwrap_or(address..address);
        state.lent = Some(start.min(address)..end.max(address + size as u32));
        flat.call_method1("reshape", (dimensions,))
    }

    /// The bits of a register such as "m0", "a7", "lr", "pc", "aacc3" or "prng0", or of "a0:1".
    ///
    /// With a `dtype` it gives a number of that type, or an array if the bits hold several.
    #[pyo3(signature = (name, context = 0, *, dtype = None))]
    fn register<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        context: usize,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let registers = Registers::named(name)?;
        let bits = registers.read(&self.state()?.tile, id(context)?);
        match dtype {
            Some(dtype) => registers.lanes(py, bits, element(py, dtype)?),
            None => bits.into_bound_py_any(py),
        }
    }

    /// Write a register, a pair or a quad. A negative integer is stored in two's complement, a float
    /// as float32, and an array that has as many bits as it is.
    #[pyo3(signature = (name, value, context = 0))]
    fn set_register(&self, name: &str, value: &Bound<'_, PyAny>, context: usize) -> PyResult<()> {
        let (values, id) = (Registers::named(name)?.assign(value)?, id(context)?);
        let tile = &mut self.state()?.tile;
        values.into_iter().for_each(|(slot, bits)| tile.set_register(id, slot, bits));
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

    /// After a "csr_read" stop, give the value that was read, which is otherwise 0.
    fn answer(&self, value: u32) -> PyResult<()> {
        self.state()?.tile.answer(value).or_raise()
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
        arguments.detach_from(&self.host_addresses())?;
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
        input.detach_from(&self.host_addresses())?;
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
            Registers::named(name.extract()?)?.assign(&value)
        };
        let registers =
            registers.into_iter().flatten().map(assign).collect::<PyResult<Vec<_>>>()?.concat();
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
        let lent = state.lent.clone();
        let run = |tile: &mut ipujit::Tile, slice| match &hook {
            Some(hook) => run_hooked(tile, slice, &range, &lent, |access| tell(hook, access)),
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
        let report = state.report(py, stop);
        state.was_step = true;
        report
    }

    /// The last stop or step in words, at its source line. An exit has none.
    fn explain(&self) -> PyResult<Option<String>> {
        let State { tile, last_stop, was_step, .. } = &*self.state()?;
        let explain = if *was_step { ipujit::Tile::explain_step } else { ipujit::Tile::explain };
        Ok(last_stop.and_then(|stop| explain(tile, stop)).map(|it| it.to_string()))
    }

    /// Stop the present run, or else the next one. Any thread may call this.
    fn interrupt(&self) {
        self.interrupt.interrupt();
    }

    /// Stop every context before the bundle at an address, a label or a line such as "scale.S:21".
    fn add_breakpoint(&self, place: &Bound<'_, PyAny>) -> PyResult<()> {
        let (addresses, mut state) = (self.places(place)?, self.state()?);
        addresses.into_iter().try_for_each(|it| state.tile.add_breakpoint(it)).or_raise()
    }

    /// Remove a breakpoint, and say whether there was one.
    fn remove_breakpoint(&self, place: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (addresses, mut state) = (self.places(place)?, self.state()?);
        Ok(addresses.into_iter().filter(|&it| state.tile.remove_breakpoint(it)).count() > 0)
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
    /// Where its memory is in the host's.
    fn host_addresses(&self) -> Range<usize> {
        self.host_address..self.host_address + SIZE as usize
    }

    /// Never waits: the holder may be a run that needs the GIL, or that called the caller.
    pub fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        let mut state = match self.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                return Err(RunError::new_err(
                    "the tile is in use: it is running, or is in one batch twice",
                ));
            }
        };
        let State { tile, lent, .. } = &mut *state;
        admit_writes(tile, lent);
        Ok(state)
    }

    /// The tile address that a host address would have, if it is not far from this tile's memory.
    pub fn address_of(&self, host_address: usize) -> Option<u32> {
        BASE.checked_add(host_address.checked_sub(self.host_address)?.try_into().ok()?)
    }

    fn places(&self, place: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
        let Ok(name) = place.cast::<PyString>() else { return Ok(vec![place.extract()?]) };
        self.state()?.tile.module().places(name.to_str()?).or_raise()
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

/// A run with a hook. That may write through a view, so the tile pauses after each call to it.
fn run_hooked(
    tile: &mut ipujit::Tile,
    budget: u64,
    range: &Range<u32>,
    lent: &Option<Range<u32>>,
    mut hook: impl FnMut(&Access) -> ControlFlow<()>,
) -> Stop {
    let end = tile.instructions() + budget;
    loop {
        let (mut was_called, mut stops) = (false, false);
        let stop = tile.run_hooked(end - tile.instructions(), range.clone(), |access| {
            was_called = true;
            stops |= hook(access).is_break();
            ControlFlow::Break(())
        });
        admit_writes(tile, lent);
        if stop != Stop::Interrupt || stops || !was_called {
            return stop;
        }
    }
}

pub fn id(context: usize) -> PyResult<ContextId> {
    ContextId::numbered(context).map_err(InputError::new_err)
}

fn element(py: Python<'_>, dtype: &Bound<'_, PyAny>) -> PyResult<ElementType> {
    let dtype = PyArrayDescr::new(py, dtype)?;
    if dtype.is_native_byteorder() == Some(false) {
        return Err(InputError::new_err(format!(
            "`dtype` is {dtype}, but a tile is little-endian"
        )));
    }
    arrays::element_type("dtype", &dtype)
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
