//! Reads vertex classes from C++ source.
//!
//! This is no C++ compiler. One pass finds the declarations, and then only what a class's bases and
//! fields depend on is evaluated. What cannot be evaluated is an error, never a guess.

mod constraint;
mod declarations;
mod expression;
mod layout;
mod library;
mod names;
mod prototype;
mod statement;
mod tokens;
mod value;

use crate::spelling::{self, PREFIX};
use crate::{Error, Field, Result};
use declarations::{Declaration, Scope};
use ipujit_frontend::{Assembler, Source};
use ipujit_tile::VertexKind;
use layout::Members;
use names::{Evaluator, Found};
pub use prototype::Prototype;
use std::cmp::Reverse;
use std::path::PathBuf;
use tokens::Tokens;
use value::{Outcome, Problem, Value};

/// The most classes that a message lists.
const MAX_LISTED: usize = 12;

/// A vertex class with its template arguments filled in.
#[derive(PartialEq, Debug)]
pub struct Class {
    /// With its namespaces, and without template arguments.
    pub name: String,
    /// Its template arguments, as the name of the entry point gives them.
    pub arguments: Vec<String>,
    /// How it is launched.
    pub kind: VertexKind,
    /// In order.
    pub fields: Vec<Field>,
}

/// The declarations of some C++ source.
pub struct Declarations {
    tokens: Tokens,
    globals: Scope,
    files: Vec<PathBuf>,
}

impl Declarations {
    /// Reads a source with an assembler's architecture, macros and include folders. `name` appears
    /// in messages.
    pub fn read(name: &str, source: &Source, options: &Assembler) -> Result<Declarations> {
        let preprocessed = options.preprocess_cpp(source)?;
        let lines = preprocessed.lines().map(|(text, from)| (text, from.file, from.line));
        let files = preprocessed.files().to_vec();
        Ok(Declarations { files, ..Declarations::from_lines(name, lines)? })
    }

