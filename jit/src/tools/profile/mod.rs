//! Where a vertex spends an IPU's cycles, and what the JIT made of its loops.

mod html;
mod text;

use crate::vertex::Outputs;
use crate::vertex::report::{counted, printable, short_place};
use crate::{ContextId, Entry, Module, Stop, Tile, WORKERS};
use ipujit_isa::Bundle;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

/// The counts of one run. It displays as annotated source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The name of the entry point.
    pub entry: String,
    /// What the vertex gave, with its cycles.
    pub outputs: Outputs,
    /// Each context that ran.
    pub contexts: Vec<ContextProfile>,
    /// How the workers used their two pipelines.
    pub pipelines: Pipelines,
    /// Each source line that ran, in order of file and line.
    pub lines: Vec<LineProfile>,
    /// Each innermost loop that ran.
    pub loops: Vec<LoopProfile>,
    /// The iterations of all loops that the JIT really ran as vectors.
    pub vector_iterations: u64,
    module: Module,
}

/// The work of the supervisor or of one worker.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ContextProfile {
    /// Which it is.
    pub id: ContextId,
    /// The bundles that it ran.
    pub bundles: u64,
    /// The cycles that they took, without any spent waiting in `sync`.
    pub cycles: u64,
}

/// Bundles by which halves did something. `nop` and `fnop` do not.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Pipelines {
    /// Main and aux.
    pub both: u64,
    /// Only main.
    pub main: u64,
    /// Only aux.
    pub aux: u64,
    /// Neither.
    pub neither: u64,
}

/// One source line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LineProfile {
    /// The name of its file.
    pub file: String,
    /// Its number, from 1.
    pub line: u32,
    /// The bundles that all contexts ran there.
    pub count: u64,
    /// The cycles of the context that spent the longest there.
    pub cycles: u64,
    /// Whether those are the bundles of a macro that it calls, and so are counted there too.
    pub is_call: bool,
}

/// One innermost loop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopProfile {
    /// The address of the bundle at its head.
    pub address: u32,
    /// How often that bundle ran.
    pub iterations: u64,
    /// Why the JIT did not vectorise it, if it did not.
    pub obstacle: Option<&'static str>,
}

/// What each context has spent in one place.
#[derive(Clone, Copy, Default)]
struct Counts {
    bundles: [u64; WORKERS + 1],
    cycles: [u64; WORKERS + 1],
}

impl Counts {
    fn add(&mut self, other: &Counts) {
        for index in 0..=WORKERS {
            self.bundles[index] += other.bundles[index];
            self.cycles[index] += other.cycles[index];
        }
    }
}

/// The counts of each bundle that has run, by its address, and the workers' use of their pipelines.
#[derive(Default)]
pub(crate) struct Tally(FxHashMap<u32, Counts>, Pipelines);

impl Tally {
    /// Runs a tile, and counts each bundle.
    pub fn run(&mut self, tile: &mut Tile, budget: u64) -> Stop {
        tile.run_traced(budget, |_, footprint| {
            let (here, index) =
                (self.0.entry(footprint.pc).or_default(), footprint.context.index());
            here.bundles[index] += 1;
            here.cycles[index] += footprint.cycles;
            *self.1.kind_of(footprint.bundle()) += u64::from(index < WORKERS);
            ControlFlow::Continue(())
        })
    }

    /// The profile of the run that gave these outputs. `compiled` holds the code of the same run
    /// in the JIT, and no other.
    pub fn profile(
        self,
        entry: &Entry,
        outputs: Outputs,
        compiled: &Module,
        vector_iterations: u64,
    ) -> Profile {
        let (Tally(counts, pipelines), module) = (self, entry.module().clone());
        let mut total = Counts::default();
        counts.values().for_each(|counts| total.add(counts));
        let contexts = ContextId::all().map(|id| ContextProfile {
            id,
            bundles: total.bundles[id.index()],
            cycles: total.cycles[id.index()],
        });
        Profile {
            entry: entry.to_string(),
            outputs,
            contexts: contexts.filter(|context| context.bundles > 0).collect(),
            pipelines,
            lines: lines(&module, &counts),
            loops: loops(compiled, &counts),
            vector_iterations,
            module,
        }
    }
}

fn lines(module: &Module, counts: &FxHashMap<u32, Counts>) -> Vec<LineProfile> {
    let mut lines = BTreeMap::<(&str, u32), (Counts, bool)>::new();
    for (&address, counts) in counts {
        let own = module.debug().locations(address).map(|at| (at.file, at.line, false));
        let calls = module.debug().callers(address).map(|at| (at.file, at.line, true));
        let mut places: Vec<_> = own.chain(calls).collect();
        // A macro that calls itself counts once.
        places.sort_unstable();
        places.dedup_by_key(|&mut (file, line, _)| (file, line));
        for (file, line, is_call) in places {
            let (sums, calls) = lines.entry((file, line)).or_default();
            sums.add(counts);
            *calls |= is_call;
        }
    }
    let profile = |((file, line), (counts, is_call)): ((&str, u32), (Counts, bool))| {
        let (count, cycles) =
            (counts.bundles.iter().sum(), counts.cycles.into_iter().fold(0, u64::max));
        LineProfile { file: file.into(), line, count, cycles, is_call }
    };
    lines.into_iter().map(profile).collect()
}

