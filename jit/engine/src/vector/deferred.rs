//! Plans that wait for the end of a window, and running the six workers' plans as one.
//!
//! A plan whose results do not depend on its having run may be deferred, as a store is in a store
//! buffer. It then needs no undoing. The window is committed only if no other context, and nothing
//! that its own worker went on to do, has touched the same bytes. So all that is left to keep is
//! the order of each worker's deferred plans.
//!
//! Workers often share an array item by item, so each has every sixth. Run one after another, they
//! bring each cache line in six times and can load no vectors. Together they are one dense stream.

use super::Routine;
use super::run::Job;
use ipujit_isa::WORKERS;
use ipujit_simd::body::Kind;
use ipujit_simd::scalar::Scalar;

/// The plans of one window.
#[derive(Default)]
pub struct Deferred<'r> {
    /// In the order in which they came.
    plans: Vec<Entry<'r>>,
    inputs: Vec<u64>,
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
        if self.is_empty() {
            self.plans.reserve(WORKERS);
            self.inputs.reserve(WORKERS * job.inputs.len());
        }
        self.plans.push(Entry { routine: job.routine, worker, inputs: self.inputs.len() });
        self.inputs.extend_from_slice(job.inputs);
    }

    fn job(&self, Entry { routine, inputs, .. }: Entry<'r>) -> Job<'r, '_> {
        Job::whole(routine, &self.inputs[inputs..][..routine.inputs])
    }

    /// Gives every iteration of every plan to `run`, which may refuse a joint job by returning
    /// false.
    pub fn release(mut self, mut run: impl FnMut(Job<'r, '_>) -> bool) {
        if !self.plans.iter().any(|&plan| has_room_for_others(self.job(plan))) {
            return self.plans.iter().for_each(|&plan| _ = run(self.job(plan)));
        }
        self.plans.sort_by_key(|plan| plan.worker);
        let mut queues = [&self.plans[..0]; WORKERS];
        for plans in self.plans.chunk_by(|a, b| a.worker == b.worker) {
            queues[plans[0].worker] = plans;
        }
        let mut inputs = Vec::new();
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

/// Whether five more items fit between two of each stream.
fn has_room_for_others(job: Job) -> bool {
    job.routine.accesses.iter().all(|access| {
        let (step, group) =
            (access.stream(job.inputs).step, WORKERS as i64 * i64::from(access.length));
        step > 0 && step % group == 0
    })
}

/// One job for the iterations that the workers' shares take in turn with no gap, if they are shares
/// of the same work. Each of its items is an item of some share.
fn join<'r, 'a>(shares: &[Job<'r, '_>; WORKERS], inputs: &'a mut Vec<u64>) -> Option<Job<'r, 'a>> {
    let (first, routine) = (shares[0], shares[0].routine);
    let is_next = |(worker, share): (i64, &Job)| {
        let follows = |access| {
            let (ours, theirs) = (share.stream(access), first.stream(access));
            ours.step == theirs.step
                && ours.start == theirs.start + theirs.step / WORKERS as i64 * worker
        };
        let is_same = |kind: &Kind| match *kind {
            Kind::Fixed(Scalar::Input(index)) => share.inputs[index] == first.inputs[index],
            Kind::Count(_) => false,
            _ => true,
        };
        std::ptr::eq(share.routine, routine)
            && (0..routine.accesses.len()).all(follows)
            && routine.body.nodes.iter().all(|node| is_same(&node.kind))
    };
    if !has_room_for_others(first) || !(0..).zip(shares).all(is_next) {
        return None;
    }
    inputs.clear();
    shares.iter().for_each(|share| inputs.extend_from_slice(share.inputs));
    let first_gap =
        shares.iter().enumerate().map(|(worker, share)| share.iterations * WORKERS + worker);
    Some(Job { routine, inputs, first: 0, iterations: first_gap.min()? })
}
