//! An instruction as it is written.

/// The part of a register that a broadcast repeats.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Part {
    /// `:B`.
    Word,
    /// `:BL`.
    Lower,
    /// `:BU`.
    Upper,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    /// A run of `$m` registers.
    M { first: u8, count: u8 },
    /// A run of `$a` registers.
    A { first: u8, count: u8 },
    /// One `$a` register, or half of it, in every lane.
    Broadcast(u8, Part),
    /// The number in the source, as a word.
    Immediate(u32),
}

impl Operand {
    /// The registers of the run, one by one.
    pub fn registers(self) -> impl Iterator<Item = Operand> {
        let count = match self {
            Operand::M { count, .. } | Operand::A { count, .. } => count,
            _ => 0,
        };
        (0..count).map(move |index| self.register(index))
    }

    /// One register of a run.
    pub fn register(self, index: u8) -> Operand {
        match self {
            Operand::M { first, .. } => Operand::M { first: first + index, count: 1 },
            Operand::A { first, .. } => Operand::A { first: first + index, count: 1 },
            _ => panic!("{self:?} is not a run of registers"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub mnemonic: &'static str,
    /// In source order.
    pub operands: Vec<Operand>,
}
