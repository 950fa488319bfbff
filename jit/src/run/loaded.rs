//! A tile that keeps its vertex from one launch to the next.

use super::signature::{Arguments, Signature};
use crate::vertex::{Binding, BoundVertex};
use crate::{Bindings, Entry, Result, RunOptions, Tile};
use std::ops::ControlFlow;

/// A tile with a vertex bound on it.
pub(super) struct LoadedTile {
    pub tile: Tile,
    pub vertex: BoundVertex,
    /// The arguments that it was bound with, if the vertex can serve others like them.
    pub signature: Option<Signature>,
}

impl LoadedTile {
    /// Binds a bundled codelet, on the last tile if there is one. `bindings` are the arguments,
    /// with any others that never change.
    pub fn bind(
        last: Option<LoadedTile>,
        entry: &Entry,
        arguments: Arguments,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<LoadedTile> {
        let mut tile = last.map_or_else(|| options.tile(entry.module()), |last| last.tile);
        let vertex = entry.bind(&mut tile, bindings)?;
        let signature = Signature::of(vertex.class(), arguments.iter())?;
        let lasts = !vertex.has_preconditions && !signature.has_written_number(vertex.class());
        Ok(LoadedTile { tile, vertex, signature: lasts.then_some(signature) })
    }

    /// Whether these arguments differ from the last only in ways that the signature allows.
    #[inline]
    pub fn fits(&self, arguments: Arguments) -> bool {
        self.signature.as_ref().is_some_and(|it| it.fits(self.vertex.class(), arguments.iter()))
    }

    /// Copies in the values of arguments that [fit](LoadedTile::fits).
    #[inline]
    pub fn refill(&mut self, arguments: Arguments) -> Result<()> {
        let fields = self.signature.iter().flat_map(Signature::fields);
        for ((index, may_differ), (_, value)) in fields.zip(arguments) {
            match value {
                Binding::Data(array) => self.vertex.refill(&mut self.tile, index, array.bytes())?,
                &Binding::Number(number) if may_differ => {
                    self.vertex.refill_number(&mut self.tile, index, number)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Runs the vertex to its end with no pause, after which its loop would be compiled again.
    pub fn run_whole(&mut self, options: &RunOptions, seed: u64) -> Result<()> {
        self.tile.seed(seed);
        let run = if options.verify { BoundVertex::verify } else { BoundVertex::run };
        run(&self.vertex, &mut self.tile, options.budget).map(drop)
    }

    /// The same, asking `watch` now and then whether to go on.
    #[inline]
    pub fn run(
        &mut self,
        options: &RunOptions,
        seed: u64,
        watch: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<()> {
        self.tile.seed(seed);
        self.vertex.launch_on(&mut self.tile)?;
        let stop = self.tile.run_as(options, watch)?;
        self.vertex.exit_status(&self.tile, stop).map(drop)
    }
}
