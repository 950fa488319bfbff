//! What contexts have accessed while they ran ahead, so that it can be checked and undone.

use crate::AccessKind;
use ipujit_isa::access_log::{self as log, CAPACITY, COUNT, FULL, OLD, STORE, TAGS, TIMES};
use ipujit_isa::memory_map::{BASE, SIZE};
use ipujit_isa::{Strided, Width};
use std::ops::Range;

/// The bits of a tag that hold an address.
const ADDRESS: u32 = log::PAIR - 1;
/// The tag of a [`Record`]. The four entries before it hold the rest of that.
const RECORD: u32 = STORE << 1;
/// The tag of a page that has been saved.
const SAVED: u32 = STORE << 2;

/// The bytes that are saved together.
const PAGE: usize = 256;
const PAGES: usize = SIZE as usize / PAGE;

/// The accesses of one instruction in many iterations of a loop.
#[derive(Clone, Debug)]
pub struct Record {
    /// The bytes.
    pub set: Strided,
    /// Whether they are loaded or stored.
    pub kind: AccessKind,
    /// From the context's clock before those iterations, to any time after them.
    pub clocks: Range<u64>,
    /// If the accesses wait for [`Executor::commit`](crate::Executor::commit), the loop's address.
    pub deferred: Option<u32>,
}

/// The log of one window. Each thread has one, which its tiles share.
pub struct Journal {
    /// Laid out as [`ipujit_isa::access_log`] says.
    log: Box<[u32; log::WORDS]>,
    /// The old contents of the pages that `is_saved` has a bit for.
    pages: Vec<[u8; PAGE]>,
    is_saved: [u64; PAGES.div_ceil(64)],
    /// The loops whose deferral has had to be undone.
    eager_loops: Vec<u32>,
}

impl Default for Journal {
    fn default() -> Journal {
        Journal {
            // The host commits only the pages that are used.
            log: vec![0; log::WORDS].try_into().expect("it was made this long"),
            pages: Vec::new(),
            is_saved: [0; _],
            eager_loops: Vec::new(),
        }
    }
}

impl Journal {
    /// The log, for compiled code to add its own accesses to.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut u32 {
        self.log.as_mut_ptr()
    }

    /// Whether the context must pause.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.count() >= FULL
    }

    #[inline]
    fn count(&self) -> usize {
        self.log[COUNT] as usize
    }

    /// Adds an entry, and gives its index.
    #[inline]
    fn push(&mut self, tag: u32, clock: u64) -> usize {
        let index = self.count() % CAPACITY;
        (self.log[TAGS + index], self.log[TIMES + index]) = (tag, clock as u32);
        self.log[COUNT] += 1;
        index
    }

    /// Logs a load from tile memory.
    #[inline]
    pub fn load(&mut self, address: u32, width: Width, clock: u64) {
        let line = (address / log::LINE) as usize;
        if self.log[log::LINES + line / 4].to_ne_bytes()[line % 4] != log::QUIET {
            self.push(log::tag(width, false) + address, clock);
        }
    }

    /// Logs a store that is about to be made. `memory` starts at the first tile address.
    #[inline]
    pub fn store(&mut self, memory: &[u8], address: u32, width: Width, clock: u64) {
        let index = self.push(log::tag(width, true) + address, clock);
        let (words, _) = memory[(address - BASE) as usize..].as_chunks();
        self.log[OLD + 2 * index] = u32::from_le_bytes(words[0]);
        if width == Width::Pair {
            self.log[OLD + 2 * index + 1] = u32::from_le_bytes(words[1]);
        }
    }

    /// Logs the accesses of a loop. Stores that are not deferred need [`Journal::save`] too.
    #[inline]
    pub fn record(&mut self, Record { set, kind, clocks, deferred }: Record) {
        let [start, stride, length, count] = set.parts();
        for word in [stride, length, count, deferred.unwrap_or(0)] {
            self.push(word, clocks.end);
        }
        let tag = if kind == AccessKind::Store { RECORD + STORE } else { RECORD };
        self.push(tag + (start & ADDRESS), clocks.start);
    }

    /// Keeps some bytes before they are stored to. `memory` starts at the first tile address.
    pub fn save(&mut self, memory: &[u8], set: Strided) {
        if self.pages.is_empty() {
            self.pages = vec![[0; PAGE]; PAGES];
        }
        let [_, stride, ..] = set.parts();
        if stride as usize <= PAGE {
            self.save_pages(memory, set.hull());
        } else {
            set.items().for_each(|item| self.save_pages(memory, item));
        }
    }

    #[inline]
    fn save_pages(&mut self, memory: &[u8], addresses: Range<u32>) {
        let [start, end] = [addresses.start, addresses.end].map(|it| (it - BASE) as usize);
        for page in start / PAGE..end.div_ceil(PAGE) {
            let (bits, bit) = (&mut self.is_saved[page / 64], 1 << (page % 64));
            if *bits & bit == 0 {
                *bits |= bit;
                self.pages[page] = memory.as_chunks().0[page];
                self.push(SAVED + page as u32, 0);
            }
        }
    }

    /// Whether deferring the loop at this address is likely to pass the check.
    #[inline]
    pub fn may_defer(&self, address: u32) -> bool {
        !self.eager_loops.contains(&address)
    }
}
