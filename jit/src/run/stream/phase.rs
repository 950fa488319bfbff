//! One vertex, run on chunk after chunk.
//!
//! Copies to and from a tile take longer than most element-wise loops do. So once a phase is hot, the
//! loop that a tile ran is [recorded](Map), and runs on the caller's arrays from then on. That rests on
//! what every bundled codelet with inputs promises: each result is one function of the elements at its
//! place, unless it draws random numbers.

use super::Stream;
use crate::machine::Engine;
use crate::run::loaded::LoadedTile;
use crate::run::signature::Arguments;
use crate::vertex::{Binding, DEFAULT_BUDGET};
use crate::{Array, Bindings, Entry, Result, RunOptions};
use ipujit_engine::Map;
use ipujit_host::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An array earns this much credit for compiling in advance, so that one whole chunk pays for a cast.
const BUNDLES_PER_ELEMENT: u64 = 128;
/// The copies of this many elements take about as long as making a map does.
const HOT_ELEMENTS: usize = 1 << 19;
/// And a launch takes as long as the copies of this many.
const ELEMENTS_PER_LAUNCH: usize = 1 << 12;

/// What may be kept from one chunk to the next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reuse {
    /// The code can see what an earlier launch left behind.
    Nothing,
    /// Only the data needs to be replaced, unless binding has to check it.
    Vertex,
}

/// A vertex, with the values that are the same for each chunk.
pub(crate) struct Phase {
    pub entry: Entry,
    pub fixed: Bindings<'static>,
    reuse: Reuse,
    /// The elements of its runs so far, the present one included.
    heat: usize,
    /// Set once it is known whether there is one.
    pub(super) map: OnceLock<Option<Map>>,
}

/// What a phase needs of the run that it is in.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub options: &'a RunOptions,
    pub seed: u64,
    /// Set if it draws a random number.
    pub has_drawn: &'a AtomicBool,
}

impl Phase {
    pub fn new(entry: Entry, fixed: Bindings<'static>, reuse: Reuse) -> Phase {
        Phase { entry, fixed, reuse, heat: 0, map: OnceLock::new() }
    }

    /// Counts a run that is about to start. One that has whole chunks is compiled at once.
    pub(super) fn expect(&mut self, elements: usize, has_whole_chunk: bool) {
        self.heat = self.heat.saturating_add(elements).saturating_add(ELEMENTS_PER_LAUNCH);
        if has_whole_chunk && self.map.get().is_none_or(Option::is_none) {
            let bundles = (elements as u64).saturating_mul(BUNDLES_PER_ELEMENT);
            self.entry.module().cache().expect(bundles);
        }
    }

    /// Fills `room` with the output for these arguments. `place` keeps its thread's tile.
    pub(super) fn run_into(
        &self,
        place: &mut Option<LoadedTile>,
        arguments: Arguments,
        launch: Launch,
        room: &mut [u8],
    ) -> Result<()> {
        if let Some(Some(map)) = self.map.get()
            && map.run(&inputs(arguments), room)
        {
            return Ok(());
        }
        let loaded = self.load(place, arguments, launch.options)?;
        let records = self.map.get().is_none() && self.deserves_map(loaded, launch.options);
        if records {
            start_recording(loaded, arguments)?;
        }
        let status = self.launch(loaded, launch);
        let found = if records { loaded.tile.local.take_map() } else { None };
        status?;
        room.copy_from_slice(loaded.vertex.read(&loaded.tile, Stream::OUTPUT)?.bytes());
        if let Some(map) = found {
            self.map.get_or_init(|| map.ok());
        }
        Ok(())
    }

    /// The output for these arguments, where it lies on the tile.
    pub(super) fn run<'t>(
        &self,
        place: &'t mut Option<LoadedTile>,
        arguments: Arguments,
        launch: Launch,
    ) -> Result<Array<'t>> {
        let loaded = self.load(place, arguments, launch.options)?;
        self.launch(loaded, launch)?;
        loaded.vertex.read(&loaded.tile, Stream::OUTPUT)
    }

    /// A map checks no precondition, counts no budget and is compared with nothing.
    fn deserves_map(
        &self,
        LoadedTile { tile, vertex, .. }: &LoadedTile,
        options: &RunOptions,
    ) -> bool {
        let is_plain_run =
            options.engine == Engine::Jit && !options.verify && options.budget >= DEFAULT_BUDGET;
        let is_hot = self.heat >= HOT_ELEMENTS || tile.compile_threshold == Some(0);
        is_hot && is_plain_run && self.entry.is_bundled() && !vertex.has_preconditions
    }

    fn launch(&self, loaded: &mut LoadedTile, launch: Launch) -> Result<()> {
        let Launch { options, seed, has_drawn } = launch;
        let status = loaded.run_whole(options, seed);
        if !has_drawn.load(Relaxed) && self.entry.has_used_seed(&mut loaded.tile, seed) {
            has_drawn.store(true, Relaxed);
        }
        status
    }

    /// Puts a chunk on a tile, keeping what it can of the last.
    fn load<'s>(
        &self,
        place: &'s mut Option<LoadedTile>,
        arguments: Arguments,
        options: &RunOptions,
    ) -> Result<&'s mut LoadedTile> {
        place.take_if(|_| self.reuse == Reuse::Nothing);
        if place.as_ref().is_some_and(|last| last.fits(arguments)) {
            let last = place.as_mut().expect("it fits");
            return last.refill(arguments).map(|()| last);
        }
        let fixed = self.fixed.0.iter().map(|(name, value)| (&**name, value.view()));
        let bindings =
            fixed.chain(arguments.iter().map(|(name, value)| (*name, value.view()))).collect();
        let loaded = LoadedTile::bind(place.take(), &self.entry, arguments, &bindings, options)?;
        Ok(place.insert(loaded))
    }
}

fn inputs<'a>(arguments: Arguments<'a>) -> Vec<&'a [u8]> {
    let bytes = |(_, value): &'a (&str, Binding)| match value {
        Binding::Data(array) => Some(array.bytes()),
        _ => None,
    };
    arguments.iter().filter_map(bytes).collect()
}

/// The arguments are the output's shape, and then the inputs.
fn start_recording(
    LoadedTile { tile, vertex, .. }: &mut LoadedTile,
    arguments: Arguments,
) -> Result<()> {
    let mut arrays = Vec::new();
    for (name, _) in arguments {
        match vertex.addresses(name)? {
            [array] => arrays.push(array.clone()),
            _ => return Ok(()),
        }
    }
    tile.local.record_map(arrays);
    Ok(())
}
