//! Calling one entry point again and again, on arrays that the caller owns.

mod audits;

use super::loaded::LoadedTile;
use super::signature::{Arguments, Signature};
use super::trial::Trial;
use crate::array::Shape;
use crate::error::Diagnostic;
use crate::tools::{Guard, Leftovers, Proof};
use crate::vertex::{Binding, Field, VertexClass, Watcher};
use crate::{Array, Bindings, Entry, Error, Result, RunOptions, Stream};
use audits::{Audits, Key, varies};
use std::ops::ControlFlow;
use std::sync::Arc;

/// No chunk of a stream is shorter, so up to here one tile gives what a stream would.
const ONE_CHUNK: usize = 1 << 14;
/// A few microseconds of compiled code.
const BRIEF_INSTRUCTIONS: u64 = 1 << 13;

/// An entry point as a function of arrays. No call depends on an earlier one, and each draws a
/// fresh seed unless the options give one.
///
/// A bundled element-wise codelet takes arrays of any size, and a call with the shapes of the last
/// only copies the data. Other code is checked as [`Entry::run`] checks it, until it is proved that
/// no data of those shapes, with those integer scalars, could fail the checks.
///
/// ```
/// use ipujit::{Binding, Kernel, Module};
/// use std::ops::ControlFlow;
///
/// let mut doz = Kernel::new(&Module::bundled().entry("Doz")?, Default::default())?;
/// let (a, b, mut out) = ([5u32, 2], [3u32, 3], [0u32; 2]);
/// let arguments = [("a", Binding::Data((&a).into())), ("b", Binding::Data((&b).into()))];
/// let room = bytemuck::cast_slice_mut(&mut out);
/// doz.call(&arguments)?.finish(&mut [room], || ControlFlow::Continue(()))?;
/// assert_eq!(out, [2, 0]);
/// # Ok::<(), ipujit::Error>(())
/// ```
pub struct Kernel {
    entry: Entry,
    class: Arc<VertexClass>,
    options: RunOptions,
    threads: usize,
    /// The arrays that may be cut into chunks.
    streamed: Vec<String>,
    /// The index and shape of each field that the present call writes.
    outputs: Vec<(usize, Shape)>,
    /// For a bundled codelet, or one that has been proved sound.
    bound: Option<LoadedTile>,
    /// In the second case, how the tile was before the first call, and what of that a call changes.
    proved: Option<(Guard, Arc<Leftovers>)>,
    /// For any other code.
    trial: Option<Trial>,
    /// With the arguments that are not cut into chunks.
    stream: Option<(Signature, Stream)>,
    audits: Audits,
}

impl Kernel {
    /// The entry must have a class, and reach no undefined symbol.
    pub fn new(entry: &Entry, options: RunOptions) -> Result<Kernel> {
        Ok(Kernel {
            class: entry.runnable_class()?.clone(),
            streamed: entry.streamed_inputs().into_iter().map(str::to_owned).collect(),
            entry: entry.clone(),
            options,
            threads: 0,
            outputs: Vec::new(),
            bound: None,
            proved: None,
            trial: None,
            stream: None,
            audits: Audits::default(),
        })
    }

    /// Its entry point.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Its class.
    pub fn class(&self) -> &VertexClass {
        &self.class
    }

    /// Its options.
    pub fn options(&self) -> &RunOptions {
        &self.options
    }

    /// Sets the most threads for large arrays. 0, the default, is one for each core.
    pub fn set_threads(&mut self, threads: usize) {
        self.threads = threads;
    }

    /// Whether each result depends only on the inputs at its own place, so that arrays may be in
    /// any order that they all share.
    pub fn takes_any_order(&self) -> bool {
        !self.streamed.is_empty() && self.class.field("randomBits").is_err()
    }

