//! Programs for a tile whose code is not the code that was linked.
//!
//! Memory is the truth, and a fork only saves decoding it: it holds some bundles, and any other is
//! [decoded when it is reached](Program::fetch_from). So every fork that is
//! [current](Program::is_current) gives the same results, and which one a tile has is a matter of speed.

use super::Program;
use crate::memory_map::{BANK, BASE, INSTRUCTION, INTERLEAVED};
use crate::placed::PAIR;
use crate::{Fault, Flow, Placed, Role, Slot, SlotSet};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Each fence costs every compiled store a test, so more than this many are joined into one.
const MAX_FENCES: usize = 4;
/// Two pieces of code that are no further apart than this have one fence.
const FENCED_GAP: u32 = 64;

/// Joins ranges, which are in order of their starts, wherever they are at most `gap` apart.
pub(super) fn coalesce(ranges: impl Iterator<Item = Range<u32>>, gap: u32) -> Vec<Range<u32>> {
    let mut joined = Vec::<Range<u32>>::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start <= last.end + gap => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

impl Program {
    /// A fork that holds the code in `memory` that direct jumps reach from `entries`, as far as it
    /// has no `volatile` word.
    pub fn fork(
        &self,
        memory: &[u8],
        entries: impl IntoIterator<Item = u32>,
        volatile: &BTreeSet<u32>,
    ) -> Program {
        let code = self.reachable(memory, entries.into_iter().collect(), volatile);
        let decoded = coalesce(code.iter().map(|placed| placed.address..placed.next), 0);
        let length = decoded.last().map_or(0, |last| last.end - BASE);
        let mut fork = Program {
            image: self.image.clone(),
            symbols: self.symbols.clone(),
            bytes: memory[..length as usize].to_vec(),
            fences: self.fences_around(&decoded),
            decoded,
            code,
            starts: Vec::new(),
            pages: Vec::new(),
            // Code that is still to be fetched may read them.
            aux_reads: self.aux_reads | SlotSet::WEIGHTS,
            floors: [self.segments.floor(), self.segments.store_floor()],
            is_fork: true,
            ..*self
        };
        if let Some(fence) = fork.fences.last() {
            let floor =
                if self.segments.bank_conflicts { fence.end.min(INTERLEAVED) } else { BASE };
            fork.floors = [floor, fence.end];
        }
        fork.link();
        fork
    }

    fn reachable(
        &self,
        memory: &[u8],
        mut work: Vec<u32>,
        volatile: &BTreeSet<u32>,
    ) -> Vec<Placed> {
        let (mut code, mut repeats) = (BTreeMap::new(), Vec::new());
        while let Some(address) = work.pop() {
            if code.contains_key(&address) {
                continue;
            }
            let placed = self.fetch_from(memory, address);
            let Some(placed) = placed.filter(|placed| placed.fault.is_none()) else { continue };
            let effects = placed.bundle.effects(address);
            match effects.flow {
                Flow::Next => work.push(placed.next),
                Flow::Jump(target) => work.push(target),
                Flow::Branch(target) | Flow::Call(target) => work.extend([target, placed.next]),
                Flow::Indirect | Flow::Exit => {}
            }
            let is_steady = volatile.range(address..placed.next).next().is_none();
            // Whether the status can be read depends on the tile.
            let may_fault = effects.reads.contains(Slot::FP_STS) && !self.reads_fp_status();
            code.insert(address, (is_steady && !may_fault).then_some(placed));
            repeats.extend(placed.body().map(|body| (address, body)));
        }
        // A `rpt` and its body are held together or not at all.
        for (rpt, body) in repeats {
            let addresses = || body.clone().step_by(PAIR as usize).chain([rpt]);
            if !addresses().all(|address| matches!(code.get(&address), Some(Some(_)))) {
                code.extend(addresses().map(|address| (address, None)));
            }
        }
        code.into_values().flatten().collect()
    }

    fn fences_around(&self, decoded: &[Range<u32>]) -> Vec<Range<u32>> {
        let fence = |range: &Range<u32>| {
            let fetched_end = range.end + Role::Supervisor.fetch_distance();
            match self.segments.bank_conflicts {
                true => range.start / BANK * BANK..fetched_end.next_multiple_of(BANK),
                false => range.start / PAIR * PAIR..range.end,
            }
        };
        let floor = self.segments.store_floor();
        let above = decoded.iter().map(fence).filter(|fence| fence.end > floor);
        let fences = coalesce(above, FENCED_GAP);
        if fences.len() > MAX_FENCES { coalesce(fences.into_iter(), INTERLEAVED) } else { fences }
    }

    /// Whether code that it does not hold may run from memory.
    #[inline]
    pub fn is_fork(&self) -> bool {
        self.is_fork
    }

    /// Decodes the bundle at an address of `memory`, if one could be executed there. It does not
    /// know whether it ends a `rpt` body.
    pub fn fetch_from(&self, memory: &[u8], address: u32) -> Option<Placed> {
        let can_execute = self.segments.can_execute(address);
        can_execute.then(|| Placed::decode(self.arch, self.segments, memory, address))?
    }

    /// The address of each bundle that it holds, in order.
    pub fn addresses(&self) -> impl ExactSizeIterator<Item = u32> {
        self.code.iter().map(|placed| placed.address)
    }

    /// The first address after all the words that it depends on.
    #[inline]
    pub fn decoded_end(&self) -> u32 {
        BASE + self.bytes.len() as u32
    }

    /// Whether it depends on the byte at an address.
    #[inline]
    pub(super) fn depends_on(&self, address: u32) -> bool {
        let index = self.decoded.partition_point(|range| range.end <= address);
        self.decoded.get(index).is_some_and(|range| range.start <= address)
    }

    /// Whether `memory` still holds the words that it was decoded from.
    pub fn is_current(&self, memory: &[u8]) -> bool {
        // Loaded code lies highest, and is the likeliest to have changed.
        self.decoded.iter().rev().all(|range| {
            let bytes = (range.start - BASE) as usize..(range.end - BASE) as usize;
            self.bytes[bytes.clone()] == memory[bytes]
        })
    }

    /// Faults if storing these words would change one that it depends on.
    pub fn check_store(&self, address: u32, words: &[u8]) -> Result<(), Fault> {
        for (at, word) in (address..).step_by(INSTRUCTION as usize).zip(words.chunks(4)) {
            if self.depends_on(at) && !self.bytes[(at - BASE) as usize..].starts_with(word) {
                return Err(Fault::StaleCode(at));
            }
        }
        Ok(())
    }

    /// Faults unless it agrees that a `rpt` with this body goes back from the last bundle, and from
    /// no other. A bundle that it does not hold is no matter.
    pub fn check_running_body(&self, body: Range<u32>) -> Result<(), Fault> {
        let bundles = body.clone().step_by(PAIR as usize).filter_map(|address| self.fetch(address));
        for placed in bundles {
            if placed.repeats_from != (placed.next == body.end).then_some(body.start) {
                return Err(Fault::StaleCode(placed.address));
            }
        }
        Ok(())
    }

    /// The ranges above [`Segments::store_floor`](crate::memory_map::Segments::store_floor) that hold
    /// code, or share a bank with it. Compiled code leaves any store there to the interpreter.
    pub fn fences(&self) -> &[Range<u32>] {
        &self.fences
    }

    /// The least address from which on no access by a bundle that it holds conflicts with a fetch.
    #[inline]
    pub fn floor(&self) -> u32 {
        self.floors[0]
    }

    /// The least address from which on no store does so, nor changes its code.
    #[inline]
    pub fn store_floor(&self) -> u32 {
        self.floors[1]
    }
}
