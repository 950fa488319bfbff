//! The best time of many launches.

use ipujit::machine::{Engine, Launch};
use ipujit::{Stop, Tile};
use ipujit_poplibs::{BUDGET, Run};
use std::time::{Duration, Instant};

/// Subjects take turns, so that a slow spell of the host does not fall on only one.
const TURNS: usize = 6;
const TURN: Duration = Duration::from_millis(10);
/// Shorter launches are timed in batches, so that reading the clock does not count.
const SHORTEST_SAMPLE_NS: f64 = 2000.0;
/// Enough launches, and time, for the JIT to build whatever it builds for hot code.
const WARM_UP: (usize, Duration) = (32, Duration::from_millis(30));

/// Work that can be repeated.
pub trait Subject {
    /// Puts back what a run consumes.
    fn restore(&mut self);
    fn run(&mut self);
}

/// A vertex on a tile of its own.
pub struct Launcher {
    pub tile: Tile,
    launch: Launch,
    /// The first contents of the buffers that are changed in place.
    consumed: Vec<(u32, Vec<u8>)>,
}

impl Launcher {
    pub fn new(run: &Run, engine: Engine) -> Launcher {
        let mut tile = run.before.clone();
        tile.set_engine(engine);
        tile.set_compile_threshold(Some(0));
        let read = |start, length| tile.read(start, length).expect("it is a buffer").to_vec();
        let consumed = run.in_out().map(|piece| (piece.start, read(piece.start, piece.len())));
        Launcher { consumed: consumed.collect(), tile, launch: run.launch }
    }

    /// The JIT, once it has settled. It must then still give what the first launch gave.
    pub fn warm(run: &Run) -> Launcher {
        let (mut launcher, start) = (Launcher::new(run, Engine::Jit), Instant::now());
        for _ in (0..).take_while(|&done| done < WARM_UP.0 || start.elapsed() < WARM_UP.1) {
            launcher.restore();
            launcher.run();
        }
        launcher.restore();
        launcher.tile.seed(0);
        run.repeat_on(&mut launcher.tile);
        launcher.restore();
        launcher
    }
}

impl Subject for Launcher {
    fn restore(&mut self) {
        for (address, bytes) in &self.consumed {
            self.tile.write(*address, bytes).expect("it is a buffer");
        }
    }

    fn run(&mut self) {
        self.tile.launch(self.launch);
        assert!(matches!(self.tile.run(BUDGET), Stop::Exit(_)), "a repeated launch did not end");
    }
}

/// The nanoseconds of each run of a batch. Only those after the first are restored on the clock.
fn sample(subject: &mut dyn Subject, runs: u32) -> f64 {
    subject.restore();
    let start = Instant::now();
    subject.run();
    for _ in 1..runs {
        subject.restore();
        subject.run();
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(runs)
}

/// The best time of each, in nanoseconds.
pub fn best<const N: usize>(mut subjects: [&mut dyn Subject; N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..TURNS {
        for (subject, best) in subjects.iter_mut().zip(&mut best) {
            let start = Instant::now();
            while best.is_infinite() || start.elapsed() < TURN {
                let runs = (SHORTEST_SAMPLE_NS / best.max(1.0)).ceil().max(1.0);
                *best = best.min(sample(*subject, runs as u32));
            }
        }
    }
    best
}
