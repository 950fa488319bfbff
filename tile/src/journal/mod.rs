//! What contexts have accessed while they ran ahead, so that it can be checked and undone.

mod check;
mod entries;
mod habits;
mod owners;

use crate::context::Registers;
use crate::schedule::Contexts;
use crate::{AccessKind, Context, ContextId, Memory};
use entries::{ADDRESS, CONTEXT_END, Entry, RECORD, SAVED};
use habits::Habits;
use ipujit_isa::access_log::{self as log, CAPACITY, COUNT, FULL, HOME, OLD, STORE, TAGS, TIMES};
use ipujit_isa::memory_map::{BASE, SIZE};
use ipujit_isa::{Slot, Strided, WORKERS, Width};
use std::cell::Cell;
use std::ops::Range;

/// The bytes that are saved together.
const PAGE: usize = 256;
const PAGES: usize = SIZE as usize / PAGE;
/// The same for short rows that are far apart, until a window has saved this many.
const PIECE: usize = 32;
const MAX_PIECES: usize = 1 << 15;
/// The entries of the log that a [`Record`] takes.
const RECORD_ENTRIES: usize = 5;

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

/// Some cycles in which contexts run ahead.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub start: u64,
    pub length: u64,
    /// Whether the workers run from the last to the first.
    pub is_reversed: bool,
}

/// Why a window may not have given what lockstep would.
pub(crate) enum Hazard {
    /// A guess was wrong, and will not be made again.
    Surprise,
    /// Two accesses may have run out of order. A window that ends at this cycle is likely to pass.
    Inversion(u64),
}

/// The log of one window. Each thread has one, which its tiles share.
pub struct Journal {
    /// Laid out as [`ipujit_isa::access_log`] says.
    log: Box<[u32; log::WORDS]>,
    /// How many windows have been opened.
    attempt: u64,
    /// The old contents of each page, and the attempt that they were saved in.
    pages: Vec<[u8; PAGE]>,
    saved_in: Vec<u64>,
    /// The numbers and old contents of pieces, in the order in which they were saved.
    pieces: Vec<(u32, [u8; PIECE])>,
    /// The old registers and homes of the contexts that have `begun`.
    registers: [Registers; WORKERS + 1],
    begun: Contexts,
    /// Whether the window has the records of a nest.
    has_nest: bool,
    /// The worker that is running with its own lines unlogged.
    borrower: Option<usize>,
    /// The latest clock that a context has ended at.
    latest: u64,
    homes: [[u8; 2 * HOME as usize]; WORKERS + 1],
    /// Those of the vertex that is running, and of others from the latest back.
    habits: Habits,
    other_habits: Vec<Habits>,
    scratch: check::Scratch,
}

/// Where some tile addresses are in memory.
#[inline]
fn offsets(addresses: Range<u32>) -> Range<usize> {
    (addresses.start - BASE) as usize..(addresses.end - BASE) as usize
}

impl Journal {
    #[cold]
    fn new() -> Journal {
        Journal {
            // The host commits only the pages that are used.
            log: vec![0; log::WORDS].try_into().expect("it was made this long"),
            attempt: 0,
            pages: bytemuck::zeroed_vec(PAGES),
            saved_in: vec![0; PAGES],
            pieces: Vec::new(),
            registers: [[0; _]; _],
            begun: Contexts::default(),
            has_nest: false,
            borrower: None,
            latest: 0,
            homes: [[0; _]; _],
            habits: Habits::default(),
            other_habits: Vec::new(),
            scratch: check::Scratch::default(),
        }
    }

    /// Lends the thread's journal.
    #[inline]
    pub(crate) fn with<T>(work: impl FnOnce(&mut Journal) -> T) -> T {
        thread_local!(static JOURNAL: Cell<Option<Box<Journal>>> = const { Cell::new(None) });
        // A thread that is ending has none, and a destructor may still run a tile.
        let kept = JOURNAL.try_with(Cell::take).ok().flatten();
        let mut journal = kept.unwrap_or_else(|| Box::new(Journal::new()));
        let result = work(&mut journal);
        let _ = JOURNAL.try_with(|place| place.set(Some(journal)));
        result
    }

