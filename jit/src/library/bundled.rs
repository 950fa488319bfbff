//! The codelets that come with the library. Their assembly is in `jit/codelets`.

use crate::program::Arch;
use crate::{Assembler, Entry, Error, Module, Result};
use ipujit_host::sync::OnceLock;
use ipujit_vertex::spelling::{self, PREFIX};

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../codelets/", $name)))),*]
    };
}

const HEADERS: [(&str, &str); 3] = files!("common.h", "rounding.h", "gfloat.h");
/// In the order of [`BundledFile`].
const SOURCES: [(&str, &str); 6] =
    files!("gfloat.S", "noise.S", "half.S", "select.S", "bitselect.S", "math.S");

/// The files that a cast needs. It assembles no others.
#[derive(Clone, Copy)]
pub(crate) enum BundledFile {
    Gfloat,
    Noise,
}

fn assembler(sources: &[(&str, &str)]) -> Assembler {
    let headers =
        HEADERS.iter().fold(Assembler::new(), |so_far, &(name, text)| so_far.header(name, text));
    sources.iter().fold(headers, |so_far, &(name, text)| so_far.text(name, text))
}

fn module(assembler: &Assembler) -> Module {
    let linked = assembler.assemble();
    let linked = linked.unwrap_or_else(|problem| panic!("a bundled codelet is broken: {problem}"));
    let mut module = Module::new(linked);
    module.is_bundled = true;
    module
}

impl Module {
    /// Every bundled codelet. All callers share one module, and so its compiled code.
    ///
    /// ```
    /// use ipujit::{Bindings, Module};
    ///
    /// let doz = Module::bundled().entry("Doz")?;
    /// let bindings = Bindings::new().input("a", &[5u32, 2]).input("b", &[3u32, 3]);
    /// let outputs = doz.run(&bindings, &Default::default())?;
    /// assert_eq!(outputs.get("out")?.to_vec::<u32>()?, [2, 0]);
    /// # Ok::<(), ipujit::Error>(())
    /// ```
    pub fn bundled() -> Module {
        static MODULE: OnceLock<Module> = OnceLock::new();
        MODULE.get_or_init(|| module(&assembler(&SOURCES))).clone()
    }

    /// The same codelets, assembled anew with these settings.
    pub fn bundled_for(arch: Arch, bank_conflicts: bool) -> Module {
        module(&assembler(&SOURCES).arch(arch).bank_conflicts(bank_conflicts))
    }

    /// An assembler that holds the sources of [`Module::bundled`]. What it makes is treated as any
    /// other code is: it is checked, and is not streamed.
    pub fn bundled_sources() -> Assembler {
        assembler(&SOURCES)
    }
}

impl BundledFile {
    /// The entry with this C++ name, less the namespace.
    pub fn entry(self, name: &str) -> Result<Entry> {
        static ENTRIES: [OnceLock<Vec<Entry>>; 2] = [const { OnceLock::new() }; 2];
        let index = self as usize;
        let entries =
            ENTRIES[index].get_or_init(|| module(&assembler(&SOURCES[index..=index])).entries());
        let symbol = format!("{PREFIX}{}", spelling::mangle(&format!("ipujit::{name}")));
        let entry = entries.iter().find(|entry| entry.symbol() == symbol);
        let entry =
            entry.ok_or_else(|| Error::Entry(format!("there is no bundled codelet {name}")))?;
        // An entry keeps its class once it has read it, and a clone has it too.
        entry.runnable_class()?;
        Ok(entry.clone())
    }
}
