//! Long work without the GIL, which Ctrl-C can still stop.

use crate::errors::OrRaise;
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

/// Taking the GIL from a busy thread takes 5 ms, so it is done seldom.
const INTERVAL: Duration = Duration::from_millis(50);
/// How many messages supervised work may be ahead by.
const BACKLOG: usize = 1024;

/// Runs Python's signal handlers now and then, and keeps what one raises.
#[derive(Default)]
pub struct Signals {
    checked: Option<Instant>,
    raised: Option<PyErr>,
}

impl Signals {
    pub fn check(&mut self) -> ControlFlow<()> {
        let now = Instant::now();
        if self.raised.is_none() && now - *self.checked.get_or_insert(now) >= INTERVAL {
            self.checked = Some(now);
            self.raised = Python::attach(|py| py.check_signals().err());
        }
        if self.raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Does the work, without the GIL unless it is `brief`: to get the GIL back can take far longer.
#[inline]
pub fn interruptible<T: Send>(
    py: Python<'_>,
    brief: bool,
    work: impl Send + FnOnce(&mut Signals) -> ipujit::Result<T>,
) -> PyResult<T> {
    let mut signals = Signals::default();
    let result = if brief { work(&mut signals) } else { py.detach(|| work(&mut signals)) };
    signals.raised.map_or_else(|| result.or_raise(), Err)
}

/// Does work that cannot look for signals itself on another thread, since only this one sees them.
///
/// What the work sends goes to `receive`, on this thread. Once that or a signal handler has raised
/// an exception, `cancel` is called again and again until the work ends.
pub fn supervised<T: Send, M: Send>(
    py: Python<'_>,
    work: impl Send + FnOnce(SyncSender<M>) -> ipujit::Result<T>,
    receive: impl Sync + Fn(Python<'_>, M) -> PyResult<()>,
    cancel: impl Sync + Fn(),
) -> PyResult<T> {
    interruptible(py, false, |signals| {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(BACKLOG);
            // The channel closes when the work ends, and not when that drops its own sender.
            let worker = thread::Builder::new()
                .spawn_scoped(scope, move || work(sender.clone()))
                .map_err(|error| ipujit::Error::Threads(error.to_string()))?;
            loop {
                match receiver.recv_timeout(INTERVAL) {
                    Err(RecvTimeoutError::Disconnected) => break,
                    Ok(message) if signals.raised.is_none() => {
                        signals.raised = Python::attach(|py| receive(py, message).err());
                    }
                    _ => {}
                }
                if signals.check().is_break() {
                    cancel();
                }
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
