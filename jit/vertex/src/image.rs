//! Builds a vertex in tile memory: its state, its tables of pointers and its data.

use crate::placement::{self, Arrangement, Banks, Block, Placed, Placement};
use crate::{Demands, Error, Field, Layout, Result, Storage, regions};
use ipujit_isa::memory_map::{BASE, SIZE};
use std::ops::Range;

/// The width of a tile address.
const ADDRESS_BITS: u32 = 21;
/// The longest that Poplar lets a `SHORT_SPAN` be.
const MAX_SHORT_SPAN: usize = 2047;

/// How many elements a field has been given, and how they fall into rows.
pub trait Rows {
    /// The number of elements, or `usize::MAX` if there are more than that.
    fn elements(&self) -> usize;

    /// The length of each row.
    fn rows(&self) -> impl ExactSizeIterator<Item = usize>;
}

/// A vertex that has been placed, and is yet to be written.
pub struct Image {
    /// The address of its state.
    pub state: u32,
    /// The first address that is still free.
    pub end: u32,
    /// Whether a gap was left after every row.
    pub has_gaps: bool,
    /// For each field, the runs of addresses that hold its elements, in order.
    pub pieces: Vec<Vec<Range<u32>>>,
    /// The state and the tables, with their addresses.
    pub structures: Vec<(u32, Vec<u8>)>,
}

impl Image {
    /// Places fields of these shapes, and a state of `size` bytes, at addresses that are `free`.
    pub fn new(
        fields: &[Field],
        size: u32,
        shapes: &[impl Rows],
        free: Range<u32>,
        banks: Banks,
        arrangement: Arrangement,
    ) -> Result<Image> {
        refuse_the_enormous(fields, shapes, &free)?;
        let demands = Demands { alignment: 8, interleaved: false };
        let rows = vec![size.into()];
        let mut blocks =
            vec![Block { rows, demands, highest: None, field: None, is_buffer: false }];
        let mut by_field: Vec<_> =
            fields.iter().zip(shapes).map(|(field, shape)| blocks_of(field, shape)).collect();
        regions::choose(fields, &mut by_field)?;
        let mut first_blocks = Vec::new();
        for own in by_field {
            first_blocks.push(blocks.len());
            blocks.extend(own);
        }
        let Placement { blocks: placed, end, has_gaps } =
            placement::place(&blocks, free, banks, arrangement)?;

        let state = placed[0].start;
        let mut image =
            Image { state, end: end as u32, has_gaps, pieces: Vec::new(), structures: Vec::new() };
        let mut state_bytes = vec![0; size as usize];
        for (field, first) in fields.iter().zip(first_blocks) {
            let mut pieces: Vec<Range<u32>> = Vec::new();
            if let Storage::Inline(_) = field.storage {
                pieces.push(state + field.offset..state + field.offset + field.size());
            } else if !matches!(field.storage, Storage::Returned(_)) {
                let sizes = &blocks[first].rows;
                let lengths: Vec<usize> =
                    sizes.iter().map(|&size| size as usize / field.element.size()).collect();
                let pointer = image.point_to(field, &lengths, &placed[first..])?;
                state_bytes[field.offset as usize..][..pointer.len()].copy_from_slice(&pointer);
                for (&start, &size) in placed[first].rows.iter().zip(sizes) {
                    match pieces.last_mut() {
                        Some(last) if last.end == start => last.end += size as u32,
                        _ => pieces.push(start..start + size as u32),
                    }
                }
            }
            image.pieces.push(pieces);
        }
        image.structures.push((state, state_bytes));
        Ok(image)
    }

    /// Makes a field's table, if it has one, and gives the field's own bytes. `placed` starts with
    /// the field's data, and then its table.
    fn point_to(&mut self, field: &Field, lengths: &[usize], placed: &[Placed]) -> Result<Vec<u8>> {
        let data = &placed[0];
        let rows = data.rows.iter().copied().zip(lengths.iter().copied());
        let (mut own, mut entries) = (Encoder::new(field), Encoder::new(field));
        let (outer, inner) = match field.storage {
            Storage::Inline(_) | Storage::Returned(_) => return Ok(Vec::new()),
            Storage::Scalar => {
                return own.pointer(Layout::OnePtr, data.start, 1).map(|()| own.bytes);
            }
            Storage::Vector(layout, _) => {
                return own.pointer(layout, data.start, lengths[0]).map(|()| own.bytes);
            }
            Storage::Scalars(outer, _) => (outer, Layout::OnePtr),
            Storage::Rows { table, row } => (table.0, row.0),
            Storage::List(Demands { alignment, .. }) => {
                let offset_bits = ADDRESS_BITS - alignment.ilog2();
                for (address, length) in rows {
                    let length = entries.count(
                        length,
                        (u32::MAX >> offset_bits) as usize,
                        "elements in a row",
                    )?;
                    entries.word(((address - data.start) / alignment) | length << offset_bits);
                }
                let count = own.count(lengths.len(), u16::MAX.into(), "rows")?;
                own.word(data.start | count >> 8 << 24);
                own.word(placed[1].start | count << 24);
                self.structures.push((placed[1].start, entries.bytes));
                return Ok(own.bytes);
            }
        };
        for (address, length) in rows {
            entries.pointer(inner, address, length)?;
        }
        own.pointer(outer, placed[1].start, lengths.len())?;
        self.structures.push((placed[1].start, entries.bytes));
        Ok(own.bytes)
    }
}

