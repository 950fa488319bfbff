//! NumPy's arrays as the library's, without copies where the layout allows.

#![expect(unsafe_code)]

use crate::errors::{InputError, OrRaise};
use crate::imports::imports;
use ipujit::array::Shape;
use ipujit::{Array, ElementType};
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API, flags};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice};
use std::ops::Range;
use std::ptr::null_mut;

/// The order of elements in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    C,
    Fortran,
}

/// An array of a type that a tile knows, in any layout.
pub struct Input<'py> {
    array: Bound<'py, PyUntypedArray>,
    pub element: ElementType,
    is_swapped: bool,
}

impl<'py> Input<'py> {
    /// Takes what `numpy.asarray` does. `name` is for messages.
    #[inline]
    pub fn new(name: &str, value: &Bound<'py, PyAny>) -> PyResult<Input<'py>> {
        let array = match value.cast_exact::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => as_array(name, value)?,
        };
        let dtype = array.dtype();
        let is_swapped = dtype.is_native_byteorder() == Some(false);
        Ok(Input { array, element: element_type(name, &dtype)?, is_swapped })
    }

    /// The order that needs no copy, if either does.
    #[inline]
    pub fn order(&self) -> Order {
        let is_fortran = self.array.is_fortran_contiguous() && !self.array.is_c_contiguous();
        if is_fortran { Order::Fortran } else { Order::C }
    }

    pub fn dimensions(&self) -> &[usize] {
        self.array.shape()
    }

    /// Where its elements are, once they have been read.
    pub fn addresses(&self) -> Range<usize> {
        addresses(&self.array, self.element)
    }

    /// Has NumPy copy it, if it is a view of these host addresses, which are about to be written.
    pub fn detach_from(&mut self, written: &Range<usize>) -> PyResult<()> {
        if written.contains(&host_address(&self.array)) {
            self.array = self.array.call_method0("copy")?.cast_into()?;
        }
        Ok(())
    }

    /// Its elements in this order. NumPy copies them if they do not lie so already.
    #[inline]
    pub fn read(&mut self, order: Order) -> PyResult<Array<'_>> {
        if self.is_swapped || !is_dense(&self.array, order) {
            let layout = (self.element.numpy_name(), if order == Order::C { "C" } else { "F" });
            self.array = self.array.call_method1("astype", layout)?.cast_into()?;
            self.is_swapped = false;
        }
        // SAFETY: the array is contiguous, and `self` keeps it alive. As with NumPy's own
        // functions, the caller's other threads must leave it alone meanwhile.
        let bytes = unsafe { &*data(&self.array, self.element) };
        Array::from_bytes(self.element, Shape::Dense(self.dimensions().into()), bytes).or_raise()
    }
}

#[inline]
fn is_dense(array: &Bound<'_, PyUntypedArray>, order: Order) -> bool {
    match order {
        Order::C => array.is_c_contiguous(),
        Order::Fortran => array.is_fortran_contiguous(),
    }
}

/// Types from other packages, such as `float8_e5m2`, may claim any kind.
#[inline]
pub fn is_numpys(dtype: &Bound<'_, PyArrayDescr>) -> bool {
    dtype.num() < npyffi::NPY_TYPES::NPY_USERDEF as i32
}

#[inline]
pub fn element_type(name: &str, dtype: &Bound<'_, PyArrayDescr>) -> PyResult<ElementType> {
    let (kind, size) = (dtype.kind(), dtype.itemsize());
    let is_it = |element: &ElementType| {
        element.size() == size && element.numpy_code().as_bytes()[0] == kind
    };
    ElementType::ALL.iter().copied().find(is_it).filter(|_| is_numpys(dtype)).ok_or_else(|| {
        InputError::new_err(format!(
            "`{name}` holds {dtype}; expected NumPy's own booleans, integers or floats"
        ))
    })
}

#[cold]
fn as_array<'py>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let py = value.py();
    // There can be no masked array before their module is imported, which is slow.
    let module = py.import("sys")?.getattr("modules")?.call_method1("get", ("numpy.ma",))?;
    if let Ok(masked) = module.getattr("MaskedArray")
        && value.is_instance(&masked)?
    {
        return Err(InputError::new_err(format!(
            "`{name}` is a masked array, and its mask would be lost; pass its `filled()` values"
        )));
    }
    Ok(imports().as_array.bind(py).call1((value,))?.cast_into()?)
}

/// The memory of a contiguous array of these elements.
#[inline]
fn data(array: &Bound<'_, PyUntypedArray>, element: ElementType) -> *mut [u8] {
    // SAFETY: the object is a live array. NumPy gives even an empty one an address.
    let start = unsafe { (*array.as_array_ptr()).fields.data };
    std::ptr::slice_from_raw_parts_mut(start.cast(), array.len() * element.size())
}

