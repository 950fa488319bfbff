//! The arguments of a call, as values for the fields of a vertex.

use crate::arrays::{Input, Order};
use crate::errors::{InputError, OrRaise};
use crate::imports::imports;
use ipujit::Array;
use ipujit::array::Shape;
use ipujit::vertex::{Binding, Direction, Field, Number, VertexClass};
use ipujit_host::in_default_float_mode;
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use smallvec::SmallVec;
use std::ops::Range;

/// Room on the stack for the fields of most vertices.
pub type Few<T> = SmallVec<[T; 4]>;

enum Value<'py> {
    Array(Input<'py>),
    Other(Binding<'static>),
}

/// Each value, with its field. Lists are filled in place: to move one takes a tenth of a small call.
#[derive(Default)]
pub struct Arguments<'c, 'py>(Few<(&'c Field, Value<'py>)>);

impl<'c, 'py> Arguments<'c, 'py> {
    /// Positional arguments fill the fields that are not outputs, in order.
    #[inline]
    pub fn take(
        &mut self,
        class: &'c VertexClass,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let inputs = || class.fields().iter().filter(|field| field.direction != Direction::Output);
        let values = &mut self.0;
        for (field, value) in inputs().zip(positional.iter_borrowed()) {
            values.push((field, Value::new(field, &value)?));
        }
        if values.len() < positional.len() {
            let names: Vec<&str> = inputs().map(|field| field.name.as_str()).collect();
            return Err(InputError::new_err(format!(
                "{} values were given, but {} takes only: {}",
                positional.len(),
                class.name(),
                names.join(", ")
            )));
        }
        for (name, value) in named.into_iter().flatten() {
            let field = field(class, name.cast::<PyString>()?.to_str()?)?;
            values.push((field, Value::new(field, &value)?));
        }
        Ok(())
    }

    /// Whether there are arrays, and all lie in Fortran order.
    #[inline]
    pub fn are_fortran(&self) -> bool {
        let mut orders = self.0.iter().filter_map(|(field, value)| match value {
            Value::Array(array) => Some(array.order()),
            Value::Other(Binding::Data(_)) if field.direction != Direction::State => Some(Order::C),
            Value::Other(_) => None,
        });
        orders.next() == Some(Order::Fortran) && orders.all(|order| order == Order::Fortran)
    }

    /// See [`Input::detach_from`].
    pub fn detach_from(&mut self, written: &Range<usize>) -> PyResult<()> {
        for (_, value) in &mut self.0 {
            if let Value::Array(array) = value {
                array.detach_from(written)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn read<'a>(
        &'a mut self,
        order: Order,
        bindings: &mut Few<(&'c str, Binding<'a>)>,
    ) -> PyResult<()> {
        for (field, value) in &mut self.0 {
            let binding = match value {
                Value::Array(array) => Binding::Data(array.read(order)?),
                Value::Other(binding) => binding.view(),
            };
            bindings.push((field.name.as_str(), binding));
        }
        Ok(())
    }
}

/// A field such as `in`, which Python reserves, is spelt `in_`.
#[inline]
pub fn field<'c>(class: &'c VertexClass, name: &str) -> PyResult<&'c Field> {
    let find = |name| class.fields().iter().find(|field| field.name == name);
    let found = find(name).or_else(|| find(name.strip_suffix('_')?));
    found.map_or_else(|| class.field(name).or_raise(), Ok)
}

impl<'py> Value<'py> {
    #[inline]
    fn new(field: &Field, value: &Bound<'py, PyAny>) -> PyResult<Value<'py>> {
        if !value.is_exact_instance_of::<PyUntypedArray>()
            && let Some(other) = not_an_array(field, value)?
        {
            return Ok(Value::Other(other));
        }
        Input::new(&field.name, value).map(Value::Array)
    }
}

/// A shape, a number or a list of rows, if the value is one.
fn not_an_array(field: &Field, value: &Bound<'_, PyAny>) -> PyResult<Option<Binding<'static>>> {
    if field.direction == Direction::Output {
        let length = value.extract::<usize>().map(Shape::from);
        let shape = length.or_else(|_| value.extract().map(Shape::Dense)).map_err(|_| {
            let name = &field.name;
            InputError::new_err(format!("`{name}` is an output; expected its shape, as (2, 8) is"))
        })?;
        return Ok(Some(Binding::Shape(shape)));
    }
    let is_scalar = value.is_instance(imports().scalar.bind(value.py()))?;
    let value =
        if is_scalar { &in_default_float_mode(|| value.call_method0("item"))? } else { value };
    Ok(if value.is_instance_of::<PyInt>() {
        Some(Binding::Number(Number::Integer(value.extract()?)))
    } else if value.is_instance_of::<PyFloat>() {
        Some(Binding::Number(Number::Float(value.extract()?)))
    } else if let Ok(list) = value.cast::<PyList>() {
        rows(field, list)?.map(Binding::Data)
    } else {
        None
    })
}

/// Joins a list of vectors of one type, which may differ in length.
fn rows(field: &Field, list: &Bound<'_, PyList>) -> PyResult<Option<Array<'static>>> {
    if list.is_empty() || !list.iter().all(|row| row.is_instance_of::<PyUntypedArray>()) {
        return Ok(None);
    }
    let (mut lengths, mut bytes, mut element) = (Vec::new(), Vec::new(), None);
    for (index, row) in list.iter().enumerate() {
        let mut row = Input::new(&field.name, &row)?;
        let first = *element.get_or_insert(row.element);
        if row.dimensions().len() != 1 || row.element != first {
            let name = &field.name;
            return Err(InputError::new_err(format!(
                "row {index} of `{name}` is not a one-dimensional array of {first}"
            )));
        }
        lengths.push(row.dimensions()[0]);
        bytes.extend(row.read(Order::C)?.bytes());
    }
    let joined = |element| Array::from_bytes(element, Shape::of_rows(lengths), bytes);
    element.map(joined).transpose().or_raise()
}
