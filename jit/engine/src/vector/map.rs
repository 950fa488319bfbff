//! A guest loop as a function of the host's own arrays, with no tile in between.
//!
//! A plan whose iterations depend on nothing but their own items computes the same wherever those
//! lie. So one run on a tile is recorded, and the plan is compiled again for the parameters that it
//! had. That the loop is all that the guest does to its arrays is for the caller to know.
#![allow(unsafe_code)]

use super::run::{Job, run_plain};
use super::versions::Version;
use crate::Local;
use crate::containment::contained;
use ipujit_host::in_default_float_mode;
use ipujit_simd::fused::TURN;
use ipujit_simd::streams::{Access, StreamLayout};
use std::ops::Range;
use std::sync::Arc;

/// Kernels round a count up to a turn and an item up to a word, so they read less than this many
/// iterations past the last.
const MARGIN: usize = 2 * TURN;

/// An element-wise function from some arrays to one.
#[derive(Clone)]
pub struct Map {
    version: Arc<Version>,
    inputs: Vec<u64>,
    /// One for each of the plan's accesses.
    items: Vec<Item>,
    /// The bytes of each array that an iteration covers. The output is first.
    steps: Vec<usize>,
}

/// What an access touches in each iteration.
#[derive(Clone, Copy)]
struct Item {
    array: usize,
    /// From the start of the iteration's bytes. The item lies within them.
    offset: usize,
    length: usize,
}

/// Looks at every job of one run.
#[derive(Clone)]
pub struct Recorder {
    arrays: Vec<Range<u32>>,
    /// The guest address of the first job's loop, and what has come of it.
    found: Option<(u32, Result<Map, &'static str>)>,
}

impl Local {
    /// Looks for a [`Map`] in the next run. Its arrays are at these addresses, the output first, and
    /// each has as many elements.
    pub fn record_map(&mut self, arrays: Vec<Range<u32>>) {
        self.versions.replace_recorder(Some(Box::new(Recorder { arrays, found: None })));
    }

    /// Ends the recording. If any loop ran as vectors, it gives the map or why there is none.
    pub fn take_map(&mut self) -> Option<Result<Map, &'static str>> {
        Some(self.versions.replace_recorder(None)?.found?.1)
    }
}

impl Recorder {
    pub(super) fn see(&mut self, job: Job) {
        // A run that is paused in a loop goes on in another function, with another plan of it.
        let address = job.routine.address;
        match &mut self.found {
            None => self.found = Some((address, self.map_of(job))),
            Some((first, map)) if *first != address => *map = Err("it has several loops"),
            Some(_) => {}
        }
    }

    fn map_of(&self, job: Job) -> Result<Map, &'static str> {
        let (accesses, body) = (&job.routine.accesses, &job.routine.body);
        if job.is_joint()
            || job.routine.counts
            || body.gathers()
            || body.sought.is_some()
            || body.generator.is_some()
            || !body.reductions.is_empty()
        {
            return Err("an iteration depends on more than its own items");
        }
        let (items, steps) = self.items_of(job).ok_or("its streams are not those of the arrays")?;
        let is_store = |index: usize| accesses[index].is_store;
        let is_written = |byte: usize| {
            let covers = |it: &Item| (it.offset..it.offset + it.length).contains(&byte);
            items.iter().any(|it| it.array == 0 && covers(it))
        };
        if items.iter().enumerate().any(|(index, it)| is_store(index) != (it.array == 0))
            || !(0..steps[0]).all(is_written)
        {
            return Err("it does not just read the inputs and write the whole output");
        }
        // A kernel reaches some items through the pointer of another.
        let layout = StreamLayout::observed(accesses, |access| job.stream(access));
        if layout.0.iter().any(|it| items[it.leader].array != items[it.access].array) {
            return Err("its arrays are too close together");
        }
        let version = contained(|| Version::exactly(job)).map_err(|_| "it did not compile")?;
        Ok(Map { version: Arc::new(version), inputs: job.inputs.into(), items, steps })
    }

    /// Places each access, if every iteration has the same share of each array.
    fn items_of(&self, job: Job) -> Option<(Vec<Item>, Vec<usize>)> {
        let (stored, whole) = (usize::try_from(job.stream(0).step).ok()?, self.arrays[0].len());
        let step = |array: &Range<u32>| {
            let share = stored * array.len();
            share.checked_div(whole).filter(|&step| step > 0 && step * whole == share)
        };
        let steps: Vec<usize> = self.arrays.iter().map(step).collect::<Option<_>>()?;
        let mut common_iteration = None;
        let item = |(index, access): (usize, &Access)| {
            let (stream, length) = (job.stream(index), access.length as usize);
            let start = u32::try_from(stream.start).ok()?;
            let array = self.arrays.iter().position(|array| array.contains(&start))?;
            let (bytes, step) = ((start - self.arrays[array].start) as usize, steps[array]);
            let (iteration, offset) = (bytes / step, bytes % step);
            let is_in_step = stream.step == step as i64
                && *common_iteration.get_or_insert(iteration) == iteration;
            (is_in_step && offset + length <= step).then_some(Item { array, offset, length })
        };
        let items = job.routine.accesses.iter().enumerate().map(item).collect::<Option<_>>()?;
        Some((items, steps))
    }
}

