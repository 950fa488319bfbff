//! Timing a vertex in both engines.

use crate::machine::Engine;
use crate::vertex::{BoundVertex, Direction};
use crate::{Assembler, Bindings, Entry, Module, Result, RunOptions, Tile};
use std::time::{Duration, Instant};

/// How long each figure is sampled for.
const SAMPLING: Duration = Duration::from_millis(150);
const LEAST_SAMPLES: u32 = 3;
/// Quicker launches are timed in batches, so that reading the clock does not count.
const SHORTEST_SAMPLE_NS: f64 = 20_000.0;

/// How long a vertex takes. Each time is the best of many.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timings {
    /// Compiling all that the entry can reach.
    pub compile: Duration,
    /// One launch of compiled code, in nanoseconds.
    pub jit_ns: f64,
    /// One launch in the interpreter, in nanoseconds.
    pub interpreter_ns: f64,
    /// The cycles that an IPU would take.
    pub cycles: u64,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|_dropped_after_timing| start.elapsed())
}

fn best_of(mut sample: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let (start, mut best, mut samples) = (Instant::now(), Duration::MAX, 0);
    while samples < LEAST_SAMPLES || start.elapsed() < SAMPLING {
        best = best.min(sample()?);
        samples += 1;
    }
    Ok(best)
}

impl Module {
    /// The best time of many to read, preprocess, assemble and link.
    pub fn bench_frontend(assembler: &Assembler) -> Result<Duration> {
        best_of(|| timed(|| Ok(assembler.assemble()?)))
    }
}

impl Timings {
    pub(super) fn measure(
        entry: &Entry,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<Timings> {
        let (start, vertex) = entry.prepare(bindings, options)?;
        let mut tile = start.clone();
        tile.set_compile_threshold(Some(0));
        vertex.run(&mut tile, options.budget)?;
        let (cycles, undo) = (tile.cycles(), undo(&vertex, &start, &tile)?);

        let mut time = |engine| -> Result<f64> {
            tile.set_engine(engine);
            let mut sample = |launches: u32| {
                undo.iter().try_for_each(|(address, bytes)| tile.write(*address, bytes))?;
                timed(|| {
                    (0..launches).try_for_each(|_| vertex.run(&mut tile, options.budget).map(drop))
                })
            };
            let nanoseconds = |time: Duration| time.as_secs_f64() * 1e9;
            let single = nanoseconds(sample(1)?.min(sample(1)?)).max(1.0);
            let launches =
                if undo.is_empty() { (SHORTEST_SAMPLE_NS / single).ceil() as u32 } else { 1 };
            Ok(nanoseconds(best_of(|| sample(launches))?) / f64::from(launches))
        };
        let (jit_ns, interpreter_ns) = (time(Engine::Jit)?, time(Engine::Interpreter)?);
        let compile = best_of(|| {
            let fresh = entry.uncompiled();
            timed(|| fresh.compile())
        })?;
        Ok(Timings { compile, jit_ns, interpreter_ns, cycles })
    }
}

/// The writes that take a tile back to before a launch, outputs apart.
fn undo<'t>(vertex: &BoundVertex, before: &'t Tile, after: &Tile) -> Result<Vec<(u32, &'t [u8])>> {
    let fields = vertex.class().fields().iter().zip(&vertex.buffers);
    let kept = fields.filter(|(field, _)| field.direction != Direction::Output);
    let state = vertex.launch().state..vertex.launch().state + vertex.class().size();
    let mut writes = Vec::new();
    for piece in kept.flat_map(|(_, buffer)| &buffer.pieces).chain([&state]) {
        let original = before.read(piece.start, piece.len())?;
        if original != after.read(piece.start, piece.len())? {
            writes.push((piece.start, original));
        }
    }
    Ok(writes)
}
