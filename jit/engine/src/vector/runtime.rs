//! What compiled code calls to run a plan.
#![allow(unsafe_code)]

use super::deferred::Deferred;
use super::nest::{Queue, Refusals};
use super::run::{Job, Outcome};
use super::runner::Runner;
use super::{Final, Routine};
use crate::Local;
use ipujit_isa::memory_map::{BASE, SIZE};
use ipujit_isa::op::Prng;
use ipujit_isa::{Slot, Strided, WORKERS};
use ipujit_kernels::advanced;
use ipujit_lowering::ir::lane_arrays::STRIP;
use ipujit_simd::fused::TURN;
use ipujit_simd::streams::Access;
use ipujit_tile::{AccessKind, Core, Journal, Memory, Record};
use std::ptr::NonNull;

/// The bits of `WSR` that hold the worker's number.
const WORKER_NUMBER: u32 = 7;

/// The state that lasts for one run of a tile.
pub(crate) struct Runtime<'a> {
    pub runner: Runner<'a>,
    deferred: Deferred<'a>,
    queue: Queue<'a>,
    refusals: &'a mut Refusals,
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
        runtime.runner.run(job, memory, |outcome| routine.late_results(&outcome, results));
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
    if routine.can_wait && journal.may_defer(routine.address) {
        log_streams(job, Some(routine.address), journal);
        return runtime.deferred.push(worker, job);
    }
    // SAFETY: nothing writes them until they have been saved.
    let bytes = unsafe { tile_bytes(memory) };
    for access in routine.footprints.iter().filter(|access| access.is_store) {
        journal.save(bytes, items(access, job));
    }
    let mut iterations = job.iterations;
    let finish = |outcome: Outcome| {
        routine.late_results(&outcome, results);
        iterations = outcome.iterations;
        for &[first, last] in outcome.hulls {
            journal.record(record(job, Strided::dense(first, last + 1 - first), AccessKind::Load));
        }
    };
    // SAFETY: this is the caller's promise.
    unsafe { runtime.runner.run(job, memory, finish) };
    log_streams(Job { iterations, ..job }, None, journal);
}

/// Starts a nest, and says whether it is worth trying.
pub extern "C" fn begin_nest(runtime: &mut Runtime, address: u64) -> u64 {
    runtime.queue.begin(address as u32);
    runtime.refusals.allow(address as u32).into()
}

/// Queues a row of a step.
///
/// # Safety
/// As for [`run_plan`].
pub unsafe extern "C" fn queue_step<'a>(
    routine: &'a Routine,
    _: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
) {
    // SAFETY: the caller promises the inputs.
    runtime.queue.push(routine, unsafe { std::slice::from_raw_parts(words, routine.inputs) });
}

/// Runs the steps that are queued, if that is right and pays, and says whether it has.
///
/// # Safety
/// `memory` is the [`origin`] of a tile's memory, which nothing else is using. If the nest is logged,
/// the runtime has [entered](Runtime::enter) a core that has a journal.
pub unsafe extern "C" fn end_nest<const IS_LOGGED: bool>(
    memory: *mut u8,
    runtime: &mut Runtime,
    &[start, end]: &[u64; 2],
) -> u64 {
    let Some((lanes, lattices)) = runtime.queue.admit(IS_LOGGED) else { return 0 };
    if IS_LOGGED {
        // SAFETY: the caller promises a journal, and nothing writes tile memory until it has been saved.
        let (journal, bytes) = unsafe { (runtime.journal(), tile_bytes(memory)) };
        if !journal.allow_nest(lattices.len()) {
            return 0;
        }
        for lattice in lattices {
            let set = lattice.bytes(lanes);
            let kind = if lattice.is_store { AccessKind::Store } else { AccessKind::Load };
            if lattice.is_store {
                journal.save(bytes, set);
            }
            journal.record(Record { set, kind, clocks: start..end, deferred: None });
        }
    }
    let Runtime { queue, runner, refusals, .. } = runtime;
    // Strips of equal length leave no short one at the end.
    let strip = lanes.div_ceil(lanes.div_ceil(STRIP as usize)).next_multiple_of(TURN / 4);
    for first in (0..lanes).step_by(strip) {
        for rows in queue.rows().filter(|rows| !rows.routine.body.stores.is_empty()) {
            // SAFETY: spans covered these lanes when each row was queued, and every tile's memory has
            // the same addresses.
            unsafe { runner.run_rows(rows, memory, first..lanes.min(first + strip)) };
        }
    }
    runner.activity.nest_iterations += lanes as u64;
    refusals.forgive(queue.address);
    1
}

