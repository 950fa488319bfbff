//! What compiled code calls to run a plan.
#![allow(unsafe_code)]

use super::deferred::Deferred;
use super::run::Job;
use super::versions::{KnownVersions, Sample};
use super::{Final, Routine};
use crate::{Activity, Local};
use ipujit_isa::memory_map::{BASE, SIZE};
use ipujit_isa::op::Prng;
use ipujit_isa::{Slot, Strided, WORKERS};
use ipujit_kernels::advanced;
use ipujit_simd::streams::Access;
use ipujit_tile::{AccessKind, Core, Journal, Memory, Record};
use std::ptr::NonNull;

/// The bits of `WSR` that hold the worker's number.
const WORKER_NUMBER: u32 = 7;

/// The state that lasts for one run of a tile.
pub(crate) struct Runtime<'a> {
    pub activity: &'a mut Activity,
    versions: &'a mut KnownVersions,
    /// Jobs for the dispatcher to look at, once compiled code has returned.
    samples: Vec<Sample<'a>>,
    deferred: Deferred<'a>,
    /// The journal and the worker of the logged code that is running.
    logged: Option<(NonNull<Journal>, usize)>,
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
    // SAFETY: this is the caller's promise.
    unsafe {
        let (job, results) = runtime.start(routine, memory, words);
        runtime.run(job, memory, results);
    }
}

/// Logs a plan's accesses, and runs it or defers it.
///
/// # Safety
/// As for [`run_plan`], and the runtime has [entered](Runtime::enter) a core that has a journal.
pub unsafe extern "C" fn run_logged_plan<'a>(
    routine: &'a Routine,
    memory: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
) {
    let (mut journal, worker) = runtime.logged.expect("logged code has a journal");
    // SAFETY: the core, which lends the journal, is borrowed for as long as compiled code runs.
    let journal = unsafe { journal.as_mut() };
    // SAFETY: this is the caller's promise.
    let (job, results) = unsafe { runtime.start(routine, memory, words) };
    let is_deferred = routine.can_wait() && journal.may_defer(routine.address);
    // SAFETY: these are the bytes of tile memory, which nothing writes meanwhile.
    log(job, is_deferred, journal, unsafe {
        std::slice::from_raw_parts(memory.wrapping_add(BASE as usize), SIZE as usize)
    });
    if is_deferred {
        runtime.deferred.push(worker, job);
    } else {
        // SAFETY: this is the caller's promise.
        unsafe { runtime.run(job, memory, results) };
    }
}

/// Records a job's streams and what its results load, and saves what it is about to overwrite.
#[inline(always)]
fn log(job: Job, is_deferred: bool, journal: &mut Journal, memory: &[u8]) {
    let Job { routine, inputs, iterations, .. } = job;
    let [start, end] = routine.clocks.expect("the plan is logged").map(|clock| clock.get(inputs));
    let items = |access: &Access, first: usize, count: usize| {
        let stream = access.stream(inputs);
        Strided::new(stream.address(first) as u32, stream.step as i32, access.length, count as u32)
    };
    for access in &routine.accesses {
        let (set, deferred) =
            (items(access, 0, iterations), is_deferred.then_some(routine.address));
        let kind = if access.is_store { AccessKind::Store } else { AccessKind::Load };
        if access.is_store && !is_deferred {
            journal.save(memory, set);
        }
        journal.record(Record { set, kind, clocks: start..end, deferred });
    }
    for result in &routine.results {
        if let Final::Load(access) = result {
            let set = items(access, iterations, 1);
            journal.record(Record {
                set,
                kind: AccessKind::Load,
                clocks: start..end,
                deferred: None,
            });
        }
    }
}

