//! Rounding to 1-4-3, and packing rounded numbers into codes.

use super::elementwise::sigmoid;
use super::random::normal_within;
use super::{Real, normals};
use crate::job::Agreement::{self, Exact, Scatter, Within};
use crate::job::{Job, Plain, Size, initial};
use fastrand::Rng;
use ipujit::array::f16;
use ipujit_benches::native;
use ipujit_poplibs::gfloat::format::{E4M3, Format};
use ipujit_poplibs::gfloat::model::Cast;
use ipujit_poplibs::gfloat::{BERNOULLI, LOGIT_BOUND, LOGIT_SCALE, SCALE, packed};
use ipujit_poplibs::{Case, Run, array, round};

const LARGEST: f32 = 240.0;
const LEAST_STEP: f32 = 1.0 / 512.0;

/// Casts normal numbers. They are halves, as some kernels would otherwise round them twice.
pub fn cast<'a>(case: &'a Case, size: Size) -> (Run<'a>, Vec<f64>) {
    let cast = Cast::of(case);
    let (field, output) = if cast.in_place { ("inOut", 0) } else { ("in", cast.output.size()) };
    let mut data = normals(case, size.elements(cast.input.size() + output));
    data.iter_mut().for_each(|x| *x = round(ipujit::ElementType::F16, *x));
    let vertex = case.vertex().array(field, array(cast.input, &data));
    let vertex = vertex.array("param", E4M3.param(case, if cast.in_half { 16 } else { 32 }));
    let prepared = vertex.array("castParam", cast.noise_words()).prepare();
    (prepared.run(), data)
}

/// Rounds to 1-4-3, given how to round a number of steps.
fn in_steps(x: f32, round: impl FnOnce(f32) -> f32) -> f32 {
    let step = (f32::from_bits(x.to_bits() & 0x7F80_0000) / 8.0).max(LEAST_STEP);
    (round(x.abs() / step) * step).min(LARGEST).copysign(x)
}

/// The kernels may be a step out among the denormals.
const A_DENORMAL: Agreement = Within(LEAST_STEP as f64);

pub fn nearest_halves<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (run, _) = cast(case, size);
    let data: Vec<f16> = initial(&run, "in");
    Job::new(case, run, "out", A_DENORMAL, move |out| native::cast_nearest(out, &data))
}

pub fn stochastic_halves<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let ((run, centres), mut rng) = (cast(case, size), case.rng());
    let data: Vec<f16> = initial(&run, "in");
    Job::new(case, run, "out", Scatter(centres), move |out| {
        native::cast_stochastic(out, &data, &mut rng)
    })
}

/// From floats.
pub fn nearest<'a, T: Real>(case: &'a Case, size: Size) -> Job<'a> {
    let (run, _) = cast(case, size);
    let data: Vec<f32> = initial(&run, "in");
    Job::new(case, run, "out", A_DENORMAL, move |out: &mut [T]| {
        for (out, &x) in out.iter_mut().zip(&data) {
            *out = T::narrow(in_steps(x, f32::round_ties_even));
        }
    })
}

/// Adds noise of up to a step, and truncates.
#[inline]
pub fn with_noise(x: f32, noise: impl FnOnce() -> f32) -> f32 {
    in_steps(x, |steps| (steps + noise()) as i32 as f32)
}

pub fn noisy<'a, T: Real>(
    case: &'a Case,
    size: Size,
    noise: impl Fn(&mut Rng) -> f32 + 'static,
) -> Job<'a> {
    let ((run, centres), mut rng) = (cast(case, size), case.rng());
    let data: Vec<T> = initial(&run, "in");
    Job::new(case, run, "out", Scatter(centres), move |out: &mut [T]| {
        for (out, x) in out.iter_mut().zip(&data) {
            *out = T::narrow(with_noise(x.widen(), || noise(&mut rng)));
        }
    })
}

fn bell(standard: f32) -> f32 {
    (0.5 + SCALE as f32 * standard).clamp(0.0, 1.0)
}

