//! Finds what a file or a class declares, and where. Nothing is evaluated here, so a declaration
//! that no vertex depends on may hold any C++ at all.

use super::tokens::{Span, Tokens, is_word};
use std::collections::BTreeMap;

/// A parameter of a template or of a function.
pub struct Parameter {
    pub name: String,
    pub default: Option<Span>,
}

/// Something with a name.
pub struct Declaration {
    pub name: String,
    /// The namespaces around it, as `a::b::`.
    pub namespace: String,
    pub span: Span,
    pub template: Option<Vec<Parameter>>,
    pub meaning: Meaning,
}

pub enum Meaning {
    Class(ClassBody),
    /// An alias or a constant, with what it equals.
    Equals(Span),
    Function {
        parameters: Vec<Parameter>,
        body: Span,
    },
    Enum {
        underlying: Option<Span>,
    },
}

pub struct ClassBody {
    /// What stands between `class` and the name.
    pub attributes: Span,
    /// The template arguments, if it is a specialisation.
    pub pattern: Option<Vec<Span>>,
    pub bases: Vec<Span>,
    /// `None` if it is only declared.
    pub members: Option<Scope>,
}

impl Declaration {
    pub fn class(&self) -> Option<&ClassBody> {
        match &self.meaning {
            Meaning::Class(class) => Some(class),
            _ => None,
        }
    }

    pub fn qualified_name(&self) -> String {
        format!("{}{}", self.namespace, self.name)
    }
}

/// The declarations of a file, whatever their namespace, or of one class.
#[derive(Default)]
pub struct Scope {
    pub names: BTreeMap<String, Vec<Declaration>>,
    /// What is not known to take no room in an object, in order.
    pub data: Vec<Span>,
}

impl Scope {
    pub fn of_file(tokens: &Tokens) -> Scope {
        let mut scope = Scope::default();
        Scanner { tokens, scope: &mut scope, namespace: "", class: None }.scan(tokens.all());
        scope
    }

    pub fn named(&self, name: &str) -> &[Declaration] {
        self.names.get(name).map_or(&[], Vec::as_slice)
    }
}

struct Scanner<'a> {
    tokens: &'a Tokens,
    scope: &'a mut Scope,
    namespace: &'a str,
    class: Option<&'a str>,
}

