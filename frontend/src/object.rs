//! An assembled source, before it has addresses.

use crate::expression::{Dialect, Operator};
use crate::limits::EXPRESSION_TERMS;
use crate::problem::{Result, bail};
use crate::source_map::Origin;
use ipujit_isa::{Bundle, MAX_OPERANDS, Role, Written};
use smallvec::SmallVec;
use std::sync::Arc;

macro_rules! index {
    ($($id:ident => $field:ident: $entry:ty,)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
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
    /// Padding is `nop`.
    Code,
    Data,
    /// Notes for other tools, which never reach the tile.
    Unloaded,
}

pub struct Section {
    pub name: Arc<str>,
    pub contents: Contents,
    /// Of the comdat groups that have one name, the linker keeps the first.
    pub group: Option<Arc<str>>,
    pub alignment: u32,
    /// Instructions are not encoded: their bytes are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub code: Vec<Code>,
    /// How much of `code` is only there for alignment.
    pub padding_nops: usize,
    pub code_fixups: Vec<CodeFixup>,
    pub data_fixups: Vec<DataFixup>,
}

impl Section {
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// Whether it goes with the code. Plain data does not, whatever its section is called, and a
    /// label in an empty text section stands for the code after it.
    pub fn is_code(&self) -> bool {
        self.code.len() > self.padding_nops || self.size() == 0 && self.contents == Contents::Code
    }

    pub fn code_at(&self, offset: u32) -> Option<&Code> {
        let index = self.code.binary_search_by_key(&offset, |code| code.offset).ok()?;
        Some(&self.code[index])
    }
}

pub struct Code {
    pub offset: u32,
    pub bundle: Bundle,
    /// Of the first and the last instruction.
    pub origins: [Origin; 2],
    pub role: Role,
}

/// An operand, whose value may have to wait for the linker.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Argument {
    Known(Written),
    Later(Value),
}

pub type Arguments = SmallVec<[Argument; MAX_OPERANDS]>;

impl Argument {
    /// What stands in for it until the linker knows better.
    pub fn provisional(self) -> Written {
        match self {
            Argument::Known(written) => written,
            Argument::Later(_) => Written::Immediate(0),
        }
    }
}

impl From<Value> for Argument {
    fn from(value: Value) -> Argument {
        match value {
            Value::Number(number) => Argument::Known(Written::Immediate(number)),
            _ => Argument::Later(value),
        }
    }
}

/// An instruction that the linker must assemble again.
pub struct CodeFixup {
    /// Its bundle's index in the section's code.
    pub code: usize,
    /// Its index in the bundle.
    pub half: usize,
    pub mnemonic: &'static str,
    pub arguments: Arguments,
}

/// Data that the linker must fill in.
pub struct DataFixup {
    pub offset: u32,
    pub width: usize,
    pub value: Value,
    pub origin: Origin,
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
