//! What is run on each chunk, and the tiles that one thread runs it on.

use super::integers;
use super::phase::{Launch, Phase};
use crate::run::loaded::LoadedTile;
use crate::vertex::{Binding, Direction};
use crate::{Array, ElementType, Entry, Error, Result, RunOptions};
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
    pub phases: Phases,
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

    /// Gets ready for a run of this many elements, and chooses its seed.
    pub fn start(&mut self, elements: usize) {
        self.phases.iter_mut().for_each(|phase| phase.expect(elements, elements >= self.chunk));
        (self.seed, self.has_drawn) = (self.options.draw_seed(), false.into());
    }

    pub fn last_seed(&self) -> Option<u64> {
        self.has_drawn.load(Relaxed).then_some(self.seed)
    }

    pub fn entry(&self) -> &Entry {
        &self.phases.main.entry
    }

    /// Runs the chunk that starts at element `first`.
    pub fn run(
        &self,
        lane: &mut Lane,
        first: usize,
        data: &[&[u8]],
        room: &mut [u8],
    ) -> Result<()> {
        // The factor is odd, so every chunk has another seed; and it is large, so that nearby seeds
        // have no chunk in common. A tile scrambles its seed.
        let spread = ((first / self.chunk) as u64).wrapping_mul(0xD1B5_4A32_D192_ED03);
        let seed = self.seed.wrapping_add(spread);
        let launch = Launch { options: &self.options, seed, has_drawn: &self.has_drawn };
        self.run_phases(lane, data, launch, room).map_err(|error| match error {
            Error::Element { field, index, problem } => {
                Error::Element { field, index: first + index, problem }
            }
            other => other.with_seed(self.last_seed()),
        })
    }

    fn run_phases(
        &self,
        lane: &mut Lane,
        data: &[&[u8]],
        launch: Launch,
        room: &mut [u8],
    ) -> Result<()> {
        let Phases { integers, noise, main, last } = &self.phases;
        let count = room.len() / self.output.size();
        let shape = || (OUT, Binding::Shape(count.into()));
        let mut arguments = Vec::with_capacity(data.len() + 2);
        arguments.push(shape());
        for ((name, element), &bytes) in self.inputs.iter().zip(data) {
            let array = Array::from_bytes(*element, count, bytes)?;
            let array = if integers.is_some() { integers::as_doubles(&array)? } else { array };
            arguments.push((name, Binding::Data(array)));
        }
        if let Some(phase) = noise {
            arguments.push((NOISE, Binding::Data(phase.run(&mut lane.noise, &[shape()], launch)?)));
        }
        let Some(last) = last else {
            return main.run_into(&mut lane.main, &arguments, launch, room);
        };
        let element = main.entry.runnable_class()?.field(OUT)?.element;
        lane.between.resize(count * element.size(), 0);
        main.run_into(&mut lane.main, &arguments, launch, &mut lane.between)?;
        let values = Binding::Data(Array::from_bytes(element, count, &lane.between)?);
        last.run_into(&mut lane.last, &[shape(), (IN, values)], launch, room)
    }
}

/// One thread's tiles, which are made when they are first needed.
#[derive(Default)]
pub(super) struct Lane {
    noise: Option<LoadedTile>,
    main: Option<LoadedTile>,
    /// What the main phase gives the last.
    between: Vec<u8>,
    last: Option<LoadedTile>,
}
