//! A source that has been assembled, or an object file that has been read.

use crate::expression::{Dialect, Operator};
use crate::limits::EXPRESSION_TERMS;
use crate::problem::{Result, bail};
use crate::relocation::Relocation;
use crate::source_map::Origin;
use ipujit_isa::{Bundle, Operand, Role, Slot};
use std::sync::Arc;

macro_rules! index {
    ($($id:ident => $field:ident: $entry:ty,)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub struct $id(pub u32);

        impl std::ops::Index<$id> for Object {
            type Output = $entry;

            fn index(&self, id: $id) -> &$entry {
                &self.$field[id.0 as usize]
            }
        }

        impl std::ops::IndexMut<$id> for Object {
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self.$field[id.0 as usize]
            }
        }
    )*};
}

index! {
    SectionId => sections: Section,
    SymbolId => symbols: Symbol,
    FormulaId => formulas: Formula,
}

#[derive(Default)]
pub struct Object {
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub formulas: Vec<Formula>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// It is linked below the stacks, and its padding is `nop`.
    Code,
    Data,
    /// It never reaches the tile: notes for other tools, or a later copy of a comdat group.
    Unloaded,
}

pub struct Section {
    pub name: Arc<str>,
    pub contents: Contents,
    /// Of the comdat groups that have one name, the linker keeps the first.
    pub group: Option<Arc<str>>,
    pub alignment: u32,
    /// Where it must lie, if it is from a linked image.
    pub address: Option<u32>,
    /// For other linkers, as a tile protects no memory.
    pub is_writable: bool,
    /// For other linkers: the section that it holds notes on.
    pub describes: Option<SectionId>,
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocations: Vec<Relocation>,
    /// In order of offset.
    pub code: Vec<Code>,
}

impl Section {
    pub fn new(name: Arc<str>, contents: Contents) -> Section {
        Section {
            name,
            contents,
            group: None,
            alignment: 1,
            address: None,
            is_writable: false,
            describes: None,
            bytes: Vec::new(),
            relocations: Vec::new(),
            code: Vec::new(),
        }
    }

    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn code_at(&self, offset: u32) -> Option<&Code> {
        Code::around(&self.code, offset).filter(|code| code.offset == offset)
    }
}

/// Where a bundle came from. What runs is decoded from the bytes, and owes nothing to this.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    /// In its section, or in the debug information its address.
    pub offset: u32,
    pub size: u8,
    /// Of the first and the last instruction.
    pub origins: [Origin; 2],
    /// The runs of registers that each names, as a [`register_bit`] for each first register.
    pub named: [u32; 2],
    /// The vendor's object files do not say.
    pub role: Option<Role>,
    /// Whether the immediate of its first instruction is the target of a branch.
    pub branches: bool,
    /// Whether it is a `rpt` in source, whose body is to be checked.
    pub is_written_repeat: bool,
}

pub fn register_bit(slot: Slot) -> u32 {
    1 << (slot.index() % 32)
}

impl Code {
    /// The bundle that holds a byte, among some that are in order.
    pub fn around(all: &[Code], offset: u32) -> Option<&Code> {
        let before = &all[..all.partition_point(|code| code.offset <= offset)];
        before.last().filter(|code| offset - code.offset < code.size.into())
    }

