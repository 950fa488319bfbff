//! Plans that wait for the end of a window, and running several plans as one.
//!
//! A plan whose results do not depend on its having run may be deferred, as a store is in a store
//! buffer. It then needs no undoing. The window is committed only if no other context, and nothing
//! that its own worker went on to do, has touched the same bytes. So all that is left to keep is
//! the order of each worker's deferred plans.
//!
//! Workers often share an array item by item, so each has every sixth. Run one after another, they
//! bring each cache line in six times and can load no vectors. Together they are one dense stream. So are
//! the plans of one worker that go down the columns of a matrix, one after another.

use super::Routine;
use super::nest::{self, Lattice};
use super::run::Job;
use ipujit_isa::WORKERS;
use smallvec::SmallVec;

/// The most columns that are run as one, so that a block holds a whole row.
const MAX_COLUMNS: usize = ipujit_simd::LEAST_BLOCK;

/// Most launches have one plan for each worker, and these need no allocation.
type Inputs = SmallVec<[u64; 16 * WORKERS]>;

/// The plans of one window.
#[derive(Default)]
pub struct Deferred<'r> {
    /// In the order in which they came.
    plans: SmallVec<[Entry<'r>; WORKERS]>,
    inputs: Inputs,
}

#[derive(Clone, Copy)]
struct Entry<'r> {
    routine: &'r Routine,
    worker: usize,
    /// Where its inputs start.
    inputs: usize,
}

impl<'r> Deferred<'r> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.plans.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, worker: usize, job: Job<'r, '_>) {
        self.plans.push(Entry { routine: job.routine, worker, inputs: self.inputs.len() });
        self.inputs.extend_from_slice(job.inputs);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.plans.clear();
        self.inputs.clear();
    }

    #[inline(always)]
    fn job(&self, Entry { routine, inputs, .. }: Entry<'r>) -> Job<'r, '_> {
        Job::whole(routine, &self.inputs[inputs..][..routine.inputs])
    }

    /// One job for the first few plans, if they are one worker's and go down the columns of a matrix.
    #[inline(always)]
    fn columns(&self, plans: &[Entry<'r>]) -> Option<Job<'r, '_>> {
        let &[first, second, ..] = plans else { return None };
        let job = self.job(first);
        let is_dense = job.stream(0).step == job.routine.accesses[0].length.into();
        if is_dense || first.worker != second.worker { None } else { self.columns_from(job, plans) }
    }

    fn columns_from<'a>(&'a self, job: Job<'r, 'a>, plans: &[Entry<'r>]) -> Option<Job<'r, 'a>> {
        let (first, second, routine) = (plans[0], plans[1], job.routine);
        let is_alike = |plan: &Entry<'r>| {
            plan.worker == first.worker
                && std::ptr::eq(plan.routine, routine)
                && self.job(*plan).iterations == job.iterations
        };
        if !is_alike(&second) || routine.body.generator.is_some() {
            return None;
        }
        let (stream, width) =
            (job.stream(0), self.job(second).stream(0).start - job.stream(0).start);
        let shares = (width > 0 && width < stream.step).then(|| (stream.step / width) as usize)?;
        let plans = plans.get(..shares).filter(|_| (2..=MAX_COLUMNS).contains(&shares))?;
        if !plans.iter().all(is_alike) || !take_turns(shares, |index| self.job(plans[index])) {
            return None;
        }
        // Nothing has shown that one worker's plans can run in another order.
        let lattice = |access| Lattice::of_columns(access, job.inputs, job.iterations, shares);
        let lattices: Vec<_> = routine.footprints.iter().map(lattice).collect();
        // Plans that follow each other have their inputs side by side.
        let inputs = &self.inputs[first.inputs..][..shares * routine.inputs];
        nest::are_independent(&lattices, shares as i64, usize::MAX).then_some(Job {
            inputs,
            shares,
            iterations: shares * job.iterations,
            ..job
        })
    }

    fn release_in_order(&self, mut run: impl FnMut(Job<'r, '_>) -> bool) {
        let mut plans = &self.plans[..];
        while !plans.is_empty() {
            let joint = self.columns(plans);
            let count = joint.map_or(1, |joint| joint.shares);
            if !joint.is_some_and(&mut run) {
                plans[..count].iter().for_each(|&plan| _ = run(self.job(plan)));
            }
            plans = &plans[count..];
        }
    }

    /// Gives every iteration of every plan to `run`, which may refuse a joint job by returning
    /// false.
    pub fn release(&mut self, mut run: impl FnMut(Job<'r, '_>) -> bool) {
        if !self.plans.iter().any(|&plan| has_room_for(WORKERS, self.job(plan)))
            || self.columns(&self.plans).is_some()
        {
            return self.release_in_order(run);
        }
        self.plans.sort_by_key(|plan| plan.worker);
        let mut queues = [&self.plans[..0]; WORKERS];
        for plans in self.plans.chunk_by(|a, b| a.worker == b.worker) {
            queues[plans[0].worker] = plans;
        }
        let mut inputs = Inputs::new();
        // Workers that have more plans go first, which brings the others level with them.
        while let most @ 1.. = queues.iter().map(|queue| queue.len()).max().unwrap_or(0) {
            let mut done = [0; WORKERS];
            if queues.iter().all(|queue| queue.len() == most) {
                let shares = queues.map(|queue| self.job(queue[0]));
                if let Some(joint) = join(&shares, &mut inputs).filter(|&joint| run(joint)) {
                    done = std::array::from_fn(|worker| {
                        (joint.iterations + WORKERS - 1 - worker) / WORKERS
                    });
                }
            }
            for (queue, first) in queues.iter_mut().zip(done).filter(|it| it.0.len() == most) {
                let job = self.job(*queue.split_off_first().expect("it has a plan"));
                if first < job.iterations {
                    run(Job { first, iterations: job.iterations - first, ..job });
                }
            }
        }
    }
}

/// Whether the items of this many shares fit in the step of each stream.
fn has_room_for(shares: usize, job: Job) -> bool {
    job.routine.accesses.iter().all(|access| {
        let (step, group) = (access.stream(job.inputs).step as i32, shares as u32 * access.length);
        step > 0 && step.cast_unsigned().is_multiple_of(group)
    })
}

/// Whether some jobs do the same work, on items that follow each other in turn with no gap.
fn take_turns<'r, 'a>(count: usize, share: impl Fn(usize) -> Job<'r, 'a>) -> bool {
    let (first, routine) = (share(0), share(0).routine);
    let is_next = |index: usize| {
        let follows = |access| {
            let (ours, theirs) = (share(index).stream(access), first.stream(access));
            ours.step == theirs.step
                && (ours.start - theirs.start) * count as i64 == theirs.step * index as i64
        };
        std::ptr::eq(share(index).routine, routine) && (0..routine.accesses.len()).all(follows)
    };
    !routine.counts && (1..count).all(is_next) && has_room_for(count, first)
}

/// One job for the iterations that the workers' shares take in turn. Each of its items is an item of
/// some share.
fn join<'r, 'a>(shares: &[Job<'r, '_>; WORKERS], inputs: &'a mut Inputs) -> Option<Job<'r, 'a>> {
    if !take_turns(WORKERS, |worker| shares[worker]) {
        return None;
    }
    inputs.clear();
    shares.iter().for_each(|share| inputs.extend_from_slice(share.inputs));
    let first_gap =
        shares.iter().enumerate().map(|(worker, share)| share.iterations * WORKERS + worker);
    Some(Job {
        routine: shares[0].routine,
        inputs,
        shares: WORKERS,
        first: 0,
        iterations: first_gap.min()?,
    })
}
