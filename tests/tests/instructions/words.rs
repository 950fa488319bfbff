//! Checks that each form, once decoded and printed, assembles to its word again.

use fastrand::Rng;
use ipujit::memory_map::BASE;
use ipujit::{Assembler, Module, Tile};
use ipujit_isa::{Arch, Bundle, Form, Instruction, Opcode, Role};
use libtest_mimic::Failed;

const SAMPLES: usize = 12;

/// An instruction of this form that no earlier form of its row could hold.
fn sample(rng: &mut Rng, opcode: Opcode, form: &Form) -> Instruction {
    loop {
        let mut word = form.fixed | rng.u32(..) >> 1 & !form.mask();
        for field in form.fields.iter().filter(|field| field.width() >= 12) {
            let is_signed = field.class.range.is_some_and(|(least, _)| least < 0);
            if is_signed || field.class.top_bits {
                word |= 1 << field.mask().ilog2();
            } else if field.class.code {
                word &= !field.mask() | 0x7_FFFF;
            }
        }
        // A `rpt` gets a body of one bundle.
        word &= if opcode == Opcode::Rpt { !0xFF } else { !0 };
        if let Ok(instruction) = Instruction::decode(Arch::Ipu21, word) {
            return instruction;
        }
    }
}

pub fn check() -> Result<(), Failed> {
    let (rng, mut source, mut expected) = (&mut Rng::with_seed(1), String::new(), Vec::new());
    for &opcode in Opcode::ALL {
        for form in opcode.row().forms.iter().flat_map(|form| [form; SAMPLES]) {
            let instruction = sample(rng, opcode, form);
            let mut text = instruction.to_string();
            // It prints as an address, and a bare number in source counts words.
            if form.fields.iter().any(|field| field.class.code) {
                text += " / 4";
            }
            let is_supervisor = Bundle::solo(instruction).role() == Some(Role::Supervisor);
            let role = if is_supervisor { ".supervisor" } else { ".worker" };
            source += &format!("{role}\n.align 8\nnop\n{text}\n.worker\n{{ nop; fnop }}\n");
            expected.push(instruction);
        }
    }
    let module = Module::new(Assembler::new().arch(Arch::Ipu21).text("all.S", source).assemble()?);
    let words = Tile::new(&module).read_values::<u32>(BASE, 4 * expected.len())?;
    for (words, instruction) in words.chunks(4).zip(expected) {
        if words[1] != instruction.encode() {
            let (found, wanted) = (words[1], instruction.encode());
            return Err(format!("`{instruction}` gives {found:#x}, and not {wanted:#x}").into());
        }
    }
    Ok(())
}
