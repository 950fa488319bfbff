//! Reaching the state of lockstep without taking turns.
//!
//! In a *window* of cycles, each active context runs alone to the end of the window, and logs its
//! accesses. Two accesses *conflict* if they are to one word, by two contexts, and one is a store.
//! If each such pair ran in the order of its cycles, then every load saw what it would have seen in
//! lockstep, and so the state is the same.
//!
//! If not, the window is undone, and is cut short before the later access. So it is if a context
//! does anything else that the others could see, or that stops the run. Windows only get shorter,
//! and the shortest are run in lockstep, so this ends. What is learnt on the way changes only which
//! window is tried first.

use crate::journal::{Hazard, Window};
use crate::schedule::{Contexts, MAX_BUDGET, ROTATION, Turn};
use crate::{ContextId, Executor, Journal, Pause, Stop, Tile};
use ipujit_isa::{Request, Role, WORKERS, access_log};

/// Most launches are shorter, and so no context has to start again in mid-loop.
const LONGEST_WINDOW: u64 = 1 << 22;
/// Lockstep is quicker than a window that is shorter.
const SHORTEST_WINDOW: u64 = 4 * ROTATION;
/// No bundle takes longer.
const LONGEST_BUNDLE: u64 = 6 * ROTATION;
/// The least and the most cycles of lockstep before a window is tried again.
const STINTS: [u64; 2] = [8 * ROTATION, 1 << 14];
/// The windows of a launch that may be cut before the later ones are kept short.
const FREE_CUTS: u32 = 2;

/// How the rest of a launch is to be run. None of it changes a result.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Pacing {
    /// The contexts that may have been stopped in the middle of a block.
    pub midway: Contexts,
    /// Where the launch started, which tells what to expect of it.
    entry: u32,
    /// How many windows it has had, and how many of them had to be cut.
    windows: u32,
    cuts: u32,
    /// The longest window to try.
    reach: u64,
    /// The length of the next stint of lockstep.
    stint: u64,
    /// The end of the latest one.
    lockstep_until: u64,
    /// The sixteenths of a cycle for each bundle of the last window, less a margin.
    cycles_per_bundle: u64,
}

impl Pacing {
    #[inline]
    pub fn new(entry: u32) -> Pacing {
        Pacing { entry, reach: LONGEST_WINDOW, stint: STINTS[0], ..Pacing::default() }
    }

    /// One `run` is usually followed by more, each of which would cut a window.
    pub fn expect_more_launches(&mut self, cycle: u64) {
        self.lockstep_until = cycle + STINTS[0];
    }

    fn start_stint(&mut self, cycle: u64) {
        self.lockstep_until = cycle + self.stint;
        self.stint = (2 * self.stint).min(STINTS[1]);
    }

    /// Keeps the work that is undone in proportion to the work that is done.
    #[inline]
    fn adapt(&mut self, length: u64, bundles: u64, was_cut: bool) {
        self.cycles_per_bundle =
            (15 * length as u32).checked_div(bundles as u32).unwrap_or(0).into();
        self.windows = self.windows.saturating_add(1);
        if length >= 2 * self.stint {
            self.stint = STINTS[0];
        }
        self.cuts = self.cuts.saturating_add(was_cut.into());
        let reach = if was_cut && self.cuts > FREE_CUTS { 4 * length } else { 2 * self.reach };
        self.reach = reach.clamp(4 * SHORTEST_WINDOW, LONGEST_WINDOW);
    }
}

/// How far a window may go.
struct Limits {
    /// In cycles.
    longest: u64,
    /// A length that cannot overspend the budget.
    affordable: u64,
    /// The count of bundles at which the budget is spent.
    last_bundle: u64,
}

/// Why a window has to be undone.
enum Failure {
    Hazard(Hazard),
    /// Something at or just before this cycle has to happen in its turn.
    Event(u64),
    /// The log became full, which may leave a context in any state.
    Full,
    /// It ran more bundles than the budget allows.
    Overspent,
    /// The executor would not go on from this cycle.
    Declined(u64),
}

