//! Reads the vertex classes of a graph program, and restates each in C++.
//!
//! ```text
//! classes  pointer 0: tables; pointer 1: for each vertex, {pointer 0: its symbol}
//! tables   pointers 0 to 3: fields, vertices, types, the names of fields
//! field    u32 vertex, u32 name; pointer 0: {u32 type, u32 offset}
//! vertex   u16 kind; pointer 0: its name; pointer 1: {u32 size, u32 alignment}
//! type     u16 kind, u16 scalar, u32 inner type, u32 alignment, u16 unknown, u16 layout
//! ```
//!
//! Newer SDKs renumber the kinds and the scalars, and a file has no version. So a number is given a
//! meaning only if the file admits just one.

use super::gp::Record;
use super::{Reader, damaged};
use crate::problem::Result;
use capnp::text_list;
use std::sync::Arc;

/// A vertex class as a .gp file records it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledClass {
    /// The name of the file.
    pub file: Arc<str>,
    /// The symbol of its entry point.
    pub symbol: Arc<str>,
    /// Its name in C++.
    pub name: Arc<str>,
    /// C++ that declares it under another name, or else what the file leaves in doubt.
    pub declaration: Result<String, String>,
    /// The offset of each field.
    pub offsets: Vec<u32>,
    /// The bytes of its state, with any padding at the end.
    pub size: u32,
    /// The alignment of its state.
    pub alignment: u32,
}

const SCALAR: u16 = 0;
const VECTOR: u16 = 2;
/// The alignment of a type that is no vector.
const UNALIGNED: u32 = u32::MAX;
/// `Vector<Input<Vector<float>>>`.
const DEEPEST: usize = 4;
/// The most bytes that a type may have after those that are understood.
const LONGEST_REST: usize = 64;
const LAYOUTS: [&str; 6] =
    ["SPAN", "SHORT_SPAN", "ONE_PTR", "SCALED_PTR32", "SCALED_PTR64", "SCALED_PTR128"];
const INTEGERS: [&str; 8] =
    ["bool", "char", "unsigned char", "signed char", "unsigned short", "short", "unsigned", "int"];

struct Field {
    offset: u32,
    name: Arc<str>,
    type_index: u32,
}

struct Types<'a> {
    all: Vec<Record<'a>>,
    /// Whether the file has the layout of the SDKs whose numbers are known.
    is_old: bool,
    /// What kind 4 is, if the file shows it.
    fourth_kind: Option<&'static str>,
}

impl<'a> Types<'a> {
    fn new(all: Vec<Record<'a>>, is_old: bool) -> Types<'a> {
        // `Output` and `InOut` are 3 and 4, or else 4 and 5.
        let has_edge = |kind| all.iter().any(|it| it.u16(0) == kind && it.u32(8) == UNALIGNED);
        let fourth_kind = match (is_old || has_edge(3), has_edge(5)) {
            (true, false) => Some("InOut"),
            (false, true) => Some("Output"),
            _ => None,
        };
        Types { all, is_old, fourth_kind }
    }

    /// A type in C++, or else what is in doubt about it.
    fn spelt(&self, index: u32, depth: usize) -> Result<String, &'static str> {
        const UNKNOWN: &str = "has a type that ipujit cannot read";
        let &record = self.all.get(index as usize).filter(|_| depth < DEEPEST).ok_or(UNKNOWN)?;
        // Whatever else a type may say, such as that it is interleaved, is in bytes of unknown meaning.
        let rest = record.data().get(16..).unwrap_or_default();
        if record.u16(12) != 0 || rest.len() > LONGEST_REST || rest.iter().any(|&byte| byte != 0) {
            return Err(UNKNOWN);
        }
        let inner = || self.spelt(record.u32(4), depth + 1);
        let nth = |names: &[&'static str], number: u16| {
            names.get(usize::from(number).wrapping_sub(1)).copied().ok_or(UNKNOWN)
        };
        let edge = match (record.u16(0), record.u32(8)) {
            (SCALAR, _) => {
                return Ok(match (record.u16(2), self.is_old) {
                    (13, true) | (15, false) => "half",
                    (14, true) | (16, false) => "float",
                    (13, false) => return Err("is of `half` or of `quarter`"),
                    (14, false) => return Err("is of `float` or of a `quarter`'s metadata"),
                    (number, _) => nth(&INTEGERS, number)?,
                }
                .into());
            }
            (VECTOR, alignment) => {
                let layout = nth(&LAYOUTS, record.u16(14))?;
                return Ok(format!("Vector<{}, {layout}, {alignment}>", inner()?));
            }
            (1, UNALIGNED) => "Input",
            (3, UNALIGNED) => "Output",
            (4, UNALIGNED) => self.fourth_kind.ok_or("is an `Output` or an `InOut`")?,
            (5, UNALIGNED) if !self.is_old => "InOut",
            _ => return Err(UNKNOWN),
        };
        Ok(format!("{edge}<{}>", inner()?))
    }

