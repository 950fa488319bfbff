//! Running the six workers' loops as one.
//!
//! Workers often share an array item by item, so each has every sixth. Run one after another, they
//! bring each cache line in six times and can load no vectors. Together they are one dense stream.
//!
//! So a worker's plan may be held back, like a store in a store buffer. Its results are worked out
//! at once and the worker goes on. When the sixth joins, all their rounds run as one loop. That is
//! exact because nothing can tell:
//!
//! - The workers' streams keep to their own sixths, so their order does not matter.
//! - While anything is held, only watchful code runs, which reports its accesses near the streams.
//!   One that touches a held item has the held plans run first.
//! - They also run before any other plan, the interpreter or the supervisor, and before a run ends.

use super::run::Job;
use super::{Routine, Scalar};
use ipujit_isa::WORKERS;
use ipujit_simd::body::{Body, Kind};
use ipujit_simd::streams::Stream;
use smallvec::{SmallVec, smallvec};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const WAYS: i64 = WORKERS as i64;

/// A worker leaves at most this many rounds to scalar code in order to fit in.
const MOST_GIVEN_UP: usize = 2;

/// A routine is no longer held back once that has been in vain this often, and has never paid.
const MOST_IN_VAIN: usize = 64;

/// Whether holding a routine back is worth trying.
pub struct Prospects {
    in_vain: AtomicUsize,
    has_paid: AtomicBool,
}

impl Prospects {
    /// There are none unless the body's results can be known without running it, and its lanes do
    /// not count.
    pub fn of(body: &Body) -> Prospects {
        let counts = body.nodes.iter().any(|node| matches!(node.kind, Kind::Count(_)));
        let is_possible = !body.stores.is_empty() && body.reductions.is_empty() && !counts;
        let in_vain = if is_possible { 0 } else { MOST_IN_VAIN };
        Prospects { in_vain: in_vain.into(), has_paid: false.into() }
    }

    #[inline]
    fn are_good(&self) -> bool {
        self.in_vain.load(Relaxed) < MOST_IN_VAIN || self.has_paid.load(Relaxed)
    }

    /// Once it has paid, nothing more is written, so threads share this for nothing.
    fn note(&self, has_paid: bool) {
        match self.has_paid.load(Relaxed) {
            true => {}
            false if has_paid => self.has_paid.store(true, Relaxed),
            false => _ = self.in_vain.fetch_add(1, Relaxed),
        }
    }
}

/// The plans that are held back.
pub struct Held<'a> {
    routine: &'a Routine,
    /// The first worker's.
    streams: Vec<Stream>,
    /// Each worker's in turn.
    inputs: Vec<u64>,
    /// Each worker's. They never rise, and fall by at most one, so together they leave no gap.
    rounds: SmallVec<[usize; WORKERS]>,
}

impl Routine {
    /// The addresses that an access would cover for all workers, given the first one's stream.
    fn joint_hull(&self, access: usize, streams: &[Stream], rounds: usize) -> [i64; 2] {
        let Stream { start, step, .. } = streams[access];
        [start, start + step * rounds as i64]
    }

    /// Whether these streams leave room for five more workers, who could not disturb each other.
    #[inline]
    pub(super) fn can_be_shared(&self, streams: &[Stream], rounds: usize) -> bool {
        let length = |access: usize| i64::from(self.accesses[access].length);
        let has_room = |&access: &usize| {
            streams[access].step >= WAYS * length(access)
                && streams[access].step % (WAYS * length(access)) == 0
        };
        let is_safe = |store: usize, other: usize| {
            let [[low, high], [other_low, other_high]] =
                [store, other].map(|access| self.joint_hull(access, streams, rounds));
            let (step, share) = (streams[store].step, streams[store].step / WAYS);
            let phase = (other_low - low).rem_euclid(step);
            high <= other_low
                || other_high <= low
                || streams[other].step == step
                    && (phase + length(other) <= share || step - phase + length(store) <= share)
        };
        self.prospects.are_good()
            && self.used.iter().all(has_room)
            && (0..self.body.stores.len()).all(|a| self.used.iter().all(|&b| is_safe(a, b)))
    }
}