impl Tile {
    /// Runs at most `budget` bundles, and leaves the state that lockstep would.
    #[inline]
    pub fn run(&mut self, executor: &mut impl Executor, budget: u64) -> Stop {
        self.move_on();
        let last = self.instructions() + budget.min(MAX_BUDGET);
        while !self.schedule.runnable.is_empty() {
            let budget = last - self.instructions();
            let stop = if let Some(turn) = self.lone_turn().filter(|_| budget > 0) {
                let deadline = turn.cycle + budget * turn.id.role().cycles_per_issue();
                let pause = self.advance(executor, turn, deadline, None);
                self.settle(turn.id, pause)
            } else {
                self.run_together(executor, budget)
            };
            if let Some(stop) = stop {
                return stop;
            }
        }
        self.ending()
    }

    /// The next turn, if no other context can issue until this one asks something of the tile.
    #[inline(always)]
    fn lone_turn(&self) -> Option<Turn> {
        let id = self.schedule.runnable.sole()?;
        if id.role() == Role::Worker {
            return Some(Turn { id, cycle: self.clock(id) });
        }
        self.supervisor_turn().filter(|turn| self.active_workers(turn.cycle).is_empty())
    }

    /// Makes some progress with several contexts.
    #[inline(never)]
    fn run_together(&mut self, executor: &mut impl Executor, budget: u64) -> Option<Stop> {
        let turn = self.next_turn().expect("a context has work");
        let runnable = self.schedule.runnable;
        // The supervisor takes any slots that the workers leave.
        let slots = if runnable == runnable.workers() { runnable.count() } else { ROTATION };
        let budget = budget.min(LONGEST_WINDOW * ROTATION);
        let affordable = u64::from(budget as u32 / slots as u32) * ROTATION;
        // Where bundles are long, windows that are sure to be affordable would take many steps to
        // spend a budget.
        let likely = (budget * self.pacing.cycles_per_bundle / 16)
            .min(affordable * LONGEST_BUNDLE / ROTATION);
        let longest = self.pacing.reach.min(affordable.max(likely));
        if turn.cycle < self.pacing.lockstep_until
            || longest < SHORTEST_WINDOW
            || runnable.workers().is_empty()
        {
            return self.issue(executor, turn, budget > 0);
        }
        let longest = longest.min(executor.longest_window());
        let limits = Limits { longest, affordable, last_bundle: self.instructions() + budget };
        let is_declined =
            Journal::with(|journal| self.run_window(executor, journal, turn.cycle, limits));
        if let Some(stop) = self.end_sync() {
            return Some(stop);
        }
        // It stops just as it would for the budget.
        self.issue(executor, is_declined.then(|| self.next_turn())??, false)
    }

    /// Runs the longest window that passes, if any does. It says whether the executor declined.
    #[inline]
    fn run_window(
        &mut self,
        executor: &mut impl Executor,
        journal: &mut Journal,
        start: u64,
        Limits { longest, affordable, last_bundle }: Limits,
    ) -> bool {
        let first_bundle = self.instructions();
        let mut window =
            journal.recall(&self.program, self.pacing.entry, self.pacing.windows, start);
        window.length = window.length.min(longest);
        // How far the window got in the other direction, once that has been tried.
        let mut other_way = None;
        let (mut was_cut, mut is_declined, mut event) = (false, false, None);
        while window.length >= SHORTEST_WINDOW {
            let Err(failure) = self.attempt(executor, journal, window, last_bundle) else { break };
            let (cut, is_lesson) = match failure {
                Failure::Hazard(Hazard::Surprise) => continue,
                Failure::Hazard(Hazard::Inversion(cycle)) if other_way.is_none() => {
                    other_way = Some(cycle);
                    window.is_reversed ^= true;
                    journal.learn_direction(window.is_reversed);
                    continue;
                }
                Failure::Hazard(Hazard::Inversion(cycle)) => {
                    let other = other_way.replace(start).unwrap_or(start);
                    window.is_reversed ^= other > cycle;
                    journal.learn_direction(window.is_reversed);
                    (cycle.max(other), true)
                }
                Failure::Overspent => (start + affordable, false),
                Failure::Full => (start + window.length.min(access_log::FULL as u64) / 2, true),
                Failure::Event(cycle) | Failure::Declined(cycle) => {
                    is_declined |= matches!(failure, Failure::Declined(_));
                    event = Some(cycle);
                    (cycle.saturating_sub(LONGEST_BUNDLE), false)
                }
            };
            // Each further cut takes off a share, so that there are few.
            let most = if was_cut { window.length / 4 * 3 } else { window.length - 1 };
            (window.length, was_cut) = (cut.saturating_sub(start).min(most), true);
            if is_lesson {
                journal.learn_length(window.length);
            }
        }
        let end = start + window.length;
        match event {
            Some(cycle) if cycle <= end + LONGEST_BUNDLE => self.pacing.lockstep_until = cycle + 1,
            _ if window.length < SHORTEST_WINDOW => self.pacing.start_stint(start),
            _ => {}
        }
        self.pacing.adapt(window.length, self.instructions() - first_bundle, was_cut);
        is_declined
    }

