//! Random instructions, and their source.

use crate::model::{Instruction, Operand, Part, float};
use fastrand::Rng;
use ipujit_isa::{Class, Row, Suffix};

/// Picks registers from a few, now and then, so that operands often share them.
pub struct Registers {
    /// Most registers are numbered below this.
    few: u8,
}

impl Registers {
    pub fn new(rng: &mut Rng) -> Registers {
        Registers { few: if rng.u8(..4) == 0 { 4 } else { 16 } }
    }

    /// The first of a run in a file that has storage for this many.
    fn first(&self, rng: &mut Rng, populated: u8, count: u8) -> u8 {
        let number = match rng.u8(..12) {
            0 => 15,
            1 => rng.u8(populated..16),
            _ => rng.u8(..populated.min(self.few)),
        };
        number / count * count
    }

    pub fn m(&self, rng: &mut Rng, count: u8) -> Operand {
        Operand::M { first: self.first(rng, crate::model::M_REGISTERS, count), count }
    }

    pub fn a(&self, rng: &mut Rng, count: u8) -> Operand {
        Operand::A { first: self.first(rng, crate::model::A_REGISTERS, count), count }
    }

    fn broadcast(&self, rng: &mut Rng, part: ipujit_isa::Part) -> Operand {
        let part = match part {
            ipujit_isa::Part::Whole => Part::Word,
            ipujit_isa::Part::Lower => Part::Lower,
            ipujit_isa::Part::Upper => Part::Upper,
        };
        Operand::Broadcast(self.first(rng, crate::model::A_REGISTERS, 1), part)
    }
}

fn immediate(rng: &mut Rng, mnemonic: &'static str, (least, greatest): (i32, i32)) -> u32 {
    let telling = float::immediate(rng, mnemonic).map(u32::cast_signed);
    let value = telling.unwrap_or_else(|| match rng.u8(..8) {
        0 => least,
        1 => greatest,
        2..=4 => rng.i32(least..=greatest),
        _ => rng.i32(least.max(-4)..=greatest.min(65)),
    });
    value.clamp(least, greatest).cast_unsigned()
}

/// Any of the forms of a class, each as likely as the others.
fn operand(rng: &mut Rng, registers: &Registers, mnemonic: &'static str, class: &Class) -> Operand {
    loop {
        return match rng.u8(..5) {
            0 if class.main > 0 => registers.m(rng, class.main),
            1 if class.aux > 0 => registers.a(rng, class.aux),
            2 if let Some(&part) = rng.choice(class.broadcasts) => registers.broadcast(rng, part),
            3 if class.top_bits => Operand::Immediate(rng.u32(..) << 20),
            4 if let Some(range) = class.range => {
                Operand::Immediate(immediate(rng, mnemonic, range))
            }
            _ => continue,
        };
    }
}

pub fn instruction(rng: &mut Rng, registers: &Registers, row: &Row) -> Instruction {
    let operands = row.operands.iter().map(|class| operand(rng, registers, row.mnemonic, class));
    Instruction { mnemonic: row.mnemonic, operands: operands.collect() }
}

/// An instruction as source. A branch's target counts bytes from the label `start`.
pub fn text(instruction: &Instruction) -> String {
    let Instruction { mnemonic, operands } = instruction;
    let rows = ipujit_isa::Opcode::ALL.iter().map(|opcode| opcode.row());
    let classes = rows.filter(|row| row.mnemonic == *mnemonic).map(|row| row.operands).next();
    let run = |file, first: u8, count: u8, suffix: Suffix| match count {
        1 => format!("${file}{first}{suffix}"),
        _ => format!("${file}{first}:{}{suffix}", first + count - 1),
    };
    let one = |(&operand, class): (&Operand, &Class)| match operand {
        Operand::M { first, count } => run('m', first, count, class.suffix),
        Operand::A { first, count } => run('a', first, count, class.suffix),
        Operand::Broadcast(number, Part::Word) => format!("$a{number}:B"),
        Operand::Broadcast(number, Part::Lower) => format!("$a{number}:BL"),
        Operand::Broadcast(number, Part::Upper) => format!("$a{number}:BU"),
        Operand::Immediate(offset) if class.code => format!("start + {}", offset.cast_signed()),
        Operand::Immediate(word) => match word.cast_signed() {
            small @ -0x8000..0x100 => small.to_string(),
            _ => format!("{word:#x}"),
        },
    };
    let operands = operands.iter().zip(classes.expect("the mnemonic is in the table"));
    format!("{mnemonic} {}", operands.map(one).collect::<Vec<_>>().join(", "))
}