    /// Checks the arguments, and works out the shapes of the results.
    #[inline]
    pub fn call<'a>(&'a mut self, arguments: Arguments<'a>) -> Result<Call<'a>> {
        if let Some(bound) = &mut self.bound
            && bound.fits(arguments)
        {
            if let Some((guard, leftovers)) = &self.proved {
                guard.restore_leftovers(&mut bound.tile, leftovers);
            }
            bound.refill(arguments)?;
            let has_ended = bound.tile.pc().is_none();
            let brief = has_ended && (1..BRIEF_INSTRUCTIONS).contains(&bound.tile.instructions());
            return Ok(Call { kernel: self, arguments, is_streamed: false, brief });
        }
        // The outputs are about to change, and binding may fail half way.
        if let Some(bound) = &mut self.bound {
            bound.signature = None;
        }
        let shape = self.common_shape(arguments);
        let is_streamed = shape.is_some_and(|shape| shape.elements() > ONE_CHUNK);
        match is_streamed {
            true => self.open_stream(arguments)?,
            false => self.bind(arguments, shape.is_some())?,
        }
        if let Some(shape) = shape {
            self.outputs = vec![(self.class.index_of(Stream::OUTPUT)?, shape.clone())];
        }
        Ok(Call { kernel: self, arguments, is_streamed, brief: false })
    }

    /// If the JIT had to hand code of the last call to the interpreter, each such place, and why.
    #[inline]
    pub fn interpreted(&self) -> Result<Vec<Diagnostic>> {
        let kept = self.bound.as_ref().map(|bound| &bound.tile);
        match kept.or(self.trial.as_ref().map(|trial| &trial.tile)) {
            Some(tile) if tile.activity().fallbacks > 0 => self.entry.interpreted(),
            _ => Ok(Vec::new()),
        }
    }

    /// Whether an argument is about the arrays of an element-wise codelet.
    fn is_elementwise(&self, (name, value): &(&str, Binding)) -> bool {
        matches!(value, Binding::Shape(_)) && *name == Stream::OUTPUT
            || self.streamed.iter().any(|field| field == name)
    }

    /// The one shape of an element-wise codelet's arrays. Otherwise binding says what is wrong.
    fn common_shape<'a>(&self, arguments: Arguments<'a>) -> Option<&'a Shape> {
        let arrays = arguments.iter().filter(|argument| self.is_elementwise(argument));
        let mut shapes = arrays.map(|(name, value)| match value {
            Binding::Data(array) => Some(array.shape()),
            Binding::Shape(shape) if *name == Stream::OUTPUT => Some(shape),
            _ => None,
        });
        let first = shapes.next().filter(|_| !self.streamed.is_empty())??;
        shapes.all(|shape| shape == Some(first)).then_some(first)
    }

    fn open_stream(&mut self, arguments: Arguments) -> Result<()> {
        let last = self.stream.take();
        let fixed = || arguments.iter().filter(|argument| !self.is_elementwise(argument));
        let stream = match last.filter(|(signature, _)| signature.fits(&self.class, fixed())) {
            Some(last) => last,
            None => {
                let values = fixed().map(|(name, value)| (*name, value.clone().into_owned()));
                let stream = Stream::new(&self.entry, values.collect(), self.options)?;
                (Signature::of(&self.class, fixed())?, stream)
            }
        };
        self.stream.insert(stream).1.set_threads(self.threads);
        Ok(())
    }

    /// Puts the vertex on a tile. If `flat`, element-wise arrays become one row, as in a stream.
    fn bind(&mut self, arguments: Arguments, flat: bool) -> Result<()> {
        let values = arguments.iter().map(|argument| {
            let value = match (&argument.1, flat && self.is_elementwise(argument)) {
                (Binding::Data(array), true) => Binding::Data(array.view().reshape(array.len())?),
                (Binding::Shape(shape), true) => Binding::Shape(shape.elements().into()),
                (value, _) => value.view(),
            };
            Ok((argument.0, value))
        });
        let bindings: Bindings = values.collect::<Result<_>>()?;
        let vertex = if self.entry.is_bundled() {
            let last = self.bound.take();
            let bound = LoadedTile::bind(last, &self.entry, arguments, &bindings, &self.options)?;
            &self.bound.insert(bound).vertex
        } else {
            // The new tile can then have the old one's memory.
            (self.trial, self.bound, self.proved) = (None, None, None);
            &self.trial.insert(Trial::launch(&self.entry, &bindings, &self.options)?).vertex
        };
        let fields = self.class.fields().iter().enumerate();
        let written = fields.filter(|(_, field)| field.direction.is_written());
        let shapes = written.map(|(index, field)| Ok((index, vertex.shape(&field.name)?.clone())));
        self.outputs = shapes.collect::<Result<_>>()?;
        Ok(())
    }

    /// Runs and checks the vertex of code that is not bundled.
    #[inline(never)]
    fn finish_trial(
        &mut self,
        arguments: Arguments,
        results: &mut [&mut [u8]],
        watch: Watcher,
    ) -> Result<()> {
        let trial = self.trial.as_mut().expect("a call has made its stream or its tile");
        let key = Key::of(&self.class, arguments)?;
        let bindings: Option<Bindings> = (*self.audits.proof(key) == Proof::Nothing)
            .then(|| arguments.iter().map(|(name, value)| (*name, value.view())).collect());
        let stop = trial.tile.run_as(&self.options, &mut *watch);
        let outputs = trial.finish(&self.entry, stop, bindings.as_ref(), watch)?;
        self.audits.add(key, &self.class, trial, watch)?;
        for ((_, array), room) in outputs.arrays.iter().zip(results) {
            room.copy_from_slice(array.bytes());
        }
        if let Proof::LoadsAndStores(leftovers) = self.audits.proof(key)
            && !trial.vertex.has_preconditions
        {
            let varies = |field: &Field, _: &Binding| varies(&self.class, field);
            let signature = Some(Signature::where_any(&self.class, arguments.iter(), varies)?);
            if let Some(Trial { tile, vertex, guard, .. }) = self.trial.take() {
                self.bound = Some(LoadedTile { tile, vertex, signature });
                self.proved = Some((guard, leftovers.clone()));
            }
        }
        Ok(())
    }
}

