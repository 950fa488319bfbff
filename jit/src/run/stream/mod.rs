//! Running an element-wise codelet on arrays of any size.
//!
//! Arrays are cut into chunks that fit a tile. A chunk's size and seed depend only on where it is
//! in the array, so it does not matter which thread takes it.

mod files;
mod integers;
mod phase;
mod pipeline;
mod slices;
#[cfg(test)]
mod tests;
mod threads;

pub(crate) use files::InputFile;
pub(crate) use phase::{Phase, Reuse};
pub(crate) use pipeline::Phases;
pub use threads::Progress;

use crate::array::npy::Header;
use crate::array::{Shape, write_whole};
use crate::{Array, Bindings, ElementType, Entry, Error, Result, RunOptions};
use files::Files;
use pipeline::{Lane, Pipeline};
use slices::{InPlace, Slices};
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

/// A bundled element-wise codelet, ready for any number of arrays of any size.
///
/// ```
/// use ipujit::{Array, Bindings, Module, Stream};
///
/// let entry = Module::bundled().entry("FloatToHalf<RZ>")?;
/// let mut stream = Stream::new(&entry, Bindings::new(), Default::default())?;
/// let halves = stream.run(&[("in", Array::from(&vec![1e6f32; 500_000]))])?;
/// assert!(halves.iter::<half::f16>()?.all(|half| half.to_f32() == 65504.0));
/// # Ok::<(), ipujit::Error>(())
/// ```
pub struct Stream {
    pipeline: Pipeline,
    lanes: Vec<Lane>,
    threads: usize,
}

impl Stream {
    /// The name of the one output that every such codelet has.
    pub const OUTPUT: &str = "out";

    /// `fixed` gives the fields that are not arrays. The budget in `options` is for each chunk.
    pub fn new(entry: &Entry, fixed: Bindings<'static>, options: RunOptions) -> Result<Stream> {
        let inputs = entry.streamed_inputs();
        if inputs.is_empty() {
            return Err(Error::Entry(format!(
                "{entry} is not a bundled element-wise codelet, so its data cannot be split over tiles"
            )));
        }
        let main = Phase::new(entry.clone(), fixed, Reuse::Vertex);
        Stream::of_phases(Phases::of(main), &inputs, options)
    }

    pub(crate) fn of_phases(
        phases: Phases,
        inputs: &[&str],
        options: RunOptions,
    ) -> Result<Stream> {
        Ok(Stream {
            pipeline: Pipeline::new(phases, inputs, options)?,
            lanes: Vec::new(),
            threads: 0,
        })
    }

    /// Sets the most threads to use. 0, the default, is one for each core.
    pub fn set_threads(&mut self, threads: usize) {
        self.threads = threads;
    }

    /// Frees the tiles of all threads but the caller's.
    pub(crate) fn shrink(&mut self) {
        self.lanes.truncate(1);
    }

    /// Sets the seed for later runs.
    pub fn set_seed(&mut self, seed: u64) {
        self.pipeline.options.seed = Some(seed);
    }

    /// The seed that repeats the last run, if that drew any random number.
    pub fn last_seed(&self) -> Option<u64> {
        self.pipeline.last_seed()
    }

    /// The type of the output's elements.
    pub fn output_type(&self) -> ElementType {
        self.pipeline.output
    }

