//! `.macro`, `.rept` and `.irp`: bodies that are recorded and then expanded.

use super::block::Block;
use super::parameters::{self, Bindings, Parameter};
use super::{Leaving, Unit, lower_case};
use crate::cursor::{Cursor, is_symbol};
use crate::limits::{MACRO_DEPTH, REPEAT_COUNT};
use crate::problem::{Result, bail, problem};
use crate::source_map::{CallId, Origin};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

pub struct Macro {
    name: Arc<str>,
    parameters: Vec<Parameter>,
    body: Block,
    origin: Origin,
}

/// What a body is recorded for.
enum Purpose {
    Macro(Arc<str>, Vec<Parameter>),
    Repeat(i64),
    /// One expansion for each value.
    Each(Parameter, Vec<String>),
}

struct Recording {
    purpose: Purpose,
    body: Block,
    origin: Origin,
    /// How many bodies of the same kind are open inside it.
    nested: usize,
}

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Arc<str>, Rc<Macro>>,
    recording: Option<Recording>,
    /// How many bodies are being expanded.
    depth: usize,
    /// How many macros have been called.
    calls: usize,
}

impl Macros {
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    pub fn named(&self, name: &str) -> Option<Rc<Macro>> {
        self.defined.get(name).cloned()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().map(|name| &**name)
    }
}

impl Unit<'_, '_> {
    pub(super) fn begin_macro(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        let name = cursor.symbol()?;
        if let Some(earlier) = self.macros.named(name) {
            return Err(problem!("the macro `{name}` is already defined")
                .blaming(name)
                .related("the first definition is here", earlier.origin));
        }
        self.begin_recording(Purpose::Macro(name.into(), Parameter::list(cursor)?))
    }

    pub(super) fn purge_macro(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        let name = cursor.symbol()?;
        if self.macros.defined.remove(name).is_none() {
            return Err(problem!("there is no macro `{name}`").misspelt(name, self.macros.names()));
        }
        cursor.finish()
    }

    pub(super) fn exit_macro(&mut self) -> Result<()> {
        if self.macros.depth == 0 {
            bail!("`.exitm` is outside any macro");
        }
        self.leaving = Some(Leaving::Macro);
        Ok(())
    }

    pub(super) fn begin_repeat(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        let count = self.constant(&mut cursor)?;
        if !(0..=REPEAT_COUNT).contains(&count) {
            bail!("the count of `.rept` must be from 0 to {REPEAT_COUNT}, not {count}");
        }
        cursor.finish()?;
        self.begin_recording(Purpose::Repeat(count))
    }

    /// `.irp`, or `.irpc` if `by_character`.
    pub(super) fn begin_each(&mut self, mut cursor: Cursor<'_>, by_character: bool) -> Result<()> {
        let parameter = Parameter::named(cursor.symbol()?);
        cursor.eat(",");
        let mut values = Vec::new();
        while values.is_empty() || !cursor.is_empty() {
            match self.argument(&mut cursor)? {
                word if by_character && !word.is_empty() => {
                    for character in word.chars() {
                        self.budget.expand(0)?;
                        values.push(character.into());
                    }
                }
                word => values.push(word),
            }
            self.budget.expand(0)?;
            cursor.eat(",");
        }
        self.begin_recording(Purpose::Each(parameter, values))
    }

    fn argument(&mut self, cursor: &mut Cursor<'_>) -> Result<String> {
        if self.options.alternate_macros {
            if cursor.eat("%") {
                return Ok(self.constant(cursor)?.to_string());
            }
            if let Some(text) = parameters::bracketed(cursor) {
                return Ok(text);
            }
        }
        parameters::argument(cursor)
    }

    fn begin_recording(&mut self, purpose: Purpose) -> Result<()> {
        let (body, origin) = (Block::default(), self.origin);
        self.macros.recording = Some(Recording { purpose, body, origin, nested: 0 });
        Ok(())
    }

    /// Adds a statement to the body that is being recorded, or ends it.
    pub(super) fn record(&mut self, text: &str) -> Result<()> {
        let Some(recording) = &mut self.macros.recording else { return Ok(()) };
        let directive = Cursor::new(text.strip_prefix('.').unwrap_or("")).take_while(is_symbol);
        match (&*lower_case(directive), matches!(recording.purpose, Purpose::Macro(..))) {
            ("macro", true) | ("rept" | "rep" | "irp" | "irpc", false) => recording.nested += 1,
            ("endm" | "endmacro", true) | ("endr", false) => match recording.nested {
                0 => return self.end_recording(),
                _ => recording.nested -= 1,
            },
            _ => {}
        }
        recording.body.push(text, self.origin.line);
        Ok(())
    }

    fn end_recording(&mut self) -> Result<()> {
        let Some(Recording { purpose, body, origin, .. }) = self.macros.recording.take() else {
            return Ok(());
        };
        let serial = self.macros.calls;
        match purpose {
            Purpose::Macro(name, parameters) => {
                let definition = Macro { name: name.clone(), parameters, body, origin };
                self.macros.defined.insert(name, Rc::new(definition));
                Ok(())
            }
            Purpose::Repeat(count) => {
                let rounds = (0..count).map(|_| Bindings { serial, ..Bindings::default() });
                self.expand(&body, rounds, origin.call)
            }
            Purpose::Each(parameter, values) => {
                let parameters = &[parameter];
                let round = |value| Bindings { parameters, values: vec![value], serial };
                self.expand(&body, values.into_iter().map(round), origin.call)
            }
        }
        .map_err(|problem| problem.at(origin))
    }

    pub(super) fn call(&mut self, definition: &Macro, cursor: Cursor<'_>) -> Result<()> {
        let Macro { name, parameters, body, origin } = definition;
        let values = parameters::values(name, parameters, cursor, |cursor| self.argument(cursor))
            .map_err(|problem| problem.related("the macro is defined here", *origin))?;
        for value in &values {
            self.budget.expand(value.len())?;
        }
        let bindings = Bindings { parameters, values, serial: self.macros.calls };
        self.macros.calls += 1;
        let call = self.map.add_call(Some(name.clone()), self.origin);
        self.expand(body, [bindings], Some(call))
    }

    /// Assembles `body` once for each round.
    fn expand<'p>(
        &mut self,
        body: &Block,
        rounds: impl IntoIterator<Item = Bindings<'p>>,
        call: Option<CallId>,
    ) -> Result<()> {
        if self.macros.depth == MACRO_DEPTH {
            bail!("macros nest more than {MACRO_DEPTH} deep");
        }
        self.macros.depth += 1;
        let conditionals = self.conditionals.depth();
        for bindings in rounds {
            self.block(body, &bindings, call)?;
            if self.leaving.is_some() {
                self.conditionals.unwind(conditionals);
                self.leaving.take_if(|leaving| *leaving == Leaving::Macro);
                break;
            }
        }
        self.macros.depth -= 1;
        self.check_recording_closed()?;
        self.conditionals.check_closed(conditionals)
    }

    pub(super) fn check_recording_closed(&self) -> Result<()> {
        let Some(Recording { purpose, origin, .. }) = &self.macros.recording else { return Ok(()) };
        Err(match purpose {
            Purpose::Macro(name, _) => problem!("the macro `{name}` has no `.endm`"),
            _ => problem!("the repeated block has no `.endr`"),
        }
        .at(*origin))
    }
}