    /// The files that were read for it, with those that they include.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Reads lines that have no comments or directives, each with its file and number.
    pub fn from_lines<'a>(
        name: &str,
        lines: impl Iterator<Item = (&'a str, &'a str, u32)>,
    ) -> Result<Declarations> {
        let tokens = Tokens::new(name, lines)?;
        Ok(Declarations { globals: Scope::of_file(&tokens), tokens, files: Vec::new() })
    }

    /// Whether it declares the class that a symbol names.
    pub fn declares(&self, symbol: &str) -> bool {
        self.find(symbol).is_some()
    }

    /// The class of an entry point, with the template arguments that its symbol gives. A symbol
    /// that does not start with `__runCodelet_` names no class, and gets the files' only one.
    pub fn class_among(files: &[Declarations], symbol: &str) -> Result<Class> {
        let mut found: Vec<_> =
            files.iter().filter_map(|file| Some((file, file.find(symbol)?))).collect();
        let derived = || files.iter().flat_map(|it| it.derived_classes().map(move |d| (it, d)));
        let mut names: Vec<String> = derived().map(|(_, class)| class.qualified_name()).collect();
        names.sort();
        names.dedup();
        if found.is_empty() && names.len() == 1 && !symbol.starts_with(PREFIX) {
            found.extend(derived().map(|(file, class)| (file, (class, ""))));
        }
        // As within one file, the class that the symbol spells most fully is the one that it names.
        let fit = |(class, arguments): &(&Declaration, &str)| {
            (class.qualified_name().len(), Reverse(arguments.len()))
        };
        let best = found.iter().map(|(_, class)| fit(class)).max();
        // A file may only mention a class that another defines.
        let is_defined = |class: &Declaration| class.class().is_some_and(|it| it.members.is_some());
        found.retain(|(_, class)| Some(fit(class)) == best);
        let defines = |(file, (class, _)): &(&Declarations, (&Declaration, &str))| {
            file.globals.named(&class.name).iter().any(is_defined)
        };
        if found.iter().any(defines) {
            found.retain(defines);
        }
        let Some((&(file, (declaration, arguments)), others)) = found.split_first() else {
            return Err(undeclared(files, symbol, &names));
        };
        let class = file.instantiate(declaration, arguments)?;
        for &(other, (declaration, arguments)) in others {
            if other.instantiate(declaration, arguments)? != class {
                let (name, first) = (&class.name, file.tokens.file());
                let message = format!("{name} has other fields or another base in {first}");
                return Err(other.tokens.error(declaration.span.start, message));
            }
        }
        Ok(class)
    }

    /// The file's only class, with the template arguments that this end of a symbol gives.
    pub fn only_class_with(&self, mangled: &str) -> Result<Class> {
        let unclear = || Error::Undeclared(format!("{} is not one class", self.tokens.file()));
        self.instantiate(self.only_class().ok_or_else(unclear)?, mangled)
    }

    fn only_class(&self) -> Option<&Declaration> {
        let mut classes = self.derived_classes();
        classes.next().filter(|_| classes.next().is_none())
    }

    /// One declaration of each class that has a base, as a vertex must.
    fn derived_classes(&self) -> impl Iterator<Item = &Declaration> {
        let is_derived = |d: &&Declaration| d.class().is_some_and(|class| !class.bases.is_empty());
        self.globals.names.values().filter_map(move |same_name| same_name.iter().find(is_derived))
    }

    /// The class that a symbol names, and the part of the symbol that gives its arguments. A class
    /// may be declared without its outer namespaces.
    fn find<'s>(&self, symbol: &'s str) -> Option<(&Declaration, &'s str)> {
        let name = symbol.strip_prefix(PREFIX).unwrap_or(symbol);
        let namespaces_end = name.find("___").unwrap_or(name.len());
        let inner = name[..namespaces_end].match_indices("__").map(|(at, _)| &name[at + 2..]);
        [name].into_iter().chain(inner).find_map(|name| {
            let classes = self.globals.names.values().flatten().filter(|d| d.class().is_some());
            let matches = classes.filter_map(|class| {
                let arguments = spelling::arguments_of(name, &class.qualified_name())?;
                (arguments.is_empty() || class.template.is_some()).then_some((class, arguments))
            });
            matches.min_by_key(|(_, arguments)| arguments.len())
        })
    }

    fn instantiate(&self, class: &Declaration, mangled: &str) -> Result<Class> {
        let (name, arguments) = (class.qualified_name(), spelling::arguments(mangled));
        let at = class.span.start;
        let outcome = self.members(class, &arguments).and_then(|Members { kind, fields }| {
            let bases = "Vertex, MultiVertex or SupervisorVertex";
            let kind = kind
                .ok_or_else(|| Problem::new(at, format!("{name} does not derive from {bases}")))?;
            Ok(Class { name, arguments, kind, fields })
        });
        outcome.map_err(|problem| self.tokens.error(problem.at, problem.message.to_string()))
    }

    fn members(&self, class: &Declaration, arguments: &[String]) -> Outcome<Members> {
        let (evaluator, at) = (Evaluator::new(&self.tokens, &self.globals), class.span.start);
        let arguments: Vec<_> =
            arguments.iter().map(|text| argument(&evaluator, text, at)).collect();
        let same_name = self.globals.named(&class.name).iter();
        let declarations: Vec<_> = same_name.filter(|d| d.namespace == class.namespace).collect();
        let mut members = Members::default();
        match evaluator.apply(&declarations, None, &arguments, &[], at)? {
            Value::Class(frame) => evaluator.lay_out(&frame, &mut members).map(|()| members),
            other => Err(other.is_not("a class", at)),
        }
    }
}

fn undeclared(files: &[Declarations], symbol: &str, classes: &[String]) -> Error {
    let names = match classes.split_at(classes.len().min(MAX_LISTED)) {
        ([], _) => "no vertex class".to_owned(),
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    };
    let entry = spelling::demangle(symbol);
    Error::Undeclared(match files {
        [file] => format!("{} has no class for {entry}; it declares {names}", file.tokens.file()),
        _ => format!("none of {} files has a class for {entry}; they declare {names}", files.len()),
    })
}

/// The value of a template argument as a symbol spells it.
fn argument<'a>(evaluator: &Evaluator<'a>, text: &'a str, at: usize) -> Value<'a> {
    let (qualifier, name) = text.split_at(text.rfind("::").map_or(0, |at| at + 2));
    if let Some(value) = Value::fundamental(&name.split(' ').collect::<Vec<_>>()) {
        return value;
    }
    match (name, expression::integer(name), evaluator.global(qualifier, qualifier, name)) {
        ("true" | "false", ..) => (name == "true").into(),
        (_, Some(number), _) => Value::Integer(number),
        (.., Some(Found::Declared(found, _))) => evaluator.apply(&found, None, &[], &[], at).into(),
        _ => Value::Named { scope: qualifier.rsplit("::").nth(1).unwrap_or(""), name },
    }
}
