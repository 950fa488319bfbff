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

/// Where the rounding gets its noise, as `cast.h` has it.
#[derive(Clone, Copy)]
enum Source {
    None,
    Given,
    Shared,
    GivenShared,
}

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
    let (noise, source) = match (options.rounding.is_stochastic(), noise) {
        (false, _) => (None, Source::None),
        (true, Some(noise)) => (Some(drawing(noise)?), Source::Given),
        // A double has more bits to round off than two elements could share.
        _ if from == F64 => {
            (Some(drawing(&Noise::from(Density::Uniform).resolve()?)?), Source::Given)
        }
        _ if to == F32 => (Some(drawing_shared()?), Source::GivenShared),
        _ => (None, Source::Shared),
    };
    Ok(Phases {
        integers,
        noise,
        main: rounding(options, [from, to], source)?,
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
    Phase::new(entry, fixed, Reuse::Vertex)
}

fn rounding(options: &CastOptions, [from, to]: [ElementType; 2], source: Source) -> Result<Phase> {
    let types = format!("{}, {}", from.cpp_name(), to.cpp_name());
    let mode = options.rounding.name().to_uppercase();
    let stochastic =
        |class, source| (format!("CastToGfloat32{class}<{types}>"), format!("SR, {source}"));
    let (name, how) = match source {
        Source::None => (format!("CastToGfloat32<{types}, {mode}>"), format!("{mode}, NO_NOISE")),
        Source::Given => stochastic("WithNoise", "GIVEN_NOISE"),
        Source::Shared => stochastic("Sr", "SHARED_NOISE"),
        Source::GivenShared => stochastic("WithSharedNoise", "GIVEN_SHARED_NOISE"),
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
    Ok(Phase::new(entry, fixed, Reuse::Vertex))
}

fn drawing_shared() -> Result<Phase> {
    let entry = instance("SharedNoise", "cast.h", "DRAW", "float")?;
    Ok(Phase::new(entry, Bindings::new(), Reuse::Vertex))
}
