//! Matches bindings to fields, fills in what can be derived, and checks the result.

use super::bindings::Binding;
use super::{Bindings, Direction, Field, Number, Storage, VertexClass};
use crate::array::{Element, Shape};
use crate::{Array, ElementType, Error, Result};
use ipujit_vertex::Rows;
use std::cell::Cell;

/// What a built-in class knows beyond its layout: it checks shapes, and derives missing fields.
pub(crate) type Rules = fn(&mut Values) -> Result<()>;

/// The value of one field. An output has no data.
pub(super) struct Value<'a> {
    pub shape: Shape,
    pub data: Option<Array<'a>>,
}

impl<'a> From<Array<'a>> for Value<'a> {
    fn from(array: Array<'a>) -> Value<'a> {
        Value { shape: array.shape().clone(), data: Some(array) }
    }
}

impl Rows for Value<'_> {
    fn elements(&self) -> usize {
        self.shape.elements()
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = usize> {
        self.shape.rows()
    }
}

/// The values of a vertex's fields, so far.
pub(crate) struct Values<'a> {
    class: &'a VertexClass,
    values: Vec<Option<Value<'a>>>,
    /// Fields that hold bit patterns, and so take either sign of integer.
    raw: Vec<usize>,
    /// Whether a rule has read the elements of an input.
    inspected: Cell<bool>,
}

/// Gives a value to each field of the class, in order, and says whether the class's rules looked
/// at the elements of an input.
pub(super) fn resolve<'a>(
    class: &'a VertexClass,
    bindings: &'a Bindings,
) -> Result<(Vec<Value<'a>>, bool)> {
    let mut values = Values::new(class, bindings)?;
    if let Some(rules) = class.rules {
        rules(&mut values)?;
    }
    let first_input = bindings.0.iter().find(|(_, binding)| matches!(binding, Binding::Data(_)));
    let first_shape = first_input.map(|(name, _)| values.shape(name)).transpose()?;
    for field in class.fields.iter().filter(|field| field.direction == Direction::Output) {
        let shape = match field.storage {
            Storage::Scalar | Storage::Returned(1) => Some(Shape::SCALAR),
            Storage::Returned(lanes) => Some(Shape::from(lanes as usize)),
            _ => first_shape.clone(),
        };
        if let Some(shape) = shape {
            values.default_shape(&field.name, shape)?;
        }
    }
    let inspected = values.inspected.get();
    Ok((values.finish()?, inspected))
}

