//! The vendor's rule for `rpt` that goes beyond those of a [`Program`](ipujit_isa::Program).

use crate::object::{Code, Object, Section};
use crate::problem::{Result, problem};
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{Bundle, Opcode};

/// The size of a bundle, to which a `rpt` body is aligned.
pub const BUNDLE: u32 = 2 * INSTRUCTION;

pub fn is_repeat(bundle: &Bundle) -> bool {
    bundle.main().is_some_and(|main| main.opcode() == Opcode::Rpt)
}

pub fn check(object: &Object) -> Result<()> {
    for section in &object.sections {
        for rpt in section.code.iter().filter(|code| code.is_written_repeat) {
            check_alignment(section, rpt)?;
        }
    }
    Ok(())
}

/// The alignment must not be left to where the linker happens to put the section.
fn check_alignment(section: &Section, rpt: &Code) -> Result<()> {
    let help = if section.alignment < BUNDLE {
        "put `.align 8` at the start of the section"
    } else if (rpt.offset + u32::from(rpt.size)).is_multiple_of(BUNDLE) {
        return Ok(());
    } else if u32::from(rpt.size) == BUNDLE {
        "put a `nop` before this bundle"
    } else {
        "bundle the `rpt` with `fnop`, or put a `nop` before it"
    };
    Err(problem!("the body of `rpt` must start on an 8-byte boundary")
        .help(help)
        .at(rpt.origins[0]))
}
