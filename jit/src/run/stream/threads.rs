//! Sharing chunks out over threads.
#![allow(clippy::disallowed_types, reason = "the lock lasts for one call, so no child meets it")]

use super::pipeline::{Lane, Pipeline};
use crate::{Error, Result};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

/// Starting a thread takes about as long as half this many of the quickest chunks do.
const CHUNKS_PER_THREAD: usize = 32;
/// Each thread takes about a megabyte, and memory is the limit on speed long before this many.
const MAX_THREADS: usize = 64;

/// How far a stream has come. It is reported on the calling thread, after each of its chunks.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Progress {
    /// The elements that are finished.
    pub done: usize,
    /// All the elements.
    pub total: usize,
}

impl Progress {
    /// The callback that shows nothing and never cancels.
    pub fn ignore(self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Hands out the elements of a job, in order.
pub(super) trait Supply: Send {
    /// One chunk's data, and the place for its results.
    type Chunk: Chunk;

    fn take(&mut self, count: usize) -> Result<Self::Chunk>;
}

pub(super) trait Chunk {
    /// Gives `work` the bytes of each input and room for the output, and then delivers that.
    fn fill(self, work: impl FnOnce(&[&[u8]], &mut [u8]) -> Result<()>) -> Result<()>;
}

struct Job<'a, S> {
    pipeline: &'a Pipeline,
    total: usize,
    /// With the first element that it has yet to give.
    supply: Mutex<(S, usize)>,
    done: AtomicUsize,
    stopped: AtomicBool,
}

/// An error, with the first element of its chunk.
type Failure = (usize, Error);

impl<S: Supply> Job<'_, S> {
    fn work(
        &self,
        lane: &mut Lane,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        while let Some((first, count, chunk)) = self.next() {
            let finished = chunk.and_then(|chunk| {
                chunk.fill(|data, room| self.pipeline.run(lane, first, data, room))?;
                let done = self.done.fetch_add(count, Relaxed) + count;
                let answer = progress(Progress { done, total: self.total });
                answer.continue_value().ok_or(Error::Cancelled)
            });
            if let Err(error) = finished {
                self.stopped.store(true, Relaxed);
                return Err((first, error));
            }
        }
        Ok(())
    }

    fn next(&self) -> Option<(usize, usize, Result<S::Chunk>)> {
        let (supply, next) = &mut *self.supply.lock().unwrap_or_else(PoisonError::into_inner);
        let first = *next;
        // An empty array is one empty chunk, so that its bindings are checked like any others.
        if first >= self.total.max(1) || self.stopped.load(Relaxed) {
            return None;
        }
        *next = first.saturating_add(self.pipeline.chunk);
        let count = self.pipeline.chunk.min(self.total - first);
        Some((first, count, supply.take(count)))
    }
}

/// Runs `total` elements on at most `threads` threads, of which the caller's is one.
pub(super) fn run(
    pipeline: &mut Pipeline,
    lanes: &mut Vec<Lane>,
    threads: usize,
    (supply, total): (impl Supply, usize),
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<()> {
    pipeline.start(total);
    let useful = (total / pipeline.chunk / CHUNKS_PER_THREAD).clamp(1, MAX_THREADS);
    let threads = match threads {
        0 if useful > 1 => thread::available_parallelism().map_or(1, usize::from).min(useful),
        _ => threads.clamp(1, useful),
    };
    lanes.resize_with(lanes.len().max(threads), Lane::default);
    let (own, others) = lanes[..threads].split_at_mut(1);
    let job = Job {
        pipeline,
        total,
        supply: Mutex::new((supply, 0)),
        done: 0.into(),
        stopped: false.into(),
    };
    if others.is_empty() {
        return job.work(&mut own[0], progress).map_err(|(_, error)| error);
    }
    let failure = thread::scope(|scope| {
        // If a thread cannot be started, the rest take its share.
        let start = |lane| {
            thread::Builder::new()
                .spawn_scoped(scope, || job.work(lane, &mut Progress::ignore))
                .ok()
        };
        let helpers: Vec<_> = others.iter_mut().filter_map(start).collect();
        let mine = job.work(&mut own[0], progress);
        let theirs = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        // Each chunk that was handed out has been run, so the earliest failure is always the same.
        theirs.chain([mine]).filter_map(Result::err).min_by_key(|&(first, _)| first)
    });
    failure.map_or(Ok(()), |(_, error)| Err(error))
}