    /// Runs a window, and commits it or undoes it.
    #[inline]
    fn attempt(
        &mut self,
        executor: &mut impl Executor,
        journal: &mut Journal,
        window: Window,
        last_bundle: u64,
    ) -> Result<(), Failure> {
        let (schedule, midway) = (self.schedule, self.pacing.midway);
        journal.open();
        let outcome = self.run_ahead(executor, journal, window);
        let outcome = outcome.and_then(|()| match self.instructions() <= last_bundle {
            true => journal.check(window.start).map_err(Failure::Hazard),
            false => Err(Failure::Overspent),
        });
        if outcome.is_ok() {
            executor.commit(&mut self.memory);
        } else {
            executor.discard();
            journal.undo(&mut self.memory, &mut self.contexts);
            (self.schedule, self.pacing.midway) = (schedule, midway);
        }
        outcome
    }

    /// Runs each context to the end of the window. The supervisor is last, since the workers' exits
    /// decide which slots it has.
    #[inline]
    fn run_ahead(
        &mut self,
        executor: &mut impl Executor,
        journal: &mut Journal,
        Window { start, length, is_reversed }: Window,
    ) -> Result<(), Failure> {
        let end = start + length;
        for place in 0..WORKERS {
            let number = if is_reversed { WORKERS - 1 - place } else { place };
            let id = ContextId::worker(number).expect("it is a worker's number");
            let turn = Turn { id, cycle: self.clock(id) };
            if !self.schedule.runnable.contains(id) || turn.cycle >= end {
                continue;
            }
            journal.begin_context(id, self.context(id), &self.memory, turn.cycle);
            match self.advance(executor, turn, end, Some(journal)) {
                Pause::Request(Request::Exit) => self.exit(id),
                pause => self.only_paused(id, pause, journal)?,
            }
            journal.end_context(id, self.clock(id));
        }
        self.run_supervisor_beside(executor, journal, end)
    }

    /// Runs the supervisor in the slots that are left to it, for as long as a worker is active.
    #[inline]
    fn run_supervisor_beside(
        &mut self,
        executor: &mut impl Executor,
        journal: &mut Journal,
        end: u64,
    ) -> Result<(), Failure> {
        let (id, mut has_begun) = (ContextId::SUPERVISOR, false);
        while let Some(turn) = self.supervisor_turn()
            && turn.cycle < end
            && self.lone_turn().is_none()
        {
            if self.may_write_weights() {
                return Err(Failure::Event(turn.cycle));
            }
            if !std::mem::replace(&mut has_begun, true) {
                journal.begin_context(id, self.context(id), &self.memory, turn.cycle);
            }
            match self.step_supervisor(executor, turn, end, Some(journal)) {
                Pause::Request(Request::Sync) => self.begin_sync(),
                pause => self.only_paused(id, pause, journal)?,
            }
        }
        if has_begun {
            journal.end_context(id, self.clock(id));
        }
        Ok(())
    }

    /// Fails unless the context has merely reached its deadline.
    fn only_paused(&self, id: ContextId, pause: Pause, journal: &Journal) -> Result<(), Failure> {
        let cycle = self.clock(id);
        match pause {
            _ if journal.is_full() => Err(Failure::Full),
            Pause::Deadline => Ok(()),
            Pause::Declined => Err(Failure::Declined(cycle)),
            Pause::Request(_) | Pause::Fault(_) => Err(Failure::Event(cycle)),
        }
    }
}
