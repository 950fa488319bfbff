//! Choosing a section, and making room in it.

use super::{Purpose, Unit};
use crate::cursor::Cursor;
use crate::object::{Contents, Definition, Object, Section, SectionId};
use crate::problem::{Result, bail, problem};
use crate::source_map::Origin;
use ipujit_isa::{Program, Role};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// A section's name, its comdat group, and the section that it describes.
type Key = (Arc<str>, Option<Arc<str>>, Option<SectionId>);

/// What `.section` may say after the name.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a> {
    flags: Option<&'a str>,
    group: Option<&'a str>,
    describes: Option<SectionId>,
}

/// What is noted about a section until the source ends.
#[derive(Default)]
pub struct Draft {
    /// Padding does not count.
    pub has_instructions: bool,
    pub words: Vec<Words>,
}

/// Data in a section for code, which may be instructions.
pub struct Words {
    pub offsets: Range<u32>,
    pub origin: Origin,
    pub role: Role,
}

pub struct Sections {
    pub current: SectionId,
    previous: SectionId,
    /// What `.pushsection` saved.
    stack: Vec<(SectionId, SectionId)>,
    by_name: FxHashMap<Key, SectionId>,
    /// One for each section.
    pub drafts: Vec<Draft>,
}

impl Sections {
    /// Starts in `.text`.
    pub fn new(object: &mut Object) -> Sections {
        let mut sections = Sections {
            current: SectionId(0),
            previous: SectionId(0),
            stack: Vec::new(),
            by_name: FxHashMap::default(),
            drafts: Vec::new(),
        };
        sections.enter(object, ".text", Attributes::default());
        sections
    }

    fn enter(&mut self, object: &mut Object, name: &str, attributes: Attributes<'_>) {
        let Attributes { flags, group, describes } = attributes;
        self.previous = self.current;
        let key = (name.into(), group.map(Arc::from), describes);
        self.current = *self.by_name.entry(key).or_insert_with_key(|(name, group, _)| {
            let is_writable = [".data", ".bss"].iter().any(|family| name.starts_with(family))
                || flags.is_some_and(|flags| flags.contains('w'));
            let section = Section::new(name.clone(), contents_of(name, flags));
            object.sections.push(Section {
                group: group.clone(),
                describes,
                is_writable,
                ..section
            });
            self.drafts.push(Draft::default());
            SectionId(object.sections.len() as u32 - 1)
        });
    }
}

fn contents_of(name: &str, flags: Option<&str>) -> Contents {
    let is = |family: &&str| name.starts_with(family);
    match flags {
        _ if is(&".text") => Contents::Code,
        _ if [".data", ".rodata", ".bss"].iter().any(is) => Contents::Data,
        Some(flags) if flags.contains('x') => Contents::Code,
        Some(flags) if !flags.contains('a') => Contents::Unloaded,
        None if [".debug", ".note", ".comment", ".stack_size"].iter().any(is) => Contents::Unloaded,
        _ => Contents::Data,
    }
}

/// Reads one field of `.section`, and the comma after it.
fn field<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str> {
    let field = match cursor.peek() {
        Some(b'"') => cursor.quoted()?,
        _ => cursor.take_while(|byte| byte != b',').trim_ascii_end(),
    };
    if !cursor.is_empty() {
        cursor.expect(",")?;
    }
    Ok(field)
}

impl Unit<'_, '_> {
    pub(super) fn section(&mut self) -> &mut Section {
        &mut self.object[self.sections.current]
    }

    pub(super) fn draft(&mut self) -> &mut Draft {
        &mut self.sections.drafts[self.sections.current.0 as usize]
    }

    /// Whether the data of the current section is of any use. Debug information is not, since it
    /// is incomplete without the lines that `.loc` gives.
    pub(super) fn keeps_data(&self) -> bool {
        let section = &self.object[self.sections.current];
        section.contents != Contents::Unloaded
            || self.purpose == Purpose::Save && !section.name.starts_with(".debug")
    }

    pub(super) fn enter_section(&mut self, name: &str, attributes: Attributes<'_>) -> Result<()> {
        self.check_outside_bundle("a change of section")?;
        self.check_room()?;
        self.sections.enter(&mut self.object, name, attributes);
        Ok(())
    }

    /// The section of this name, or else the one that a label of this name is in.
    fn section_named(&self, name: &str, group: Option<&str>) -> Option<SectionId> {
        let key = (name.into(), group.map(Arc::from), None);
        self.sections.by_name.get(&key).copied().or_else(|| {
            match self.object[self.defined(name)?].definition? {
                Definition::Label { section, .. } => Some(section),
                Definition::Equate(_) => None,
            }
        })
    }

    /// `.section name[, "flags"[, @type[, entry size][, group, comdat][, described section]]]`.
    pub(super) fn named_section(&mut self, mut cursor: Cursor<'_>) -> Result<()> {
        if cursor.is_empty() {
            return Err(cursor.expected("a section's name"));
        }
        let name = field(&mut cursor)?;
        if !matches!(cursor.peek(), None | Some(b'"')) {
            let problem = cursor.expected("flags in quotes, such as \"ax\"");
            return Err(match cursor.rest() {
                "FUNCTION_IS_WORKER" => problem.help("#include \"poplar/StackSizeDefs.hpp\""),
                _ => problem,
            });
        }
        let flags = (!cursor.is_empty()).then(|| field(&mut cursor)).transpose()?;
        let (mut group, mut last) = (None, "");
        while !cursor.is_empty() {
            let next = field(&mut cursor)?;
            group = group.or((next == "comdat").then_some(last));
            last = next;
        }
        let is_note = flags.is_some_and(|flags| flags.contains('o'));
        let describes = is_note.then(|| self.section_named(last, group)).flatten();
        self.enter_section(name, Attributes { flags, group, describes })
    }

    pub(super) fn push_section(&mut self) {
        self.sections.stack.push((self.sections.current, self.sections.previous));
    }

    pub(super) fn pop_section(&mut self) -> Result<()> {
        let saved = self.sections.stack.pop();
        self.resume(saved.ok_or_else(|| problem!("`.popsection` has no `.pushsection`"))?)
    }

    pub(super) fn previous_section(&mut self) -> Result<()> {
        self.resume((self.sections.previous, self.sections.current))
    }

    fn resume(&mut self, sections: (SectionId, SectionId)) -> Result<()> {
        (self.sections.current, self.sections.previous) = sections;
        self.check_outside_bundle("a change of section")
    }

    /// Adds zero bytes to the current section, and returns them.
    pub(super) fn reserve(&mut self, length: usize) -> Result<&mut [u8]> {
        self.check_outside_bundle("data or padding")?;
        let section = &mut self.object[self.sections.current];
        let (start, limit) = (section.bytes.len(), Program::MAX_SIZE as usize);
        if length > limit - start {
            bail!("the section `{}` outgrows the {limit} bytes that fit a tile", section.name);
        }
        self.budget.emit(length)?;
        section.bytes.resize(start + length, 0);
        Ok(&mut section.bytes[start..])
    }
}
