//! Expands C macros.
//!
//! Expansion works on text, not on lists of tokens, so the output has a blank only where the input
//! had one. PopLibs depends on that: it pastes assembler macro parameters such as `\TYPE\()` into
//! names, which other preprocessors see as several tokens and may keep apart.

use super::define::{Computed, Define, Filling, PAINT, Signature, identifier, token};
use crate::cursor::{Cursor, run_end};
use crate::limits::{Budget, MACRO_DEPTH};
use crate::problem::{Result, bail, problem};
use crate::register::Run;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// What text is expanded for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Output, in which `#` starts a comment.
    Assembly,
    /// The rest of a directive, in which `defined` is an operator.
    Directive,
    /// An argument, which will be scanned again.
    Argument,
}

/// Text that is being scanned.
struct Context {
    text: Rc<str>,
    at: usize,
    /// The macro whose expansion it is.
    define: Option<Rc<Define>>,
}

#[derive(Default)]
pub struct Expander {
    pub defines: FxHashMap<Arc<str>, Rc<Define>>,
    /// The macros that stood for registers in what has been expanded.
    pub aliases: Vec<(Arc<str>, Run)>,
    /// The name of the file that is being read.
    pub file: Rc<str>,
    /// The number of the line that is being read.
    pub line: u32,
    /// How often `__COUNTER__` has been used.
    counter: u32,
    contexts: Vec<Context>,
}

impl Expander {
    pub fn new() -> Expander {
        let computed = [
            ("__FILE__", Computed::File),
            ("__LINE__", Computed::Line),
            ("__COUNTER__", Computed::Counter),
        ];
        let define = |(name, computed)| {
            let name = Arc::<str>::from(name);
            (name.clone(), Rc::new(Define::computed(name, computed)))
        };
        Expander { defines: computed.into_iter().map(define).collect(), ..Expander::default() }
    }

    /// Expands `text` from `at` to the end of the line, and returns where it stopped: the
    /// arguments of a macro may run on into later lines.
    pub fn expand(
        &mut self,
        text: Rc<str>,
        at: usize,
        purpose: Purpose,
        out: &mut String,
        budget: &mut Budget,
    ) -> Result<usize> {
        let floor = self.contexts.len();
        self.push(Context { text, at, define: None })?;
        // The macro that was named in `text` itself, and where its output starts.
        let mut outermost = None;
        loop {
            let found = self.copy_plain(purpose, out)?;
            let at_floor = self.contexts.len() == floor + 1;
            match found {
                Found::Macro(define) => {
                    if at_floor && define.signature.is_none() {
                        outermost = Some((define.name.clone(), out.len()));
                    }
                    self.enter(define, floor, out, budget)?;
                }
                Found::End if !at_floor => {
                    self.pop();
                    if self.contexts.len() == floor + 1
                        && let Some((name, start)) = outermost.take()
                    {
                        self.aliases.extend(registers(&out[start..]).map(|run| (name, run)));
                    }
                }
                Found::End | Found::Comment => {
                    while self.contexts.len() > floor + 1 {
                        self.pop();
                    }
                    return Ok(self.pop());
                }
            }
        }
    }

    /// Copies from the innermost context up to the next thing that needs a decision.
    fn copy_plain(&mut self, purpose: Purpose, out: &mut String) -> Result<Found> {
        let Some(Context { text, at, .. }) = self.contexts.last_mut() else {
            return Ok(Found::End);
        };
        let mut copied = *at;
        loop {
            let start = *at;
            let stop = match text.as_bytes().get(start) {
                None | Some(b'\n') => Some(Found::End),
                Some(b'#') if purpose == Purpose::Assembly => Some(Found::Comment),
                Some(0) if purpose != Purpose::Argument => {
                    out.push_str(&text[copied..start]);
                    copied = start + 1;
                    None
                }
                _ => None,
            };
            if let Some(stop) = stop {
                out.push_str(&text[copied..start]);
                return Ok(stop);
            }
            let is_name;
            (*at, is_name) = token(text, start);
            if !is_name {
                continue;
            }
            let name = &text[start..*at];
            if purpose == Purpose::Directive && name == "defined" {
                let (name, length) = operand_of_defined(&text[*at..])?;
                out.push_str(&text[copied..start]);
                out.push_str(if self.defines.contains_key(name) { " 1 " } else { " 0 " });
                *at += length;
                copied = *at;
            } else if let Some(define) = self.defines.get(name) {
                out.push_str(&text[copied..start]);
                if !define.active.get() {
                    return Ok(Found::Macro(define.clone()));
                }
                out.extend((purpose == Purpose::Argument).then_some(PAINT));
                copied = start;
            }
        }
    }

    /// Starts to scan the replacement of a macro whose name has just been read.
    fn enter(
        &mut self,
        define: Rc<Define>,
        floor: usize,
        out: &mut String,
        budget: &mut Budget,
    ) -> Result<()> {
        let text = match &define.signature {
            None => {
                define.computed.map_or_else(|| define.body.clone(), |it| self.compute(it).into())
            }
            Some(_) if !self.parenthesis_follows(floor) => {
                out.push_str(&define.name);
                return Ok(());
            }
            Some(signature) => {
                let arguments = self.arguments(&define.name, signature, floor, budget)?;
                self.substitute(&define.body, signature, &arguments, budget)?.into()
            }
        };
        budget.expand(text.len())?;
        define.active.set(true);
        self.push(Context { text, at: 0, define: Some(define) })
    }