pub fn normal(rng: &mut Rng) -> f32 {
    bell(ipujit_benches::normal(rng))
}

pub fn truncated_normal(rng: &mut Rng) -> f32 {
    bell(normal_within(rng, 0.5 / SCALE as f32))
}

pub fn laplace(rng: &mut Rng) -> f32 {
    let centred = rng.f32() - 0.5;
    bell((1.0 - 2.0 * centred.abs()).ln().copysign(centred))
}

pub fn logistic(rng: &mut Rng) -> f32 {
    let uniform = rng.f32();
    bell((uniform / (1.0 - uniform)).ln())
}

pub fn logit_normal(rng: &mut Rng) -> f32 {
    sigmoid(LOGIT_SCALE as f32 * ipujit_benches::normal(rng))
}

pub fn truncated_logit_normal(rng: &mut Rng) -> f32 {
    sigmoid(LOGIT_SCALE as f32 * normal_within(rng, LOGIT_BOUND as f32))
}

/// Nothing, or all but a whole step.
pub fn bernoulli(rng: &mut Rng) -> f32 {
    if rng.f32() < BERNOULLI as f32 { 0.999 } else { 0.0 }
}

/// The codes of a format with these bits of exponent and mantissa.
struct Codes<const EXPONENT: u32, const MANTISSA: u32>;

impl<const EXPONENT: u32, const MANTISSA: u32> Codes<EXPONENT, MANTISSA> {
    const FORMAT: Format = Format::ieee(EXPONENT as i32, MANTISSA as i32);
    /// What takes its exponent field to that of a float.
    const REBIAS: u32 = (127 - Self::FORMAT.bias as u32) << MANTISSA;
    const SIGN: u32 = EXPONENT + MANTISSA;

    fn encode(x: f32) -> u32 {
        let magnitude = match x.abs() < Self::FORMAT.least_normal() as f32 {
            true => (x.abs() / Self::FORMAT.least_step() as f32) as u32,
            false => (x.abs().to_bits() >> (23 - MANTISSA)) - Self::REBIAS,
        };
        u32::from(x.is_sign_negative()) << Self::SIGN | magnitude
    }

    fn decode(code: u32) -> f32 {
        let bits = code % (1 << Self::SIGN);
        let magnitude = match bits >> MANTISSA {
            0 => bits as f32 * Self::FORMAT.least_step() as f32,
            _ => f32::from_bits((bits + Self::REBIAS) << (23 - MANTISSA)),
        };
        if code >> Self::SIGN == 0 { magnitude } else { -magnitude }
    }
}

pub fn convert<'a, From: Plain, To: Plain>(
    case: &'a Case,
    size: Size,
    format: Format,
    function: impl Fn(From) -> To + 'static,
) -> Job<'a> {
    let length = size.elements(size_of::<From>() + size_of::<To>());
    let run = packed::prepare(case, format, length).0.run();
    let data: Vec<From> = initial(&run, "in");
    Job::new(case, run, "out", Exact, move |out: &mut [To]| {
        out.iter_mut().zip(&data).for_each(|(out, &x)| *out = function(x));
    })
}

pub fn pack<'a, T: Real, Code: Plain, const EXPONENT: u32, const MANTISSA: u32>(
    case: &'a Case,
    size: Size,
    narrow: impl Fn(u32) -> Code + 'static,
) -> Job<'a> {
    let encode = move |x: T| narrow(Codes::<EXPONENT, MANTISSA>::encode(x.widen()));
    convert(case, size, Codes::<EXPONENT, MANTISSA>::FORMAT, encode)
}

pub fn unpack<'a, const EXPONENT: u32, const MANTISSA: u32>(case: &'a Case, size: Size) -> Job<'a> {
    let decode = |code: u16| Codes::<EXPONENT, MANTISSA>::decode(code.into());
    convert(case, size, Codes::<EXPONENT, MANTISSA>::FORMAT, decode)
}
