//! `ipujit.run_tiles`.

use crate::errors::OrRaise;
use crate::signals::supervised;
use crate::tile::{State, Tile};
use ipujit::Pool;
use ipujit::vertex::DEFAULT_BUDGET;
use pyo3::prelude::*;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
    let work = |_| Ok(pool.map(&mut states, run));
    let stops = supervised(py, work, |_, ()| Ok(()), || cancelled.store(true, Relaxed))?;
    states.iter_mut().zip(stops).map(|(state, stop)| state.report(py, stop)).collect()
}
