//! What a cast is asked to do.

use super::Noise;
use super::noise::Distribution;
use crate::Format;
use crate::array::{Overflow, check_random_bits};
use crate::{Error, Result};
use std::path::PathBuf;
use std::{fmt, str::FromStr};

/// Which of its two neighbours in the format a value becomes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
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
    /// `sr-unbiased`: the same, but what lies below the last random bit is first rounded to
    /// nearest-even, so that few bits do not pull results toward zero.
    StochasticUnbiased,
}

impl Rounding {
    /// Every mode.
    pub const ALL: [Rounding; 7] = [
        Rounding::NearestEven,
        Rounding::TowardZero,
        Rounding::NearestAway,
        Rounding::Up,
        Rounding::Down,
        Rounding::Stochastic,
        Rounding::StochasticUnbiased,
    ];

    /// Its name on the command line. Codelets' names have it in capitals.
    pub const fn name(self) -> &'static str {
        ["rn", "rz", "ra", "ru", "rd", "sr", "sr-unbiased"][self as usize]
    }

    /// Whether it draws noise.
    pub const fn is_stochastic(self) -> bool {
        matches!(self, Rounding::Stochastic | Rounding::StochasticUnbiased)
    }
}

/// What a cast takes and gives.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Conversion {
    /// Numbers in, and the format's values out.
    #[default]
    Round,
    /// Numbers in, and the codes of those values out, of the format's [type](Format::code_type).
    Encode,
    /// Codes in, and their values out, as floats.
    Decode,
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
        let rules = [Overflow::Saturate, Overflow::Nan, Overflow::Infinity];
        by_name(text, "rule for overflow", &rules, Overflow::name)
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
    /// Whether values or codes go in and come out.
    pub conversion: Conversion,
    /// Whether the input is `u16`s that are the bits of bfloat16 values. So is the output then, if
    /// it is of values and bfloat16 can hold the format.
    pub bfloat16: bool,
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
    /// Rounds to nearest-even, with the format's usual rule for overflow. If that is an infinity
    /// which the format lacks, it saturates.
    pub fn new(format: Format) -> CastOptions {
        let is_lacking = format.usual_overflow == Overflow::Infinity && !format.infinities;
        CastOptions {
            format,
            conversion: Conversion::default(),
            bfloat16: false,
            rounding: Rounding::default(),
            overflow: if is_lacking { Overflow::Saturate } else { format.usual_overflow },
            random_bits: None,
            noise: None,
            seed: None,
            threads: 0,
            poplibs: None,
        }
    }

    /// Refuses options that cannot be met, and gives the noise's distribution.
    pub(super) fn check(&self) -> Result<Option<Distribution>> {
        self.format.check(self.overflow)?;
        if self.conversion != Conversion::Round {
            self.format.check_codes(self.overflow)?;
        }
        if !self.rounding.is_stochastic() && (self.noise.is_some() || self.random_bits.is_some()) {
            return Err(Error::Value(format!(
                "noise and random bits are for stochastic rounding (sr), but the mode is {}",
                self.rounding
            )));
        }
        self.random_bits.map(check_random_bits).transpose()?;
        self.noise.as_ref().map(Noise::resolve).transpose()
    }
}
