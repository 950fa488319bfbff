//! Whether the accesses of a window ran in an order that gives what lockstep would.

use super::entries::{Entries, Entry, Touch, backwards};
use super::owners::LONG_LOG;
use super::{Hazard, Journal};
use ipujit_isa::access_log::{LINE, LINES, QUIET, TAGS, TIMES};
use ipujit_isa::memory_map::END;
use ipujit_isa::{Strided, WORKERS};
use std::ops::Range;

/// The state of a line that has not been accessed.
const UNKNOWN: u8 = 0;
/// The state of a line that has been stored to, whose loads are logged from then on.
pub(super) const WRITTEN: u8 = 1;
/// The same, once it is known to have no owner.
pub(super) const SHARED: u8 = 2;

/// A context's deferred accesses are a party of their own.
const PARTIES: usize = 2 * (WORKERS + 1);
/// The state of a word has a bit for each party that accesses it, then this one if any stores to
/// it, and then the number of the check that it is from.
const STORED: u32 = 1 << PARTIES;
const ONE_CHECK: u32 = 2 * STORED;

/// A record of no more words than this is always taken word by word.
const NEVER_LONG: usize = 128;
/// A window with more accesses to words that have conflicts is cut, with no closer look.
const MAX_CONTESTED: usize = 1 << 16;

/// Storage that one check leaves for the next.
#[derive(Default)]
pub(super) struct Scratch {
    /// The state of each word.
    words: Vec<u32>,
    /// That of a word which this check has yet to meet. Any less is from an earlier check.
    fresh: u32,
    /// The records that are quicker to compare with all other entries than to take word by word.
    long: Vec<Touch>,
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
        if !self.has_passed_before() {
            self.check_in_full(start)?;
        }
        self.learn_duration(self.latest.saturating_sub(start));
        Ok(())
    }

    #[cold]
    fn check_in_full(&mut self, start: u64) -> Result<(), Hazard> {
        let count = self.count();
        let (head, entries) = self.log.split_at_mut(TAGS);
        let (tags, times) = (&entries[..count], &entries[TIMES - TAGS..][..count]);
        let entries = Entries { tags, times, start };
        let lines = bytemuck::cast_slice_mut(&mut head[LINES..]);
        if !self.habits.owners.is_empty() && self.habits.owners.evict(entries, lines) {
            // The owner's accesses are missing from the log.
            return Err(Hazard::Surprise);
        }
        let survey = self.scratch.survey(entries, lines);
        if survey.loads_new_line {
            quieten(entries, lines);
        }
        if survey.stores_to_quiet_line {
            // Loads from there are missing from the log.
            return Err(Hazard::Surprise);
        }
        let mut verdict = Verdict::default();
        if survey.has_long_record {
            self.scratch.judge_long(entries, &mut verdict);
        }
        if survey.has_contested_word {
            self.scratch.judge_contested(entries, &mut verdict);
        }
        if !verdict.eager_loops.is_empty() {
            self.habits.eager_loops.append(&mut verdict.eager_loops);
            return Err(Hazard::Surprise);
        }
        if verdict.inversion.is_some() && self.has_nest {
            self.habits.needs_close_times = true;
            return Err(Hazard::Surprise);
        }
        if let Some(cycle) = verdict.inversion {
            return Err(Hazard::Inversion(start + u64::from(cycle)));
        }
        if survey.stores_to_unsettled_line && count >= LONG_LOG {
            self.habits.owners.claim(entries, lines);
            self.forget_passes();
        }
        self.remember_pass(verdict.has_conflict);
        Ok(())
    }
}

/// The indices of the units of memory that some bytes lie in.
pub(super) fn units(bytes: Range<u32>, size: u32) -> Range<usize> {
    (bytes.start / size) as usize..bytes.end.div_ceil(size) as usize
}

/// Makes quiet the lines that have only been loaded.
fn quieten(entries: Entries, lines: &mut [u8]) {
    entries.for_each_touch(|touch| {
        for line in &mut lines[units(touch.set.hull(), LINE)] {
            *line = if *line == UNKNOWN { QUIET } else { *line };
        }
    });
}

/// Whether a word with this state has a conflict.
#[inline(always)]
fn is_contested(state: u32) -> bool {
    let parties = state % STORED;
    (state & STORED != 0) & (parties & parties.wrapping_sub(1) != 0)
}

#[inline(always)]
fn party(place: u8, is_deferred: bool) -> usize {
    2 * usize::from(place) + usize::from(is_deferred)
}

impl Touch {
    #[inline(always)]
    fn party(&self) -> usize {
        party(self.place, self.deferred.is_some())
    }
}

/// Whether a set's words would take longer to go through than the log's entries.
#[inline(always)]
fn is_long(set: Strided, entries: Entries) -> bool {
    let [.., length, count] = set.parts();
    (count * length.div_ceil(4)) as usize > entries.tags.len().max(NEVER_LONG)
}

/// One pass over a log, which needs no times, and what it shows.
struct Survey<'a> {
    words: &'a mut [u32],
    fresh: u32,
    lines: &'a mut [u8],
    findings: Findings,
}

#[derive(Default)]
struct Findings {
    has_contested_word: bool,
    has_long_record: bool,
    stores_to_quiet_line: bool,
    /// Whether it stores to a line that might be given an owner.
    stores_to_unsettled_line: bool,
    loads_new_line: bool,
}

