//! The third tier: versions of a routine for the strides and parameters that its jobs really have.
//!
//! A tile samples its jobs now and then. When compiled code has returned, the dispatcher adds each
//! sample's iterations to the heat of its [`Assumptions`], and makes a version for those that are
//! hot. Sampling never ends, so what is fast follows what is being run, whatever came first.
//!
//! A version tests its assumptions on every job. So samples and heat only ever change speed.

use super::map::Recorder;
use super::run::Job;
use super::{Routine, Schedule, table};
use crate::containment::contained;
use ipujit_host::sync::Mutex;
use ipujit_kernels::HalfTable;
use ipujit_simd::streams::StreamLayout;
use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// After this many iterations, a schedule can have saved what making it costs.
const HOT_ITERATIONS: u64 = 1 << 16;
/// A table is built after this many lanes, so that building adds at most a third to the time.
const HOT_LANES: u64 = 3 << 16;
/// Starting a job takes about as long as this many iterations.
const START_ITERATIONS: u64 = 32;
/// The mean iterations between samples: while there is something to learn, and once there is not. A
/// sample takes about as long as 4,000 of the quickest iterations.
const INTERVALS: [u64; 2] = [1 << 14, 1 << 20];
/// How many sets of assumptions a routine remembers, with their versions.
const REMEMBERED: usize = 24;
/// How many joint schedules of a routine are made at once. Any more must earn it, as other versions do.
const MAX_GIFTS: u64 = 8;
/// How many samples wait for one call of compiled code to return, and how many routines a tile knows.
const MAX_SAMPLES: usize = 16;
const MAX_KNOWN: usize = 16;

/// What a version relies on.
#[derive(Clone, PartialEq)]
struct Assumptions {
    is_joint: bool,
    has_table: bool,
    layout: StreamLayout,
    /// The inputs that are constants to it.
    inputs: Vec<(usize, u64)>,
    /// The only parameters that may differ among the shares of a joint job.
    uneven: Vec<usize>,
}

impl Assumptions {
    /// Those that could be made about a job, the boldest first.
    fn about(job: Job) -> Vec<Assumptions> {
        let Job { routine, inputs, .. } = job;
        let layout = StreamLayout::observed(&routine.accesses, |access| job.stream(access));
        let is_plain = !job.is_joint() && layout == StreamLayout::general(&routine.accesses);
        let uneven: Vec<_> = job.uneven_inputs().collect();
        let assuming = |indices: Vec<usize>, has_table| Assumptions {
            uneven: uneven.clone(),
            is_joint: job.is_joint(),
            has_table,
            layout: layout.clone(),
            inputs: indices.into_iter().map(|index| (index, inputs[index])).collect(),
        };
        let mut all = Vec::new();
        if let Some(part) = &routine.part
            && uneven.is_empty()
            && let Some(parameters) = table::parameters(part, inputs)
        {
            all.push(assuming([parameters, part.body.telling_inputs(inputs)].concat(), true));
        }
        let mut telling = routine.body.telling_inputs(inputs);
        telling.retain(|index| !uneven.contains(index));
        if !telling.is_empty() {
            all.push(assuming(telling, false));
        }
        if !is_plain {
            all.push(assuming(Vec::new(), false));
        }
        all
    }
}

/// A schedule for the jobs of which some assumptions hold.
pub struct Version {
    assumptions: Assumptions,
    /// The part of its layout that does not hold for every job.
    doubtful: StreamLayout,
    schedule: Schedule,
    table: Option<HalfTable>,
}

impl Version {
    fn new(job: Job, assumptions: &Assumptions) -> Result<Version, String> {
        let Job { routine, inputs, .. } = job;
        let part = routine.part.as_ref().filter(|_| assumptions.has_table);
        let mut body = part.map_or(&routine.body, |part| &part.body).clone();
        for &(index, bits) in &assumptions.inputs {
            body.assume(index, bits);
        }
        assumptions.uneven.iter().for_each(|&index| body.take_in_turn(index));
        let (mut doubtful, general) =
            (assumptions.layout.clone(), StreamLayout::general(&routine.accesses));
        doubtful
            .0
            .retain(|position| assumptions.is_joint || *position != general.of(position.access));
        Ok(Version {
            doubtful,
            schedule: routine.target.schedule(&body, &assumptions.layout, assumptions.is_joint)?,
            table: part.map(|part| table::build(part, inputs, routine.target.cpu)),
            assumptions: assumptions.clone(),
        })
    }

