//! Half conversion with NEON, which the target's ABI takes for granted.

use super::{CpuLevel, in_groups};
use crate::op::{self, Convert, UNITS, UnitArgs};
use std::arch::aarch64::*;
use std::arch::is_aarch64_feature_detected as has;
use std::mem::transmute;

pub(super) fn detect() -> CpuLevel {
    if has!("fp16") { CpuLevel::NeonFp16 } else { CpuLevel::Neon }
}

pub(super) extern "C" fn helper<O: super::Lanewise, const PAIR: bool>(
    a: u64,
    b: u64,
    c: u64,
) -> u64 {
    super::evaluate::<O, PAIR>(Neon, [a, b, c])
}

pub(super) fn for_units<O: super::Lanewise>(args: &UnitArgs) -> [u64; UNITS] {
    op::for_units::<O>(Neon, args)
}

/// Four lanes at a time.
#[derive(Clone, Copy)]
pub struct Neon;

impl Convert for Neon {
    #[inline(always)]
    fn widen<const N: usize>(self, halves: [u16; N]) -> [f32; N] {
        in_groups::<_, _, N, 4>(
            halves,
            #[inline(always)]
            // SAFETY: every CPU of the target has the instruction, and any bits are a vector.
            |group| unsafe {
                transmute::<float32x4_t, [f32; 4]>(vcvt_f32_f16(
                    transmute::<[u16; 4], float16x4_t>(group),
                ))
            },
        )
    }

    #[inline(always)]
    fn narrow<const N: usize>(self, floats: [f32; N]) -> [u16; N] {
        in_groups::<_, _, N, 4>(
            floats,
            #[inline(always)]
            // SAFETY: as for `widen`.
            |group| unsafe {
                transmute::<float16x4_t, [u16; 4]>(vcvt_f16_f32(
                    transmute::<[f32; 4], float32x4_t>(group),
                ))
            },
        )
    }
}
