//! Counting the states that differ, and describing one of each kind.

use crate::case::Case;
use crate::model::{Operand, State};
use crate::rig::Difference;
use libtest_mimic::Failed;
use std::collections::BTreeMap;
use std::fmt::Write;

/// The most kinds of difference, and lines of a program, that are shown.
const SHOWN: usize = 6;

#[derive(Default)]
pub struct Report {
    /// States that the model ran to the end, that it faulted on, and that the manual leaves open.
    pub completed: usize,
    pub faulted: usize,
    pub undefined: usize,
    /// For each kind, the number of states and the first of them.
    differences: BTreeMap<String, (usize, String)>,
}

/// The inputs that a case's instructions may depend on.
fn inputs(case: &Case, state: &State) -> String {
    let mut named = BTreeMap::new();
    for &operand in case.instructions().take(SHOWN).flat_map(|it| &it.operands) {
        let operand = match operand {
            Operand::Broadcast(first, _) => Operand::A { first, count: 1 },
            other => other,
        };
        for register in operand.registers() {
            let name = match register {
                Operand::M { first: first @ ..14, .. } => ('m', first),
                Operand::A { first: first @ ..8, .. } => ('a', first),
                _ => continue,
            };
            named.insert(name, state.read(register));
        }
    }
    let State { pc, fp_ctl, fp_sts, fp_nfmt, fp_scl, tas, generator, cccsload, .. } = state;
    let mut text = format!("pc={pc:x}");
    for ((file, number), value) in named {
        write!(text, " {file}{number}={value:08x}").unwrap();
    }
    if case.subject.is_aux() {
        write!(text, " fp_ctl={fp_ctl:x} fp_sts={fp_sts} fp_nfmt={fp_nfmt} fp_scl={fp_scl:x}")
            .unwrap();
        write!(text, " tas={tas:08x} prng={generator:x?}").unwrap();
    }
    if ["acc", "mac", "amp", "slic", "gina", "aop", "axpy", "mix"]
        .iter()
        .any(|part| case.subject.mnemonic.contains(part))
    {
        write!(text, " aacc={:x?}", state.accumulators).unwrap();
    }
    if case.subject.mnemonic.ends_with("putcs") {
        write!(text, " cccsload={cccsload:x}").unwrap();
    }
    text
}

impl Report {
    pub fn add(&mut self, case: &Case, state: &State, difference: Difference) {
        let describe = || {
            let mut lines = case.lines();
            lines.pop();
            lines.truncate(SHOWN);
            let context = state.worker.map_or("supervisor".into(), |it| format!("worker {it}"));
            let tracking = if case.tracks_status { "tracked" } else { "untracked" };
            let setting = format!("{context}, {}, {tracking}", case.cpu);
            let (code, inputs) = (lines.join(" / "), inputs(case, state));
            (0, format!("  {code}  ({setting})\n  {inputs}\n  {}", difference.detail))
        };
        self.differences.entry(difference.kind.clone()).or_insert_with(describe).0 += 1;
    }

    pub fn verdict(self) -> Result<(), Failed> {
        let Report { completed, faulted, undefined, differences } = self;
        let counts = format!("{completed} completed, {faulted} faulted, {undefined} undefined");
        let differing: usize = differences.values().map(|it| it.0).sum();
        if differing == 0 && completed > 0 {
            return Ok(());
        }
        let mut text = format!("{differing} states differ; in the model, {counts}");
        let mut kinds: Vec<_> = differences.into_iter().collect();
        kinds.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        for (kind, (count, example)) in kinds.into_iter().take(SHOWN) {
            write!(text, "\n{count} x {kind}\n{example}").unwrap();
        }
        Err(text.into())
    }
}
