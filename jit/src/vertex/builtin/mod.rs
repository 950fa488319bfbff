//! Classes that need no C++ file, with the rules that their source leaves unsaid.
//!
//! To add some, write a table of [`Builtin`] and list it in [`FAMILIES`].

mod bundled;
mod cast;
mod gfloat;
mod preconditions;
mod select;

use super::{Rules, VertexClass};
use crate::{Error, Result};
use ipujit_vertex::Declarations;
use ipujit_vertex::spelling::{self, PREFIX};

const FAMILIES: &[&[Builtin]] = &[select::FAMILY, cast::FAMILY, bundled::FAMILY];

/// A vertex class that the library knows.
#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    /// Its C++ name, with its namespaces.
    pub name: &'static str,
    /// What it does, in one line.
    pub description: &'static str,
    /// C++, without comments or directives, that declares one vertex class under any name.
    pub declaration: &'static str,
    pub rules: Rules,
}

impl Builtin {
    fn all() -> impl Iterator<Item = &'static Builtin> {
        FAMILIES.iter().copied().flatten()
    }

    fn instantiate(&self, mangled_arguments: &str) -> Result<VertexClass> {
        let lines = self.declaration.lines().zip(1..).map(|(text, line)| (text, self.name, line));
        let file = Declarations::from_lines(self.name, lines).map_err(Error::of_vertex)?;
        let class =
            VertexClass::new(file.only_class_with(mangled_arguments).map_err(Error::of_vertex)?);
        Ok(self.annotate(VertexClass { name: self.name.to_owned(), ..class }))
    }

    fn annotate(&self, class: VertexClass) -> VertexClass {
        VertexClass { description: Some(self.description), rules: Some(self.rules), ..class }
    }
}

/// The built-in class of a symbol, if it has one and the template arguments suit it.
pub(crate) fn class_for(symbol: &str) -> Option<VertexClass> {
    let name = symbol.strip_prefix(PREFIX)?;
    Builtin::all()
        .find_map(|builtin| builtin.instantiate(spelling::arguments_of(name, builtin.name)?).ok())
}

/// Whether it is the class of a bundled codelet, which says nothing of the code.
pub(crate) fn is_bundled(class: &VertexClass) -> bool {
    class.description.is_some() && class.name.starts_with(bundled::NAMESPACE)
}

/// Gives a class from a file the rules of the built-in class that has its name and its fields.
pub(super) fn recognise(class: VertexClass) -> VertexClass {
    let fields = |class: &VertexClass| -> Vec<_> {
        class.fields.iter().map(|field| (field.name.clone(), field.offset, field.element)).collect()
    };
    let arguments = spelling::mangle(&class.arguments.join(", "));
    let twin = Builtin::all().find(|builtin| {
        builtin.name == class.name
            && builtin.instantiate(&arguments).is_ok_and(|twin| fields(&twin) == fields(&class))
    });
    match twin {
        Some(builtin) => builtin.annotate(class),
        None => class,
    }
}
