//! Running a vertex in one call.

use super::{Bindings, BoundVertex, overread};
use crate::debug::Guard;
use crate::{
    Array, Diagnostic, Engine, Entry, Error, FpControl, Module, Regions, Result, Stop, Tile,
};
use ipujit_host::fresh_seed;
use std::cell::Cell;
use std::ops::ControlFlow;

/// Thousands of instructions for each byte of a tile, and under a minute of the slowest loop.
pub const DEFAULT_BUDGET: u64 = 2_000_000_000;

/// Is told how many instructions have run, and says whether to go on.
pub(crate) type Watcher<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

/// How to run a vertex.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    /// The engine. The default is the JIT.
    pub engine: Engine,
    /// Whether to run both engines instead, and demand the same bits.
    pub verify: bool,
    /// The seed of the workers' random streams. Without it, each run draws a fresh one.
    pub seed: Option<u64>,
    /// The floating-point flags. By default all are off.
    pub fp_control: FpControl,
    /// The most instructions to run. The default is [`DEFAULT_BUDGET`].
    pub budget: u64,
}

impl Default for RunOptions {
    fn default() -> RunOptions {
        let (engine, fp_control) = Default::default();
        RunOptions { engine, verify: false, seed: None, fp_control, budget: DEFAULT_BUDGET }
    }
}

impl RunOptions {
    /// An idle tile with this engine, seed and flags. With no seed it has 0, as any new tile does.
    pub fn tile(&self, module: &Module) -> Tile {
        let mut tile = Tile::new(module);
        tile.set_engine(self.engine);
        tile.seed(self.seed.unwrap_or(0));
        tile.set_fp_control(self.fp_control);
        tile
    }

    /// The seed for one run.
    #[inline]
    pub(crate) fn draw_seed(&self) -> u64 {
        self.seed.unwrap_or_else(fresh_seed)
    }

    /// The same options with a seed, so that a run can be repeated.
    pub(crate) fn seeded(&self) -> RunOptions {
        RunOptions { seed: Some(self.draw_seed()), ..*self }
    }
}

impl Tile {
    /// Runs within the options' budget, and in both engines if they say so. Every few milliseconds
    /// `watch` is told how many instructions have run, and may cancel the run.
    #[inline]
    pub(crate) fn run_as(
        &mut self,
        options: &RunOptions,
        mut watch: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<Stop> {
        let (mut mismatch, instructions) = (None, Cell::new(0));
        let run = |tile: &mut Tile, slice| {
            let stop = if options.verify { tile.verify(slice) } else { Ok(tile.run(slice)) };
            instructions.set(tile.instructions());
            stop.map_err(|found| mismatch = Some(found)).unwrap_or(Stop::Interrupt)
        };
        match self.run_in_slices(options.budget, run, || watch(instructions.get())) {
            Stop::Interrupt => Err(mismatch.map_or(Error::Cancelled, Error::Mismatch)),
            stop => Ok(stop),
        }
    }
}

/// What a vertex gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// Each `Output` and `InOut` field, with its name.
    pub arrays: Vec<(String, Array<'static>)>,
    /// The exit status. Many codelets end normally with a false one.
    pub status: bool,
    /// The cycles that an IPU would take.
    pub cycles: u64,
    /// The seed that repeats the run, if it drew any random number.
    pub seed: Option<u64>,
    /// If the JIT had to hand any code to the interpreter, each such place in the entry, and why.
    pub interpreted: Vec<Diagnostic>,
}

impl Outputs {
    /// The array of one field.
    pub fn get(&self, field: &str) -> Result<&Array<'static>> {
        let found = self.arrays.iter().find(|(name, _)| name == field);
        found.map(|(_, array)| array).ok_or_else(|| {
            let names: Vec<&str> = self.arrays.iter().map(|(name, _)| name.as_str()).collect();
            Error::Binding(format!(
                "`{field}` is not an output; the outputs are: {}",
                names.join(", ")
            ))
        })
    }
}

impl Entry {
    /// Binds the vertex on a new tile, runs it, and copies its outputs. If it has changed memory
    /// that is not its own, or if its outputs depend on bytes outside its buffers, that is
    /// [`Error::Unsound`]. It is run three more times to find that out.
    pub fn run(&self, bindings: &Bindings, options: &RunOptions) -> Result<Outputs> {
        self.run_watched(bindings, options, |_| ControlFlow::Continue(()))
    }

