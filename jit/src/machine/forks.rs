//! Keeping a tile fast when its code is not the code that was linked.
//!
//! Such a tile runs a [fork](Program::fork) of the program, which has compiled code of its own, and
//! fetches from memory whatever that lacks. When a word of its fork changes it moves to the empty
//! fork, which costs nothing. Once fetching has taken about as long as decoding would, it makes a
//! fork of the code that it has run, without the words that keep changing. So the time that
//! forking takes is in proportion to that of the run, however often the code changes.
//!
//! No choice made here changes a result.

use crate::machine::Engine;
use crate::{Module, Stop, Tile};
use ipujit_engine::{CodeCache, Run};
use ipujit_host::sync::{Mutex, OnceLock};
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{Fault, Program};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

/// A module keeps this many forks, for other tiles and for code that is loaded again.
const KEPT_FORKS: usize = 16;
/// Making a fork takes about as long as this many fetches,
const PRICE_OF_A_FORK: u64 = 4096;
/// and this many more for each of its bundles.
const PRICE_OF_A_BUNDLE: u64 = 8;
/// A word that has changed is decoded again once it has been fetched this often without changing.
const STEADY_FETCHES: u64 = 256;
/// The bundles between two reviews, while most are being fetched.
const SHORTEST_SLICE: u64 = 1 << 8;
/// The same, while few are. That many take some milliseconds to fetch.
const LONGEST_SLICE: u64 = 1 << 18;

/// The forks that a module's tiles share.
#[derive(Default)]
pub(crate) struct Forks {
    empty: OnceLock<Arc<CodeCache>>,
    /// The most recently used first.
    kept: Mutex<VecDeque<Arc<CodeCache>>>,
}

impl Module {
    fn cache_for(&self, fork: Program) -> Arc<CodeCache> {
        Arc::new(CodeCache::new(Arc::new(fork), self.cache().cpu, self.cache().is_eager))
    }

    fn empty_fork(&self) -> Arc<CodeCache> {
        let make = || self.cache_for(self.program().fork(&[], [], &BTreeSet::new()));
        self.forks.empty.get_or_init(make).clone()
    }

    fn find_fork(&self, is_wanted: impl Fn(&Program) -> bool) -> Option<Arc<CodeCache>> {
        self.forks.kept.with(|kept| {
            let index = kept.iter().position(|cache| is_wanted(&cache.program))?;
            kept.make_contiguous()[..=index].rotate_right(1);
            kept.front().cloned()
        })
    }

    fn keep_fork(&self, fork: Program) -> Arc<CodeCache> {
        let cache = self.cache_for(fork);
        self.forks.kept.with(|kept| {
            kept.truncate(KEPT_FORKS - 1);
            kept.push_front(cache.clone());
        });
        cache
    }
}

/// What a tile knows of changes to its code.
#[derive(Clone, Default)]
pub(crate) struct Code {
    /// Whether the host may have written over code that the tile's program holds.
    pub may_be_stale: bool,
    fork: Option<Box<Fork>>,
}

impl Code {
    /// Whether the tile is sure to hold the code that was linked.
    #[inline(always)]
    pub fn is_linked(&self) -> bool {
        !self.may_be_stale && self.fork.is_none()
    }

    /// The compiled code of the tile's program.
    #[inline(always)]
    pub fn cache<'a>(&'a self, module: &'a Module) -> &'a CodeCache {
        self.fork.as_ref().map_or(module.cache(), |fork| &fork.cache)
    }
}

#[derive(Clone)]
struct Fork {
    cache: Arc<CodeCache>,
    /// The words to leave out of the next fork.
    volatile: BTreeSet<u32>,
    /// The fetches that pay for making it.
    price: u64,
    /// The bundles to run before the next review.
    slice: u64,
    /// The bundles that have run since the tile moved to this one.
    age: u64,
    /// Whether to look among the module's forks, as it does until it has one that holds code.
    is_searching: bool,
}

