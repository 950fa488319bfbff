//! What each address of a tile is for.

use super::counted;
use crate::machine::Role;
use crate::memory_map::{BASE, SCRATCH, STACK};
use crate::vertex::{BoundVertex, Direction, Field, Passed};
use crate::{ContextId, ElementType, Module, Slot, Tile};
use std::collections::BTreeMap;
use std::ops::Range;

/// The memory that a vertex has been given: which bytes hold data, and which it may write.
#[derive(Clone, Debug)]
pub struct Regions {
    module: Module,
    stacks: Range<u32>,
    fields: Vec<Buffer>,
    /// By first address.
    pieces: BTreeMap<u32, Piece>,
    structures: Vec<Range<u32>>,
    /// The registers and words of stack that hold something at the launch, beyond those that do for
    /// any vertex.
    pub(crate) given: Vec<Passed>,
    /// What a function returns.
    pub(crate) results: Vec<Returned>,
}

/// A function's result.
#[derive(Clone, Debug)]
pub(crate) struct Returned {
    pub field: Field,
    pub context: ContextId,
    pub registers: Vec<Slot>,
}

/// The elements of one field.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub name: String,
    pub element: ElementType,
    pub direction: Direction,
    pub pieces: Vec<Range<u32>>,
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    end: u32,
    field: usize,
    /// The bytes in the field's earlier pieces.
    offset: u32,
}

/// What one byte is part of.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// A field, at this many bytes from its start.
    Field(&'a Buffer, u32),
    /// The pointers and lengths of the vertex.
    Structure,
    Stack(ContextId),
    Scratch(ContextId),
    Code,
    /// The program's own data.
    Data,
    Nothing,
}

impl Place<'_> {
    /// Whether it holds anything when the vertex is launched.
    pub fn is_initialised(self) -> bool {
        match self {
            Place::Field(buffer, _) => buffer.direction != Direction::Output,
            Place::Structure | Place::Code | Place::Data => true,
            Place::Stack(_) | Place::Scratch(_) | Place::Nothing => false,
        }
    }

    /// Whether a context may write it. The supervisor passes its workers state on its stack.
    pub fn is_writable_by(self, id: ContextId) -> bool {
        match self {
            Place::Field(buffer, _) => buffer.direction != Direction::Input,
            Place::Stack(owner) => owner == id || owner.role() == Role::Supervisor,
            Place::Scratch(owner) => owner == id && id.role() == Role::Worker,
            Place::Data => true,
            Place::Structure | Place::Code | Place::Nothing => false,
        }
    }
}

impl Buffer {
    /// The element at a byte offset, as `out[3]`.
    pub fn element_at(&self, offset: u32) -> String {
        match self.len() {
            1 => format!("`{}`", self.name),
            _ => format!("`{}[{}]`", self.name, offset as usize / self.element.size()),
        }
    }

    fn len(&self) -> u64 {
        (self.pieces.iter().map(Range::len).sum::<usize>() / self.element.size()) as u64
    }
}

