//! Generates the table in the CSR page.

use crate::page::check_generated;
use ipujit_isa::{Arch, Csr, CsrAccess, CsrField, CsrRow, Role};
use libtest_mimic::Failed;

const MARKER: &str = "<!-- The rest is generated from the table of CSRs. -->\n";

/// Fields that have one access, and what that is.
fn group(fields: &[CsrField]) -> String {
    let place = |&CsrField { name, shift, size, .. }: &CsrField| match size {
        1 => format!("`{name}` {shift}"),
        _ => format!("`{name}` {}:{shift}", shift + size - 1),
    };
    let access = match fields[0].access {
        CsrAccess::ReadWrite => "read and write",
        CsrAccess::ReadOnly => "read-only",
        CsrAccess::WriteOnly => "write-only",
        CsrAccess::Zero => "always 0",
    };
    format!("{} ({access})", fields.iter().map(place).collect::<Vec<_>>().join(", "))
}

fn line(csr: &Csr) -> String {
    let CsrRow { name, summary, role, address, since, fields } = csr.row();
    let context = match role {
        Some(Role::Worker) => "worker",
        Some(Role::Supervisor) => "supervisor",
        None => "both",
    };
    let groups: Vec<_> = fields.chunk_by(|a, b| a.access == b.access).map(group).collect();
    let since = if *since == Arch::Ipu2 { String::new() } else { format!(" Needs {since}.") };
    format!(
        "| `${name}` | {address:#04x} | {context} | {} | {summary}{since} |\n",
        groups.join("; ")
    )
}

pub fn check() -> Result<(), Failed> {
    let head =
        "\n| Name | Address | Context | Fields and their bits | Meaning |\n|---|--:|---|---|---|\n";
    let lines: String = Csr::ALL.iter().map(line).collect();
    check_generated("csrs.md", MARKER, &[head, &lines].concat())
}
