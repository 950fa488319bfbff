//! Runs the body of a `constexpr` function: blocks, `if`, variables and `return`.

use super::names::{Evaluator, Frame};
use super::tokens::{Span, is_word};
use super::value::{Outcome, Problem, Value};
use std::rc::Rc;

impl<'a> Evaluator<'a> {
    /// Runs statements, and gives what they return, if they do.
    pub fn execute(&self, frame: &Rc<Frame<'a>>, mut span: Span) -> Outcome<Option<Value<'a>>> {
        while !span.is_empty() {
            if let Some(value) = self.statement(frame, &mut span, true)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Takes one statement off `rest`, and runs it if it is `live`.
    fn statement(
        &self,
        frame: &Rc<Frame<'a>>,
        rest: &mut Span,
        live: bool,
    ) -> Outcome<Option<Value<'a>>> {
        let (tokens, at) = (self.tokens, rest.start);
        self.step(at, || match tokens.text(at) {
            "{" => {
                rest.start = tokens.after(at);
                if live { frame.block(|| self.execute(frame, tokens.inside(at))) } else { Ok(None) }
            }
            "if" => {
                let open = at + 1 + usize::from(tokens.text(at + 1) == "constexpr");
                let holds = live && self.evaluate(frame, tokens.inside(open)).integer(open)? != 0;
                rest.start = tokens.after(open);
                let returned = self.statement(frame, rest, holds)?;
                if tokens.text(rest.start) != "else" {
                    return Ok(returned);
                }
                rest.start += 1;
                Ok(returned.or(self.statement(frame, rest, live && !holds)?))
            }
            word @ ("for" | "while" | "do" | "switch") => {
                Err(Problem::new(at, format!("cannot work out a function that uses `{word}`")))
            }
            _ => {
                let end = tokens.outer(rest.clone()).find(|&at| tokens.text(at) == ";");
                let end = end.unwrap_or(rest.end);
                rest.start = end + 1;
                if live { self.simple_statement(frame, at..end) } else { Ok(None) }
            }
        })
    }

    fn simple_statement(&self, frame: &Rc<Frame<'a>>, span: Span) -> Outcome<Option<Value<'a>>> {
        let (tokens, at) = (self.tokens, span.start);
        let unsupported = || Problem::new(at, "cannot work out what this statement does");
        match tokens.text(at) {
            "return" => return Ok(Some(self.evaluate(frame, at + 1..span.end))),
            ";" | "static_assert" | "assert" => return Ok(None),
            _ => {}
        }
        // `a = b = value` has two targets.
        let signs = tokens.outermost(span.clone()).filter(|&at| tokens.text(at) == "=");
        let signs: Vec<usize> = signs.filter(|&sign| sign > at).collect();
        let value = self.evaluate(frame, signs.last().ok_or_else(unsupported)? + 1..span.end);
        for &sign in &signs {
            let (name, before) = (tokens.text(sign - 1), tokens.text(sign.saturating_sub(2)));
            let has_type = sign > at + 1 && (is_word(before) || before == ">");
            let stands_alone = sign == at + 1 || before == "=";
            if is_word(name) && has_type {
                frame.declare(name, value.clone());
            } else if !(stands_alone && frame.assign(name, value.clone())) {
                return Err(unsupported());
            }
        }
        Ok(None)
    }
}