/// # Safety
/// `memory` is the [`origin`] of a tile's memory, which is not written while the bytes are in use.
#[inline(always)]
unsafe fn tile_bytes<'m>(memory: *mut u8) -> &'m [u8] {
    // SAFETY: this is the caller's promise.
    unsafe { std::slice::from_raw_parts(memory.wrapping_add(BASE as usize), SIZE as usize) }
}

/// The bytes of an access in all of a plan's iterations.
#[inline(always)]
fn items(access: &Access, job: Job) -> Strided {
    let stream = access.stream(job.inputs);
    Strided::new(stream.start as u32, stream.step as i32, access.length, job.iterations as u32)
}

#[inline(always)]
fn record(job: Job, set: Strided, kind: AccessKind) -> Record {
    let clocks = job.routine.clocks.expect("the plan is logged");
    let [start, end] = clocks.map(|clock| clock.get(job.inputs));
    Record { set, kind, clocks: start..end, deferred: None }
}

/// Records a job's streams, and what its results load.
#[inline(always)]
fn log_streams(job: Job, deferred: Option<u32>, journal: &mut Journal) {
    let Job { routine, inputs, iterations, .. } = job;
    for access in &routine.footprints {
        let kind = if access.is_store { AccessKind::Store } else { AccessKind::Load };
        journal.record(Record { deferred, ..record(job, items(access, job), kind) });
    }
    for result in &routine.results {
        if let Final::Load(access) = result {
            let [start, _] = routine.clocks.expect("the plan is logged");
            let address = access.stream(inputs).address(iterations) as u32;
            journal.load_from(address, access.length, start.get(inputs));
        }
    }
}

impl Routine {
    /// Fills in the results that depend on the job having run.
    #[inline(always)]
    fn late_results(&self, outcome: &Outcome, results: &mut [u64]) {
        for (result, last) in results.iter_mut().zip(&self.results) {
            match *last {
                Final::Carry(carry) => *result = outcome.carries[carry].into(),
                Final::Found => *result = outcome.iterations as u64,
                _ => {}
            }
        }
    }

    /// Fills in the results that do not depend on the job having run.
    #[inline(always)]
    unsafe fn early_results(&self, inputs: &[u64], memory: *mut u8, results: &mut [u64]) {
        let iterations = inputs[0] as usize;
        let state = self.body.generator.map_or(Prng([0; 2]), |generator| {
            advanced(generator.first(inputs), iterations as i64 * i64::from(generator.steps))
        });
        for (result, last) in results.iter_mut().zip(&self.results) {
            *result = match *last {
                Final::Carry(_) | Final::Found => continue,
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
    pub fn new(Local { activity, versions, refusals, .. }: &'a mut Local) -> Self {
        Runtime {
            runner: Runner::new(activity, versions),
            deferred: Deferred::default(),
            queue: Queue::default(),
            refusals,
            logged: None,
        }
    }

    /// Gets ready for a call of compiled code.
    #[inline(always)]
    pub fn enter(&mut self, core: &mut Core<'_>) {
        self.runner.activity.native_calls += 1;
        if let Some(journal) = core.journal.as_deref_mut() {
            let worker = (core.context.word(Slot::WSR) & WORKER_NUMBER) as usize % WORKERS;
            self.logged = Some((journal.into(), worker));
        }
    }

    /// The journal of the code that is running.
    ///
    /// # Safety
    /// That code is logged.
    #[inline(always)]
    pub(super) unsafe fn journal(&mut self) -> &mut Journal {
        let (mut journal, _) = self.logged.expect("logged code has a journal");
        // SAFETY: the core, which lends the journal, is borrowed for as long as compiled code runs.
        unsafe { journal.as_mut() }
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
        if routine.body.sought.is_none() {
            self.runner.activity.vector_iterations += job.iterations as u64;
        } else {
            self.runner.activity.searches += 1;
        }
        // No load sees a store, so they can come first. Afterwards they would wait for a masked store.
        // SAFETY: the caller of a plan promises the spans.
        unsafe { routine.early_results(inputs, memory, results) };
        (job, results)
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
        let (memory, runner) = (origin(memory), &mut self.runner);
        // SAFETY: the memory is borrowed for the call, and every tile's has the same addresses. A span
        // has covered each item of these streams, for one of the workers.
        self.deferred.release(|job| unsafe { runner.run_deferred(job, memory) });
        self.deferred.clear();
        runner.specialise();
    }

    /// Forgets the plans that were deferred.
    pub fn discard(&mut self) {
        self.deferred.clear();
    }
}
