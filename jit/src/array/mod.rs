//! Arrays: the data that goes into and comes out of a vertex.

mod destination;
mod format;
pub(crate) mod npy;
mod print;
mod shape;

pub use destination::Destination;
pub(crate) use destination::write_whole;
pub use format::{Format, NanCode, Overflow};
pub(crate) use format::{MAX_RANDOM_BITS, check_random_bits};
pub use half::f16;
pub use ipujit_vertex::{Element, ElementType};
pub use shape::Shape;

use crate::{Error, Result};
use std::borrow::Cow;

/// Elements of one type, in C order and little-endian, either borrowed or owned.
///
/// ```
/// use ipujit::Array;
///
/// let matrix = Array::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
/// assert_eq!(matrix.to_rows::<i32>()?, [[1, 2, 3], [4, 5, 6]]);
///
/// let ragged = Array::from_rows(&[vec![1.5f32], vec![], vec![2.0, 3.0]]);
/// assert_eq!(ragged.to_vec::<f32>()?, [1.5, 2.0, 3.0]);
/// # Ok::<(), ipujit::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Array<'a> {
    element: ElementType,
    shape: Shape,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Array<'a> {
    /// An array of these bytes, which need no alignment and are not copied.
    #[inline]
    pub fn from_bytes(
        element: ElementType,
        shape: impl Into<Shape>,
        bytes: impl Into<Cow<'a, [u8]>>,
    ) -> Result<Array<'a>> {
        let (shape, bytes) = (shape.into(), bytes.into());
        let (needed, given) = (shape.elements().saturating_mul(element.size()), bytes.len());
        if needed != given {
            return Err(Error::Value(format!(
                "an array of {element} with shape {shape} takes {needed} bytes, not {given}"
            )));
        }
        Ok(Array { element, shape, bytes })
    }

    /// One number, with no dimensions.
    pub fn scalar<T: Element>(value: T) -> Array<'static> {
        let bytes = bytemuck::bytes_of(&value).to_vec().into();
        Array { element: T::TYPE, shape: Shape::SCALAR, bytes }
    }

    /// A copy of any number of rows, of any lengths.
    pub fn from_rows<T: Element>(rows: &[impl AsRef<[T]>]) -> Array<'static> {
        let shape = Shape::of_rows(rows.iter().map(|row| row.as_ref().len()));
        let rows: Vec<&[u8]> = rows.iter().map(|row| bytemuck::cast_slice(row.as_ref())).collect();
        Array { element: T::TYPE, shape, bytes: rows.concat().into() }
    }

    /// The same elements in another shape.
    pub fn reshape(self, shape: impl Into<Shape>) -> Result<Array<'a>> {
        Array::from_bytes(self.element, shape, self.bytes)
    }

    /// The same bits as another type of the same size.
    pub fn reinterpret(self, element: ElementType) -> Result<Array<'a>> {
        Array::from_bytes(element, self.shape, self.bytes)
    }

    /// The type of its elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// Its shape.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes of its elements, row after row.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes of its elements, copied only if they are borrowed.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes.into_owned()
    }

    /// An array that borrows this one's elements.
    pub fn view(&self) -> Array<'_> {
        Array { element: self.element, shape: self.shape.clone(), bytes: self.bytes().into() }
    }

    /// An array that borrows nothing.
    pub fn into_owned(self) -> Array<'static> {
        Array { element: self.element, shape: self.shape, bytes: self.bytes.into_owned().into() }
    }

    /// Its elements, row after row. `T` must be their type.
    pub fn iter<T: Element>(&self) -> Result<impl ExactSizeIterator<Item = T> + '_> {
        if T::TYPE != self.element {
            return Err(Error::Value(format!("the array holds {}, not {}", self.element, T::TYPE)));
        }
        Ok(self.bytes.chunks_exact(size_of::<T>()).map(|bytes| T::from_bytes(bytes)))
    }

    /// A copy of its elements, row after row.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        Ok(self.iter()?.collect())
    }

    /// A copy of each row.
    pub fn to_rows<T: Element>(&self) -> Result<Vec<Vec<T>>> {
        let mut elements = self.iter()?;
        Ok(self.shape.rows().map(|length| elements.by_ref().take(length).collect()).collect())
    }
}

impl<'a, T: Element> From<&'a [T]> for Array<'a> {
    fn from(elements: &'a [T]) -> Array<'a> {
        let bytes = Cow::Borrowed(bytemuck::cast_slice(elements));
        Array { element: T::TYPE, shape: elements.len().into(), bytes }
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Array<'a> {
    fn from(elements: &'a [T; N]) -> Array<'a> {
        elements.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Array<'a> {
    fn from(elements: &'a Vec<T>) -> Array<'a> {
        elements.as_slice().into()
    }
}

impl<T: Element> From<Vec<T>> for Array<'_> {
    fn from(elements: Vec<T>) -> Self {
        Array::from(&elements).into_owned()
    }
}

impl<'a> From<&'a Array<'_>> for Array<'a> {
    fn from(array: &'a Array<'_>) -> Array<'a> {
        array.view()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_is_borrowed() {
        let elements = [1u16, 2, 0x0304];
        let array = Array::from(&elements);
        assert_eq!(array.bytes(), [1, 0, 2, 0, 4, 3]);
        assert_eq!(array.bytes().as_ptr().addr(), elements.as_ptr().addr());
    }

    #[test]
    fn rows_come_back_as_they_went_in() {
        for rows in [vec![], vec![vec![]], vec![vec![true], vec![], vec![false, true]]] {
            assert_eq!(Array::from_rows(&rows).to_rows::<bool>().unwrap(), rows);
        }
        assert_eq!(*Array::from_rows(&[[1, 2], [3, 4], [5, 6]]).shape(), [3, 2].into());
    }

    #[test]
    fn disagreements_are_named() {
        let array = Array::from(&[1i32, 2, 3]);
        assert_eq!(
            array.to_vec::<f32>().unwrap_err().to_string(),
            "the array holds int32, not float32"
        );
        assert_eq!(
            array.reshape([2, 2]).unwrap_err().to_string(),
            "an array of int32 with shape (2, 2) takes 16 bytes, not 12"
        );
    }
}
