//! A cast's format and keywords.

use super::{Any, Keywords};
use crate::errors::{OrRaise, parse};
use crate::imports::imports;
use ipujit::library::{Conversion, Noise};
use ipujit::{CastOptions, Format};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString};
use std::str::FromStr;

/// In the order that [`Noise::of`] takes them.
const NOISE_PARAMETERS: [&str; 5] =
    ["noise_offset", "noise_scale", "noise_min", "noise_max", "noise_probability"];

/// The keywords that have been given, less those that have been taken.
struct Given<'py>(Vec<(Bound<'py, PyString>, Any<'py>)>);

impl<'py> Given<'py> {
    /// `None` stands for the default.
    fn take(&mut self, name: &str) -> Option<Any<'py>> {
        let index = self.0.iter().position(|(key, _)| key == name)?;
        Some(self.0.swap_remove(index).1).filter(|value| !value.is_none())
    }

    fn value<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.take(name).map(|value| extract(name, &value)).transpose()
    }

    fn choice<T: FromStr<Err: ToString>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.value::<String>(name)?.as_deref().map(parse).transpose()
    }
}

fn extract<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Any<'py>) -> PyResult<T> {
    value.extract::<T>().map_err(|error| {
        let (error, py): (PyErr, _) = (error.into(), value.py());
        PyErr::from_type(error.get_type(py), format!("argument '{name}': {}", error.value(py)))
    })
}

pub fn read(
    conversion: Conversion,
    format: &Any,
    keywords: Option<&Keywords>,
) -> PyResult<CastOptions> {
    let casting = imports().casting.bind(format.py());
    let pairs = keywords.into_iter().flatten().map(|(key, value)| Ok((key.cast_into()?, value)));
    let mut given = Given(pairs.collect::<PyResult<_>>()?);
    let usual: Format = match format.cast::<PyString>() {
        Ok(name) => parse(name.to_str()?)?,
        Err(_) => parse(&casting.call_method1("_name_of", (format,))?.extract::<String>()?)?,
    };
    let mut options = CastOptions::new(Format {
        bias: given.value("bias")?.unwrap_or(usual.bias),
        denormals: given.value("denormals")?.unwrap_or(usual.denormals),
        infinities: given.value("infinities")?.unwrap_or(usual.infinities),
        ..usual
    });
    options.conversion = conversion;
    options.threads = given.value("threads")?.unwrap_or_default();
    if conversion != Conversion::Decode {
        options.rounding = given.choice("round")?.unwrap_or_default();
        options.overflow = given.choice("overflow")?.unwrap_or(options.overflow);
        options.random_bits = given.value("random_bits")?;
        options.poplibs = given.value("poplibs")?;
        let mut parameters = [None; 5];
        for (parameter, name) in parameters.iter_mut().zip(NOISE_PARAMETERS) {
            *parameter = given.value(name)?;
        }
        options.noise = Noise::of(given.choice("noise")?, parameters).or_raise()?;
        options.seed = match given.take("seed") {
            Some(seed) if seed.is_instance_of::<PyInt>() => Some(extract("seed", &seed)?),
            Some(seed) if options.rounding.is_stochastic() => {
                Some(extract("seed", &casting.call_method1("_draw_seed", (seed,))?)?)
            }
            _ => None,
        };
    }
    match given.0.first() {
        Some((key, _)) => Err(PyTypeError::new_err(format!("unexpected keyword argument '{key}'"))),
        None => Ok(options),
    }
}

/// A format and keywords that [`read`] makes the same options of.
pub fn write<'py>(
    py: Python<'py>,
    options: &CastOptions,
) -> PyResult<(String, Bound<'py, PyDict>)> {
    let (format, keywords) = (options.format, PyDict::new(py));
    keywords.set_item("bias", format.bias)?;
    keywords.set_item("denormals", format.denormals)?;
    keywords.set_item("infinities", format.infinities)?;
    keywords.set_item("round", options.rounding.name())?;
    keywords.set_item("overflow", options.overflow.name())?;
    keywords.set_item("random_bits", options.random_bits)?;
    keywords.set_item("seed", options.seed)?;
    keywords.set_item("threads", options.threads)?;
    keywords.set_item("poplibs", options.poplibs.as_ref().map(|path| path.as_os_str()))?;
    if let Some(Noise { density, offset, scale, min, max, probability }) = options.noise {
        keywords.set_item("noise", density.name())?;
        for pair in NOISE_PARAMETERS.into_iter().zip([offset, scale, min, max, probability]) {
            keywords.set_item(pair.0, pair.1)?;
        }
    }
    // Only a name can give the rest: the widths, and which codes are NaN.
    let rest = |it: &Format| (it.exponent_bits, it.mantissa_bits, it.nan, it.usual_overflow);
    let named = Format::NAMED.iter().find(|(_, named)| rest(named) == rest(&format));
    Ok((named.map_or(format, |&(_, named)| named).to_string(), keywords))
}
