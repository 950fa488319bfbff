//! The values that a caller gives for the fields of a vertex.

use super::Number;
use crate::Array;
use crate::array::Shape;

/// The value for one field.
#[derive(Clone, Debug)]
pub enum Binding<'a> {
    /// As [`Bindings::input`] takes.
    Data(Array<'a>),
    /// As [`Bindings::set`] takes.
    Number(Number),
    /// As [`Bindings::shape`] takes.
    Shape(Shape),
}

impl Binding<'_> {
    /// The same value, borrowing any data.
    pub fn view(&self) -> Binding<'_> {
        match self {
            Binding::Data(array) => Binding::Data(array.view()),
            other => other.clone(),
        }
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Binding<'static> {
        match self {
            Binding::Data(array) => Binding::Data(array.into_owned()),
            Binding::Number(number) => Binding::Number(number),
            Binding::Shape(shape) => Binding::Shape(shape),
        }
    }
}

/// Values for the fields of a vertex, by name. They are checked when they are bound.
///
/// ```
/// let data = [1.0f32, 2.0, 3.0];
/// let bindings = ipujit::Bindings::new().input("in", &data).set("factor", 2.5).shape("out", 3);
/// ```
#[derive(Clone, Default, Debug)]
#[must_use]
pub struct Bindings<'a>(pub(crate) Vec<(String, Binding<'a>)>);

impl<'a> Bindings<'a> {
    /// No values.
    pub fn new() -> Bindings<'a> {
        Bindings::default()
    }

    /// Gives the data of any field but an `Output`. A matrix fills a vector of vectors row by row.
    pub fn input(self, field: impl Into<String>, array: impl Into<Array<'a>>) -> Bindings<'a> {
        self.with(field, Binding::Data(array.into()))
    }

    /// Gives a field that holds, or points to, one number.
    pub fn set(self, field: impl Into<String>, number: impl Into<Number>) -> Bindings<'a> {
        self.with(field, Binding::Number(number.into()))
    }

    /// Gives the shape of an `Output`, which is otherwise that of the first input. An input of as
    /// many elements is reshaped.
    pub fn shape(self, field: impl Into<String>, shape: impl Into<Shape>) -> Bindings<'a> {
        self.with(field, Binding::Shape(shape.into()))
    }

    fn with(mut self, field: impl Into<String>, binding: Binding<'a>) -> Bindings<'a> {
        self.0.push((field.into(), binding));
        self
    }
}

impl<'a, S: Into<String>> FromIterator<(S, Binding<'a>)> for Bindings<'a> {
    fn from_iter<I: IntoIterator<Item = (S, Binding<'a>)>>(values: I) -> Bindings<'a> {
        Bindings(values.into_iter().map(|(field, value)| (field.into(), value)).collect())
    }
}
