//! The host CPU's features, and the operations built for them.
#![allow(unsafe_code)]

use crate::Ty;
use crate::op::{self, Lanewise, MAX_ARGS, Op, Portable, Visitor};
use ipujit_host::sync::OnceLock;
use std::{fmt, str::FromStr};

/// A set of CPU features that code is built for. Every level gives the same bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub enum CpuLevel {
    /// What every CPU of the target has.
    Baseline,
    /// x86-64 with AVX2, FMA, F16C and BMI2.
    Avx2,
    /// As well, AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl CpuLevel {
    /// Every level, lowest first.
    pub const ALL: [CpuLevel; 3] = [CpuLevel::Baseline, CpuLevel::Avx2, CpuLevel::Avx512];
}

impl fmt::Display for CpuLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["baseline", "avx2", "avx512"][*self as usize])
    }
}

impl FromStr for CpuLevel {
    type Err = String;

    fn from_str(name: &str) -> Result<CpuLevel, String> {
        let found = CpuLevel::ALL.into_iter().find(|l| l.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("`{name}` is not one of baseline, avx2 and avx512"))
    }
}

/// What a CPU can do. Compilers ask this, and never which level it has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Capabilities {
    /// The bytes in a vector.
    pub vector_bytes: usize,
    /// How many vector registers there are.
    pub vector_registers: usize,
    /// One instruction converts a vector of halves to floats, and one converts back.
    pub converts_halves: bool,
    /// One instruction picks any words of two vectors.
    pub picks_words: bool,
}

impl CpuLevel {
    fn capabilities(self) -> Capabilities {
        let least = Capabilities {
            vector_bytes: 16,
            vector_registers: 16,
            converts_halves: false,
            picks_words: false,
        };
        let avx2 = Capabilities { vector_bytes: 32, converts_halves: true, ..least };
        match self {
            CpuLevel::Baseline => least,
            CpuLevel::Avx2 => avx2,
            CpuLevel::Avx512 => {
                Capabilities { vector_bytes: 64, vector_registers: 32, picks_words: true, ..avx2 }
            }
        }
    }
}

/// A level that this CPU is known to support.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cpu(CpuLevel);

impl Cpu {
    /// The level that every CPU supports.
    pub const BASELINE: Cpu = Cpu(CpuLevel::Baseline);

    /// The highest level that this CPU supports.
    pub fn detect() -> Cpu {
        #[cfg(target_arch = "x86_64")]
        return Cpu(x86::detect());
        #[cfg(not(target_arch = "x86_64"))]
        Cpu::BASELINE
    }

    /// This level or `limit`, whichever is lower.
    pub fn limited_to(self, limit: CpuLevel) -> Cpu {
        Cpu(self.0.min(limit))
    }

    /// The level.
    pub fn level(self) -> CpuLevel {
        self.0
    }

    /// What it can do.
    pub fn capabilities(self) -> Capabilities {
        self.0.capabilities()
    }

    /// The operations on single values, built for this level.
    pub fn evaluator(self) -> &'static Evaluator {
        static EVALUATORS: [OnceLock<Evaluator>; 3] = [const { OnceLock::new() }; 3];
        EVALUATORS[self.0 as usize]
            .get_or_init(|| Evaluator(Op::ALL.iter().map(|op| op.visit(self)).collect()))
    }
}

/// One operation for one result type. It needs the features of the [`Cpu`] that gave it.
pub type Helper = unsafe extern "C" fn(u64, u64, u64) -> u64;

/// Every operation as a function that the interpreter and compiled code can call.
#[derive(Debug)]
pub struct Evaluator(Vec<[Helper; 2]>);

impl Evaluator {
    /// The function for an operation with this result type. It ignores bits beyond its arguments.
    #[inline(always)]
    pub fn helper(&self, op: Op, ty: Ty) -> Helper {
        self.0[op as usize][ty as usize]
    }

    /// Applies an operation.
    #[inline(always)]
    pub fn evaluate(&self, op: Op, ty: Ty, args: [u64; MAX_ARGS]) -> u64 {
        // SAFETY: an evaluator is only made from a `Cpu`, so its functions' features are present.
        unsafe { self.helper(op, ty)(args[0], args[1], args[2]) }
    }
}

impl Visitor for Cpu {
    type Output = [Helper; 2];

    fn visit<O: Lanewise>(self) -> [Helper; 2] {
        #[cfg(target_arch = "x86_64")]
        if self.capabilities().converts_halves {
            return [x86::helper::<O, false>, x86::helper::<O, true>];
        }
        [helper::<O, false>, helper::<O, true>]
    }
}

extern "C" fn helper<O: Lanewise, const PAIR: bool>(a: u64, b: u64, c: u64) -> u64 {
    op::evaluate::<O>(Portable, if PAIR { Ty::I64 } else { Ty::I32 }, [a, b, c])
}

/// Half conversion with x86-64 instructions.
#[cfg(target_arch = "x86_64")]
pub mod x86 {
    use super::{CpuLevel, Lanewise, Ty, op};
    use crate::op::Convert;
    use bytemuck::{Pod, cast};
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
        op::evaluate::<O>(F16c::new(), if PAIR { Ty::I64 } else { Ty::I32 }, [a, b, c])
    }

    /// Converts `N` lanes in groups of `GROUP`, padding the last group.
    #[inline(always)]
    fn in_groups<From: Pod, To: Pod, const N: usize, const GROUP: usize>(
        lanes: [From; N],
        convert: impl Fn([From; GROUP]) -> [To; GROUP],
    ) -> [To; N] {
        let mut converted = [To::zeroed(); N];
        let mut start = 0;
        while start < N {
            let count = GROUP.min(N - start);
            let mut group = [From::zeroed(); GROUP];
            group[..count].copy_from_slice(&lanes[start..start + count]);
            converted[start..start + count].copy_from_slice(&convert(group)[..count]);
            start += GROUP;
        }
        converted
    }

    macro_rules! converter {
        ($(#[$doc:meta])* $name:ident, $features:literal, $group:literal, $widen:ident, $narrow:ident) => {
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
        Avx512, "avx512f", 16, _mm512_cvtph_ps, _mm512_cvtps_ph
    }
}
