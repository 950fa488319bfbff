//! A vertex that stands in tile memory, ready to launch.

use super::{Banks, Bindings, Field, Number, VertexClass, values};
use crate::array::Shape;
use crate::machine::Launch;
use crate::program::Program;
use crate::vertex::Regions;
use crate::{Array, Entry, Error, Result, Stop, Tile};
use ipujit_host::in_default_float_mode;
use ipujit_vertex::{Arrangement, Image};
use std::ops::Range;
use std::sync::Arc;

/// Where a field's elements are.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub shape: Shape,
    /// Runs of addresses that hold the elements, in order.
    pub pieces: Vec<Range<u32>>,
}

impl Buffer {
    fn write(&self, tile: &mut Tile, mut bytes: &[u8]) -> Result<()> {
        for piece in &self.pieces {
            let (first, rest) = bytes.split_at(piece.len());
            tile.write(piece.start, first)?;
            bytes = rest;
        }
        Ok(())
    }

    fn clear(&self, tile: &mut Tile) -> Result<()> {
        for piece in &self.pieces {
            tile.bytes_mut(piece.start, piece.len())?.fill(0);
        }
        Ok(())
    }
}

/// Where a vertex and its data are. It serves the tile that it was bound on, and clones of that.
#[derive(Clone, Debug)]
pub struct BoundVertex {
    launch: Launch,
    program: Arc<Program>,
    class: Arc<VertexClass>,
    /// One for each field.
    pub(crate) buffers: Vec<Buffer>,
    /// The state and the tables of pointers.
    structures: Vec<Range<u32>>,
    memory: Range<u32>,
    /// Whether its class has rules about the elements of its inputs, which only binding checks.
    pub(crate) has_preconditions: bool,
    /// Whether a gap was left after every row.
    pub(crate) has_gaps: bool,
    /// Those that have run on its tile before it. It may use what they have left.
    pub(crate) earlier: Vec<BoundVertex>,
}

impl BoundVertex {
    /// Checks the bindings, and puts an entry's vertex and its data at these addresses of a tile.
    pub(super) fn new(
        entry: &Entry,
        tile: &mut Tile,
        bindings: &Bindings,
        memory: Range<u32>,
        banks: Banks,
        arrangement: Arrangement,
    ) -> Result<BoundVertex> {
        if !std::ptr::eq(tile.module().program(), entry.module().program()) {
            return Err(Error::Entry(format!(
                "the tile holds another module than that of {entry}"
            )));
        }
        let class = entry.runnable_class()?.clone();
        let (values, has_preconditions) =
            in_default_float_mode(|| values::resolve(&class, bindings))?;
        let runs = entry.history.iter().flat_map(|history| &history.runs);
        let earlier: Vec<BoundVertex> = runs.map(|(vertex, _)| vertex.clone()).collect();
        let free = tile.free_memory();
        let free = earlier.last().map_or(free.start, |last| last.memory.end)..free.end;
        let free = memory.start.max(free.start)..memory.end.min(free.end);
        let image =
            Image::new(&class.fields, class.size(), &values, free.clone(), banks, arrangement)
                .map_err(Error::of_vertex)?;

        for (address, bytes) in &image.structures {
            tile.write(*address, bytes)?;
        }
        let mut buffers = Vec::with_capacity(values.len());
        for (pieces, value) in image.pieces.into_iter().zip(values) {
            let buffer = buffers.push_mut(Buffer { shape: value.shape, pieces });
            match value.data {
                Some(array) => buffer.write(tile, array.bytes())?,
                None => buffer.clear(tile)?,
            }
        }
        let launch = Launch { entry: entry.address(), kind: class.kind, state: image.state };
        let structures = image.structures.iter().map(|(at, bytes)| *at..at + bytes.len() as u32);
        let (structures, memory) = (structures.collect(), free.start..image.end);
        Ok(BoundVertex {
            launch,
            program: entry.module().cache().program.clone(),
            class,
            buffers,
            structures,
            memory,
            has_preconditions,
            has_gaps: image.has_gaps,
            earlier,
        })
    }

    /// Its class.
    pub fn class(&self) -> &VertexClass {
        &self.class
    }

    /// What [`Tile::launch`] needs, for a caller that drives the tile itself. A plain function gets
    /// its arguments only from [`BoundVertex::launch_on`].
    #[inline]
    pub fn launch(&self) -> Launch {
        self.launch
    }

    /// Makes it a tile's only work. The tile must hold its module.
    #[inline]
    pub fn launch_on(&self, tile: &mut Tile) -> Result<()> {
        self.check_tile(tile)?;
        tile.launch(self.launch);
        self.class.convention.as_ref().map_or(Ok(()), |it| self.pass_arguments(tile, it))
    }

    #[inline]
    fn check_tile(&self, tile: &Tile) -> Result<()> {
        if std::ptr::eq(tile.module().program(), &*self.program) {
            return Ok(());
        }
        Err(self.other_module())
    }

    #[cold]
    fn other_module(&self) -> Error {
        Error::Entry(format!("the tile holds another module than that of {}", self.class.name()))
    }

    /// The addresses that it takes up.
    pub fn memory(&self) -> Range<u32> {
        self.memory.clone()
    }

    /// The addresses of its state and of its tables of pointers.
    pub fn structures(&self) -> &[Range<u32>] {
        &self.structures
    }

    pub(crate) fn placed_fields(&self) -> impl Iterator<Item = (&Field, &[Range<u32>])> {
        self.class.fields.iter().zip(self.buffers.iter().map(|buffer| &buffer.pieces[..]))
    }

