//! The rules of the bundled casts. As the type of values, `unsigned short` is bfloat16.

use super::bundled::one_shape;
use crate::array::{MAX_RANDOM_BITS, NanCode, Overflow, check_random_bits, f16};
use crate::vertex::Values;
use crate::{Array, ElementType, Error, Format, Result};

/// Fills in the format's defaults, and checks it.
fn format(values: &mut Values) -> Result<(Format, Overflow)> {
    one_shape(values)?;
    let usual = Format::new(values.number("exponentBits")?, values.number("mantissaBits")?);
    values.default_number("nanCode", NanCode::Usual as u8)?;
    let number: u8 = values.number("nanCode")?;
    let nan = *NanCode::ALL.get(usize::from(number)).ok_or_else(|| {
        Error::Binding(format!("`nanCode` is {number}; expected 0 to {}", NanCode::ALL.len() - 1))
    })?;
    values.default_number("bias", usual.bias)?;
    values.default_number("denormals", usual.denormals)?;
    values.default_number("infinities", usual.infinities && nan == NanCode::Usual)?;
    values.default_number("nanOnOverflow", false)?;
    values.default_number("infOnOverflow", false)?;
    let overflow = match (values.number("nanOnOverflow")?, values.number("infOnOverflow")?) {
        (false, false) => Overflow::Saturate,
        (true, false) => Overflow::Nan,
        (false, true) => Overflow::Infinity,
        (true, true) => {
            return Err(Error::Binding("`nanOnOverflow` and `infOnOverflow` are both set".into()));
        }
    };
    let format = Format {
        bias: values.number("bias")?,
        denormals: values.number("denormals")?,
        infinities: values.number("infinities")?,
        nan,
        ..usual
    };
    format.check(overflow).map(|()| (format, overflow))
}

pub(super) fn cast(values: &mut Values) -> Result<()> {
    let (format, _) = format(values)?;
    let output = match values.class().field("out")?.element {
        ElementType::F16 => Format::FLOAT16,
        ElementType::U16 => Format::BFLOAT16,
        _ => return Ok(()),
    };
    if format.fits(&output) {
        return Ok(());
    }
    Err(Error::Binding(format!(
        "the format {format} with bias {} has values that {output} lacks; use the cast whose output is float",
        format.bias
    )))
}

pub(super) fn stochastic_cast(values: &mut Values) -> Result<()> {
    cast(values)?;
    values.default_number("randomBits", MAX_RANDOM_BITS)?;
    values.default_number("unbiased", false)?;
    check_random_bits(values.number("randomBits")?)
}

/// The format, whose codes must suit the type of this field.
fn coded_format(values: &mut Values, field: &str) -> Result<Format> {
    let (format, overflow) = format(values)?;
    format.check_codes(overflow)?;
    let (found, expected) = (values.class().field(field)?.element, format.code_type());
    if found == expected {
        return Ok(format);
    }
    Err(Error::Binding(format!(
        "`{field}` holds {found}, but the codes of {format} are {expected}"
    )))
}

fn bad_element(index: usize, problem: String) -> Error {
    Error::Element { field: "in".to_owned(), index, problem }
}

pub(super) fn encode(values: &mut Values) -> Result<()> {
    let format = coded_format(values, "out")?;
    if format.has_nan_code() || format.nan == NanCode::Absent {
        return Ok(());
    }
    let input = values.data("in")?;
    let first_nan = match input.element() {
        ElementType::F16 => input.iter()?.position(f16::is_nan),
        ElementType::U16 => input.iter()?.position(|bits| half::bf16::from_bits(bits).is_nan()),
        ElementType::F32 => input.iter()?.position(f32::is_nan),
        _ => input.iter()?.position(f64::is_nan),
    };
    let problem = || format!("is NaN, for which the format {format} has no code");
    first_nan.map_or(Ok(()), |index| Err(bad_element(index, problem())))
}

pub(super) fn decode(values: &mut Values) -> Result<()> {
    let format = coded_format(values, "in")?;
    let bits = format.code_bits();
    if bits as usize == 8 * format.code_type().size() {
        return Ok(());
    }
    let input = values.data("in")?;
    let too_wide = match input.element() {
        ElementType::U8 => first_wider::<u8>(input, bits)?,
        ElementType::U16 => first_wider::<u16>(input, bits)?,
        _ => first_wider::<u32>(input, bits)?,
    };
    too_wide.map_or(Ok(()), |(index, code)| {
        Err(bad_element(index, format!("is {code}; expected a code of {bits} bits")))
    })
}

/// The first code with more than this many bits, and its place.
fn first_wider<T: crate::array::Element + Into<u32>>(
    codes: &Array,
    bits: u32,
) -> Result<Option<(usize, u32)>> {
    Ok(codes.iter::<T>()?.map(Into::into).enumerate().find(|&(_, code)| code >> bits != 0))
}
