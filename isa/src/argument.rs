//! Operands as meanings see them, decoded so that using one takes no branch on its kind.

use crate::{Class, Operand, Part, Slot};

/// The value is the register's bits OR the constant; one or the other is zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Argument {
    pub(crate) source: Slot,
    /// The same register, or [`Slot::SINK`] if that is read-only.
    pub(crate) target: Slot,
    /// How many registers: 0 for a constant.
    count: u8,
    pub(crate) broadcast: Option<Part>,
    constant: u32,
}

/// What an operand may be, other than registers.
#[derive(Clone, Copy)]
pub(crate) struct Kinds {
    broadcast: bool,
    constant: bool,
}

impl Kinds {
    pub const fn of(class: &Class) -> Kinds {
        let constant = class.range.is_some() || class.top_bits;
        Kinds { broadcast: !class.broadcasts.is_empty(), constant }
    }
}

impl Argument {
    pub(crate) const fn constant(bits: u32) -> Argument {
        Argument { constant: bits, ..Argument::registers(Slot::a(14), 0) }
    }

    pub(crate) const fn broadcast(slot: Slot, part: Part) -> Argument {
        Argument { broadcast: Some(part), ..Argument::registers(slot, 1) }
    }

    const fn registers(first: Slot, count: u8) -> Argument {
        // Runs are aligned, so all their registers are writable or none is.
        let target = if first.is_writable() { first } else { Slot::SINK };
        Argument { source: first, target, count, broadcast: None, constant: 0 }
    }

    /// The constant, or 0 for a register.
    #[inline(always)]
    pub(crate) const fn immediate(self) -> u32 {
        self.constant
    }

    /// The same, in a form that shows the optimiser what its class rules out.
    #[inline(always)]
    pub(crate) const fn within(self, kinds: Kinds) -> Argument {
        let broadcast = if kinds.broadcast { self.broadcast } else { None };
        Argument { broadcast, constant: if kinds.constant { self.constant } else { 0 }, ..self }
    }

    /// The registers that it names.
    pub(crate) fn slots(self) -> impl Iterator<Item = Slot> {
        (0..self.count).map(move |offset| self.source.plus(offset))
    }

    /// The registers of a run from this one on.
    #[inline(always)]
    pub(crate) const fn register(self, index: u8) -> Argument {
        Argument { source: self.source.plus(index), target: self.target.plus(index), ..self }
    }

    /// The low and high pair of a quad.
    #[inline(always)]
    pub(crate) const fn pairs(self) -> [Argument; 2] {
        [self, self.register(2)]
    }
}

impl From<Operand> for Argument {
    fn from(operand: Operand) -> Argument {
        match operand {
            Operand::Registers(first, count) => Argument::registers(first, count),
            Operand::Broadcast(slot, part) => Argument::broadcast(slot, part),
            Operand::Immediate(bits) => Argument::constant(bits),
        }
    }
}

impl From<Argument> for Operand {
    fn from(argument: Argument) -> Operand {
        match (argument.count, argument.broadcast) {
            (0, _) => Operand::Immediate(argument.constant),
            (_, Some(part)) => Operand::Broadcast(argument.source, part),
            (count, None) => Operand::Registers(argument.source, count),
        }
    }
}
