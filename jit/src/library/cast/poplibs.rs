//! Casting with PopLibs' own kernels, set up as its host code sets them up.

use super::noise::{Distribution, Family};
use super::{CastOptions, Density, Overflow, Rounding};
use crate::run::stream::{Phase, Reuse};
use crate::{Array, Assembler, Bindings, ElementType, Error, Format, Module, Result, RunOptions};
use half::f16;
use std::path::Path;

const NAMESPACE: &str = "popfloat::experimental";
const KERNELS: &str = "lib/popfloat/codelets/asm";
const INCLUDE_PATH: [&str; 3] = ["include", "lib/popfloat", "lib/popfloat/codelets"];
/// The kernels' noise is the mantissa of a half.
const NOISE_BITS: u32 = 10;

pub(super) fn phase(
    root: &Path,
    options: &CastOptions,
    noise: Option<&Distribution>,
    input: ElementType,
) -> Result<Phase> {
    let (family, mode) = match (noise, options.rounding) {
        (Some(noise), _) => {
            ("CastToGfloat16Sr", format!("SRDensityType::{}", kernel_of(noise.density)))
        }
        (None, Rounding::Stochastic) if options.random_bits.is_some() => {
            ("CastToGfloat16", "RoundType::SX".to_owned())
        }
        (None, mode) => ("CastToGfloat16", format!("RoundType::{}", mode.name().to_uppercase())),
    };
    let param = param_block(root, options.format)?;
    let (element, nanoo) = (input.cpp_name(), options.overflow == Overflow::Nan);
    let name = format!(
        "{NAMESPACE}::{family}Supervisor<{element}, {element}, {nanoo}, {NAMESPACE}::{mode}>"
    );

    let mask = u16::MAX << NOISE_BITS.saturating_sub(options.random_bits.unwrap_or(NOISE_BITS));
    let mut words = vec![u32::from(mask) * 0x1_0001; 2];
    words.extend(noise.into_iter().flat_map(noise_words));
    let fixed = Bindings::new().input("param", param).input("castParam", words);
    // Some kernels read past their input, or use a register that they never set.
    Ok(Phase { entry: assemble(root, family)?.entry(&name)?, fixed, reuse: Reuse::Nothing })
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

fn param_block(root: &Path, format: Format) -> Result<Array<'static>> {
    if (format.exponent_bits, format.mantissa_bits) == (5, 10) {
        return Err(Error::Value(
            "PopLibs' Gfloat16 kernels do not serve the format 1-5-10".to_owned(),
        ));
    }
    let flags =
        u8::from(format.denormals) | u8::from(format.infinities && format.exponent_bits > 0) << 1;
    let word = i32::from_le_bytes([
        format.mantissa_bits as u8,
        format.exponent_bits as u8,
        format.bias as u8,
        flags,
    ]);
    let entry = assemble(root, "CastToGfloat16Param")?.entry("CastToGfloat16Param")?;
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
fn noise_words(noise: &Distribution) -> [u32; 4] {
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
    let halves = |pair: [f64; 2]| {
        bytemuck::cast(pair.map(|x| f16::from_f32(x as f32).clamp(f16::MIN, f16::MAX)))
    };
    [halves(input), halves(output), halves(bounds), count]
}
