//! The sets of CPU features that code is built for, and what each can do.

use std::{fmt, str::FromStr};

/// A set of CPU features that code is built for. Every level gives the same bits.
///
/// x86-64 and aarch64 have three levels each. As a limit, a level of the other architecture stands
/// for the one in the same place: `Avx2` for `Neon`, and `Avx512` for `NeonFp16`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub enum CpuLevel {
    /// Portable code, for any CPU of the target.
    Baseline,
    /// aarch64 with NEON.
    Neon,
    /// As well, arithmetic on halves.
    NeonFp16,
    /// x86-64 with AVX2, FMA, F16C and BMI2.
    Avx2,
    /// As well, AVX-512 F, BW, DQ and VL.
    Avx512,
}

/// What a CPU can do. Compilers ask this, and never which level it has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Capabilities {
    /// The bytes in a vector.
    pub vector_bytes: usize,
    /// How many vector registers a function may use without saving them.
    pub vector_registers: usize,
    /// One instruction converts a vector of halves to floats, and one converts back.
    pub converts_halves: bool,
    /// It adds and multiplies vectors of halves.
    pub has_half_arithmetic: bool,
    /// One instruction picks any words of two vectors.
    pub picks_words: bool,
    /// One instruction gives any function of the bits of three vectors.
    pub has_ternary_logic: bool,
    /// It has a mode in which denormal operands are zeros, and results are as ever.
    pub can_zero_denormals: bool,
    /// A float that is out of range converts to the nearest integer, and not to the least.
    pub saturates_conversions: bool,
}

impl CpuLevel {
    /// Every level of this architecture, lowest first.
    pub const ALL: [CpuLevel; 3] = if cfg!(target_arch = "aarch64") {
        [CpuLevel::Baseline, CpuLevel::Neon, CpuLevel::NeonFp16]
    } else {
        [CpuLevel::Baseline, CpuLevel::Avx2, CpuLevel::Avx512]
    };

    /// Its place in [`CpuLevel::ALL`], on its own architecture.
    pub(super) fn rank(self) -> usize {
        match self {
            CpuLevel::Baseline => 0,
            CpuLevel::Neon | CpuLevel::Avx2 => 1,
            CpuLevel::NeonFp16 | CpuLevel::Avx512 => 2,
        }
    }

    pub(super) fn capabilities(self) -> Capabilities {
        let least = Capabilities {
            vector_bytes: 16,
            vector_registers: 16,
            converts_halves: false,
            has_half_arithmetic: false,
            picks_words: false,
            has_ternary_logic: false,
            can_zero_denormals: false,
            saturates_conversions: false,
        };
        let neon = Capabilities {
            vector_registers: 24,
            converts_halves: true,
            saturates_conversions: true,
            ..least
        };
        let can_zero_denormals =
            self != CpuLevel::Baseline && ipujit_host::FloatMode::can_zero_denormals();
        let avx2 =
            Capabilities { vector_bytes: 32, converts_halves: true, can_zero_denormals, ..least };
        match self {
            CpuLevel::Baseline => least,
            CpuLevel::Neon => neon,
            CpuLevel::NeonFp16 => Capabilities { has_half_arithmetic: true, ..neon },
            CpuLevel::Avx2 => avx2,
            CpuLevel::Avx512 => Capabilities {
                vector_bytes: 64,
                vector_registers: 32,
                picks_words: true,
                has_ternary_logic: true,
                ..avx2
            },
        }
    }
}

impl fmt::Display for CpuLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            CpuLevel::Baseline => "baseline",
            CpuLevel::Neon => "neon",
            CpuLevel::NeonFp16 => "neon-fp16",
            CpuLevel::Avx2 => "avx2",
            CpuLevel::Avx512 => "avx512",
        })
    }
}

impl FromStr for CpuLevel {
    type Err = String;

    fn from_str(name: &str) -> Result<CpuLevel, String> {
        use CpuLevel::*;
        let mut known = [Baseline, Neon, NeonFp16, Avx2, Avx512].into_iter();
        let [low, middle, high] = CpuLevel::ALL;
        let found = known.find(|level| level.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("`{name}` is not one of {low}, {middle} and {high}"))
    }
}

#[cfg(test)]
mod tests {
    use super::CpuLevel::{self, *};
    use crate::Cpu;

    #[test]
    fn a_limit_of_either_architecture_gives_a_level_of_this_one() {
        for (names, level) in [["baseline"; 2], ["neon", "avx2"], ["neon-fp16", "avx512"]]
            .into_iter()
            .zip(CpuLevel::ALL)
        {
            for name in names {
                let limited = Cpu::detect().limited_to(name.parse().unwrap());
                assert_eq!(limited.level(), level.min(Cpu::detect().level()), "{name}");
            }
        }
        assert_eq!(Cpu::BASELINE.limited_to(NeonFp16).level(), Baseline);
    }
}
