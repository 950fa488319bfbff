//! The parameters of assembler macros: how they are declared, given and substituted.

use crate::cursor::{Cursor, is_symbol, quoted_end, run_end};
use crate::limits::{Budget, MACRO_PARAMETERS};
use crate::problem::{Result, bail, problem};

#[derive(Default)]
pub struct Parameter {
    name: String,
    default: String,
    required: bool,
    /// Whether it takes the rest of the statement.
    vararg: bool,
}

impl Parameter {
    pub fn named(name: &str) -> Parameter {
        Parameter { name: name.into(), ..Parameter::default() }
    }

    /// Reads what follows the name in a `.macro`.
    pub fn list(mut cursor: Cursor<'_>) -> Result<Vec<Parameter>> {
        let mut list = Vec::<Parameter>::new();
        cursor.eat(",");
        while !cursor.is_empty() {
            let mut parameter = Parameter::named(cursor.symbol()?);
            if let Some(last) = list.last().filter(|last| last.vararg) {
                bail!("`{}` takes the rest of the arguments, so it must come last", last.name);
            }
            if list.iter().any(|earlier| earlier.name == parameter.name) {
                bail!("the macro has two parameters named `{}`", parameter.name);
            }
            if list.len() == MACRO_PARAMETERS {
                bail!("a macro may have at most {MACRO_PARAMETERS} parameters");
            }
            if cursor.eat(":") {
                match cursor.symbol()? {
                    "req" => parameter.required = true,
                    "vararg" => parameter.vararg = true,
                    other => bail!("expected `req` or `vararg`, found `{other}`"),
                }
            }
            if cursor.eat("=") {
                parameter.default = argument(&mut cursor)?;
            }
            cursor.eat(",");
            list.push(parameter);
        }
        Ok(list)
    }
}

/// The value of each parameter in one expansion.
#[derive(Default)]
pub struct Bindings<'a> {
    pub parameters: &'a [Parameter],
    pub values: Vec<String>,
    /// What `\@` stands for.
    pub serial: usize,
}

/// Reads the arguments of a call of the macro `name`, and returns the value of each parameter.
pub fn values(
    name: &str,
    parameters: &[Parameter],
    mut cursor: Cursor<'_>,
    mut argument: impl FnMut(&mut Cursor<'_>) -> Result<String>,
) -> Result<Vec<String>> {
    let mut values = vec![None; parameters.len()];
    let mut next = 0;
    while !cursor.is_empty() {
        let mut ahead = cursor;
        let keyword = ahead.take_while(is_symbol);
        if !keyword.is_empty() && !ahead.rest().starts_with("==") && ahead.eat("=") {
            let names = || parameters.iter().map(|parameter| &parameter.name);
            next = names().position(|name| name == keyword).ok_or_else(|| {
                problem!("`{name}` has no parameter named `{keyword}`").misspelt(keyword, names())
            })?;
            cursor = ahead;
        }
        values.get(next).ok_or_else(|| {
            problem!("too many arguments for `{name}`, which takes {}", parameters.len())
                .help("a blank parts arguments, as a comma does")
        })?;
        // `""` is an empty value, where nothing at all means the default.
        values[next] = match cursor.peek() {
            None | Some(b',') => None,
            _ if parameters[next].vararg => Some(cursor.take(cursor.rest().len()).into()),
            _ => Some(argument(&mut cursor)?),
        };
        cursor.eat(",");
        next += 1;
    }
    let complete = |(parameter, value): (&Parameter, Option<String>)| match value {
        Some(value) => Ok(value),
        None if parameter.required => {
            bail!("`{name}` needs a value for its parameter `{}`", parameter.name)
        }
        None => Ok(parameter.default.clone()),
    };
    parameters.iter().zip(values).map(complete).collect()
}

/// Reads one argument, without its quotes.
///
/// Outside parentheses it ends at a comma, or at a blank that has no operator on either side.
/// Nor does the blank in `$a0: 1` end it, which formatters of C put into register names.
pub fn argument(cursor: &mut Cursor<'_>) -> Result<String> {
    let is_operator = |byte: &u8| b"+-*/%~!&|^<>=".contains(byte);
    let text = cursor.rest();
    let bytes = text.as_bytes();
    let mut value = String::new();
    let (mut at, mut depth) = (0, 0_usize);
    while at < bytes.len() {
        let mut end = at + 1;
        match bytes[at] {
            b',' if depth == 0 => break,
            b' ' | b'\t' if depth == 0 => {
                let (start, is_digit) = (at, |byte: u8| byte.is_ascii_digit());
                let after_operator = bytes[..start].last().is_some_and(is_operator);
                at = run_end(text, at, |byte| matches!(byte, b' ' | b'\t'));
                let in_range = bytes[..start].ends_with(b":") && run_end(text, at, is_digit) > at;
                if after_operator || in_range || bytes.get(at).is_some_and(is_operator) {
                    continue;
                }
                break;
            }
            b'"' => {
                end = quoted_end(text, at);
                value.push_str(Cursor::new(&text[at..end]).quoted()?);
                at = end;
            }
            b'\'' => end = quoted_end(text, at),
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ => end = run_end(text, end, |byte| is_symbol(byte) || !byte.is_ascii()),
        }
        value.push_str(&text[at..end]);
        at = end;
    }
    if depth > 0 {
        bail!("the argument has no closing `)`");
    }
    cursor.take(at);
    Ok(value)
}

/// Reads `<text>`, in which `!` takes the next character as it is, if that is here.
pub fn bracketed(cursor: &mut Cursor<'_>) -> Option<String> {
    let mut characters = cursor.rest().strip_prefix('<')?.chars();
    let mut value = String::new();
    loop {
        match characters.next()? {
            '>' => break,
            '!' => value.push(characters.next()?),
            other => value.push(other),
        }
    }
    *cursor = Cursor::new(characters.as_str());
    Some(value)
}

impl Bindings<'_> {
    /// Appends `text` to `out`, with `\name`, `\@` and `\()` replaced.
    pub fn substitute(&self, mut text: &str, out: &mut String, budget: &mut Budget) -> Result<()> {
        budget.expand(text.len())?;
        while let Some(at) = text.bytes().position(|byte| byte == b'\\') {
            out.push_str(&text[..at]);
            let escape = &text[at + 1..];
            let name = &escape[..run_end(escape, 0, is_symbol)];
            text = if let Some(rest) = escape.strip_prefix("()") {
                rest
            } else if let Some(rest) = escape.strip_prefix('@') {
                out.push_str(&self.serial.to_string());
                rest
            } else if let Some(index) = self.parameters.iter().position(|p| p.name == name) {
                budget.expand(self.values[index].len())?;
                out.push_str(&self.values[index]);
                &escape[name.len()..]
            } else {
                out.push('\\');
                escape
            };
        }
        out.push_str(text);
        Ok(())
    }
}
