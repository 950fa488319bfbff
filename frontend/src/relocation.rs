//! The ways in which a value that waits for the linker is written into a section.

use crate::object::{Value, store};
use crate::problem::{Result, bail, problem};
use crate::source_map::Origin;
use ipujit_isa::memory_map::{BASE, INSTRUCTION};
use ipujit_isa::{
    Arch, File, FormError, Instruction, MAX_OPERANDS, Opcode, Operand, Slot, Suffix, Written,
};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u32,
    pub kind: Kind,
    pub value: Value,
    pub origin: Origin,
}

/// Source may say more than an object file can: any expression, in any operand, of either sign.
#[derive(Clone, Copy)]
pub enum Kind {
    /// One of the vendor's.
    Packed(Packing),
    /// Data of this many bytes, signed or unsigned.
    Integer(u8),
    /// An immediate whose value chooses the form of its instruction. An object file has `packing`
    /// in its place.
    Operand { index: u8, packing: Option<Packing> },
}

/// A relocation of the vendor's ELF files. It takes `base` from the value, shifts that right, and
/// writes it into the bits of `mask`. No bit may be lost, and the other bits stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packing {
    number: u8,
    base: u32,
    shift: u8,
    mask: u64,
}

const fn packing(number: u8, bits: u32, shift: u8) -> Packing {
    Packing { number, base: 0, shift, mask: u64::MAX >> (64 - bits) }
}

const BITS_8: Packing = packing(1, 8, 0);
const BITS_16: Packing = packing(2, 16, 0);
const BITS_20: Packing = packing(3, 20, 0);
const BITS_32: Packing = packing(4, 32, 0);
const BITS_64: Packing = packing(5, 64, 0);
pub const RELATIVE_WORDS_16: Packing = Packing { base: BASE, ..packing(6, 16, 2) };
pub const WORDS_18: Packing = packing(7, 18, 2);
pub const WORDS_19: Packing = packing(8, 19, 2);
const RUN: Packing = Packing { number: 9, mask: 0xF_0FFF, ..RELATIVE_WORDS_16 };

const PACKINGS: [Packing; 13] = [
    BITS_8,
    BITS_16,
    BITS_20,
    BITS_32,
    BITS_64,
    RELATIVE_WORDS_16,
    WORDS_18,
    WORDS_19,
    RUN,
    packing(14, 16, 3),
    packing(15, 16, 4),
    packing(16, 16, 5),
    packing(17, 21, 0),
];

impl Packing {
    fn size(self) -> usize {
        (self.mask.ilog2() as usize / 8 + 1).next_power_of_two()
    }

    fn apply(self, bytes: &mut [u8], value: i64) -> Result<()> {
        let (bits, step) = (self.mask.count_ones(), 1 << self.shift);
        let distance = value.wrapping_sub(self.base.into()).cast_unsigned();
        if !distance.is_multiple_of(step) {
            bail!("the value here must be a multiple of {step}, and it is {value:#x}");
        }
        let field = distance >> self.shift;
        if field.unbounded_shr(bits) != 0 {
            let (least, greatest) = (self.base, u64::from(self.base) + ((1 << bits) - 1) * step);
            bail!("the value here must be from {least} to {greatest}, and it is {value}");
        }
        let spread = if self == RUN { field & 0xFFF | field >> 12 << 16 } else { field };
        let changes = spread.to_le_bytes().into_iter().zip(self.mask.to_le_bytes());
        for (byte, (new, mask)) in bytes[..self.size()].iter_mut().zip(changes) {
            *byte = *byte & !mask | new;
        }
        Ok(())
    }
}

impl Kind {
    /// The kind that has this number in an ELF file.
    pub fn numbered(number: u32) -> Option<Kind> {
        PACKINGS.into_iter().find(|packing| u32::from(packing.number) == number).map(Kind::Packed)
    }

    /// The kind for an immediate operand.
    pub fn of_operand(instruction: &Instruction, index: usize) -> Kind {
        let field = &instruction.form().fields[index];
        let packing =
            [BITS_8, BITS_16, BITS_20].into_iter().find(|it| it.mask == field.mask().into());
        match packing {
            _ if field.class.code => Kind::Packed(WORDS_19),
            _ if instruction.opcode() == Opcode::Run => Kind::Packed(RUN),
            Some(BITS_20) => Kind::Packed(BITS_20),
            _ => Kind::Operand { index: index as u8, packing },
        }
    }

