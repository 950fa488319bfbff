//! Seeds that no other call, thread or process has.

use crate::fork;
use fastrand::Rng;
use std::cell::RefCell;

/// A seed from the operating system's entropy.
///
/// A system call takes as long as a small kernel does, so each thread makes one, and one more after
/// each fork, and draws its seeds from a generator that starts there.
///
/// # Panics
/// If the system has no source of entropy.
#[inline]
pub fn fresh_seed() -> u64 {
    thread_local! {
        /// With the generation that it was seeded in.
        static GENERATOR: RefCell<Option<(u64, Rng)>> = const { RefCell::new(None) };
    }
    let generation = fork::generation();
    GENERATOR.with_borrow_mut(|generator| match generator {
        Some((seeded_in, generator)) if *seeded_in == generation => generator.u64(..),
        _ => generator.insert((generation, from_the_system())).1.u64(..),
    })
}

#[cold]
fn from_the_system() -> Rng {
    Rng::with_seed(getrandom::u64().expect("the operating system has entropy"))
}