impl<'a> Values<'a> {
    fn new(class: &'a VertexClass, bindings: &'a Bindings) -> Result<Values<'a>> {
        let mut values: Vec<Option<Value>> = class.fields.iter().map(|_| None).collect();
        let mut shapes = vec![None; values.len()];
        for (name, binding) in &bindings.0 {
            let index = class.index_of(name)?;
            let field = &class.fields[index];
            let repeated = match binding {
                Binding::Shape(shape) => shapes[index].replace(shape).is_some(),
                _ if field.direction == Direction::Output => {
                    let is_pointer = class.convention.is_some() && field.size() > 0;
                    let hint = if is_pointer { "; declare it `const` or `inout`" } else { "" };
                    return Err(Error::Binding(format!(
                        "`{name}` is an output, and takes no data{hint}"
                    )));
                }
                Binding::Data(array) => values[index].replace(array.view().into()).is_some(),
                Binding::Number(number) => {
                    values[index].replace(convert(field, *number)?.into()).is_some()
                }
            };
            if repeated {
                return Err(Error::Binding(format!("`{name}` is given twice")));
            }
        }
        for ((field, value), shape) in class.fields.iter().zip(&mut values).zip(shapes) {
            let Some(shape) = shape.cloned() else { continue };
            if field.direction == Direction::Output {
                *value = Some(Value { shape, data: None });
            } else if let Some(array) = value.take().and_then(|value| value.data) {
                let misfit =
                    |error| Error::Binding(format!("`{}` cannot be reshaped: {error}", field.name));
                *value = Some(array.reshape(shape).map_err(misfit)?.into());
            }
        }
        Ok(Values { class, values, raw: Vec::new(), inspected: false.into() })
    }

    /// The class, for its template arguments.
    pub fn class(&self) -> &VertexClass {
        self.class
    }

    fn value(&self, name: &str) -> Result<&Value<'a>> {
        let index = self.class.index_of(name)?;
        self.values[index].as_ref().ok_or_else(|| self.missing(&[&self.class.fields[index]]))
    }

    /// The shape of a field, which must have been given.
    pub fn shape(&self, name: &str) -> Result<Shape> {
        Ok(self.value(name)?.shape.clone())
    }

    /// The data of a field, which must have been given, with the field's type.
    pub fn data(&self, name: &str) -> Result<&Array<'a>> {
        let field = self.class.field(name)?;
        let array = self.value(name)?.data.as_ref().ok_or_else(|| self.missing(&[field]))?;
        self.inspected.update(|before| before || field.direction != Direction::State);
        check_element(field, array).map(|()| array)
    }

    /// The number in a field, which must have been given.
    pub fn number<T: Element>(&self, name: &str) -> Result<T> {
        let field = self.class.field(name)?;
        self.data(name)?.iter()?.next().ok_or_else(|| self.missing(&[field]))
    }

    /// Gives an output this shape, unless it has one.
    pub fn default_shape(&mut self, name: &str, shape: Shape) -> Result<()> {
        self.values[self.class.index_of(name)?].get_or_insert(Value { shape, data: None });
        Ok(())
    }

    /// Gives a field this data, unless it has some.
    pub fn default_data(&mut self, name: &str, array: Array<'static>) -> Result<()> {
        self.values[self.class.index_of(name)?].get_or_insert(array.into());
        Ok(())
    }

    /// Gives a field this number, unless it has one.
    pub fn default_number(&mut self, name: &str, number: impl Into<Number>) -> Result<()> {
        let index = self.class.index_of(name)?;
        if self.values[index].is_none() {
            self.values[index] = Some(convert(&self.class.fields[index], number.into())?.into());
        }
        Ok(())
    }

    /// Demands that fields have the rows of the first, whose shape an output takes by default.
    pub fn same_shape(&mut self, model: &str, others: &[&str]) -> Result<()> {
        let expected = self.shape(model)?;
        for &name in others {
            if self.class.field(name)?.direction == Direction::Output {
                self.default_shape(name, expected.clone())?;
            }
            let found = self.shape(name)?;
            let (rows, expected_rows) = (found.rows(), expected.rows());
            // Rows that are all empty can be too many to count through.
            let same = rows.len() == expected_rows.len()
                && found.elements() == expected.elements()
                && (found.elements() == 0 || rows.eq(expected_rows));
            if !same {
                return Err(Error::Binding(format!(
                    "`{name}` has the shape {found}; expected {expected}, the shape of `{model}`"
                )));
            }
        }
        Ok(())
    }

    /// Demands at least this many 32-bit words, signed or not, of a field of bit patterns.
    pub fn words(&mut self, name: &str, least: usize, what: &str) -> Result<()> {
        self.raw.push(self.class.index_of(name)?);
        match self.shape(name)?.elements() {
            found if found < least => Err(Error::Binding(format!(
                "`{name}` has {found} words; expected at least {least}, {what}"
            ))),
            _ => Ok(()),
        }
    }

    fn missing(&self, fields: &[&Field]) -> Error {
        let needs = fields.iter().map(|field| {
            let need = match (field.direction, field.fixed_length()) {
                (Direction::Output, _) => "a shape",
                (_, Some(1)) => "a number",
                _ => "an array",
            };
            format!("\n  `{}` needs {need}: {field}", field.name)
        });
        Error::Binding(format!(
            "{} is missing a value{}",
            self.class.name,
            needs.collect::<String>()
        ))
    }

    fn finish(self) -> Result<Vec<Value<'a>>> {
        let mut missing = Vec::new();
        for (index, (field, value)) in self.class.fields.iter().zip(&self.values).enumerate() {
            let Some(Value { shape, data }) = value else {
                missing.push(field);
                continue;
            };
            let is_word =
                |array: &Array| matches!(array.element(), ElementType::I32 | ElementType::U32);
            if let Some(array) =
                data.as_ref().filter(|array| !(self.raw.contains(&index) && is_word(array)))
            {
                check_element(field, array)?;
            }
            if let Some(length) = field.fixed_length().filter(|&length| length != shape.elements())
            {
                let (name, found) = (&field.name, shape.elements());
                return Err(Error::Binding(format!(
                    "`{name}` has {found} elements; expected {length}, as it is `{field}`"
                )));
            }
        }
        if missing.iter().any(|field| field.direction == Direction::Input) {
            // An output will take its shape from an input.
            missing.retain(|field| field.direction != Direction::Output);
        }
        if !missing.is_empty() {
            return Err(self.missing(&missing));
        }
        Ok(self.values.into_iter().flatten().collect())
    }
}

pub(super) fn check_element(field: &Field, array: &Array) -> Result<()> {
    let (name, found, expected) = (&field.name, array.element(), field.element);
    if found != expected {
        return Err(Error::Binding(format!(
            "`{name}` holds {found}; expected {expected}, as it is `{field}`"
        )));
    }
    Ok(())
}

pub(super) fn convert(field: &Field, number: Number) -> Result<Array<'static>> {
    number.to_array(field.element).map_err(|expected| {
        Error::Binding(format!(
            "`{}` is {number}; expected {expected}, as it is `{field}`",
            field.name
        ))
    })
}
