//! Operands as they are written, and as the table admits them.

use crate::Slot;
use std::fmt;

/// A register file.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum File {
    /// `$m0` to `$m15`.
    Main,
    /// `$a0` to `$a15`.
    Aux,
}

/// The part of a register that a broadcast copies to every lane.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Part {
    /// `:B`.
    Whole,
    /// `:BL`.
    Lower,
    /// `:BU`.
    Upper,
}

/// What follows a register in source.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Suffix {
    /// Nothing.
    None,
    /// `+=`.
    Step,
    /// `++`.
    Increment,
    /// `@`.
    Replace,
    /// `>>`.
    Shift,
    /// `:B`, `:BL` or `:BU`.
    Broadcast(Part),
}

impl fmt::Display for Suffix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Suffix::None => "",
            Suffix::Step => "+=",
            Suffix::Increment => "++",
            Suffix::Replace => "@",
            Suffix::Shift => ">>",
            Suffix::Broadcast(Part::Whole) => ":B",
            Suffix::Broadcast(Part::Lower) => ":BL",
            Suffix::Broadcast(Part::Upper) => ":BU",
        })
    }
}

/// An operand as the assembler read it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Written {
    /// The value of an expression. Code addresses count bytes.
    Immediate(i64),
    /// One register, or a run of them.
    Registers {
        /// The register file.
        file: File,
        /// The number of the first register.
        first: u8,
        /// How many registers.
        count: u8,
        /// What follows them.
        suffix: Suffix,
    },
}

/// An operand of an assembled instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    /// The first of a run of registers, and how many there are.
    Registers(Slot, u8),
    /// A register, or half of one, copied to every lane.
    Broadcast(Slot, Part),
    /// A constant, extended to 32 bits.
    Immediate(u32),
}

impl Operand {
    /// The constant in an operand that the table only admits as an immediate.
    #[inline(always)]
    pub const fn immediate(self) -> u32 {
        if let Operand::Immediate(bits) = self { bits } else { 0 }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Operand::Registers(slot, 1) => write!(f, "${slot}"),
            Operand::Registers(slot, count) => {
                write!(f, "${slot}:{}", slot.plus(count - 1).index() % 16)
            }
            Operand::Broadcast(slot, part) => write!(f, "${slot}{}", Suffix::Broadcast(part)),
            Operand::Immediate(bits) => match bits.cast_signed() {
                small @ -0x8000..256 => write!(f, "{small}"),
                _ => write!(f, "{bits:#x}"),
            },
        }
    }
}

/// The operands that may stand in one place of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Class {
    /// The length of the run of `$m` registers that is admitted, or 0.
    pub main: u8,
    /// The length of the run of `$a` registers that is admitted, or 0.
    pub aux: u8,
    /// The suffix that such a run must have.
    pub suffix: Suffix,
    /// The broadcasts of one `$a` register that are admitted.
    pub broadcasts: &'static [Part],
    /// The least and greatest immediate that is admitted, if any is.
    pub range: Option<(i32, i32)>,
    /// Whether an immediate with only its top 12 bits set is admitted too.
    pub top_bits: bool,
    /// Whether the immediate is the address of an instruction.
    pub code: bool,
}

impl Class {
    pub(crate) const NOTHING: Class = Class {
        main: 0,
        aux: 0,
        suffix: Suffix::None,
        broadcasts: &[],
        range: None,
        top_bits: false,
        code: false,
    };

    pub(crate) const fn between(least: i32, greatest: i32) -> Class {
        Class { range: Some((least, greatest)), ..Class::NOTHING }
    }

    pub(crate) const fn or(self, other: Class) -> Class {
        Class {
            main: self.main | other.main,
            aux: self.aux | other.aux,
            suffix: if matches!(self.suffix, Suffix::None) { other.suffix } else { self.suffix },
            broadcasts: match (self.broadcasts, other.broadcasts) {
                ([], only) | (only, []) => only,
                _ => &[Part::Lower, Part::Upper],
            },
            range: match (self.range, other.range) {
                (None, only) | (only, None) => only,
                // An unsigned form comes before a signed one.
                (Some((_, greatest)), Some((least, _))) => Some((least, greatest)),
            },
            top_bits: self.top_bits | other.top_bits,
            code: self.code | other.code,
        }
    }

    /// The assembled operand, if this class admits it.
    pub fn admit(&self, written: Written) -> Option<Operand> {
        match written {
            Written::Immediate(value) => {
                // 0xFFFFFFFF and -1 are the same word.
                let word = i32::try_from(value).or(u32::try_from(value).map(u32::cast_signed));
                let word = word.ok()?;
                let in_range = self.range.is_some_and(|(min, max)| (min..=max).contains(&word));
                let fits = in_range || self.top_bits && word & 0xF_FFFF == 0;
                (fits && !(self.code && word % 4 != 0))
                    .then_some(Operand::Immediate(word.cast_unsigned()))
            }
            Written::Registers { first, count, .. } if first >= 16 || count == 0 => None,
            Written::Registers { file, first, count, suffix: Suffix::Broadcast(part) } => {
                (file == File::Aux && count == 1 && self.broadcasts.contains(&part))
                    .then_some(Operand::Broadcast(Slot::a(first), part))
            }
            Written::Registers { file, first, count, suffix } => {
                let (wanted, slot) = match file {
                    File::Main => (self.main, Slot::m(first)),
                    File::Aux => (self.aux, Slot::a(first)),
                };
                (count == wanted && first.is_multiple_of(count) && suffix == self.suffix)
                    .then_some(Operand::Registers(slot, count))
            }
        }
    }

    /// The alternatives in words, for error messages.
    pub(crate) fn alternatives(&self) -> Vec<String> {
        let mut all = Vec::new();
        for (count, file) in [(self.main, 'm'), (self.aux, 'a')] {
            let run = match count {
                0 => continue,
                1 => format!("an ${file} register"),
                2 => format!("an aligned ${file} register pair"),
                _ => format!("an aligned ${file} register quad"),
            };
            all.push(match self.suffix {
                Suffix::None => run,
                suffix => format!("{run} followed by `{suffix}`"),
            });
        }
        let broadcasts = self.broadcasts.iter();
        all.extend(broadcasts.map(|&part| format!("`$aN{}`", Suffix::Broadcast(part))));
        match self.range {
            Some(_) if self.code => all.push("a code address".into()),
            Some((min, max)) => all.push(format!("a number from {min} to {max}")),
            None => {}
        }
        if self.top_bits {
            all.push("a number whose low 20 bits are zero".into());
        }
        all
    }
}