fn loops(compiled: &Module, counts: &FxHashMap<u32, Counts>) -> Vec<LoopProfile> {
    let mut remarks: Vec<_> = compiled.cache().remarks().collect();
    // A loop is compiled once for each way into it.
    remarks.sort_unstable();
    remarks.dedup();
    let profile = |(address, obstacle)| {
        Some(LoopProfile {
            address,
            iterations: counts.get(&address)?.bundles.iter().sum(),
            obstacle,
        })
    };
    remarks.into_iter().filter_map(profile).collect()
}

impl Pipelines {
    fn kind_of(&mut self, bundle: &Bundle) -> &mut u64 {
        match [bundle.main(), bundle.aux()].map(|half| half.is_some_and(|half| !half.is_nop())) {
            [true, true] => &mut self.both,
            [true, false] => &mut self.main,
            [false, true] => &mut self.aux,
            [false, false] => &mut self.neither,
        }
    }
}

/// A labelled share of something, for either kind of report.
struct Bar {
    label: String,
    value: u64,
    /// From 0 to 1.
    share: f64,
}

/// A line of a file, with what is known of it.
struct Row<'a> {
    number: u32,
    text: String,
    counts: Option<&'a LineProfile>,
    /// What became of each loop whose head is here.
    verdicts: Vec<String>,
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

impl Profile {
    fn summary(&self) -> String {
        let bundles = self.contexts.iter().map(|context| context.bundles).sum();
        format!("{}, {}", counted(self.outputs.cycles, "IPU cycle"), counted(bundles, "bundle"))
    }

    /// Each context's cycles, as a share of the whole run. Idle workers are there too.
    fn balance(&self) -> Vec<Bar> {
        let cycles = |id| self.contexts.iter().find(|it| it.id == id).map(|it| it.cycles);
        let shown =
            ContextId::all().filter(|&id| id != ContextId::SUPERVISOR || cycles(id).is_some());
        let bar = |id: ContextId| {
            let (label, value) = (id.to_string().replace("the ", ""), cycles(id).unwrap_or(0));
            Bar { label, value, share: share(value, self.outputs.cycles) }
        };
        shown.map(bar).collect()
    }

    fn bundle_use(&self) -> Vec<Bar> {
        let Pipelines { both, main, aux, neither } = self.pipelines;
        let kinds =
            [("main and aux", both), ("main only", main), ("aux only", aux), ("neither", neither)];
        let all = both + main + aux + neither;
        kinds
            .map(|(label, value)| Bar { label: label.into(), value, share: share(value, all) })
            .into()
    }

    fn verdict(&self, looped: &LoopProfile) -> String {
        match looped.obstacle {
            Some(obstacle) => format!("not vectorised: {obstacle}"),
            None if self.vector_iterations > 0 => "vectorised".into(),
            None => "vectorised, but ran as scalars: too few iterations, or buffers overlap".into(),
        }
    }

    /// The place, the iterations and the verdict of each loop.
    fn loop_table(&self) -> impl Iterator<Item = (String, u64, String)> {
        self.loops
            .iter()
            .map(|it| (short_place(&self.module, it.address), it.iterations, self.verdict(it)))
    }

    fn vector_summary(&self) -> String {
        format!("The JIT ran {} as vectors.", counted(self.vector_iterations, "iteration"))
    }

    /// The name and all the lines of each file in which something ran, the busiest first.
    fn files(&self) -> Vec<(String, Vec<Row<'_>>)> {
        let mut groups: Vec<_> = self.lines.chunk_by(|a, b| a.file == b.file).collect();
        groups.sort_by_key(|lines| std::cmp::Reverse(lines.iter().map(|it| it.cycles).max()));
        let debug = self.module.debug();
        let file = |lines| {
            let lines: &[LineProfile] = lines;
            let (name, source) = debug.files().find(|(name, _)| *name == lines[0].file)?;
            let row = |(number, text)| Row {
                number,
                text: printable(text),
                counts: None,
                verdicts: Vec::new(),
            };
            let mut rows: Vec<Row> = (1..).zip(source.lines()).map(row).collect();
            for line in lines {
                rows.get_mut(line.line as usize - 1)?.counts = Some(line);
            }
            for looped in &self.loops {
                if let Some(at) = debug.location(looped.address).filter(|at| at.file == name) {
                    rows.get_mut(at.line as usize - 1)?.verdicts.push(self.verdict(looped));
                }
            }
            rows.iter_mut().for_each(|row| row.verdicts.dedup());
            Some((printable(name), rows))
        };
        groups.into_iter().filter_map(file).collect()
    }
}
