//! Whether the accesses of a window ran in an order that gives what lockstep would.

use super::entries::{Touch, touches};
use super::{Hazard, Journal};
use ipujit_isa::WORKERS;
use ipujit_isa::access_log::{LINE, LINES, QUIET, TAGS, TIMES};
use ipujit_isa::memory_map::END;
use std::ops::Range;

/// The state of a line that has not been accessed.
const UNKNOWN: u8 = 0;
/// The state of a line that has been stored to, whose loads are logged from then on.
const WRITTEN: u8 = 1;

/// A context's deferred accesses are a party of their own.
const PARTIES: usize = 2 * (WORKERS + 1);
/// Beside the bit of each party that stores to a word: another party accesses it too.
const CONTESTED: u16 = 1 << PARTIES;

/// Storage that one check leaves for the next.
#[derive(Default)]
pub(super) struct Scratch {
    /// For each word, the parties that store to it. It is all zeros between checks.
    storers: Vec<u16>,
    /// The touches that are quicker to take word by word, and those that are quicker to take whole.
    short: Vec<Touch>,
    long: Vec<Touch>,
    /// Each access to a contested word: the word, its first cycle, and its index in `short`.
    contested: Vec<(u32, u32, u32)>,
}

/// What the conflicts show.
#[derive(Default)]
struct Verdict {
    has_conflict: bool,
    /// The first cycle by which two accesses that ran out of order have both begun.
    inversion: Option<u32>,
    /// The loops that ran out of order by being deferred.
    eager_loops: Vec<u32>,
}

impl Journal {
    /// Checks the window that began at this cycle.
    #[inline]
    pub(crate) fn check(&mut self, start: u64) -> Result<(), Hazard> {
        if self.has_passed_before() { Ok(()) } else { self.check_in_full(start) }
    }

    #[cold]
    fn check_in_full(&mut self, start: u64) -> Result<(), Hazard> {
        let count = self.count();
        let (head, entries) = self.log.split_at_mut(TAGS);
        let (tags, times) = (&entries[..count], &entries[TIMES - TAGS..][..count]);
        let Scratch { short, long, .. } = &mut self.scratch;
        short.clear();
        long.clear();
        touches(tags, times, start, |touch| {
            // A long one is compared with every other.
            let [.., length, items] = touch.set.parts();
            let is_long = (items * length.div_ceil(4)) as usize > count;
            if is_long { long.push(touch) } else { short.push(touch) }
        });
        let lines = bytemuck::cast_slice_mut(&mut head[LINES..]);
        if !update_lines(lines, short.iter().chain(&*long)) {
            return Err(Hazard::Surprise);
        }
        let mut verdict = Verdict::default();
        self.scratch.judge_long(&mut verdict);
        self.scratch.judge_short(&mut verdict);
        if !verdict.eager_loops.is_empty() {
            self.habits.eager_loops.append(&mut verdict.eager_loops);
            return Err(Hazard::Surprise);
        }
        if let Some(cycle) = verdict.inversion {
            return Err(Hazard::Inversion(start + u64::from(cycle)));
        }
        self.remember_pass(verdict.has_conflict);
        Ok(())
    }
}

/// The indices of the units of memory that some bytes lie in.
fn units(bytes: Range<u32>, size: u32) -> Range<usize> {
    (bytes.start / size) as usize..bytes.end.div_ceil(size) as usize
}

/// Makes quiet the lines that are only loaded. It fails if a quiet one was stored to, since loads
/// from there are missing from the log.
fn update_lines<'a>(lines: &mut [u8], all: impl Iterator<Item = &'a Touch> + Clone) -> bool {
    let mut holds = true;
    for store in all.clone().filter(|touch| touch.is_store) {
        for line in &mut lines[units(store.set.hull(), LINE)] {
            holds &= *line != QUIET;
            *line = WRITTEN;
        }
    }
    for load in all.filter(|touch| !touch.is_store) {
        for line in &mut lines[units(load.set.hull(), LINE)] {
            *line = if *line == UNKNOWN { QUIET } else { *line };
        }
    }
    holds
}

impl Touch {
    fn party(&self) -> usize {
        2 * usize::from(self.place) + usize::from(self.deferred.is_some())
    }

    #[inline(always)]
    fn for_each_word(&self, mut each: impl FnMut(usize)) {
        for item in self.set.items() {
            units(item, 4).for_each(&mut each);
        }
    }
}

impl Scratch {
    fn judge_long(&self, verdict: &mut Verdict) {
        for (index, a) in self.long.iter().enumerate() {
            for b in self.long[..index].iter().chain(&self.short) {
                let may_conflict = (a.is_store || b.is_store) && a.party() != b.party();
                if may_conflict && !a.set.is_apart_from(b.set) {
                    verdict.judge(a, b);
                }
            }
        }
    }

    fn judge_short(&mut self, verdict: &mut Verdict) {
        let Scratch { storers, short, contested, .. } = self;
        if storers.is_empty() {
            *storers = vec![0; END as usize / 4];
        }
        let stores = || short.iter().filter(|touch| touch.is_store);
        for store in stores() {
            store.for_each_word(|word| storers[word] |= 1 << store.party());
        }
        let mut any_is_contested = false;
        for touch in &*short {
            touch.for_each_word(|word| {
                if storers[word] & !(1 << touch.party()) != 0 {
                    storers[word] |= CONTESTED;
                    any_is_contested = true;
                }
            });
        }
        contested.clear();
        if any_is_contested {
            for (index, touch) in (0..).zip(&*short) {
                touch.for_each_word(|word| {
                    if storers[word] & CONTESTED != 0 {
                        contested.push((word as u32, touch.from, index));
                    }
                });
            }
        }
        for store in stores() {
            store.for_each_word(|word| storers[word] = 0);
        }
        contested.sort_unstable();
        for accesses in contested.chunk_by(|a, b| a.0 == b.0) {
            verdict.judge_word(accesses.iter().map(|&(_, _, index)| &short[index as usize]));
        }
    }
}

impl Verdict {
    /// Judges all the accesses to one word, which are in the order of their first cycles.
    fn judge_word<'a>(&mut self, accesses: impl Iterator<Item = &'a Touch>) {
        // Of each party's loads and of its stores so far, the one that ends last.
        let mut latest = [[None::<&Touch>; 2]; PARTIES];
        for access in accesses {
            for earlier in latest.iter().flatten().flatten() {
                if (earlier.is_store || access.is_store) && earlier.party() != access.party() {
                    self.judge(earlier, access);
                }
            }
            let known = &mut latest[access.party()][usize::from(access.is_store)];
            if known.is_none_or(|known| known.until < access.until) {
                *known = Some(access);
            }
        }
    }

    /// Judges two accesses that conflict.
    fn judge(&mut self, a: &Touch, b: &Touch) {
        self.has_conflict = true;
        let [first, second] = if a.place <= b.place { [a, b] } else { [b, a] };
        let deferred =
            [(a, b), (b, a)].into_iter().find_map(|(it, other)| Some((it.deferred?, it, other)));
        if let Some((address, deferred, other)) = deferred {
            // A deferred loop may only follow its own context's accesses.
            let is_safe = a.place == b.place && other.until <= deferred.from;
            if !is_safe && !self.eager_loops.contains(&address) {
                self.eager_loops.push(address);
            }
            return;
        }
        // Compiled code may go on using a word that it has loaded or stored, with no more accesses.
        let until = if second.is_store { first.context_until } else { first.until };
        if until > second.from {
            let cycle = first.from.max(second.from);
            self.inversion = Some(self.inversion.map_or(cycle, |known| known.min(cycle)));
        }
    }
}
