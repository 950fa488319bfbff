//! What is run on each chunk, and the tiles that one thread runs it on.

use super::integers;
use crate::run::loaded::LoadedTile;
use crate::run::signature::Arguments;
use crate::vertex::{Binding, Direction};
use crate::{Array, Bindings, ElementType, Entry, Error, Result, RunOptions};
use std::ops::ControlFlow::Continue;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const OUT: &str = super::Stream::OUTPUT;
/// The input that a noise phase feeds.
const NOISE: &str = "noise";
/// The input of a last phase.
const IN: &str = "in";
/// The most elements in a chunk. A seed's results depend on it.
const MAX_CHUNK: usize = 1 << 15;
/// What a chunk's arrays may take of a tile, which leaves room for any program that is streamed.
const CHUNK_BYTES: usize = 1 << 19;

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
    pub reuse: Reuse,
}

/// What is done to each chunk, in order.
pub(crate) struct Phases {
    /// The type of the caller's one array, if that is of integers and the main phase takes doubles.
    pub integers: Option<ElementType>,
    /// If the main phase takes noise.
    pub noise: Option<Phase>,
    pub main: Phase,
    /// It takes the main phase's output.
    pub last: Option<Phase>,
}

impl Phases {
    pub fn of(main: Phase) -> Phases {
        Phases { integers: None, noise: None, main, last: None }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Phase> {
        self.noise.iter_mut().chain([&mut self.main]).chain(&mut self.last)
    }
}

pub(super) struct Pipeline {
    phases: Phases,
    /// The arrays that the caller gives.
    pub inputs: Vec<(String, ElementType)>,
    pub output: ElementType,
    /// The number of elements in each chunk but the last.
    pub chunk: usize,
    pub options: RunOptions,
    /// That of the present run.
    seed: u64,
    /// Whether the present run has drawn a random number.
    has_drawn: AtomicBool,
}

impl Pipeline {
    /// `inputs` names the fields that are split into chunks.
    pub fn new(phases: Phases, inputs: &[&str], options: RunOptions) -> Result<Pipeline> {
        let class = phases.main.entry.runnable_class()?;
        let typed = |&name: &&str| {
            Ok((name.to_owned(), phases.integers.unwrap_or(class.field(name)?.element)))
        };
        let inputs = inputs.iter().map(typed).collect::<Result<_>>()?;
        let arrays = class.fields().iter().filter(|field| field.direction != Direction::State);
        let bytes: usize = arrays.map(|field| field.element.size()).sum();
        let chunk = MAX_CHUNK.min(CHUNK_BYTES / bytes.next_power_of_two());
        let last = phases.last.as_ref().unwrap_or(&phases.main).entry.runnable_class()?;
        let (output, has_drawn) = (last.field(OUT)?.element, false.into());
        Ok(Pipeline { output, phases, inputs, chunk, options, seed: 0, has_drawn })
    }

    /// Counts work that is to come towards compiling each phase.
    pub fn expect(&mut self, bundles: u64) {
        self.phases.iter_mut().for_each(|phase| phase.entry.module().cache().expect(bundles));
    }

    /// Chooses the seed of a run.
    pub fn start(&mut self) {
        (self.seed, self.has_drawn) = (self.options.draw_seed(), false.into());
    }

    pub fn last_seed(&self) -> Option<u64> {
        self.has_drawn.load(Relaxed).then_some(self.seed)
    }

    pub fn entry(&self) -> &Entry {
        &self.phases.main.entry
    }

    /// Runs the chunk that starts at element `first`, and gives the bytes of its output.
    pub fn run<'l>(
        &self,
        lane: &'l mut Lane,
        first: usize,
        count: usize,
        data: &[&[u8]],
    ) -> Result<Array<'l>> {
        // The factor is odd, so every chunk has another seed; and it is large, so that nearby seeds
        // have no chunk in common. A tile scrambles its seed.
        let spread = ((first / self.chunk) as u64).wrapping_mul(0xD1B5_4A32_D192_ED03);
        let seed = self.seed.wrapping_add(spread);
        self.run_phases(lane, count, data, seed).map_err(|error| match error {
            Error::Element { field, index, problem } => {
                Error::Element { field, index: first + index, problem }
            }
            other => other.with_seed(self.last_seed()),
        })
    }

    fn run_phases<'l>(
        &self,
        lane: &'l mut Lane,
        count: usize,
        data: &[&[u8]],
        seed: u64,
    ) -> Result<Array<'l>> {
        let Phases { integers, noise, main, last } = &self.phases;
        let shape = || (OUT, Binding::Shape(count.into()));
        let mut arguments = Vec::with_capacity(data.len() + 2);
        arguments.push(shape());
        for ((name, element), &bytes) in self.inputs.iter().zip(data) {
            let array = Array::from_bytes(*element, count, bytes)?;
            let array = if integers.is_some() { integers::as_doubles(&array)? } else { array };
            arguments.push((name, Binding::Data(array)));
        }
        if let Some(phase) = noise {
            let noise = self.run_phase(phase, &mut lane.noise, &[shape()], seed)?;
            arguments.push((NOISE, Binding::Data(noise)));
        }
        let output = self.run_phase(main, &mut lane.main, &arguments, seed)?;
        let Some(phase) = last else { return Ok(output) };
        self.run_phase(phase, &mut lane.last, &[shape(), (IN, Binding::Data(output))], seed)
    }

    fn run_phase<'s>(
        &self,
        phase: &Phase,
        place: &'s mut Option<LoadedTile>,
        arguments: Arguments,
        seed: u64,
    ) -> Result<Array<'s>> {
        let loaded = phase.load(place, arguments, &self.options)?;
        let status = loaded.run(&self.options, seed, |_| Continue(()));
        if !self.has_drawn.load(Relaxed) && phase.entry.has_used_seed(&mut loaded.tile, seed) {
            self.has_drawn.store(true, Relaxed);
        }
        status?;
        loaded.vertex.read(&loaded.tile, OUT)
    }
}

/// One thread's tiles, which are made when they are first needed.
#[derive(Default)]
pub(super) struct Lane {
    main: Option<LoadedTile>,
    noise: Option<LoadedTile>,
    last: Option<LoadedTile>,
}

impl Phase {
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
