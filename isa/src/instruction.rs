//! Assembled instructions and bundles.

use crate::memory_map::INSTRUCTION;
use crate::{Arch, Argument, Issue, Opcode, Operand, Role, Slot, SlotSet, Written};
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
        let attempts = || {
            let rows = rows.iter().filter(|opcode| opcode.row().operands.len() == written.len());
            rows.map(|&opcode| (opcode.row(), Instruction::admit(opcode, written)))
        };
        if let Some((row, Ok(instruction))) = attempts().find(|attempt| attempt.1.is_ok()) {
            return if arch < row.since {
                Err(FormError::NeedsArch(row.since))
            } else {
                Ok(instruction)
            };
        }
        // The rows that matched furthest say best what was meant.
        let Some(index) = attempts().filter_map(|attempt| attempt.1.err()).max() else {
            let expected = rows[0].row().operands.len();
            return Err(FormError::OperandCount { expected, found: written.len() });
        };
        let mut expected = Vec::new();
        for (row, _) in attempts().filter(|attempt| attempt.1 == Err(index)) {
            let mut new = row.operands[index].alternatives();
            new.retain(|alternative| !expected.contains(alternative));
            expected.append(&mut new);
        }
        Err(FormError::Operand { index, expected: expected.join(" or ") })
    }

    /// Fails with the index of the first operand that the row does not admit.
    fn admit(opcode: Opcode, written: &[Written]) -> Result<Instruction, usize> {
        let mut operands = [Argument::constant(0); MAX_OPERANDS];
        for (index, (class, &written)) in opcode.row().operands.iter().zip(written).enumerate() {
            operands[index] = class.admit(written).ok_or(index)?.into();
        }
        Ok(Instruction { opcode, operands })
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
        if self.main.is_some() && self.aux.is_some() { 2 * INSTRUCTION } else { INSTRUCTION }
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
