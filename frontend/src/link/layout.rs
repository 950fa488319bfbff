//! Gives each section its address.

use super::Linker;
use crate::object::{Contents, Section, SectionId};
use crate::problem::{Result, bail, problem};
use ipujit_isa::memory_map::{BANK, BASE, END, INSTRUCTION, INTERLEAVED, SIZE, Segments};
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

/// Each section of the program, with its object.
fn kept(linker: &Linker) -> impl Iterator<Item = (usize, SectionId, &Section)> {
    linker.objects.iter().enumerate().flat_map(move |(index, object)| {
        let sections = (0..).map(SectionId).zip(&object.sections);
        sections
            .filter(move |&(id, _)| linker.keeps(index, id))
            .map(move |(id, it)| (index, id, it))
    })
}

/// The addresses of the sections of linked images, in order.
fn pinned(linker: &Linker) -> Result<Vec<(Range<u32>, &Section)>> {
    let with_range =
        |(_, _, section): (_, _, &Section)| section.address.map(|at| at..at + section.size());
    let mut all: Vec<_> = kept(linker).filter_map(|it| Some((with_range(it)?, it.2))).collect();
    all.sort_by_key(|(range, _)| range.start);
    for [(first, lower), (second, upper)] in all.array_windows() {
        if first.end > second.start {
            bail!(
                "the linked sections `{}` and `{}` overlap at {:#x}",
                lower.name,
                upper.name,
                second.start
            );
        }
    }
    Ok(all)
}

impl Layout {
    pub fn new(linker: &Linker) -> Result<Layout> {
        let given =
            linker.objects.iter().map(|it| it.sections.iter().map(|it| it.address).collect());
        let mut addresses: Vec<Vec<_>> = given.collect();
        let mut place = |start: u64, contents| {
            let mut end = start;
            for (object, id, section) in kept(linker) {
                if section.contents != contents || section.address.is_some() {
                    continue;
                }
                let start = end.next_multiple_of(section.alignment.into());
                addresses[object][id.0 as usize] = Some(start as u32);
                if section.size() > 0 {
                    // The gap makes code that runs off the end of its section fault.
                    let gap = if contents == Contents::Code { INSTRUCTION } else { 0 };
                    end = start + u64::from(section.size() + gap);
                }
            }
            end
        };
        let bank_conflicts = linker.bank_conflicts;
        let mut place_code = |start: u32| {
            let code_end = place(start.into(), Contents::Code);
            let beyond = code_end.saturating_sub(END.into());
            (Segments { code_end: (code_end - beyond) as u32, bank_conflicts }, beyond)
        };
        // Other code and the stacks go in the first gap after an image's code that has room.
        let pinned = pinned(linker)?;
        let last_code = pinned.iter().rposition(|(_, section)| section.contents == Contents::Code);
        let (mut segments, mut beyond) = place_code(last_code.map_or(BASE, |at| pinned[at].0.end));
        let mut start = BASE;
        for (range, _) in &pinned[last_code.map_or(0, |at| at + 1)..] {
            if range.end > start && range.start < segments.stacks().end {
                start = range.end.next_multiple_of(BANK);
                (segments, beyond) = place_code(start);
            }
        }
        let data_start =
            pinned.last().map_or(BASE, |(range, _)| range.end).max(segments.stacks().end);
        let size = place(u64::from(data_start) + beyond, Contents::Data) - u64::from(BASE);
        if size > SIZE.into() {
            return Err(problem!(
                "the program and its stacks take {size} bytes, and at most {SIZE} fit a tile"
            )
            .help("assemble fewer sources at a time"));
        }
        if bank_conflicts {
            kept(linker).try_for_each(|(_, _, section)| check_executable(section))?;
        }
        Ok(Layout { addresses, segments, size: size as usize })
    }

    pub fn address(&self, object: usize, section: SectionId) -> Option<u32> {
        self.addresses[object][section.0 as usize]
    }

    /// Each section of the program with its object and its addresses, lowest first.
    pub fn sections<'a>(&self, linker: &'a Linker) -> Vec<(usize, &'a Section, Range<u32>)> {
        let filled = kept(linker).filter(|(_, _, section)| section.size() > 0);
        let placed = filled.filter_map(|(object, id, section)| {
            let start = self.address(object, id)?;
            Some((object, section, start..start + section.size()))
        });
        let mut sections: Vec<_> = placed.collect();
        sections.sort_by_key(|(_, _, range)| range.start);
        sections
    }
}

/// Refuses code that would lie in interleaved memory even if its section came first. Any other
/// that lies there does so only because unused sections are not dropped, and so is allowed to run.
fn check_executable(section: &Section) -> Result<()> {
    let Some(code) = section
        .code
        .iter()
        .rev()
        .take_while(|code| code.offset + u32::from(code.size) > EXECUTABLE)
        .last()
    else {
        return Ok(());
    };
    Err(problem!(
        "the section `{}` outgrows the {EXECUTABLE} bytes that an IPU can execute",
        section.name
    )
    .at(code.origins[0]))
}
