//! `ipujit.Exchange`.

use crate::arrays::host_address;
use crate::errors::{InputError, OrRaise, RunError};
use crate::tile::Tile;
use ipujit::Pool;
use ipujit::machine::{CopyError, Endpoint, StridedCopy};
use ipujit::memory_map::SIZE;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use std::collections::HashMap;
use std::sync::Mutex;

/// The most objects between a view and its tile.
const MAX_BASES: usize = 64;

/// Copies between tiles, which are prepared once and then done by each `run`.
///
/// Each is a pair of a source and a destination, which come from `Tile.view` and may be sliced or
/// transposed in any way. The two have one shape and type. All copies read before any writes, and no
/// two may write the same byte. There is by default one thread for each core.
#[pyclass(frozen, module = "ipujit")]
pub struct Exchange {
    exchange: Mutex<ipujit::machine::Exchange>,
    tiles: Vec<Py<Tile>>,
    pool: Pool,
}

#[pymethods]
impl Exchange {
    #[new]
    #[pyo3(signature = (copies, *, threads = 0))]
    fn new(copies: &Bound<'_, PyAny>, threads: usize) -> PyResult<Exchange> {
        let (mut tiles, mut strided, mut pairs) = (Tiles::default(), Vec::new(), Vec::new());
        for (index, pair) in copies.try_iter()?.enumerate() {
            let refuse = |why| InputError::new_err(format!("copy {index}: {why}"));
            let views = pair?.extract().map_err(|_| refuse("expected a pair of arrays".into()))?;
            strided.extend(tiles.copies(&views).map_err(refuse)?);
            pairs.resize(strided.len(), index);
        }
        let exchange = ipujit::machine::Exchange::new(&strided).map_err(|error| match error {
            CopyError::Overlap(a, b, address) if pairs[a] != pairs[b] => {
                CopyError::Overlap(pairs[a], pairs[b], address)
            }
            CopyError::Overlap(copy, _, address) | CopyError::OverlapsItself(copy, address) => {
                CopyError::OverlapsItself(pairs[copy], address)
            }
            CopyError::Memory(copy, why) => CopyError::Memory(pairs[copy], why),
            other => other,
        });
        let (exchange, pool) = (exchange.or_raise()?.into(), Pool::new(threads).or_raise()?);
        Ok(Exchange { exchange, tiles: tiles.list, pool })
    }

    /// Do all the copies.
    fn run(&self, py: Python<'_>) -> PyResult<()> {
        let in_use = |_| RunError::new_err("the exchange is in use on another thread");
        let exchange = &mut *self.exchange.try_lock().map_err(in_use)?;
        let states = self.tiles.iter().map(|tile| tile.get().state());
        let mut states = states.collect::<PyResult<Vec<_>>>()?;
        let mut tiles: Vec<_> = states.iter_mut().map(|state| &mut state.tile).collect();
        py.detach(|| exchange.run(&self.pool, &mut tiles)).or_raise()
    }
}

/// The tiles that views have been seen of.
#[derive(Default)]
struct Tiles {
    list: Vec<Py<Tile>>,
    /// By the address of the Python object.
    indices: HashMap<usize, usize>,
}

impl Tiles {
    /// The tile and the address of a view's first element.
    fn start(&mut self, view: &Bound<'_, PyUntypedArray>) -> Option<Endpoint> {
        let bases =
            std::iter::successors(Some(view.clone().into_any()), |it| it.getattr("base").ok());
        let tile = bases.take(MAX_BASES).find_map(|base| base.cast_into::<Tile>().ok())?;
        let address = tile.get().address_of(host_address(view))?;
        let index = *self.indices.entry(tile.as_ptr().addr()).or_insert(self.list.len());
        if index == self.list.len() {
            self.list.push(tile.unbind());
        }
        Some(Endpoint { tile: index, address, stride: 0 })
    }

    /// The copies that take one view's elements to another: one, unless over one axis has gaps.
    fn copies(
        &mut self,
        [from, to]: &[Bound<'_, PyUntypedArray>; 2],
    ) -> Result<Vec<StridedCopy>, String> {
        if from.shape() != to.shape() || !from.dtype().is_equiv_to(&to.dtype()) {
            let [from, to] =
                [from, to].map(|it| format!("{} of shape {:?}", it.dtype(), it.shape()));
            return Err(format!("the source is {from}, and the destination is {to}"));
        }
        let mut size = from.dtype().itemsize();
        match from.len().saturating_mul(size) {
            0 => return Ok(Vec::new()),
            bytes if bytes > SIZE as usize => {
                return Err(format!("{bytes} bytes are more than a tile holds"));
            }
            _ => {}
        }
        let stray =
            |end| format!("the {end} is not a view of a tile; slice what `Tile.view` gives");
        let first = [
            self.start(from).ok_or_else(|| stray("source"))?,
            self.start(to).ok_or_else(|| stray("destination"))?,
        ];
        let mut axes = Vec::new();
        for (axis, &length) in from.shape().iter().enumerate().filter(|(_, length)| **length > 1) {
            let strides = [from, to].map(|view| view.strides()[axis]);
            if strides.iter().any(|stride| stride.unsigned_abs() > SIZE as usize) {
                return Err("a stride is longer than a tile".into());
            }
            axes.push((length, strides.map(|stride| stride as i32)));
        }
        while let Some(dense) = axes.iter().position(|(_, strides)| *strides == [size as i32; 2]) {
            size *= axes.remove(dense).0;
        }
        axes.sort_by_key(|&(length, _)| length);
        let (count, strides) = axes.pop().unwrap_or((1, [0; 2]));
        let [from, to] = [0, 1].map(|end| Endpoint { stride: strides[end], ..first[end] });
        let mut copies = vec![StridedCopy { from, to, size: size as u32, count: count as u32 }];
        for (length, strides) in axes {
            let shifted = |mut copy: StridedCopy, index: i32| {
                for (end, stride) in [&mut copy.from, &mut copy.to].into_iter().zip(strides) {
                    end.address = end.address.saturating_add_signed(stride.saturating_mul(index));
                }
                copy
            };
            let along = |copy| (0..length as i32).map(move |index| shifted(copy, index));
            copies = copies.into_iter().flat_map(along).collect();
        }
        Ok(copies)
    }
}
