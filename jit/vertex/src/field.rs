//! The layout of a vertex's state.

use crate::ElementType;
use std::fmt;

/// Which way a field's data goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    /// `Input`: the vertex reads it.
    Input,
    /// `Output`: the vertex writes it.
    Output,
    /// `InOut`: the vertex reads and writes it.
    InOut,
    /// None of those: it is part of the vertex, and starts with the value given.
    State,
}

impl Direction {
    /// Whether the data is a result.
    pub const fn is_written(self) -> bool {
        matches!(self, Direction::Output | Direction::InOut)
    }
}

/// How the address and length of a vector are stored: Poplar's `VectorLayout`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Layout {
    /// A word of address and a word of length.
    Span,
    /// One word: 20 bits of address, and the length above them.
    ShortSpan,
    /// A word of address.
    OnePtr,
    /// 16 bits: the distance from the start of memory, divided by 4.
    ScaledPtr32,
    /// 16 bits: the address divided by 8.
    ScaledPtr64,
    /// 16 bits: the address divided by 16.
    ScaledPtr128,
}

impl Layout {
    pub(crate) const ALL: [Layout; 6] = [
        Layout::Span,
        Layout::ShortSpan,
        Layout::OnePtr,
        Layout::ScaledPtr32,
        Layout::ScaledPtr64,
        Layout::ScaledPtr128,
    ];

    /// Its name in C++.
    pub const fn name(self) -> &'static str {
        match self {
            Layout::Span => "SPAN",
            Layout::ShortSpan => "SHORT_SPAN",
            Layout::OnePtr => "ONE_PTR",
            Layout::ScaledPtr32 => "SCALED_PTR32",
            Layout::ScaledPtr64 => "SCALED_PTR64",
            Layout::ScaledPtr128 => "SCALED_PTR128",
        }
    }

    /// The bytes that it takes.
    pub const fn size(self) -> u32 {
        match self {
            Layout::Span => 8,
            Layout::ShortSpan | Layout::OnePtr => 4,
            Layout::ScaledPtr32 | Layout::ScaledPtr64 | Layout::ScaledPtr128 => 2,
        }
    }

    /// Its own alignment.
    pub(crate) fn alignment(self) -> u32 {
        self.size().min(4)
    }

    /// What it divides an address by.
    pub(crate) const fn scale(self) -> u32 {
        match self {
            Layout::Span | Layout::ShortSpan | Layout::OnePtr => 1,
            Layout::ScaledPtr32 => 4,
            Layout::ScaledPtr64 => 8,
            Layout::ScaledPtr128 => 16,
        }
    }
}

/// What a class demands of the place of a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Demands {
    /// Its address is a multiple of this power of two.
    pub alignment: u32,
    /// It lies in interleaved memory.
    pub interleaved: bool,
}

/// How a field's elements are reached from the vertex state.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Storage {
    /// This many stand in the state itself.
    Inline(u32),
    /// `Input<T>`: a pointer to one.
    Scalar,
    /// `Input<Vector<T>>`.
    Vector(Layout, Demands),
    /// `Vector<Input<T>>`: a table with a pointer to each.
    Scalars(Layout, Demands),
    /// `Vector<Input<Vector<T>>>`: a table with an entry for each row.
    Rows {
        /// The outer vector.
        table: (Layout, Demands),
        /// Each inner vector.
        row: (Layout, Demands),
    },
    /// `Input<VectorList<T>>`: a base address, and a table of each row's offset and length.
    List(Demands),
    /// This many are in registers when a function returns.
    Returned(u32),
}

/// A data member of a vertex class.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its offset in the vertex state, in bytes.
    pub offset: u32,
    /// Which way its data goes.
    pub direction: Direction,
    /// The type of its elements.
    pub element: ElementType,
    /// How they are reached.
    pub storage: Storage,
    /// Whether a `poplar::constraint` wants its data in other banks than another field's.
    pub own_banks: bool,
    /// The index of each field that a `poplar::constraint` wants in the other memory region.
    pub(crate) other_region: Vec<usize>,
    /// How a function's prototype declares it.
    pub(crate) declaration: Option<String>,
}

impl Field {
    /// At offset 0, and under no constraint.
    pub(crate) fn new(
        name: &str,
        direction: Direction,
        element: ElementType,
        storage: Storage,
    ) -> Field {
        Field {
            name: name.to_owned(),
            offset: 0,
            direction,
            element,
            storage,
            own_banks: false,
            other_region: Vec::new(),
            declaration: None,
        }
    }

    /// The bytes that it takes in the vertex state.
    pub fn size(&self) -> u32 {
        match self.storage {
            Storage::Inline(count) => count * self.element.size() as u32,
            Storage::Scalar => Layout::OnePtr.size(),
            Storage::Vector(layout, _)
            | Storage::Scalars(layout, _)
            | Storage::Rows { table: (layout, _), .. } => layout.size(),
            Storage::List(_) => 8,
            Storage::Returned(_) => 0,
        }
    }

    /// The alignment of its offset.
    pub(crate) fn alignment(&self) -> u32 {
        match self.storage {
            Storage::Inline(_) => self.element.size() as u32,
            _ => self.size().clamp(1, 4),
        }
    }

    /// The number of elements, if the class fixes it.
    pub fn fixed_length(&self) -> Option<usize> {
        match self.storage {
            Storage::Inline(count) | Storage::Returned(count) => Some(count as usize),
            Storage::Scalar => Some(1),
            _ => None,
        }
    }
}

/// Prints the field as C++ declares it, with every alias resolved.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(declaration) = &self.declaration {
            return f.write_str(declaration);
        }
        let (name, element) = (&self.name, self.element.cpp_name());
        let edge = |inner: &str| match self.direction {
            Direction::State => inner.to_owned(),
            direction => format!("{direction:?}<{inner}>"),
        };
        let tail = |Demands { alignment, interleaved }, natural| match interleaved {
            true => format!(", {alignment}, true"),
            false if alignment > natural => format!(", {alignment}"),
            false => String::new(),
        };
        let vector = |inner: &str, (layout, demands): (Layout, Demands), natural| {
            format!("Vector<{inner}, {}{}>", layout.name(), tail(demands, natural))
        };
        let size = self.element.size() as u32;
        let declared = match self.storage {
            Storage::Inline(1) | Storage::Scalar => edge(element),
            Storage::Inline(count) | Storage::Returned(count) => {
                return write!(f, "{element} {name}[{count}]");
            }
            Storage::Vector(layout, demands) => edge(&vector(element, (layout, demands), size)),
            Storage::Scalars(layout, demands) => vector(&edge(element), (layout, demands), 4),
            Storage::Rows { table, row } => vector(&edge(&vector(element, row, size)), table, 4),
            Storage::List(demands) => {
                edge(&format!("VectorList<{element}, DELTANELEMENTS{}>", tail(demands, size)))
            }
        };
        write!(f, "{declared} {name}")
    }
}
