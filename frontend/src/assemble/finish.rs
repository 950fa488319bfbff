//! What has to wait for the end of a source.

use super::Unit;
use super::sections::Words;
use crate::object::{Code, Contents, SectionId, Terms, Value};
use crate::problem::Result;
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{Bundle, Flow};

impl Unit<'_, '_> {
    pub(super) fn finish_sections(&mut self) -> Result<()> {
        for id in (0..self.object.sections.len() as u32).map(SectionId) {
            self.fill_in(id)?;
            let draft = std::mem::take(&mut self.sections.drafts[id.0 as usize]);
            let section = &self.object[id];
            if section.contents != Contents::Code || section.size() == 0 {
                continue;
            }
            if draft.has_instructions || self.starts_with_a_routine(id) {
                self.decode_words(id, &draft.words);
            } else {
                // A table could not be read from a bank that holds code.
                let section = &mut self.object[id];
                (section.contents, section.code) = (Contents::Data, Vec::new());
            }
        }
        Ok(())
    }

    /// Writes each value that only had to wait for a later line, and leaves the rest to the linker.
    fn fill_in(&mut self, id: SectionId) -> Result<()> {
        for mut relocation in std::mem::take(&mut self.object[id].relocations) {
            let at = |problem: Box<crate::problem::Problem>| problem.at(relocation.origin);
            match self.object.simplify(relocation.value, &mut Terms::default()).map_err(at)? {
                Value::Number(number) => {
                    let bytes = &mut self.object[id].bytes[relocation.offset as usize..];
                    relocation.kind.apply(bytes, number).map_err(at)?;
                }
                value => {
                    relocation.value = value;
                    self.object[id].relocations.push(relocation);
                }
            }
        }
        Ok(())
    }

    fn bundle_at(&self, id: SectionId, offset: u32) -> Option<Bundle> {
        Bundle::decode(self.arch, self.object[id].bytes.get(offset as usize..)?).ok()
    }

    /// Whether a section's first words are instructions, as far as a jump or an exit.
    fn starts_with_a_routine(&self, id: SectionId) -> bool {
        let mut offset = 0;
        while let Some(bundle) = self.bundle_at(id, offset) {
            if matches!(bundle.effects(offset).flow, Flow::Jump(_) | Flow::Indirect | Flow::Exit) {
                return true;
            }
            offset += bundle.size();
        }
        false
    }

    /// Gives their lines to the instructions that were written as numbers.
    fn decode_words(&mut self, id: SectionId, runs: &[Words]) {
        let (mut decoded, mut offset) = (Vec::new(), 0);
        let section = &self.object[id];
        let is_relocated =
            |offset| section.relocations.binary_search_by_key(&offset, |it| it.offset).is_ok();
        for &Words { ref offsets, origin, role } in runs {
            offset = offset.max(offsets.start.next_multiple_of(INSTRUCTION));
            while offset < offsets.end {
                let bundle = self.bundle_at(id, offset).filter(|bundle| {
                    let last = offset + bundle.size() - INSTRUCTION;
                    !is_relocated(offset) && !is_relocated(last) && section.code_at(last).is_none()
                });
                decoded.extend(
                    bundle.map(|bundle| Code::new(offset, &bundle, [origin; 2], Some(role))),
                );
                offset += bundle.map_or(INSTRUCTION, |bundle| bundle.size());
            }
        }
        let section = &mut self.object[id];
        section.alignment = section.alignment.max(INSTRUCTION);
        if !decoded.is_empty() {
            section.code.append(&mut decoded);
            section.code.sort_by_key(|code| code.offset);
        }
    }
}
