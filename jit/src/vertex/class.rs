//! A vertex class, with what the library knows of it beyond its fields.

use super::Rules;
use crate::{ContextId, Error, Result, WORKERS};
use ipujit_tile::VertexKind;
use ipujit_vertex::{Class, Convention, Field, spelling};

/// A vertex class with its template arguments filled in: how it is launched, and its fields.
///
/// A plain function has one too. Its fields are its results and then its arguments.
#[derive(Clone, Debug)]
pub struct VertexClass {
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) kind: VertexKind,
    pub(super) fields: Vec<Field>,
    pub(super) description: Option<&'static str>,
    pub(super) rules: Option<Rules>,
    /// For a plain function.
    pub(crate) convention: Option<Convention>,
}

impl VertexClass {
    /// A class of which only its declaration is known.
    pub(super) fn new(Class { name, arguments, kind, fields }: Class) -> VertexClass {
        VertexClass {
            name,
            arguments,
            kind,
            fields,
            description: None,
            rules: None,
            convention: None,
        }
    }

    /// Its name, with its namespaces and without template arguments.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its template arguments, as the name of the entry point gives them.
    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// How it is launched.
    pub fn kind(&self) -> VertexKind {
        self.kind
    }

    /// The contexts that a launch starts.
    pub(crate) fn contexts(&self) -> impl Iterator<Item = ContextId> {
        let count = if self.kind == VertexKind::MultiVertex { WORKERS } else { 1 };
        ContextId::all().filter(|id| id.role() == self.kind.role()).take(count)
    }

    /// Its fields, in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// What it does, in a line, if it is built in.
    pub fn description(&self) -> Option<&'static str> {
        self.description
    }

    /// The prototype that it was read from, if it is a plain function's.
    pub fn prototype(&self) -> Option<&str> {
        self.convention.as_ref().map(|convention| &*convention.prototype)
    }

    /// The size of its state in bytes.
    pub fn size(&self) -> u32 {
        self.fields.last().map_or(0, |field| field.offset + field.size())
    }

    /// The field of this name.
    pub fn field(&self, name: &str) -> Result<&Field> {
        Ok(&self.fields[self.index_of(name)?])
    }

    /// The field of this name, which must be an `Output` or an `InOut`.
    pub fn output(&self, name: &str) -> Result<&Field> {
        match self.field(name)? {
            field if field.direction.is_written() => Ok(field),
            field => Err(Error::Binding(format!("`{name}` is not an output, as it is `{field}`"))),
        }
    }

    pub(crate) fn index_of(&self, name: &str) -> Result<usize> {
        let names = || self.fields.iter().map(|field| field.name.as_str());
        names().position(|field| field == name).ok_or_else(|| {
            let hint =
                spelling::nearest(name, names()).map(|near| format!("did you mean `{near}`? "));
            Error::Binding(format!(
                "{} has no field `{name}`; {}its fields are: {}",
                self.name,
                hint.unwrap_or_default(),
                names().collect::<Vec<_>>().join(", ")
            ))
        })
    }
}
