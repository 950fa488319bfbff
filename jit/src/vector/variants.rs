//! Choosing a schedule for a job.
//!
//! The general schedule suits any job. The others are made when a job first deserves one, for the
//! layout that its streams have then, and serve later jobs that have the same.

use super::Schedule;
use super::run::Job;
use super::schedule::Target;
use super::streams::Layout;
use ipujit_kernels::HalfTable;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// After this many rounds, knowing the layout can have saved what making a schedule costs.
const HOT_ROUNDS: usize = 1 << 16;

pub struct Variants {
    general: Schedule,
    /// By whether it is for all workers, and whether it has a table. It may prove needless.
    special: [[OnceLock<Option<Schedule>>; 2]; 2],
    heat: Heat,
}

/// Counts work up to a limit. Past that it is only read, so threads can share it for nothing.
pub struct Heat(AtomicUsize);

impl Heat {
    pub fn new(target: &Target) -> Heat {
        Heat(if target.is_eager { usize::MAX } else { 0 }.into())
    }

    /// Adds some work, and returns whether the limit had been reached.
    #[inline]
    pub fn has_reached(&self, limit: usize, work: usize) -> bool {
        self.0.load(Relaxed) >= limit || self.0.fetch_add(work, Relaxed) >= limit
    }
}

impl Variants {
    pub fn new(general: Schedule, target: &Target) -> Variants {
        Variants { general, special: Default::default(), heat: Heat::new(target) }
    }
}

impl<'a> Job<'a> {
    /// The best schedule, with its table if it has one. Only a joint job can fail to find any.
    #[inline]
    pub(super) fn schedule(&self) -> Option<(&'a Schedule, Option<Arc<HalfTable>>)> {
        let Variants { general, heat, .. } = &self.routine.variants;
        if let Some(tables) = &self.routine.tables
            && let Some(table) = tables.get(self.inputs, self.rounds)
            && let Some(schedule) = self.special(true)
        {
            return Some((schedule, Some(table)));
        }
        let schedule = match self.is_joint() {
            true => self.special(false)?,
            false if heat.has_reached(HOT_ROUNDS, self.rounds) => self.hot_schedule(),
            false => general,
        };
        Some((schedule, None))
    }

    /// The best schedule that has no table, for one worker.
    #[inline]
    pub(super) fn hot_schedule(&self) -> &'a Schedule {
        self.special(false).unwrap_or(&self.routine.variants.general)
    }

    #[inline]
    fn special(&self, has_table: bool) -> Option<&'a Schedule> {
        let (Job { routine, streams, .. }, is_joint) = (*self, self.is_joint());
        let make = || {
            let layout = Layout::observed(&routine.accesses, &routine.used, streams);
            let tables = routine.tables.as_ref().filter(|_| has_table);
            let body = tables.map_or(&routine.body, |tables| &tables.body);
            let is_new = has_table || is_joint || layout != routine.variants.general.layout;
            is_new.then(|| Schedule::new(body, layout, is_joint, &routine.target).ok())?
        };
        let place = &routine.variants.special[usize::from(is_joint)][usize::from(has_table)];
        place.get_or_init(make).as_ref().filter(|schedule| schedule.layout.fits(streams))
    }
}
