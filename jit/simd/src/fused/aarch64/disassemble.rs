//! The instructions of a kernel, read back from its bytes.

use super::assembler::RETURN;
use crate::fused::literal_text;
use std::collections::BTreeSet;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand};

/// A line for each instruction and label of the kernel that starts this code. It shows no address,
/// so it is the same in every process.
pub fn disassemble(code: &[u8]) -> Vec<String> {
    let (mut instructions, mut targets) = (Vec::new(), BTreeSet::new());
    for (word, at) in code.as_chunks().0.iter().zip((0..).step_by(4)) {
        let instruction = InstDecoder::default().decode(&mut U8Reader::new(word));
        let instruction = instruction.expect("the emitter writes only instructions");
        instructions.push((at, instruction));
        targets.extend(target(at, &instruction).filter(|_| instruction.opcode != Opcode::LDR));
        // Padding and literals follow the return that nothing jumps past.
        if u32::from_le_bytes(*word) == RETURN && targets.last() <= Some(&at) {
            break;
        }
    }
    let label = |address| format!("L{}", targets.range(..address).count());

    let mut lines = Vec::new();
    for (at, instruction) in instructions {
        if targets.contains(&at) {
            lines.push(format!("{}:", label(at)));
        }
        let mut text = instruction.to_string();
        if let Some((address, (start, _))) = target(at, &instruction).zip(text.rsplit_once(' ')) {
            text = match instruction.opcode {
                Opcode::LDR => format!("{start} {}", literal_text(&code[address..][..16])),
                _ => format!("{start} {}", label(address)),
            };
        }
        lines.push(format!("    {text}"));
    }
    lines
}

/// What a branch or the load of a literal refers to.
fn target(at: usize, instruction: &Instruction) -> Option<usize> {
    instruction.operands.iter().find_map(|operand| match *operand {
        Operand::PCOffset(distance) => at.checked_add_signed(distance as isize),
        _ => None,
    })
}
