//! Choosing a schedule for a job.
//!
//! The general schedule suits any job. The others are made when a job first deserves one, for the
//! layout and the parameters that it has, and serve later jobs that have the same.

use super::Schedule;
use super::Target;
use super::run::Job;
use super::table::Table;
use crate::containment::contained;
use ipujit_host::sync::OnceLock;
use ipujit_simd::streams::Layout;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// After this many rounds, knowing the layout can have saved what making a schedule costs.
const HOT_ROUNDS: usize = 1 << 16;

pub struct Variants {
    general: Schedule,
    /// By whether it is for all workers, and by what it relies on. It may prove needless.
    special: [[OnceLock<Option<Schedule>>; 3]; 2],
    heat: Heat,
}

/// What a schedule relies on, besides a layout.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Nothing,
    Parameters,
    Table,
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
    pub(super) fn schedule(&self) -> Option<(&'a Schedule, Option<Table<'a>>)> {
        let Variants { general, heat, .. } = &self.routine.variants;
        if let Some(tables) = &self.routine.tables
            && let Some(table) = tables.get(self.inputs, self.rounds)
            && let Some(schedule) = self.special(Basis::Table)
        {
            return Some((schedule, Some(table)));
        }
        let schedule = match self.is_joint() {
            true => self.without_table()?,
            false if heat.has_reached(HOT_ROUNDS, self.rounds) => self.hot_schedule(),
            false => general,
        };
        Some((schedule, None))
    }

    /// The best schedule that has no table, for one worker.
    #[inline]
    pub(super) fn hot_schedule(&self) -> &'a Schedule {
        self.without_table().unwrap_or(&self.routine.variants.general)
    }

    #[inline]
    fn without_table(&self) -> Option<&'a Schedule> {
        self.special(Basis::Parameters).or_else(|| self.special(Basis::Nothing))
    }

    #[inline]
    fn special(&self, basis: Basis) -> Option<&'a Schedule> {
        let place = &self.routine.variants.special[usize::from(self.is_joint())][basis as usize];
        let specialise = || contained(|| Ok(self.specialise(basis))).ok()?;
        let schedule = place.get_or_init(specialise).as_ref()?;
        let holds = |&(index, value): &(usize, u64)| self.inputs[index] == value;
        (schedule.layout.fits(self.streams) && schedule.assumed.iter().all(holds))
            .then_some(schedule)
    }

    #[cold]
    fn specialise(&self, basis: Basis) -> Option<Schedule> {
        let (Job { routine, streams, inputs, .. }, is_joint) = (*self, self.is_joint());
        let layout = Layout::observed(&routine.accesses, &routine.used, streams);
        let tables = routine.tables.as_ref().filter(|_| basis == Basis::Table);
        let mut body = tables.map_or(&routine.body, |tables| &tables.part.body).clone();
        let assumed =
            if basis == Basis::Parameters { body.assume_parameters(inputs) } else { Vec::new() };
        let is_new = match basis {
            Basis::Nothing => is_joint || layout != routine.variants.general.layout,
            Basis::Parameters => !assumed.is_empty(),
            Basis::Table => true,
        };
        let schedule = is_new.then(|| routine.target.schedule(&body, layout, is_joint))?;
        Some(Schedule { assumed, ..schedule.ok()? })
    }
}