/// Rules out, before anything is allocated for each row, what is far too large.
fn refuse_the_enormous(fields: &[Field], shapes: &[impl Rows], free: &Range<u32>) -> Result<()> {
    let least = fields.iter().zip(shapes).map(|(field, shape)| {
        let has_table = matches!(field.storage, Storage::Rows { .. } | Storage::List(_));
        let table = if has_table { shape.rows().len().saturating_mul(2) } else { 0 };
        shape.elements().saturating_mul(field.element.size()).saturating_add(table) as u64
    });
    match least.fold(0, u64::saturating_add) {
        needed if needed > SIZE.into() => {
            Err(Error::DoesNotFit { needed, free: free.len() as u32 })
        }
        _ => Ok(()),
    }
}

/// A field's data, and then its table if it has one.
fn blocks_of<'a>(field: &'a Field, shape: &impl Rows) -> Vec<Block<'a>> {
    let size = field.element.size() as u64;
    let aligned = |alignment| Demands { alignment, interleaved: false };
    let data = |rows, layout, demands| {
        let is_short = matches!(layout, Layout::ScaledPtr32 | Layout::ScaledPtr64);
        let highest = is_short.then(|| origin(layout) + u32::from(u16::MAX) * layout.scale());
        Block { rows, demands, highest, field: Some(field), is_buffer: true }
    };
    let table =
        |size, layout, demands| Block { is_buffer: false, ..data(vec![size], layout, demands) };
    let rows = || shape.rows().map(|length| length as u64 * size).collect();
    let (count, row_count) = (shape.elements(), shape.rows().len() as u64);
    match field.storage {
        Storage::Inline(_) | Storage::Returned(_) => Vec::new(),
        Storage::Scalar => vec![data(vec![size], Layout::OnePtr, aligned(size as u32))],
        Storage::Vector(layout, demands) => vec![data(vec![count as u64 * size], layout, demands)],
        Storage::Scalars(layout, demands) => vec![
            data(vec![size; count], Layout::OnePtr, aligned(size as u32)),
            table(4 * count as u64, layout, demands),
        ],
        Storage::Rows { table: (layout, demands), row } => vec![
            data(rows(), row.0, row.1),
            table(row_count * u64::from(row.0.size()), layout, demands),
        ],
        Storage::List(demands) => {
            vec![
                data(rows(), Layout::OnePtr, demands),
                table(4 * row_count, Layout::OnePtr, aligned(4)),
            ]
        }
    }
}

/// The address that a scaled pointer of 0 stands for.
fn origin(layout: Layout) -> u32 {
    if layout == Layout::ScaledPtr32 { BASE } else { 0 }
}

/// Writes the pointers of one field.
struct Encoder<'a> {
    field: &'a Field,
    bytes: Vec<u8>,
}

impl Encoder<'_> {
    fn new(field: &Field) -> Encoder<'_> {
        Encoder { field, bytes: Vec::new() }
    }

    fn word(&mut self, word: u32) {
        self.bytes.extend(word.to_le_bytes());
    }

    fn count(&self, count: usize, most: usize, what: &str) -> Result<u32> {
        let (name, field) = (&self.field.name, self.field);
        if count > most {
            return Err(Error::Unencodable(format!(
                "`{name}` has {count} {what}; expected at most {most}, as it is `{field}`"
            )));
        }
        Ok(count as u32)
    }

    fn pointer(&mut self, layout: Layout, address: u32, length: usize) -> Result<()> {
        match layout {
            Layout::OnePtr => self.word(address),
            Layout::Span => [address, length as u32].into_iter().for_each(|word| self.word(word)),
            Layout::ShortSpan => {
                self.word(address | self.count(length, MAX_SHORT_SPAN, "items in a span")? << 20);
            }
            Layout::ScaledPtr32 | Layout::ScaledPtr64 | Layout::ScaledPtr128 => {
                let scaled = u16::try_from((address - origin(layout)) / layout.scale())
                    .expect("a block is placed within the reach of its pointers");
                self.bytes.extend(scaled.to_le_bytes());
            }
        }
        Ok(())
    }
}
