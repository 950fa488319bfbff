//! Low-precision floating-point formats.

use crate::{ElementType, Error, Result};
use ipujit_host::in_default_float_mode;
use std::{fmt, str::FromStr};

const MAX_EXPONENT_BITS: u32 = 8;
const MAX_MANTISSA_BITS: u32 = 23;
/// A float's own bias, which is also its greatest exponent.
const FLOAT_BIAS: i32 = 127;

/// The most random bits that a cast uses, and the default.
pub(crate) const MAX_RANDOM_BITS: u32 = 24;

/// A floating-point format with a sign, up to 8 exponent bits and up to 23 mantissa bits.
///
/// ```
/// use ipujit::Format;
///
/// let format: Format = "1-4-3".parse()?;
/// assert_eq!((format.bias, format.largest()), (7, 240.0));
/// assert_eq!(Format { infinities: false, ..format }.largest(), 480.0);
/// assert_eq!("float8_e4m3fn".parse::<Format>()?.largest(), 448.0);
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
    /// Which codes are NaN. With infinities, it must be [`NanCode::Usual`].
    pub nan: NanCode,
    /// What an overflow gives, unless a cast is told otherwise.
    pub usual_overflow: Overflow,
}

/// Which of a format's codes are NaN.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum NanCode {
    /// Those above infinity, if there are any. Rounding keeps a NaN even if there are none.
    #[default]
    Usual,
    /// The greatest of each sign, as in `float8_e4m3fn`.
    Greatest,
    /// The one that would be -0, as in the `fnuz` formats. Zero has no sign.
    NegativeZero,
    /// None, as in FP6 and FP4. A NaN becomes the zero of the other sign, as it does in ml_dtypes.
    Absent,
}

impl NanCode {
    /// In the order of their numbers in a vertex.
    pub(crate) const ALL: [NanCode; 4] =
        [NanCode::Usual, NanCode::Greatest, NanCode::NegativeZero, NanCode::Absent];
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
    /// `inf`: as in IEEE 754, infinity, or the largest value if the mode rounds it toward zero.
    Infinity,
}

impl Overflow {
    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        ["saturate", "nan", "inf"][self as usize]
    }
}

const fn ieee(exponent_bits: u32, mantissa_bits: u32) -> Format {
    Format { usual_overflow: Overflow::Infinity, ..Format::new(exponent_bits, mantissa_bits) }
}

const fn finite(plain: Format, bias: i32, nan: NanCode, usual_overflow: Overflow) -> Format {
    Format { bias, infinities: false, nan, usual_overflow, ..plain }
}

impl Format {
    /// Each format that has a name. One that starts with `float8_`, `float6_` or `float4_` may be
    /// given without that part.
    pub const NAMED: &[(&str, Format)] = {
        use NanCode::{Absent, Greatest, NegativeZero};
        use Overflow::{Nan, Saturate};
        &[
            ("float32", ieee(8, 23)),
            ("tf32", ieee(8, 10)),
            ("bfloat16", Format::BFLOAT16),
            ("float16", Format::FLOAT16),
            ("float8_e5m2", ieee(5, 2)),
            ("float8_e4m3", ieee(4, 3)),
            ("float8_e3m4", ieee(3, 4)),
            ("float8_e4m3fn", finite(Format::new(4, 3), 7, Greatest, Nan)),
            ("float8_e5m2fnuz", finite(Format::new(5, 2), 16, NegativeZero, Nan)),
            ("float8_e4m3fnuz", finite(Format::new(4, 3), 8, NegativeZero, Nan)),
            ("float8_e4m3b11fnuz", finite(Format::new(4, 3), 11, NegativeZero, Nan)),
            ("ipu_f152", finite(Format::new(5, 2), 16, NegativeZero, Saturate)),
            ("ipu_f143", finite(Format::new(4, 3), 8, NegativeZero, Saturate)),
            ("float6_e3m2fn", finite(Format::new(3, 2), 3, Absent, Saturate)),
            ("float6_e2m3fn", finite(Format::new(2, 3), 1, Absent, Saturate)),
            ("float4_e2m1fn", finite(Format::new(2, 1), 1, Absent, Saturate)),
        ]
    };
    pub(crate) const FLOAT16: Format = ieee(5, 10);
    pub(crate) const BFLOAT16: Format = ieee(8, 7);

    /// A format after IEEE 754: a bias of 2^(e-1) - 1, denormals, and infinities unless there is
    /// no exponent to hold them. An overflow saturates.
    pub const fn new(exponent_bits: u32, mantissa_bits: u32) -> Format {
        let bias = match exponent_bits {
            1..=MAX_EXPONENT_BITS => (1 << (exponent_bits - 1)) - 1,
            _ => 0,
        };
        Format {
            exponent_bits,
            mantissa_bits,
            bias,
            denormals: true,
            infinities: exponent_bits > 0,
            nan: NanCode::Usual,
            usual_overflow: Overflow::Saturate,
        }
    }

    /// The greatest finite value.
    pub fn largest(&self) -> f64 {
        in_default_float_mode(|| {
            let last_place = f64::from(self.mantissa_bits).exp2().recip();
            let places = if self.nan == NanCode::Greatest { 2.0 } else { 1.0 };
            match self.normal_binades() {
                0.0 => self.least_normal() * (1.0 - places * last_place),
                binades => {
                    self.least_normal() * (binades - 1.0).exp2() * (2.0 - places * last_place)
                }
            }
        })
    }