impl Survey<'_> {
    /// Notes who accesses each word, and which lines are stored to.
    fn run(mut self, entries: Entries) -> Findings {
        let mut place = WORKERS as u8 + 1;
        for (_, entry) in backwards(entries.tags) {
            let (set, is_store, is_deferred) = match entry {
                // Most entries are these, and each lies in one line.
                Entry::Access { address, length, is_store, .. } => {
                    let [word, line] = [4, LINE].map(|size| (address / size) as usize);
                    let party = party(place, false);
                    self.lines(line..line + 1, is_store);
                    self.words(word..word + 1, party, is_store);
                    if length > 4 {
                        self.words(word + 1..word + 2, party, is_store);
                    }
                    continue;
                }
                Entry::Record { set, is_store, deferred } => (set, is_store, deferred.is_some()),
                Entry::Home { bytes, .. } => {
                    (Strided::dense(bytes.start, bytes.len() as u32), true, false)
                }
                Entry::Saved { .. } => continue,
                Entry::ContextEnd { .. } => {
                    place -= 1;
                    continue;
                }
            };
            self.lines(units(set.hull(), LINE), is_store);
            if is_long(set, entries) {
                self.findings.has_long_record = true;
            } else {
                for item in set.items() {
                    self.words(units(item, 4), party(place, is_deferred), is_store);
                }
            }
        }
        self.findings
    }

    #[inline(always)]
    fn lines(&mut self, indices: Range<usize>, is_store: bool) {
        let lines = &mut self.lines[indices];
        let any_is = |state| lines.iter().fold(false, |any, &line| any | (line == state));
        if is_store {
            self.findings.stores_to_quiet_line |= any_is(QUIET);
            for line in lines {
                *line = if matches!(*line, UNKNOWN | QUIET) { WRITTEN } else { *line };
                self.findings.stores_to_unsettled_line |= *line == WRITTEN;
            }
        } else {
            self.findings.loads_new_line |= any_is(UNKNOWN);
        }
    }

    #[inline(always)]
    fn words(&mut self, indices: Range<usize>, party: usize, is_store: bool) {
        let (bits, mut is_any_contested) = ((1 << party) + u32::from(is_store) * STORED, false);
        for state in &mut self.words[indices] {
            *state = (*state).max(self.fresh) | bits;
            is_any_contested |= is_contested(*state);
        }
        self.findings.has_contested_word |= is_any_contested;
    }
}

impl Scratch {
    fn survey(&mut self, entries: Entries, lines: &mut [u8]) -> Findings {
        if self.fresh == 0 || self.fresh.checked_add(ONE_CHECK).is_none() {
            (self.words, self.fresh) = (vec![0; END as usize / 4], 0);
        }
        self.fresh += ONE_CHECK;
        let (words, findings) = (&mut self.words[..], Findings::default());
        Survey { words, fresh: self.fresh, lines, findings }.run(entries)
    }

    fn judge_long(&mut self, entries: Entries, verdict: &mut Verdict) {
        let long = &mut self.long;
        long.clear();
        entries.for_each_touch(|touch| long.extend(is_long(touch.set, entries).then_some(touch)));
        entries.for_each_touch(|touch| {
            for long in &*long {
                let may_conflict =
                    (long.is_store || touch.is_store) && long.party() != touch.party();
                if may_conflict && !long.set.is_apart_from(touch.set) {
                    verdict.judge(long, &touch);
                }
            }
        });
    }

    fn judge_contested(&self, entries: Entries, verdict: &mut Verdict) {
        let (mut contested, mut last) = (Vec::new(), 0);
        entries.for_each_touch(|touch| {
            last = last.max(touch.from);
            if !is_long(touch.set, entries) && contested.len() < MAX_CONTESTED {
                for word in touch.set.items().flat_map(|item| units(item, 4)) {
                    contested.extend(is_contested(self.words[word]).then_some((word, touch)));
                }
            }
        });
        if contested.len() >= MAX_CONTESTED {
            return verdict.cut_at(last / 4);
        }
        contested.sort_unstable_by_key(|(word, touch)| (*word, touch.from));
        for accesses in contested.chunk_by(|a, b| a.0 == b.0) {
            verdict.judge_word(accesses.iter().map(|(_, touch)| touch));
        }
    }
}

impl Verdict {
    /// Judges all the accesses to one word, which are in the order of their first cycles.
    fn judge_word<'a>(&mut self, accesses: impl Iterator<Item = &'a Touch>) {
        // For each party's loads and for its stores, one that lasts as long as all so far.
        let mut earlier = [[None::<Touch>; 2]; PARTIES];
        for access in accesses {
            for other in earlier.iter().flatten().flatten() {
                if (other.is_store || access.is_store) && other.party() != access.party() {
                    self.judge(other, access);
                }
            }
            let all = earlier[access.party()][usize::from(access.is_store)].get_or_insert(*access);
            *all = Touch {
                until: all.until.max(access.until),
                used_until: all.used_until.max(access.used_until),
                ..*access
            };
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
        let until = if second.is_store { first.used_until } else { first.until };
        if until > second.from {
            self.cut_at(first.from.max(second.from));
        }
    }

    fn cut_at(&mut self, cycle: u32) {
        self.inversion = Some(self.inversion.map_or(cycle, |known| known.min(cycle)));
    }
}
