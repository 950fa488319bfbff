//! Gives each section its address.

use super::Linker;
use crate::object::{Section, SectionId};
use crate::problem::{Result, problem};
use ipujit_isa::memory_map::{BASE, END, INSTRUCTION, INTERLEAVED, SIZE, Segments};
use std::ops::Range;

/// The bytes of memory that an IPU can execute.
const EXECUTABLE: u32 = INTERLEAVED - BASE;

pub struct Layout {
    /// By object and section. A section that is left out has none.
    addresses: Vec<Vec<Option<u32>>>,
    pub segments: Segments,
    /// The bytes from `BASE` to the end of the last section.
    pub size: usize,
}

/// Each section of the program with its object, in the order of their addresses within the code,
/// or within the data.
fn kept(linker: &Linker, has_code: bool) -> impl Iterator<Item = (usize, SectionId, &Section)> {
    linker.objects.iter().enumerate().flat_map(move |(index, object)| {
        let sections = (0..).map(SectionId).zip(&object.sections);
        sections
            .filter(move |&(id, section)| linker.keeps(index, id) && section.is_code() == has_code)
            .map(move |(id, section)| (index, id, section))
    })
}

impl Layout {
    pub fn new(linker: &Linker) -> Result<Layout> {
        let blank = linker.objects.iter().map(|object| vec![None; object.sections.len()]);
        let mut addresses: Vec<_> = blank.collect();
        let mut place = |start: u64, has_code| {
            let mut end = start;
            for (object, id, section) in kept(linker, has_code) {
                let start = end.next_multiple_of(section.alignment.into());
                addresses[object][id.0 as usize] = Some(start as u32);
                if section.size() > 0 {
                    // The gap makes code that runs off the end of its section fault.
                    let gap = if has_code { INSTRUCTION } else { 0 };
                    end = start + u64::from(section.size() + gap);
                }
            }
            end
        };
        let bank_conflicts = linker.bank_conflicts;
        let code_end = place(BASE.into(), true);
        let beyond = code_end.saturating_sub(END.into());
        let segments = Segments { code_end: (code_end - beyond) as u32, bank_conflicts };
        let size = place(u64::from(segments.stacks().end) + beyond, false) - u64::from(BASE);
        if size > SIZE.into() {
            return Err(problem!(
                "the program and its stacks take {size} bytes, and at most {SIZE} fit a tile"
            )
            .help("assemble fewer sources at a time"));
        }
        if bank_conflicts {
            kept(linker, true).try_for_each(|(_, _, section)| check_executable(section))?;
        }
        Ok(Layout { addresses, segments, size: size as usize })
    }

    pub fn address(&self, object: usize, section: SectionId) -> Option<u32> {
        self.addresses[object][section.0 as usize]
    }

    /// Each section of the program with its object and its addresses, lowest first.
    pub fn sections<'a>(
        &'a self,
        linker: &'a Linker,
    ) -> impl Iterator<Item = (usize, &'a Section, Range<u32>)> {
        let all = kept(linker, true).chain(kept(linker, false));
        all.filter(|(_, _, section)| section.size() > 0).filter_map(|(object, id, section)| {
            let start = self.address(object, id)?;
            Some((object, section, start..start + section.size()))
        })
    }
}

/// Refuses code that would lie in interleaved memory even if its section came first. Any other
/// that lies there does so only because unused sections are not dropped, and so is allowed to run.
fn check_executable(section: &Section) -> Result<()> {
    let Some(code) = section.code.iter().find(|code| code.offset + code.bundle.size() > EXECUTABLE)
    else {
        return Ok(());
    };
    Err(problem!(
        "the section `{}` outgrows the {EXECUTABLE} bytes that an IPU can execute",
        section.name
    )
    .at(code.origins[0]))
}
