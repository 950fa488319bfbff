//! How to run a vertex.

use crate::machine::{Engine, FpControl};
use crate::{Error, Module, Result, Stop, Tile};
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
        RunOptions {
            engine: Engine::default(),
            verify: false,
            seed: None,
            fp_control: FpControl::default(),
            budget: DEFAULT_BUDGET,
        }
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

    /// Fails if these give a seed or flags other than `tile` does. A vertex that is bound on a tile
    /// runs with the tile's, and would ignore those of a kernel.
    pub fn check_against(&self, tile: &RunOptions) -> Result<()> {
        let theirs = tile.seed.unwrap_or(0);
        let clash = match self.seed {
            Some(ours) if ours != theirs => {
                format!("the kernel has the seed {ours}, and the tile has {theirs}")
            }
            _ if ![FpControl::default(), tile.fp_control].contains(&self.fp_control) => {
                "the kernel has other floating-point flags than the tile".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::Value(format!("{clash}; a vertex runs with its tile's, so set them there")))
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
            stop if options.verify && self.activity().native_calls == 0 => {
                match crate::why_no_jit() {
                    Some(why) => Err(Error::Value(format!("there is no JIT to verify: {why}"))),
                    None => Ok(stop),
                }
            }
            stop => Ok(stop),
        }
    }
}
