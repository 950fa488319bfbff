//! What compiled code calls: to run a plan, and to report an access near one that is held back.
#![allow(unsafe_code)]

use super::run::{Job, Workspace};
use super::start::{self, Starter};
use super::workers::Held;
use super::{Final, Routine};
use crate::Activity;
use ipujit_isa::memory_map::BASE;
use ipujit_isa::op::Prng;
use ipujit_kernels::advanced;
use ipujit_simd::streams::Stream;
use ipujit_tile::Memory;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;

/// After this many starts, a starter would have saved what making one costs.
const HOT_STARTS: usize = 1 << 12;

/// The state that lasts for one run of a tile.
#[repr(C)]
pub(crate) struct Runtime<'a> {
    /// For loads and for stores, the addresses that watchful code reports. It reads them from here.
    windows: [[u32; 2]; 2],
    held: Option<Box<Held<'a>>>,
    /// How many items have gone through plans that could have been held, had the code been watchful.
    pub missed: u64,
    pub activity: &'a mut Activity,
}

/// Lends the thread's workspace. It holds nothing from one job to the next, so tiles share it.
#[inline(always)]
fn with_workspace<T>(work: impl FnOnce(&mut Workspace) -> T) -> T {
    thread_local! {
        static WORKSPACE: RefCell<Workspace> = const { RefCell::new(Workspace::EMPTY) };
    }
    let spare;
    let workspace = match WORKSPACE.try_with(std::ptr::from_ref) {
        // SAFETY: only the end of this thread drops it, and that cannot come during the call.
        Ok(workspace) => unsafe { &*workspace },
        // The thread is ending, and a destructor or an `atexit` handler is the caller.
        Err(_) => {
            std::hint::cold_path();
            spare = RefCell::new(Workspace::EMPTY);
            &spare
        }
    };
    work(&mut workspace.borrow_mut())
}

/// The host address that tile address 0 would have.
#[inline(always)]
pub fn origin(memory: &mut Memory) -> *mut u8 {
    memory.with_slack().as_mut_ptr().wrapping_sub(BASE as usize)
}

/// Runs a plan. Only code that is `WATCHFUL` may have it held back, or run while another is.
///
/// # Safety
/// `memory` is the [`origin`] of a tile's memory, which nothing else is using. `words` has the
/// plan's inputs, and room for its results.
pub unsafe extern "C" fn run_plan<'a, const WATCHFUL: bool>(
    routine: &'a Routine,
    memory: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
) {
    let may_start = |starter: &&Starter| !(WATCHFUL && starter.is_direct && runtime.is_holding());
    // SAFETY: a starter has this signature, and both ways have the caller's promise.
    unsafe {
        let mut rounds =
            match routine.starter.get().and_then(|it| it.as_ref().filter(may_start)) {
                Some(starter) => std::mem::transmute::<*const u8, start::Entry>(
                    starter.code.address(),
                )(memory, runtime, words),
                None => 0,
            };
        if rounds == 0 {
            rounds = admit_and_run::<WATCHFUL>(routine, memory, runtime, words);
        } else {
            runtime.activity.quick_starts += 1;
        }
        runtime.activity.vector_rounds += rounds as u64;
    }
}

/// The same as [`run_plan`], for any job. It returns how many rounds ran.
#[inline(never)]
unsafe fn admit_and_run<'a, const WATCHFUL: bool>(
    routine: &'a Routine,
    memory: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
) -> usize {
    // SAFETY: the caller promised this many words.
    let inputs = unsafe { std::slice::from_raw_parts_mut(words, routine.words) };
    let streams: &mut SmallVec<[_; 8]> = &mut smallvec![Stream::default(); routine.accesses.len()];
    let rounds = routine.admit(inputs, streams);
    if rounds == 0 {
        inputs.fill(0);
        return 0;
    }
    if routine.starts.has_reached(HOT_STARTS, 1) {
        let compile = || Ok(Starter::new(Job { routine, inputs, streams, rounds }, WATCHFUL));
        routine.starter.get_or_init(|| crate::containment::contained(compile).ok()?);
    }
    // SAFETY: the streams were admitted for these rounds.
    unsafe { run_admitted::<WATCHFUL>(routine, memory, runtime, words, streams.as_ptr(), rounds) }
}

/// Runs a job or holds it back, leaves its results, and returns how many rounds they stand for.
///
/// # Safety
/// As for [`run_plan`], and `streams` has one for each access, admitted for these rounds.
pub(super) unsafe extern "C" fn run_admitted<'a, const WATCHFUL: bool>(
    routine: &'a Routine,
    memory: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
    streams: *const Stream,
    rounds: usize,
) -> usize {
    // SAFETY: this is the caller's promise, and holding a job never makes it longer.
    with_workspace(|workspace| unsafe {
        let inputs = std::slice::from_raw_parts(words, routine.words);
        let streams = std::slice::from_raw_parts(streams, routine.accesses.len());
        let mut job = Job { routine, inputs, streams, rounds };
        if WATCHFUL && let Some(taken) = runtime.hold(routine, job, memory, workspace) {
            job.rounds = taken;
        } else {
            if !WATCHFUL && routine.can_be_shared(streams, rounds) {
                runtime.missed += (rounds * routine.used.len()) as u64;
            }
            job.run(memory, workspace, runtime.activity);
        }
        let (rounds, results) = (job.rounds, job.results(memory, workspace));
        results.iter().enumerate().for_each(|(index, &result)| words.add(index).write(result));
        rounds
    })
}

