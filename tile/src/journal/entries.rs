//! Reading the log back. It is read from its end, since an entry's tag comes after the rest of it.

use ipujit_isa::Strided;
use ipujit_isa::access_log::{PAIR, STORE};

/// The bits of a tag that hold an address.
pub const ADDRESS: u32 = PAIR - 1;
/// The tag of a record. The entries before it hold its stride, length, count and loop, and its end.
pub const RECORD: u32 = STORE << 1;
/// The tag of a page that has been saved, plus its number.
pub const SAVED: u32 = STORE << 2;
/// The tag that ends a context's entries.
pub const CONTEXT_END: u32 = STORE << 3;

/// One entry.
pub enum Entry {
    /// One load or store, of whole words.
    Access {
        address: u32,
        length: u32,
        is_store: bool,
    },
    Record {
        set: Strided,
        is_store: bool,
        deferred: Option<u32>,
    },
    Saved {
        page: usize,
    },
    ContextEnd,
}

/// The entries with the indices of their tags, the latest first.
#[inline]
pub fn backwards(mut tags: &[u32]) -> impl Iterator<Item = (usize, Entry)> {
    std::iter::from_fn(move || {
        let tag = *tags.split_off_last()?;
        let (index, address, is_store) = (tags.len(), tag & ADDRESS, tag & STORE != 0);
        let entry = if tag < RECORD {
            let length = if tag & PAIR != 0 { 8 } else { 4 };
            Entry::Access { address: address & !3, length, is_store }
        } else if tag & RECORD != 0 {
            let (earlier, &[stride, length, count, deferred]) = tags.split_last_chunk()?;
            tags = earlier;
            let set = Strided::new(address, stride.cast_signed(), length, count);
            Entry::Record { set, is_store, deferred: (deferred != 0).then_some(deferred) }
        } else if tag & SAVED != 0 {
            Entry::Saved { page: address as usize }
        } else {
            Entry::ContextEnd
        };
        Some((index, entry))
    })
}

/// An access or a record, with bounds on its time. Cycles count from the start of the window.
pub struct Touch {
    pub set: Strided,
    pub is_store: bool,
    /// Of two contexts, the one that ran first has the lower place.
    pub place: u8,
    pub deferred: Option<u32>,
    /// It is at or after this cycle, and before the next.
    pub from: u32,
    pub until: u32,
    /// The cycle at which its context ended or paused.
    pub context_until: u32,
}

/// Calls `each` for every access and record of a window that began at `start`.
#[inline]
pub fn touches(tags: &[u32], times: &[u32], start: u64, mut each: impl FnMut(Touch)) {
    let time = |index: usize| times[index].wrapping_sub(start as u32);
    let (mut place, mut context_until) = (ipujit_isa::WORKERS as u8 + 1, 0);
    // The time of the entry after this one, and a time that this one is known to be before.
    let (mut next, mut bound) = (0, 0);
    for (index, entry) in backwards(tags) {
        let (set, is_store, deferred, end) = match entry {
            Entry::Access { address, length, is_store } => {
                (Strided::dense(address, length), is_store, None, None)
            }
            Entry::Record { set, is_store, deferred } => {
                (set, is_store, deferred, Some(time(index - 1)))
            }
            Entry::Saved { .. } => continue,
            Entry::ContextEnd => {
                (place, context_until) = (place - 1, time(index));
                (next, bound) = (context_until, context_until);
                continue;
            }
        };
        // An entry's time is one that its context had reached, so a greater one came after it.
        let from = time(index);
        bound = if next > from { next } else { bound };
        next = from;
        let until = end.unwrap_or(bound).max(from + 1);
        each(Touch {
            set,
            is_store,
            place,
            deferred,
            from,
            until,
            context_until: context_until.max(until),
        });
    }
}
