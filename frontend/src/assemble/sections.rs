//! Choosing a section, and making room in it.

use super::Unit;
use crate::cursor::Cursor;
use crate::object::{Contents, Object, Section, SectionId};
use crate::problem::{Result, bail, problem};
use ipujit_isa::Program;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A section's name and comdat group.
type Key = (Arc<str>, Option<Arc<str>>);

pub struct Sections {
    pub current: SectionId,
    previous: SectionId,
    /// What `.pushsection` saved.
    stack: Vec<(SectionId, SectionId)>,
    by_name: FxHashMap<Key, SectionId>,
}

impl Sections {
    /// Starts in `.text`.
    pub fn new(object: &mut Object) -> Sections {
        let (first, stack, by_name) = (SectionId(0), Vec::new(), FxHashMap::default());
        let mut sections = Sections { current: first, previous: first, stack, by_name };
        sections.enter(object, (".text".into(), None), Contents::Code);
        sections
    }

    fn enter(&mut self, object: &mut Object, key: Key, contents: Contents) {
        self.previous = self.current;
        self.current = *self.by_name.entry(key).or_insert_with_key(|(name, group)| {
            let (name, group) = (name.clone(), group.clone());
            let (bytes, code, code_fixups, data_fixups) = Default::default();
            object.sections.push(Section {
                name,
                contents,
                group,
                alignment: 1,
                padding_nops: 0,
                bytes,
                code,
                code_fixups,
                data_fixups,
            });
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

    pub(super) fn enter_section(
        &mut self,
        name: &str,
        flags: Option<&str>,
        group: Option<&str>,
    ) -> Result<()> {
        self.check_outside_bundle("a change of section")?;
        self.check_room()?;
        let key = (name.into(), group.map(Arc::from));
        self.sections.enter(&mut self.object, key, contents_of(name, flags));
        Ok(())
    }

    /// `.section name[, "flags"[, @type[, entry size][, group, comdat]...]]`.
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
        self.enter_section(name, flags, group)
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
