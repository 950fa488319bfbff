//! `cast`.

use crate::output::{Destinations, Failure, Outcome, message, warn_if_no_jit};
use crate::progress;
use clap::Args;
use ipujit::library::{Density, Noise, Overflow};
use ipujit::machine::CpuLevel;
use ipujit::{CastOptions, Caster, Format, Rounding};
use std::path::PathBuf;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Cast {
    /// An array of float16 or float32
    #[arg(value_name = "IN.npy")]
    input: PathBuf,
    /// The rounded values: the input's type, or float32 if the format does not fit in float16
    #[arg(value_name = "OUT.npy")]
    output: PathBuf,
    /// Bits of sign, exponent (up to 5) and mantissa (up to 10), such as 1-4-3
    #[arg(long, value_name = "1-E-M")]
    format: Format,
    /// The exponent's bias [default: 2^(E-1) - 1]
    #[arg(long, value_name = "N")]
    bias: Option<i32>,
    /// The format has no values between zero and its least normal one
    #[arg(long)]
    no_denormals: bool,
    /// The format has no infinities: its greatest exponent holds numbers
    #[arg(long)]
    no_inf: bool,
    /// rn nearest-even, rz toward zero, ra ties away, ru up, rd down, sr stochastic [default: rn,
    /// or sr with --noise or --random-bits]
    #[arg(long, value_name = "MODE")]
    round: Option<Rounding>,
    /// What an overflow gives: saturate or nan
    #[arg(long, value_name = "RULE", default_value = "saturate")]
    overflow: Overflow,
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
    fn options(&self) -> CastOptions {
        let random = &self.stochastic;
        let shaped = random.noise.is_some() || random.random_bits.is_some();
        CastOptions {
            format: Format {
                bias: self.bias.unwrap_or(self.format.bias),
                denormals: !self.no_denormals,
                infinities: self.format.infinities && !self.no_inf,
                ..self.format
            },
            rounding: self.round.unwrap_or(if shaped {
                Rounding::Stochastic
            } else {
                Rounding::NearestEven
            }),
            overflow: self.overflow,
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
        }
    }
}

pub fn cast(args: &Cast, cpu: Option<CpuLevel>) -> Outcome {
    let options = args.options();
    let mut caster = Caster::new(&options).map_err(|error| Failure::Usage(error.to_string()))?;
    if let Some(limit) = cpu {
        caster = caster.limited_to(limit);
    }
    Destinations::check([&args.output])?;
    warn_if_no_jit("the cast");
    let seed = progress::watch(|progress| caster.cast_file(&args.input, &args.output, progress))?;
    if let (Some(seed), None) = (seed, options.seed) {
        message(format!("the seed was {seed}; --seed {seed} repeats this cast"));
    }
    Ok(())
}