    fn declaration(&self, kind: u16, fields: &[Field]) -> Result<String, String> {
        let base = match kind {
            0 => "Vertex",
            1 => "SupervisorVertex",
            3 => "MultiVertex",
            _ => return Err("it is of a kind that ipujit does not know".into()),
        };
        let member = |Field { name, type_index, .. }: &Field| match self.spelt(*type_index, 0) {
            _ if !name.bytes().all(crate::cursor::is_word) => {
                Err("the name of a field is not an identifier".to_owned())
            }
            Ok(spelt) => Ok(format!("{spelt} {name}; ")),
            Err(doubt) => Err(format!("`{name}` {doubt}")),
        };
        let members = fields.iter().map(member).collect::<Result<String, _>>()?;
        Ok(format!("struct Class : {base} {{ {members}}};"))
    }
}

impl Reader<'_, '_> {
    pub(super) fn classes(&mut self, classes: Record<'_>, is_old: bool) -> Result<()> {
        // A file of plain functions may have none.
        if classes.pointers() == 0 || classes.record(0)?.pointers() == 0 {
            return Ok(());
        }
        let tables = classes.record(0)?;
        let (fields, vertices, types) =
            (tables.records(0)?, tables.records(1)?, tables.records(2)?);
        let (names, symbols) = (tables.get::<text_list::Reader<'_>>(3)?, classes.records(1)?);
        self.count(fields.len() + vertices.len() + types.len() + names.len() as usize)?;
        if symbols.len() != vertices.len() {
            return Err(damaged("its vertices and their symbols differ in number"));
        }
        let names = names.iter().map(|name| self.text(name?.as_bytes()));
        let names = names.collect::<Result<Vec<_>>>()?;

        let mut by_vertex: Vec<Vec<Field>> = (0..vertices.len()).map(|_| Vec::new()).collect();
        for field in fields {
            let (vertex, name) = (field.u32(0) as usize, field.u32(4) as usize);
            let (Some(siblings), Some(name)) = (by_vertex.get_mut(vertex), names.get(name)) else {
                return Err(damaged("a field has no vertex, or no name"));
            };
            self.budget.expand(name.len())?;
            let place = field.record(0)?;
            siblings.push(Field {
                offset: place.u32(4),
                name: name.clone(),
                type_index: place.u32(0),
            });
        }

        let (types, file) = (Types::new(types.collect(), is_old), Arc::<str>::from(&*self.name));
        for ((vertex, symbol), mut fields) in vertices.zip(symbols).zip(by_vertex) {
            fields.sort_by_key(|field| field.offset);
            let state = vertex.record(1)?;
            let class = CompiledClass {
                file: file.clone(),
                symbol: self.text(symbol.text(0)?)?,
                name: self.text(vertex.text(0)?)?,
                declaration: types.declaration(vertex.u16(0), &fields),
                offsets: fields.iter().map(|field| field.offset).collect(),
                size: state.u32(0),
                alignment: state.u32(4),
            };
            self.compiled.classes.push(class);
        }
        Ok(())
    }
}
