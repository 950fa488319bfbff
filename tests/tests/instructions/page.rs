//! Generates the table in the instruction page.

use crate::coverage::alternatives;
use ipujit::Arch;
use ipujit_isa::{Certainty, Issue, Opcode, Row};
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
    let Row { mnemonic, summary, certainty, since, .. } = row;
    let since = if *since == Arch::Ipu2 { String::new() } else { format!(" Needs {since}.") };
    let certainty = format!("{certainty:?}").to_lowercase();
    let operands = operands.join(", ");
    format!("| `{mnemonic}` | `{operands}` | {pipeline} | {certainty} | {summary}{since} |\n")
}

fn table() -> String {
    let mut rows: Vec<_> = Opcode::ALL.iter().map(|opcode| opcode.row()).collect();
    rows.sort_by_key(|row| row.mnemonic);
    let mnemonics = rows.chunk_by(|a, b| a.mnemonic == b.mnemonic).count();
    let [documented, inferred, approximate] =
        [Certainty::Documented, Certainty::Inferred, Certainty::Approximate]
            .map(|certainty| rows.iter().filter(|row| row.certainty == certainty).count());
    format!(
        "\n{mnemonics} mnemonics in {} rows: {documented} documented, {inferred} inferred and \
         {approximate} approximate.\n\n\
         | Mnemonic | Operands | Issue | Meaning is | Meaning |\n|---|---|---|---|---|\n{}",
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
