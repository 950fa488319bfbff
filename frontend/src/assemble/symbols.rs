//! Labels, equates, and the expressions that name them.

use super::Unit;
use crate::cursor::{Cursor, is_symbol, is_word};
use crate::expression::{Dialect, Evaluator, Operator, integer};
use crate::limits::OBJECT_ENTRIES;
use crate::object::{Binding, Definition, Formula, FormulaId, Symbol, SymbolId, Terms, Value};
use crate::problem::{Problem, Result, bail, problem};
use crate::register::{self, Control};
use crate::relocation::{Kind, Packing, RELATIVE_WORDS_16, Relocation, WORDS_18, WORDS_19};
use crate::source_map::Origin;
use ipujit_isa::memory_map::BASE;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Names {
    named: FxHashMap<Arc<str>, SymbolId>,
    /// What `1b` means now.
    behind: FxHashMap<u64, SymbolId>,
    /// What `1f` means now.
    ahead: FxHashMap<u64, SymbolId>,
    /// A name in the instruction in hand that starts with `$` and has no meaning yet. If the
    /// instruction fails, it is more likely a misspelt register than a later label.
    pub unknown_register: Option<String>,
    last_packed: Option<Packed>,
}

/// An expression that ends by naming a relocation, as `address@abs19@s2` does.
#[derive(Clone, Copy)]
struct Packed {
    whole: Value,
    address: Value,
    packing: Packing,
}

impl Unit<'_, '_> {
    /// Fails if the object has no room for another symbol, section or formula.
    pub(super) fn check_room(&self) -> Result<()> {
        let object = &self.object;
        if object.symbols.len() + object.sections.len() + object.formulas.len() >= OBJECT_ENTRIES {
            bail!("the source has more than {OBJECT_ENTRIES} symbols, sections and expressions");
        }
        Ok(())
    }

    fn new_symbol(&mut self, name: Option<&str>) -> Result<SymbolId> {
        self.check_room()?;
        let id = SymbolId(self.object.symbols.len() as u32);
        let name = name.map(Arc::<str>::from);
        self.names.named.extend(name.clone().map(|name| (name, id)));
        self.object.symbols.push(Symbol::new(name, self.origin));
        Ok(id)
    }

    pub(super) fn symbol(&mut self, name: &str) -> Result<SymbolId> {
        match self.names.named.get(name) {
            Some(&id) => Ok(id),
            None => self.new_symbol(Some(name)),
        }
    }

    /// The symbol of this name, if it has been defined.
    pub(super) fn defined(&self, name: &str) -> Option<SymbolId> {
        self.names.named.get(name).copied().filter(|&id| self.object[id].definition.is_some())
    }

    fn define(&mut self, id: SymbolId, definition: Definition) -> Result<()> {
        self.check_undefined(id)?;
        let symbol = &mut self.object[id];
        (symbol.definition, symbol.origin) = (Some(definition), self.origin);
        Ok(())
    }

    pub(super) fn check_undefined(&self, id: SymbolId) -> Result<()> {
        match &self.object[id] {
            Symbol { name: Some(name), definition: Some(_), origin, .. } => {
                Err(problem!("`{name}` is already defined")
                    .blaming(name)
                    .related("the first definition is here", *origin))
            }
            _ => Ok(()),
        }
    }

    fn here(&self) -> Definition {
        let section = self.sections.current;
        Definition::Label { section, offset: self.object[section].size(), role: self.role }
    }

    pub(super) fn label(&mut self, name: &str) -> Result<()> {
        let id = if name.starts_with(|first: char| first.is_ascii_digit()) {
            let Ok(number) = name.parse() else { bail!("`{name}` is not a name or a number") };
            let id = self.names.ahead.remove(&number).map_or_else(|| self.new_symbol(None), Ok)?;
            self.names.behind.insert(number, id);
            id
        } else {
            self.symbol(name)?
        };
        self.define(id, self.here())
    }

