//! Running many tiles on a few threads.

use crate::{Error, Result, Stop, Tile};
use ipujit_host::fork;
use ipujit_host::sync::Mutex;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::sync::Arc;

/// Threads that run batches of tiles. They end when it is dropped, and a forked child starts its own.
///
/// Tiles share no state, so results do not depend on the number of threads or on their timing.
#[derive(Debug)]
pub struct Pool {
    count: usize,
    threads: Mutex<Threads>,
}

#[derive(Debug)]
struct Threads {
    pool: Arc<ThreadPool>,
    /// Tells the process that has them from its children.
    generation: u64,
}

impl Threads {
    fn start(count: usize) -> Result<Threads> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(count);
        let builder = builder.thread_name(|index| format!("ipujit-{index}"));
        fork::delay(|| {
            let pool = builder.build().map_err(|error| Error::Threads(error.to_string()))?;
            // A thread takes locks as it starts, so forks wait until each is at work.
            pool.broadcast(|_| ());
            Ok(Threads { pool: Arc::new(pool), generation: fork::generation() })
        })
    }

    fn are_here(&self) -> bool {
        self.generation == fork::generation()
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if !self.are_here() {
            // To end them would take locks that they may have held at the fork.
            std::mem::forget(self.pool.clone());
        }
    }
}

impl Pool {
    /// The most threads that a pool may have.
    pub const MAX_THREADS: usize = 1024;

    /// Starts this many threads, or for 0, one for each CPU.
    pub fn new(threads: usize) -> Result<Pool> {
        let threads = match threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            1..=Pool::MAX_THREADS => threads,
            _ => {
                let limit = Pool::MAX_THREADS;
                return Err(Error::Threads(format!("{threads} is over the limit of {limit}")));
            }
        };
        Ok(Pool { count: threads, threads: Mutex::new(Threads::start(threads)?) })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.count
    }

    /// Runs each tile for at most `budget` bundles, and gives their stops in order.
    pub fn run(&self, tiles: &mut [Tile], budget: u64) -> Vec<Stop> {
        self.map(tiles, |_, tile| tile.run(budget))
    }

    /// Calls `job` with each tile and its index, and gives the results in order.
    ///
    /// The items may be anything that holds a tile, such as a `&mut Tile`.
    pub fn map<T: Send, R: Send>(
        &self,
        tiles: &mut [T],
        job: impl Fn(usize, &mut T) -> R + Sync,
    ) -> Vec<R> {
        let job = |(index, tile)| job(index, tile);
        match self.running_threads() {
            Ok(pool) => pool.install(|| tiles.par_iter_mut().enumerate().map(&job).collect()),
            // A child that can start no thread has the caller's.
            Err(_) => tiles.iter_mut().enumerate().map(job).collect(),
        }
    }

    fn running_threads(&self) -> Result<Arc<ThreadPool>> {
        self.threads.with(|threads| {
            if !threads.are_here() {
                *threads = Threads::start(self.count)?;
            }
            Ok(threads.pool.clone())
        })
    }
}
