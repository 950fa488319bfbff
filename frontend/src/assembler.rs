//! What to assemble, and the way from there to a program.

use crate::assemble::{Purpose, assemble};
use crate::compiled::{self, Compiled, write_elf};
use crate::files::{File, Files, Root, SavedFile, sources_in};
use crate::limits::Budget;
use crate::link::Linker;
use crate::preprocess::{Preprocessed, Preprocessor};
use crate::problem::{Result, bail, problem};
use crate::source_map::{FileId, Location, SourceMap};
use crate::{DebugInfo, Diagnostic, builtin};
use ipujit_isa::{Arch, Program};
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

const FOR_ASSEMBLY: &str = "#define __ASSEMBLER__ 1\n";
/// What `<poplar/Vertex.hpp>` would have defined.
const FOR_CPP: &str = "#include <poplar/AvailableVTypes.h>\n#include <poplar/TileConstants.hpp>\n";

/// Something to assemble or to link.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Source {
    /// A file, or a folder of them.
    Path(PathBuf),
    /// Source in memory.
    Text {
        /// Its name in messages.
        name: String,
        /// The assembly.
        source: String,
    },
    /// The contents of a file of any kind.
    Bytes {
        /// Its name in messages.
        name: String,
        /// An ELF file, an archive, a .gp, or assembly.
        bytes: Vec<u8>,
    },
}

/// A source as a relocatable ELF file.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct ObjectFile {
    /// The name of the source.
    pub source: String,
    /// The contents of the file.
    pub bytes: Vec<u8>,
    /// The files that were read for it and for the other sources, with those that they include.
    pub files: Arc<[PathBuf]>,
}

/// A source after its first step.
enum Unit {
    Assembly(Preprocessed),
    Compiled(Compiled),
}

impl Source {
    fn open(&self, files: &mut Files<'_>, map: &mut SourceMap) -> Result<Rc<File>> {
        match self {
            Source::Path(path) => files.read(map, path),
            Source::Text { name, source } => File::from_text(map, name.clone(), source),
            Source::Bytes { name, bytes } => File::new(map, name.clone(), bytes),
        }
    }
}

/// The sources and options of a program. Nothing is read until it is assembled.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Assembler {
    /// The architecture.
    pub arch: Arch,
    /// Whether [bank conflicts](Assembler::bank_conflicts) are turned off.
    pub no_bank_conflicts: bool,
    /// The folders that `#include` searches, in order.
    pub include_dirs: Vec<PathBuf>,
    /// The name and value of each macro that every source starts with.
    pub defines: Vec<(String, String)>,
    /// What is assembled and linked.
    pub sources: Vec<Source>,
    /// The name and text of each include file that is held in memory.
    pub headers: Vec<(String, String)>,
    /// The files to read in place of the disk, as [`Assembler::portable`] saves them.
    pub saved: Option<Vec<SavedFile>>,
}

/// A program, and what ties it to its source.
#[derive(Debug)]
pub struct Linked {
    /// The code, data and symbols.
    pub program: Program,
    /// Source lines, register names and references.
    pub debug: DebugInfo,
}

/// C++ after the preprocessor.
pub struct PreprocessedCpp {
    unit: Preprocessed,
    map: SourceMap,
    files: Vec<PathBuf>,
}

impl PreprocessedCpp {
    /// The files that were read for it, with those that they include.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Each line that is left, and where it starts in the source.
    pub fn lines(&self) -> impl Iterator<Item = (&str, Location<'_>)> {
        self.unit.text.split('\n').zip(self.unit.lines.iter().map(|&line| self.map.location(line)))
    }
}

impl Assembler {
    /// No sources yet, for IPU2.
    pub fn new() -> Assembler {
        Assembler::default()
    }

    /// Chooses the architecture.
    #[must_use]
    pub fn arch(mut self, arch: Arch) -> Assembler {
        self.arch = arch;
        self
    }

    /// Chooses whether the program faults on a conflict between memory banks, as an IPU does. That
    /// is the default. Without, it may use any memory in any way, and none is left unused for it.
    #[must_use]
    pub fn bank_conflicts(mut self, faults: bool) -> Assembler {
        self.no_bank_conflicts = !faults;
        self
    }