    /// Gives `name` the value of the expression that ends the statement.
    pub(super) fn assign(&mut self, name: &str, mut cursor: Cursor<'_>) -> Result<()> {
        if name == "." {
            return self.advance_to(cursor);
        }
        let value = self.expression(&mut cursor)?;
        cursor.finish()?;
        let id = self.symbol(name)?;
        // Uses since the earlier definition have copied its value, so it can be replaced.
        self.object[id].definition.take_if(|earlier| matches!(earlier, Definition::Equate(_)));
        self.define(id, Definition::Equate(value))
    }

    /// The relocation, at offset 0, of a value that has just been read.
    pub(super) fn relocation(&self, kind: Kind, value: Value, origin: Origin) -> Relocation {
        let (kind, value) = match self.names.last_packed {
            Some(Packed { whole, address, packing })
                if whole == value && kind.has_room_for(packing) =>
            {
                (Kind::Packed(packing), address)
            }
            _ => (kind, value),
        };
        Relocation { offset: 0, kind, value, origin }
    }

    /// Reads an expression whose value is needed now.
    pub(super) fn constant(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
        let value = self.expression(cursor)?;
        self.known(value)
    }

    pub(super) fn known(&mut self, value: Value) -> Result<i64> {
        let mut terms = Terms::default();
        if let Value::Number(number) = self.object.simplify(value, &mut terms)? {
            self.budget.expand(terms.0)?;
            return Ok(number);
        }
        let Some(name) = self.first_undefined(value) else {
            bail!("the value is needed now, but it depends on an address or on a later label");
        };
        Err(problem!("the value is needed now, but `{name}` has not been defined")
            .misspelt(name, self.known_names()))
    }

    /// `value` has been simplified, so this walk is short.
    fn first_undefined(&self, value: Value) -> Option<&str> {
        match value {
            Value::Number(_) => None,
            Value::Offset(id, _) => match self.object[id].definition {
                None => self.object[id].name.as_deref(),
                Some(_) => None,
            },
            Value::Formula(id) => {
                let Formula { left, right, .. } = self.object[id];
                self.first_undefined(left).or_else(|| self.first_undefined(right))
            }
        }
    }

    fn known_names(&self) -> impl Iterator<Item = &str> {
        let defined = self.object.symbols.iter().filter(|symbol| symbol.definition.is_some());
        defined.filter_map(|symbol| symbol.name.as_deref()).chain(self.map.defines())
    }

    /// Fails if a symbol that no other source can define is used and was never defined.
    pub(super) fn check_symbols(&self) -> Result<()> {
        if let Some((number, &id)) = self.names.ahead.iter().min_by_key(|(_, id)| id.0) {
            return Err(problem!("no label `{number}:` follows `{number}f`")
                .blaming(&format!("{number}f"))
                .at(self.object[id].origin));
        }
        for symbol in &self.object.symbols {
            let Symbol { name: Some(name), definition: None, used: true, origin, .. } = symbol
            else {
                continue;
            };
            if name.starts_with(".L") {
                let problem = problem!("the local label `{name}` is not defined");
                return Err(problem.misspelt(name, self.known_names()).at(*origin));
            }
            if name.starts_with('$') && symbol.binding == Binding::Local {
                return Err(self.not_a_register(name).at(*origin));
            }
        }
        Ok(())
    }

    fn value_of(&mut self, id: SymbolId) -> Value {
        let symbol = &mut self.object[id];
        match symbol.definition {
            Some(Definition::Equate(value)) if symbol.binding != Binding::Weak => value,
            _ => {
                symbol.used = true;
                Value::Offset(id, 0)
            }
        }
    }

    /// Reads a number, or a reference to a numeric label.
    fn numeric_term(&mut self, cursor: &mut Cursor<'_>) -> Result<Value> {
        let mut ahead = *cursor;
        let word = ahead.take_while(is_word);
        let (digits, direction) = word.split_at(word.len() - 1);
        let id = match (direction, digits.parse::<u64>()) {
            ("b", Ok(number)) => *self.names.behind.get(&number).ok_or_else(|| {
                problem!("no label `{number}:` comes before `{word}`").blaming(word)
            })?,
            ("f", Ok(number)) => match self.names.ahead.get(&number) {
                Some(&id) => id,
                None => {
                    let id = self.new_symbol(None)?;
                    self.names.ahead.insert(number, id);
                    id
                }
            },
            _ => return integer(cursor).map(Value::Number),
        };
        *cursor = ahead;
        Ok(self.value_of(id))
    }

