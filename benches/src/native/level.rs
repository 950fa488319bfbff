//! Builds a loop for each vector level. Crates that do so always run the highest, and here
//! `IPUJIT_CPU` must be able to lower it.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
use rten_simd::isa::ArmNeonIsa as BaselineIsa;
#[cfg(not(target_arch = "aarch64"))]
use rten_simd::isa::GenericIsa as BaselineIsa;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub enum Level {
    Baseline(BaselineIsa),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
}

pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    if let Some(level) = x86::as_asked() {
        return level;
    }
    // Only Neon's constructor gives an option.
    Level::Baseline(Option::from(BaselineIsa::new()).expect("every CPU has the baseline"))
});

/// Evaluates an expression in code that is built for the level, whose vectors `isa` gives. Only
/// what is inlined into it is built so.
macro_rules! at_level {
    (|$isa:pat_param| $body:expr) => {
        match *$crate::native::level::LEVEL {
            #[cfg(target_arch = "x86_64")]
            $crate::native::level::Level::Avx512(level) => level.run(
                #[inline(always)]
                move |$isa| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::native::level::Level::Avx2(level) => level.run(
                #[inline(always)]
                move |$isa| $body,
            ),
            $crate::native::level::Level::Baseline($isa) => $body,
        }
    };
}
pub(crate) use at_level;

#[cfg(target_arch = "x86_64")]
pub mod x86 {
    use super::Level;
    use rten_simd::isa::{Avx2Isa, Avx512Isa};

    macro_rules! level {
        ($name:ident, $isa:ident, $($feature:tt)*) => {
            /// Proof that the CPU has the level's features.
            #[derive(Clone, Copy)]
            pub struct $name($isa);

            impl $name {
                fn detect() -> Option<$name> {
                    $isa::new().filter(|_| $(is_x86_feature_detected!($feature))&&*).map($name)
                }

                #[inline(always)]
                pub fn run<T>(self, body: impl FnOnce($isa) -> T) -> T {
                    $(#[target_feature(enable = $feature)])*
                    fn run<T>(isa: $isa, body: impl FnOnce($isa) -> T) -> T {
                        body(isa)
                    }
                    // SAFETY: only `detect` makes a `self`, and it has found these features.
                    unsafe { run(self.0, body) }
                }
            }
        };
    }

    level!(Avx2, Avx2Isa, "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt");
    level!(Avx512, Avx512Isa,
        "avx512f" "avx512bw" "avx512dq" "avx512vl" "avx512cd" "bmi1" "bmi2" "lzcnt" "popcnt");

    pub fn as_asked() -> Option<Level> {
        let (avx2, avx512) = (Avx2::detect().map(Level::Avx2), Avx512::detect().map(Level::Avx512));
        match std::env::var("IPUJIT_CPU").map(|name| name.to_lowercase()).as_deref() {
            Ok("baseline") => None,
            Ok("avx2") => avx2,
            Ok("avx512") | Err(_) => avx512.or(avx2),
            Ok(name) => panic!("`{name}` is not one of baseline, avx2 and avx512"),
        }
    }
}
