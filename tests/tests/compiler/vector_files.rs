//! `vector/LEVEL/*.vec`: a loop, and its schedule at that CPU level or the parser's error.

use ipujit_isa::{Cpu, CpuLevel};
use ipujit_simd::text::Loop;
use libtest_mimic::{Failed, Trial};

pub fn trials() -> Vec<Trial> {
    let levels = [
        at(CpuLevel::Baseline, |input| produce(input, CpuLevel::Baseline)),
        at(CpuLevel::Neon, |input| produce(input, CpuLevel::Neon)),
        at(CpuLevel::NeonFp16, |input| produce(input, CpuLevel::NeonFp16)),
        at(CpuLevel::Avx2, |input| produce(input, CpuLevel::Avx2)),
        at(CpuLevel::Avx512, |input| produce(input, CpuLevel::Avx512)),
    ];
    levels.into_iter().flatten().collect()
}

/// The files of one level. They are ignored on a host that cannot compile for it.
fn at(level: CpuLevel, produce: fn(&str) -> Result<String, Failed>) -> Vec<Trial> {
    let is_served = Cpu::detect().limited_to(level).level() == level;
    let trials = crate::golden::trials(&format!("vector/{level}"), "; ---- gives", produce);
    trials.into_iter().map(|trial| trial.with_ignored_flag(!is_served)).collect()
}

/// A file may hold several loops, with a blank line between them.
fn produce(input: &str, level: CpuLevel) -> Result<String, Failed> {
    let mut output = String::new();
    for text in input.trim().split("\n\n") {
        match text.parse::<Loop>() {
            Ok(parsed) => {
                round_trip(&parsed.to_string(), level)?;
                output += &parsed.listing(Cpu::detect().limited_to(level));
            }
            Err(error) => output += &format!("{error}\n"),
        }
    }
    Ok(output)
}

/// Checks that each loop of a dump reads back as itself, and compiles to the schedule beside it.
pub fn round_trip(dump: &str, level: CpuLevel) -> Result<(), Failed> {
    for (start, _) in dump.match_indices("loop {\n") {
        let (text, rest) = dump[start..].split_at(dump[start..].find("}\n").ok_or("no end")? + 2);
        let parsed: Loop = text.parse().map_err(|error| format!("{error}\n{text}"))?;
        let listing = parsed.listing(Cpu::detect().limited_to(level));
        if parsed.to_string() != text || !(rest.is_empty() || rest.starts_with(&listing)) {
            return Err(format!("{text}{rest}\nreads back as\n{parsed}{listing}").into());
        }
    }
    Ok(())
}
