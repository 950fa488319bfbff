//! The macro assembler.
//!
//! It makes one pass. An instruction's size never depends on a later line, so each label has its
//! offset as soon as it is read, and `.if` can test the layout. An operand that names a later
//! symbol is filled in at the end, and one that names an address is left to the linker.

mod aliases;
mod block;
mod code;
mod conditions;
mod data;
mod directives;
mod finish;
mod includes;
mod macros;
mod notes;
mod operands;
mod parameters;
mod reals;
mod repeats;
mod sections;
mod symbols;

use crate::conditionals::Conditionals;
use crate::cursor::{Cursor, is_symbol, lower_case};
use crate::files::Files;
use crate::limits::Budget;
use crate::object::Object;
use crate::preprocess::Preprocessed;
use crate::problem::Result;
use crate::source_map::{CallId, Origin, SourceMap};
use block::{Block, split};
use ipujit_isa::{Arch, Role};
use parameters::Bindings;

/// What an object is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Link,
    /// To be written to a file, with what only other tools read.
    Save,
}

/// The state of one source that is being assembled.
struct Unit<'a, 'f> {
    arch: Arch,
    purpose: Purpose,
    files: &'a mut Files<'f>,
    map: &'a mut SourceMap,
    budget: &'a mut Budget,
    object: Object,
    /// Of the statement in hand.
    origin: Origin,
    role: Role,
    options: directives::Options,
    conditionals: Conditionals,
    macros: macros::Macros,
    names: symbols::Names,
    sections: sections::Sections,
    bundle: Option<code::OpenBundle>,
    leaving: Option<Leaving>,
    /// How many `.include`s are being read.
    include_depth: usize,
}

/// Why the remaining statements are passed over.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leaving {
    /// `.exitm`.
    Macro,
    /// `.end`.
    Source,
}

pub fn assemble(
    arch: Arch,
    purpose: Purpose,
    source: &Preprocessed,
    files: &mut Files<'_>,
    map: &mut SourceMap,
    budget: &mut Budget,
) -> Result<Object> {
    let Some(&first) = source.lines.first() else { return Ok(Object::default()) };
    let mut object = Object::default();
    let mut unit = Unit {
        arch,
        purpose,
        files,
        map,
        budget,
        sections: sections::Sections::new(&mut object),
        object,
        origin: first.into(),
        role: Role::Worker,
        options: Default::default(),
        conditionals: Conditionals::new('.'),
        macros: Default::default(),
        names: Default::default(),
        bundle: None,
        leaving: None,
        include_depth: 0,
    };
    for (text, &line) in source.text.split('\n').zip(&source.lines) {
        unit.line(text, line.into())?;
    }
    unit.check_recording_closed()?;
    if unit.leaving.is_none() {
        unit.conditionals.check_closed(0)?;
    }
    unit.check_bundle_closed()?;
    unit.check_symbols()?;
    unit.finish_sections()?;
    if !unit.options.any_repeat {
        repeats::check(&unit.object)?;
    }
    Ok(unit.object)
}

impl Unit<'_, '_> {
    /// Assembles the body of a macro or a loop.
    fn block(&mut self, block: &Block, bindings: &Bindings, call: Option<CallId>) -> Result<()> {
        let mut buffer = String::new();
        // An argument that was in quotes may hold several statements.
        let may_split = bindings.values.iter().any(|value| value.contains([';', '{', '}']));
        self.budget.expand(0)?;
        for statement in block.statements() {
            let origin = Origin { line: statement.line, call };
            if self.conditionals.is_skipping() && !statement.text.starts_with('.') {
                self.budget.expand(0).map_err(|problem| problem.at(origin))?;
            } else if statement.has_parameters {
                buffer.clear();
                let substituted = bindings.substitute(statement.text, &mut buffer, self.budget);
                substituted.map_err(|problem| problem.at(origin))?;
                if may_split {
                    self.line(&buffer, origin)?;
                } else {
                    self.statement(&buffer, origin)?;
                }
            } else {
                self.statement(statement.text, origin)?;
            }
            if self.leaving.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn line(&mut self, text: &str, origin: Origin) -> Result<()> {
        split(text).try_for_each(|statement| self.statement(statement, origin))
    }

    fn statement(&mut self, text: &str, origin: Origin) -> Result<()> {
        if self.leaving.is_some() {
            return Ok(());
        }
        self.origin = origin;
        self.obey(text).map_err(|mut problem| {
            if problem.origin.is_none() {
                problem.expanded = Some(text.into());
            }
            problem.at(origin)
        })
    }

    fn obey(&mut self, text: &str) -> Result<()> {
        self.budget.expand(text.len())?;
        if self.macros.is_recording() {
            return self.record(text);
        }
        let mut cursor = Cursor::new(text);
        while !cursor.is_empty() {
            let start = cursor;
            let word = cursor.take_while(is_symbol);
            // Labels are long, and need not be folded.
            let folded = if cursor.peek() == Some(b':') { "".into() } else { lower_case(word) };
            let directive = folded.strip_prefix('.');
            if let Some(name) = directive
                && self.conditional(name, cursor)?
            {
                break;
            }
            if self.conditionals.is_skipping() {
                // A label does not hide an `.endif`.
                if cursor.eat(":") { continue } else { break }
            }
            let name = match start.peek() {
                Some(b'{') => return self.open_bundle(),
                Some(b'}') => return self.close_bundle(),
                Some(b'"') => cursor.quoted()?,
                _ if word.is_empty() => return Err(start.expected("an instruction or a directive")),
                _ => word,
            };
            if cursor.eat(":") {
                self.label(name)?;
            } else if cursor.eat("=") {
                return self.assign(name, cursor);
            } else if let Some(definition) = self.macros.named(name) {
                return self.call(&definition, cursor);
            } else if word.is_empty() {
                return Err(cursor.expected("`:` after a name in quotes"));
            } else if let Some(name) = directive {
                return self.directive(name, cursor);
            } else {
                return self.instruction(&folded, word, cursor);
            }
        }
        Ok(())
    }
}