    /// The least normal value.
    pub fn least_normal(&self) -> f64 {
        in_default_float_mode(|| (1.0 - f64::from(self.bias)).exp2())
    }

    /// The least value above zero.
    pub fn least(&self) -> f64 {
        if self.denormals { self.finest_step() } else { self.least_normal() }
    }

    /// Whether every value is also a half.
    pub fn fits_half(&self) -> bool {
        self.fits(&Format::FLOAT16)
    }

    /// Whether every finite value is also one of `wider`, which has denormals.
    pub(crate) fn fits(&self, wider: &Format) -> bool {
        self.mantissa_bits <= wider.mantissa_bits
            && self.largest() <= wider.largest()
            && self.finest_step() >= wider.finest_step()
    }

    /// The bits in a code: the sign, then the exponent, then the mantissa.
    pub fn code_bits(&self) -> u32 {
        self.exponent_bits.saturating_add(self.mantissa_bits).saturating_add(1)
    }

    /// The least unsigned type that holds a code, which takes its low bits.
    pub fn code_type(&self) -> ElementType {
        match self.code_bits() {
            ..=8 => ElementType::U8,
            9..=16 => ElementType::U16,
            _ => ElementType::U32,
        }
    }

    /// Whether some code is NaN.
    pub(crate) fn has_nan_code(&self) -> bool {
        match self.nan {
            NanCode::Usual => self.infinities && self.mantissa_bits > 0,
            other => other != NanCode::Absent,
        }
    }

    fn finest_step(&self) -> f64 {
        in_default_float_mode(|| self.least_normal() / f64::from(self.mantissa_bits).exp2())
    }

    fn normal_binades(&self) -> f64 {
        (f64::from(self.exponent_bits).exp2() - 1.0 - f64::from(self.infinities)).max(0.0)
    }

    /// Refuses a format that the casts do not serve, or a rule for overflow that it cannot follow.
    pub(crate) fn check(&self, overflow: Overflow) -> Result<()> {
        let least_bias = (self.normal_binades() as i32).max(1) - FLOAT_BIAS;
        let problem = if self.exponent_bits > MAX_EXPONENT_BITS
            || self.mantissa_bits > MAX_MANTISSA_BITS
        {
            format!(
                "is too wide; expected at most {MAX_EXPONENT_BITS} exponent bits and \
                 {MAX_MANTISSA_BITS} mantissa bits"
            )
        } else if self.infinities && self.nan != NanCode::Usual {
            "keeps no codes for infinities, as it has its own rule for NaN".to_owned()
        } else if self.nan == NanCode::Greatest && self.mantissa_bits == 0 {
            "needs a mantissa bit to tell its greatest code, NaN, from its largest value".to_owned()
        } else if least_bias > FLOAT_BIAS {
            "without infinities has a greater range than float32".to_owned()
        } else if !(least_bias..=FLOAT_BIAS).contains(&self.bias) {
            format!(
                "with bias {} lies outside float32's range; expected a bias from {least_bias} to \
                 {FLOAT_BIAS}",
                self.bias
            )
        } else if self.largest() < self.least() {
            "has no finite value but zero: it has neither normal values nor denormals".to_owned()
        } else if overflow == Overflow::Infinity && !self.infinities {
            "has no infinity for an overflow to give; expected saturate or nan".to_owned()
        } else {
            return Ok(());
        };
        self.refuse(&problem)
    }

    /// Refuses what [`Format::check`] lets by, but that codes cannot express.
    pub(crate) fn check_codes(&self, overflow: Overflow) -> Result<()> {
        if self.infinities && self.exponent_bits == 0 {
            self.refuse("has no exponent bits, and so no code for infinity")
        } else if overflow == Overflow::Nan && !self.has_nan_code() {
            self.refuse("has no code for NaN, so an overflow cannot give one")
        } else {
            Ok(())
        }
    }

    fn refuse(&self, problem: &str) -> Result<()> {
        Err(Error::Value(format!("the format {self} {problem}")))
    }
}

/// Reads one of the [names](Format::NAMED) in either letter case, or the widths of sign, exponent
/// and mantissa, such as `1-4-3`.
impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Format> {
        let mut widths = text.splitn(3, '-').map(|width| width.trim().parse().ok());
        if let [Some(1), Some(exponent), Some(mantissa)] =
            std::array::from_fn(|_| widths.next().flatten())
        {
            return Ok(Format::new(exponent, mantissa));
        }
        let is_given = |name: &str| name.eq_ignore_ascii_case(text.trim());
        let is_short =
            |name: &str| name.starts_with("float") && name.split('_').skip(1).any(is_given);
        let named = Format::NAMED.iter().find(|(name, _)| is_given(name) || is_short(name));
        named.map(|&(_, format)| format).ok_or_else(|| {
            let names: Vec<_> = Format::NAMED.iter().map(|&(name, _)| name).collect();
            Error::Value(format!(
                "`{text}` is not a format; expected 1-EXPONENT-MANTISSA in bits, such as 1-4-3, \
                 or one of {}",
                names.join(", ")
            ))
        })
    }
}

/// Its name if it has one, and else its widths.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Format::NAMED.iter().find(|(_, format)| format == self) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "1-{}-{}", self.exponent_bits, self.mantissa_bits),
        }
    }
}

pub(crate) fn check_random_bits(bits: u32) -> Result<()> {
    if (1..=MAX_RANDOM_BITS).contains(&bits) {
        return Ok(());
    }
    Err(Error::Value(format!("{bits} random bits were asked for; expected 1 to {MAX_RANDOM_BITS}")))
}
