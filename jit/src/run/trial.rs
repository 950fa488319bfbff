//! One run on a new tile, and the checks that follow it.

use crate::tools::{Guard, Outcome, Proof, Reruns};
use crate::vertex::{BoundVertex, Field, Outputs, Watcher};
use crate::{Bindings, Entry, Error, Result, RunOptions, Stop, Tile};
use ipujit_vertex::Arrangement;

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
        Trial::arranged(entry, bindings, options.seeded(), Arrangement::Gapped)
    }

    fn arranged(
        entry: &Entry,
        bindings: &Bindings,
        options: RunOptions,
        arrangement: Arrangement,
    ) -> Result<Trial> {
        let mut tile = options.tile(entry.module());
        let vertex = entry.bind_arranged(&mut tile, bindings, arrangement)?;
        let guard = Guard::new(&mut tile, &vertex);
        tile.launch(vertex.launch());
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

    fn check_stores(&mut self) -> Result<()> {
        let Some(stray) = self.guard.stray(&self.tile) else { return Ok(()) };
        self.guard.restore(&mut self.tile);
        self.tile.launch(self.vertex.launch());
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
        let (flags, has_gaps) = (self.options.fp_control, self.vertex.has_gaps);
        if has_gaps { self.reruns(watch).prove(flags, varies) } else { Ok(Proof::Nothing) }
    }

    fn reruns<'a>(&'a mut self, watch: Watcher<'a>) -> Reruns<'a> {
        let first = (self.instructions, self.options.fp_control);
        Reruns::new(&mut self.tile, &self.vertex, &self.guard, first, watch)
    }
}
