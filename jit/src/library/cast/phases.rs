//! Which bundled codelets make up a cast.

use super::noise::{Distribution, Family};
use super::{CastOptions, Conversion, Density, Noise, Rounding};
use crate::array::Overflow;
use crate::library::bundled::instance;
use crate::run::stream::{Phase, Phases, Reuse};
use crate::{Bindings, ElementType, Entry, Error, Format, Result};
use ElementType::{F16, F32, F64, U16};

/// How a vertex holds bfloat16.
const BFLOAT: ElementType = U16;

/// The phases for an input of this type.
pub(super) fn of(
    options: &CastOptions,
    noise: Option<&Distribution>,
    input: ElementType,
) -> Result<Phases> {
    let format = options.format;
    if options.conversion == Conversion::Decode {
        return decoding(options, input).map(Phases::of);
    }
    let (from, to) = match (input, options.bfloat16) {
        (BFLOAT, true) => (BFLOAT, if format.fits(&Format::BFLOAT16) { BFLOAT } else { F32 }),
        (_, true) => {
            return Err(Error::Value(format!(
                "the array holds {input}; expected uint16, the bits of bfloat16 values"
            )));
        }
        (F16, _) => (F16, if format.fits_half() { F16 } else { F32 }),
        (F32 | F64, _) => (input, input),
        _ => (F64, F32),
    };
    let integers = (from != input).then_some(input);
    let encodes = options.conversion == Conversion::Encode;
    if encodes && options.rounding == Rounding::NearestEven {
        return Ok(Phases { integers, ..Phases::of(encoding(options, from)?) });
    }
    // Only the narrower types leave room in the output for the noise that a cast draws itself.
    let needs_noise = options.rounding.is_stochastic() && from == F64 && noise.is_none();
    let uniform = needs_noise.then(|| Noise::from(Density::Uniform).resolve()).transpose()?;
    let noise = noise.or(uniform.as_ref());
    Ok(Phases {
        integers,
        noise: noise.map(drawing).transpose()?,
        main: rounding(options, [from, to], noise.is_some())?,
        // The same seed then gives the codes of the same values.
        last: encodes.then(|| encoding(options, to)).transpose()?,
    })
}

/// What the templates call a type of values.
fn values_name(element: ElementType) -> &'static str {
    if element == BFLOAT { "bfloat" } else { element.cpp_name() }
}

/// And the type of a format's codes.
fn codes_name(format: Format) -> String {
    format!("code{}", 8 * format.code_type().size())
}

fn phase(entry: Entry, options: &CastOptions) -> Phase {
    let format = options.format;
    let fixed = Bindings::new()
        .set("exponentBits", format.exponent_bits)
        .set("mantissaBits", format.mantissa_bits)
        .set("bias", format.bias)
        .set("denormals", format.denormals)
        .set("infinities", format.infinities)
        .set("nanCode", format.nan as u8)
        .set("nanOnOverflow", options.overflow == Overflow::Nan)
        .set("infOnOverflow", options.overflow == Overflow::Infinity);
    Phase { entry, fixed, reuse: Reuse::Vertex }
}

fn rounding(options: &CastOptions, [from, to]: [ElementType; 2], is_given: bool) -> Result<Phase> {
    let types = format!("{}, {}", from.cpp_name(), to.cpp_name());
    let mode = options.rounding.name().to_uppercase();
    let (name, how) = match (options.rounding.is_stochastic(), is_given) {
        (true, false) => (format!("CastToGfloat32Sr<{types}>"), "SR, SHARED_NOISE".to_owned()),
        (true, true) => (format!("CastToGfloat32WithNoise<{types}>"), "SR, GIVEN_NOISE".to_owned()),
        (false, _) => (format!("CastToGfloat32<{types}, {mode}>"), format!("{mode}, NO_NOISE")),
    };
    let arguments = format!("{}, {}, {how}", values_name(from), values_name(to));
    let mut phase = phase(instance(&name, "cast.h", "CAST", &arguments)?, options);
    if let Some(bits) = options.random_bits {
        phase.fixed = phase.fixed.set("randomBits", bits);
    }
    if options.rounding == Rounding::StochasticUnbiased {
        phase.fixed = phase.fixed.set("unbiased", true);
    }
    Ok(phase)
}

fn encoding(options: &CastOptions, from: ElementType) -> Result<Phase> {
    let format = options.format;
    let name = format!("EncodeGfloat<{}, {}>", from.cpp_name(), format.code_type().cpp_name());
    let arguments = format!("{}, {}", values_name(from), codes_name(format));
    Ok(phase(instance(&name, "cast.h", "ENCODE", &arguments)?, options))
}

fn decoding(options: &CastOptions, input: ElementType) -> Result<Phase> {
    let (format, expected) = (options.format, options.format.code_type());
    if input != expected {
        return Err(Error::Value(format!(
            "the array holds {input}; expected {expected}, the type of the codes of {format}"
        )));
    }
    let name = format!("DecodeGfloat<{}>", input.cpp_name());
    Ok(phase(instance(&name, "cast.h", "DECODE", &codes_name(format))?, options))
}

fn drawing(noise: &Distribution) -> Result<Phase> {
    let family = noise.density.family();
    let name = match family {
        Family::Bernoulli => "BernoulliNoise".to_owned(),
        _ => format!("Noise<{family:?}>"),
    };
    let entry = instance(&name, "noise.h", "NOISE", &format!("{family:?}"))?;
    let set = |fixed: Bindings<'static>, (field, value)| fixed.set(field, value);
    let fixed = noise.fields().into_iter().fold(Bindings::new(), set);
    Ok(Phase { entry, fixed, reuse: Reuse::Vertex })
}
