//! Evaluates types and constant expressions while it parses them.
//!
//! An `Err` means that the text cannot be parsed. What parses but has no known value is
//! [`Value::Unknown`], which does no harm in the branch of a condition that is not taken.

use super::library;
use super::names::{Evaluator, Found, Frame};
use super::tokens::{Span, is_word};
use super::value::{Outcome, Problem, Value, is_integer_keyword};
use std::rc::Rc;

/// Binary operators, loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Words that change neither a size nor a value.
const IGNORED: [&str; 10] = [
    "const",
    "volatile",
    "mutable",
    "constexpr",
    "typename",
    "template",
    "public",
    "protected",
    "private",
    "::",
];

impl<'a> Evaluator<'a> {
    /// The type or constant that the whole of a span comes to.
    pub fn evaluate(&self, frame: &Rc<Frame<'a>>, span: Span) -> Value<'a> {
        let mut parser = Parser::new(self, frame, span);
        parser.expression().and_then(|value| parser.expect("").map(|()| value)).into()
    }
}

pub struct Parser<'p, 'a> {
    evaluator: &'p Evaluator<'a>,
    frame: &'p Rc<Frame<'a>>,
    /// The tokens that are left.
    pub rest: Span,
    /// Whether `>` ends the expression.
    in_template: bool,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub fn new(evaluator: &'p Evaluator<'a>, frame: &'p Rc<Frame<'a>>, rest: Span) -> Self {
        Parser { evaluator, frame, rest, in_template: false }
    }

    pub fn peek(&self) -> &'a str {
        if self.rest.is_empty() { "" } else { self.evaluator.tokens.text(self.rest.start) }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.rest.start += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Outcome<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn unexpected(&self) -> Problem {
        let found = self.evaluator.tokens.text(self.rest.start).trim_start_matches('@');
        Problem::new(self.rest.start, format!("cannot make sense of `{found}` here"))
    }

    pub fn word(&mut self) -> Outcome<&'a str> {
        let word = self.peek();
        if is_word(word) && self.eat(word) { Ok(word) } else { Err(self.unexpected()) }
    }

    /// Takes a bracket, and gives the expressions that it holds.
    pub fn bracket(&mut self) -> Outcome<Vec<Value<'a>>> {
        let tokens = self.evaluator.tokens;
        let mut inner = Parser::new(self.evaluator, self.frame, tokens.inside(self.rest.start));
        self.rest.start = tokens.after(self.rest.start);
        inner.list("")
    }

    fn list(&mut self, close: &str) -> Outcome<Vec<Value<'a>>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.expression()?);
        }
        Ok(items)
    }

    fn expression(&mut self) -> Outcome<Value<'a>> {
        let at = self.rest.start;
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.evaluator.step(at, || {
            let yes = self.expression()?;
            self.expect(":")?;
            let no = self.expression()?;
            Ok(condition.integer(at).map(|truth| if truth != 0 { yes } else { no }).into())
        })
    }

    fn binary(&mut self, loosest: usize) -> Outcome<Value<'a>> {
        let mut left = self.term()?;
        loop {
            let at = self.rest.start;
            let operator = match self.peek() {
                ">" if self.in_template => return Ok(left),
                ">" if self.evaluator.tokens.text(at + 1) == ">" => ">>",
                operator => operator,
            };
            let level = LEVELS.iter().position(|level| level.contains(&operator));
            let Some(level) = level.filter(|&level| level >= loosest) else { return Ok(left) };
            self.rest.start += if operator == ">>" { 2 } else { 1 };
            left = operate(operator, &left, &self.binary(level + 1)?, at).into();
        }
    }

    /// An operand of a binary operator. A type is one.
    pub fn term(&mut self) -> Outcome<Value<'a>> {
        self.skip_ignored();
        let value = self.evaluator.step(self.rest.start, || self.bare_term())?;
        self.skip_ignored();
        Ok(value)
    }

    fn skip_ignored(&mut self) {
        while IGNORED.iter().any(|word| self.eat(word)) {}
    }

    fn bare_term(&mut self) -> Outcome<Value<'a>> {
        let (at, text) = (self.rest.start, self.peek());
        match text {
            "!" | "-" | "+" | "~" => {
                self.eat(text);
                let (operator, left) = match text {
                    "!" => ("==", 0),
                    "~" => ("^", -1),
                    sign => (sign, 0),
                };
                Ok(operate(operator, &Value::Integer(left), &self.term()?, at).into())
            }
            "(" => self.bracket()?.pop().ok_or_else(|| self.unexpected()),
            "{" => Ok(Value::Tuple(self.bracket()?.into())),
            _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
                self.eat(text);
                let unknown = || Problem::new(at, format!("`{text}` is not an integer"));
                Ok(integer(text).map(Value::Integer).ok_or_else(unknown).into())
            }
            _ if is_integer_keyword(text) => {
                let mut words = Vec::new();
                while is_integer_keyword(self.peek()) {
                    words.push(self.word()?);
                    self.skip_ignored();
                }
                let value = Value::fundamental(&words).ok_or_else(|| self.unexpected())?;
                let operands = self.operands()?;
                Ok(construct(value, operands.as_deref(), at))
            }
            _ => self.path(),
        }
    }

    fn operands(&mut self) -> Outcome<Option<Vec<Value<'a>>>> {
        matches!(self.peek(), "(" | "{").then(|| self.bracket()).transpose()
    }

    /// A name such as `a::B<T>::c()`.
    fn path(&mut self) -> Outcome<Value<'a>> {
        let (evaluator, frame) = (self.evaluator, self.frame);
        let mut owner: Option<Value<'a>> = None;
        let mut namespace = "";
        loop {
            let (at, name) = (self.rest.start, self.word()?);
            let found = match &owner {
                None if namespace.is_empty() => evaluator.find(frame, name, at),
                None => evaluator.global(&frame.owner.namespace, &format!("{namespace}::"), name),
                Some(Value::Class(class)) => evaluator.member(class, name, at),
                Some(other) => Some(Found::Value(select(other, name, at))),
            };
            let may_be_template = match &found {
                Some(Found::Value(value)) => matches!(value, Value::Unknown(_)) && owner.is_some(),
                Some(Found::Declared(declarations, _)) => declarations[0].template.is_some(),
                None => true,
            };
            let mut arguments = Vec::new();
            if may_be_template && self.eat("<") {
                let outer = std::mem::replace(&mut self.in_template, true);
                arguments = self.list(">")?;
                self.in_template = outer;
            }
            let operands = self.operands()?;
            let operands = operands.as_deref();
            let goes_on = self.eat("::");
            self.eat("template");

            let value = match found {
                Some(Found::Value(value)) => construct(value, operands, at),
                Some(Found::Declared(declarations, parent)) => {
                    let given = operands.unwrap_or_default();
                    let value =
                        evaluator.apply(&declarations, parent.as_ref(), &arguments, given, at);
                    self.object(value.into(), operands, at)
                }
                None if owner.is_some() => undeclared(name, at),
                None => match library::lookup(name, &arguments, operands, at).transpose() {
                    Some(value) => construct(value.into(), operands, at),
                    None if !arguments.is_empty() || operands.is_some() => undeclared(name, at),
                    None if goes_on => {
                        namespace = name;
                        continue;
                    }
                    None if namespace.is_empty() => undeclared(name, at),
                    None => Value::Named { scope: namespace, name },
                },
            };
            if !goes_on {
                return Ok(value);
            }
            owner = Some(value);
        }
    }

    /// An object of a class that derives from `std::true_type` or the like stands for its value.
    fn object(&self, value: Value<'a>, operands: Option<&[Value<'a>]>, at: usize) -> Value<'a> {
        let (Value::Class(class), Some([])) = (&value, operands) else {
            return construct(value, operands, at);
        };
        match self.evaluator.member(class, "value", at) {
            Some(Found::Value(value)) => value,
            _ => value,
        }
    }
}

