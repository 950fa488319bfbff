//! `ipujit.run_tiles`.

use crate::errors::OrRaise;
use crate::signals::{INTERVAL, interruptible};
use crate::tile::{State, Tile};
use ipujit::vertex::DEFAULT_BUDGET;
use ipujit::{Error, Pool};
use pyo3::prelude::*;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

/// Run each tile for at most `budget` bundles, on a pool of threads, and list their stops.
///
/// Results do not depend on `threads`, of which there is by default one for each core.
#[pyfunction]
#[pyo3(signature = (tiles, budget = DEFAULT_BUDGET, *, threads = 0))]
pub fn run_tiles<'py>(
    py: Python<'py>,
    tiles: Vec<Bound<'py, Tile>>,
    budget: u64,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let pool = Pool::new(threads).or_raise()?;
    let mut guards = tiles.iter().map(|tile| tile.get().state()).collect::<PyResult<Vec<_>>>()?;
    let mut states: Vec<&mut State> = guards.iter_mut().map(|guard| &mut **guard).collect();
    let cancelled = AtomicBool::new(false);
    let poll = || if cancelled.load(Relaxed) { Break(()) } else { Continue(()) };
    let run = |_, state: &mut &mut State| match poll() {
        Continue(()) => state.tile.run_in_slices(budget, ipujit::Tile::run, poll),
        Break(()) => ipujit::Stop::Interrupt,
    };
    // Only this thread can see signals, so it stays out of the pool.
    let stops = interruptible(py, false, |signals| {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let (pool, states) = (&pool, &mut states);
            thread::Builder::new()
                .spawn_scoped(scope, move || sender.send(pool.map(states, run)))
                .map_err(|error| Error::Threads(error.to_string()))?;
            loop {
                match receiver.recv_timeout(INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        cancelled.store(signals.check().is_break(), Relaxed)
                    }
                    stops => return stops.map_err(|_| Error::Cancelled),
                }
            }
        })
    })?;
    states.iter_mut().zip(stops).map(|(state, stop)| state.report(py, stop)).collect()
}
