//! The sanitizer. Each bundle is first executed on shadow [values](value), which know what is
//! uninitialised. The interpreter then runs it, so results are those of any other run.

mod accesses;
mod outputs;
mod races;
mod shadow;
mod value;

use crate::error::{Check, Diagnostic, Finding};
use crate::machine::Engine;
use crate::vertex::report::registers::{self, Run};
use crate::vertex::{Passed, Regions};
use crate::{ContextId, Slot, Stop, Tile, WORKERS};
use ipujit_isa::{Placed, Request};
use races::{Changes, Stamp, Stamper};
use rustc_hash::FxHashMap;
use shadow::{Effects, Shadow};
use std::collections::BTreeMap;
use value::{Origin, Race, Unsettled};

impl Tile {
    /// Runs a vertex that has just been launched, under the sanitizer.
    pub fn sanitize(&mut self, regions: &Regions, budget: u64) -> (Stop, Vec<Finding>) {
        ipujit_host::in_default_float_mode(|| self.run_sanitized(regions, budget))
    }

    fn run_sanitized(&mut self, regions: &Regions, budget: u64) -> (Stop, Vec<Finding>) {
        let (mut sanitizer, mut effects) =
            (Sanitizer::new(self, regions, budget), Effects::default());
        let mut stamper = Stamper::default();
        let mut stop = self.run_on(Engine::Interpreter, 0);
        while stop == Stop::Budget && self.instructions() < budget {
            if let Some(id) = self.current()
                && let Some(placed) = &self.state.next_bundle(id)
            {
                let stamp = stamper.stamp(self, id, placed.address);
                sanitizer.examine(&Step { tile: self, id, placed, stamp }, &mut effects);
            }
            stop = if self.take_interrupt() { Stop::Interrupt } else { self.step() };
        }
        if let Stop::Exit(_) = stop {
            sanitizer.check_overhangs();
            sanitizer.check_outputs(self);
        }
        (stop, sanitizer.log.findings)
    }
}

/// A bundle that is about to run.
struct Step<'a> {
    tile: &'a Tile,
    id: ContextId,
    placed: &'a Placed,
    stamp: Stamp,
}

impl Step<'_> {
    /// A message at this bundle.
    fn diagnostic(&self, message: String) -> Diagnostic {
        self.tile.module.debug().diagnostic_at(self.placed.address, message)
    }

    fn with_operands(&self, diagnostic: Diagnostic) -> Diagnostic {
        let operands = registers::operands(self.tile, self.id, self.placed.address);
        operands.into_iter().fold(diagnostic, Diagnostic::with_note)
    }
}

/// One finding for each check and each bundle that is to blame.
#[derive(Default)]
struct Log {
    findings: Vec<Finding>,
    places: FxHashMap<(Check, u32), usize>,
}

impl Log {
    fn add(&mut self, check: Check, blamed: u32, describe: impl FnOnce() -> Diagnostic) {
        let index = *self.places.entry((check, blamed)).or_insert_with(|| {
            self.findings.push(Finding { check, diagnostic: describe(), count: 0 });
            self.findings.len() - 1
        });
        self.findings[index].count += 1;
    }
}

struct Sanitizer<'a> {
    shadow: Shadow<'a>,
    log: Log,
    entry: u32,
    /// For each context, whether `$sp` is a stack pointer. Many codelets use it for other things.
    has_stack: [bool; WORKERS + 1],
    /// The bundle at which each uninitialised slot was first reported.
    first_reads: FxHashMap<Slot, u32>,
    /// By address.
    overhangs: BTreeMap<u32, accesses::Overhang>,
    /// The first time that each bundle made a NaN, with how many other bundles had by then.
    nans: FxHashMap<u32, (usize, Diagnostic)>,
}

impl<'a> Sanitizer<'a> {
    fn new(tile: &Tile, regions: &'a Regions, budget: u64) -> Sanitizer<'a> {
        Sanitizer {
            shadow: Shadow::new(tile, regions, Changes::of(tile, budget)),
            log: Log::default(),
            entry: tile.pc().unwrap_or_default(),
            has_stack: std::array::from_fn(|index| {
                let is_called = |id| regions.given.contains(&Passed::Register(id, Slot::STACK));
                ContextId::worker(index).is_none_or(is_called)
            }),
            first_reads: FxHashMap::default(),
            overhangs: BTreeMap::new(),
            nans: FxHashMap::default(),
        }
    }

    fn examine(&mut self, step: &Step, effects: &mut Effects) {
        let &Step { tile, id, placed, stamp } = step;
        let runs = effects.execute(&self.shadow, tile, stamp, placed);
        for &(what, origin) in &effects.doubts {
            self.report_doubt(tile, placed.address, origin, || format!("on {id}, {what}"));
        }
        if !runs {
            return;
        }
        if effects.makes_nan {
            let order = self.nans.len();
            self.nans.entry(placed.address).or_insert_with(|| {
                (order, step.with_operands(step.diagnostic(format!("{id} made the first NaN"))))
            });
        }
        self.check_stores(step, &effects.stores);
        for &(slot, value) in &effects.writes {
            *self.shadow.slot(id, slot) = Some(value);
            if slot == Slot::STACK {
                self.follow_stack(step, value[0].real());
            }
        }
        if effects.request == Some(Request::Exit) {
            *self.shadow.slot(id, Slot::FP_STS) = None;
        }
    }

    /// Reports that something, at the bundle at `address`, depends on what is uninitialised, or on
    /// timing.
    fn report_doubt(
        &mut self,
        tile: &Tile,
        address: u32,
        Origin { source, read_at }: Origin,
        subject: impl FnOnce() -> String,
    ) {
        let (module, regions) = (&tile.module, self.shadow.regions);
        // All reads of one blank register are one mistake.
        let blamed = match source {
            Unsettled::Slot(slot) => *self.first_reads.entry(slot).or_insert(read_at),
            Unsettled::Memory(_) => read_at,
            Unsettled::Racing(race) => {
                return self.report_racing_load(tile, [address, read_at], race, subject);
            }
        };
        self.log.add(Check::Uninitialised, blamed, || {
            let (what, note) = match source {
                Unsettled::Slot(slot) => (name_of(tile, read_at, slot), None),
                Unsettled::Memory(at) | Unsettled::Racing(Race { address: at, .. }) => {
                    ("memory".into(), Some(format!("{at:#x} is {}", regions.describe(at))))
                }
            };
            let message = format!("{} depends on {what} that nothing has written", subject());
            let mut diagnostic = module.debug().diagnostic_at(address, message);
            if read_at != address {
                diagnostic = diagnostic
                    .with_related(&module.debug().diagnostic_at(read_at, "it is read here"));
            }
            note.into_iter().fold(diagnostic, Diagnostic::with_note)
        });
    }
}

/// A slot in words, as the bundle at `address` knows it.
fn name_of(tile: &Tile, address: u32, slot: Slot) -> String {
    if slot >= Slot::accumulator(0) {
        let kind = if slot >= Slot::weight(0) { "a weight" } else { "an accumulator" };
        return format!("{kind}, ${slot},");
    }
    let halves = tile.bundle_at(address);
    let mut runs = (halves.iter().flat_map(|bundle| bundle.instructions()))
        .flat_map(|half| Run::of_operands(&tile.module, address, half));
    match runs.find(|run| run.slots().any(|other| other == slot)) {
        Some(run) if run.count > 1 => format!("a register, ${slot} of {},", run.short_name()),
        Some(run) => format!("a register, {},", run.full_name()),
        None => format!("a register, ${slot},"),
    }
}
