//! Preprocessed C++ as tokens, with their brackets paired.

use crate::{Error, Result};
use std::ops::Range;
use std::sync::Arc;

/// The most tokens that a file and its includes may expand to.
const MAX_TOKENS: usize = 1 << 20;
/// The deepest that brackets may nest.
const MAX_NESTING: usize = 256;
/// `>>` is left as two tokens, since it more often closes two templates.
const OPERATORS: [&str; 10] = ["...", "::", "&&", "||", "==", "!=", "<=", ">=", "<<", "->"];

/// A run of tokens.
pub type Span = Range<usize>;

struct Token {
    text: Box<str>,
    /// Where it starts in the joined lines.
    offset: usize,
    /// For an opening bracket, the index of the closing one.
    partner: Option<usize>,
}

/// All the tokens of a file and of what it includes.
pub struct Tokens {
    tokens: Vec<Token>,
    file: String,
    /// For each line: where it starts among the joined lines, and its file and number.
    lines: Vec<(usize, Arc<str>, u32)>,
}

/// Whether a token is an identifier or a keyword.
pub fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

fn token_length(text: &str, first: char) -> usize {
    let until = |end: &dyn Fn(char) -> bool| text.find(end).unwrap_or(text.len());
    match first {
        '0'..='9' => until(&|c| !c.is_alphanumeric() && c != '.' && c != '\''),
        '"' | '\'' => {
            let mut escaped = false;
            let close = text[1..].find(|c| {
                let closes = c == first && !escaped || c == '\n';
                escaped = c == '\\' && !escaped;
                closes
            });
            close.map_or(text.len(), |at| at + 2)
        }
        'R' if text.starts_with("R\"") => {
            let close = format!("){}\"", &text[2..until(&|c| c == '(')]);
            text.find(&close).map_or(text.len(), |at| at + close.len())
        }
        _ if is_word(text) => until(&|c| !c.is_alphanumeric() && c != '_'),
        _ => OPERATORS
            .iter()
            .find(|op| text.starts_with(**op))
            .map_or(first.len_utf8(), |op| op.len()),
    }
}

/// The tokens of some text, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let start = rest.trim_start();
        let word;
        (word, rest) = start.split_at(token_length(start, start.chars().next()?));
        Some((text.len() - start.len(), word))
    })
}