    /// Starts a window.
    #[inline]
    pub(crate) fn open(&mut self) {
        (self.log[COUNT], self.begun, self.has_nest) = (0, Contexts::default(), false);
        (self.attempt, self.latest) = (self.attempt + 1, 0);
        self.pieces.clear();
    }

    /// Starts the entries of a context, which runs once in a window.
    #[inline]
    pub(crate) fn begin_context(
        &mut self,
        id: ContextId,
        context: &Context,
        memory: &Memory,
        clock: u64,
    ) {
        self.registers[id.index()] = *context.registers();
        self.begun.set(id, true);
        if self.habits.lends_lines() {
            self.lend_lines(id, memory.all());
        }
        let start = context.word(Slot::WORKER_BASE).wrapping_sub(HOME);
        let (old, home) = (&mut self.homes[id.index()], entries::home(start));
        match memory.bytes(start, old.len()) {
            Ok(bytes) => old.copy_from_slice(bytes),
            // The supervisor has none, and the host can put a worker's anywhere.
            Err(_) if home.is_empty() => return,
            Err(_) => old[..home.len()].copy_from_slice(&memory.all()[offsets(home)]),
        }
        self.push(entries::home_tag(id, start), clock);
    }

    /// Ends them, at the context's clock.
    #[inline]
    pub(crate) fn end_context(&mut self, id: ContextId, clock: u64) {
        self.take_lines_back();
        self.latest = self.latest.max(clock);
        self.push(CONTEXT_END + id.index() as u32, clock);
    }

    /// Puts back the memory and the registers from before the window.
    #[cold]
    pub(crate) fn undo(&mut self, memory: &mut Memory, contexts: &mut [Context; WORKERS + 1]) {
        self.take_lines_back();
        let (memory, mut pieces) = (memory.all_mut(), &self.pieces[..]);
        for (index, entry) in entries::backwards(self.tags()) {
            match entry {
                Entry::Access { address, length, is_store: true, .. } => {
                    let old: &[u8] = bytemuck::cast_slice(&self.log[OLD + 2 * index..][..2]);
                    let length = length as usize;
                    memory[(address - BASE) as usize..][..length].copy_from_slice(&old[..length]);
                }
                Entry::Saved { page } if let Some(first) = page.checked_sub(PAGES) => {
                    for &(piece, old) in pieces.split_off(first..).expect("they were saved") {
                        memory.as_chunks_mut().0[piece as usize] = old;
                    }
                }
                Entry::Saved { page } => memory.as_chunks_mut().0[page] = self.pages[page],
                Entry::Home { bytes, context } => {
                    memory[offsets(bytes.clone())]
                        .copy_from_slice(&self.homes[context][..bytes.len()]);
                }
                _ => {}
            }
        }
        for id in self.begun.iter() {
            *contexts[id.index()].registers_mut() = self.registers[id.index()];
        }
    }

    #[inline]
    fn tags(&self) -> &[u32] {
        let tags = &self.log[TAGS..][..CAPACITY];
        tags.get(..self.count()).expect("every executor pauses when the log is full")
    }

