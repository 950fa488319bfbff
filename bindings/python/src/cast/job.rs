//! One cast of a NumPy array. `ipujit/casting.py` turns anything else into one, and back.

use super::Any;
use crate::arrays::{Input, Order, Output, element_type, is_numpys};
use crate::errors::{InputError, OrRaise};
use crate::imports::imports;
use crate::signals::{Signals, interruptible};
use ipujit::array::Shape;
use ipujit::library::Conversion;
use ipujit::run::Progress;
use ipujit::{CastOptions, Caster, ElementType};
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use std::ops::ControlFlow;

/// Up to this many elements take a microsecond or two.
const BRIEF: usize = 1 << 12;

/// A cast that is yet to be given its arrays.
#[pyclass(frozen, module = "ipujit._native")]
pub struct Job(pub CastOptions);

#[pymethods]
impl Job {
    /// The name of the format and the type of its codes, if those are the input.
    #[getter]
    fn codes(&self) -> Option<(String, &'static str)> {
        let format = self.0.format;
        let is_decoding = self.0.conversion == Conversion::Decode;
        is_decoding.then(|| (format.to_string(), format.code_type().numpy_name()))
    }

    /// The name of the output's type, given that of the input.
    fn output_type(&self, dtype: &Bound<PyArrayDescr>, bfloat16: bool) -> PyResult<&'static str> {
        let (input, options) =
            (element_type("x", dtype)?, CastOptions { bfloat16, ..self.0.clone() });
        let output = Caster::lend(&options, |caster| caster.output_type(input));
        Ok(match (output.flatten().or_raise()?, options.conversion) {
            (ElementType::U16, Conversion::Round) => "bfloat16",
            (other, _) => other.numpy_name(),
        })
    }

    /// Casts an array of one of NumPy's own types, into another if that is given.
    fn run<'py>(&self, x: &Any<'py>, out: Option<&Any<'py>>, bfloat16: bool) -> PyResult<Any<'py>> {
        run(&CastOptions { bfloat16, ..self.0.clone() }, x, out)
    }
}

impl Job {
    pub fn convert<'py>(self, x: &Any<'py>, out: Option<&Any<'py>>) -> PyResult<Any<'py>> {
        let is_plain = |value: &Any| {
            value.cast_exact::<PyUntypedArray>().is_ok_and(|array| is_numpys(&array.dtype()))
        };
        if is_plain(x) && out.is_none_or(is_plain) {
            return run(&self.0, x, out);
        }
        imports().casting.bind(x.py()).call_method1("_convert", (self, x, out))
    }
}

fn run<'py>(options: &CastOptions, x: &Any<'py>, out: Option<&Any<'py>>) -> PyResult<Any<'py>> {
    let (py, mut input) = (x.py(), Input::new("x", x)?);
    // Noise is drawn in C order, so that a seed's results do not depend on the layout.
    let order = if options.rounding.is_stochastic() { Order::C } else { input.order() };
    let length = input.read(order)?.len();
    let work = |caster: &mut Caster| {
        let element = caster.output_type(input.element).or_raise()?;
        let (from, dimensions) = (input.element, input.dimensions().to_vec());
        let given = out.map(|out| check_out(out, element, &dimensions)).transpose()?;
        let direct = given.and_then(|out| Output::over(out, element, order));
        let is_direct = direct.is_some();
        let shape = Shape::Dense(dimensions[..].into());
        let mut output = direct.map_or_else(|| Output::new(py, element, &shape, order), Ok)?;
        let (source, target) = (input.addresses(), output.addresses());
        let array = if source == target {
            None
        } else if source.start < target.end && target.start < source.end {
            Some(input.read(order)?.into_owned())
        } else {
            Some(input.read(order)?)
        };
        let room = output.room();
        interruptible(py, length <= BRIEF, |signals| {
            let progress = |progress| watch(signals, progress);
            match array {
                Some(array) => caster.cast_into(array, room, progress),
                None => caster.cast_in_place(from, room, progress),
            }
            .map_err(|error| match order {
                Order::C => error,
                Order::Fortran => error.placed_in_c_order(&dimensions),
            })
        })?;
        match given.filter(|_| !is_direct) {
            Some(out) => {
                out.set_item(py.Ellipsis(), output.finish()?).map(|()| out.as_any().clone())
            }
            None => output.finish(),
        }
    };
    Caster::lend(options, work).or_raise()?
}

fn watch(signals: &mut Signals, Progress { done, total }: Progress) -> ControlFlow<()> {
    if done < total { signals.check() } else { ControlFlow::Continue(()) }
}

fn check_out<'a, 'py>(
    out: &'a Any<'py>,
    element: ElementType,
    dimensions: &[usize],
) -> PyResult<&'a Bound<'py, PyUntypedArray>> {
    let out = out.cast::<PyUntypedArray>()?;
    let found = element_type("out", &out.dtype())?;
    let problem = if found != element {
        format!("holds {found}; this cast gives {element}")
    } else if out.shape() != dimensions {
        let [found, expected] = [out.shape(), dimensions].map(|it| Shape::Dense(it.into()));
        format!("has the shape {found}; expected {expected}, that of the input")
    } else if !Output::is_writable(out) {
        "is read-only".to_owned()
    } else {
        return Ok(out);
    };
    Err(InputError::new_err(format!("`out` {problem}")))
}