    pub fn new(offset: u32, bundle: &Bundle, origins: [Origin; 2], role: Option<Role>) -> Code {
        let mut named = [0; 2];
        for (named, half) in named.iter_mut().zip(bundle.instructions()) {
            for operand in half.operands() {
                if let Operand::Registers(slot, _) | Operand::Broadcast(slot, _) = operand {
                    *named |= register_bit(slot);
                }
            }
        }
        let last = bundle.main().and_then(|main| main.opcode().row().operands.last());
        let (size, branches) = (bundle.size() as u8, last.is_some_and(|class| class.code));
        Code { offset, size, origins, named, role, branches, is_written_repeat: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
    /// Zeroed data of this size. Of those that have one name, the largest is used.
    Common(usize),
}

#[derive(Clone, Copy)]
pub enum Definition {
    Label { section: SectionId, offset: u32, role: Role },
    Equate(Value),
}

pub struct Symbol {
    /// `.` and numeric labels have none.
    pub name: Option<Arc<str>>,
    pub binding: Binding,
    pub definition: Option<Definition>,
    /// Of its definition, or else of its first mention.
    pub origin: Origin,
    /// Whether an expression names it.
    pub used: bool,
    /// For other tools: what `.type` gave.
    pub elf_type: u8,
    /// What `.size` gave.
    pub size: u32,
}

impl Symbol {
    /// A local symbol that is not yet defined.
    pub fn new(name: Option<Arc<str>>, origin: Origin) -> Symbol {
        Symbol {
            name,
            binding: Binding::Local,
            definition: None,
            origin,
            used: false,
            elf_type: object::elf::STT_NOTYPE,
            size: 0,
        }
    }
}

/// As much of an expression's value as is known.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Value {
    Number(i64),
    /// A symbol plus a constant.
    Offset(SymbolId, i64),
    Formula(FormulaId),
}

#[derive(Clone, Copy)]
pub struct Formula {
    pub op: Operator,
    pub left: Value,
    pub right: Value,
}

/// Counts the terms of one evaluation, which ends the walk of a circular definition too.
#[derive(Default)]
pub struct Terms(pub usize);

impl Terms {
    pub fn count(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 > EXPRESSION_TERMS {
            bail!(
                "the expression is defined by itself, or has more than {EXPRESSION_TERMS} terms \
                 that depend on addresses"
            );
        }
        Ok(())
    }
}

impl Object {
    /// The result of an operator, if it needs no address to be known.
    pub fn fold(&self, Formula { op, left, right }: Formula) -> Result<Option<Value>> {
        use Value::{Number, Offset};
        let apply = |left, right| op.apply(Dialect::Gnu, left, right);
        Ok(match (op, left, right) {
            (_, Number(left), Number(right)) => Some(Number(apply(left, right)?)),
            (Operator::Add | Operator::Sub, Offset(symbol, left), Number(right))
            | (Operator::Add, Number(left), Offset(symbol, right)) => {
                Some(Offset(symbol, apply(left, right)?))
            }
            (Operator::Sub, Offset(to, left), Offset(from, right)) => {
                let addend = apply(left, right)?;
                self.distance(from, to).map(|distance| Number(distance.wrapping_add(addend)))
            }
            _ => None,
        })
    }

    /// Folds a value again, with the symbols that have been defined since it was read.
    pub fn simplify(&self, value: Value, terms: &mut Terms) -> Result<Value> {
        terms.count()?;
        let formula = match value {
            Value::Offset(symbol, addend) => match self[symbol].definition {
                Some(Definition::Equate(left)) if self[symbol].binding != Binding::Weak => {
                    Formula { op: Operator::Add, left, right: Value::Number(addend) }
                }
                _ => return Ok(value),
            },
            Value::Formula(formula) => self[formula],
            Value::Number(_) => return Ok(value),
        };
        let left = self.simplify(formula.left, terms)?;
        let right = self.simplify(formula.right, terms)?;
        Ok(self.fold(Formula { left, right, ..formula })?.unwrap_or(value))
    }

    fn distance(&self, from: SymbolId, to: SymbolId) -> Option<i64> {
        match (self[from].definition?, self[to].definition?) {
            (
                Definition::Label { section, offset: from, .. },
                Definition::Label { section: other, offset: to, .. },
            ) if section == other => Some(i64::from(to) - i64::from(from)),
            _ => None,
        }
    }
}

/// Writes a number as little-endian data. It may be signed or unsigned.
pub fn store(bytes: &mut [u8], number: i64) -> Result<()> {
    let bits = 8 * bytes.len();
    if !(-(1 << (bits - 1))..1 << bits).contains(&i128::from(number)) {
        bail!("{number} does not fit in {bits} bits");
    }
    bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
    Ok(())
}
