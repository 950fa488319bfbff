//! Living through a `fork`.
//!
//! A child has only the thread that forked, so a lock that another thread held is never released.
//! All that is shared between threads is therefore locked only within [`delay`], and a fork waits
//! until no other thread is there. That covers the locks inside Cranelift too, and costs nothing
//! once code is compiled.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

/// The threads that delay forks, plus [`FORK`] for each fork that is under way. It is polled, as a
/// lock of its own would be one more thing for the child to inherit.
static STATE: AtomicU64 = AtomicU64::new(0);
const FORK: u64 = 1 << 32;
const POLL: Duration = Duration::from_micros(50);

static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_DELAYING: Cell<bool> = const { Cell::new(false) };
}

/// Does some work that no other thread's fork can cut short. Calls may nest.
///
/// The work must be brief, and must not call the host program's code or wait for another thread to
/// come here.
pub fn delay<T>(work: impl FnOnce() -> T) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_DELAYING.set(false);
            STATE.fetch_sub(1, SeqCst);
        }
    }
    let _leave = (!IS_DELAYING.get()).then(|| {
        handlers::install();
        let enter = |state| (state < FORK).then_some(state + 1);
        while STATE.fetch_update(SeqCst, SeqCst, enter).is_err() {
            sleep(POLL);
        }
        IS_DELAYING.set(true);
        Leave
    });
    work()
}

/// A number that is greater in a child than it was in its parent. What was made under another
/// number has lost its threads, and shares its random state with another process.
#[inline]
pub fn generation() -> u64 {
    handlers::install();
    GENERATION.load(SeqCst)
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod handlers {
    use super::{FORK, GENERATION, IS_DELAYING, POLL, STATE, SeqCst, sleep};
    use std::sync::atomic::AtomicBool;

    /// Threads that race here each install the handlers, which bear being run twice.
    #[inline]
    pub fn install() {
        static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
        if !IS_INSTALLED.load(SeqCst) {
            // SAFETY: the handlers touch only atomics and their own thread's flag, and sleep.
            let status = unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
            IS_INSTALLED.fetch_or(status == 0, SeqCst);
        }
    }

    extern "C" fn before() {
        STATE.fetch_add(FORK, SeqCst);
        while STATE.load(SeqCst) % FORK > IS_DELAYING.get().into() {
            sleep(POLL);
        }
    }

    extern "C" fn parent() {
        STATE.fetch_sub(FORK, SeqCst);
    }

    extern "C" fn child() {
        STATE.store(IS_DELAYING.get().into(), SeqCst);
        GENERATION.fetch_add(1, SeqCst);
    }
}

#[cfg(not(unix))]
mod handlers {
    pub fn install() {}
}
