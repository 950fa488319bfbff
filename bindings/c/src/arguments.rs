//! The caller's arrays.

use crate::boundary::{Result, ipujit_string, span};
use ipujit::array::Shape;
use ipujit::vertex::{Binding, Direction, VertexClass};
use ipujit::{Array, ElementType};
use std::borrow::Cow;
use std::ffi::c_void;

/// The type of an array's elements.
pub type ipujit_type = u32;

macro_rules! check_order {
    ($($constant:ident $variant:ident)*) => {
        const _: () = { $(assert!($constant == ElementType::$variant as u32 + 1);)* };
    };
}

/// One byte, which is 0 or 1.
pub const IPUJIT_BOOL: ipujit_type = 1;
/// `int8_t`.
pub const IPUJIT_INT8: ipujit_type = 2;
/// `uint8_t`.
pub const IPUJIT_UINT8: ipujit_type = 3;
/// `int16_t`.
pub const IPUJIT_INT16: ipujit_type = 4;
/// `uint16_t`.
pub const IPUJIT_UINT16: ipujit_type = 5;
/// `int32_t`.
pub const IPUJIT_INT32: ipujit_type = 6;
/// `uint32_t`.
pub const IPUJIT_UINT32: ipujit_type = 7;
/// `int64_t`.
pub const IPUJIT_INT64: ipujit_type = 8;
/// `uint64_t`.
pub const IPUJIT_UINT64: ipujit_type = 9;
/// An IEEE 754 half.
pub const IPUJIT_FLOAT16: ipujit_type = 10;
/// `float`.
pub const IPUJIT_FLOAT32: ipujit_type = 11;
/// `double`.
pub const IPUJIT_FLOAT64: ipujit_type = 12;

check_order! {
    IPUJIT_BOOL Bool IPUJIT_INT8 I8 IPUJIT_UINT8 U8 IPUJIT_INT16 I16 IPUJIT_UINT16 U16
    IPUJIT_INT32 I32 IPUJIT_UINT32 U32 IPUJIT_INT64 I64 IPUJIT_UINT64 U64
    IPUJIT_FLOAT16 F16 IPUJIT_FLOAT32 F32 IPUJIT_FLOAT64 F64
}

pub(crate) fn element(code: ipujit_type) -> Result<ElementType> {
    let found = ElementType::ALL.get(code.wrapping_sub(1) as usize).copied();
    found.ok_or_else(|| format!("{code} is not a type; expected one such as IPUJIT_INT32").into())
}

/// The elements of one field. A number is an array of one.
#[repr(C)]
pub struct ipujit_argument {
    /// The field's name.
    pub field: ipujit_string,
    /// The field's type.
    pub element: ipujit_type,
    /// The elements, row after row. Those of an `Output` or an `InOut` are written.
    pub data: *const c_void,
    /// The number of elements.
    pub length: usize,
    /// The number of rows that they make. 0 means a plain vector.
    pub rows: usize,
}

/// Borrows bytes, or copies them if the call will also write to them.
///
/// # Safety
/// `input` must be valid for `'a`, and written only through `outputs`.
pub(crate) unsafe fn apart_from<'a>(
    input: *const [u8],
    mut outputs: impl Iterator<Item = *mut [u8]>,
) -> Cow<'a, [u8]> {
    // SAFETY: the caller promises it, and a borrow is kept only if no output overlaps it.
    let bytes = unsafe { &*input };
    if outputs.any(|output| overlap(input, output)) { bytes.to_vec().into() } else { bytes.into() }
}

pub(crate) fn overlap(a: *const [u8], b: *const [u8]) -> bool {
    let end = |bytes: *const [u8]| bytes.addr().saturating_add(bytes.len());
    a.addr().max(b.addr()) < end(a).min(end(b))
}

/// An argument that has been checked against its field.
pub(crate) struct Checked<'a> {
    pub field: &'a ipujit::vertex::Field,
    element: ElementType,
    argument: &'a ipujit_argument,
}

impl ipujit_argument {
    pub(crate) fn check<'a>(&'a self, class: &'a VertexClass) -> Result<Checked<'a>> {
        let field = class.field(self.field.text("the name of a field")?)?;
        let (name, element) = (&field.name, element(self.element)?);
        if field.direction == Direction::Output && element != field.element {
            return Err(
                format!("`{name}` has room for {element}; expected {}", field.element).into()
            );
        }
        if self.rows != 0 && !self.length.is_multiple_of(self.rows) {
            let (length, rows) = (self.length, self.rows);
            return Err(format!("the {length} elements of `{name}` do not make {rows} rows").into());
        }
        Ok(Checked { field, element, argument: self })
    }
}

impl<'a> Checked<'a> {
    pub fn bytes(&self) -> Result<*mut [u8]> {
        let size = self.argument.length.saturating_mul(self.element.size());
        span(self.argument.data.cast(), size, "its data")
            .map_err(|error| format!("`{}`: {error}", self.field.name).into())
    }

    /// Its value. `outputs` are all the bytes that the call writes.
    pub fn binding(
        &self,
        outputs: impl Iterator<Item = *mut [u8]>,
    ) -> Result<(&'a str, Binding<'a>)> {
        let ipujit_argument { length, rows, .. } = *self.argument;
        let shape: Shape =
            length.checked_div(rows).map_or_else(|| length.into(), |row| [rows, row].into());
        let binding = if self.field.direction == Direction::Output {
            Binding::Shape(shape)
        } else {
            // SAFETY: C promises the data for the whole call.
            let bytes = unsafe { apart_from(self.bytes()?, outputs) };
            Binding::Data(Array::from_bytes(self.element, shape, bytes)?)
        };
        Ok((&self.field.name, binding))
    }
}
