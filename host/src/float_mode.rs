//! The thread's floating-point mode: rounding, flushing of denormals, and traps.
//!
//! Rust and compiled code both assume the default mode, so each way into the library that reaches
//! floating-point arithmetic goes through [`in_default_float_mode`]. The caller's own code, such as
//! a hook, is called from outside it.
//!
//! The optimiser takes float operations to be pure, and would move them across a change of mode.
//! So the work's inputs and its result are hidden from it, and the mode only changes around a call
//! that it cannot see into.
#![allow(unsafe_code)]

use std::hint::black_box;

/// The control bits of MXCSR on x86-64, or FPCR on aarch64.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct FloatMode(pub u32);

impl FloatMode {
    /// Rounding to nearest-even, with denormals, and with no traps.
    pub const DEFAULT: FloatMode = FloatMode(register::DEFAULT);

    /// The default, but for taking each denormal operand as a zero of its sign.
    #[cfg(target_arch = "x86_64")]
    pub const ZERO_DENORMALS: FloatMode = FloatMode(register::DEFAULT | 0x40);

    /// Whether the host has such a mode.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn can_zero_denormals() -> bool {
        false
    }

    /// Whether that mode works. Valgrind accepts it and does nothing.
    #[cfg(target_arch = "x86_64")]
    pub fn can_zero_denormals() -> bool {
        let (mode, own) = (FloatMode::ZERO_DENORMALS.0, register::read());
        let mut float = f32::from_bits(1);
        // SAFETY: every x86-64 CPU has the mode, and the thread's own is back before anything else runs.
        unsafe {
            std::arch::asm!(
                "ldmxcsr [{mode}]", "addss {float}, {float}", "ldmxcsr [{own}]",
                mode = in(reg) &raw const mode, own = in(reg) &raw const own, float = inout(xmm_reg) float,
                options(nostack, readonly),
            );
        }
        float.to_bits() == 0
    }

    /// The mode of this thread.
    #[inline(always)]
    pub fn current() -> FloatMode {
        FloatMode(register::read() & register::CONTROL)
    }

    /// Does some work in this mode, and puts the thread's own back, even after a panic.
    ///
    /// # Safety
    /// The CPU must have the mode. Unless it is the default, the work may do floating-point
    /// arithmetic only within [`in_default_float_mode`].
    #[cold]
    #[inline(never)]
    pub unsafe fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(u32);
        impl Drop for Restore {
            fn drop(&mut self) {
                // SAFETY: it is the value that the register had.
                unsafe { register::write(self.0) }
            }
        }
        let (mut work, mut result) = (Some(work), None);
        let call: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
        let restore = Restore(register::read());
        // SAFETY: this is the caller's promise.
        unsafe { register::write(self.0) };
        black_box(call)();
        drop(restore);
        result.expect("the work was called once")
    }
}

/// Does some work in the default mode, and leaves the thread's mode as it was.
///
/// Changing the mode can be slow, so a thread that has the default keeps it.
#[inline(always)]
pub fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let own = register::read();
    if own & register::CONTROL == FloatMode::DEFAULT.0 {
        let result = black_box(black_box(work)());
        if own != FloatMode::DEFAULT.0 {
            // A kernel that sets the mode also clears the record of the caller's exceptions.
            // SAFETY: it is the value that the register had.
            unsafe { register::write(own) }
        }
        return result;
    }
    // SAFETY: every CPU has the default mode, and it is the one that Rust assumes.
    unsafe { FloatMode::DEFAULT.during(work) }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: u32 = 0x1F80;
    /// The six bits below record exceptions.
    pub const CONTROL: u32 = !0x3F;

    #[inline(always)]
    pub fn read() -> u32 {
        let mut bits = 0;
        // SAFETY: it writes only the four bytes that it is given.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    pub unsafe fn write(bits: u32) {
        // SAFETY: the caller answers for the mode.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: u32 = 0;
    /// Exceptions are recorded in another register.
    pub const CONTROL: u32 = !0;

    #[inline(always)]
    pub fn read() -> u32 {
        let bits: u64;
        // SAFETY: it only reads a register that any thread may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits as u32
    }

    pub unsafe fn write(bits: u32) {
        // SAFETY: the caller answers for the mode.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(bits), options(nostack)) };
    }
}

/// Other hosts are taken to be in the default mode.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const DEFAULT: u32 = 0;
    pub const CONTROL: u32 = 0;

    pub fn read() -> u32 {
        DEFAULT
    }

    pub unsafe fn write(_: u32) {}
}
