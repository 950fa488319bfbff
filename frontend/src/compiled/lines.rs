//! Reads the line tables of DWARF.
//!
//! They change no result, so a table that cannot be read is passed over.

use super::Reader;
use crate::object::{Contents, Definition, Object, SectionId, Value};
use crate::problem::Result;
use crate::source_map::{CallId, FileId};
use gimli::{AttributeValue, DebugLine, DebugLineOffset, EndianSlice, LittleEndian};
use ipujit_isa::memory_map::{BASE, INSTRUCTION};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

const TABLES: &str = ".debug_line";
const STRINGS: [&str; 2] = [".debug_line_str", ".debug_str"];

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Header<'a> = gimli::LineProgramHeader<Bytes<'a>>;

/// Whether a section is one of those that lines are read from.
pub fn is_needed(section: &str) -> bool {
    section == TABLES || STRINGS.contains(&section)
}

/// A file that code was compiled from.
pub struct Source {
    /// Without its folder.
    pub name: String,
    /// Its text, if that is at hand.
    text: Option<FileId>,
}

pub struct Lines {
    /// The address of each section: its own in an image, and otherwise one that stands in.
    starts: Vec<u32>,
    /// The file and line that apply from an address on.
    rows: BTreeMap<u32, Option<(Rc<Source>, u32)>>,
}

impl Lines {
    pub fn at(&self, section: SectionId, offset: u32) -> Option<&(Rc<Source>, u32)> {
        let address = self.starts[section.0 as usize] + offset;
        self.rows.range(..=address).next_back()?.1.as_ref()
    }
}

/// Where each section is taken to be, and where the last ends. Those that are not loaded are at 0,
/// so that a relocation against one gives an offset in it.
fn addresses(object: &Object) -> (Vec<u32>, u32) {
    let mut end = BASE;
    let starts = object.sections.iter().map(|section| {
        if section.contents == Contents::Unloaded {
            return 0;
        }
        let start = section.address.unwrap_or(end.next_multiple_of(INSTRUCTION));
        end = end.max(start + section.size());
        start
    });
    (starts.collect(), end)
}

/// Takes the bytes out of a section of debug information, and relocates them.
fn relocated(object: &mut Object, id: SectionId, starts: &[u32]) -> Vec<u8> {
    let mut bytes = std::mem::take(&mut object[id].bytes);
    for relocation in std::mem::take(&mut object[id].relocations) {
        if let Value::Offset(symbol, addend) = relocation.value
            && let Some(Definition::Label { section, offset, .. }) = object[symbol].definition
        {
            let value = i64::from(starts[section.0 as usize]) + i64::from(offset) + addend;
            let _ = relocation.kind.apply(&mut bytes[relocation.offset as usize..], value);
        }
    }
    bytes
}

impl Reader<'_, '_> {
    /// Takes the debug information out of an object.
    pub(super) fn lines(&mut self, object: &mut Object) -> Result<Lines> {
        let (starts, end) = addresses(object);
        let (mut tables, mut strings) = (Vec::new(), [Vec::new(), Vec::new()]);
        for id in (0..object.sections.len() as u32).map(SectionId) {
            if object[id].contents == Contents::Unloaded && is_needed(&object[id].name) {
                let bytes = relocated(object, id, &starts);
                match STRINGS.iter().position(|&name| *name == *object[id].name) {
                    Some(index) => strings[index] = bytes,
                    None => tables.push(bytes),
                }
            }
        }
        let mut lines = Lines { starts, rows: BTreeMap::new() };
        for table in &tables {
            let (table, mut offset) = (DebugLine::new(table, LittleEndian), 0);
            while let Ok(program) = table.program(DebugLineOffset(offset), 4, None, None) {
                let header = program.header();
                offset += header.unit_length() + usize::from(header.format().initial_length_size());
                let (mut rows, mut sources) = (program.rows(), FxHashMap::default());
                while let Ok(Some((header, row))) = rows.next_row() {
                    let is_code =
                        |at: &u32| (BASE..=end).contains(at) && at.is_multiple_of(INSTRUCTION);
                    let Some(address) = u32::try_from(row.address()).ok().filter(is_code) else {
                        continue;
                    };
                    if row.end_sequence() {
                        lines.rows.entry(address).or_insert(None);
                        continue;
                    }
                    let index = row.file_index();
                    if header.file(index).is_some() && !sources.contains_key(&index) {
                        sources.insert(index, self.source(header, index, &strings)?);
                    }
                    let line = row.line().and_then(|line| u32::try_from(line.get()).ok());
                    lines.rows.insert(address, sources.get(&index).cloned().zip(line));
                }
            }
        }
        Ok(lines)
    }

    /// Looks for a table's file where it was compiled, and then beside the object.
    fn source(
        &mut self,
        header: &Header<'_>,
        index: u64,
        strings: &[Vec<u8>; 2],
    ) -> Result<Rc<Source>> {
        let mut path = PathBuf::new();
        let file = header.file(index);
        let folder = file.and_then(|file| file.directory(header));
        for part in [
            header.directory(0).filter(|_| file.is_some_and(|it| it.directory_index() > 0)),
            folder,
            file.map(|file| file.path_name()),
        ] {
            let rest = match part {
                Some(AttributeValue::String(text)) => Some(text.slice()),
                Some(AttributeValue::DebugLineStrRef(offset)) => strings[0].get(offset.0..),
                Some(AttributeValue::DebugStrRef(offset)) => strings[1].get(offset.0..),
                _ => None,
            };
            let bytes = rest.and_then(|rest| rest.split(|&byte| byte == 0).next());
            path.push(&*self.text(bytes.unwrap_or_default())?);
        }
        let name = path.file_name().unwrap_or_default().display().to_string();
        let beside = Path::new(&self.name).with_file_name(&name);
        self.budget.search()?;
        let before = self.files.bytes_read;
        let text = [path, beside].into_iter().find_map(|path| self.files.quoted(self.map, path));
        self.budget.expand(self.files.bytes_read - before)?;
        Ok(Rc::new(Source { name, text }))
    }

    /// A line of source as the origin of what was compiled from it, if its text is at hand.
    pub(super) fn compiled_from(&mut self, source: &Source, line: u32) -> Option<CallId> {
        let file = source.text.filter(|&file| self.map.has_line(file, line))?;
        let line = self.map.add_line(file, line, None);
        Some(self.map.add_call(None, line.into()))
    }
}
