//! What compiled code calls: to run a plan, and to report an access near one that is held back.
#![allow(unsafe_code)]

use super::admit::Stream;
use super::run::{Job, Workspace, room};
use super::workers::Held;
use super::{Final, Routine};
use crate::Activity;
use ipujit_isa::memory_map::BASE;
use ipujit_isa::op::Prng;
use ipujit_kernels::advanced;
use ipujit_tile::Memory;
use std::cell::RefCell;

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

/// Room to work in. It holds nothing from one plan to the next, so tiles share their thread's.
struct Room {
    streams: Vec<Stream>,
    finals: Vec<u64>,
    workspace: Workspace,
}

thread_local! {
    static ROOM: RefCell<Room> = const {
        RefCell::new(Room { streams: Vec::new(), finals: Vec::new(), workspace: Workspace::EMPTY })
    };
}

/// The host address that tile address 0 would have.
#[inline(always)]
pub fn origin(memory: &mut Memory) -> *mut u8 {
    memory.with_slack().as_mut_ptr().wrapping_sub(BASE as usize)
}

/// Runs a plan. Only code that is `WATCHFUL` may have it held back, or run while another is.
///
/// # Safety
/// `memory` is the [`origin`] of a tile's memory, which nothing else is using. `words` has one word
/// for each of the plan's inputs.
pub unsafe extern "C" fn run_plan<'a, const WATCHFUL: bool>(
    routine: &'a Routine,
    memory: *mut u8,
    runtime: &mut Runtime<'a>,
    words: *mut u64,
) {
    // SAFETY: the caller promised this many words.
    let inputs = unsafe { std::slice::from_raw_parts_mut(words, routine.inputs) };
    ROOM.with_borrow_mut(|Room { streams, finals, workspace }| {
        let streams = room(streams, routine.accesses.len(), Stream::default());
        let mut rounds = routine.admit(inputs, streams);
        if rounds == 0 {
            return;
        }
        let finals = room(finals, routine.finals.len(), 0);
        // SAFETY: the streams were admitted for these rounds, and holding never makes them more.
        unsafe {
            if WATCHFUL
                && let Some(taken) =
                    runtime.hold(routine, inputs, streams, rounds, memory, workspace)
            {
                rounds = taken;
            } else {
                if !WATCHFUL && routine.can_be_shared(streams, rounds) {
                    runtime.missed += (rounds * routine.used.len()) as u64;
                }
                Job { routine, inputs, streams, rounds }.run(memory, workspace, runtime.activity);
            }
            Job { routine, inputs, streams, rounds }.finals(memory, workspace.carries(), finals);
        }
        inputs.iter_mut().zip(&routine.results).for_each(|(word, &last)| *word = finals[last]);
    });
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
        ROOM.with_borrow_mut(|room| unsafe { runtime.run_held(memory, &mut room.workspace) });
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
            ROOM.with_borrow_mut(|room| unsafe { self.run_held(memory, &mut room.workspace) });
        }
    }

    #[inline(never)]
    unsafe fn run_held(&mut self, memory: *mut u8, workspace: &mut Workspace) {
        let Some(held) = self.held.take() else { return };
        self.windows = [[0; 2]; 2];
        // SAFETY: every item of these streams was admitted for one of the workers.
        let mut run = |job: Job| unsafe { job.run(memory, workspace, self.activity) };
        if !held.joint(&mut Vec::new()).is_some_and(&mut run) {
            held.for_each_job(|job| _ = run(job));
        }
    }

    /// Holds an admitted plan back if it can, and gives the rounds that it took. Either way, memory
    /// is then as the plan and its results need it.
    unsafe fn hold(
        &mut self,
        routine: &'a Routine,
        inputs: &[u64],
        streams: &[Stream],
        rounds: usize,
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
            let waits = |taken| !routine.finals.iter().any(|last| is_read(taken, last));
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
    /// Computes the lanes of the round after the last. Only carries depend on the job having run.
    #[inline(always)]
    unsafe fn finals(&self, memory: *mut u8, carries: &[u64], finals: &mut [u64]) {
        let Job { routine, inputs, streams, rounds } = *self;
        let state = routine.generator.map_or(Prng([0; 2]), |generator| {
            advanced(generator.first(inputs), rounds as i64 * i64::from(generator.steps))
        });
        for (index, last) in routine.finals.iter().enumerate() {
            finals[index] = match *last {
                Final::Ramp(ramp, ty) => ramp.at(inputs, rounds) & ty.mask(),
                Final::Carry(carry) => carries[carry],
                Final::State(word) => state.0[word],
                Final::Random(step) => advanced(state, step.into()).output(),
                Final::Apply(op, ty, [a, b, c]) => {
                    routine.evaluator.evaluate(op, ty, [finals[a], finals[b], finals[c]])
                }
                Final::Load(access) => {
                    let bits = 8 * routine.accesses[access].length;
                    let item = streams[access].host_address(memory, rounds).cast::<u64>();
                    // SAFETY: loads are admitted for this round too, and the slack covers the rest.
                    let word = unsafe { item.read_unaligned() };
                    word & u64::MAX >> (64 - bits)
                }
            };
        }
    }
}
