//! `cast`, `encode`, `decode` and `formats`.

use crate::output::{Destinations, Failure, Outcome, Output, message, warn_if_no_jit};
use crate::progress;
use clap::Args;
use ipujit::array::{NanCode, Overflow};
use ipujit::library::{Conversion, Density, Noise};
use ipujit::machine::CpuLevel;
use ipujit::{CastOptions, Caster, Format, Rounding};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Cast {
    /// An array of float16, float32, float64 or integers
    #[arg(value_name = "IN.npy")]
    input: PathBuf,
    /// The result. Values have the input's type if that is a float that holds the format, and
    /// else are float32
    #[arg(value_name = "OUT.npy")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatOptions,
    /// rn nearest-even, rz toward zero, ra ties away, ru up, rd down, sr stochastic, or
    /// sr-unbiased for few random bits [default: rn, or sr with --noise or --random-bits]
    #[arg(long, value_name = "MODE")]
    round: Option<Rounding>,
    /// What an overflow gives: saturate, nan or inf [default: what `ipujit formats` says, and
    /// saturate for 1-E-M]
    #[arg(long, value_name = "RULE")]
    overflow: Option<Overflow>,
    /// The most threads to use; 0 is one for each core
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    /// Run the kernels of this copy of PopLibs, bugs included, in place of the bundled ones
    #[arg(long, value_name = "DIR")]
    poplibs: Option<PathBuf>,
    #[command(flatten)]
    stochastic: Stochastic,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Decode {
    /// An array of codes: uint8, uint16 or uint32, whichever is the least that holds one
    #[arg(value_name = "IN.npy")]
    input: PathBuf,
    /// Their values, as float32
    #[arg(value_name = "OUT.npy")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatOptions,
    /// The most threads to use; 0 is one for each core
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
}

#[derive(Args)]
struct FormatOptions {
    /// A name that `ipujit formats` lists, such as bfloat16 or e4m3fn, or the bits of sign,
    /// exponent (up to 8) and mantissa (up to 23), such as 1-4-3
    #[arg(long, value_name = "FORMAT")]
    format: Format,
    /// The exponent's bias [default: a named format's own, or 2^(E-1) - 1]
    #[arg(long, value_name = "N")]
    bias: Option<i32>,
    /// The format has no values between zero and its least normal one
    #[arg(long)]
    no_denormals: bool,
    /// The format has no infinities: its greatest exponent holds numbers
    #[arg(long)]
    no_inf: bool,
}

impl FormatOptions {
    fn usual_options(&self) -> CastOptions {
        CastOptions::new(Format {
            bias: self.bias.unwrap_or(self.format.bias),
            denormals: !self.no_denormals,
            infinities: self.format.infinities && !self.no_inf,
            ..self.format
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Stochastic rounding")]
struct Stochastic {
    /// Makes the result repeat [default: a fresh seed, which is reported]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many leading bits of the noise count, from 1 to 24 [default: 24]
    #[arg(long, value_name = "N")]
    random_bits: Option<u32>,
    /// uniform, bernoulli, normal, laplace, logistic or logit-normal; the last four also with
    /// truncated- in front
    #[arg(long, value_name = "DENSITY")]
    noise: Option<Density>,
    /// What is added to the scaled sample [default: 0]
    #[arg(long, value_name = "X", requires = "noise")]
    noise_offset: Option<f64>,
    /// What the standard sample is multiplied by [default: 0.25; 1 for logit-normal]
    #[arg(long, value_name = "X", requires = "noise")]
    noise_scale: Option<f64>,
    /// The lower bound [default: -0.5; 0 for uniform and logit-normal]
    #[arg(long, value_name = "X", requires = "noise")]
    noise_min: Option<f64>,
    /// The upper bound [default: 0.5; 1 for uniform and logit-normal]
    #[arg(long, value_name = "X", requires = "noise")]
    noise_max: Option<f64>,
    /// Bernoulli's probability of rounding toward zero [default: 0.5]
    #[arg(long, value_name = "P", requires = "noise")]
    noise_probability: Option<f64>,
}

impl Cast {
    fn options(&self, conversion: Conversion) -> CastOptions {
        let (random, usual) = (&self.stochastic, self.format.usual_options());
        let shaped = random.noise.is_some() || random.random_bits.is_some();
        CastOptions {
            conversion,
            rounding: self.round.unwrap_or(if shaped {
                Rounding::Stochastic
            } else {
                Rounding::NearestEven
            }),
            overflow: self.overflow.unwrap_or(usual.overflow),
            random_bits: random.random_bits,
            noise: random.noise.map(|density| Noise {
                density,
                offset: random.noise_offset,
                scale: random.noise_scale,
                min: random.noise_min,
                max: random.noise_max,
                probability: random.noise_probability,
            }),
            seed: random.seed,
            threads: self.threads,
            poplibs: self.poplibs.clone(),
            ..usual
        }
    }
}

pub fn cast(args: &Cast, conversion: Conversion, cpu: Option<CpuLevel>) -> Outcome {
    convert(&args.input, &args.output, &args.options(conversion), cpu)
}

pub fn decode(args: &Decode, cpu: Option<CpuLevel>) -> Outcome {
    let (conversion, threads) = (Conversion::Decode, args.threads);
    let options = CastOptions { conversion, threads, ..args.format.usual_options() };
    convert(&args.input, &args.output, &options, cpu)
}

fn convert(
    input: &Path,
    output: &PathBuf,
    options: &CastOptions,
    cpu: Option<CpuLevel>,
) -> Outcome {
    let mut caster = Caster::new(options).map_err(|error| Failure::Usage(error.to_string()))?;
    if let Some(limit) = cpu {
        caster = caster.limited_to(limit);
    }
    Destinations::check([output])?;
    warn_if_no_jit("the cast");
    let seed = progress::watch(|progress| caster.cast_file(input, output, progress))?;
    if let (Some(seed), None) = (seed, options.seed) {
        message(format!("the seed was {seed}; --seed {seed} repeats this cast"));
    }
    Ok(())
}

pub fn formats(output: &mut Output) -> Outcome {
    let mut row = |[name, bits, bias, least, normal, largest, special, overflow]: [&str; 8]| {
        output.line(format!(
            "{name:<20}{bits:<7}{bias:>5}{least:>12}{normal:>14}{largest:>12}  {special:<14}{overflow}"
        ))
    };
    row(["name", "bits", "bias", "least", "least normal", "largest", "also has", "overflow"])?;
    for (name, format) in Format::NAMED {
        let [least, normal, largest] = [format.least(), format.least_normal(), format.largest()]
            .map(|value| match value {
                1e-3..1e6 => value.to_string(),
                _ => format!("{value:.4e}"),
            });
        let special = match format.nan {
            NanCode::Greatest => "-0, NaN",
            NanCode::NegativeZero => "NaN",
            NanCode::Absent => "-0",
            _ => "-0, inf, NaN",
        };
        let bits = format!("1-{}-{}", format.exponent_bits, format.mantissa_bits);
        let (bias, overflow) = (format.bias.to_string(), format.usual_overflow.name());
        row([name, &bits, &bias, &least, &normal, &largest, special, overflow])?;
    }
    output.line(
        "\nA name may be given without float8_, float6_ or float4_. 1-E-M is any other format.",
    )
}
