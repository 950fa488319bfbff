//! One run on a tile of its own, and the checks that follow it.

use crate::tools::{Guard, Outcome, Proof, Reruns};
use crate::vertex::{BoundVertex, Field, History, Outputs, Watcher};
use crate::{Bindings, ContextId, Entry, Error, Result, RunOptions, Stop, Tile};
use ipujit_vertex::Arrangement;
use std::ops::ControlFlow;

/// A vertex that has been launched on a tile of its own.
pub(super) struct Trial {
    pub tile: Tile,
    pub vertex: BoundVertex,
    pub guard: Guard,
    /// With a seed.
    options: RunOptions,
    /// How many the first run took, once it has ended.
    pub instructions: u64,
}

impl Trial {
    pub fn launch(entry: &Entry, bindings: &Bindings, options: &RunOptions) -> Result<Trial> {
        let options =
            entry.history.as_ref().map_or_else(|| options.seeded(), |it| it.options(options));
        Trial::arranged(entry, bindings, options, Arrangement::Gapped)
    }

    fn arranged(
        entry: &Entry,
        bindings: &Bindings,
        options: RunOptions,
        arrangement: Arrangement,
    ) -> Result<Trial> {
        let mut tile = entry.tile(&options)?;
        let vertex = entry.bind_arranged(&mut tile, bindings, arrangement)?;
        let guard = Guard::new(&mut tile, &vertex);
        vertex.launch_on(&mut tile)?;
        Ok(Trial { tile, vertex, guard, options, instructions: 0 })
    }

    /// The outputs of a run that has stopped, unless it wrote memory that is not its own. Given the
    /// bindings that it was launched with, it also fails if the outputs depend on any.
    pub fn finish(
        &mut self,
        entry: &Entry,
        stop: Result<Stop>,
        bindings: Option<&Bindings>,
        watch: Watcher,
    ) -> Result<Outputs> {
        let (cycles, fallbacks) = (self.tile.cycles(), self.tile.activity().fallbacks);
        self.instructions = self.tile.instructions();
        let seed = self.options.seed.filter(|&seed| entry.has_used_seed(&mut self.tile, seed));
        let checked = stop.and_then(|stop| {
            let outcome = Outcome::of(&self.tile, &self.vertex, stop)?;
            self.check_stores()?;
            bindings.map_or(Ok(()), |it| self.check_loads(entry, it, &outcome, watch))?;
            Ok(outcome)
        });
        let Outcome { status, arrays } = checked.map_err(|error| error.with_seed(seed))?;
        let interpreted = if fallbacks > 0 { entry.interpreted()? } else { Vec::new() };
        Ok(Outputs { arrays, status, cycles, seed, interpreted })
    }

    /// Runs it, and adds it to the entry's history.
    pub fn record(mut self, entry: &Entry) -> Result<History> {
        let launched = self.tile.snapshot();
        let stop = self.tile.run_as(&self.options, |_| ControlFlow::Continue(()))?;
        self.vertex.exit_status(&self.tile, stop)?;
        self.check_stores()?;
        let mut runs = entry.history.as_ref().map(|it| it.runs.clone()).unwrap_or_default();
        self.vertex.earlier.clear();
        runs.push((self.vertex, launched));
        let fp_control = self.tile.state.context(ContextId::SUPERVISOR).fp_control();
        Ok(History { runs, end: self.tile.snapshot(), seed: self.options.seed, fp_control })
    }

    fn check_stores(&mut self) -> Result<()> {
        let Some(stray) = self.guard.stray(&self.tile) else { return Ok(()) };
        self.guard.restore(&mut self.tile);
        self.vertex.launch_on(&mut self.tile)?;
        Err(Error::Unsound(Box::new(self.guard.blame(&mut self.tile, stray))))
    }

    fn check_loads(
        &mut self,
        entry: &Entry,
        bindings: &Bindings,
        outcome: &Outcome,
        watch: Watcher,
    ) -> Result<()> {
        let (options, instructions) = (self.options, self.instructions);
        let mut reruns = self.reruns(watch);
        let untrapped = reruns.untrapped(options.fp_control)?;
        let expected = untrapped.as_ref().unwrap_or(outcome);
        reruns.check(expected)?;
        if !self.vertex.has_gaps
            && let Ok(reversed) = Trial::arranged(entry, bindings, options, Arrangement::Reversed)
        {
            Trial { instructions, ..reversed }.reruns(watch).check_reordered(expected)?;
        }
        Ok(())
    }

    /// What can be shown of a run that has finished, for any seed, and any elements in the fields
    /// that vary. This is slow.
    pub fn prove(&mut self, varies: impl Fn(&Field) -> bool, watch: Watcher) -> Result<Proof> {
        if !self.vertex.has_gaps || !self.vertex.earlier.is_empty() {
            return Ok(Proof::Nothing);
        }
        let flags = self.options.fp_control;
        self.reruns(watch).prove(flags, varies)
    }

    fn reruns<'a>(&'a mut self, watch: Watcher<'a>) -> Reruns<'a> {
        let first = (self.instructions, self.options.fp_control);
        Reruns::new(&mut self.tile, &self.vertex, &self.guard, first, watch)
    }
}