    /// The boldest version for a job, to which every input is a constant.
    pub(super) fn exactly(job: Job) -> Result<Version, String> {
        let assumptions = Assumptions {
            is_joint: job.is_joint(),
            has_table: Assumptions::about(job).iter().any(|it| it.has_table),
            layout: StreamLayout::observed(&job.routine.accesses, |access| job.stream(access)),
            inputs: job.inputs.iter().copied().enumerate().collect(),
            uneven: Vec::new(),
        };
        Version::new(job, &assumptions)
    }

    /// Whether its assumptions hold for a job.
    #[inline(always)]
    pub fn suits(&self, job: Job) -> bool {
        let Assumptions { is_joint, inputs, uneven, .. } = &self.assumptions;
        *is_joint == job.is_joint()
            && inputs.iter().all(|&(index, bits)| job.inputs[index] == bits)
            && self.doubtful.fits(
                #[inline(always)]
                |access| job.stream(access),
            )
            && (!is_joint || job.uneven_inputs().all(|index| uneven.contains(&index)))
    }

    #[inline(always)]
    pub fn code(&self) -> (&Schedule, Option<&HalfTable>) {
        (&self.schedule, self.table.as_ref())
    }
}

/// What all tiles have found out about one routine.
pub struct Profile {
    /// No two routines of a process have the same.
    id: u64,
    /// The most recently sampled comes last.
    candidates: Mutex<Vec<Candidate>>,
    /// Scatters the samples, which would otherwise fall in step with jobs that take turns.
    draws: AtomicU64,
    /// How many versions have been made without heat.
    gifts: AtomicU64,
}

struct Candidate {
    assumptions: Assumptions,
    iterations: u64,
    version: Option<Arc<Version>>,
}

/// What came of a sample.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// The best version for it was there already.
    Settled,
    Warming,
    Specialised,
}

impl Default for Profile {
    fn default() -> Profile {
        static ROUTINES: AtomicU64 = AtomicU64::new(0);
        let id = ROUTINES.fetch_add(1, Relaxed);
        Profile { id, candidates: Mutex::default(), draws: 0.into(), gifts: 0.into() }
    }
}

impl Profile {
    /// Counts iterations like those of a job, and makes a version if one is then due.
    fn heat(&self, job: Job, iterations: u64) -> Progress {
        let Routine { part, target, .. } = job.routine;
        let lanes_per_iteration = part.as_ref().map_or(1, |part| part.ty.bytes() as u64 / 2);
        let all = Assumptions::about(job);
        self.candidates.with(|candidates| {
            for (rank, assumptions) in all.iter().enumerate() {
                let candidate = touch(candidates, assumptions);
                if candidate.version.is_some() {
                    return if rank == 0 { Progress::Settled } else { Progress::Warming };
                }
                candidate.iterations += iterations;
                let hot = if assumptions.has_table {
                    HOT_LANES / lanes_per_iteration
                } else {
                    HOT_ITERATIONS
                };
                if target.is_eager || candidate.iterations >= hot {
                    candidate.iterations = 0;
                    candidate.version =
                        contained(|| Version::new(job, assumptions)).ok().map(Arc::new);
                    return Progress::Specialised;
                }
            }
            if all.is_empty() { Progress::Settled } else { Progress::Warming }
        })
    }

    /// Makes the joint schedule that assumes the least about a job.
    fn give(&self, job: Job) {
        let plainest = Assumptions::about(job).pop().expect("a joint job has some");
        self.candidates.with(|candidates| {
            let Candidate { version, .. } = touch(candidates, &plainest);
            if version.is_none() && self.gifts.fetch_add(1, Relaxed) < MAX_GIFTS {
                *version = contained(|| Version::new(job, &plainest)).ok().map(Arc::new);
            }
        });
    }

    /// The versions, the boldest first.
    fn versions(&self) -> Vec<Arc<Version>> {
        let made = |all: &mut Vec<Candidate>| {
            all.iter().rev().filter_map(|it| it.version.clone()).collect()
        };
        let mut versions: Vec<Arc<Version>> = self.candidates.with(made);
        versions.sort_by_key(|version| {
            let Assumptions { has_table, layout, inputs, uneven, .. } = &version.assumptions;
            Reverse((*has_table, layout.knowledge(), inputs.len(), Reverse(uneven.len())))
        });
        versions
    }

    /// A number of iterations from 0 to twice the mean. Steps of the golden ratio spread them
    /// evenly.
    fn draw(&self, mean: u64) -> u64 {
        let fraction =
            (self.draws.fetch_add(1, Relaxed) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        (2 * mean * fraction) >> 32
    }
}

/// The candidate for some assumptions, which becomes the last to be forgotten.
fn touch<'a>(candidates: &'a mut Vec<Candidate>, assumptions: &Assumptions) -> &'a mut Candidate {
    let candidate = match candidates.iter().position(|it| it.assumptions == *assumptions) {
        Some(index) => candidates.remove(index),
        None => Candidate { assumptions: assumptions.clone(), iterations: 0, version: None },
    };
    if candidates.len() == REMEMBERED {
        candidates.remove(0);
    }
    candidates.push_mut(candidate)
}