    fn compute(&mut self, computed: Computed) -> String {
        match computed {
            Computed::File => format!("\"{}\"", escaped(&self.file)),
            Computed::Line => self.line.to_string(),
            Computed::Counter => {
                self.counter += 1;
                (self.counter - 1).to_string()
            }
        }
    }

    fn push(&mut self, context: Context) -> Result<()> {
        if self.contexts.len() > MACRO_DEPTH {
            bail!("preprocessor macros nest more than {MACRO_DEPTH} deep");
        }
        self.contexts.push(context);
        Ok(())
    }

    /// Leaves the innermost context, and returns how far it was read.
    fn pop(&mut self) -> usize {
        let Some(Context { at, define, .. }) = self.contexts.pop() else { return 0 };
        if let Some(define) = define {
            define.active.set(false);
        }
        at
    }

    fn parenthesis_follows(&self, floor: usize) -> bool {
        let next = |Context { text, at, .. }: &Context| {
            text.as_bytes().get(run_end(text, *at, |byte| byte == b' ')).copied()
        };
        self.contexts[floor..].iter().rev().find_map(next) == Some(b'(')
    }

    /// Reads a list of arguments, with its parentheses.
    fn arguments(
        &mut self,
        name: &str,
        signature: &Signature,
        floor: usize,
        budget: &mut Budget,
    ) -> Result<Vec<String>> {
        let mut arguments = vec![String::new()];
        let mut depth = 0;
        loop {
            let innermost = self.contexts.len() - 1;
            let Context { text, at, .. } = &mut self.contexts[innermost];
            if *at == text.len() {
                if innermost == floor {
                    return Err(problem!("the call of `{name}` has no closing `)`").blaming(name));
                }
                self.pop();
                continue;
            }
            let (end, is_name) = token(text, *at);
            let word = &text[std::mem::replace(at, end)..end];
            let last = arguments.len() - 1;
            let takes_commas = signature.variadic && arguments.len() == signature.parameters;
            match (word, depth) {
                (")", 1) => break,
                (",", 1) if !takes_commas && last < signature.parameters => {
                    arguments.push(String::new());
                }
                (_, 0) => {}
                ("\n", _) => arguments[last].push(' '),
                _ => {
                    let painted = is_name && self.defines.get(word).is_some_and(|d| d.active.get());
                    arguments[last].extend(painted.then_some(PAINT));
                    arguments[last].push_str(word);
                }
            }
            depth += i32::from(word == "(") - i32::from(word == ")");
        }
        budget.expand(arguments.iter().map(String::len).sum())?;

        if signature.parameters == 0 && arguments[0].trim_ascii().is_empty() {
            arguments.clear();
        } else if signature.variadic && arguments.len() + 1 == signature.parameters {
            arguments.push(String::new());
        }
        if arguments.len() != signature.parameters {
            let (wanted, found) = (signature.parameters, arguments.len());
            let excess = if found > wanted { "many" } else { "few" };
            let message = problem!("too {excess} arguments for `{name}`, which takes {wanted}");
            return Err(message.blaming(name));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        body: &str,
        signature: &Signature,
        arguments: &[String],
        budget: &mut Budget,
    ) -> Result<String> {
        let mut text = String::new();
        let mut copied = 0;
        for hole in &signature.holes {
            text.push_str(&body[copied..hole.range.start]);
            copied = hole.range.end;
            let argument = arguments[hole.parameter].trim_ascii();
            budget.expand(argument.len())?;
            let is_tail = signature.variadic && hole.parameter + 1 == signature.parameters;
            match hole.filling {
                Filling::Expanded => {
                    self.expand(argument.into(), 0, Purpose::Argument, &mut text, budget)?;
                }
                // GNU's `, ## __VA_ARGS__` drops the comma if nothing follows it.
                Filling::AsWritten if is_tail && argument.is_empty() && text.ends_with(',') => {
                    text.pop();
                }
                Filling::AsWritten => text.extend(argument.split(PAINT)),
                Filling::Quoted => quote(&argument.replace(PAINT, ""), &mut text),
            }
        }
        Ok(text + &body[copied..])
    }
}

enum Found {
    Macro(Rc<Define>),
    Comment,
    End,
}

/// The registers that `text` names, if that is all that it does.
fn registers(text: &str) -> Option<Run> {
    let mut cursor = Cursor::new(text);
    cursor.eat("$");
    Run::read(&mut cursor).filter(|_| cursor.is_empty())
}

/// The name in the `NAME` or `(NAME)` that starts `text`, and the length of all that.
fn operand_of_defined(text: &str) -> Result<(&str, usize)> {
    let text = text.trim_ascii_end();
    let mut cursor = Cursor::new(text);
    let enclosed = cursor.eat("(");
    let name = identifier(&mut cursor, "a macro's name after `defined`")?;
    if enclosed {
        cursor.expect(")")?;
    }
    Ok((name, text.len() - cursor.rest().len()))
}

/// Text as it is written inside a string literal.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Appends `argument` as a string literal.
fn quote(argument: &str, out: &mut String) {
    out.push('"');
    let mut at = 0;
    while at < argument.len() {
        let (end, _) = token(argument, at);
        match &argument[at..end] {
            literal if literal.starts_with(['"', '\'']) => out.push_str(&escaped(literal)),
            other => out.push_str(other),
        }
        at = end;
    }
    out.push('"');
}
