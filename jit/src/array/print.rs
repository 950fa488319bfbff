//! Arrays as text.

use super::{Array, Element, ElementType, Shape};
use half::f16;
use ipujit_host::in_default_float_mode;
use std::fmt::{self, Debug};

/// A longer list is shown by its two ends.
const MAX_SHOWN: usize = 16;

/// Prints `[1, 2]` or, for rows, `[[1, 2], [3]]`. The middle of a long list is left out.
impl fmt::Display for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.element.size();
        let element = |f: &mut fmt::Formatter, index| {
            let bytes = &self.bytes[index * size..][..size];
            in_default_float_mode(|| write_element(f, self.element, bytes))
        };
        let row = |f: &mut fmt::Formatter, start, length| {
            write_list(f, length, |f, index| element(f, start + index))
        };
        match &self.shape {
            Shape::Dense(dimensions) => match dimensions[..] {
                [] => element(f, 0),
                [length] => row(f, 0, length),
                [.., length] => write_list(f, self.shape.rows().len(), |f, index| {
                    row(f, index * length, length)
                }),
            },
            Shape::Ragged(lengths) => write_list(f, lengths.len(), |f, index| {
                row(f, lengths[..index].iter().sum(), lengths[index])
            }),
        }
    }
}

fn write_list(
    f: &mut fmt::Formatter,
    length: usize,
    item: impl Fn(&mut fmt::Formatter, usize) -> fmt::Result,
) -> fmt::Result {
    let (head, tail) =
        if length > MAX_SHOWN { (MAX_SHOWN / 2, length - MAX_SHOWN / 2) } else { (length, length) };
    f.write_str("[")?;
    for index in (0..head).chain(tail..length) {
        f.write_str(if index == 0 {
            ""
        } else if index == tail {
            ", ..., "
        } else {
            ", "
        })?;
        item(f, index)?;
    }
    f.write_str("]")
}

fn write_element(f: &mut fmt::Formatter, element: ElementType, bytes: &[u8]) -> fmt::Result {
    match element {
        ElementType::Bool => bool::from_bytes(bytes).fmt(f),
        ElementType::I8 => i8::from_bytes(bytes).fmt(f),
        ElementType::U8 => u8::from_bytes(bytes).fmt(f),
        ElementType::I16 => i16::from_bytes(bytes).fmt(f),
        ElementType::U16 => u16::from_bytes(bytes).fmt(f),
        ElementType::I32 => i32::from_bytes(bytes).fmt(f),
        ElementType::U32 => u32::from_bytes(bytes).fmt(f),
        ElementType::I64 => i64::from_bytes(bytes).fmt(f),
        ElementType::U64 => u64::from_bytes(bytes).fmt(f),
        ElementType::F16 => f16::from_bytes(bytes).fmt(f),
        ElementType::F32 => f32::from_bytes(bytes).fmt(f),
        ElementType::F64 => f64::from_bytes(bytes).fmt(f),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_print_as_nested_lists() {
        assert_eq!(Array::scalar(f16::from_f32(2.0)).to_string(), "2.0");
        assert_eq!(Array::from_rows(&[[1, 2], [3, -4]]).to_string(), "[[1, 2], [3, -4]]");
        assert_eq!(
            Array::from_rows(&[vec![true], vec![], vec![false]]).to_string(),
            "[[true], [], [false]]"
        );
        assert_eq!(
            Array::from((0..17u8).collect::<Vec<_>>()).to_string(),
            "[0, 1, 2, 3, 4, 5, 6, 7, ..., 9, 10, 11, 12, 13, 14, 15, 16]"
        );
    }
}