/// A job that stands for some iterations.
pub struct Sample<'a> {
    routine: &'a Routine,
    inputs: Vec<u64>,
    iterations: u64,
}

/// One tile's copy of the versions of the routines that it runs, so that a job takes no lock.
#[derive(Clone, Default)]
pub struct KnownVersions {
    known: Vec<Known>,
    /// While there is one, every job is a sample, and it alone sees them.
    recorder: Option<Box<Recorder>>,
}

#[derive(Clone)]
struct Known {
    id: u64,
    versions: Vec<Arc<Version>>,
    /// The mean iterations between samples, and the iterations before the next.
    interval: u64,
    countdown: u64,
}

impl Known {
    fn new(routine: &Routine, interval: u64) -> Known {
        let Profile { id, .. } = routine.profile;
        let (versions, countdown) = (routine.profile.versions(), routine.profile.draw(interval));
        Known { id, versions, interval, countdown }
    }
}

fn least_interval(routine: &Routine) -> u64 {
    if routine.target.is_eager { 0 } else { INTERVALS[0] }
}

impl KnownVersions {
    #[inline(always)]
    fn of(&mut self, routine: &Routine) -> &mut Known {
        match self.known.iter().position(|known| known.id == routine.profile.id) {
            Some(index) => &mut self.known[index],
            None => self.meet(routine),
        }
    }

    #[cold]
    fn meet(&mut self, routine: &Routine) -> &mut Known {
        if self.known.len() == MAX_KNOWN {
            self.known.remove(0);
        }
        let interval = if self.recorder.is_some() { 0 } else { least_interval(routine) };
        self.known.push_mut(Known::new(routine, interval))
    }

    pub(super) fn replace_recorder(&mut self, new: Option<Box<Recorder>>) -> Option<Box<Recorder>> {
        self.known.clear();
        std::mem::replace(&mut self.recorder, new)
    }

    /// The best version for a job, which may also become a sample.
    #[inline(always)]
    pub(super) fn choose<'r>(
        &mut self,
        job: Job<'r, '_>,
        samples: &mut Vec<Sample<'r>>,
    ) -> Option<&Version> {
        let known = self.of(job.routine);
        let work = job.iterations as u64 + START_ITERATIONS;
        match known.countdown.checked_sub(work) {
            Some(left) => known.countdown = left,
            None => sample(job, work, known, samples),
        }
        // `find` would be a call of its own, which costs a short row a tenth of its time.
        let mut versions = known.versions.iter();
        loop {
            let version = versions.next()?;
            if version.suits(job) {
                return Some(version);
            }
        }
    }

    /// Sees to it that a joint job has a version. Compiled code must have returned.
    #[inline]
    pub(super) fn provide_for(&mut self, job: Job) {
        let (profile, known) = (&job.routine.profile, self.of(job.routine));
        let has_one = known.versions.iter().any(|version| version.suits(job));
        if !has_one && profile.gifts.load(Relaxed) < MAX_GIFTS {
            profile.give(job);
            known.versions = profile.versions();
        }
    }

    /// Looks at some samples, and returns how many versions that led to.
    #[cold]
    pub(super) fn learn(&mut self, samples: Vec<Sample>) -> u64 {
        let mut made = 0;
        for Sample { routine, inputs, iterations } in samples {
            let job = Job { shares: inputs.len() / routine.inputs, ..Job::whole(routine, &inputs) };
            if let Some(recorder) = &mut self.recorder {
                recorder.see(job);
                continue;
            }
            let (progress, known) = (routine.profile.heat(job, iterations), self.of(routine));
            let interval = match progress {
                Progress::Settled => (2 * known.interval).clamp(START_ITERATIONS, INTERVALS[1]),
                _ => least_interval(routine),
            };
            *known = Known::new(routine, interval);
            made += u64::from(progress == Progress::Specialised);
        }
        made
    }
}

#[cold]
fn sample<'r>(job: Job<'r, '_>, work: u64, known: &mut Known, samples: &mut Vec<Sample<'r>>) {
    let Job { routine, inputs, .. } = job;
    if samples.len() == MAX_SAMPLES {
        known.countdown = INTERVALS[1];
        return;
    }
    known.countdown = routine.profile.draw(known.interval);
    let iterations = work.max(known.interval);
    samples.push(Sample { routine, inputs: inputs.into(), iterations });
}