/// A call that is waiting for room for its results.
#[must_use]
pub struct Call<'a> {
    kernel: &'a mut Kernel,
    arguments: Arguments<'a>,
    /// Whether they are too large to be on a tile already.
    is_streamed: bool,
    brief: bool,
}

impl Call<'_> {
    /// Each `Output` and `InOut` field, in order, with its shape.
    #[inline]
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&Field, &Shape)> {
        let Kernel { class, outputs, .. } = &*self.kernel;
        outputs.iter().map(|(index, shape)| (&class.fields()[*index], shape))
    }

    /// Whether it repeats a call that took microseconds, and so is not worth giving up a lock for.
    pub fn is_brief(&self) -> bool {
        self.brief
    }

    /// Runs the vertex, and fills the bytes of each of [`Call::outputs`]. `watch` is asked at least
    /// every few milliseconds whether to go on.
    #[inline]
    pub fn finish(
        self,
        results: &mut [&mut [u8]],
        mut watch: impl FnMut() -> ControlFlow<()>,
    ) -> Result<()> {
        let size = |(field, shape): (&Field, &Shape)| shape.elements() * field.element.size();
        if !results.iter().map(|room| room.len()).eq(self.outputs().map(size)) {
            let given: Vec<usize> = results.iter().map(|room| room.len()).collect();
            let needed: Vec<usize> = self.outputs().map(size).collect();
            return Err(Error::Value(format!(
                "the outputs have room for {given:?} bytes; expected {needed:?}"
            )));
        }
        let arguments = self.arguments;
        match (self.is_streamed, &mut *self.kernel) {
            (true, Kernel { stream: Some((_, stream)), streamed, .. }) => {
                let arrays = arguments.iter().filter_map(|(name, value)| match value {
                    Binding::Data(array) if streamed.iter().any(|field| field == name) => {
                        Some((*name, array.view()))
                    }
                    _ => None,
                });
                let arrays: Vec<(&str, Array)> = arrays.collect();
                stream.run_into(&arrays, results[0], |_| watch())
            }
            (false, Kernel { bound: Some(bound), options, outputs, entry, .. }) => {
                let seed = options.draw_seed();
                if let Err(error) = bound.run(options, seed, |_| watch()) {
                    let is_used = entry.has_used_seed(&mut bound.tile, seed);
                    return Err(error.with_seed(is_used.then_some(seed)));
                }
                let LoadedTile { tile, vertex, .. } = bound;
                let mut pairs = outputs.iter().zip(results);
                pairs.try_for_each(|((index, _), room)| vertex.copy_out(tile, *index, room))
            }
            (_, kernel) => kernel.finish_trial(arguments, results, &mut |_| watch()),
        }
    }
}