    /// What an object's relocation means in this instruction. The vendor's are all unsigned, so one
    /// that fills a signed field has to be checked as that operand.
    pub fn within(self, instruction: &Instruction) -> Kind {
        let Kind::Packed(packing @ (BITS_8 | BITS_16)) = self else { return self };
        let signed = instruction.form().fields.iter().position(|field| {
            matches!(field.class.range, Some((..0, _))) && packing.mask == field.mask().into()
        });
        signed.map_or(self, |index| Kind::of_operand(instruction, index))
    }

    /// What stands for it in an ELF file.
    fn packing(self) -> Option<Packing> {
        match self {
            Kind::Packed(packing) => Some(packing),
            Kind::Integer(width) => {
                [BITS_8, BITS_16, BITS_32, BITS_64].into_iter().find(|it| it.size() == width.into())
            }
            Kind::Operand { packing, .. } => packing,
        }
    }

    /// Its number in an ELF file.
    pub fn number(self) -> Option<u32> {
        self.packing().map(|packing| packing.number.into())
    }

    /// Whether it writes a value as it is, into a field that has room for `other`.
    pub fn has_room_for(self, other: Packing) -> bool {
        self.packing().is_some_and(|own| own.shift == 0 && other.mask & !own.mask == 0)
    }

    /// Whether it leaves too little of a word for an instruction.
    pub fn fills_a_word(self) -> bool {
        self.packing().is_some_and(|packing| packing.mask >= u32::MAX.into())
    }

    /// The bytes that it spans.
    pub fn size(self) -> usize {
        match self {
            Kind::Packed(packing) => packing.size(),
            Kind::Integer(width) => width.into(),
            Kind::Operand { .. } => INSTRUCTION as usize,
        }
    }

    /// Writes a value at the start of `bytes`, or else leaves them as they are.
    pub fn apply(self, bytes: &mut [u8], value: i64) -> Result<()> {
        let bytes = &mut bytes[..self.size()];
        match self {
            Kind::Packed(packing) => packing.apply(bytes, value),
            Kind::Integer(_) => store(bytes, value),
            Kind::Operand { index, .. } => {
                const BUNDLED: u32 = 1 << 31;
                let word = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
                let word = with_operand(word, index.into(), value)?.encode() | word & BUNDLED;
                bytes.copy_from_slice(&word.to_le_bytes());
                Ok(())
            }
        }
    }
}

/// The instruction in a word, with another value for one of its immediates.
fn with_operand(word: u32, index: usize, value: i64) -> Result<Instruction> {
    // The assembler has checked the architecture, and this one has every form.
    let arch = Arch::Ipu21;
    let old = Instruction::decode(arch, word).map_err(|error| problem!("{error}"))?;
    let row = old.opcode().row();
    let registers = |slot: Slot, count, suffix| {
        let file = if slot < Slot::a(0) { File::Main } else { File::Aux };
        Written::Registers { file, first: slot.index() as u8 % 16, count, suffix }
    };
    let as_written = old.operands().zip(row.operands).map(|(operand, class)| match operand {
        Operand::Registers(slot, count) => registers(slot, count, class.suffix),
        Operand::Broadcast(slot, part) => registers(slot, 1, Suffix::Broadcast(part)),
        Operand::Immediate(bits) => Written::Immediate(bits.into()),
    });
    let mut written: SmallVec<[Written; MAX_OPERANDS]> = as_written.collect();
    let Some(operand) = written.get_mut(index) else {
        bail!("another relocation has written over this instruction");
    };
    *operand = Written::Immediate(value);
    let mnemonic = row.mnemonic;
    match Instruction::assemble(arch, mnemonic, &written) {
        Ok(new) if old == old.with_signed_immediate() => Ok(new.with_signed_immediate()),
        Ok(new) => Ok(new),
        Err(FormError::Operand { expected, .. }) => {
            bail!("`{mnemonic}` needs {expected} here, and the value is {value}")
        }
        Err(error) => bail!("`{mnemonic}`: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_that_has_been_written_over_is_an_error() {
        let exit_with_one_operand = 0x43F0_4000_u32;
        let mut bytes = exit_with_one_operand.to_le_bytes();
        let outcome = Kind::Operand { index: 2, packing: Some(BITS_16) }.apply(&mut bytes, 1);
        assert!(outcome.unwrap_err().message.contains("written over this instruction"));
    }
}
