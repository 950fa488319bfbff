//! The instructions of a kernel, read back from its bytes.

use crate::fused::literal_text;
use iced_x86::{
    Code, Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, OpKind, Register,
};
use std::collections::BTreeSet;

/// A line for each instruction and label of the kernel that starts this code. It shows no address,
/// so it is the same in every process.
pub fn disassemble(code: &[u8]) -> Vec<String> {
    let (mut instructions, mut targets) = (Vec::new(), BTreeSet::new());
    for instruction in Decoder::new(64, code, DecoderOptions::NONE) {
        instructions.push(instruction);
        targets.extend(target(&instruction));
        // Padding and literals follow the return that nothing jumps past.
        if instruction.code() == Code::Retnq && targets.last() < Some(&instruction.next_ip()) {
            break;
        }
    }
    let label = |address| format!("L{}", targets.range(..address).count());

    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);

    let mut lines = Vec::new();
    for instruction in instructions {
        if targets.contains(&instruction.ip()) {
            lines.push(format!("{}:", label(instruction.ip())));
        }
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        let last_operand = if let Some(address) = target(&instruction) {
            Some(label(address))
        } else if instruction.is_ip_rel_memory_operand() {
            let bytes = if instruction.op0_register() >= Register::ZMM0 { 64 } else { 32 };
            Some(literal_text(&code[instruction.ip_rel_memory_address() as usize..][..bytes]))
        } else {
            (instruction.code() == Code::Mov_r64_imm64).then(|| "masks".to_owned())
        };
        if let Some((operand, (start, _))) = last_operand.zip(text.rsplit_once(' ')) {
            text = format!("{start} {operand}");
        }
        lines.push(format!("    {text}"));
    }
    lines
}

fn target(instruction: &Instruction) -> Option<u64> {
    (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch64())
}