impl Tokens {
    /// Splits the lines of a file, each of which comes with its own file's name and its number.
    pub fn new<'a>(
        file: &str,
        lines: impl Iterator<Item = (&'a str, &'a str, u32)>,
    ) -> Result<Tokens> {
        let mut all = Tokens { tokens: Vec::new(), file: file.to_owned(), lines: Vec::new() };
        // A raw string may span lines.
        let mut joined = String::new();
        for (text, file, number) in lines {
            let same = all.lines.last().map(|line| line.1.clone()).filter(|last| **last == *file);
            all.lines.push((joined.len(), same.unwrap_or_else(|| file.into()), number));
            joined.extend([text, "\n"]);
        }
        for (offset, token) in words(&joined) {
            all.tokens.push(Token { text: token.into(), offset, partner: None });
            if all.tokens.len() > MAX_TOKENS {
                let message = format!("the source expands to more than {MAX_TOKENS} tokens");
                return Err(all.error(MAX_TOKENS, message));
            }
        }
        all.pair_brackets()?;
        all.drop_attributes();
        all.pair_brackets()?;
        Ok(all)
    }

    fn pair_brackets(&mut self) -> Result<()> {
        let mut open = Vec::new();
        for at in self.all() {
            let opener = match self.text(at) {
                "(" | "[" | "{" if open.len() == MAX_NESTING => {
                    return Err(self.error(at, format!("brackets nest over {MAX_NESTING} deep")));
                }
                "(" | "[" | "{" => {
                    open.push(at);
                    continue;
                }
                ")" => "(",
                "]" => "[",
                "}" => "{",
                _ => continue,
            };
            match open.pop() {
                Some(start) if self.text(start) == opener => self.tokens[start].partner = Some(at),
                _ => {
                    return Err(
                        self.error(at, format!("this `{}` closes no `{opener}`", self.text(at)))
                    );
                }
            }
        }
        match open.pop() {
            Some(at) => Err(self.error(at, format!("this `{}` is never closed", self.text(at)))),
            None => Ok(()),
        }
    }

    /// Of an attribute, only what bears on layout stays: each argument of a `poplar::constraint`,
    /// as one string, and the words `aligned` and `packed`, which are marked with `@`.
    fn drop_attributes(&mut self) {
        let mut keep = vec![true; self.tokens.len()];
        let mut at = 0;
        while at < keep.len() {
            let attribute = match (self.text(at), self.text(at + 1)) {
                ("[", "[") => at..self.after(at),
                ("__attribute__", "(") => at..self.after(at + 1),
                _ => at..at,
            };
            for inner in attribute.clone() {
                let text = &mut self.tokens[inner].text;
                if matches!(text.trim_matches('_'), "aligned" | "packed") {
                    *text = format!("@{text}").into();
                }
                keep[inner] = text.starts_with('@');
            }
            let is_constraint =
                |&at: &usize| (self.text(at), self.text(at + 1)) == ("constraint", "(");
            let lists = attribute.clone().filter(is_constraint).map(|at| self.inside(at + 1));
            for argument in lists.flat_map(|list| self.split(list)).collect::<Vec<_>>() {
                let parts = argument.clone().map(|at| self.text(at).trim_matches('"'));
                let text = format!("\"{}\"", parts.collect::<String>()).into();
                let first = &mut self.tokens[argument.start];
                (first.text, first.partner, keep[argument.start]) = (text, None, true);
            }
            at = attribute.end.max(at + 1);
        }
        let mut keep = keep.into_iter();
        self.tokens.retain(|_| keep.next() == Some(true));
    }

    /// The name of the file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// Every token.
    pub fn all(&self) -> Span {
        0..self.tokens.len()
    }

    /// A token, or nothing past the last.
    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    /// The index after a token, or after its partner if it opens a bracket.
    pub fn after(&self, at: usize) -> usize {
        self.tokens.get(at).and_then(|token| token.partner).unwrap_or(at) + 1
    }

    /// What the bracket that opens here holds.
    pub fn inside(&self, at: usize) -> Span {
        at + 1..self.after(at) - 1
    }

    /// The tokens of a span that no `(`, `[` or `{` within it encloses.
    pub fn outer(&self, span: Span) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(span.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < span.end)
    }

    /// As [`Tokens::outer`], less what `<` and `>` enclose.
    pub fn outermost(&self, span: Span) -> impl Iterator<Item = usize> {
        let mut depth = 0usize;
        self.outer(span).filter(move |&at| {
            let before = depth;
            match self.text(at) {
                "<" if !self.text(at + 1).starts_with('=') && !self.compares(at) => depth += 1,
                ">" => depth = depth.saturating_sub(1),
                ";" => depth = 0,
                _ => {}
            }
            before == 0 || depth == 0
        })
    }

    /// Whether a `<` follows something that cannot be the name of a template.
    fn compares(&self, at: usize) -> bool {
        let before = self.text(at.wrapping_sub(1));
        !is_word(before) || before == "operator"
    }

    /// The first of the outermost tokens that is one of these.
    pub fn find(&self, span: Span, wanted: &[&str]) -> Option<usize> {
        self.outermost(span).find(|&at| wanted.contains(&self.text(at)))
    }

    /// The items of a list that commas separate.
    pub fn split(&self, span: Span) -> Vec<Span> {
        let commas = self.outermost(span.clone()).filter(|&at| self.text(at) == ",");
        let mut start = span.start;
        let items = commas.chain([span.end]).map(|end| std::mem::replace(&mut start, end + 1)..end);
        items.filter(|item| !item.is_empty()).collect()
    }

    /// An error at the line of a token.
    pub fn error(&self, at: usize, message: String) -> Error {
        let offset = self.tokens.get(at).or(self.tokens.last()).map_or(0, |token| token.offset);
        let before = &self.lines[..self.lines.partition_point(|line| line.0 <= offset)];
        let (file, line) = before.last().map_or((self.file(), 1), |line| (&line.1, line.2));
        Error::Class { file: file.to_owned(), line, message }
    }
}