    /// The value of a name that starts with `$` and is not a general register.
    fn dollar_term(&mut self, word: &str) -> Result<Value> {
        let (name, symbol) = (&word[1..], self.defined(word));
        let folded = || Control::named(&name.to_ascii_uppercase()).filter(|_| symbol.is_none());
        if let Some(Control { index, role, since }) = Control::named(name).or_else(folded) {
            if self.arch < since {
                return Err(problem!("`{word}` needs --arch {since}").blaming(word));
            }
            self.check_role(role, "use", word)?;
            return Ok(Value::Number(index.into()));
        }
        if symbol.is_none() {
            if register::Run::read(&mut Cursor::new(name)).is_some() {
                let problem = problem!("the register `{word}` cannot be part of an expression");
                return Err(problem.blaming(word));
            }
            self.names.unknown_register = Some(word.into());
        }
        self.symbol(word).map(|id| self.value_of(id))
    }

    pub(super) fn not_a_register(&self, word: &str) -> Box<Problem> {
        let numbered = (0..16).flat_map(|number| [format!("$m{number}"), format!("$a{number}")]);
        let named = register::names().chain(self.map.defines()).map(|name| format!("${name}"));
        problem!("`{word}` is not a register").misspelt(word, numbered.chain(named))
    }
}

impl Evaluator for Unit<'_, '_> {
    type Value = Value;
    const DIALECT: Dialect = Dialect::Gnu;

    fn number(value: i64) -> Value {
        Value::Number(value)
    }

    fn term(&mut self, cursor: &mut Cursor<'_>) -> Result<Value> {
        let id = match cursor.peek() {
            Some(b'0'..=b'9') => return self.numeric_term(cursor),
            Some(b'$') => return self.dollar_term(cursor.take_while(is_symbol)),
            Some(byte) if byte == b'"' || is_symbol(byte) => match cursor.symbol()? {
                "." => {
                    let id = self.new_symbol(None)?;
                    self.define(id, self.here())?;
                    id
                }
                name => self.symbol(name)?,
            },
            _ => return Err(cursor.expected("an operand")),
        };
        Ok(self.value_of(id))
    }

    fn combine(&mut self, op: Operator, left: Value, right: Value) -> Result<Value> {
        let formula = Formula { op, left, right };
        if let Some(value) = self.object.fold(formula)? {
            return Ok(value);
        }
        self.check_room()?;
        self.object.formulas.push(formula);
        Ok(Value::Formula(FormulaId(self.object.formulas.len() as u32 - 1)))
    }

    /// Reads a relocation such as `@relative@16@s2`, which packs an address into fewer bits.
    fn suffix(&mut self, cursor: &mut Cursor<'_>, mut value: Value, _: usize) -> Result<Value> {
        let (address, text) = (value, cursor.rest());
        while cursor.eat("@") {
            let (op, number) = match cursor.take_while(is_word) {
                "relative" => (Operator::Sub, BASE.into()),
                "s2" => (Operator::Shr, 2),
                "16" | "abs18" | "abs19" => continue,
                other => bail!("`@{other}` is not a kind of relocation"),
            };
            value = self.combine(op, value, Value::Number(number))?;
        }
        let packing = match text[..text.len() - cursor.rest().len()].trim_ascii_end() {
            "@relative@16@s2" => RELATIVE_WORDS_16,
            "@abs18@s2" => WORDS_18,
            "@abs19@s2" => WORDS_19,
            _ => return Ok(value),
        };
        self.names.last_packed = Some(Packed { whole: value, address, packing });
        Ok(value)
    }
}
