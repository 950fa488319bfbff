//! Reading the log back. It is read from its end, since an entry's tag comes after the rest of it.

use crate::ContextId;
use ipujit_isa::Strided;
use ipujit_isa::access_log::{self, EXACT, PAIR, STORE};
use ipujit_isa::memory_map::{BASE, END};
use std::ops::Range;

/// The bits of a tag that hold an address.
pub const ADDRESS: u32 = PAIR - 1;
/// The tag of a record. The entries before it hold its stride, length, count and loop, and its end.
pub const RECORD: u32 = STORE << 1;
/// The tag of a page that has been saved, plus its number. Past the last page, it counts on to the
/// first of some pieces.
pub const SAVED: u32 = STORE << 2;
/// The tag that ends a context's entries, plus its index.
pub const CONTEXT_END: u32 = STORE << 3;

/// The tag that starts a worker's entries, and stands for its accesses to its home.
const HOME: u32 = STORE << 4;
/// Where the worker's number is in that.
const WORKER_SHIFT: u32 = 20;

#[inline]
pub fn home_tag(id: ContextId, start: u32) -> u32 {
    HOME + ((id.index() as u32) << WORKER_SHIFT) + start
}

/// The bytes of tile memory in the home that starts at an address.
#[inline]
pub fn home(start: u32) -> Range<u32> {
    start.clamp(BASE, END)..start.saturating_add(2 * access_log::HOME).clamp(BASE, END)
}

/// One entry.
pub enum Entry {
    /// One load or store, of whole words.
    Access {
        address: u32,
        length: u32,
        is_store: bool,
        is_exact: bool,
    },
    Record {
        set: Strided,
        is_store: bool,
        deferred: Option<u32>,
    },
    Saved {
        page: usize,
    },
    Home {
        bytes: Range<u32>,
        context: usize,
    },
    ContextEnd {
        context: u8,
    },
}

/// The entries with the indices of their tags, the latest first.
#[inline(always)]
pub fn backwards(mut tags: &[u32]) -> impl Iterator<Item = (usize, Entry)> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let tag = *tags.split_off_last()?;
            let (index, address, is_store) = (tags.len(), tag & ADDRESS, tag & STORE != 0);
            let entry = if tag < RECORD {
                let length = if tag & PAIR != 0 { 8 } else { 4 };
                Entry::Access {
                    address: address & !(EXACT | 3),
                    length,
                    is_store,
                    is_exact: tag & EXACT != 0,
                }
            } else if tag & RECORD != 0 {
                let (earlier, &[stride, length, count, deferred]) = tags.split_last_chunk()?;
                tags = earlier;
                let set = Strided::new(address, stride.cast_signed(), length, count);
                Entry::Record { set, is_store, deferred: (deferred != 0).then_some(deferred) }
            } else if tag & SAVED != 0 {
                Entry::Saved { page: address as usize }
            } else if tag & HOME != 0 {
                let (start, context) = (address % (1 << WORKER_SHIFT), address >> WORKER_SHIFT);
                Entry::Home { bytes: home(start), context: context as usize }
            } else {
                Entry::ContextEnd { context: address as u8 }
            };
            Some((index, entry))
        },
    )
}

/// An access or a record, with bounds on its time. Cycles count from the start of the window.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub set: Strided,
    pub is_store: bool,
    /// Of two contexts, the one that ran first has the lower place.
    pub place: u8,
    /// The number of the worker that made it, unless the supervisor did.
    pub worker: Option<u8>,
    pub deferred: Option<u32>,
    /// It is at or after this cycle, and before the next.
    pub from: u32,
    pub until: u32,
    /// Compiled code may go on using a word that it has loaded or stored, with no more accesses. It
    /// has stopped by this cycle.
    pub used_until: u32,
}

/// The log of a window.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub tags: &'a [u32],
    pub times: &'a [u32],
    /// The cycle at which the window began.
    pub start: u64,
}

impl Entries<'_> {
    /// Calls `each` for every access and record.
    #[inline(always)]
    pub fn for_each_touch(self, mut each: impl FnMut(Touch)) {
        let time = |index: usize| self.times[index].wrapping_sub(self.start as u32);
        let (mut place, mut context_until) = (ipujit_isa::WORKERS as u8 + 1, 0);
        let mut worker = None;
        // The time of the entry after this one, and a time that this one is known to be before.
        let (mut next, mut bound) = (0, 0);
        for (index, entry) in backwards(self.tags) {
            let from = time(index);
            let touch = |set, is_store, deferred, until: u32| {
                let until = until.max(from + 1);
                let used_until = until.max(context_until);
                Touch { set, is_store, place, worker, deferred, from, until, used_until }
            };
            // An entry's time is one that its context had reached, so a greater one came after it.
            let until = if next > from { next } else { bound };
            match entry {
                Entry::Access { address, length, is_store, is_exact } => {
                    let mut access = touch(Strided::dense(address, length), is_store, None, until);
                    if is_exact {
                        (access.until, access.used_until) = (from + 1, from + 1);
                    }
                    each(access);
                }
                Entry::Record { set, is_store, deferred } => {
                    each(touch(set, is_store, deferred, time(index - 1)));
                }
                Entry::Home { bytes, .. } => {
                    let set = Strided::dense(bytes.start, bytes.len() as u32);
                    each(touch(set, true, None, context_until));
                }
                Entry::Saved { .. } => continue,
                Entry::ContextEnd { context } => {
                    worker = Some(context)
                        .filter(|&it| usize::from(it) != ContextId::SUPERVISOR.index());
                    (place, context_until) = (place - 1, from);
                    (next, bound) = (from, from);
                    continue;
                }
            }
            (next, bound) = (from, until);
        }
    }
}
