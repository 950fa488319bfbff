//! Gives an object the source that it lacks: its disassembly.
//!
//! Each bundle, label and relocation then has a line, as it would if it had been assembled.

use super::Reader;
use super::lines::Lines;
use super::roles::Roles;
use crate::diagnostic::printable;
use crate::object::{Binding, Code, Contents, Definition, Object, SectionId, SymbolId, Value};
use crate::problem::Result;
use crate::relocation::Relocation;
use crate::source_map::{FileId, Origin};
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{Bundle, Instruction, Operand};

/// What parts a bundle from the comment that says where it is.
pub const PLACE: &str = " // ";
const PLACE_COLUMN: usize = 44;

/// The offset of each named label of a section, in order. Globals come last among equals.
type Labels = Vec<(u32, SymbolId)>;

struct Listing {
    file: FileId,
    text: String,
    lines: u32,
}

struct Names<'a> {
    object: &'a Object,
    labels: &'a [Labels],
}

fn with_offset(name: &str, offset: i64) -> String {
    match offset {
        0 => name.into(),
        ..0 => format!("{name}-{:#x}", offset.unsigned_abs()),
        _ => format!("{name}+{offset:#x}"),
    }
}

impl Names<'_> {
    /// A place, by the last label before it.
    fn place(&self, section: SectionId, offset: i64) -> String {
        let labels = &self.labels[section.0 as usize];
        let before = labels[..labels.partition_point(|label| i64::from(label.0) <= offset)].last();
        match before.and_then(|&(at, id)| Some((at, self.object[id].name.as_ref()?))) {
            Some((at, name)) => with_offset(name, offset - i64::from(at)),
            None => with_offset(&self.object[section].name, offset),
        }
    }

    fn target(&self, relocation: &Relocation) -> String {
        let Value::Offset(id, addend) = relocation.value else { return String::new() };
        match (&self.object[id].name, self.object[id].definition) {
            (Some(name), _) => with_offset(name, addend),
            (_, Some(Definition::Label { section, offset, .. })) => {
                self.place(section, i64::from(offset) + addend)
            }
            _ => addend.to_string(),
        }
    }

    /// An instruction, with the target of its relocation in place of its last immediate.
    fn instruction(&self, instruction: &Instruction, relocation: Option<&Relocation>) -> String {
        let text = instruction.to_string();
        let immediates =
            instruction.operands().enumerate().filter(|it| matches!(it.1, Operand::Immediate(_)));
        let (Some(relocation), Some((index, _)), Some((mnemonic, operands))) =
            (relocation, immediates.last(), text.split_once(' '))
        else {
            return text;
        };
        let target = self.target(relocation);
        let operands = operands
            .split(", ")
            .enumerate()
            .map(|(at, own)| if at == index { &target } else { own });
        format!("{mnemonic} {}", operands.collect::<Vec<_>>().join(", "))
    }

    fn bundle(&self, bundle: &Bundle, offset: u32, relocations: &[Relocation]) -> String {
        let halves = bundle.instructions().zip([offset, offset + INSTRUCTION]).map(|(half, at)| {
            self.instruction(half, relocations.iter().find(|relocation| relocation.offset == at))
        });
        match &halves.collect::<Vec<_>>()[..] {
            [main, aux] => format!("{{ {main}; {aux} }}"),
            solo => solo.concat(),
        }
    }
}

fn labels(object: &Object) -> Vec<Labels> {
    let mut all = vec![Labels::new(); object.sections.len()];
    for (id, symbol) in (0..).map(SymbolId).zip(&object.symbols) {
        if let (Some(_), Some(Definition::Label { section, offset, .. })) =
            (&symbol.name, symbol.definition)
        {
            all[section.0 as usize].push((offset, id));
        }
    }
    for labels in &mut all {
        labels.sort_by_key(|&(offset, id)| (offset, object[id].binding != Binding::Local));
    }
    all
}

