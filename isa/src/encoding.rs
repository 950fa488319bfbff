//! Instructions as words. The encoder and the decoder both follow the forms in the table.

use crate::memory_map::INSTRUCTION;
use crate::{Arch, Bundle, Class, File, Instruction, MAX_OPERANDS, Opcode, Operand};
use crate::{Suffix, Written};
use ipujit_host::sync::LazyLock;

/// The bit that is set in both words of a bundle, and clear in a lone instruction.
pub(crate) const BUNDLED: u32 = 1 << 31;

/// The fixed bits of each one-word instruction of the exchange, and how many low bits are operands.
const EXCHANGE: [(u32, u32); 6] = [
    (0x40A0_0000, 19), // delay
    (0x40C0_0000, 19), // sans
    (0x6000_0000, 26), // delaypic
    (0x6400_0000, 26), // delayxpic
    (0x7000_0000, 27), // sendoff and sendpic
    (0x7800_0000, 27), // send
];
/// The least first word of `sendpicp`, which has two.
const LONG_EXCHANGE: u32 = 0xF000_0000;

/// One way in which a row is encoded.
#[derive(Debug)]
pub struct Form {
    /// The word when every field is zero.
    pub fixed: u32,
    /// The field of each operand, in source order.
    pub fields: &'static [Field],
}

impl Form {
    /// The bits that tell it from other forms: all but the fields and the bundle bit.
    pub fn mask(&self) -> u32 {
        self.fields.iter().fold(!BUNDLED, |mask, field| mask & !field.mask())
    }
}

/// The place of one operand in a word.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// What it holds, which is one kind of register, broadcast or number.
    pub class: Class,
    width: u8,
    /// The lowest bit of each nibble.
    nibbles: [u8; 8],
}

impl Field {
    /// The nibbles that have no place given follow on from the last that has.
    pub(crate) const fn new(class: Class, places: &[u8]) -> Field {
        let width = match class.range {
            Some((least, greatest)) => {
                greatest.abs_diff(least).ilog2() as u8 + 1 - if class.code { 2 } else { 0 }
            }
            None if class.top_bits => 12,
            None => 4,
        };
        let (mut nibbles, mut index) = ([0; 8], 0);
        while index < nibbles.len() {
            nibbles[index] =
                if index < places.len() { places[index] } else { nibbles[index - 1] + 4 };
            index += 1;
        }
        Field { class, width, nibbles }
    }

    /// How many bits it has.
    pub fn width(&self) -> u32 {
        self.width.into()
    }

    /// Its bits, in place.
    pub fn mask(&self) -> u32 {
        self.scatter(u32::MAX)
    }

    /// The shift of each nibble in the field's value, and in the word.
    fn shifts(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..self.width).step_by(4).zip(self.nibbles)
    }

    fn truncate(&self, value: u32) -> u32 {
        value & u32::MAX >> (32 - self.width)
    }

    fn scatter(&self, value: u32) -> u32 {
        let value = self.truncate(value);
        self.shifts().fold(0, |word, (from, to)| word | (value >> from & 0xF) << to)
    }

    fn gather(&self, word: u32) -> u32 {
        self.truncate(self.shifts().fold(0, |value, (to, from)| value | (word >> from & 0xF) << to))
    }

    fn encode(&self, operand: Operand) -> u32 {
        self.scatter(match operand {
            Operand::Registers(slot, _) | Operand::Broadcast(slot, _) => slot.index() as u32,
            Operand::Immediate(address) if self.class.code => address / INSTRUCTION,
            Operand::Immediate(bits) if self.class.top_bits => bits >> 20,
            Operand::Immediate(bits) => bits,
        })
    }

    fn decode(&self, word: u32) -> Written {
        let (class, value) = (&self.class, self.gather(word));
        let registers =
            |file, count, suffix| Written::Registers { file, first: value as u8, count, suffix };
        match (class.range, class.broadcasts) {
            (Some(_), _) if class.code => Written::Immediate((value * INSTRUCTION).into()),
            (Some((..0, _)), _) => {
                let unused = 32 - self.width;
                Written::Immediate(((value << unused).cast_signed() >> unused).into())
            }
            (Some(_), _) => Written::Immediate(value.into()),
            _ if class.top_bits => Written::Immediate((value << 20).into()),
            (_, &[part]) => registers(File::Aux, 1, Suffix::Broadcast(part)),
            _ if class.main > 0 => registers(File::Main, class.main, class.suffix),
            _ => registers(File::Aux, class.aux, class.suffix),
        }
    }
}

/// Why a word is not an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// No form has its fixed bits.
    #[error("no instruction has this encoding")]
    Unknown,
    /// A pair or quad does not start at a multiple of its length.
    #[error("it names a misaligned pair or quad of registers")]
    Registers,
    /// The instruction is newer than the architecture.
    #[error("it needs --arch {0}")]
    NeedsArch(Arch),
    /// It has the bundle bit, and makes no bundle with the next word.
    #[error("it is half of a bundle, and cannot issue with the next word")]
    Unpaired,
    /// The bytes end before it does.
    #[error("it is cut short")]
    Truncated,
}

