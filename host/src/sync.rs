//! The standard library's locks, made so that a forked child never finds one held.
#![allow(clippy::disallowed_types)]

use crate::fork;
use std::ops::Deref;
use std::sync::PoisonError;

/// As [`std::sync::OnceLock`]. Reading a value that is there costs the same.
#[derive(Clone, Debug)]
pub struct OnceLock<T>(std::sync::OnceLock<T>);

impl<T> OnceLock<T> {
    /// An empty cell.
    pub const fn new() -> OnceLock<T> {
        OnceLock(std::sync::OnceLock::new())
    }

    /// The value, if it has been made.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// The value, which the first call makes within [`fork::delay`].
    #[inline(always)]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        match self.0.get() {
            Some(value) => value,
            None => self.init(make),
        }
    }

    #[cold]
    #[inline(never)]
    fn init(&self, make: impl FnOnce() -> T) -> &T {
        fork::delay(|| self.0.get_or_init(make))
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> OnceLock<T> {
        OnceLock::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    fn from(value: T) -> OnceLock<T> {
        OnceLock(value.into())
    }
}

/// As [`std::sync::LazyLock`].
pub struct LazyLock<T> {
    value: OnceLock<T>,
    make: fn() -> T,
}

impl<T> LazyLock<T> {
    /// A value that is made when it is first used.
    pub const fn new(make: fn() -> T) -> LazyLock<T> {
        LazyLock { value: OnceLock::new(), make }
    }
}

impl<T> Deref for LazyLock<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value.get_or_init(self.make)
    }
}

/// As [`std::sync::Mutex`], for a value that a panic cannot leave broken.
#[derive(Default, Debug)]
pub struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    /// A lock that nobody holds.
    pub const fn new(value: T) -> Mutex<T> {
        Mutex(std::sync::Mutex::new(value))
    }

    /// Lends the value, within [`fork::delay`].
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        fork::delay(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// The value, which needs no lock as nothing else can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}