    /// The same. Every few milliseconds `watch` is told how many instructions the present run has
    /// taken, and `Break` gives [`Error::Cancelled`].
    pub fn run_watched(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
        mut watch: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<Outputs> {
        self.run_audited(bindings, options, &mut watch, |tile, _, watch| {
            tile.run_as(options, watch)
        })
    }

    /// As [`Entry::run`], with `drive` to take the tile from its launch to a stop.
    pub(crate) fn run_by(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
        drive: impl FnOnce(&mut Tile, &Regions) -> Result<Stop>,
    ) -> Result<Outputs> {
        let watch = &mut |_| ControlFlow::Continue(());
        self.run_audited(bindings, options, watch, |tile, regions, _| drive(tile, regions))
    }

    fn run_audited(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
        watch: Watcher,
        drive: impl FnOnce(&mut Tile, &Regions, Watcher) -> Result<Stop>,
    ) -> Result<Outputs> {
        let options = &options.seeded();
        let (mut tile, vertex, guard) = self.launched(bindings, options)?;
        let generators = tile.generators();
        let stop = drive(&mut tile, guard.regions(), watch);
        let seed = options.seed.filter(|_| tile.generators() != generators);
        let status = stop.and_then(|stop| vertex.exit_status(&tile, stop));
        let status = status.and_then(|it| self.audit(bindings, options, &tile, watch).map(|()| it));
        let status = status.map_err(|error| error.with_seed(seed))?;
        let written = vertex.class().fields().iter().filter(|field| field.direction.is_written());
        let arrays = written
            .map(|field| Ok((field.name.clone(), vertex.read(&tile, &field.name)?.into_owned())));
        let interpreted =
            if tile.activity().fallbacks > 0 { self.interpreted()? } else { Vec::new() };
        Ok(Outputs {
            arrays: arrays.collect::<Result<_>>()?,
            status,
            cycles: tile.cycles(),
            seed,
            interpreted,
        })
    }

    /// A new tile with the vertex launched on it, and what finds its stray stores.
    pub(crate) fn launched(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<(Tile, BoundVertex, Guard)> {
        let (mut tile, vertex) = self.prepare(bindings, options)?;
        let guard = Guard::new(&mut tile, &vertex);
        tile.launch(vertex.launch());
        Ok((tile, vertex, guard))
    }

    /// Fails if the run from [`Entry::launched`] to `finished` wrote memory that is not its own, or
    /// if its outputs depend on any.
    pub(crate) fn audit(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
        finished: &Tile,
        watch: Watcher,
    ) -> Result<()> {
        let (mut tile, vertex, guard) = self.launched(bindings, options)?;
        if let Some(stray) = guard.stray(finished) {
            return Err(Error::Unsound(Box::new(guard.blame(tile, stray))));
        }
        let traps =
            FpControl::TRAP_INVALID | FpControl::TRAP_DIVIDE_BY_ZERO | FpControl::TRAP_OVERFLOW;
        let untrapped = FpControl::from_bits(options.fp_control.bits() & !traps.bits());
        if untrapped == options.fp_control {
            return overread::check(tile, finished, &vertex, watch);
        }
        // Other bytes would set the traps off even in a lane that is dropped.
        tile.set_fp_control(untrapped);
        tile.launch(vertex.launch());
        let mut finished = tile.clone();
        let stop = finished.run_as(&RunOptions { verify: false, ..*options }, &mut *watch)?;
        vertex.exit_status(&finished, stop)?;
        overread::check(tile, &finished, &vertex, watch)
    }

    /// Why a run fell back on the interpreter.
    pub(crate) fn interpreted(&self) -> Result<Vec<Diagnostic>> {
        let mut places = self.compile()?.interpreted;
        if places.is_empty() {
            let why = "some of its code could not be compiled in this run";
            places.push(self.module().debug().diagnostic_at(self.address(), why));
        }
        Ok(places)
    }

    /// A new tile, set as the options say, with the vertex bound on it.
    pub fn prepare(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<(Tile, BoundVertex)> {
        let mut tile = options.tile(self.module());
        let vertex = self.bind(&mut tile, bindings)?;
        Ok((tile, vertex))
    }
}
