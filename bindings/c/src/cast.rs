//! Rounding arrays to low-precision formats.

use crate::arguments::{apart_from, element, ipujit_type};
use crate::boundary::{Result, guard, ipujit_error, ipujit_string, need, span};
use ipujit::library::{Conversion, Noise};
use ipujit::run::Progress;
use ipujit::{Array, CastOptions, Caster, Format};
use std::ffi::c_void;

/// A format, and how to round to it. Only `format` must be set.
#[repr(C)]
pub struct ipujit_cast_options<'a> {
    /// A name, such as "bfloat16" or "e4m3fn", or bits of sign, exponent and mantissa, as in "1-4-3".
    pub format: ipujit_string,
    /// The exponent's bias, if it is not a named format's own, or 2^(E-1) - 1.
    pub bias: Option<&'a i32>,
    /// The format has no values between zero and its least normal one.
    pub no_denormals: bool,
    /// The format's greatest exponent holds numbers.
    pub no_infinities: bool,
    /// "rn", the default, "rz", "ra", "ru", "rd", "sr" or "sr-unbiased".
    pub round: ipujit_string,
    /// "saturate", "nan" or "inf". The default is a named format's own rule, or "saturate".
    pub overflow: ipujit_string,
    /// Makes stochastic results repeat. Without it, each cast draws fresh noise.
    pub seed: Option<&'a u64>,
    /// How many leading bits of the noise count, from 1 to the default of 24.
    pub random_bits: u32,
    /// The noise's density, such as "truncated-normal", if it is not uniform over a step.
    pub noise: ipujit_string,
    /// What is added to the scaled sample.
    pub noise_offset: Option<&'a f64>,
    /// What the standard sample is multiplied by.
    pub noise_scale: Option<&'a f64>,
    /// The noise's lower bound.
    pub noise_min: Option<&'a f64>,
    /// The noise's upper bound.
    pub noise_max: Option<&'a f64>,
    /// Bernoulli's probability of rounding toward zero.
    pub noise_probability: Option<&'a f64>,
    /// The most threads to use. The default is one for each core.
    pub threads: usize,
    /// The input is `IPUJIT_UINT16`s that are the bits of bfloat16 values. So is the output then, if
    /// it is of values and bfloat16 can hold the format.
    pub bfloat16: bool,
}

impl ipujit_cast_options<'_> {
    fn read(&self, conversion: Conversion) -> Result<CastOptions> {
        ipujit::machine::cpu_limit()?;
        let usual: Format = need(self.format.parse("`format`")?, "`format`")?;
        let format = Format {
            bias: self.bias.copied().unwrap_or(usual.bias),
            denormals: !self.no_denormals,
            infinities: usual.infinities && !self.no_infinities,
            ..usual
        };
        let parameters = [
            self.noise_offset,
            self.noise_scale,
            self.noise_min,
            self.noise_max,
            self.noise_probability,
        ];
        let usual = CastOptions::new(format);
        Ok(CastOptions {
            conversion,
            bfloat16: self.bfloat16,
            rounding: self.round.parse("`round`")?.unwrap_or_default(),
            overflow: self.overflow.parse("`overflow`")?.unwrap_or(usual.overflow),
            random_bits: Some(self.random_bits).filter(|&bits| bits != 0),
            noise: Noise::of(self.noise.parse("`noise`")?, parameters.map(Option::<&f64>::copied))?,
            seed: self.seed.copied(),
            threads: self.threads,
            ..usual
        })
    }
}

/// Rounds `length` floats of any width, or integers. The output has the input's type if that is a
/// float that can hold the format, and else is of `IPUJIT_FLOAT32`. It may overlap the input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_cast(
    options: Option<&ipujit_cast_options<'_>>,
    input_type: ipujit_type,
    input: *const c_void,
    output_type: ipujit_type,
    output: *mut c_void,
    length: usize,
) -> Option<Box<ipujit_error>> {
    // SAFETY: C promises both arrays.
    unsafe {
        convert(Conversion::Round, options, (input_type, input), (output_type, output), length)
    }
}

/// Rounds as `ipujit_cast` does, and gives the format's codes. Each is in the low bits of the least
/// of `IPUJIT_UINT8`, `IPUJIT_UINT16` and `IPUJIT_UINT32` that holds one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_encode(
    options: Option<&ipujit_cast_options<'_>>,
    input_type: ipujit_type,
    input: *const c_void,
    output_type: ipujit_type,
    output: *mut c_void,
    length: usize,
) -> Option<Box<ipujit_error>> {
    // SAFETY: C promises both arrays.
    unsafe {
        convert(Conversion::Encode, options, (input_type, input), (output_type, output), length)
    }
}

/// Gives the values of such codes, as `IPUJIT_FLOAT32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_decode(
    options: Option<&ipujit_cast_options<'_>>,
    input_type: ipujit_type,
    input: *const c_void,
    output_type: ipujit_type,
    output: *mut c_void,
    length: usize,
) -> Option<Box<ipujit_error>> {
    // SAFETY: C promises both arrays.
    unsafe {
        convert(Conversion::Decode, options, (input_type, input), (output_type, output), length)
    }
}

/// # Safety
/// Each pointer is null, or leads to `length` elements of its type.
unsafe fn convert(
    conversion: Conversion,
    options: Option<&ipujit_cast_options<'_>>,
    (input_type, input): (ipujit_type, *const c_void),
    (output_type, output): (ipujit_type, *mut c_void),
    length: usize,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        let (from, to) = (element(input_type)?, element(output_type)?);
        Caster::lend(&need(options, "`options`")?.read(conversion)?, |caster| {
            let given = caster.output_type(from)?;
            if given != to {
                return Err(format!("`output` has room for {to}; this cast gives {given}").into());
            }
            let input = span(input.cast(), length.saturating_mul(from.size()), "`input`")?;
            let output = span(output.cast::<u8>(), length.saturating_mul(to.size()), "`output`")?;
            // SAFETY: C promises both arrays, and the input is copied first if they overlap.
            let (input, output) =
                unsafe { (apart_from(input, [output].into_iter()), &mut *output) };
            caster.cast_into(Array::from_bytes(from, length, input)?, output, Progress::ignore)?;
            Ok(())
        })?
    })
}
