//! Rounding whole arrays to low-precision formats.

mod noise;
mod options;
mod phases;
mod poplibs;

pub use noise::{Density, Noise};
pub use options::{CastOptions, Conversion, Rounding};

use crate::machine::CpuLevel;
use crate::run::Progress;
use crate::run::stream::{InputFile, Phases};
use crate::{Array, ElementType, Error, Format, Result, RunOptions, Stream};
use ipujit_host::{fresh_seed, in_default_float_mode};
use noise::Distribution;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::path::Path;

/// The field that every cast vertex reads.
const IN: &str = "in";

/// What a cast gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cast {
    /// The rounded values, or their codes, in the input's shape.
    pub array: Array<'static>,
    /// The seed that repeats a stochastic cast. Other modes have none.
    pub seed: Option<u64>,
}

/// Rounds an array of floats of any width, or of integers. [`Caster`] has more ways to do it.
///
/// ```
/// use ipujit::{CastOptions, cast};
///
/// let rounded = cast(&[1.1f32, -0.0, 1000.0], &CastOptions::new("1-4-3".parse()?))?;
/// assert_eq!(rounded.array.to_vec::<f32>()?, [1.125, -0.0, 240.0]);
/// # Ok::<(), ipujit::Error>(())
/// ```
pub fn cast<'a>(array: impl Into<Array<'a>>, options: &CastOptions) -> Result<Cast> {
    let array = array.into();
    Caster::lend(options, |caster| caster.cast(array))?
}

/// Rounds as [`cast`] does, and gives the format's codes.
///
/// ```
/// use ipujit::{CastOptions, decode, encode};
///
/// let format = "e4m3fn".parse()?;
/// let codes = encode(&[1.1f32, -448.0], &CastOptions::new(format))?.array;
/// assert_eq!(codes.to_vec::<u8>()?, [0x39, 0xFE]);
/// assert_eq!(decode(codes, format)?.to_vec::<f32>()?, [1.125, -448.0]);
/// # Ok::<(), ipujit::Error>(())
/// ```
pub fn encode<'a>(array: impl Into<Array<'a>>, options: &CastOptions) -> Result<Cast> {
    cast(array, &CastOptions { conversion: Conversion::Encode, ..options.clone() })
}

/// The values of a format's codes, as floats.
pub fn decode<'a>(codes: impl Into<Array<'a>>, format: Format) -> Result<Array<'static>> {
    let options = CastOptions { conversion: Conversion::Decode, ..CastOptions::new(format) };
    Ok(cast(codes, &options)?.array)
}

/// The seed for one of a series of casts, so that each has other noise and the whole repeats.
pub fn seed_of_call(seed: u64, call: u64) -> u64 {
    // SplitMix64, whose state is scrambled first so that no series is another with a delay.
    let scrambled = |mut bits: u64| {
        bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ bits >> 31
    };
    let steps = call.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    scrambled(scrambled(seed).wrapping_add(steps))
}

/// A cast that keeps its tiles from one array to the next.
pub struct Caster {
    options: CastOptions,
    noise: Option<Distribution>,
    cpu_limit: Option<CpuLevel>,
    /// One for each type of input so far.
    streams: Vec<(ElementType, Stream)>,
}

impl Caster {
    /// Checks the options.
    pub fn new(options: &CastOptions) -> Result<Caster> {
        Ok(Caster {
            noise: in_default_float_mode(|| options.check())?,
            options: options.clone(),
            cpu_limit: None,
            streams: Vec::new(),
        })
    }

    /// The same cast, using no CPU features beyond `limit`. Results are the same at every level.
    pub fn limited_to(self, limit: CpuLevel) -> Caster {
        Caster { cpu_limit: Some(limit), streams: Vec::new(), ..self }
    }

