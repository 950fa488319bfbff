//! The tokens of the preprocessor, and what `#define` makes of them.

use crate::cursor::{Cursor, is_word, quoted_end, run_end};
use crate::limits::MACRO_PARAMETERS;
use crate::problem::{Result, bail};
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Stands before a macro's name that was met inside its own expansion, which C never expands
/// again. Source cannot hold it.
pub const PAINT: char = '\0';

/// The end of the token that starts at `at`, and whether it is an identifier.
///
/// `$` is punctuation, so that `$name` expands.
#[inline]
pub fn token(text: &str, at: usize) -> (usize, bool) {
    match text.as_bytes()[at] {
        b'0'..=b'9' => (run_end(text, at, |byte| is_word(byte) || byte == b'.'), false),
        b'"' | b'\'' => (quoted_end(text, at), false),
        0 => (run_end(text, at + 1, is_word), false),
        0x80.. => (run_end(text, at, |byte| !byte.is_ascii()), false),
        byte if is_word(byte) => (run_end(text, at, is_word), true),
        _ => (at + 1, false),
    }
}

/// A macro whose replacement the preprocessor works out at each use.
#[derive(Clone, Copy)]
pub enum Computed {
    File,
    Line,
    Counter,
}

pub struct Define {
    pub name: Arc<str>,
    /// The replacement, with each `##` and the blanks around it gone.
    pub body: Rc<str>,
    pub signature: Option<Signature>,
    pub computed: Option<Computed>,
    /// Whether it is being expanded.
    pub active: Cell<bool>,
}

/// What a function-like macro has besides a body.
pub struct Signature {
    pub parameters: usize,
    /// Whether the last parameter takes all remaining arguments.
    pub variadic: bool,
    pub holes: Vec<Hole>,
}

/// The use of a parameter in a body.
pub struct Hole {
    pub range: Range<usize>,
    pub parameter: usize,
    pub filling: Filling,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filling {
    Expanded,
    /// Next to `##`.
    AsWritten,
    /// After `#`.
    Quoted,
}

impl Define {
    /// `text` is all that follows the name.
    pub fn new(name: Arc<str>, text: &str) -> Result<Define> {
        let mut cursor = Cursor::new(text);
        let takes_arguments = text.starts_with('(') && cursor.eat("(");
        let (names, variadic) =
            if takes_arguments { parameters(&mut cursor)? } else { Default::default() };
        let (body, holes) = match cursor.rest() {
            plain if names.is_empty() && !plain.contains('#') => (plain.into(), Vec::new()),
            text => replacement(text, &names),
        };
        let signature =
            takes_arguments.then_some(Signature { parameters: names.len(), variadic, holes });
        Ok(Define { name, body, signature, computed: None, active: Cell::new(false) })
    }

    pub fn computed(name: Arc<str>, computed: Computed) -> Define {
        Define {
            name,
            body: "".into(),
            signature: None,
            computed: Some(computed),
            active: Cell::new(false),
        }
    }
}

/// Reads an identifier.
pub fn identifier<'a>(cursor: &mut Cursor<'a>, what: &str) -> Result<&'a str> {
    match cursor.peek() {
        Some(byte) if is_word(byte) && !byte.is_ascii_digit() => Ok(cursor.take_while(is_word)),
        _ => Err(cursor.expected(what)),
    }
}

fn parameters<'a>(cursor: &mut Cursor<'a>) -> Result<(Vec<&'a str>, bool)> {
    let (mut names, mut variadic) = (Vec::new(), false);
    while !cursor.eat(")") {
        if variadic || !names.is_empty() && !cursor.eat(",") {
            return Err(cursor.expected(if variadic { "`)`" } else { "`,` or `)`" }));
        }
        if names.len() == MACRO_PARAMETERS {
            bail!("a macro may have at most {MACRO_PARAMETERS} parameters");
        }
        let unnamed = cursor.rest().starts_with("...");
        let name = if unnamed { "__VA_ARGS__" } else { identifier(cursor, "a parameter's name")? };
        if names.contains(&name) {
            bail!("the macro has two parameters named `{name}`");
        }
        names.push(name);
        variadic = cursor.eat("...");
    }
    Ok((names, variadic))
}

fn replacement(text: &str, names: &[&str]) -> (Rc<str>, Vec<Hole>) {
    let mut body = String::new();
    let mut holes = Vec::<Hole>::new();
    let (mut at, mut pasted) = (0, false);
    while at < text.len() {
        if text[at..].starts_with("##") {
            body.truncate(body.trim_ascii_end().len());
            if let Some(hole) = holes.last_mut().filter(|hole| hole.range.end == body.len())
                && hole.filling == Filling::Expanded
            {
                hole.filling = Filling::AsWritten;
            }
            (at, pasted) = (run_end(text, at + 2, |byte| byte == b' '), true);
            continue;
        }
        let (end, _) = token(text, at);
        if let Some(parameter) = names.iter().position(|&name| name == &text[at..end]) {
            let (start, filling) = match body.trim_ascii_end().strip_suffix('#') {
                Some(before) => (before.len(), Filling::Quoted),
                None if pasted => (body.len(), Filling::AsWritten),
                None => (body.len(), Filling::Expanded),
            };
            holes.push(Hole { range: start..body.len() + end - at, parameter, filling });
        }
        body.push_str(&text[at..end]);
        (at, pasted) = (end, false);
    }
    (body.into(), holes)
}
