//! PopLibs' libraries, each assembled once, and the C++ classes of their vertices.

use super::Name;
use ipujit::machine::CpuLevel;
use ipujit::program::Arch;
use ipujit::{Assembler, ClassFile, Entry, Module};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fmt, fs};

/// A folder of PopLibs' `lib`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Library {
    Popfloat,
    Popops,
    Poprand,
    Popnn,
    Poplin,
    Popsparse,
}

/// The top of PopLibs' source.
pub fn root() -> Option<PathBuf> {
    env::var_os("POPLIBS_DIR").filter(|path| !path.is_empty()).map(PathBuf::from)
}

impl Library {
    pub const ALL: [Library; 6] = {
        use Library::*;
        [Popfloat, Popops, Poprand, Popnn, Poplin, Popsparse]
    };

    /// Whether each of its vertices must have a case.
    pub fn is_covered_in_full(self) -> bool {
        !matches!(self, Library::Poplin | Library::Popsparse)
    }

    /// The folder of its codelets.
    pub fn codelets(self) -> PathBuf {
        root().expect("POPLIBS_DIR is set").join(format!("lib/{self}/codelets"))
    }

    /// The options that PopLibs' build gives, with no sources.
    pub fn options(self) -> Assembler {
        let codelets = self.codelets();
        let folders = ["../../../include", "..", "."].map(|folder| codelets.join(folder));
        folders.into_iter().fold(Assembler::new(), Assembler::include_dir).define("NDEBUG", "1")
    }

    /// Its assembly folder, for a benchmark. Without `POPLIBS_DIR`, it says that those are ignored.
    pub fn benchmark_folder(self) -> Option<PathBuf> {
        if root().is_none() {
            eprintln!("ignored: the benchmarks of {self}, which need POPLIBS_DIR");
        }
        root().map(|_| self.codelets().join("asm"))
    }

    /// All its assembly, afresh. With `IPUJIT_OBJECTS`, it is loaded back from object files.
    pub fn assemble(self, arch: Arch) -> Module {
        let mut sources = self.options().arch(arch).file(self.codelets());
        if env::var_os("IPUJIT_OBJECTS").is_some() {
            let objects = sources.object_files().unwrap().into_iter();
            sources =
                objects.fold(Assembler::new().arch(arch), |all, it| all.bytes(it.source, it.bytes));
        }
        let linked = sources.assemble();
        as_asked(Module::new(linked.unwrap_or_else(|error| panic!("{error}"))))
    }

    /// All its assembly for IPU2, shared with its compiled code.
    pub fn module(self) -> &'static Module {
        static MODULES: [OnceLock<Module>; 6] = [const { OnceLock::new() }; 6];
        MODULES[self as usize].get_or_init(|| self.assemble(Arch::Ipu2))
    }

    /// The entry with its class, which is built in or else found in the library's C++.
    pub fn with_class(self, entry: Entry) -> ipujit::Result<Entry> {
        thread_local!(static PARSED: RefCell<HashMap<&'static Path, ClassFile>> = RefCell::default());
        if entry.class().is_some() {
            return Ok(entry);
        }
        let class = Name::of(&entry).class;
        let (mut likely, rest): (Vec<_>, Vec<_>) =
            self.cpp_files().iter().partition(|(_, text)| text.contains(&class));
        // A macro may paste a class's name together.
        likely.extend(rest);
        PARSED.with_borrow_mut(|parsed| {
            let mut outcome = Err(ipujit::Error::NoClass(entry.to_string()));
            for (path, _) in likely {
                if !parsed.contains_key(path.as_path()) {
                    parsed.insert(path, ClassFile::read(path, &self.options())?);
                }
                let file = &parsed[path.as_path()];
                if file.declares(entry.symbol()) {
                    outcome = entry.clone().with_class(file);
                    if outcome.is_ok() {
                        break;
                    }
                }
            }
            outcome
        })
    }

    fn cpp_files(self) -> &'static [(PathBuf, String)] {
        static FILES: [OnceLock<Vec<(PathBuf, String)>>; 6] = [const { OnceLock::new() }; 6];
        FILES[self as usize].get_or_init(|| {
            let folder = fs::read_dir(self.codelets()).expect("the library has codelets");
            let mut paths: Vec<PathBuf> = folder.map(|file| file.unwrap().path()).collect();
            paths.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
            paths.sort();
            paths
                .into_iter()
                .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
                .collect()
        })
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The module, held to the level in `IPUJIT_CPU`, and specialising at once if `IPUJIT_EAGER` is set.
pub fn as_asked(module: Module) -> Module {
    let level =
        std::env::var("IPUJIT_CPU").map(|it| it.parse().unwrap_or_else(|why| panic!("{why}")));
    let module = module.limited_to(level.unwrap_or(CpuLevel::Avx512));
    if std::env::var_os("IPUJIT_EAGER").is_some() { module.eager() } else { module }
}