impl Scanner<'_> {
    fn scan(&mut self, span: Span) {
        let mut at = span.start;
        while at < span.end {
            at = self.item(at..span.end).max(at + 1);
        }
    }

    /// Takes the first thing in `rest`, and gives the index after it.
    fn item(&mut self, rest: Span) -> usize {
        let (tokens, at) = (self.tokens, rest.start);
        match (tokens.text(at), tokens.text(at + 1)) {
            ("public" | "private" | "protected", ":") | ("extern", "\"C\"") => at + 2,
            (";", _) | ("inline", "namespace") => at + 1,
            ("namespace" | "{", _) if self.class.is_none() => {
                let open = tokens.find(rest.clone(), &["{", ";"]).unwrap_or(rest.end);
                let names = (at + 1..open).map(|at| tokens.text(at)).filter(|text| is_word(text));
                let namespace =
                    names.fold(self.namespace.to_owned(), |all, name| all + name + "::");
                Scanner { namespace: &namespace, scope: self.scope, ..*self }
                    .scan(tokens.inside(open));
                tokens.after(open)
            }
            ("static_assert" | "IS_EXTERNAL_CODELET", "(") => tokens.after(at + 1),
            // A macro from a header that was not found. In a class, it could hide fields.
            (name, "(") if is_word(name) && Some(name) != self.class && !is_specifier(name) => {
                self.scope.data.push(at..tokens.after(at + 1));
                tokens.after(at + 1)
            }
            ("template", "<") => {
                let close = tokens.find(rest.clone(), &[">", ";"]).unwrap_or(rest.end);
                self.declaration(close + 1..rest.end, Some(self.parameters(at + 2..close)))
            }
            _ => self.declaration(rest, None),
        }
    }

    fn parameters(&self, list: Span) -> Vec<Parameter> {
        let parameter = |span: Span| {
            let equals = self.tokens.find(span.clone(), &["="]);
            let named = equals.unwrap_or(span.end) > span.start + 1;
            let name = if named { self.tokens.text(equals.unwrap_or(span.end) - 1) } else { "" };
            Parameter { name: name.to_owned(), default: equals.map(|at| at + 1..span.end) }
        };
        self.tokens.split(list).into_iter().map(parameter).collect()
    }

    fn declaration(&mut self, rest: Span, template: Option<Vec<Parameter>>) -> usize {
        let (tokens, start) = (self.tokens, rest.start);
        let is_type = matches!(tokens.text(start), "using" | "typedef");
        let mut marks = tokens.outermost(rest.clone()).filter(|&at| match tokens.text(at) {
            "(" => !is_type && !is_specifier(tokens.text(at.wrapping_sub(1))),
            text => matches!(text, "=" | ";" | "{" | "operator"),
        });
        let mark = marks.next().unwrap_or(rest.end);
        let is_function = matches!(tokens.text(mark), "(" | "operator");
        // In a constructor, `member{value}` is followed by another or by the body.
        let is_body =
            |at| tokens.text(at) == "{" && !matches!(tokens.text(tokens.after(at)), "," | "{");
        let ends = |&at: &usize| tokens.text(at) == ";" || is_function && is_body(at);
        let last = tokens.outer(mark..rest.end).find(ends).unwrap_or(rest.end);
        let span = start..last;
        let before_mark = tokens.text(mark.wrapping_sub(1));
        let has = |words: &[&str]| tokens.find(start..mark, words).is_some();

        if is_function
            && self.class.is_some()
            && (has(&["virtual"]) || self.swallows_field(start..mark))
        {
            self.scope.data.push(start..mark);
        }
        let (name, meaning) = match (tokens.text(start), tokens.text(mark)) {
            (_, "(") if tokens.text(last) == "{" => {
                let parameters = self.parameters(tokens.inside(mark));
                (before_mark, Meaning::Function { parameters, body: last..tokens.after(last) })
            }
            _ if is_function => return tokens.after(last),
            ("using", "=") => (before_mark, Meaning::Equals(mark + 1..last)),
            ("using" | "friend" | "template", _) => return last + 1,
            ("typedef", _) => (tokens.text(last - 1), Meaning::Equals(start + 1..last - 1)),
            ("enum", _) => self.enumeration(start, mark),
            ("class" | "struct", _) => self.class(start, mark),
            _ if self.class.is_some() && !has(&["static"]) => {
                self.scope.data.push(span);
                return last + 1;
            }
            _ => {
                self.constants(span, template);
                return last + 1;
            }
        };
        let defines_type = matches!(meaning, Meaning::Class(_) | Meaning::Enum { .. });
        if defines_type && tokens.after(mark) < last {
            self.scope.data.push(span.clone());
        }
        self.declare(name, span, template, meaning);
        tokens.after(last)
    }

    /// Whether the head of a method has the words of a field too, which then lacks its `;`.
    fn swallows_field(&self, head: Span) -> bool {
        let tokens = self.tokens;
        let is_name = |&at: &usize| {
            let word = tokens.text(at);
            is_word(word) && !is_modifier(word) && tokens.text(at + 1) != "::"
        };
        tokens.outermost(head).filter(is_name).count() > 2
    }

    /// Declares each `name = value` or `name{value}` of a list.
    fn constants(&mut self, list: Span, mut template: Option<Vec<Parameter>>) {
        let tokens = self.tokens;
        for span in tokens.split(list) {
            let Some(mark) = tokens.find(span.clone(), &["=", "{"]) else { continue };
            let value =
                if tokens.text(mark) == "=" { mark + 1..span.end } else { tokens.inside(mark) };
            self.declare(
                tokens.text(mark.wrapping_sub(1)),
                span,
                template.take(),
                Meaning::Equals(value),
            );
        }
    }

    fn declare(
        &mut self,
        name: &str,
        span: Span,
        template: Option<Vec<Parameter>>,
        meaning: Meaning,
    ) {
        let (name, namespace) = (name.to_owned(), self.namespace.to_owned());
        let same_name = self.scope.names.entry(name.clone()).or_default();
        same_name.push(Declaration { name, namespace, span, template, meaning });
    }
}

impl<'a> Scanner<'a> {
    fn enumeration(&mut self, start: usize, open: usize) -> (&'a str, Meaning) {
        let tokens = self.tokens;
        let colon = tokens.find(start..open, &[":"]);
        if tokens.text(open) == "{" && !matches!(tokens.text(start + 1), "class" | "struct") {
            self.constants(tokens.inside(open), None);
        }
        let underlying = colon.map(|colon| colon + 1..open);
        (tokens.text(colon.unwrap_or(open) - 1), Meaning::Enum { underlying })
    }

    fn class(&self, start: usize, open: usize) -> (&'a str, Meaning) {
        let tokens = self.tokens;
        let colon = tokens.find(start..open, &[":"]).unwrap_or(open);
        let after_name = tokens.find(start..colon, &["<", "final"]).unwrap_or(colon);
        let name = tokens.text(after_name - 1);
        let pattern = (tokens.text(after_name) == "<").then(|| {
            let close = tokens.find(start..colon, &[">"]).unwrap_or(colon);
            tokens.split(after_name + 1..close)
        });
        let members = (tokens.text(open) == "{").then(|| {
            let mut scope = Scope::default();
            Scanner { scope: &mut scope, class: Some(name), ..*self }.scan(tokens.inside(open));
            scope
        });
        let (attributes, bases) = (start + 1..after_name - 1, tokens.split(colon + 1..open));
        (name, Meaning::Class(ClassBody { attributes, pattern, bases, members }))
    }
}

/// Whether a word takes parentheses without being a function.
fn is_specifier(word: &str) -> bool {
    matches!(word, "alignas" | "decltype")
}

/// Whether a word only qualifies a type or a method. Macros in capitals are taken to.
fn is_modifier(word: &str) -> bool {
    const WORDS: [&str; 12] = [
        "const",
        "constexpr",
        "explicit",
        "friend",
        "inline",
        "long",
        "short",
        "signed",
        "static",
        "typename",
        "unsigned",
        "volatile",
    ];
    WORDS.contains(&word) || word.len() > 2 && !word.contains(char::is_lowercase)
}
