//! Generates the table in the instruction page.

use crate::coverage::alternatives;
use ipujit::program::Arch;
use ipujit_isa::{Gap, Issue, Opcode, Row};
use libtest_mimic::Failed;
use std::path::Path;

const SWITCH: &str = "IPUJIT_BLESS";
const MARKER: &str = "<!-- The rest is generated from the instruction table. -->\n";

fn line(row: &Row) -> String {
    let operands: Vec<_> = row.operands.iter().map(|class| alternatives(class).join("/")).collect();
    let pipeline = match row.issue {
        Issue::Main => "main",
        Issue::Control => "main, not in `rpt`",
        Issue::Aux => "aux",
        Issue::Exit => "worker, alone",
        Issue::Supervisor => "supervisor",
    };
    let Row { mnemonic, summary, slots, gaps, since, .. } = row;
    let turns = if *slots == 1 { String::new() } else { format!(", {slots} turns") };
    let since = if *since == Arch::Ipu2 { String::new() } else { format!(" Needs {since}.") };
    let gaps: Vec<_> = gaps.iter().map(|&gap| missing(gap)).collect();
    let status =
        if gaps.is_empty() { "exact".into() } else { format!("open: {}", gaps.join(", ")) };
    let operands = operands.join(", ");
    format!("| `{mnemonic}` | `{operands}` | {pipeline}{turns} | {status} | {summary}{since} |\n")
}

/// The name under which the page explains a gap.
fn missing(gap: Gap) -> &'static str {
    match gap {
        Gap::LastBits => "last bits",
        Gap::DotProduct => "dot product",
        Gap::FlagBits => "flag bits",
        Gap::ClassCodes => "class codes",
        Gap::LogOfZero => "log of zero",
        Gap::TwoNans => "two NaNs",
        Gap::TinyResults => "tiny results",
        Gap::CountOfZero => "count of zero",
        Gap::WorkerChoice => "which worker",
        Gap::SupervisorCsrs => "supervisor CSRs",
        Gap::OnIpu21 => "on IPU21",
        Gap::Undescribed => "not in the manual",
    }
}

fn table() -> String {
    let mut rows: Vec<_> = Opcode::ALL.iter().map(|opcode| opcode.row()).collect();
    rows.sort_by_key(|row| row.mnemonic);
    let mnemonics = rows.chunk_by(|a, b| a.mnemonic == b.mnemonic).count();
    let exact = rows.iter().filter(|row| row.gaps.is_empty()).count();
    format!(
        "\n{mnemonics} mnemonics in {} rows, of which {exact} are exact.\n\n\
         | Mnemonic | Operands | Issue | Status | Meaning |\n|---|---|---|---|---|\n{}",
        rows.len(),
        rows.iter().map(|row| line(row)).collect::<String>(),
    )
}

pub fn check() -> Result<(), Failed> {
    check_generated("instructions.md", MARKER, &table())
}

/// Checks that `generated` is what follows the marker in a page of the docs.
pub fn check_generated(page: &str, marker: &str, generated: &str) -> Result<(), Failed> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(page);
    let page = std::fs::read_to_string(&path)?.replace("\r\n", "\n");
    let (prose, _) = page.split_once(marker).ok_or("the page has lost its marker")?;
    let current = [prose, marker, generated].concat();
    if std::env::var_os(SWITCH).is_some() {
        std::fs::write(&path, current)?;
    } else if page != current {
        return Err(format!("the page is out of date; run this test with {SWITCH}=1").into());
    }
    Ok(())
}
