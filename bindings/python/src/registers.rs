//! Registers by name, as bits or as lanes of numbers.

use crate::arrays::{self, Input, Order};
use crate::errors::{InputError, OrRaise};
use ipujit::{Array, ContextId, ElementType, Slot};
use ipujit_host::in_default_float_mode;
use pyo3::prelude::*;
use pyo3::types::PyFloat;

/// One register, or a run of them such as `a0:1`.
pub struct Registers<'a> {
    name: &'a str,
    slots: Vec<Slot>,
}

impl<'a> Registers<'a> {
    pub fn named(name: &'a str) -> PyResult<Registers<'a>> {
        let (first, last) = name.split_once(':').map_or((name, None), |it| (it.0, Some(it.1)));
        let first = Slot::named(first).map_err(InputError::new_err)?;
        let Some(last) = last else { return Ok(Registers { name, slots: vec![first] }) };
        let number = first.index() % 16;
        let ends_there =
            |count: &usize| number % count == 0 && last.parse() == Ok(number + count - 1);
        let count = [2, 4].into_iter().find(ends_there).filter(|_| first <= Slot::a(15));
        let count = count.ok_or_else(|| {
            InputError::new_err(format!("`{name}` is not a pair or a quad, as a0:1 and a4:7 are"))
        })?;
        Ok(Registers { name, slots: (0..count as u8).map(|index| first.plus(index)).collect() })
    }

    /// In bytes. The registers of a run have one size.
    fn size(&self) -> usize {
        self.slots[0].ty().bytes() * self.slots.len()
    }

    /// All their bits, the first register's lowest.
    pub fn read(&self, tile: &ipujit::Tile, id: ContextId) -> u128 {
        let width = 8 * self.slots[0].ty().bytes();
        let values = self.slots.iter().rev().map(|&slot| u128::from(tile.register(id, slot)));
        values.fold(0, |bits, value| bits << width | value)
    }

    /// Those bits as a NumPy scalar, or as an array if they hold several.
    pub fn lanes<'py>(
        &self,
        py: Python<'py>,
        bits: u128,
        element: ElementType,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (bytes, count) = (&bits.to_le_bytes()[..self.size()], self.size() / element.size());
        if count == 0 {
            return Err(self.misfit(format!("a {element}")));
        }
        let lanes = arrays::copy(py, &Array::from_bytes(element, count, bytes).or_raise()?)?;
        if count == 1 { lanes.get_item(0) } else { Ok(lanes) }
    }

    /// The value of each register, for an integer, a float, or an array of just their size.
    pub fn assign(&self, value: &Bound<'_, PyAny>) -> PyResult<Vec<(Slot, u64)>> {
        let width = 8 * self.slots[0].ty().bytes();
        let bits = self.bits(value)?;
        let part = |(index, &slot): (usize, &Slot)| (slot, (bits >> (width * index)) as u64);
        Ok(self.slots.iter().enumerate().map(part).collect())
    }

    fn bits(&self, value: &Bound<'_, PyAny>) -> PyResult<u128> {
        if let Ok(index) = value.call_method0("__index__") {
            let greatest = u128::MAX >> (128 - 8 * self.size());
            let least = !(greatest >> 1).cast_signed();
            let unsigned = index.extract().ok().filter(|&bits: &u128| bits <= greatest);
            let signed = index.extract().ok().filter(|number: &i128| (least..0).contains(number));
            return unsigned.or(signed.map(i128::cast_unsigned)).ok_or_else(|| self.misfit(value));
        }
        // NumPy's float64 is a Python float too, and is what its arithmetic gives.
        let bytes = if let Ok(float) = value.cast::<PyFloat>() {
            let single = in_default_float_mode(|| float.value() as f32);
            if single.is_infinite() && float.value().is_finite() {
                return Err(self.misfit(value));
            }
            single.to_le_bytes().to_vec()
        } else {
            Input::new(self.name, value)?.read(Order::C)?.into_bytes()
        };
        if bytes.len() != self.size() {
            return Err(self.misfit(format!("a value of {} bits", 8 * bytes.len())));
        }
        Ok(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    fn misfit(&self, what: impl std::fmt::Display) -> PyErr {
        let (bits, name) = (8 * self.size(), self.name);
        InputError::new_err(format!("{what} does not fit the {bits} bits of `{name}`"))
    }
}
