//! Building one loop for several CPUs.

use ipujit_isa::op::{Convert, Portable};
use ipujit_isa::{Cpu, CpuLevel};

/// What a kernel works on. Its constructor says what each part must be.
#[derive(Clone, Copy, Debug)]
pub struct KernelArgs {
    /// Where it writes.
    pub out: *mut u8,
    /// Where it reads.
    pub args: [*const u8; 3],
    /// How many items it handles.
    pub count: usize,
    /// A word whose meaning depends on the kernel.
    pub extra: u64,
}

/// A loop, to be inlined into a function that has some CPU's features.
pub(crate) trait Body {
    /// # Safety
    /// The call is as the kernel's constructor says.
    unsafe fn run(convert: impl Convert, call: KernelArgs);
}

/// Stands in a loop over chunks. It stops the compiler from vectorising across the chunks, with
/// gathers, and so leaves it to make each chunk one vector. It costs no instruction.
#[inline(always)]
pub(crate) fn keep_chunks_whole() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: it is empty.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags))
    }
}

/// The parts of a [`KernelArgs`] are passed one by one, which keeps them in registers.
type Entry = unsafe fn(*mut u8, *const u8, *const u8, *const u8, usize, u64);

/// A loop that was built for this CPU.
#[derive(Clone, Copy, Debug)]
pub struct BlockKernel(Entry);

impl BlockKernel {
    pub(crate) fn of<B: Body>(cpu: Cpu) -> BlockKernel {
        BlockKernel(match cpu.level() {
            #[cfg(target_arch = "x86_64")]
            CpuLevel::Avx512 => avx512::<B>,
            #[cfg(target_arch = "x86_64")]
            CpuLevel::Avx2 => avx2::<B>,
            #[cfg(target_arch = "aarch64")]
            CpuLevel::Neon | CpuLevel::NeonFp16 => neon::<B>,
            _ => baseline::<B>,
        })
    }

    /// Runs the loop.
    ///
    /// # Safety
    /// The call is as the kernel's constructor says.
    #[inline(always)]
    pub unsafe fn run(self, call: KernelArgs) {
        let KernelArgs { out, args: [a, b, c], count, extra } = call;
        // SAFETY: the entry was chosen for a `Cpu`, which proves its features.
        unsafe { self.0(out, a, b, c, count, extra) }
    }
}

macro_rules! entry {
    ($(#[$attribute:meta])* $name:ident, $convert:expr) => {
        $(#[$attribute])*
        unsafe fn $name<B: Body>(
            out: *mut u8,
            a: *const u8,
            b: *const u8,
            c: *const u8,
            count: usize,
            extra: u64,
        ) {
            let (convert, call) = ($convert, KernelArgs { out, args: [a, b, c], count, extra });
            // SAFETY: this is the caller's promise, passed on.
            unsafe { B::run(convert, call) }
        }
    };
}

entry!(baseline, Portable);
entry!(
    #[cfg(target_arch = "aarch64")]
    neon,
    ipujit_isa::aarch64::Neon
);
entry!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,f16c,fma,bmi2")]
    avx2,
    ipujit_isa::x86::F16c::new()
);
entry!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi2")]
    avx512,
    ipujit_isa::x86::Avx512::new()
);