fn undeclared<'a>(name: &str, at: usize) -> Value<'a> {
    let message = format!("`{name}` is not declared; is a header missing from the include path?");
    Value::Unknown(Problem::new(at, message))
}

/// `owner::name`, where the owner is not a class of the source.
fn select<'a>(owner: &Value<'a>, name: &'a str, at: usize) -> Value<'a> {
    match owner {
        Value::Trait(value) if matches!(name, "value" | "type") => (**value).clone(),
        Value::Enum(scope, _) | Value::Named { name: scope, .. } => Value::Named { scope, name },
        _ => Value::Unknown(owner.is_not(&format!("a class with the member `{name}`"), at)),
    }
}

/// What parentheses after a type make of it.
fn construct<'a>(value: Value<'a>, operands: Option<&[Value<'a>]>, at: usize) -> Value<'a> {
    match (&value, operands) {
        (Value::Trait(inner), Some([])) => (**inner).clone(),
        (Value::Fundamental(_), Some([operand])) => library::convert(&value, operand, at).into(),
        _ => value,
    }
}

pub fn integer(literal: &str) -> Option<i64> {
    let literal = literal.to_ascii_lowercase().replace('\'', "");
    let digits = literal.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    i64::from_str_radix(digits, radix).ok()
}

fn operate<'a>(
    operator: &str,
    left: &Value<'a>,
    right: &Value<'a>,
    at: usize,
) -> Outcome<Value<'a>> {
    if matches!(operator, "==" | "!=") {
        return Ok((left.same(right, at)? == (operator == "==")).into());
    }
    let (left, right) = (left.integer(at), right.integer(at));
    if matches!(operator, "&&" | "||") {
        // Either side can settle it, even if the other is unknown.
        let settling = operator == "||";
        let settles = |side: &Outcome<i64>| side.as_ref().is_ok_and(|&n| (n != 0) == settling);
        if settles(&left) || settles(&right) {
            return Ok(settling.into());
        }
        return left.and(right).map(|_| (!settling).into());
    }
    let (a, b) = (left?, right?);
    let shift = u32::try_from(b).ok();
    let result = match operator {
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "&" => Some(a & b),
        "<" => Some((a < b).into()),
        "<=" => Some((a <= b).into()),
        ">" => Some((a > b).into()),
        ">=" => Some((a >= b).into()),
        "<<" => shift.and_then(|shift| a.checked_shl(shift)),
        ">>" => shift.and_then(|shift| a.checked_shr(shift)),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => a.checked_rem(b),
    };
    result
        .map(Value::Integer)
        .ok_or_else(|| Problem::new(at, format!("{a} {operator} {b} has no value")))
}
