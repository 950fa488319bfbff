//! Half conversion with x86-64 instructions.

use super::{CpuLevel, Lanewise, in_groups};
use crate::op::{self, Convert, UNITS, UnitArgs};
use bytemuck::cast;
use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;

pub(super) fn detect() -> CpuLevel {
    let avx2 = has!("avx2") && has!("f16c") && has!("fma") && has!("bmi2");
    let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
    match (avx2, avx512) {
        (true, true) => CpuLevel::Avx512,
        (true, false) => CpuLevel::Avx2,
        (false, _) => CpuLevel::Baseline,
    }
}

#[target_feature(enable = "avx2,f16c")]
pub(super) extern "C" fn helper<O: Lanewise, const PAIR: bool>(a: u64, b: u64, c: u64) -> u64 {
    super::evaluate::<O, PAIR>(F16c::new(), [a, b, c])
}

#[target_feature(enable = "avx2,f16c")]
pub(super) fn for_units<O: Lanewise>(args: &UnitArgs) -> [u64; UNITS] {
    op::for_units::<O>(F16c::new(), args)
}

macro_rules! converter {
    ($(#[$doc:meta])* $name:ident, $features:literal, $group:literal, $widen:ident, $narrow:ident $(, $more:item)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $name {
            /// Proof that the CPU has the instructions.
            ///
            /// # Safety
            /// The caller is built for them, or has detected them.
            #[target_feature(enable = $features)]
            #[inline]
            pub fn new() -> Self {
                Self(())
            }
        }

        impl Convert for $name {
            const FUSES: bool = true;

            $($more)?

            #[inline(always)]
            fn widen<const N: usize>(self, halves: [u16; N]) -> [f32; N] {
                in_groups::<_, _, N, $group>(halves, #[inline(always)] |group| {
                    // SAFETY: `self` can only be made where the CPU has this instruction.
                    cast(unsafe { $widen(cast(group)) })
                })
            }

            #[inline(always)]
            fn narrow<const N: usize>(self, floats: [f32; N]) -> [u16; N] {
                in_groups::<_, _, N, $group>(floats, #[inline(always)] |group| {
                    // SAFETY: as for `widen`.
                    cast(unsafe { $narrow::<_MM_FROUND_TO_NEAREST_INT>(cast(group)) })
                })
            }
        }
    };
}

converter! {
    /// Eight lanes at a time.
    F16c, "avx2,f16c", 8, _mm256_cvtph_ps, _mm256_cvtps_ph
}

converter! {
    /// Sixteen lanes at a time.
    Avx512, "avx512f", 16, _mm512_cvtph_ps, _mm512_cvtps_ph,
    #[inline(always)]
    fn pick<const N: usize>(self, floats: [f32; N], places: [u32; 16]) -> [f32; 16] {
        // SAFETY: `self` can only be made where the CPU has these instructions.
        cast(unsafe {
            match (floats.as_chunks::<16>().0, unseen(cast(places))) {
                (&[only], places) => _mm512_permutexvar_ps(places, cast(only)),
                (&[low, high], places) => _mm512_permutex2var_ps(cast(low), places, cast(high)),
                _ => unreachable!("there are 16 or 32"),
            }
        })
    }
}

/// Hides a constant from the compiler, which would turn one permute into several shuffles.
#[target_feature(enable = "avx512f")]
#[inline]
fn unseen(mut vector: __m512i) -> __m512i {
    // SAFETY: it is empty.
    unsafe {
        std::arch::asm!("/* {} */", inout(zmm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}