    /// Lends a caster. Each thread keeps its last few, so that a caller with nowhere to keep one
    /// does not pay for new tiles and code on each array.
    pub fn lend<T>(options: &CastOptions, work: impl FnOnce(&mut Caster) -> T) -> Result<T> {
        const KEPT: usize = 8;
        thread_local! {
            /// The latest is last.
            static RECENT: Cell<Vec<Caster>> = const { Cell::new(Vec::new()) };
        }
        if options.poplibs.is_some() {
            return Ok(work(&mut Caster::new(options)?));
        }
        // A thread that is ending keeps none.
        let mut recent = RECENT.try_with(Cell::take).unwrap_or_default();
        let is_alike = |caster: &mut Caster| {
            caster.set_seed(options.seed);
            caster.options == *options
        };
        let found = match recent.iter_mut().rposition(is_alike) {
            Some(index) => {
                recent[index..].rotate_left(1);
                Ok(())
            }
            None => Caster::new(options).map(|caster| recent.push(caster)),
        };
        recent.drain(..recent.len().saturating_sub(KEPT));
        let result = found.map(|()| {
            let caster = recent.last_mut().expect("it was found or made");
            let result = work(caster);
            caster.streams.iter_mut().for_each(|(_, stream)| stream.shrink());
            result
        });
        let _ = RECENT.try_with(|place| place.set(recent));
        result
    }

    /// Sets the seed of later casts. With `None`, each draws a fresh one.
    pub fn set_seed(&mut self, seed: Option<u64>) {
        self.options.seed = seed;
    }

    /// The type that an input of this type gives. Values keep their type, but come as floats from
    /// integers, and from any type that cannot hold the format.
    pub fn output_type(&mut self, input: ElementType) -> Result<ElementType> {
        Ok(self.stream(input)?.output_type())
    }

    /// Rounds an array.
    pub fn cast<'a>(&mut self, array: impl Into<Array<'a>>) -> Result<Cast> {
        let array = array.into();
        let (stream, seed) = self.seeded_stream(array.element())?;
        Ok(Cast { array: stream.run(&[(IN, array)])?, seed })
    }

    /// Rounds an array into the bytes of as many elements of [`Caster::output_type`], and gives
    /// the seed if there is one. If `progress` breaks, the cast is cancelled.
    pub fn cast_into<'a>(
        &mut self,
        array: impl Into<Array<'a>>,
        output: &mut [u8],
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Option<u64>> {
        let array = array.into();
        let (stream, seed) = self.seeded_stream(array.element())?;
        stream.run_into(&[(IN, array)], output, progress).map(|()| seed)
    }

    /// The same, over the bytes of an array of this type, whose elements must be as wide as the
    /// output's. If it fails or is cancelled, some may have been replaced.
    pub fn cast_in_place(
        &mut self,
        element: ElementType,
        bytes: &mut [u8],
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Option<u64>> {
        let (stream, seed) = self.seeded_stream(element)?;
        stream.run_in_place(bytes, progress).map(|()| seed)
    }

    /// The same, from one .npy file to another, a little at a time. The output appears whole or
    /// not at all, and may have the input's path.
    pub fn cast_file(
        &mut self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Option<u64>> {
        let input = InputFile::open(input.as_ref())?;
        let element = input.header.element;
        let (stream, seed) = self.seeded_stream(element).map_err(|error| match error {
            Error::Value(why) => Error::Value(format!("{}: {why}", input.path.display())),
            other => other,
        })?;
        stream.run_opened(vec![(IN, input)], output.as_ref(), progress).map(|()| seed)
    }

    fn seeded_stream(&mut self, input: ElementType) -> Result<(&mut Stream, Option<u64>)> {
        let stochastic = self.options.rounding.is_stochastic();
        let seed = stochastic.then(|| self.options.seed.unwrap_or_else(fresh_seed));
        let stream = self.stream(input)?;
        stream.set_seed(seed.unwrap_or_default());
        Ok((stream, seed))
    }

    fn stream(&mut self, input: ElementType) -> Result<&mut Stream> {
        if let Some(index) = self.streams.iter().position(|&(element, _)| element == input) {
            return Ok(&mut self.streams[index].1);
        }
        let (options, noise) = (&self.options, self.noise.as_ref());
        let mut phases = in_default_float_mode(|| match &options.poplibs {
            Some(root) => poplibs::phase(root, options, noise, input).map(Phases::of),
            None => phases::of(options, noise, input),
        })?;
        if let Some(limit) = self.cpu_limit {
            phases.iter_mut().for_each(|phase| phase.entry = phase.entry.limited_to(limit));
        }
        let mut stream = Stream::of_phases(phases, &[IN], RunOptions::default())?;
        stream.set_threads(options.threads);
        Ok(&mut self.streams.push_mut((input, stream)).1)
    }
}
