//! A line for each bundle that runs, with the values that it wrote.

use crate::machine::{Access, AccessKind, Footprint, Role};
use crate::vertex::Regions;
use crate::vertex::report::regions::Place;
use crate::vertex::report::registers::{Run, View};
use crate::vertex::report::short_place;
use crate::{ContextId, Slot, Stop, Tile, WORKERS};
use ipujit_isa::{Bundle, Operand};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow;

/// Which bundles a trace shows. By default it shows all.
#[derive(Clone, Default, Debug)]
pub struct TraceFilter {
    /// Only those of these contexts, if any are given.
    pub contexts: Vec<ContextId>,
    /// How many of those to pass over first.
    pub skip: u64,
    /// The most to show.
    pub count: Option<u64>,
}

impl TraceFilter {
    /// Runs a tile that has just been launched, and gives `show` a line for each bundle that is
    /// wanted. After the last, or a `Break`, it runs on at full speed.
    pub(crate) fn run(
        &self,
        tile: &mut Tile,
        regions: &Regions,
        budget: u64,
        mut show: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Stop {
        let end = self.count.map_or(u64::MAX, |count| self.skip.saturating_add(count));
        let (mut tracer, mut seen, mut is_done) = (Tracer::new(regions), 0, false);
        let stop = tile.run_traced(budget, |tile, footprint| {
            tracer.follow_views(footprint);
            if self.contexts.is_empty() || self.contexts.contains(&footprint.context) {
                if (self.skip..end).contains(&seen) {
                    is_done = show(&tracer.line(tile, footprint)).is_break();
                }
                seen += 1;
            }
            is_done |= seen >= end;
            if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        // The tile's interrupt handle gives the same stop as a `Break`, and must end the run.
        match stop {
            Stop::Interrupt if is_done => tile.run(budget - tile.instructions()),
            _ => stop,
        }
    }
}

/// What is the same each time that a bundle runs.
struct Fixed {
    bundle: Bundle,
    text: String,
    /// The registers that it names.
    runs: Vec<Run>,
}

struct Tracer<'a> {
    regions: &'a Regions,
    bundles: FxHashMap<u32, Fixed>,
    /// What each register and each stored word seems to hold, from how it was made.
    views: [[View; Slot::COUNT]; WORKERS + 1],
    stored_views: FxHashMap<u32, View>,
}

impl<'a> Tracer<'a> {
    fn new(regions: &'a Regions) -> Tracer<'a> {
        let (bundles, stored_views) = (FxHashMap::default(), FxHashMap::default());
        Tracer { regions, bundles, views: [[View::Bits; _]; _], stored_views }
    }

    fn view_at(&self, address: u32) -> View {
        match self.regions.at(address) {
            Place::Field(buffer, _) => View::of_element(buffer.element),
            _ => self.stored_views.get(&address).copied().unwrap_or_default(),
        }
    }

    fn follow_views(&mut self, footprint: &Footprint) {
        let (bundle, id) = (footprint.bundle(), footprint.context.index());
        let before = self.views[id];
        // Moves, masks and stores pass on the kind of number that they were given.
        let passed_on = |half| {
            let reads = Bundle::solo(half).effects(footprint.pc).reads;
            let mut views = reads.iter().map(|slot| before[slot.index()]);
            views.find(|&view| view != View::Bits).unwrap_or_default()
        };
        let mut loaded = View::Bits;
        for access in footprint.accesses().iter().rev() {
            if access.kind == AccessKind::Load {
                loaded = self.view_at(access.address);
                continue;
            }
            let view = bundle.main().map(|&main| passed_on(main)).unwrap_or_default();
            self.stored_views.extend(access.bytes().step_by(4).map(|address| (address, view)));
        }
        let aux = bundle.aux().filter(|aux| !aux.is_nop()).map(|&aux| {
            let view = View::of_result(&aux).unwrap_or_else(|| passed_on(aux));
            (Bundle::solo(aux).effects(footprint.pc).writes, view)
        });
        for &(slot, _) in footprint.writes() {
            self.views[id][slot.index()] = match aux {
                _ if (Slot::accumulator(0)..Slot::weight(0)).contains(&slot) => View::Float,
                _ if slot < Slot::a(0) => View::Bits,
                Some((writes, view)) if writes.contains(slot) => view,
                _ => loaded,
            };
        }
    }

    fn line(&mut self, tile: &Tile, footprint: &Footprint) -> String {
        let (id, pc, module) = (footprint.context, footprint.pc, &tile.module);
        let stores = footprint.accesses().iter().filter(|access| access.kind == AccessKind::Store);
        let stores: Vec<String> = stores.map(|access| self.store(access)).collect();
        let bundle = footprint.bundle();
        if self.bundles.get(&pc).is_some_and(|known| known.bundle != *bundle) {
            self.bundles.remove(&pc);
        }
        let Fixed { text, runs, .. } = self.bundles.entry(pc).or_insert_with(|| {
            let runs = bundle.instructions().flat_map(|half| Run::of_operands(module, pc, half));
            let runs: Vec<Run> = runs.collect();
            let text = format!("{:<16} {:<44}", short_place(module, pc), with_names(bundle, &runs));
            Fixed { bundle: *bundle, text, runs }
        });

        let mut left = footprint.writes().to_vec();
        left.retain(|&(slot, _)| is_shown(slot));
        left.sort_unstable();
        let mut changes = Vec::new();
        while let Some(&(first, _)) = left.first() {
            let is_next =
                |run: &&Run| run.slots().eq(left.iter().map(|it| it.0).take(run.count.into()));
            let run = runs.iter().filter(is_next).max_by_key(|run| run.count).cloned();
            let run = run.unwrap_or_else(|| Run::new(module, pc, first, alike(&left)));
            let words = left.drain(..usize::from(run.count)).flat_map(|(slot, bits)| {
                [bits as u32, (bits >> 32) as u32].into_iter().take(slot.ty().bytes() / 4)
            });
            let value = self.views[id.index()][first.index()].show(words);
            changes.push(format!("{} = {value}", run.short_name()));
        }
        changes.extend(stores);

        let who = if id.role() == Role::Worker { format!("w{}", id.index()) } else { "sv".into() };
        let cycle = footprint.cycle;
        format!("{who} {cycle:>7}  {text} {}", changes.join("  ")).trim_end().to_owned()
    }

    fn store(&self, access: &Access) -> String {
        let words = [access.value as u32, (access.value >> 32) as u32].into_iter();
        let value = self.view_at(access.address).show(words.take(access.bytes().len() / 4));
        match self.regions.at(access.address) {
            Place::Field(buffer, offset) => {
                format!("{} = {value}", buffer.element_at(offset).trim_matches('`'))
            }
            _ => format!("[{:#x}] = {value}", access.address),
        }
    }
}

/// The bundle as it was assembled, but with the author's names for its registers.
fn with_names(bundle: &Bundle, runs: &[Run]) -> String {
    let mut text = bundle.to_string();
    let fixed = [("$m15", "$mzero"), ("$a14:15", "$azeros"), ("$a15", "$azero")];
    let named = runs
        .iter()
        .map(|run| (Operand::Registers(run.first, run.count).to_string(), run.short_name()));
    for (plain, name) in named.chain(fixed.map(|(plain, name)| (plain.into(), name.into()))) {
        // `$a1` is also how `$a10` starts, and `$a0` how `$a0:1` does.
        let goes_on =
            |rest: &str| rest.trim_start_matches(':').starts_with(|c: char| c.is_ascii_digit());
        let mut pieces = text.split(&plain);
        let start = pieces.next().unwrap_or_default().to_owned();
        text = pieces
            .fold(start, |text, rest| text + if goes_on(rest) { &plain } else { &name } + rest);
    }
    text
}

/// Whether a slot is state that an author thinks of, and not the emulator's bookkeeping.
fn is_shown(slot: Slot) -> bool {
    let bookkeeping = [Slot::REPEAT_FIRST, Slot::REPEAT_END, Slot::PRNG_0, Slot::PRNG_1];
    !bookkeeping.contains(&slot) && !(Slot::JUMPED_FROM..=Slot::REQUEST_2).contains(&slot)
}

/// How many of the first writes are shown as one: neighbouring accumulators or weights.
fn alike(writes: &[(Slot, u64)]) -> u8 {
    let first = writes[0].0;
    let follows = |(distance, (slot, _)): &(u8, &(Slot, u64))| {
        *slot == first.plus(*distance) && slot.ty() == first.ty()
    };
    if first < Slot::accumulator(0) {
        1
    } else {
        (0..).zip(writes).take_while(follows).count() as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Assembler, Bindings, Error, InterruptHandle, Module, RunOptions};

    #[test]
    fn an_interrupt_ends_the_run_and_a_break_only_the_trace() {
        let module = Module::new(Assembler::new().text("f.S", "f: bri f").assemble().unwrap());
        let handle = InterruptHandle::default();
        let entry = module.entry("void f()").unwrap().with_interrupt_handle(&handle);
        let stop_after = |show: &dyn Fn(&str) -> ControlFlow<()>| {
            let options = RunOptions { budget: 1000, ..RunOptions::default() };
            match entry.trace(&Bindings::new(), &options, &TraceFilter::default(), show) {
                Err(Error::Stopped { stop, .. }) => stop,
                other => panic!("{other:?}"),
            }
        };
        assert_eq!(stop_after(&|_| ControlFlow::Break(())), Stop::Budget);
        let interrupt = |_: &str| {
            handle.interrupt();
            ControlFlow::Continue(())
        };
        assert_eq!(stop_after(&interrupt), Stop::Interrupt);
    }
}
