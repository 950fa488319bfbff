//! Whether the accesses of a window ran in an order that gives what lockstep would.

use super::entries::{Entries, Touch};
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
/// The state of a word has a bit for each party that accesses it, then this one if any stores to
/// it, and then the number of the check that it is from.
const STORED: u32 = 1 << PARTIES;
const ONE_CHECK: u32 = 2 * STORED;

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
        if self.has_passed_before() { Ok(()) } else { self.check_in_full(start) }
    }

    #[cold]
    fn check_in_full(&mut self, start: u64) -> Result<(), Hazard> {
        let count = self.count();
        let (head, entries) = self.log.split_at_mut(TAGS);
        let (tags, times) = (&entries[..count], &entries[TIMES - TAGS..][..count]);
        let entries = Entries { tags, times, start };
        let lines = bytemuck::cast_slice_mut(&mut head[LINES..]);
        let survey = self.scratch.survey(entries, lines);
        if survey.loads_new_line {
            quieten(entries, lines);
        }
        if survey.stores_to_quiet_line {
            // Loads from there are missing from the log.
            return Err(Hazard::Surprise);
        }
        let mut verdict = Verdict::default();
        self.scratch.judge_long(entries, &mut verdict);
        if survey.has_contested_word {
            self.scratch.judge_contested(entries, &mut verdict);
        }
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
    state & STORED != 0 && parties & parties.wrapping_sub(1) != 0
}

impl Touch {
    #[inline(always)]
    fn party(&self) -> usize {
        2 * usize::from(self.place) + usize::from(self.deferred.is_some())
    }

    /// Whether its words would take longer to go through than the log's entries.
    #[inline(always)]
    fn is_long(&self, entries: Entries) -> bool {
        let [.., length, count] = self.set.parts();
        let words = count * length.div_ceil(4);
        words > 2 && words as usize > entries.tags.len() / 2
    }

    #[inline(always)]
    fn for_each_word(&self, mut each: impl FnMut(usize)) {
        for item in self.set.items() {
            for word in units(item, 4) {
                each(word);
            }
        }
    }
}

/// What one pass over a log shows.
#[derive(Default)]
struct Survey {
    has_contested_word: bool,
    stores_to_quiet_line: bool,
    loads_new_line: bool,
}

impl Scratch {
    /// Notes who accesses each word and which lines are stored to, and sets the long records aside.
    fn survey(&mut self, entries: Entries, lines: &mut [u8]) -> Survey {
        if self.fresh == 0 || self.fresh.checked_add(ONE_CHECK).is_none() {
            (self.words, self.fresh) = (vec![0; END as usize / 4], 0);
        }
        self.fresh += ONE_CHECK;
        self.long.clear();
        let (words, long, fresh) = (&mut self.words[..], &mut self.long, self.fresh);
        let mut survey = Survey::default();
        entries.for_each_touch(
            #[inline(always)]
            |touch| {
                let lines = &mut lines[units(touch.set.hull(), LINE)];
                if touch.is_store {
                    for line in lines {
                        survey.stores_to_quiet_line |= std::mem::replace(line, WRITTEN) == QUIET;
                    }
                } else {
                    for line in lines {
                        survey.loads_new_line |= *line == UNKNOWN;
                    }
                }
                if touch.is_long(entries) {
                    return long.push(touch);
                }
                let bits = (1 << touch.party()) + u32::from(touch.is_store) * STORED;
                touch.for_each_word(|word| {
                    words[word] = words[word].max(fresh) | bits;
                    survey.has_contested_word |= is_contested(words[word]);
                });
            },
        );
        survey
    }

    fn judge_long(&self, entries: Entries, verdict: &mut Verdict) {
        if self.long.is_empty() {
            return;
        }
        entries.for_each_touch(|touch| {
            for long in &self.long {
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
            if !touch.is_long(entries) && contested.len() < MAX_CONTESTED {
                touch.for_each_word(|word| {
                    contested.extend(is_contested(self.words[word]).then_some((word, touch)));
                });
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
