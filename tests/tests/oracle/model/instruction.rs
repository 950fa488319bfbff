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

impl Instruction {
    /// Whether it is [`float`](super::float)'s.
    pub fn is_float(&self) -> bool {
        self.mnemonic.starts_with('f') || self.mnemonic.starts_with("urand")
    }

    pub fn is_load_or_store(&self) -> bool {
        self.mnemonic.starts_with("ld") || self.mnemonic.starts_with("st")
    }

    /// Whether it is of the control or the system class, which the body of `rpt` cannot hold.
    pub fn is_control_or_system(&self) -> bool {
        let name = self.mnemonic;
        ["br", "exit", "run"].iter().any(|prefix| name.starts_with(prefix))
            || matches!(name, "call" | "rpt" | "get" | "put" | "uget" | "uput" | "trap" | "sync")
    }

    pub fn names_aux_registers(&self) -> bool {
        self.operands.iter().any(|it| matches!(it, Operand::A { .. } | Operand::Broadcast(..)))
    }

    /// Whether it issues on the aux pipeline.
    pub fn is_aux(&self) -> bool {
        self.names_aux_registers() && !self.is_load_or_store() && self.mnemonic != "atom"
    }

    pub fn needs_worker(&self) -> bool {
        self.names_aux_registers()
            || self.mnemonic.starts_with("exit")
            || matches!(self.mnemonic, "rpt" | "tapack")
    }

    pub fn needs_supervisor(&self) -> bool {
        matches!(self.mnemonic, "run" | "runall" | "sync" | "ld64putcs" | "ld128putcs")
    }
}

/// What issues together: one instruction, or a bundle.
#[derive(Clone, Debug)]
pub enum Group {
    Solo(Instruction),
    Bundle { main: Instruction, aux: Instruction },
}

impl Group {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        match self {
            Group::Solo(only) => [Some(only), None],
            Group::Bundle { main, aux } => [Some(main), Some(aux)],
        }
        .into_iter()
        .flatten()
    }

    /// In bytes.
    pub fn size(&self) -> u32 {
        if let Group::Solo(_) = self { 4 } else { 8 }
    }
}