    /// Adds a folder for `#include` to search, like `-I`.
    #[must_use]
    pub fn include_dir(mut self, path: impl Into<PathBuf>) -> Assembler {
        self.include_dirs.push(path.into());
        self
    }

    /// Defines a preprocessor macro, like `-D`.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Assembler {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Adds a file of assembly, an ELF object or image, an archive or a .gp. A folder stands for
    /// every `.S` and `.s` file in it and below it, or if there is none every `.o`, `.a` and `.gp`.
    ///
    /// A file that another source includes is not assembled a second time on its own.
    #[must_use]
    pub fn file(mut self, path: impl Into<PathBuf>) -> Assembler {
        self.sources.push(Source::Path(path.into()));
        self
    }

    /// Adds source that is held in memory. `name` appears in messages.
    #[must_use]
    pub fn text(mut self, name: impl Into<String>, source: impl Into<String>) -> Assembler {
        self.sources.push(Source::Text { name: name.into(), source: source.into() });
        self
    }

    /// Adds the contents of a file of any kind that [`Assembler::file`] takes.
    #[must_use]
    pub fn bytes(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Assembler {
        self.sources.push(Source::Bytes { name: name.into(), bytes: bytes.into() });
        self
    }

    /// Adds an include file that is held in memory.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, source: impl Into<String>) -> Assembler {
        self.headers.push((name.into(), source.into()));
        self
    }

    /// Preprocesses, assembles and links the sources.
    pub fn assemble(&self) -> Result<Linked, Diagnostic> {
        let mut map = SourceMap::default();
        match ipujit_host::in_default_float_mode(|| self.link(&mut map)) {
            Ok((program, debug)) => Ok(Linked { program, debug: debug.with_sources(map) }),
            Err(problem) => Err(Diagnostic::new(&problem, &map)),
        }
    }

    /// Assembles each source that no other includes to an object file, and links nothing.
    pub fn object_files(&self) -> Result<Vec<ObjectFile>, Diagnostic> {
        let mut map = SourceMap::default();
        ipujit_host::in_default_float_mode(|| self.write_objects(&mut map))
            .map_err(|problem| Diagnostic::new(&problem, &map))
    }

    fn write_objects(&self, map: &mut SourceMap) -> Result<Vec<ObjectFile>> {
        let flat = self.without_folders()?;
        let (mut files, mut budget) = (flat.files(), Budget::default());
        let units = flat.units(&mut files, map, &mut budget)?;
        if let Some(&(id, _)) = units.iter().find(|(_, unit)| matches!(unit, Ok(Unit::Compiled(_))))
        {
            let problem = problem!("`{}` is machine code already", map.name(id));
            return Err(problem.help("it can be linked and run as it is"));
        }
        let mut written = Vec::new();
        let objects = flat.objects(units, Purpose::Save, &mut files, map, &mut budget);
        let paths: Arc<[PathBuf]> = files.paths().into();
        for (id, outcome) in objects {
            for object in outcome?.objects {
                let (source, bytes) = (map.name(id).into(), write_elf(self.arch, &object)?);
                written.push(ObjectFile { source, bytes, files: paths.clone() });
            }
        }
        Ok(written)
    }

    /// The sources after the C preprocessor, one after another. Machine code is disassembled.
    pub fn preprocess(&self) -> Result<String, Diagnostic> {
        let mut map = SourceMap::default();
        self.preprocessed_text(&mut map).map_err(|problem| Diagnostic::new(&problem, &map))
    }

    fn preprocessed_text(&self, map: &mut SourceMap) -> Result<String> {
        let flat = self.without_folders()?;
        let units = flat.units(&mut flat.files(), map, &mut Budget::default())?;
        let text = |unit| match unit {
            Unit::Assembly(unit) => unit.text,
            Unit::Compiled(compiled) => compiled.listings.iter().map(|&id| map.text(id)).collect(),
        };
        units.into_iter().map(|(_, unit)| unit.map(text)).collect()
    }

    /// Preprocesses a codelet's C++ with these options, in place of the sources. An include that
    /// cannot be found is skipped, as those of the SDK and the standard library must be.
    pub fn preprocess_cpp(&self, source: &Source) -> Result<PreprocessedCpp, Diagnostic> {
        let (mut map, mut files) = (SourceMap::default(), self.files());
        match self.cpp_unit(source, &mut files, &mut map) {
            Ok(unit) => Ok(PreprocessedCpp { unit, map, files: files.paths() }),
            Err(problem) => Err(Diagnostic::new(&problem, &map)),
        }
    }

