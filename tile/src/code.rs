//! Running code that the tile's program does not hold, by fetching it from memory.

use crate::fetch::Floors;
use crate::{Context, ContextId, Core, Interpreter, Journal, Pause, Tile};
use ipujit_isa::memory_map::{BASE, INSTRUCTION};
use ipujit_isa::{Fault, Placed, Program, Slot, Width, stall_for_target};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// What has been fetched from memory. It saves decoding a bundle twice, and tells what a fork should
/// hold. It is no part of a tile's state.
#[derive(Default)]
pub struct Fetches {
    /// How many bundles have been fetched.
    pub count: u64,
    /// The addresses of the words that have changed between two fetches.
    pub changed: BTreeSet<u32>,
    latest: BTreeMap<u32, Fetched>,
}

struct Fetched {
    words: [u8; 8],
    placed: Placed,
    reads_status: bool,
    count: u64,
}

impl Fetches {
    /// The addresses of each bundle, and how often it has been fetched since it last changed.
    pub fn bundles(&self) -> impl Iterator<Item = (Range<u32>, u64)> {
        self.latest.values().map(|it| (it.placed.address..it.placed.next, it.count))
    }

    fn fetch(&mut self, program: &Program, memory: &[u8], address: u32) -> Option<&Fetched> {
        self.count += 1;
        let words: [u8; 8] = *memory[(address - BASE) as usize..].first_chunk()?;
        let known = self.latest.get(&address);
        let is_same =
            known.map(|it| words.starts_with(&it.words[..it.placed.bundle.size() as usize]));
        // A fault or a `rpt` depends on later words as well.
        let is_plain =
            known.is_some_and(|it| it.placed.fault.is_none() && it.placed.body().is_none());
        if !(is_plain && is_same == Some(true)) {
            let count = known.filter(|_| is_same == Some(true)).map_or(0, |it| it.count);
            let placed = program.fetch_from(memory, address)?;
            if is_same == Some(false) {
                self.changed.extend((address..placed.next).step_by(INSTRUCTION as usize));
            }
            let reads_status = placed.bundle.effects(address).reads.contains(Slot::FP_STS);
            self.latest.insert(address, Fetched { words, placed, reads_status, count });
        }
        let fetched = self.latest.get_mut(&address)?;
        fetched.count += 1;
        Some(fetched)
    }
}

/// The body of the `rpt` that a context is in, if it is in one.
fn running_body(context: &Context) -> Option<Range<u32>> {
    let body = context.word(Slot::REPEAT_FIRST)..context.word(Slot::REPEAT_END);
    (context.word(Slot::REPEAT_COUNT) > 0).then_some(body)
}

/// A bundle from memory as a context meets it, which may be at the end of a `rpt` body.
fn as_met_by(context: &Context, placed: Placed) -> Placed {
    let ended = running_body(context).filter(|body| body.end == placed.next);
    Placed { repeats_from: ended.map(|body| body.start), ..placed }
}

/// The cycles that a branch, which issued at `clock`, waits for its target.
#[inline(always)]
pub(crate) fn wait_for_target(
    program: &Program,
    memory: &[u8],
    journal: Option<&mut Journal>,
    target: u32,
    clock: u64,
) -> u64 {
    // A store to a word that the program holds is in order already, since it stops the tile.
    if let Some(journal) = journal.filter(|_| !program.knows_stall_for(target)) {
        journal.load(target, Width::Word, clock);
    }
    stall_for_target(memory, target)
}

impl Interpreter {
    /// Runs the bundle at the PC, which the program does not hold.
    #[cold]
    pub(crate) fn step_from_memory(self, core: &mut Core<'_>) -> Option<Pause> {
        if core.must_pause() {
            return Some(Pause::Deadline);
        }
        match core.fetch_from_memory() {
            Ok(placed) => self.run_bundle(core, &placed, Floors::anywhere(core.program)),
            Err(fault) => Some(Pause::Fault(fault)),
        }
    }
}

impl Core<'_> {
    fn fetch_from_memory(&mut self) -> Result<Placed, Fault> {
        let (pc, clock) = (self.context.pc(), self.context.get(Slot::CLOCK));
        let (memory, fetches) = self.memory.with_fetches();
        let fetched = fetches.fetch(self.program, memory, pc);
        if let Some(journal) = &mut self.journal {
            let end = match fetched.map(|it| &it.placed) {
                Some(placed) => placed.body().map_or(placed.next, |body| body.end),
                None => pc + INSTRUCTION,
            };
            // A word that faults may do so because of the next.
            let is_sound = fetched.is_none_or(|it| it.placed.fault.is_none());
            let end = if is_sound { end } else { end + INSTRUCTION };
            for address in (pc..end.min(BASE + memory.len() as u32)).step_by(INSTRUCTION as usize) {
                journal.load(address, Width::Word, clock);
            }
        }
        let Fetched { placed, reads_status, .. } = fetched.ok_or(Fault::NoInstruction(pc))?;
        placed.can_issue(self.role)?;
        if *reads_status && !self.status_is_read {
            return Err(Fault::UntrackedStatus);
        }
        if let Some(body) = placed.body() {
            self.program.check_running_body(body)?;
        }
        Ok(as_met_by(self.context, *placed))
    }
}

impl Tile {
    /// The bundle that memory holds at an address, if one could be executed there.
    pub fn fetch(&self, address: u32) -> Option<Placed> {
        let memory = self.memory.all();
        let is_current = |placed: &&Placed| {
            let words = &memory[(address - BASE) as usize..(placed.next - BASE) as usize];
            self.program.check_store(address, words).is_ok()
        };
        let held = self.program.fetch(address).filter(is_current).copied();
        held.or_else(|| self.program.fetch_from(memory, address))
    }

    /// The bundle that a context runs next.
    pub fn next_bundle(&self, id: ContextId) -> Option<Placed> {
        let context = self.context(id);
        let placed = self.fetch(context.pc())?;
        Some(if placed.repeats_from.is_some() { placed } else { as_met_by(context, placed) })
    }

    /// What has been fetched from memory.
    pub fn fetches(&mut self) -> &mut Fetches {
        self.memory.with_fetches().1
    }

    /// The body of each `rpt` that is under way.
    pub fn running_bodies(&self) -> impl Iterator<Item = Range<u32>> {
        self.contexts.iter().filter_map(running_body)
    }

    /// Whether the tile would run the same with this fork of its program.
    pub fn can_move_to(&self, fork: &Program) -> bool {
        fork.is_current(self.memory.all())
            && self.running_bodies().all(|body| fork.check_running_body(body).is_ok())
    }

    /// Takes a fork that it [can move to](Tile::can_move_to) as its program.
    pub fn move_to(&mut self, fork: Arc<Program>) {
        if !self.program.reads_weights() {
            // Workers have been launched without them.
            self.share_weights();
        }
        self.program = fork;
    }
}
