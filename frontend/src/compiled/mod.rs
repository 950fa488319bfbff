//! Files of machine code: ELF objects, linked images, archives, and Poplar's graph programs.

mod classes;
mod disassemble;
mod elf;
mod gp;
mod lines;
mod roles;
mod write;

pub use classes::CompiledClass;
pub use disassemble::PLACE;
pub use write::write_elf;

use crate::files::Files;
use crate::limits::{Budget, OBJECT_ENTRIES};
use crate::object::Object;
use crate::problem::{Problem, Result, bail, problem};
use crate::source_map::{FileId, SourceMap};
use ipujit_isa::Arch;
use object::archive::{MAGIC, THIN_MAGIC};
use object::elf::ELFMAG;
use object::read::archive::ArchiveFile;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

/// The `e_machine` of an IPU.
const MACHINE: u16 = 248;

/// The low byte of `e_flags`.
fn arch_flags(arch: Arch) -> u8 {
    if arch == Arch::Ipu21 { 0x21 } else { 2 }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    Archive,
    GraphProgram,
}

impl Format {
    /// The format of a file, unless it is none of these.
    pub fn of(name: &str, bytes: &[u8]) -> Option<Format> {
        let is_named_gp =
            || Path::new(name).extension().is_some_and(|it| it.eq_ignore_ascii_case("gp"));
        if bytes.starts_with(&ELFMAG) {
            Some(Format::Elf)
        } else if bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC) {
            Some(Format::Archive)
        } else {
            // A graph program has no magic number.
            (is_named_gp() || bytes.contains(&0) && gp::has_targets(bytes))
                .then_some(Format::GraphProgram)
        }
    }
}

/// What one source holds.
#[derive(Default)]
pub struct Compiled {
    pub objects: Vec<Object>,
    /// Whether each object is linked only if it is needed.
    pub is_archive: bool,
    pub classes: Vec<CompiledClass>,
    /// The disassembly of each object.
    pub listings: Vec<FileId>,
}

pub struct Reader<'a, 'f> {
    arch: Arch,
    files: &'a mut Files<'f>,
    map: &'a mut SourceMap,
    budget: &'a mut Budget,
    file: FileId,
    /// Of the file, or of the object within it, that is being read.
    name: String,
    /// The sections, symbols and other entries of tables that have been read.
    entries: usize,
    compiled: Compiled,
}

pub fn read(
    arch: Arch,
    (file, format, bytes): (FileId, Format, &[u8]),
    files: &mut Files<'_>,
    map: &mut SourceMap,
    budget: &mut Budget,
) -> Result<Compiled> {
    let (name, compiled) = (map.name(file).to_owned(), Compiled::default());
    let mut reader = Reader { arch, files, map, budget, file, name, entries: 0, compiled };
    let outcome = match format {
        Format::Elf => reader.object(bytes),
        Format::Archive => reader.archive(bytes),
        Format::GraphProgram => reader.graph_program(bytes),
    };
    match outcome {
        Ok(()) => Ok(reader.compiled),
        Err(mut problem) => {
            problem.message = format!("cannot load `{}`: {}", reader.name, problem.message);
            Err(problem)
        }
    }
}

fn damaged(why: impl Display) -> Box<Problem> {
    problem!("the file is damaged ({why})")
}

impl From<object::Error> for Box<Problem> {
    fn from(error: object::Error) -> Box<Problem> {
        damaged(error)
    }
}

impl From<capnp::Error> for Box<Problem> {
    fn from(error: capnp::Error) -> Box<Problem> {
        damaged(error)
    }
}

impl Reader<'_, '_> {
    fn object(&mut self, bytes: &[u8]) -> Result<()> {
        self.budget.expand(self.name.len())?;
        let is_whole = self.name == self.map.name(self.file);
        let listing = if is_whole { self.file } else { self.map.add_listing(self.name.clone()) };
        let heading = self.map.add_line(listing, 1, None);
        let mut object = self.elf(bytes, heading.into())?;
        let lines = self.lines(&mut object)?;
        self.disassemble(&mut object, &lines, listing)?;
        self.compiled.objects.push(object);
        self.compiled.listings.push(listing);
        Ok(())
    }

    fn archive(&mut self, bytes: &[u8]) -> Result<()> {
        let (archive, outer) = (ArchiveFile::parse(bytes)?, self.name.clone());
        if archive.is_thin() {
            return Err(problem!("a thin archive holds only the names of its members")
                .help("pass the members themselves"));
        }
        // Only its index shows that an archive has lost whole members.
        for symbol in archive.symbols()?.into_iter().flatten() {
            if symbol?.offset().0 >= bytes.len() as u64 {
                return Err(damaged("it ends before a member that its index names"));
            }
        }
        self.compiled.is_archive = true;
        for member in archive.members() {
            let member = member?;
            self.name = format!("{outer}({})", self.text(member.name())?);
            self.object(member.data(bytes)?)?;
            self.name.clone_from(&outer);
        }
        Ok(())
    }

    /// Pays for the entries of a table, before anything is made of them.
    fn count(&mut self, entries: usize) -> Result<()> {
        self.entries += entries;
        if self.entries > OBJECT_ENTRIES {
            bail!("it has more than {OBJECT_ENTRIES} symbols, sections and relocations");
        }
        Ok(())
    }

    /// Pays for a name, since any number of entries may share one long string.
    fn text(&mut self, bytes: &[u8]) -> Result<Arc<str>> {
        self.budget.expand(bytes.len())?;
        Ok(String::from_utf8_lossy(bytes).into())
    }
}