    fn cpp_unit(
        &self,
        source: &Source,
        files: &mut Files<'_>,
        map: &mut SourceMap,
    ) -> Result<Preprocessed> {
        files.may_be_missing = true;
        let (prelude, root) = (self.prelude(map, FOR_CPP)?, source.open(files, map)?);
        Preprocessor::new(files, map, &mut Budget::default()).run(&[&prelude, &root])
    }

    /// The same sources and options, with a copy of each file that they reach. It gives the same
    /// program and the same messages on any machine, whatever becomes of the files.
    pub fn portable(&self) -> Result<Assembler, Diagnostic> {
        let mut map = SourceMap::default();
        self.save(&mut map).map_err(|problem| Diagnostic::new(&problem, &map))
    }

    fn save(&self, map: &mut SourceMap) -> Result<Assembler> {
        let flat = self.without_folders()?;
        let (mut files, mut budget) = (flat.files(), Budget::default());
        let units = flat.units(&mut files, map, &mut budget)?;
        if units.iter().any(|(_, unit)| unit.as_ref().is_ok_and(may_name_files)) {
            let objects = flat.objects(units, Purpose::Link, &mut files, map, &mut budget);
            objects.into_iter().try_for_each(|(_, object)| object.map(drop))?;
        } else {
            units.into_iter().try_for_each(|(_, unit)| unit.map(drop))?;
        }
        let saved = Some(files.into_saved());
        Ok(Assembler { saved, ..flat.into_owned() })
    }

