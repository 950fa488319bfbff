//! `ipujit.cast`.

use crate::arrays::{Input, Order, Output};
use crate::errors::{OrRaise, parse};
use crate::signals::interruptible;
use ipujit::library::Noise;
use ipujit::run::Progress;
use ipujit::{CastOptions, Caster, Format, Rounding};
use pyo3::prelude::*;
use std::ops::ControlFlow::Continue;
use std::path::PathBuf;

/// Up to this many elements take a microsecond or two.
const BRIEF: usize = 1 << 12;

/// Round float16 or float32 values to a low-precision format such as "1-4-3".
///
/// The result has the input's shape and type, or is float32 if float16 cannot hold the format.
/// `round` is "rn", "rz", "ra", "ru", "rd" or "sr". Stochastic rounding draws fresh noise on each
/// call unless it is given a `seed`.
#[pyfunction]
#[pyo3(signature = (
    x, format, *, round = "rn", overflow = "saturate", bias = None, denormals = true,
    infinities = None, seed = None, random_bits = None, noise = None, noise_offset = None,
    noise_scale = None, noise_min = None, noise_max = None, noise_probability = None, threads = 0,
    poplibs = None,
))]
#[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
pub fn cast<'py>(
    x: &Bound<'py, PyAny>,
    format: &str,
    round: &str,
    overflow: &str,
    bias: Option<i32>,
    denormals: bool,
    infinities: Option<bool>,
    seed: Option<u64>,
    random_bits: Option<u32>,
    noise: Option<&str>,
    noise_offset: Option<f64>,
    noise_scale: Option<f64>,
    noise_min: Option<f64>,
    noise_max: Option<f64>,
    noise_probability: Option<f64>,
    threads: usize,
    poplibs: Option<PathBuf>,
) -> PyResult<Bound<'py, PyAny>> {
    let usual: Format = parse(format)?;
    let (bias, infinities) = (bias.unwrap_or(usual.bias), infinities.unwrap_or(usual.infinities));
    let parameters = [noise_offset, noise_scale, noise_min, noise_max, noise_probability];
    let options = CastOptions {
        format: Format { bias, denormals, infinities, ..usual },
        rounding: parse(round)?,
        overflow: parse(overflow)?,
        random_bits,
        noise: Noise::of(noise.map(parse).transpose()?, parameters).or_raise()?,
        seed,
        threads,
        poplibs,
    };

    let (py, mut input) = (x.py(), Input::new("x", x)?);
    // Noise is drawn in C order, so that a seed's results do not depend on the layout.
    let order = if options.rounding == Rounding::Stochastic { Order::C } else { input.order() };
    let array = input.read(order)?;
    let length = array.len();
    let work =
        |caster: &mut Caster| {
            let element = caster.output_type(array.element()).or_raise()?;
            let mut output = Output::new(py, element, array.shape(), order)?;
            let room = output.room();
            interruptible(py, length <= BRIEF, |signals| {
                caster.cast_into(array, room, |Progress { done, total }| {
                    if done < total { signals.check() } else { Continue(()) }
                })
            })?;
            output.finish()
        };
    Caster::lend(&options, length, work).or_raise()?
}
