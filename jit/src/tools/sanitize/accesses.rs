//! The checks on a bundle's stores, and on loads that race with them.

use super::shadow::{Store, Stored};
use super::value::{Race, Word};
use super::{Check, Sanitizer, Step};
use crate::error::Diagnostic;
use crate::memory_map::STACK;
use crate::vertex::Regions;
use crate::vertex::report::regions::Place;
use crate::{Slot, Tile};

/// A word at the edge of an output, whose bytes beyond that edge have been changed.
pub struct Overhang {
    old: Word,
    /// The address of the bundle that last wrote it.
    at: u32,
    diagnostic: Diagnostic,
}

fn stray(step: &Step, regions: &Regions, address: u32) -> Diagnostic {
    let message = match regions.at(address) {
        Place::Field(buffer, _) => format!("{} writes to the input `{}`", step.id, buffer.name),
        _ => format!("{} writes outside its outputs, scratch and stack", step.id),
    };
    let place = format!("{address:#x} is {}", regions.describe(address));
    step.with_operands(step.diagnostic(message).with_note(place))
}

impl Sanitizer<'_> {
    pub(super) fn check_stores(&mut self, step: &Step, stores: &[Store]) {
        for store in stores {
            let words = &store.value[..store.width.bytes() as usize / 4];
            self.check_place(step, store.address, words);
            for (address, &word) in (store.address..).step_by(4).zip(words) {
                let stored = Stored { word, stamp: step.stamp, at: step.placed.address };
                if let Some(earlier) = self.shadow.memory.insert(address, stored) {
                    self.check_race(step, address, [earlier, stored]);
                }
            }
        }
    }

    fn check_place(&mut self, step: &Step, start: u32, words: &[Word]) {
        let &Step { tile, id, placed, .. } = step;
        let (pointer, top) = (tile.register(id, Slot::STACK) as u32, tile.state.stack_top(id));
        if self.has_stack[id.index()] && (pointer..top - STACK).contains(&start) {
            return self.log.add(Check::StackOverflow, placed.address, || {
                let used = top - pointer;
                let diagnostic = step.diagnostic(format!("the stack of {id} has overflowed"));
                diagnostic.with_note(format!("$sp is {used} bytes down a stack of {STACK}"))
            });
        }
        let (regions, bytes) = (self.shadow.regions, start..start + 4 * words.len() as u32);
        let is_foreign = |address: &u32| !regions.at(*address).is_writable_by(id);
        match bytes.clone().filter(is_foreign).count() {
            0 => {}
            all if all == bytes.len() => {
                self.log.add(Check::StrayStore, placed.address, || stray(step, regions, start));
            }
            // No store is narrower than a word, so one may overhang if the bytes are put back.
            _ => {
                for (first, new) in bytes.step_by(4).zip(words) {
                    let earlier = self.overhangs.remove(&first);
                    let word = || self.shadow.word(tile, first, placed.address);
                    let old = earlier.as_ref().map_or_else(word, |overhang| overhang.old);
                    let differs = |address: &u32| {
                        let byte = |bits: u32| (bits >> (8 * (address % 4))) as u8;
                        old.worlds.map(byte) != new.worlds.map(byte)
                    };
                    if let Some(address) = (first..first + 4).filter(is_foreign).find(differs) {
                        let (at, diagnostic) = (placed.address, stray(step, regions, address));
                        self.overhangs.insert(first, Overhang { old, at, diagnostic });
                    }
                }
            }
        }
    }

    /// Reports the overhangs that were never put back.
    pub(super) fn check_overhangs(&mut self) {
        for Overhang { at, diagnostic, .. } in std::mem::take(&mut self.overhangs).into_values() {
            self.log.add(Check::StrayStore, at, || diagnostic);
        }
    }

    fn check_race(&mut self, step: &Step, address: u32, [earlier, later]: [Stored; 2]) {
        let regions = self.shadow.regions;
        let writers = [earlier.stamp.by, later.stamp.by];
        let races = earlier.stamp.races_with(later.stamp)
            && earlier.word.worlds != later.word.worlds
            && regions.at(address).is_writable_by(writers[1]);
        if !races {
            return;
        }
        self.log.add(Check::Race, later.at, || {
            let message =
                format!("{} and {} write different data to one word", writers[0], writers[1]);
            let mut diagnostic = step.diagnostic(message);
            if earlier.at != later.at {
                let other = format!("{} writes it here", writers[0]);
                diagnostic = diagnostic
                    .with_related(&step.tile.module.debug().diagnostic_at(earlier.at, other));
            }
            let [first, second] = [earlier, later].map(|store| store.word.real());
            let place = regions.describe(address);
            diagnostic.with_note(format!(
                "{address:#x} is {place}, and gets {first:#010x} and {second:#010x}"
            ))
        });
    }

    /// Reports that something at the first address depends on a load, at the second, that races.
    pub(super) fn report_racing_load(
        &mut self,
        tile: &Tile,
        [used_at, read_at]: [u32; 2],
        Race { address, reader, writer, written_at }: Race,
        subject: impl FnOnce() -> String,
    ) {
        let (debug, regions) = (tile.module.debug(), self.shadow.regions);
        self.log.add(Check::Race, read_at, || {
            let message =
                format!("{reader} reads a word that {writer} writes, with no `sync` between");
            let mut diagnostic = debug.diagnostic_at(read_at, message);
            let write = debug.diagnostic_at(written_at, format!("{writer} writes it here"));
            diagnostic = diagnostic.with_related(&write);
            if used_at != read_at {
                diagnostic =
                    diagnostic.with_related(&debug.diagnostic_at(used_at, "it is used here"));
            }
            diagnostic
                .with_note(format!("{address:#x} is {}", regions.describe(address)))
                .with_note(format!("{} depends on it, so the result rests on timing", subject()))
        });
    }

    /// Notes whether the new value of `$sp` is a stack pointer.
    pub(super) fn follow_stack(&mut self, &Step { tile, id, placed, .. }: &Step, pointer: u32) {
        let (top, has_stack) = (tile.state.stack_top(id), &mut self.has_stack[id.index()]);
        *has_stack = (top - STACK..=top).contains(&pointer) || {
            let effects = placed.bundle.effects(placed.address);
            let from_itself = *has_stack && effects.reads.contains(Slot::STACK);
            !effects.loads && (from_itself || effects.reads.contains(Slot::WORKER_BASE))
        };
    }
}