impl Tile {
    /// Whether a stop only says that the tile needs another program.
    pub(super) fn has_outgrown_program(&self, stop: Stop) -> bool {
        match stop {
            Stop::Fault(Fault::StaleCode(_)) => true,
            Stop::Fault(Fault::NoInstruction(address)) => {
                self.code.fork.is_none() && self.state.fetch(address).is_some()
            }
            _ => false,
        }
    }

    /// Leaves a program whose code the host has written over.
    fn notice_host_writes(&mut self) {
        let may_be_stale = std::mem::take(&mut self.code.may_be_stale);
        if may_be_stale && !self.state.program().is_current(self.state.memory().all()) {
            self.leave_program();
        }
    }

    /// Goes with the state that it has just been given, which a tile of `module` had.
    pub(super) fn restore_code(&mut self, code: &Code, module: &Module) {
        self.code.clone_from(code);
        self.local.clearances.clear();
        // The other module may compile for another CPU.
        if code.fork.is_some() && !Arc::ptr_eq(&self.module.forks, &module.forks) {
            self.leave_program();
        }
    }

    /// As [`Tile::run_with`], where the code may have changed.
    #[cold]
    pub(super) fn run_changing(&mut self, engine: Engine, run: &Run, mut budget: u64) -> Stop {
        self.notice_host_writes();
        loop {
            let slice = self.code.fork.as_ref().map_or(budget, |fork| fork.slice.min(budget));
            let (before, fetched) = (self.instructions(), self.state.fetches().count);
            let stop = self.run_program(engine, run, slice);
            let stop = self.settle(stop, before);
            let spent = self.instructions() - before;
            budget -= spent;
            if let Some(fork) = &mut self.code.fork {
                let is_slow = 2 * (self.state.fetches().count - fetched) > spent;
                let longer = (fork.slice + spent).min(LONGEST_SLICE);
                fork.slice = if is_slow { SHORTEST_SLICE } else { longer };
                fork.age = fork.age.saturating_add(spent);
            }
            if self.has_outgrown_program(stop) {
                self.outgrow_program(stop);
                continue;
            }
            self.review_fork();
            if stop != Stop::Budget || spent < slice || budget == 0 {
                return stop;
            }
        }
    }

    pub(super) fn outgrow_program(&mut self, stop: Stop) {
        if let (Some(fork), Stop::Fault(Fault::StaleCode(address))) = (&mut self.code.fork, stop) {
            fork.volatile.insert(address);
        }
        self.leave_program();
    }

    fn leave_program(&mut self) {
        let cache = self.module.empty_fork();
        let fork = self.code.fork.get_or_insert_with(|| {
            let (cache, volatile) = (cache.clone(), BTreeSet::new());
            let (price, slice, age) = (PRICE_OF_A_FORK, SHORTEST_SLICE, u64::MAX);
            Box::new(Fork { cache, volatile, price, slice, age, is_searching: false })
        });
        // After a short life another fork of the same words would not last either. After a long one,
        // what was fetched before says little about the new code.
        fork.is_searching = fork.age >= fork.price;
        if fork.is_searching {
            *self.state.fetches() = Default::default();
        }
        fork.slice = SHORTEST_SLICE;
        self.move_to(cache);
    }

    fn move_to(&mut self, cache: Arc<CodeCache>) {
        self.state.move_to(cache.program.clone());
        self.local.clearances.clear();
        let fork = self.code.fork.as_mut().expect("the tile has left the linked program");
        (fork.cache, fork.age) = (cache, 0);
    }

