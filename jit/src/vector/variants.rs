//! Choosing a schedule for a job.
//!
//! The general schedule suits any job. The others are made when a job first deserves one, for the
//! steps that its streams have then, and serve later jobs that have the same.

use super::Schedule;
use super::run::Job;
use super::schedule::Target;
use ipujit_kernels::HalfTable;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// After this many rounds, knowing the steps has saved about what making a schedule costs.
const HOT_ROUNDS: usize = 1 << 16;

pub struct Variants {
    pub target: Target,
    pub general: Schedule,
    /// By whether it is for all workers, and whether it has a table: the steps and the schedule.
    special: [[OnceLock<Option<(Vec<i64>, Schedule)>>; 2]; 2],
    /// The rounds so far, if some step is not known until run time.
    heat: Option<AtomicUsize>,
}

impl Variants {
    pub fn new(target: Target, general: Schedule, has_unknown_step: bool) -> Self {
        let first = if target.is_eager { HOT_ROUNDS } else { 0 };
        let heat = has_unknown_step.then(|| first.into());
        Variants { target, general, special: Default::default(), heat }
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
        let is_hot = |heat: &AtomicUsize| {
            heat.load(Relaxed) >= HOT_ROUNDS || heat.fetch_add(self.rounds, Relaxed) >= HOT_ROUNDS
        };
        let schedule = match self.is_joint() {
            true => self.special(false)?,
            false if heat.as_ref().is_some_and(is_hot) => self.special(false).unwrap_or(general),
            false => general,
        };
        Some((schedule, None))
    }

    fn special(&self, has_table: bool) -> Option<&'a Schedule> {
        let Job { routine, streams, .. } = *self;
        let steps = || routine.used.iter().map(|&access| streams[access].step);
        let make = || {
            let tables = routine.tables.as_ref().filter(|_| has_table);
            let body = tables.map_or(&routine.body, |tables| &tables.body);
            let known: Vec<_> = streams.iter().map(|stream| Some(stream.step)).collect();
            let (accesses, target) = (&routine.accesses, &routine.variants.target);
            let schedule =
                Schedule::new(body, accesses, &known, routine.generator, self.is_joint(), target);
            Some((steps().collect(), schedule.ok()?))
        };
        let place = &routine.variants.special[usize::from(self.is_joint())][usize::from(has_table)];
        let (made_for, schedule) = place.get_or_init(make).as_ref()?;
        steps().eq(made_for.iter().copied()).then_some(schedule)
    }
}
