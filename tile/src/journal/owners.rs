//! Lines that only one worker uses. Compiled code logs none of its accesses to those.
//!
//! Their old bytes are saved when their owner begins, and any other context's access is in the log.
//! Such a trespass undoes the window, and the line has no owner from then on.

use super::check::{SHARED, WRITTEN, units};
use super::entries::{Entries, Touch};
use super::{Journal, PAGE};
use crate::ContextId;
use ipujit_isa::WORKERS;
use ipujit_isa::access_log::{LINE, LINES, OWN, QUIET, TAGS};
use ipujit_isa::memory_map::BASE;

/// The state of a line that worker 0 owns, unless it is running. The other workers' follow.
const OWNED: u8 = SHARED + 1;
const _: () = assert!(OWNED + (WORKERS as u8) < QUIET);

/// A shorter log costs too little to be worth finding owners for.
pub(super) const LONG_LOG: usize = 1024;
/// Saving a line takes about as long as this many cycles of six workers.
const CYCLES_FOR_A_LINE: usize = 4;

/// The lines of each worker.
#[derive(Default)]
pub(super) struct Owners {
    lines: [Vec<u16>; WORKERS],
    count: usize,
}

/// The state of a line that belongs to whoever made an access. A deferred loop runs after accesses
/// that are not in the log, so it counts as nobody's.
fn state_for(touch: &Touch) -> u8 {
    match touch.worker {
        Some(worker) if touch.deferred.is_none() => OWNED + worker,
        _ => SHARED,
    }
}

impl Owners {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether a window of this many cycles is likely to gain more than saving the lines costs.
    #[inline]
    pub fn pay_in(&self, cycles: u64) -> bool {
        cycles >= (self.count * CYCLES_FOR_A_LINE) as u64
    }

    /// Takes from their owners the lines that others have accessed, and says whether there were any.
    pub fn evict(&mut self, entries: Entries, states: &mut [u8]) -> bool {
        let mut is_any = false;
        entries.for_each_touch(|touch| {
            for state in &mut states[units(touch.set.hull(), LINE)] {
                if (OWNED..QUIET).contains(state) && *state != state_for(&touch) {
                    (*state, is_any) = (SHARED, true);
                }
            }
        });
        if is_any {
            self.list(states);
        }
        is_any
    }

    /// Settles each written line of a log: it gets an owner if one worker alone has accessed it, and
    /// not only by vectors.
    pub fn claim(&mut self, entries: Entries, states: &mut [u8]) {
        // For each line, the state that its accesses agree on, and whether any was scalar.
        let mut claims = vec![(None, false); states.len()];
        entries.for_each_touch(|touch| {
            let (state, [.., length, count]) = (state_for(&touch), touch.set.parts());
            for (claim, is_scalar) in &mut claims[units(touch.set.hull(), LINE)] {
                *claim =
                    Some(if claim.is_none_or(|known| known == state) { state } else { SHARED });
                *is_scalar |= count == 1 && length <= 8;
            }
        });
        for (state, claim) in states.iter_mut().zip(claims).filter(|(state, _)| **state == WRITTEN)
        {
            *state = match claim {
                (Some(claim), true) => claim,
                (Some(_), false) => SHARED,
                (None, _) => WRITTEN,
            };
        }
        self.list(states);
    }

    fn list(&mut self, states: &[u8]) {
        *self = Owners::default();
        for (line, state) in (0..).zip(states).filter(|(_, state)| (OWNED..QUIET).contains(state)) {
            self.lines[usize::from(state - OWNED)].push(line);
            self.count += 1;
        }
    }
}

impl Journal {
    /// Lets the context that is beginning use its lines without logging.
    #[inline(never)]
    pub(super) fn lend_lines(&mut self, id: ContextId, memory: &[u8]) {
        let worker = id.index();
        let Some(lines) = self.habits.owners.lines.get_mut(worker).map(std::mem::take) else {
            return;
        };
        for line in lines.iter().map(|&line| usize::from(line)) {
            let page = (line * LINE as usize - BASE as usize) / PAGE;
            if self.saved_in[page] != self.attempt {
                self.save_page(memory, page);
            }
            bytemuck::cast_slice_mut(&mut self.log[LINES..TAGS])[line] = OWN;
        }
        (self.habits.owners.lines[worker], self.borrower) = (lines, Some(worker));
    }

    /// Ends that.
    #[inline]
    pub(super) fn take_lines_back(&mut self) {
        let Some(worker) = self.borrower.take() else { return };
        let states = bytemuck::cast_slice_mut(&mut self.log[LINES..TAGS]);
        for &line in &self.habits.owners.lines[worker] {
            states[usize::from(line)] = OWNED + worker as u8;
        }
    }
}
