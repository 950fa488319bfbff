//! Both engines against a second model of every instruction.
//!
//! The engines share one meaning for each instruction, so they can agree and both be wrong. The
//! model was written from Graphcore's ISA manuals alone, and must stay so: settle a difference from
//! the manual, and never from the engines.
//!
//! There is a trial for each row and architecture, such as `ipu21/f16v4add/aux`. It tries seeded
//! random operands and states. `IPUJIT_ORACLE=N` sets how many states.

mod case;
mod model;
mod operands;
mod report;
mod rig;
mod states;

use case::Case;
use fastrand::Rng;
use ipujit::machine::Engine;
use ipujit_isa::{Issue, Opcode, Row};
use libtest_mimic::{Arguments, Failed, Trial};
use model::memory::EXECUTABLE;
use model::{Arch, Exception};
use report::Report;
use rig::{Difference, Rig, Run};

const DEFAULT_STATES: usize = 100;

/// The first difference of any engine. Another is named if lockstep is right.
fn check(rig: &mut Rig, run: &Run) -> Option<Difference> {
    rig.check(Engine::Lockstep, run).or_else(|| {
        [Engine::Interpreter, Engine::Jit].into_iter().find_map(|engine| {
            let Difference { kind, detail } = rig.check(engine, run)?;
            Some(Difference { kind: format!("{kind} ({engine:?} only)"), detail })
        })
    })
}

fn try_case(rng: &mut Rng, case: &Case, states: usize, report: &mut Report) -> Result<(), Failed> {
    let mut rig = Rig::new(case);
    let start = rig.as_ref().map_or(EXECUTABLE.start + case.padding, |rig| rig.start);
    let program = case.program(start);
    for _ in 0..states {
        let run = Run::new(states::random(rng, case, start), &program);
        match run.end {
            Err(Exception::NoModel) => return Err("the row has no model".into()),
            Err(Exception::Undefined(_)) => {
                report.undefined += 1;
                continue;
            }
            _ if run.completes() => report.completed += 1,
            _ => report.faulted += 1,
        }
        let difference = match &mut rig {
            Ok(rig) => check(rig, &run),
            // The assembler may refuse what is sure to fault.
            Err(refusal) => run.completes().then(|| Difference {
                kind: "refused".into(),
                detail: refusal.to_string().lines().next().unwrap_or_default().into(),
            }),
        };
        if let Some(difference) = difference {
            report.add(case, &run.before, difference);
        }
    }
    if let Some(address) = rig.ok().and_then(|rig| rig.stray_store()) {
        let detail = format!("one of the case's states changed the word at {address:#x}");
        report.add(case, &case.setting, Difference { kind: "a stray store".into(), detail });
    }
    Ok(())
}

fn try_row(name: &str, arch: Arch, row: &Row, states: usize) -> Result<(), Failed> {
    let seed = name.bytes().fold(0_u64, |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte));
    let (mut rng, mut report) = (Rng::with_seed(seed), Report::default());
    // Each case is compiled, which costs as much as many states. Each CSR needs cases of its own.
    let weight = if case::csr_operand(row.mnemonic).is_some() { 10 } else { 1 };
    let cases = states.isqrt();
    for _ in 0..weight * cases {
        let case = Case::new(&mut rng, arch, row);
        try_case(&mut rng, &case, states.div_ceil(cases), &mut report)?;
    }
    report.verdict()
}

/// A name for each row: `st32` has two on one pipeline, which differ in their first operand.
fn name(arch: ipujit::program::Arch, row: &Row) -> String {
    let pipeline = match (row.issue, row.operands[0].main) {
        (Issue::Aux, _) => "aux",
        (_, 0) if row.mnemonic.starts_with("st32") => "main-from-aux",
        _ => "main",
    };
    format!("{arch}/{}/{pipeline}", row.mnemonic)
}

fn main() -> std::process::ExitCode {
    let chosen = |text: String| text.parse().expect("IPUJIT_ORACLE is a number of states");
    let states = std::env::var("IPUJIT_ORACLE").map_or(DEFAULT_STATES, chosen);
    let mut trials = Vec::new();
    for (theirs, arch) in
        [(ipujit::program::Arch::Ipu2, Arch::Ipu2), (ipujit::program::Arch::Ipu21, Arch::Ipu21)]
    {
        for row in Opcode::ALL.iter().map(|opcode| opcode.row()).filter(|row| row.since <= theirs) {
            let name = name(theirs, row);
            trials.push(Trial::test(name.clone(), move || try_row(&name, arch, row, states)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
