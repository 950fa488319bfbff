//! Assembled instructions and bundles.

use crate::memory_map::INSTRUCTION;
use crate::{Arch, Argument, Issue, Opcode, Operand, Role, Row, Slot, SlotSet, Written};
use ipujit_host::sync::LazyLock;
use std::collections::HashMap;
use std::fmt;

/// The most operands that an instruction has.
pub const MAX_OPERANDS: usize = 5;

pub(crate) type Operands = [Argument; MAX_OPERANDS];

/// A row of the table with operands that it admits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Instruction {
    pub(crate) opcode: Opcode,
    /// The index of its encoding among the row's.
    pub(crate) form: u8,
    pub(crate) operands: Operands,
}

/// Why written operands make no instruction, or two instructions no bundle.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum FormError {
    /// No row has this mnemonic.
    #[error("unknown instruction")]
    UnknownMnemonic,
    /// The number of operands is wrong.
    #[error("expected {expected} operands, found {found}")]
    OperandCount {
        /// What the table has.
        expected: usize,
        /// What was written.
        found: usize,
    },
    /// One operand is not admitted.
    #[error("operand {} must be {expected}", index + 1)]
    Operand {
        /// Which operand, from 0.
        index: usize,
        /// What is admitted there.
        expected: String,
    },
    /// The instruction is newer than the architecture.
    #[error("this form of the instruction needs --arch {0}")]
    NeedsArch(Arch),
    /// The instruction issues alone.
    #[error("`{0}` cannot be part of a bundle")]
    Solo(&'static str),
    /// The halves are not one main and one aux instruction, in that order.
    #[error("a bundle is a main instruction and then an aux instruction")]
    Pipelines,
    /// Both halves write one register.
    #[error("both halves of the bundle write ${0}")]
    Clash(Slot),
}

static BY_MNEMONIC: LazyLock<HashMap<&str, Vec<Opcode>>> = LazyLock::new(|| {
    let mut rows = HashMap::<_, Vec<_>>::new();
    for &opcode in Opcode::ALL {
        rows.entry(opcode.row().mnemonic).or_default().push(opcode);
    }
    rows
});

impl Instruction {
    /// Finds the row that has this mnemonic and admits these operands.
    pub fn assemble(arch: Arch, mnemonic: &str, written: &[Written]) -> Result<Self, FormError> {
        let rows = BY_MNEMONIC.get(mnemonic).ok_or(FormError::UnknownMnemonic)?;
        let fitting = || rows.iter().filter(|opcode| opcode.row().operands.len() == written.len());
        let admit = |&opcode: &Opcode| {
            let mut forms = 0..opcode.row().forms.len() as u8;
            forms.find_map(|form| Instruction::in_form(opcode, form, written))
        };
        if let Some(instruction) = fitting().find_map(admit) {
            let since = instruction.opcode.row().since;
            return if arch < since { Err(FormError::NeedsArch(since)) } else { Ok(instruction) };
        }
        // The rows that matched furthest say best what was meant.
        let refused = |row: &Row| {
            row.operands.iter().zip(written).position(|(class, &it)| class.admit(it).is_none())
        };
        let fitting = || fitting().map(|opcode| opcode.row());
        let Some(index) = fitting().filter_map(refused).max() else {
            let expected = rows[0].row().operands.len();
            return Err(FormError::OperandCount { expected, found: written.len() });
        };
        let mut expected = Vec::new();
        for row in fitting().filter(|row| refused(row) == Some(index)) {
            let mut new = row.operands[index].alternatives();
            new.retain(|alternative| !expected.contains(alternative));
            expected.append(&mut new);
        }
        Err(FormError::Operand { index, expected: expected.join(" or ") })
    }

    /// The instruction, if this form of the row admits the operands.
    pub(crate) fn in_form(opcode: Opcode, form: u8, written: &[Written]) -> Option<Instruction> {
        let mut operands = [Argument::constant(0); MAX_OPERANDS];
        let fields = opcode.row().forms[usize::from(form)].fields;
        for ((operand, field), &written) in operands.iter_mut().zip(fields).zip(written) {
            *operand = field.class.admit(written)?.into();
        }
        Some(Instruction { opcode, form, operands })
    }

    /// The same instruction in the form that has a signed immediate, if there is one that admits it.
    pub fn with_signed_immediate(self) -> Instruction {
        // A signed form comes right after its unsigned one.
        let form = self.form + 1;
        let Some(next) = self.opcode.row().forms.get(usize::from(form)) else { return self };
        let fits = next.fields.iter().zip(self.operands()).any(|(field, operand)| {
            matches!((field.class.range, operand), (Some((..0, greatest)), Operand::Immediate(bits))
                if bits <= greatest.cast_unsigned())
        });
        if fits { Instruction { form, ..self } } else { self }
    }

