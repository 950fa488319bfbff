//! `ipujit.cast`, `encode`, `decode` and `Caster`.

mod job;
mod options;

pub use job::Job;

use crate::errors::OrRaise;
use ipujit::CastOptions;
use ipujit::library::{Conversion, seed_of_call};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

type Any<'py> = Bound<'py, PyAny>;
type Keywords<'py> = Bound<'py, PyDict>;

/// What a pickled [`Caster`] starts with. It changes if the rest does, or the noise of a call.
const PICKLE_VERSION: u32 = 1;

/// Round numbers to a low-precision format: a name such as "bfloat16" or "e4m3fn", a dtype, or the
/// bits of sign, exponent and mantissa, such as "1-4-3".
///
/// The result has the shape, kind and type of `x`, but is float32 for integers and for a type that
/// cannot hold the format. It is written to `out` if that is given, which may be `x`.
///
/// The options are `round` ("rn", "rz", "ra", "ru", "rd", "sr" or "sr-unbiased"), `overflow`
/// ("saturate", "nan" or "inf"), `bias`, `denormals`, `infinities`, `seed`, `random_bits`, `noise`,
/// `noise_offset`, `noise_scale`, `noise_min`, `noise_max`, `noise_probability`, `threads` and
/// `poplibs`. Every call with one integer `seed` draws the same noise, so in a loop use a `Caster`.
#[pyfunction]
#[pyo3(signature = (x, format, *, out = None, **options))]
pub fn cast<'py>(
    x: &Any<'py>,
    format: &Any<'py>,
    out: Option<&Any<'py>>,
    options: Option<&Keywords<'py>>,
) -> PyResult<Any<'py>> {
    Job(options::read(Conversion::Round, format, options)?).convert(x, out)
}

/// Round as `cast` does, and give the format's codes: one uint8, uint16 or uint32 for each element.
///
/// A view of them is the array that ml_dtypes would make.
#[pyfunction]
#[pyo3(signature = (x, format, *, out = None, **options))]
pub fn encode<'py>(
    x: &Any<'py>,
    format: &Any<'py>,
    out: Option<&Any<'py>>,
    options: Option<&Keywords<'py>>,
) -> PyResult<Any<'py>> {
    Job(options::read(Conversion::Encode, format, options)?).convert(x, out)
}

/// The values of a format's codes, as float32.
///
/// The options are `bias`, `denormals`, `infinities` and `threads`.
#[pyfunction]
#[pyo3(signature = (codes, format, *, out = None, **options))]
pub fn decode<'py>(
    codes: &Any<'py>,
    format: &Any<'py>,
    out: Option<&Any<'py>>,
    options: Option<&Keywords<'py>>,
) -> PyResult<Any<'py>> {
    Job(options::read(Conversion::Decode, format, options)?).convert(codes, out)
}

/// `cast` with its format and options, for a loop.
///
/// Each call draws other noise. With a `seed` the whole series repeats, and a pickle goes on from
/// where the caster was. `calls` starts it that many calls in.
#[pyclass(frozen, module = "ipujit")]
pub struct Caster {
    options: CastOptions,
    calls: AtomicU64,
}

#[pymethods]
impl Caster {
    #[new]
    #[pyo3(signature = (format, *, calls = 0, **options))]
    fn new(format: &Any, calls: u64, options: Option<&Keywords>) -> PyResult<Caster> {
        let options = options::read(Conversion::Round, format, options)?;
        ipujit::Caster::new(&options).or_raise()?;
        Ok(Caster { options, calls: calls.into() })
    }

    #[pyo3(signature = (x, *, out = None))]
    fn __call__<'py>(&self, x: &Any<'py>, out: Option<&Any<'py>>) -> PyResult<Any<'py>> {
        self.next(Conversion::Round).convert(x, out)
    }

    /// The codes of what a call would give. It counts as one.
    #[pyo3(signature = (x, *, out = None))]
    fn encode<'py>(&self, x: &Any<'py>, out: Option<&Any<'py>>) -> PyResult<Any<'py>> {
        self.next(Conversion::Encode).convert(x, out)
    }

    /// The seed of the series, or `None` if each call draws a fresh one.
    #[getter]
    fn seed(&self) -> Option<u64> {
        self.options.seed
    }

    /// How many calls there have been.
    #[getter]
    fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let restore = py.import("ipujit.casting")?.getattr("_restore_caster")?;
        let (format, keywords) = options::write(py, &self.options)?;
        (restore, (PICKLE_VERSION, format, keywords, self.calls())).into_pyobject(py)
    }

    fn __repr__(&self) -> String {
        let CastOptions { format, rounding, .. } = self.options;
        format!("<ipujit.Caster to {format}, {rounding}, after {} calls>", self.calls())
    }
}

impl Caster {
    fn next(&self, conversion: Conversion) -> Job {
        let call = self.calls.fetch_add(1, Relaxed);
        let seed = self.options.seed.map(|seed| seed_of_call(seed, call));
        Job(CastOptions { conversion, seed, ..self.options.clone() })
    }
}