impl Regions {
    /// The program and the stacks of a tile, for a vertex that is laid out by hand.
    pub fn new(tile: &Tile) -> Regions {
        Regions {
            module: tile.module.clone(),
            stacks: tile.state.stacks(),
            fields: Vec::new(),
            pieces: BTreeMap::new(),
            structures: Vec::new(),
            given: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Adds a field, whose elements are in these runs of addresses. No two fields may overlap.
    pub fn add_field(
        &mut self,
        name: &str,
        element: ElementType,
        direction: Direction,
        pieces: &[Range<u32>],
    ) {
        let (field, mut offset) = (self.fields.len(), 0);
        for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
            self.pieces.insert(piece.start, Piece { end: piece.end, field, offset });
            offset += piece.len() as u32;
        }
        self.fields.push(Buffer { name: name.into(), element, direction, pieces: pieces.into() });
    }

    /// Adds the vertex state or a table of pointers, which may only be read. Fields may lie in it.
    pub fn add_structure(&mut self, addresses: Range<u32>) {
        self.structures.push(addresses);
    }

    /// Adds the arguments and results of a vertex that is a plain function.
    pub(crate) fn add_call(&mut self, tile: &Tile, vertex: &BoundVertex) {
        let Some(convention) = &vertex.class().convention else { return };
        self.given.extend(vertex.arguments(tile).into_iter().map(|(.., place)| place));
        for id in vertex.class().contexts() {
            self.given.extend([convention.link, Slot::STACK].map(|it| Passed::Register(id, it)));
        }
        for (index, field) in vertex.class().fields().iter().enumerate() {
            if let Some((context, registers)) = vertex.result_registers(index) {
                self.results.push(Returned { field: field.clone(), context, registers });
            }
        }
    }

    /// Adds the memory of a vertex that has already run. What it could write is now plain state.
    pub(crate) fn add_earlier(&mut self, vertex: &BoundVertex) {
        for (field, pieces) in vertex.placed_fields() {
            let name = format!("{}::{}", vertex.class().name(), field.name);
            let is_input = field.direction == Direction::Input;
            let direction = if is_input { Direction::Input } else { Direction::State };
            self.add_field(&name, field.element, direction, pieces);
        }
        self.structures.extend_from_slice(vertex.structures());
    }

    pub(crate) fn fields(&self) -> &[Buffer] {
        &self.fields
    }

    /// The runs of addresses, besides the program's data, that some context may write.
    pub(crate) fn writable(&self) -> impl Iterator<Item = Range<u32>> {
        let written = self.fields.iter().filter(|field| field.direction != Direction::Input);
        written.flat_map(|field| field.pieces.iter().cloned()).chain([self.stacks.clone()])
    }

    /// Whether an address is in [`Regions::writable`].
    pub(crate) fn is_writable(&self, address: u32) -> bool {
        match self.at(address) {
            Place::Field(buffer, _) => buffer.direction != Direction::Input,
            _ => self.stacks.contains(&address),
        }
    }

    pub(crate) fn at(&self, address: u32) -> Place<'_> {
        if let Some((start, piece)) = self.pieces.range(..=address).next_back()
            && address < piece.end
        {
            return Place::Field(&self.fields[piece.field], piece.offset + (address - start));
        }
        if self.stacks.contains(&address) {
            let (distance, each) = (address - self.stacks.start, STACK + SCRATCH);
            let id = ContextId::worker((distance / each) as usize).unwrap_or(ContextId::SUPERVISOR);
            return if distance % each < STACK { Place::Stack(id) } else { Place::Scratch(id) };
        }
        let program = self.module.program();
        let code = BASE..program.segments().code_end;
        if code.contains(&address) || (self.stacks.end..program.end()).contains(&address) {
            // Data may lie among the code, where it is decoded with the rest.
            return if self.module.debug().is_code(address) { Place::Code } else { Place::Data };
        }
        let is_structure = self.structures.iter().any(|range| range.contains(&address));
        if is_structure { Place::Structure } else { Place::Nothing }
    }

    /// Where an address is, to follow "is".
    pub(crate) fn describe(&self, address: u32) -> String {
        match self.at(address) {
            Place::Field(buffer, offset) => match offset as usize % buffer.element.size() {
                0 => buffer.element_at(offset),
                odd => {
                    format!("{} into {}", counted(odd as u64, "byte"), buffer.element_at(offset))
                }
            },
            Place::Structure => "in the vertex's pointers and lengths".into(),
            Place::Stack(id) => format!("in the stack of {id}"),
            Place::Scratch(id) if id.role() == Role::Worker => format!("in the scratch of {id}"),
            Place::Scratch(id) => format!("above the stack of {id}"),
            Place::Code => "in the code".into(),
            Place::Data => "in the program's data".into(),
            Place::Nothing => self.beside_nearest(address).unwrap_or("in no buffer".into()),
        }
    }

    fn beside_nearest(&self, address: u32) -> Option<String> {
        // A field in the vertex state is not what a stray pointer was meant for.
        let is_buffer = |(start, _): &(&u32, &Piece)| {
            !self.structures.iter().any(|structure| structure.contains(start))
        };
        let below = self.pieces.range(..=address).rfind(is_buffer);
        let above = self.pieces.range(address..).find(is_buffer);
        let below = below.map(|(start, piece)| (address - piece.end, "past the end", start, piece));
        let above = above.map(|(start, piece)| (start - address, "before the start", start, piece));
        let (distance, side, start, piece) =
            below.into_iter().chain(above).min_by_key(|it| it.0)?;
        let distance = if distance == 0 { "just".into() } else { counted(distance.into(), "byte") };
        let Buffer { name, element, pieces, .. } = &self.fields[piece.field];
        let row = if pieces.len() > 1 { "a row of " } else { "" };
        let length = counted(u64::from(piece.end - start) / element.size() as u64, "element");
        Some(format!("{distance} {side} of {row}`{name}` ({length} at {start:#x})"))
    }
}