/// [`Routine::rounds_apart`], for a starter.
///
/// # Safety
/// `words` has the plan's inputs.
pub(super) unsafe extern "C" fn rounds_apart(
    routine: &Routine,
    words: *const u64,
    wanted: i64,
) -> i64 {
    // SAFETY: the caller promised this many words.
    routine.rounds_apart(unsafe { std::slice::from_raw_parts(words, routine.words) }, wanted)
}

/// Runs the held plans if this access touches them.
///
/// # Safety
/// `memory` is as for [`run_plan`].
pub unsafe extern "C" fn report_access(
    runtime: &mut Runtime<'_>,
    memory: *mut u8,
    address: u64,
    bytes: u64,
    is_store: u64,
) {
    let is_touched = |held: &Held| held.is_touched_by(address as u32, bytes as u32, is_store != 0);
    if runtime.held.as_deref().is_some_and(is_touched) {
        // SAFETY: this is the caller's promise.
        with_workspace(|workspace| unsafe { runtime.run_held(memory, workspace) });
    }
}

impl<'a> Runtime<'a> {
    #[inline]
    pub fn new(activity: &'a mut Activity) -> Self {
        Runtime { windows: [[0; 2]; 2], held: None, missed: 0, activity }
    }

    #[inline]
    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    /// Brings memory up to date.
    #[inline]
    pub fn release(&mut self, memory: &mut Memory) {
        if self.is_holding() {
            std::hint::cold_path();
            let memory = origin(memory);
            // SAFETY: the memory is borrowed for the call.
            with_workspace(|workspace| unsafe { self.run_held(memory, workspace) });
        }
    }

    #[inline(never)]
    unsafe fn run_held(&mut self, memory: *mut u8, workspace: &mut Workspace) {
        let Some(held) = self.held.take() else { return };
        self.windows = [[0; 2]; 2];
        // SAFETY: every item of these streams was admitted for one of the workers.
        held.release(|job| unsafe { job.run(memory, workspace, self.activity) });
    }

    /// Holds an admitted plan back if it can, and gives the rounds that it took. Either way, memory
    /// is then as the plan and its results need it.
    unsafe fn hold(
        &mut self,
        routine: &'a Routine,
        Job { inputs, streams, rounds, .. }: Job,
        memory: *mut u8,
        workspace: &mut Workspace,
    ) -> Option<usize> {
        if let Some(held) = &mut self.held {
            let taken = held.join(routine, inputs, streams, rounds);
            let is_read = |round, last: &Final| {
                let &Final::Load(access) = last else { return false };
                let address = streams[access].address(round) as u32;
                held.is_touched_by(address, routine.accesses[access].length, false)
            };
            let waits = |taken| !routine.results.iter().any(|last| is_read(taken, last));
            if held.is_complete() || !taken.is_some_and(waits) {
                // SAFETY: this is the caller's promise.
                unsafe { self.run_held(memory, workspace) };
            }
            if taken.is_some() {
                return taken;
            }
        }
        routine.can_be_shared(streams, rounds).then(|| {
            let held = self.held.insert(Box::new(Held::new(routine, inputs, streams, rounds)));
            self.windows = [false, true].map(|is_store| held.window(is_store));
            rounds
        })
    }
}

impl Job<'_> {
    /// The lanes of the round after the last. Only carries depend on the job having run.
    #[inline(always)]
    unsafe fn results<'b>(&self, memory: *mut u8, workspace: &'b mut Workspace) -> &'b [u64] {
        let Job { routine, inputs, streams, rounds } = *self;
        let state = routine.body.generator.map_or(Prng([0; 2]), |generator| {
            advanced(generator.first(inputs), rounds as i64 * i64::from(generator.steps))
        });
        let Workspace { carries, results, .. } = workspace;
        results.clear();
        results.extend(routine.results.iter().map(|result| match *result {
            Final::Ramp(ramp) => ramp.at(inputs, rounds),
            Final::Carry(carry) => carries[carry].into(),
            Final::State(word) => state.0[word],
            Final::Random(step) => advanced(state, step.into()).output(),
            Final::Load(access) => {
                let item = streams[access].host_address(memory, rounds).cast::<u64>();
                // SAFETY: loads are admitted for this round too, and the slack covers the rest.
                let word = unsafe { item.read_unaligned() };
                word & u64::MAX >> (64 - 8 * routine.accesses[access].length)
            }
        }));
        results
    }
}
