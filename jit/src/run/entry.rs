//! The ways to run a vertex in one call.

use super::Timings;
use super::trial::Trial;
use crate::error::{Check, Diagnostic, Finding, Findings};
use crate::machine::{Engine, Fault};
use crate::tools::{Preserved, Profile, Tally, TraceFilter};
use crate::vertex::report::explain;
use crate::vertex::{Banks, Outputs, Regions, Watcher};
use crate::{Bindings, Entry, Error, Result, RunOptions, Stop, Tile};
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
            let mut regions = regions.clone();
            if let Some(history) = &self.history {
                regions.given.extend(history.written(&mut tile.clone())?);
            }
            let (regions, preserved) = (&regions, Preserved::mark(tile, self));
            let (stop, mut list) = tile.sanitize(regions, options.budget);
            if let Stop::Exit(_) = stop {
                list.extend(preserved.check(tile));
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
        let (fresh, mut vector_iterations) = (self.uncompiled(), 0);
        fresh.run_by(bindings, &RunOptions { engine: Engine::Jit, ..*options }, |tile, _| {
            tile.set_compile_threshold(Some(0));
            let stop = tile.run(options.budget);
            vector_iterations = tile.activity().vector_iterations;
            Ok(stop)
        })?;
        Ok(tally.profile(self, outputs, fresh.module(), vector_iterations))
    }

    /// Times launches of the whole vertex, with its data already in the tile. Whatever the vertex
    /// changes, other than its `Output` fields, is put back before each launch, off the clock.
    pub fn bench(&self, bindings: &Bindings, options: &RunOptions) -> Result<Timings> {
        Timings::measure(self, bindings, options)
    }

    /// Runs another entry of the module, and gives this one so that each of its runs starts on the
    /// tile that the other leaves. The other may itself come after a third.
    ///
    /// Its buffers go above the other's, which it may still use. The weights, the random streams and
    /// the flags go on from where they were, whatever seed and flags later options give.
    pub fn after(
        mut self,
        earlier: &Entry,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<Entry> {
        if !std::ptr::eq(self.module().program(), earlier.module().program()) {
            return Err(Error::Entry(format!("{earlier} is in another module than {self}")));
        }
        self.history = Some(Trial::launch(earlier, bindings, options)?.record(earlier)?.into());
        Ok(self)
    }

    /// Runs the vertex with its buffers as close together as its class allows, as Poplar may put them.
    fn missing_constraint(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<Option<Finding>> {
        // A function has no class to keep its buffers apart. That is up to its caller.
        if self.banks()? == Banks::Shared || self.is_function() {
            return Ok(None);
        }
        let mut tile = self.tile(options)?;
        let vertex = self.bind_closely(&mut tile, bindings)?;
        vertex.launch_on(&mut tile)?;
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
        let mut trial = Trial::launch(self, bindings, options)?;
        let stop = drive(&mut trial.tile, trial.guard.regions(), watch);
        trial.finish(self, stop, Some(bindings), watch)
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
