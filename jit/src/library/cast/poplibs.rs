//! Casting with PopLibs' own kernels, set up as its host code sets them up.

use super::noise::{Distribution, Family};
use super::{CastOptions, Conversion, Density, Rounding};
use crate::array::{NanCode, Overflow};
use crate::run::stream::{Phase, Reuse};
use crate::{Array, Assembler, Bindings, ElementType, Error, Format, Module, Result, RunOptions};
use half::f16;
use std::path::Path;

const NAMESPACE: &str = "popfloat::experimental";
const KERNELS: &str = "lib/popfloat/codelets/asm";
const INCLUDE_PATH: [&str; 3] = ["include", "lib/popfloat", "lib/popfloat/codelets"];

/// The two families of kernels, by the type that they compute in.
#[derive(Clone, Copy, PartialEq)]
enum Kernels {
    Gfloat16,
    Gfloat32,
}

impl Kernels {
    fn of(format: Format) -> Kernels {
        match (format.exponent_bits, format.mantissa_bits) {
            (5, 10) => Kernels::Gfloat32,
            (..=5, ..=10) => Kernels::Gfloat16,
            _ => Kernels::Gfloat32,
        }
    }

    fn name(self) -> &'static str {
        ["CastToGfloat16", "CastToGfloat32"][self as usize]
    }

    /// The bits of their noise that count. It is the mantissa of each half, or of a float.
    fn noise_mask(self, bits: Option<u32>) -> u32 {
        let unused = |all: u32| all.saturating_sub(bits.unwrap_or(all));
        match self {
            Kernels::Gfloat16 => u32::from(u16::MAX << unused(10)) * 0x1_0001,
            Kernels::Gfloat32 => u32::MAX << unused(23),
        }
    }

    fn pair(self, numbers: [f64; 2]) -> Vec<u32> {
        let half = |x: f64| f16::from_f32(x as f32).clamp(f16::MIN, f16::MAX);
        match self {
            Kernels::Gfloat16 => vec![bytemuck::cast(numbers.map(half))],
            Kernels::Gfloat32 => {
                numbers.map(|x| (x as f32).clamp(f32::MIN, f32::MAX).to_bits()).into()
            }
        }
    }
}

/// Refuses what PopLibs has no kernel for.
fn check(options: &CastOptions, kernels: Kernels, input: ElementType) -> Result<()> {
    let format = options.format;
    let problem = if options.conversion != Conversion::Round {
        "are run only for values, not for codes".to_owned()
    } else if format.nan != NanCode::Usual {
        format!("lack the format {format}; expected one that 1-E-M can describe")
    } else if options.overflow == Overflow::Infinity {
        "never give infinity; choose saturate or nan for an overflow".to_owned()
    } else if options.rounding == Rounding::StochasticUnbiased {
        format!("lack the mode {}", options.rounding)
    } else if kernels == Kernels::Gfloat32 && input != ElementType::F32 {
        format!("for the format {format} take float32, but the array holds {input}")
    } else if !matches!(input, ElementType::F16 | ElementType::F32) {
        format!("take float16 or float32, but the array holds {input}")
    } else {
        return Ok(());
    };
    Err(Error::Value(format!("PopLibs' kernels {problem}")))
}

pub(super) fn phase(
    root: &Path,
    options: &CastOptions,
    noise: Option<&Distribution>,
    input: ElementType,
) -> Result<Phase> {
    let kernels = Kernels::of(options.format);
    check(options, kernels, input)?;
    let (suffix, mode) = match (noise, options.rounding) {
        (Some(noise), _) => ("Sr", format!("SRDensityType::{}", kernel_of(noise.density))),
        (None, Rounding::Stochastic) if options.random_bits.is_some() => {
            ("", "RoundType::SX".to_owned())
        }
        (None, mode) => ("", format!("RoundType::{}", mode.name().to_uppercase())),
    };
    let family = format!("{}{suffix}", kernels.name());
    let param = param_block(root, kernels, options.format)?;
    let (element, nanoo) = (input.cpp_name(), options.overflow == Overflow::Nan);
    let name = format!(
        "{NAMESPACE}::{family}Supervisor<{element}, {element}, {nanoo}, {NAMESPACE}::{mode}>"
    );

    let mut words = vec![kernels.noise_mask(options.random_bits); 2];
    words.extend(noise.into_iter().flat_map(|noise| noise_words(kernels, noise)));
    let fixed = Bindings::new().input("param", param).input("castParam", words);
    // Some kernels read past their input, or use a register that they never set.
    Ok(Phase::new(assemble(root, &family)?.entry(&name)?, fixed, Reuse::Nothing))
}

fn assemble(root: &Path, name: &str) -> Result<Module> {
    let file = root.join(KERNELS).join(format!("{name}.S"));
    if !file.is_file() {
        let root = root.display();
        return Err(Error::Value(format!(
            "{root} is not the top of a copy of PopLibs: it has no {KERNELS}/{name}.S"
        )));
    }
    let assembler = INCLUDE_PATH
        .iter()
        .fold(Assembler::new(), |so_far, folder| so_far.include_dir(root.join(folder)));
    Ok(Module::new(assembler.file(file).assemble()?))
}

fn param_block(root: &Path, kernels: Kernels, format: Format) -> Result<Array<'static>> {
    let flags =
        u8::from(format.denormals) | u8::from(format.infinities && format.exponent_bits > 0) << 1;
    let word = i32::from_le_bytes([
        format.mantissa_bits as u8,
        format.exponent_bits as u8,
        format.bias as u8,
        flags,
    ]);
    let name = format!("{}Param", kernels.name());
    let entry = assemble(root, &name)?.entry(&name)?;
    let outputs = entry.run(&Bindings::new().input("gfStruct", &[word]), &RunOptions::default())?;
    outputs.get("param").cloned()
}

/// PopLibs truncates Laplace and logistic noise through the parameters of the plain kernel.
fn kernel_of(density: Density) -> String {
    let kernel = match density {
        Density::TruncatedLaplace => Density::Laplace,
        Density::TruncatedLogistic => Density::Logistic,
        other => other,
    };
    kernel.name().to_uppercase().replace('-', "_")
}

/// An offset and a scale for the uniform sample, the same for the result, two bounds, and a count.
fn noise_words(kernels: Kernels, noise: &Distribution) -> Vec<u32> {
    let Distribution { density, offset, scale, min, max, probability } = *noise;
    let (family, standard) = (density.family(), noise.standard_bounds());
    let [start, end] =
        if density.is_truncated() { standard.map(|z| family.cdf(z)) } else { [0.0, 1.0] };
    let input = match family {
        Family::Laplace => [start.midpoint(end) - 0.5, end - start],
        Family::Logistic => [start.midpoint(end), end - start],
        _ => [0.0, 1.0],
    };
    let (output, bounds) = match family {
        Family::Uniform => ([min.midpoint(max), max - min], [min, max]),
        Family::Bernoulli => ([0.0, 1.0], [min, max]),
        Family::LogitNormal => {
            ([0.0, scale], if density.is_truncated() { standard } else { [min, max] })
        }
        _ => ([family.centre() + offset, scale], standard),
    };
    // For a truncated normal the count is a number of retries, which the kernel goes past anyway.
    let count =
        if family == Family::Bernoulli { ((1.0 - probability) * 65536.0) as u32 } else { 0 };
    [input, output, bounds].into_iter().flat_map(|pair| kernels.pair(pair)).chain([count]).collect()
}