fn addresses(array: &Bound<'_, PyUntypedArray>, element: ElementType) -> Range<usize> {
    let bytes = data(array, element);
    bytes.addr()..bytes.addr() + bytes.len()
}

/// An array, which is filled through `room` before `finish` shows it to Python.
pub struct Output<'py> {
    array: Bound<'py, PyUntypedArray>,
    element: ElementType,
    /// The lengths of its rows, if they differ.
    ragged: Option<Vec<usize>>,
}

impl<'py> Output<'py> {
    #[inline]
    pub fn new(
        py: Python<'py>,
        element: ElementType,
        shape: &Shape,
        order: Order,
    ) -> PyResult<Self> {
        let (dimensions, ragged) = match shape {
            Shape::Dense(dimensions) => (&dimensions[..], None),
            Shape::Ragged(lengths) => (&[shape.elements()][..], Some(lengths.clone())),
        };
        let flags = if order == Order::Fortran { flags::NPY_ARRAY_F_CONTIGUOUS } else { 0 };
        let dtype = imports().dtypes[element as usize].bind(py).clone();
        // SAFETY: NumPy takes over the reference to the type, and only reads and checks the
        // dimensions, which have the size of its own. It gives a new array, or null and an error.
        let array = unsafe {
            let array = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                npyffi::get_type_object(py, NpyTypes::PyArray_Type),
                dtype.into_dtype_ptr(),
                dimensions.len() as i32,
                dimensions.as_ptr().cast_mut().cast(),
                null_mut(),
                null_mut(),
                flags,
                null_mut(),
            );
            Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()
        };
        Ok(Output { array, element, ragged })
    }

    /// One that the caller has, if its elements are of this type, lie in this order, and may be
    /// written. No [`Input`] that shares its memory may be in use together with its `room`.
    pub fn over(
        array: &Bound<'py, PyUntypedArray>,
        element: ElementType,
        order: Order,
    ) -> Option<Self> {
        let is_of_type =
            array.dtype().is_equiv_to(imports().dtypes[element as usize].bind(array.py()));
        let serves = is_of_type && is_dense(array, order) && Output::is_writable(array);
        serves.then(|| Output { array: array.clone(), element, ragged: None })
    }

    pub fn is_writable(array: &Bound<'_, PyUntypedArray>) -> bool {
        // SAFETY: the object is a live array.
        unsafe { (*array.as_array_ptr()).fields.flags & flags::NPY_ARRAY_WRITEABLE != 0 }
    }

    pub fn addresses(&self) -> Range<usize> {
        addresses(&self.array, self.element)
    }

    /// Its bytes. Those of a new array are to be written and not read.
    #[inline]
    pub fn room(&mut self) -> &mut [u8] {
        // SAFETY: the array is contiguous. Nothing else refers to a new one until `finish`, and the
        // caller's other threads must leave one of its own alone, as with NumPy's functions.
        unsafe { &mut *data(&self.array, self.element) }
    }

    /// The array, or a list of rows if their lengths differ.
    #[inline]
    pub fn finish(&self) -> PyResult<Bound<'py, PyAny>> {
        let array = self.array.clone().into_any();
        let Some(lengths) = &self.ragged else { return Ok(array) };
        let (rows, mut start) = (PyList::empty(array.py()), 0);
        for &length in lengths {
            let end = start + length as isize;
            rows.append(array.get_item(PySlice::new(array.py(), start, end, 1))?)?;
            start = end;
        }
        Ok(rows.into_any())
    }
}

/// A NumPy array with a copy of the elements.
pub fn copy<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyAny>> {
    let mut output = Output::new(py, array.element(), array.shape(), Order::C)?;
    output.room().copy_from_slice(array.bytes());
    output.finish()
}

/// A NumPy array whose elements are these bytes, and which keeps `owner` alive.
///
/// The bytes must be `owner`'s, and stay where they are for as long as it lives.
pub fn lend<'py>(
    owner: &Bound<'py, crate::tile::Tile>,
    bytes: &mut [u8],
    element: ElementType,
) -> PyResult<Bound<'py, PyAny>> {
    let py = owner.py();
    let dtype = imports().dtypes[element as usize].bind(py).clone();
    let mut length = (bytes.len() / element.size()) as npyffi::npy_intp;
    // SAFETY: the array covers no more than the bytes. They are a tile's memory, which never moves
    // and is freed only with `owner`. NumPy takes over the references to the type and to the owner.
    // As with any array, the caller's other threads must leave it alone while the tile runs.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            1,
            &raw mut length,
            null_mut(),
            bytes.as_mut_ptr().cast(),
            flags::NPY_ARRAY_WRITEABLE,
            null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(
            py,
            array.as_ptr().cast(),
            owner.clone().into_ptr(),
        ) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// Where an array's first element is in the host's memory.
pub fn host_address(array: &Bound<'_, PyUntypedArray>) -> usize {
    data(array, ElementType::U8).addr()
}
