//! Gfloat16 formats.

use crate::{Error, Result};
use ipujit_host::in_default_float_mode;
use std::{fmt, str::FromStr};

const MAX_EXPONENT_BITS: u32 = 5;
const MAX_MANTISSA_BITS: u32 = 10;
/// A float's own bias, which is also its greatest exponent.
const FLOAT_BIAS: i32 = 127;

/// The most random bits that a cast uses, and the default.
pub(crate) const MAX_RANDOM_BITS: u32 = 24;

/// A floating-point format with a sign, up to 5 exponent bits and up to 10 mantissa bits.
///
/// ```
/// use ipujit::Format;
///
/// let format: Format = "1-4-3".parse()?;
/// assert_eq!((format.bias, format.largest()), (7, 240.0));
/// assert_eq!(Format { infinities: false, ..format }.largest(), 480.0);
/// # Ok::<(), ipujit::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Format {
    /// The width of the exponent.
    pub exponent_bits: u32,
    /// The width of the mantissa, without the hidden bit.
    pub mantissa_bits: u32,
    /// The least normal value is 2^(1 - bias).
    pub bias: i32,
    /// Whether there are values between zero and the least normal one.
    pub denormals: bool,
    /// Whether the greatest exponent is kept for infinities and NaNs.
    pub infinities: bool,
}

impl Format {
    /// A format after IEEE 754: a bias of 2^(e-1) - 1, denormals, and infinities unless there is
    /// no exponent to hold them.
    pub fn new(exponent_bits: u32, mantissa_bits: u32) -> Format {
        let bias = (1 << (exponent_bits.clamp(1, MAX_EXPONENT_BITS) - 1)) - 1;
        Format {
            exponent_bits,
            mantissa_bits,
            bias,
            denormals: true,
            infinities: exponent_bits > 0,
        }
    }

    /// The greatest finite value.
    pub fn largest(&self) -> f64 {
        in_default_float_mode(|| {
            let last_place = f64::from(self.mantissa_bits).exp2().recip();
            match self.normal_binades() {
                0.0 => self.least_normal() * (1.0 - last_place),
                binades => self.least_normal() * (binades - 1.0).exp2() * (2.0 - last_place),
            }
        })
    }

    /// Whether every value is also a half.
    pub fn fits_half(&self) -> bool {
        in_default_float_mode(|| {
            let finest_step = self.least_normal() / f64::from(self.mantissa_bits).exp2();
            self.largest() <= half::f16::MAX.into()
                && finest_step >= half::f16::MIN_POSITIVE_SUBNORMAL.into()
        })
    }

    fn least_normal(&self) -> f64 {
        (1.0 - f64::from(self.bias)).exp2()
    }

    fn normal_binades(&self) -> f64 {
        (f64::from(self.exponent_bits).exp2() - 1.0 - f64::from(self.infinities)).max(0.0)
    }

    /// Refuses a format that the casts do not serve.
    pub(crate) fn check(&self) -> Result<()> {
        let least_bias = (self.normal_binades() as i32).max(1) - FLOAT_BIAS;
        let problem = if self.exponent_bits > MAX_EXPONENT_BITS
            || self.mantissa_bits > MAX_MANTISSA_BITS
        {
            format!(
                "is too wide; expected at most {MAX_EXPONENT_BITS} exponent bits and \
                 {MAX_MANTISSA_BITS} mantissa bits"
            )
        } else if self.normal_binades() == 0.0 && (!self.denormals || self.mantissa_bits == 0) {
            "has no finite value but zero: it has neither normal values nor denormals".to_owned()
        } else if !(least_bias..=FLOAT_BIAS).contains(&self.bias) {
            format!(
                "with bias {} lies outside float32's range; expected a bias from {least_bias} to \
                 {FLOAT_BIAS}",
                self.bias
            )
        } else {
            return Ok(());
        };
        Err(Error::Value(format!("the format {self} {problem}")))
    }
}

/// Reads the widths of sign, exponent and mantissa, such as `1-4-3`.
impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Format> {
        let mut widths = text.splitn(3, '-').map(|width| width.trim().parse().ok());
        match std::array::from_fn(|_| widths.next().flatten()) {
            [Some(1), Some(exponent), Some(mantissa)] => Ok(Format::new(exponent, mantissa)),
            _ => Err(Error::Value(format!(
                "`{text}` is not a format; expected 1-EXPONENT-MANTISSA in bits, such as 1-4-3"
            ))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1-{}-{}", self.exponent_bits, self.mantissa_bits)
    }
}

pub(crate) fn check_random_bits(bits: u32) -> Result<()> {
    if (1..=MAX_RANDOM_BITS).contains(&bits) {
        return Ok(());
    }
    Err(Error::Value(format!("{bits} random bits were asked for; expected 1 to {MAX_RANDOM_BITS}")))
}