impl Map {
    /// Fills the output, and returns true. It declines arrays whose lengths do not agree, or that
    /// are not aligned as the guest's were.
    pub fn run(&self, inputs: &[&[u8]], output: &mut [u8]) -> bool {
        let (step, steps) = (self.steps[0], &self.steps[1..]);
        let agrees = |(input, own): (&&[u8], &usize)| input.len() * step == output.len() * own;
        if inputs.len() != steps.len() || !inputs.iter().zip(steps).all(agrees) {
            return false;
        }
        let is_aligned = |it: &Item| {
            let array = if it.array == 0 { &*output } else { inputs[it.array - 1] };
            (array.as_ptr().addr() + it.offset).is_multiple_of(it.length)
        };
        if !self.items.iter().all(is_aligned) {
            return false;
        }
        let direct = (output.len() / step).saturating_sub(MARGIN);
        let first = output.as_mut_ptr();
        let start =
            |array: usize| if array == 0 { first } else { inputs[array - 1].as_ptr().cast_mut() };
        // SAFETY: each array has these iterations and the margin. Only the output is written.
        unsafe { self.iterations(direct, start) };

        // The rest goes through copies that have a margin of their own.
        let rest = &mut output[direct * step..];
        let iterations = rest.len().div_ceil(step);
        let room = (iterations + MARGIN).next_multiple_of(size_of::<u64>());
        let place = |array: usize| room * self.steps[..array].iter().sum::<usize>();
        let mut copies = vec![0u64; place(self.steps.len()) / size_of::<u64>()];
        let copies: &mut [u8] = bytemuck::cast_slice_mut(&mut copies);
        for (index, (input, step)) in inputs.iter().zip(steps).enumerate() {
            let tail = &input[direct * step..];
            copies[place(index + 1)..][..tail.len()].copy_from_slice(tail);
        }
        let first = copies.as_mut_ptr();
        // SAFETY: each copy has these iterations and the margin, and is aligned for any item.
        unsafe { self.iterations(iterations, |array| first.wrapping_add(place(array))) };
        rest.copy_from_slice(&copies[..rest.len()]);
        true
    }

    /// # Safety
    /// Each array that `start` gives is aligned for its items, and can be read for the iterations
    /// and the margin. The output can be written for the iterations, and overlaps no other.
    unsafe fn iterations(&self, iterations: usize, start: impl Fn(usize) -> *mut u8) {
        let locate = |access: usize, iteration: usize| {
            let Item { array, offset, .. } = self.items[access];
            let step = self.steps[array];
            (start(array).wrapping_add(offset + iteration * step), step as i64)
        };
        let (code, accesses) = (self.version.code(), self.items.len());
        // SAFETY: the version is for these steps and these distances within each array, and its body
        // has no generator and no reduction. The rest is the caller's promise.
        in_default_float_mode(|| unsafe {
            run_plain(code, &self.inputs, accesses, iterations, locate)
        });
    }
}
