//! The ways to run a vertex in one call.

use super::Timings;
use crate::error::{Check, Diagnostic, Finding, Findings};
use crate::machine::{Engine, FpControl};
use crate::tools::{Guard, Profile, Tally, TraceFilter, overread};
use crate::vertex::report::explain;
use crate::vertex::{Banks, Outputs, Regions, Watcher};
use crate::{Bindings, BoundVertex, Entry, Error, Fault, Result, RunOptions, Stop, Tile};
use std::ops::ControlFlow;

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

    /// As [`Entry::run`], but interpreted, and gives [`Error::Unsound`] for what passes by luck.
    pub fn sanitize(&self, bindings: &Bindings, options: &RunOptions) -> Result<Outputs> {
        let options = &options.seeded();
        self.run_by(bindings, options, |tile, regions| {
            let (stop, mut list) = tile.sanitize(regions, options.budget);
            if let Stop::Exit(_) = stop {
                list.extend(self.missing_constraint(bindings, options)?);
            }
            if list.is_empty() {
                return Ok(stop);
            }
            Err(Error::Unsound(Box::new(Findings { list, stopped: explain(tile, stop, regions) })))
        })
    }

    /// As [`Entry::run`], and gives `show` a line for each bundle. After the last line that is
    /// wanted, or a `Break`, the vertex runs on at full speed.
    pub fn trace(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
        filter: &TraceFilter,
        show: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Outputs> {
        self.run_by(bindings, options, |tile, regions| {
            Ok(filter.run(tile, regions, options.budget, show))
        })
    }

    /// As [`Entry::run`], counting each bundle. A second run, compiled afresh, shows the loops.
    pub fn profile(&self, bindings: &Bindings, options: &RunOptions) -> Result<Profile> {
        let options = &options.seeded();
        let mut tally = Tally::default();
        let outputs =
            self.run_by(bindings, options, |tile, _| Ok(tally.run(tile, options.budget)))?;
        let (fresh, mut vector_rounds) = (self.uncompiled(), 0);
        fresh.run_by(bindings, &RunOptions { engine: Engine::Jit, ..*options }, |tile, _| {
            let stop = tile.run(options.budget);
            vector_rounds = tile.activity().vector_rounds;
            Ok(stop)
        })?;
        Ok(tally.profile(self, outputs, fresh.module(), vector_rounds))
    }

    /// Times launches of the whole vertex, with its data already in the tile. Whatever the vertex
    /// changes, other than its `Output` fields, is put back before each launch, off the clock.
    pub fn bench(&self, bindings: &Bindings, options: &RunOptions) -> Result<Timings> {
        Timings::measure(self, bindings, options)
    }

    /// Runs the vertex with its buffers as close together as its class allows, as Poplar may put them.
    fn missing_constraint(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<Option<Finding>> {
        if self.banks()? == Banks::Shared {
            return Ok(None);
        }
        let mut tile = options.tile(self.module());
        let vertex = self.bind_closely(&mut tile, bindings)?;
        tile.launch(vertex.launch());
        let stop @ Stop::Fault(Fault::BankConflict(..)) = tile.run(options.budget) else {
            return Ok(None);
        };
        let note = "this is with the buffers side by side, which the class allows";
        let diagnostic = explain(&tile, stop, &vertex.regions(&tile));
        Ok(diagnostic.map(|it| Finding {
            check: Check::BankClash,
            diagnostic: it.with_note(note),
            count: 1,
        }))
    }

    /// As [`Entry::run`], with `drive` to take the tile from its launch to a stop.
    fn run_by(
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
    pub(super) fn launched(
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
    pub(super) fn audit(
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
    pub(super) fn interpreted(&self) -> Result<Vec<Diagnostic>> {
        let mut places = self.compile()?.interpreted;
        if places.is_empty() {
            let why = "some of its code could not be compiled in this run";
            places.push(self.module().debug().diagnostic_at(self.address(), why));
        }
        Ok(places)
    }
}