impl Routine {
    /// Fills in the results that do not depend on the job having run.
    #[inline(always)]
    unsafe fn early_results(&self, inputs: &[u64], memory: *mut u8, results: &mut [u64]) {
        let iterations = inputs[0] as usize;
        let state = self.body.generator.map_or(Prng([0; 2]), |generator| {
            advanced(generator.first(inputs), iterations as i64 * i64::from(generator.steps))
        });
        for (result, last) in results.iter_mut().zip(&self.results) {
            *result = match *last {
                Final::Carry(_) => continue,
                Final::State(word) => state.0[word],
                Final::Random(step) => advanced(state, step.into()).output(),
                Final::Load(access) => {
                    let item = access.stream(inputs).host_address(memory, iterations).cast::<u64>();
                    // SAFETY: a span covers this iteration too, and the slack covers the rest of
                    // the word.
                    let word = unsafe { item.read_unaligned() };
                    word & u64::MAX >> (64 - 8 * access.length)
                }
            };
        }
    }
}

impl<'a> Runtime<'a> {
    #[inline]
    pub fn new(Local { activity, versions, .. }: &'a mut Local) -> Self {
        Runtime {
            activity,
            versions,
            samples: Vec::new(),
            deferred: Deferred::default(),
            logged: None,
        }
    }

    /// Gets ready for a call of compiled code.
    #[inline(always)]
    pub fn enter(&mut self, core: &mut Core<'_>) {
        self.activity.native_calls += 1;
        if let Some(journal) = core.journal.as_deref_mut() {
            let worker = (core.context.word(Slot::WSR) & WORKER_NUMBER) as usize % WORKERS;
            self.logged = Some((journal.into(), worker));
        }
    }

    /// The job of a plan and its results, of which those that need no running are filled in.
    #[inline(always)]
    unsafe fn start<'w>(
        &mut self,
        routine: &'a Routine,
        memory: *mut u8,
        words: *mut u64,
    ) -> (Job<'a, 'w>, &'w mut [u64]) {
        // SAFETY: the caller of a plan promises this many words.
        let words = unsafe {
            std::slice::from_raw_parts_mut(words, routine.inputs + routine.results.len())
        };
        let (inputs, results) = words.split_at_mut(routine.inputs);
        let job = Job::whole(routine, inputs);
        self.activity.vector_iterations += job.iterations as u64;
        // No load sees a store, so they can come first. Afterwards they would wait for a masked store.
        // SAFETY: the caller of a plan promises the spans.
        unsafe { routine.early_results(inputs, memory, results) };
        (job, results)
    }

    /// Runs a job in the best way that there is, and fills in what its reductions come to. It returns
    /// whether it could, which only a joint job can fail to.
    #[inline(always)]
    unsafe fn run(&mut self, job: Job<'a, '_>, memory: *mut u8, results: &mut [u64]) -> bool {
        let code = match self.versions.choose(job, &mut self.samples) {
            Some(version) => {
                let (code, iterations) = (version.code(), job.iterations as u64);
                self.activity.specialised_iterations += iterations;
                self.activity.table_iterations += if code.1.is_some() { iterations } else { 0 };
                self.activity.joint_iterations += if job.is_joint() { iterations } else { 0 };
                code
            }
            None if job.is_joint() => return false,
            None => (&job.routine.general, None),
        };
        let carried = |carries: &[u32]| {
            for (result, last) in results.iter_mut().zip(&job.routine.results) {
                if let Final::Carry(carry) = *last {
                    *result = carries[carry].into();
                }
            }
        };
        // SAFETY: the code suits the job, and the rest is the caller's promise.
        unsafe { job.run(code, memory, carried) };
        true
    }

    /// Runs the plans that were deferred.
    #[inline(always)]
    pub fn commit(&mut self, memory: &mut Memory) {
        if !self.deferred.is_empty() {
            self.run_deferred(memory);
        }
    }

    #[inline(never)]
    fn run_deferred(&mut self, memory: &mut Memory) {
        let memory = origin(memory);
        std::mem::take(&mut self.deferred).release(|job| {
            if job.is_joint() {
                self.versions.provide_for(job);
            }
            // SAFETY: the memory is borrowed for the call, and every tile's has the same addresses.
            // A span has covered each item of these streams, for one of the workers.
            unsafe { self.run(job, memory, &mut []) }
        });
        self.specialise();
    }

    /// Forgets the plans that were deferred.
    pub fn discard(&mut self) {
        self.deferred = Deferred::default();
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
