//! Rounding whole arrays to Gfloat16 formats.

mod noise;
mod options;
mod poplibs;

pub use noise::{Density, Noise};
pub use options::{CastOptions, Overflow, Rounding};

use super::bundled::BundledFile;
use crate::machine::CpuLevel;
use crate::run::Progress;
use crate::run::stream::{InputFile, Phase, Reuse};
use crate::{Array, Bindings, ElementType, Error, Result, RunOptions, Stream};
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
    /// The rounded values, in the input's shape.
    pub array: Array<'static>,
    /// The seed that repeats a stochastic cast. Other modes have none.
    pub seed: Option<u64>,
}

/// Rounds an array of halves or floats. [`Caster`] has more ways to do it.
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
    Caster::lend(options, array.len(), |caster| caster.cast(array))?
}

/// A cast that keeps its tiles from one array to the next.
pub struct Caster {
    options: CastOptions,
    noise: Option<Distribution>,
    cpu_limit: Option<CpuLevel>,
    /// For halves, and for floats.
    streams: [Option<Stream>; 2],
}

impl Caster {
    /// Checks the options.
    pub fn new(options: &CastOptions) -> Result<Caster> {
        Ok(Caster {
            noise: in_default_float_mode(|| options.check())?,
            options: options.clone(),
            cpu_limit: None,
            streams: [None, None],
        })
    }

    /// The same cast, using no CPU features beyond `limit`. Results are the same at every level.
    pub fn limited_to(self, limit: CpuLevel) -> Caster {
        Caster { cpu_limit: Some(limit), streams: [None, None], ..self }
    }

    /// Lends a caster for an array of this many elements. Each thread keeps its last one, so that
    /// a caller with nowhere to keep one does not pay for new tiles on each small array.
    pub fn lend<T>(
        options: &CastOptions,
        length: usize,
        work: impl FnOnce(&mut Caster) -> T,
    ) -> Result<T> {
        /// Beyond this many elements, there may be a tile for each core to keep.
        const SMALL: usize = 1 << 18;
        thread_local! {
            static LAST: Cell<Option<Box<Caster>>> = const { Cell::new(None) };
        }
        if length > SMALL && options.threads != 1 || options.poplibs.is_some() {
            return Ok(work(&mut Caster::new(options)?));
        }
        let reseeded = |mut last: Box<Caster>| {
            last.set_seed(options.seed);
            (last.options == *options).then_some(last)
        };
        let new = || Caster::new(options).map(Box::new);
        // A thread that is ending keeps none.
        let last = LAST.try_with(Cell::take).unwrap_or_default();
        let mut caster = last.and_then(reseeded).map_or_else(new, Ok)?;
        let result = work(&mut caster);
        let _ = LAST.try_with(|last| last.set(Some(caster)));
        Ok(result)
    }

    /// Sets the seed of later casts. With `None`, each draws a fresh one.
    pub fn set_seed(&mut self, seed: Option<u64>) {
        self.options.seed = seed;
    }

    /// The type that an input of this type gives: its own, or float if half cannot hold the format.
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
        slot(element)
            .map_err(|error| Error::Value(format!("{}: {error}", input.path.display())))?;
        let (stream, seed) = self.seeded_stream(element)?;
        stream.run_opened(vec![(IN, input)], output.as_ref(), progress).map(|()| seed)
    }

    fn seeded_stream(&mut self, input: ElementType) -> Result<(&mut Stream, Option<u64>)> {
        let stochastic = self.options.rounding == Rounding::Stochastic;
        let seed = stochastic.then(|| self.options.seed.unwrap_or_else(fresh_seed));
        let stream = self.stream(input)?;
        stream.set_seed(seed.unwrap_or_default());
        Ok((stream, seed))
    }

    fn stream(&mut self, input: ElementType) -> Result<&mut Stream> {
        let Caster { options, noise, cpu_limit, streams } = self;
        match &mut streams[slot(input)?] {
            Some(stream) => Ok(stream),
            empty => {
                let phases = || -> Result<_> {
                    Ok(match &options.poplibs {
                        Some(root) => (poplibs::phase(root, options, noise.as_ref(), input)?, None),
                        None => (
                            rounding_phase(options, input)?,
                            noise.as_ref().map(noise_phase).transpose()?,
                        ),
                    })
                };
                let (mut main, mut noise) = in_default_float_mode(phases)?;
                if let Some(limit) = *cpu_limit {
                    for phase in noise.iter_mut().chain([&mut main]) {
                        phase.entry = phase.entry.limited_to(limit);
                    }
                }
                let stream =
                    empty.insert(Stream::of_phases(main, noise, &[IN], RunOptions::default())?);
                stream.set_threads(options.threads);
                Ok(stream)
            }
        }
    }
}

fn slot(input: ElementType) -> Result<usize> {
    [ElementType::F16, ElementType::F32].iter().position(|&element| element == input).ok_or_else(|| {
        Error::Value(format!("the array holds {input}; expected float16 or float32, which NumPy's `astype` can make"))
    })
}

fn rounding_phase(options: &CastOptions, input: ElementType) -> Result<Phase> {
    let format = options.format;
    let output = if format.fits_half() { input } else { ElementType::F32 };
    let types = format!("{}, {}", input.cpp_name(), output.cpp_name());
    let name = match (options.rounding, options.noise) {
        (Rounding::Stochastic, None) => format!("CastToGfloat16Sr<{types}>"),
        (Rounding::Stochastic, Some(_)) => format!("CastToGfloat16WithNoise<{types}>"),
        (mode, _) => format!("CastToGfloat16<{types}, {}>", mode.name().to_uppercase()),
    };
    let mut fixed = Bindings::new()
        .set("exponentBits", format.exponent_bits)
        .set("mantissaBits", format.mantissa_bits)
        .set("bias", format.bias)
        .set("denormals", format.denormals)
        .set("infinities", format.infinities)
        .set("nanOnOverflow", options.overflow == Overflow::Nan);
    if let Some(bits) = options.random_bits {
        fixed = fixed.set("randomBits", bits);
    }
    Ok(Phase { entry: BundledFile::Gfloat.entry(&name)?, fixed, reuse: Reuse::Vertex })
}

fn noise_phase(noise: &Distribution) -> Result<Phase> {
    let (name, fields) = noise.codelet();
    let fixed =
        fields.into_iter().fold(Bindings::new(), |fixed, (field, value)| fixed.set(field, value));
    Ok(Phase { entry: BundledFile::Noise.entry(&name)?, fixed, reuse: Reuse::Vertex })
}