    /// Moves to a better fork, if one is at hand or has been paid for.
    fn review_fork(&mut self) {
        let Tile { state, module, code: Code { fork: Some(fork), .. }, .. } = self else { return };
        let better = if state.fetches().count >= fork.price {
            let program = fork.successor(state);
            let is_same = |other: &Program| {
                other.addresses().eq(program.addresses()) && other.is_current(state.memory().all())
            };
            let known = (!is_same(state.program())).then(|| module.find_fork(is_same));
            known.map(|known| known.unwrap_or_else(|| module.keep_fork(program)))
        } else if fork.is_searching && fork.age >= SHORTEST_SLICE {
            fork.age = 0;
            let fetched: Vec<_> = state.fetches().bundles().map(|it| it.0.start).collect();
            module.find_fork(|other| {
                state.can_move_to(other) && fetched.iter().any(|&at| other.fetch(at).is_some())
            })
        } else {
            None
        };
        if let Some(cache) = better {
            fork.is_searching = false;
            self.move_to(cache);
        }
    }
}

impl Fork {
    /// A fork that holds what the tile has been running. It spends the tile's fetches.
    fn successor(&mut self, state: &mut ipujit_tile::Tile) -> Program {
        let mut fetches = std::mem::take(state.fetches());
        for (words, _) in fetches.bundles().filter(|&(_, count)| count >= STEADY_FETCHES) {
            for word in words.step_by(INSTRUCTION as usize) {
                self.volatile.remove(&word);
            }
        }
        self.volatile.append(&mut fetches.changed);
        let (program, memory) = (state.program(), state.memory().all());
        // A body is held only with its `rpt`, which is one word or two.
        let repeats = state
            .running_bodies()
            .flat_map(|body| [1, 2].map(|words| body.start.wrapping_sub(words * INSTRUCTION)));
        let fetched = fetches.bundles().map(|(words, _)| words.start);
        let entries: Vec<_> = fetched.chain(program.addresses()).chain(repeats).collect();
        let successor = loop {
            let fork = program.fork(memory, entries.iter().copied(), &self.volatile);
            // A `rpt` goes on even if it has been written over.
            match state.running_bodies().try_for_each(|body| fork.check_running_body(body)) {
                Err(Fault::StaleCode(address)) => self.volatile.insert(address),
                _ => break fork,
            };
        };
        self.price = PRICE_OF_A_FORK + PRICE_OF_A_BUNDLE * successor.addresses().len() as u64;
        successor
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Assembler, ContextId, Slot};

    const LOADED: u32 = 0x6_0000;

    fn tile() -> Tile {
        Tile::new(&Module::new(Assembler::new().text("t.S", "nop").assemble().unwrap()))
    }

    /// Loads and runs a loop that adds `amount` to `$m0` in each of 10,000 rounds.
    fn run_overlay(tile: &mut Tile, amount: u32) {
        let (add, count_down, exit) = (0x2000_0000, 0x1318_0000, 0x43F0_4000);
        tile.write_values(LOADED, &[add + amount, count_down + LOADED / 4, exit]).unwrap();
        let worker = ContextId::worker(0).unwrap();
        tile.call(worker, LOADED, &[(Slot::m(0), 0), (Slot::m(1), 9999)]);
        assert_eq!(tile.run(1 << 20), Stop::Exit(true));
        assert_eq!(tile.register(worker, Slot::m(0)), u64::from(amount) * 10_000);
    }

    fn kept(tile: &Tile) -> usize {
        tile.module.forks.kept.with(|kept| kept.len())
    }

    #[test]
    fn overlays_that_return_and_other_tiles_share_forks() {
        let mut first = tile();
        (0..40).for_each(|turn| run_overlay(&mut first, 1 + turn % 2));
        assert_eq!(kept(&first), 2);
        let mut second = Tile::new(first.module());
        run_overlay(&mut second, 2);
        assert!(Arc::ptr_eq(first.state.program(), second.state.program()));
        assert!(second.state.fetches().count <= SHORTEST_SLICE);
    }

    #[test]
    fn old_forks_are_freed() {
        let mut tile = tile();
        run_overlay(&mut tile, 1);
        let oldest = Arc::downgrade(tile.state.program());
        (2..60).for_each(|amount| run_overlay(&mut tile, amount));
        assert_eq!((kept(&tile), oldest.strong_count()), (KEPT_FORKS, 0));
    }
}
