//! What a cast is asked to do.

use super::Noise;
use super::noise::Distribution;
use crate::Format;
use crate::array::check_random_bits;
use crate::{Error, Result};
use std::path::PathBuf;
use std::{fmt, str::FromStr};

/// Which of its two neighbours in the format a value becomes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub enum Rounding {
    /// `rn`: the nearer, and on a tie the one whose last bit is zero.
    #[default]
    NearestEven,
    /// `rz`: the one toward zero.
    TowardZero,
    /// `ra`: the nearer, and on a tie the one away from zero.
    NearestAway,
    /// `ru`: the greater.
    Up,
    /// `rd`: the lesser.
    Down,
    /// `sr`: either, at random. With uniform noise the mean of the results is the value.
    Stochastic,
}

impl Rounding {
    /// Every mode.
    pub const ALL: [Rounding; 6] = [
        Rounding::NearestEven,
        Rounding::TowardZero,
        Rounding::NearestAway,
        Rounding::Up,
        Rounding::Down,
        Rounding::Stochastic,
    ];

    /// Its name on the command line. Codelets' names have it in capitals.
    pub const fn name(self) -> &'static str {
        ["rn", "rz", "ra", "ru", "rd", "sr"][self as usize]
    }
}

/// What becomes of a value that rounds to more than the format's largest.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Overflow {
    /// `saturate`: the largest value, with the sign kept.
    #[default]
    Saturate,
    /// `nan`: NaN.
    Nan,
}

impl Overflow {
    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        ["saturate", "nan"][self as usize]
    }
}

/// The choice whose name is `text`, in either letter case.
pub(super) fn by_name<T: Copy>(
    text: &str,
    kind: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let found = choices.iter().find(|&&choice| name(choice).eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = choices.iter().copied().map(name).collect();
        Error::Value(format!("`{text}` is not a {kind}; expected one of {}", names.join(", ")))
    })
}

impl FromStr for Rounding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Rounding> {
        by_name(text, "rounding mode", &Rounding::ALL, Rounding::name)
    }
}

impl FromStr for Overflow {
    type Err = Error;

    fn from_str(text: &str) -> Result<Overflow> {
        by_name(text, "rule for overflow", &[Overflow::Saturate, Overflow::Nan], Overflow::name)
    }
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A format, and how to round to it.
#[derive(Clone, PartialEq, Debug)]
pub struct CastOptions {
    /// The format to round to.
    pub format: Format,
    /// The rounding mode.
    pub rounding: Rounding,
    /// What an overflow gives.
    pub overflow: Overflow,
    /// How many leading bits of the noise count, from 1 to the default of 24. Stochastic only.
    pub random_bits: Option<u32>,
    /// The noise, if it is not to be uniform over a whole step. Stochastic only.
    pub noise: Option<Noise>,
    /// Makes stochastic results repeat. Without it, each cast draws a fresh seed and reports it.
    pub seed: Option<u64>,
    /// The most threads to use. 0, the default, is one for each core. Results do not depend on it.
    pub threads: usize,
    /// A copy of PopLibs, whose kernels are then run in place of the bundled ones, bugs included.
    pub poplibs: Option<PathBuf>,
}

impl CastOptions {
    /// Rounds to nearest-even, and saturates.
    pub fn new(format: Format) -> CastOptions {
        CastOptions {
            format,
            rounding: Rounding::default(),
            overflow: Overflow::default(),
            random_bits: None,
            noise: None,
            seed: None,
            threads: 0,
            poplibs: None,
        }
    }

    /// Refuses options that cannot be met, and gives the noise's distribution.
    pub(super) fn check(&self) -> Result<Option<Distribution>> {
        self.format.check()?;
        if self.rounding != Rounding::Stochastic
            && (self.noise.is_some() || self.random_bits.is_some())
        {
            return Err(Error::Value(format!(
                "noise and random bits are for stochastic rounding (sr), but the mode is {}",
                self.rounding
            )));
        }
        self.random_bits.map(check_random_bits).transpose()?;
        self.noise.as_ref().map(Noise::resolve).transpose()
    }
}