    /// Runs on arrays of one shape, given by field name. The output has that shape too.
    pub fn run(&mut self, inputs: &[(&str, Array)]) -> Result<Array<'static>> {
        let (_, shape) = self.arrange_arrays(inputs)?;
        let mut output = slices::zeros(shape.elements() * self.output_type().size());
        self.run_into(inputs, &mut output, Progress::ignore)?;
        Array::from_bytes(self.output_type(), shape, output)
    }

    /// The same, into bytes that the caller has. If `progress` breaks, the run is cancelled.
    pub fn run_into(
        &mut self,
        inputs: &[(&str, Array)],
        output: &mut [u8],
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let (arrays, shape) = self.arrange_arrays(inputs)?;
        let (total, element) = (shape.elements(), self.output_type());
        if output.len() != total * element.size() {
            return Err(Error::Value(format!(
                "the output has {} bytes; expected {}, for {total} elements of {element}",
                output.len(),
                total * element.size()
            )));
        }
        let inputs = arrays.iter().map(|array| (array.bytes(), array.element().size())).collect();
        let slices = Slices { inputs, output: (output, element.size()) };
        threads::run(
            &mut self.pipeline,
            &mut self.lanes,
            self.threads,
            (slices, total),
            &mut progress,
        )
    }

    /// The same, for a stream of one input, whose bytes the output replaces.
    pub(crate) fn run_in_place(
        &mut self,
        bytes: &mut [u8],
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let ((_, input), output) = (self.pipeline.inputs[0].clone(), self.output_type());
        let total = bytes.len() / input.size();
        Array::from_bytes(input, total, &*bytes)?;
        if input.size() != output.size() {
            return Err(Error::Value(format!(
                "an array of {input} gives {output}, which cannot take its place"
            )));
        }
        let job = (InPlace(bytes, input.size()), total);
        threads::run(&mut self.pipeline, &mut self.lanes, self.threads, job, &mut progress)
    }

    /// The same, from .npy files to one that appears whole or not at all. It may be an input's.
    pub fn run_files(
        &mut self,
        inputs: &[(&str, &Path)],
        output: &Path,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let open = |&(name, path)| Ok((name, InputFile::open(path)?));
        self.run_opened(inputs.iter().map(open).collect::<Result<_>>()?, output, progress)
    }

    pub(crate) fn run_opened(
        &mut self,
        inputs: Vec<(&str, InputFile)>,
        output: &Path,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut files, shape) =
            self.arrange(inputs, |file| (file.header.element, file.header.shape()))?;
        // A lone input's order is kept. Several are matched up in C order.
        if files.len() > 1 {
            files = files.into_iter().map(InputFile::in_c_order).collect::<Result<_>>()?;
        }
        let header = &files[0].header;
        let (dimensions, is_fortran) = (header.dimensions.clone(), header.fortran_order);
        let written = write_whole(output, |writer| {
            Header::write(writer, self.output_type(), &dimensions, is_fortran)?;
            let job =
                (Files::new(files, (output, self.output_type().size()), writer), shape.elements());
            threads::run(&mut self.pipeline, &mut self.lanes, self.threads, job, &mut progress)
                .map_err(
                    |error| if is_fortran { error.placed_in_c_order(&dimensions) } else { error },
                )
                .map_err(io::Error::other)
        });
        written.map_err(|error| error.downcast().unwrap_or_else(Error::file(output)))
    }

    fn arrange_arrays<'i, 'a>(
        &self,
        inputs: &'i [(&str, Array<'a>)],
    ) -> Result<(Vec<&'i Array<'a>>, Shape)> {
        let named = inputs.iter().map(|(name, array)| (*name, array));
        self.arrange(named, |array| (array.element(), array.shape().clone()))
    }

    /// Checks the inputs' names, types and shapes, and puts them in the order of the fields.
    fn arrange<'n, T>(
        &self,
        inputs: impl IntoIterator<Item = (&'n str, T)>,
        describe: impl Fn(&T) -> (ElementType, Shape),
    ) -> Result<(Vec<T>, Shape)> {
        let fields = &self.pipeline.inputs;
        let refuse = |problem: String| {
            let names: Vec<&str> = fields.iter().map(|(name, _)| name.as_str()).collect();
            Error::Binding(format!(
                "{problem}; {} takes the arrays: {}",
                self.pipeline.entry(),
                names.join(", ")
            ))
        };
        let mut places: Vec<Option<T>> = fields.iter().map(|_| None).collect();
        for (name, input) in inputs {
            let index = fields.iter().position(|(field, _)| field == name);
            let index = index.ok_or_else(|| refuse(format!("`{name}` is not an input")))?;
            if places[index].replace(input).is_some() {
                return Err(refuse(format!("`{name}` is given twice")));
            }
        }
        let given = |(place, (name, _)): (Option<T>, &(String, _))| {
            place.ok_or_else(|| refuse(format!("`{name}` is missing")))
        };
        let arranged: Vec<T> = places.into_iter().zip(fields).map(given).collect::<Result<_>>()?;
        let ((model, _), (_, expected)) = (&fields[0], describe(&arranged[0]));
        for ((name, wanted), (element, shape)) in fields.iter().zip(arranged.iter().map(describe)) {
            if element != *wanted {
                return Err(Error::Binding(format!("`{name}` holds {element}; expected {wanted}")));
            }
            if shape != expected {
                return Err(Error::Binding(format!(
                    "`{name}` has the shape {shape}; expected {expected}, the shape of `{model}`"
                )));
            }
        }
        Ok((arranged, expected))
    }
}