    /// Its memory, on the tile that it was bound on.
    pub fn regions(&self, tile: &Tile) -> Regions {
        let mut regions = Regions::new(tile);
        for (field, pieces) in self.placed_fields() {
            regions.add_field(&field.name, field.element, field.direction, pieces);
        }
        self.structures().iter().for_each(|range| regions.add_structure(range.clone()));
        regions.add_call(tile, self);
        self.earlier.iter().for_each(|vertex| regions.add_earlier(vertex));
        regions
    }

    /// Runs it to its end, within a budget of instructions, and gives its exit status.
    #[inline]
    pub fn run(&self, tile: &mut Tile, budget: u64) -> Result<bool> {
        self.launch_on(tile)?;
        let stop = tile.run(budget);
        self.exit_status(tile, stop)
    }

    /// The same, in both engines from one state. They must agree on every bit.
    pub fn verify(&self, tile: &mut Tile, budget: u64) -> Result<bool> {
        self.launch_on(tile)?;
        let stop = tile.verify(budget)?;
        self.exit_status(tile, stop)
    }

    fn buffer(&self, field: &str) -> Result<&Buffer> {
        Ok(&self.buffers[self.class.index_of(field)?])
    }

    /// The shape of a field.
    pub fn shape(&self, field: &str) -> Result<&Shape> {
        Ok(&self.buffer(field)?.shape)
    }

    /// The runs of addresses that hold a field's elements, in order. A vector has one.
    pub fn addresses(&self, field: &str) -> Result<&[Range<u32>]> {
        Ok(&self.buffer(field)?.pieces)
    }

    /// The addresses of one row of a field. A vector is row 0.
    pub fn row(&self, field: &str, row: usize) -> Result<Range<u32>> {
        let (Buffer { shape, pieces }, size) =
            (self.buffer(field)?, self.class.field(field)?.element.size());
        let rows = shape.rows().len();
        let absent = || Error::Binding(format!("`{field}` has no row {row}; it has {rows}"));
        let length = (shape.rows().nth(row).ok_or_else(absent)? * size) as u32;
        let mut offset = (shape.rows().take(row).sum::<usize>() * size) as u32;
        for piece in pieces {
            if offset + length <= piece.len() as u32 {
                return Ok(piece.start + offset..piece.start + offset + length);
            }
            offset = offset.checked_sub(piece.len() as u32).ok_or_else(|| {
                Error::Binding(format!("row {row} of `{field}` is not one run of addresses"))
            })?;
        }
        Err(absent())
    }

    /// Replaces a field's elements with as many others.
    pub fn write<'a>(
        &self,
        tile: &mut Tile,
        field: &str,
        array: impl Into<Array<'a>>,
    ) -> Result<()> {
        self.check_tile(tile)?;
        let (array, index) = (array.into(), self.class.index_of(field)?);
        let buffer = &self.buffers[index];
        if self.result_registers(index).is_some() {
            return Err(Error::Binding(format!("`{field}` is a result, which is in registers")));
        }
        values::check_element(&self.class.fields[index], &array)?;
        let (found, expected) = (array.len(), buffer.shape.elements());
        if found != expected {
            return Err(Error::Binding(format!(
                "`{field}` has {found} elements; expected {expected}, as when it was bound"
            )));
        }
        buffer.write(tile, array.bytes())
    }

    /// Replaces the elements of the field at this index. There must be as many.
    #[inline]
    pub(crate) fn refill(&self, tile: &mut Tile, field: usize, bytes: &[u8]) -> Result<()> {
        self.buffers[field].write(tile, bytes)
    }

    /// The same, for a field that was bound to a number.
    pub(crate) fn refill_number(
        &self,
        tile: &mut Tile,
        field: usize,
        number: Number,
    ) -> Result<()> {
        let array = in_default_float_mode(|| values::convert(&self.class.fields[field], number))?;
        self.refill(tile, field, array.bytes())
    }

    /// Copies the elements of the field at this index to room for just as many.
    #[inline]
    pub(crate) fn copy_out(&self, tile: &Tile, field: usize, mut room: &mut [u8]) -> Result<()> {
        if let Some(bytes) = self.result(tile, field) {
            room.copy_from_slice(&bytes);
        }
        for piece in &self.buffers[field].pieces {
            let first;
            (first, room) = room.split_at_mut(piece.len());
            first.copy_from_slice(tile.read(piece.start, piece.len())?);
        }
        Ok(())
    }

    /// A field's elements as they are now. They are copied only if there are gaps between rows.
    /// A function's result is read from registers, so it lasts until the tile's next launch.
    pub fn read<'t>(&self, tile: &'t Tile, field: &str) -> Result<Array<'t>> {
        self.check_tile(tile)?;
        let index = self.class.index_of(field)?;
        let (element, Buffer { shape, pieces }) =
            (self.class.fields[index].element, &self.buffers[index]);
        if let Some(bytes) = self.result(tile, index) {
            return Array::from_bytes(element, shape.clone(), bytes);
        }
        let read = |piece: &Range<u32>| tile.read(piece.start, piece.len());
        if let [piece] = &pieces[..] {
            return Array::from_bytes(element, shape.clone(), read(piece)?);
        }
        let pieces = pieces.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        Array::from_bytes(element, shape.clone(), pieces.concat())
    }

    #[inline]
    pub(crate) fn exit_status(&self, tile: &Tile, stop: Stop) -> Result<bool> {
        match stop {
            Stop::Exit(status) => Ok(status),
            _ => Err(self.stopped(tile, stop)),
        }
    }

    #[cold]
    fn stopped(&self, tile: &Tile, stop: Stop) -> Error {
        let diagnostic = super::report::explain(tile, stop, &self.regions(tile));
        let diagnostic = diagnostic.expect("any stop but an exit leaves a context to blame");
        Error::Stopped { stop, diagnostic: Box::new(diagnostic) }
    }
}
