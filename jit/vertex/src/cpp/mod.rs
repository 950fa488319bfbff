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
use tokens::Tokens;
use value::{Outcome, Problem, Value};

/// A vertex class with its template arguments filled in.
#[derive(Debug)]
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
pub struct ClassFile {
    tokens: Tokens,
    globals: Scope,
}

impl ClassFile {
    /// Reads a source with an assembler's architecture, macros and include folders. `name` appears
    /// in messages.
    pub fn read(name: &str, source: &Source, options: &Assembler) -> Result<ClassFile> {
        let preprocessed = options.preprocess_cpp(source)?;
        let lines = preprocessed.lines().map(|(text, from)| (text, from.file, from.line));
        ClassFile::from_lines(name, lines)
    }

    /// Reads lines that have no comments or directives, each with its file and number.
    pub fn from_lines<'a>(
        name: &str,
        lines: impl Iterator<Item = (&'a str, &'a str, u32)>,
    ) -> Result<ClassFile> {
        let tokens = Tokens::new(name, lines)?;
        Ok(ClassFile { globals: Scope::of_file(&tokens), tokens })
    }

    /// Whether it declares the class that a symbol names.
    pub fn declares(&self, symbol: &str) -> bool {
        self.find(symbol).is_some()
    }

    /// The class of an entry point, with the template arguments that its symbol gives. A symbol
    /// that does not start with `__runCodelet_` names no class, and gets the file's only one.
    pub fn class_for(&self, symbol: &str) -> Result<Class> {
        let only = || self.only_class().filter(|_| !symbol.starts_with(PREFIX));
        let Some((declaration, arguments)) = self.find(symbol).or_else(|| Some((only()?, "")))
        else {
            let names: Vec<String> =
                self.derived_classes().map(Declaration::qualified_name).collect();
            let names =
                if names.is_empty() { "no vertex class".to_owned() } else { names.join(", ") };
            let (file, entry) = (self.tokens.file(), spelling::demangle(symbol));
            return Err(Error::Undeclared(format!(
                "{file} has no class for {entry}; it declares {names}"
            )));
        };
        self.instantiate(declaration, arguments)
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