    /// The instruction's row.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The operands, in source order.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.operands[..self.opcode.row().operands.len()].iter().map(|&argument| argument.into())
    }

    /// The index of each operand that is a run of aux registers, and those registers.
    fn aux_registers(&self) -> impl Iterator<Item = (usize, SlotSet)> {
        self.operands().enumerate().filter_map(|(index, operand)| match operand {
            Operand::Registers(first, count) if first >= Slot::a(0) => {
                let mut run = SlotSet::default();
                (0..count).for_each(|offset| run.insert(first.plus(offset)));
                Some((index, run))
            }
            _ => None,
        })
    }

    /// Whether a run of aux registers is a destination, even if they have no storage.
    fn writes(mut self, index: usize) -> bool {
        self.operands.iter_mut().for_each(|argument| argument.target = Slot::SINK);
        self.operands[index].target = Slot::a(0);
        let writes = Bundle::solo(self).effects(0).writes;
        (0..4).any(|offset| writes.contains(Slot::a(offset)))
    }

    /// A register that is two of its destinations, even if that has no storage.
    pub(crate) fn repeated_destination(mut self) -> Option<Slot> {
        self.operands.iter_mut().for_each(|argument| argument.target = argument.source);
        Bundle::solo(self).effects(0).written_twice
    }

    /// Whether it uses what only a worker has: aux registers, packed addresses or `rpt`.
    fn needs_worker(&self) -> bool {
        matches!(self.opcode, Opcode::Rpt | Opcode::Tapack) || self.aux_registers().next().is_some()
    }

    /// Whether this is `nop` or `fnop`.
    #[inline]
    pub fn is_nop(&self) -> bool {
        matches!(self.opcode, Opcode::Setzi | Opcode::SetziAux)
            && self.operands[0].target == Slot::SINK
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = self.opcode.row();
        match self.operands.map(Operand::from) {
            [Operand::Registers(slot, _), Operand::Immediate(0), ..] if self.is_nop() => {
                if slot == Slot::m(14) {
                    return f.write_str("nop");
                } else if slot == Slot::a(13) {
                    return f.write_str("fnop");
                }
            }
            _ => {}
        }
        f.write_str(row.mnemonic)?;
        if self.opcode as usize >= Opcode::ALL.len() {
            let words = self.operands().map(|word| format!("{:#010x}", word.immediate()));
            return write!(f, " {}", words.collect::<Vec<_>>().join(", "));
        }
        for (index, (operand, class)) in self.operands().zip(row.operands).enumerate() {
            write!(f, "{}{operand}{}", if index == 0 { " " } else { ", " }, class.suffix)?;
        }
        Ok(())
    }
}

/// What issues together: one instruction, or a main and an aux instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Bundle {
    main: Option<Instruction>,
    aux: Option<Instruction>,
}

impl Bundle {
    /// An instruction on its own.
    pub fn solo(instruction: Instruction) -> Bundle {
        match instruction.opcode.row().issue {
            Issue::Aux => Bundle { main: None, aux: Some(instruction) },
            _ => Bundle { main: Some(instruction), aux: None },
        }
    }

    /// `{main; aux}`.
    pub fn pair(main: Instruction, aux: Instruction) -> Result<Bundle, FormError> {
        let rows = [main, aux].map(|half| half.opcode.row());
        let alone = rows.iter().find(|row| matches!(row.issue, Issue::Exit | Issue::Supervisor));
        if let Some(row) = alone {
            return Err(FormError::Solo(row.mnemonic));
        }
        if rows[0].issue == Issue::Aux || rows[1].issue != Issue::Aux {
            return Err(FormError::Pipelines);
        }
        for (in_main, ours) in main.aux_registers() {
            for (in_aux, theirs) in aux.aux_registers() {
                if let Some(slot) = (ours & theirs).iter().next()
                    && main.writes(in_main)
                    && aux.writes(in_aux)
                {
                    return Err(FormError::Clash(slot));
                }
            }
        }
        Ok(Bundle { main: Some(main), aux: Some(aux) })
    }

    /// The half for the main pipeline.
    pub fn main(&self) -> Option<&Instruction> {
        self.main.as_ref()
    }

    /// The half for the aux pipeline.
    pub fn aux(&self) -> Option<&Instruction> {
        self.aux.as_ref()
    }

    /// The instructions, main first.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.main.iter().chain(&self.aux)
    }

    /// The size in bytes.
    pub fn size(&self) -> u32 {
        match &self.main {
            Some(main) if self.aux.is_some() || main.opcode == Opcode::LongExchange => {
                2 * INSTRUCTION
            }
            _ => INSTRUCTION,
        }
    }

    /// The only kind of context that can execute this, if there is only one.
    pub fn role(&self) -> Option<Role> {
        self.instructions().find_map(|half| match half.opcode.row().issue {
            Issue::Aux | Issue::Exit => Some(Role::Worker),
            Issue::Supervisor => Some(Role::Supervisor),
            Issue::Main | Issue::Control => half.needs_worker().then_some(Role::Worker),
        })
    }
}

impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.main, &self.aux) {
            (Some(main), Some(aux)) => write!(f, "{{ {main}; {aux} }}"),
            _ => self.instructions().try_for_each(|half| half.fmt(f)),
        }
    }
}