    /// The log, for compiled code to add its own accesses to.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut u32 {
        self.log.as_mut_ptr()
    }

    /// Whether the context must pause. Its window is then undone.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.count() >= FULL
    }

    #[inline]
    fn count(&self) -> usize {
        self.log[COUNT] as usize
    }

    /// Adds an entry, and gives its index.
    #[inline(always)]
    fn push(&mut self, tag: u32, clock: u64) -> usize {
        let index = self.count() % CAPACITY;
        (self.log[TAGS + index], self.log[TIMES + index]) = (tag, clock as u32);
        self.log[COUNT] += 1;
        index
    }

    /// Whether loads from an address in tile memory go unlogged.
    #[inline(always)]
    fn is_quiet(&self, address: u32) -> bool {
        let lines: &[u8] = bytemuck::cast_slice(&self.log[log::LINES..TAGS]);
        lines[(address / log::LINE) as usize % lines.len()] >= log::QUIET
    }

    /// Logs a load from tile memory, by a bundle that issues at `clock`.
    #[inline(always)]
    pub(crate) fn load(&mut self, address: u32, width: Width, clock: u64) {
        if !self.is_quiet(address) {
            self.push(log::EXACT + log::tag(width, false) + address, clock);
        }
    }

    /// Logs a load of up to a pair, at some time from `clock` on.
    #[inline]
    pub fn load_from(&mut self, address: u32, bytes: u32, clock: u64) {
        if !self.is_quiet(address) {
            self.push(if bytes > 4 { log::PAIR + address } else { address }, clock);
        }
    }

    /// Logs a store that is about to be made. `memory` starts at the first tile address.
    #[inline(always)]
    pub(crate) fn store(&mut self, memory: &[u8], address: u32, width: Width, clock: u64) {
        let index = self.push(log::EXACT + log::tag(width, true) + address, clock);
        let (words, _) = memory[(address - BASE) as usize..].as_chunks();
        self.log[OLD + 2 * index] = u32::from_ne_bytes(words[0]);
        if width == Width::Pair {
            self.log[OLD + 2 * index + 1] = u32::from_ne_bytes(words[1]);
        }
    }

    /// Logs the accesses of a loop. Stores that are not deferred need [`Journal::save`] too.
    #[inline]
    pub fn record(&mut self, Record { set, kind, clocks, deferred }: Record) {
        let [start, stride, length, count] = set.parts();
        if count == 0 {
            return;
        }
        let tag = if kind == AccessKind::Store { RECORD + STORE } else { RECORD };
        let tags: [_; RECORD_ENTRIES] =
            [stride, length, count, deferred.unwrap_or(0), tag + (start & ADDRESS)];
        let times = [0, 0, 0, clocks.end as u32, clocks.start as u32];
        let index = self.count().min(CAPACITY - tags.len());
        self.log[TAGS + index..][..tags.len()].copy_from_slice(&tags);
        self.log[TIMES + index..][..times.len()].copy_from_slice(&times);
        self.log[COUNT] += tags.len() as u32;
    }

    /// Keeps some bytes before they are stored to. `memory` starts at the first tile address.
    #[inline]
    pub fn save(&mut self, memory: &[u8], set: Strided) {
        let [_, stride, length, _] = set.parts();
        // Gaps that the other workers are likely to fill are saved too.
        if stride <= WORKERS as u32 * length.next_multiple_of(log::LINE) {
            self.save_pages(memory, set.hull());
        } else {
            set.items().for_each(|item| self.save_pages(memory, item));
        }
    }

    /// The same, for rows whose neighbours are not about to be stored to as well.
    #[inline]
    pub fn save_rows(&mut self, memory: &[u8], set: Strided) {
        let [_, stride, length, _] = set.parts();
        if stride as usize <= PAGE || length as usize > 2 * PIECE || self.pieces.len() > MAX_PIECES
        {
            return self.save(memory, set);
        }
        self.push(SAVED + (PAGES + self.pieces.len()) as u32, 0);
        for Range { start, end } in set.items().map(offsets) {
            for piece in start / PIECE..end.div_ceil(PIECE) {
                self.pieces.push((piece as u32, memory.as_chunks().0[piece]));
            }
        }
    }

    #[inline(always)]
    fn save_pages(&mut self, memory: &[u8], addresses: Range<u32>) {
        let Range { start, end } = offsets(addresses);
        for page in start / PAGE..end.div_ceil(PAGE) {
            if self.saved_in[page] != self.attempt {
                self.save_page(memory, page);
            }
        }
    }

    #[inline(never)]
    fn save_page(&mut self, memory: &[u8], page: usize) {
        self.saved_in[page] = self.attempt;
        self.pages[page] = memory.as_chunks().0[page];
        self.push(SAVED + page as u32, 0);
    }

    /// Whether a nest may add this many records. Each has the times of the whole nest, which will not do
    /// where the order of contexts matters.
    pub fn allow_nest(&mut self, records: usize) -> bool {
        let is_allowed = !self.habits.needs_close_times
            && self.count() + RECORD_ENTRIES * records + PAGES < FULL;
        self.has_nest |= is_allowed;
        is_allowed
    }

    /// Whether deferring the loop at this address is likely to pass the check.
    #[inline]
    pub fn may_defer(&self, address: u32) -> bool {
        self.habits.eager_loops.iter().all(|&eager| eager != address)
    }
}