    /// Replaces each folder among the sources with its files, and searches it for includes.
    fn without_folders(&self) -> Result<Cow<'_, Assembler>> {
        let mut flat = Cow::Borrowed(self);
        let last_first = self.sources.iter().enumerate().rev();
        for (index, source) in last_first.filter(|_| self.saved.is_none()) {
            if let Source::Path(folder) = source
                && folder.is_dir()
            {
                let Assembler { sources, include_dirs, .. } = flat.to_mut();
                sources.splice(index..=index, sources_in(folder)?.into_iter().map(Source::Path));
                include_dirs.insert(self.include_dirs.len(), folder.clone());
            }
        }
        Ok(flat)
    }

    fn files(&self) -> Files<'_> {
        let include_dirs = self.include_dirs.iter().map(PathBuf::as_path);
        let mut files = Files::new(&self.headers, include_dirs.collect());
        if let Some(saved) = &self.saved {
            files.replace_disk(saved);
        }
        files
    }

    fn link(&self, map: &mut SourceMap) -> Result<(Program, DebugInfo)> {
        let mut budget = Budget::default();
        let mut linker = Linker::new(self.arch, !self.no_bank_conflicts);
        let flat = self.without_folders()?;
        let mut files = flat.files();
        let units = flat.units(&mut files, map, &mut budget)?;
        let objects = flat.objects(units, Purpose::Link, &mut files, map, &mut budget);
        let mut members = Vec::new();
        for source in objects.into_iter().map(|(_, it)| it).collect::<Result<Vec<_>>>()? {
            linker.classes.extend(source.classes);
            match source.is_archive {
                true => members.extend(source.objects),
                false => source.objects.into_iter().try_for_each(|object| linker.add(object))?,
            }
        }
        linker.add_members(members)?;
        let paths = files.paths();
        // The runtime sees none of the user's macros or headers.
        let mut files = Files::default();
        linker.add_wanted(|name, _| {
            let Some(member) = builtin::runtime_member(name) else { return Ok(None) };
            let file = File::builtin(map, member)?;
            let unit = Preprocessor::new(&mut files, map, &mut budget).run(&[&file])?;
            assemble(self.arch, Purpose::Link, &unit, &mut files, map, &mut budget).map(Some)
        })?;
        let (program, mut debug) = linker.finish()?;
        debug.paths = paths;
        Ok((program, debug))
    }

    /// Reads the machine code, and preprocesses each other source that none has in an `#include`.
    /// None may be a folder.
    fn units(
        &self,
        files: &mut Files<'_>,
        map: &mut SourceMap,
        budget: &mut Budget,
    ) -> Result<Outcomes<Unit>> {
        let prelude = self.prelude(map, FOR_ASSEMBLY)?;
        let roots = self.roots(files, map)?;
        Ok(unless_included(roots, files, budget, |root, files, budget| match root {
            Root::Text(file) => {
                Preprocessor::new(files, map, budget).run(&[&prelude, &file]).map(Unit::Assembly)
            }
            Root::Compiled { id, format, bytes } => {
                compiled::read(self.arch, (id, format, &bytes), files, map, budget)
                    .map(Unit::Compiled)
            }
        }))
    }

    /// Assembles each unit that no other has in an `.include`.
    fn objects(
        &self,
        units: Outcomes<Unit>,
        purpose: Purpose,
        files: &mut Files<'_>,
        map: &mut SourceMap,
        budget: &mut Budget,
    ) -> Outcomes<Compiled> {
        unless_included(units, files, budget, |unit, files, budget| match unit? {
            Unit::Assembly(unit) => {
                let object = assemble(self.arch, purpose, &unit, files, map, budget)?;
                Ok(Compiled { objects: vec![object], ..Compiled::default() })
            }
            Unit::Compiled(compiled) => Ok(compiled),
        })
    }

    /// Reads the sources, each once however often it is named.
    fn roots(&self, files: &mut Files<'_>, map: &mut SourceMap) -> Result<Vec<(FileId, Root)>> {
        let open = |source: &Source| match source {
            Source::Path(path) => files.root(map, path).transpose(),
            Source::Text { .. } => Some(source.open(files, map).map(Root::Text)),
            Source::Bytes { name, bytes } => Some(Root::from_bytes(map, name, bytes)),
        };
        self.sources
            .iter()
            .filter_map(open)
            .map(|root| root.map(|root| (root.id(), root)))
            .collect()
    }

    /// The macros that the IPU's compiler predefines, the user's, and then the language's lines.
    fn prelude(&self, map: &mut SourceMap, language: &str) -> Result<Rc<File>> {
        let mut prelude = format!(
            "#define __IPU__ 1\n#define __IPU_ARCH_VERSION__ {}\n\
             #define __IPU_REPEAT_COUNT_SIZE__ 16\n",
            self.arch.version()
        );
        for (name, value) in &self.defines {
            let bare = name.split('(').next().unwrap_or_default();
            if bare.is_empty() || !bare.bytes().all(crate::cursor::is_word) {
                bail!("cannot define `{name}`: a macro's name is letters, digits and `_`");
            }
            let line = format!("#define {name} {value}");
            if line.contains(['\n', '\r']) || line.trim_end().ends_with('\\') {
                bail!("cannot define `{name}`: its value must be one line");
            }
            prelude += &(line + "\n");
        }
        File::from_text(map, "<command line>".into(), &(prelude + language))
    }
}

/// What became of each source.
type Outcomes<T> = Vec<(FileId, Result<T>)>;

/// Takes a step on each source, and leaves out those that the step includes in another. A failure
/// waits, since a later source may yet include that one, and give it the macros that it lacks.
fn unless_included<'f, S, T>(
    sources: impl IntoIterator<Item = (FileId, S)>,
    files: &mut Files<'f>,
    budget: &mut Budget,
    mut step: impl FnMut(S, &mut Files<'f>, &mut Budget) -> Result<T>,
) -> Outcomes<T> {
    let (mut outcomes, mut included) = (Vec::new(), FxHashSet::default());
    for (id, source) in sources {
        if included.contains(&id) {
            continue;
        }
        let outcome = step(source, files, budget);
        included.extend(files.included.drain().filter(|&other| other != id));
        if budget.is_spent() {
            return vec![(id, outcome)];
        }
        outcomes.push((id, outcome));
    }
    outcomes.retain(|(id, _)| !included.contains(id));
    outcomes
}

/// Whether a unit has to be assembled in order to know the files that it needs.
fn may_name_files(unit: &Unit) -> bool {
    let Unit::Assembly(unit) = unit else { return false };
    let text = unit.text.to_ascii_lowercase();
    text.contains("include") || text.contains("incbin")
}
