//! The floating-point modes that a host program may have set.

use ipujit_host::FloatMode;

/// Rounding down, up and toward zero, flushing denormals, and trapping on every exception. In the
/// last, any arithmetic that the library does in its caller's mode ends the test.
#[cfg(target_arch = "x86_64")]
pub const UNUSUAL: &[FloatMode] =
    &[FloatMode(0x3F80), FloatMode(0x5F80), FloatMode(0x7F80), FloatMode(0x9FC0), FloatMode(0)];

/// Rounding up, down and toward zero, flushing denormals, and the other format of halves.
#[cfg(target_arch = "aarch64")]
pub const UNUSUAL: &[FloatMode] = &[
    FloatMode(1 << 22),
    FloatMode(2 << 22),
    FloatMode(3 << 22),
    FloatMode(1 << 24),
    FloatMode(1 << 26),
];

/// No other mode is known for this host.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub const UNUSUAL: &[FloatMode] = &[FloatMode::DEFAULT];

/// Calls the library in one of these modes, and demands that it leaves the mode as it was.
#[allow(unsafe_code)]
pub fn during<T>(mode: FloatMode, call: impl FnOnce() -> T) -> T {
    assert!(mode == FloatMode::DEFAULT || UNUSUAL.contains(&mode));
    // SAFETY: every CPU of the target has these modes, and tests do their own arithmetic outside.
    let (result, after) = unsafe { mode.during(|| (call(), FloatMode::current())) };
    assert_eq!(after, mode, "the caller's mode was not put back");
    result
}
