//! Long jobs: progress on a terminal, and a clean stop on Ctrl-C.

use crate::output::{Failure, Outcome};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use ipujit::run::Progress;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// A job that is over sooner shows no bar.
const QUIET_TIME: Duration = Duration::from_millis(200);
/// How long a job has to heed a signal. One that is waiting on a pipe never does.
const GRACE: Duration = Duration::from_secs(2);

/// Runs a job that reports its progress. A signal to stop cancels it, so that it removes its
/// unfinished file, and then ends the process as the signal would have.
pub fn watch<T>(
    job: impl FnOnce(&mut dyn FnMut(Progress) -> ControlFlow<()>) -> ipujit::Result<T>,
) -> Outcome<T> {
    let caught = catch_signals()
        .map_err(|error| Failure::Input(format!("cannot watch for Ctrl-C: {error}")))?;
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let result = job(&mut |Progress { done, total }| {
        if bar.elapsed() > QUIET_TIME {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        if caught.load(Relaxed) == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    bar.finish_and_clear();
    obey(caught.load(Relaxed));
    Ok(result?)
}

/// Takes the number of instructions that a run has reached.
pub type Report<'a> = &'a dyn Fn(u64) -> ControlFlow<()>;

/// Runs a job whose length is not known, and shows how long it has taken and what it last reported.
pub fn show_time<T>(job: impl FnOnce(Report) -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} running for {elapsed}{msg}");
    let spinner = &ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    let (instructions, (running, ended)) = (&AtomicU64::new(0), mpsc::channel::<()>());
    let show = move || {
        while ended.recv_timeout(QUIET_TIME) == Err(RecvTimeoutError::Timeout) {
            if let count @ 1.. = instructions.load(Relaxed) {
                spinner.set_message(format!(", at instruction {}", HumanCount(count)));
            }
            spinner.tick();
        }
        spinner.finish_and_clear();
    };
    thread::scope(|scope| {
        let _running = running;
        if !spinner.is_hidden() {
            // Without the thread, the job runs all the same.
            let _ = thread::Builder::new().spawn_scoped(scope, show);
        }
        job(&|count| {
            instructions.store(count, Relaxed);
            ControlFlow::Continue(())
        })
    })
}

/// Gives a place that will hold the number of any signal to stop.
fn catch_signals() -> io::Result<Arc<AtomicUsize>> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    // Once this one is caught, passing the limit on file size is a failed write like any other.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    let watched = caught.clone();
    thread::Builder::new().spawn(move || {
        loop {
            let signal = watched.load(Relaxed);
            thread::sleep(GRACE);
            obey(signal);
        }
    })?;
    Ok(caught)
}

/// Ends the process as this signal does, unless it is 0.
fn obey(signal: usize) {
    if signal != 0 {
        // If this fails, the job's own error is reported.
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}