/// What the decoder needs of a form.
struct Pattern {
    mask: u32,
    fixed: u32,
    opcode: Opcode,
    form: u8,
}

/// The bits that are fixed in every form.
fn major_opcode(word: u32) -> usize {
    (word & !BUNDLED) as usize >> 24
}

/// The forms of each major opcode.
static PATTERNS: LazyLock<[Vec<Pattern>; 128]> = LazyLock::new(|| {
    let mut patterns = [const { Vec::new() }; 128];
    for &opcode in Opcode::ALL {
        for (index, form) in (0..).zip(opcode.row().forms) {
            let pattern = Pattern { mask: form.mask(), fixed: form.fixed, opcode, form: index };
            patterns[major_opcode(form.fixed)].push(pattern);
        }
    }
    patterns
});

/// The word that some bytes start with.
#[inline]
pub(crate) fn first_word(bytes: &[u8]) -> Option<u32> {
    bytes.first_chunk().copied().map(u32::from_le_bytes)
}

impl Instruction {
    /// How it is encoded.
    pub fn form(&self) -> &'static Form {
        &self.opcode.row().forms[usize::from(self.form)]
    }

    /// Its word, when it is not in a bundle.
    pub fn encode(&self) -> u32 {
        if self.opcode == Opcode::LongExchange {
            return self.operands[0].immediate();
        }
        let Form { fixed, fields } = self.form();
        let fields = fields.iter().zip(self.operands());
        fields.fold(*fixed, |word, (field, operand)| word | field.encode(operand))
    }

    /// The instruction in a word, whether or not that has the bundle bit.
    pub fn decode(arch: Arch, word: u32) -> Result<Instruction, DecodeError> {
        let mut patterns = PATTERNS[major_opcode(word)].iter();
        let Some(&Pattern { opcode, form, .. }) = patterns.find(|it| word & it.mask == it.fixed)
        else {
            let is_exchange = EXCHANGE.iter().any(|&(fixed, free)| (word ^ fixed) >> free == 0);
            let exchange = is_exchange.then(|| Instruction::of_words(Opcode::Exchange, &[word]));
            return exchange.ok_or(DecodeError::Unknown);
        };
        let row = opcode.row();
        if arch < row.since {
            return Err(DecodeError::NeedsArch(row.since));
        }
        let mut written = [Written::Immediate(0); MAX_OPERANDS];
        for (written, field) in written.iter_mut().zip(row.forms[usize::from(form)].fields) {
            *written = field.decode(word);
        }
        Instruction::in_form(opcode, form, &written).ok_or(DecodeError::Registers)
    }

    /// An instruction of one of the rows that have no mnemonic.
    pub(crate) fn of_words(opcode: Opcode, words: &[u32]) -> Instruction {
        let written: Vec<_> = words.iter().map(|&word| Written::Immediate(word.into())).collect();
        Instruction::in_form(opcode, 0, &written).expect("those rows admit any word")
    }
}

impl Bundle {
    /// Its one or two words.
    pub fn words(&self) -> impl Iterator<Item = u32> {
        let bit = if self.instructions().count() == 2 { BUNDLED } else { 0 };
        let long = self.main().filter(|main| main.opcode == Opcode::LongExchange);
        let words = self.instructions().map(move |half| half.encode() | bit);
        words.chain(long.map(|main| main.operands[1].immediate()))
    }

    /// Writes its words over the first [`size`](Bundle::size) bytes.
    pub fn write_to(&self, bytes: &mut [u8]) {
        let (places, _) = bytes[..self.size() as usize].as_chunks_mut();
        for (place, word) in places.iter_mut().zip(self.words()) {
            *place = word.to_le_bytes();
        }
    }

    /// The bundle that some bytes start with.
    pub fn decode(arch: Arch, bytes: &[u8]) -> Result<Bundle, DecodeError> {
        let first = first_word(bytes).ok_or(DecodeError::Truncated)?;
        if first & BUNDLED == 0 {
            return Instruction::decode(arch, first).map(Bundle::solo);
        }
        let second = first_word(&bytes[INSTRUCTION as usize..]).ok_or(DecodeError::Truncated)?;
        if first >= LONG_EXCHANGE {
            return Ok(Bundle::solo(Instruction::of_words(Opcode::LongExchange, &[first, second])));
        }
        let main = Instruction::decode(arch, first)?;
        match Instruction::decode(arch, second) {
            Ok(aux) if second & BUNDLED != 0 => {
                Bundle::pair(main, aux).or(Err(DecodeError::Unpaired))
            }
            Err(newer @ DecodeError::NeedsArch(_)) => Err(newer),
            _ => Err(DecodeError::Unpaired),
        }
    }
}