impl Reader<'_, '_> {
    /// The first line of `file` is the heading, which already stands for the whole object.
    pub(super) fn disassemble(
        &mut self,
        object: &mut Object,
        lines: &Lines,
        file: FileId,
    ) -> Result<()> {
        let roles = Roles::take(object);
        let text = format!("// {}\n", printable(&self.name).replace('\n', " "));
        let (mut listing, labels) = (Listing { file, text, lines: 1 }, labels(object));
        for id in (0..object.sections.len() as u32).map(SectionId) {
            if object[id].contents != Contents::Unloaded && object[id].size() > 0 {
                self.line(&mut listing, &format!(".section {}", object[id].name))?;
                self.section(object, id, &labels, lines, &roles, &mut listing)?;
            }
        }
        self.map.set_text(file, listing.text);
        Ok(())
    }

    /// Of data, only the labels and the relocations are listed.
    fn section(
        &mut self,
        object: &mut Object,
        id: SectionId,
        labels: &[Labels],
        lines: &Lines,
        roles: &Roles,
        listing: &mut Listing,
    ) -> Result<()> {
        let mut relocations = std::mem::take(&mut object[id].relocations);
        relocations.sort_by_key(|relocation| relocation.offset);
        let (mut unlisted, mut later_labels) =
            (&mut relocations[..], labels[id.0 as usize].iter().peekable());
        let mut offset = 0;
        while offset < object[id].size() {
            let before = |end| unlisted.partition_point(|relocation| relocation.offset < end);
            let bytes = &object[id].bytes[offset as usize..];
            let is_code = object[id].contents == Contents::Code;
            let bundle =
                is_code.then(|| Bundle::decode(self.arch, bytes).ok()).flatten().filter(|bundle| {
                    !unlisted[..before(offset + bundle.size())]
                        .iter()
                        .any(|it| it.kind.fills_a_word())
                });
            let end = offset + bundle.map_or(INSTRUCTION, |bundle| bundle.size());
            let count = before(end);
            let (here, rest) = unlisted.split_at_mut(count);
            unlisted = rest;
            while let Some(&(_, label)) = later_labels.next_if(|label| label.0 < end) {
                let text = format!("{}:", object[label].name.as_deref().unwrap_or_default());
                object[label].origin = self.line(listing, &text)?;
            }
            let names = Names { object, labels };
            if let Some(bundle) = bundle {
                let (text, place) =
                    (names.bundle(&bundle, offset, here), names.place(id, offset.into()));
                let source = lines.at(id, offset);
                let at = source.map(|(source, line)| format!(" {}:{line}", source.name));
                let text =
                    format!("  {text:PLACE_COLUMN$}{PLACE}{place}{}", at.unwrap_or_default());
                let call = source.and_then(|(source, line)| self.compiled_from(source, *line));
                let origin = Origin { call, ..self.line(listing, &text)? };
                here.iter_mut().for_each(|relocation| relocation.origin = origin);
                for (half, at) in bundle.instructions().zip([offset, offset + INSTRUCTION]) {
                    for relocation in here.iter_mut().filter(|it| it.offset == at) {
                        relocation.kind = relocation.kind.within(half);
                    }
                }
                let role = roles.at(id, offset);
                object[id].code.push(Code::new(offset, &bundle, [origin; 2], role));
            } else {
                for relocation in here {
                    let directive = match relocation.kind.size() {
                        1 => ".byte".into(),
                        size => format!(".{size}byte"),
                    };
                    relocation.origin =
                        self.line(listing, &format!("  {directive} {}", names.target(relocation)))?;
                }
            }
            offset = end;
        }
        object[id].relocations = relocations;
        Ok(())
    }

    fn line(&mut self, listing: &mut Listing, text: &str) -> Result<Origin> {
        self.budget.expand(text.len())?;
        listing.text.extend(text.chars().map(|it| if it.is_control() { ' ' } else { it }));
        listing.text.push('\n');
        listing.lines += 1;
        Ok(self.map.add_line(listing.file, listing.lines, None).into())
    }
}