impl<'a> Held<'a> {
    /// Holds the first worker's plan, whose streams [can be shared](Routine::can_be_shared).
    pub fn new(routine: &'a Routine, inputs: &[u64], streams: &[Stream], rounds: usize) -> Self {
        let mut all = Vec::with_capacity(WORKERS * inputs.len());
        all.extend_from_slice(inputs);
        Held { routine, streams: streams.into(), inputs: all, rounds: smallvec![rounds] }
    }

    /// Adds a plan if it is the next worker's share of the same job, and gives the rounds it takes.
    pub fn join(
        &mut self,
        routine: &Routine,
        inputs: &[u64],
        streams: &[Stream],
        admitted: usize,
    ) -> Option<usize> {
        let worker = self.rounds.len();
        let rounds = admitted.min(self.rounds[worker - 1]);
        let is_next = |&access: &usize| {
            let (wanted, found) = (self.share(access, worker), streams[access]);
            (wanted.start, wanted.step) == (found.start, found.step)
        };
        let is_same = |kind: &Kind| match *kind {
            Kind::Fixed(Scalar::Input(index)) => inputs[index] == self.inputs[index],
            _ => true,
        };
        let fits = std::ptr::eq(routine, self.routine)
            && rounds + 1 >= self.rounds[0]
            && rounds + MOST_GIVEN_UP >= admitted
            && routine.used.iter().all(is_next)
            && routine.body.nodes.iter().all(|node| is_same(&node.kind));
        fits.then(|| {
            self.inputs.extend_from_slice(inputs);
            self.rounds.push(rounds);
            rounds
        })
    }

    fn share(&self, access: usize, worker: usize) -> Stream {
        let mut stream = self.streams[access];
        stream.start += stream.step / WAYS * worker as i64;
        stream
    }

    pub fn is_complete(&self) -> bool {
        self.rounds.len() == WORKERS
    }

    /// Gives `run` all the plans as one job, if every worker has joined. If not, or if `run` returns
    /// that it cannot take that, it is given each worker's own.
    pub fn release(self, mut run: impl FnMut(Job) -> bool) {
        let joint = |&Stream { start, step }: &Stream| Stream { start, step: step / WAYS };
        let streams: SmallVec<[_; 8]> = self.streams.iter().map(joint).collect();
        let (routine, inputs, rounds) = (self.routine, &self.inputs, self.rounds.iter().sum());
        let has_paid =
            self.is_complete() && run(Job { routine, inputs, streams: &streams, rounds });
        routine.prospects.note(has_paid);
        if has_paid {
            return;
        }
        for (worker, inputs) in self.inputs.chunks(self.routine.words).enumerate() {
            let share = |access| self.share(access, worker);
            let streams: &SmallVec<[_; 8]> = &(0..streams.len()).map(share).collect();
            run(Job { routine, inputs, streams, rounds: self.rounds[worker] });
        }
    }

    /// The accesses that a load, or a store, must not touch.
    fn rivals(&self, is_store: bool) -> &[usize] {
        let used = &self.routine.used;
        if is_store { used } else { &used[..self.routine.body.stores.len()] }
    }

    /// The first address at which a load, or a store, may touch a held item, and how many follow.
    pub fn window(&self, is_store: bool) -> [u32; 2] {
        let hull = |&access: &usize| self.routine.joint_hull(access, &self.streams, self.rounds[0]);
        let hulls = self.rivals(is_store).iter().map(hull);
        let [low, high] = hulls.fold([i64::MAX, 0], |[a, b], [c, d]| [a.min(c), b.max(d)]);
        // A pair may start before the item that it touches.
        [low - 7, high - low + 7].map(|word| word as u32)
    }

    /// Whether the order of this access and the held plans matters.
    pub fn is_touched_by(&self, address: u32, bytes: u32, is_store: bool) -> bool {
        self.rivals(is_store).iter().any(|&access| {
            let Stream { start, step, .. } = self.streams[access];
            let (at, share) = (i64::from(address) - start, step / WAYS);
            let length = i64::from(self.routine.accesses[access].length);
            if at + i64::from(bytes) <= 0 || at >= step * self.rounds[0] as i64 {
                return false;
            }
            let first = (at - length).div_euclid(share) + 1;
            let last = (at + i64::from(bytes) - 1).div_euclid(share);
            (first.max(0)..=last).any(|item| {
                let rounds = self.rounds.get((item % WAYS) as usize);
                rounds.is_some_and(|&rounds| item / WAYS < rounds as i64)
            })
        })
    }
}
