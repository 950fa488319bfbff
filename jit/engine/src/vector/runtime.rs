//! What compiled code calls to run a plan.
#![allow(unsafe_code)]

use super::run::Job;
use super::versions::{KnownVersions, Sample};
use super::{Final, Routine};
use crate::{Activity, Local};
use ipujit_isa::memory_map::BASE;
use ipujit_isa::op::Prng;
use ipujit_kernels::advanced;
use ipujit_tile::Memory;

/// The state that lasts for one run of a tile.
pub(crate) struct Runtime<'a> {
    pub activity: &'a mut Activity,
    versions: &'a mut KnownVersions,
    /// Jobs for the dispatcher to look at, once compiled code has returned.
    samples: Vec<Sample<'a>>,
}

/// The host address that tile address 0 would have.
#[inline(always)]
pub fn origin(memory: &mut Memory) -> *mut u8 {
    memory.with_slack().as_mut_ptr().wrapping_sub(BASE as usize)
}

/// Runs a plan.
///
/// # Safety
/// `memory` is the [`origin`] of a tile's memory, which nothing else is using. `words` has the
/// plan's inputs, for which a span covers each stream, and then room for its results.
pub unsafe extern "C" fn run_plan<'a>(
    routine: &'a Routine,
    memory: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
) {
    // SAFETY: the caller promised this many words.
    let words =
        unsafe { std::slice::from_raw_parts_mut(words, routine.inputs + routine.results.len()) };
    let (inputs, results) = words.split_at_mut(routine.inputs);
    let rounds = inputs[0] as usize;
    runtime.activity.vector_rounds += rounds as u64;
    // No load sees a store, so they can come first. Afterwards they would wait for a masked store.
    // SAFETY: this is the caller's promise.
    unsafe { routine.early_results(inputs, memory, results) };
    let carried = |carries: &[u32]| {
        for (result, last) in results.iter_mut().zip(&routine.results) {
            if let Final::Carry(carry) = *last {
                *result = carries[carry].into();
            }
        }
    };
    // SAFETY: this is the caller's promise.
    unsafe { runtime.run(Job { routine, inputs, first: 0, rounds }, memory, carried) };
}

impl Routine {
    /// Fills in the results that do not depend on the job having run.
    #[inline(always)]
    unsafe fn early_results(&self, inputs: &[u64], memory: *mut u8, results: &mut [u64]) {
        let rounds = inputs[0] as usize;
        let state = self.body.generator.map_or(Prng([0; 2]), |generator| {
            advanced(generator.first(inputs), rounds as i64 * i64::from(generator.steps))
        });
        for (result, last) in results.iter_mut().zip(&self.results) {
            *result = match *last {
                Final::Carry(_) => continue,
                Final::State(word) => state.0[word],
                Final::Random(step) => advanced(state, step.into()).output(),
                Final::Load(access) => {
                    let item = access.stream(inputs).host_address(memory, rounds).cast::<u64>();
                    // SAFETY: a span covers this round too, and the slack covers the rest of the word.
                    let word = unsafe { item.read_unaligned() };
                    word & u64::MAX >> (64 - 8 * access.length)
                }
            };
        }
    }
}

impl<'a> Runtime<'a> {
    #[inline]
    pub fn new(Local { activity, versions }: &'a mut Local) -> Self {
        Runtime { activity, versions, samples: Vec::new() }
    }

    /// Runs a job of one worker in the best way that there is.
    #[inline(always)]
    unsafe fn run(&mut self, job: Job<'a, '_>, memory: *mut u8, carried: impl FnOnce(&[u32])) {
        let version = self.versions.choose(job, &mut self.samples);
        let code = version.map_or((&job.routine.general, None), |version| version.code());
        if version.is_some() {
            self.activity.specialised_rounds += job.rounds as u64;
            self.activity.table_rounds += if code.1.is_some() { job.rounds as u64 } else { 0 };
        }
        // SAFETY: the version fits the job, and the rest is the caller's promise.
        unsafe { job.run(code, memory, carried) };
    }

    /// Specialises the routines that have come to deserve it. Compiled code must have returned.
    #[inline(always)]
    pub fn specialise(&mut self) {
        if !self.samples.is_empty() {
            std::hint::cold_path();
            self.activity.specialisations += self.versions.learn(std::mem::take(&mut self.samples));
        }
    }
}
