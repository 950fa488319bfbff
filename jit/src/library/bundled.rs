//! The codelets that come with the library. Their assembly is in `jit/codelets`.

use crate::program::Arch;
use crate::{Assembler, Entry, Module, Result};
use ipujit_host::sync::{Mutex, OnceLock};
use ipujit_vertex::spelling::{self, PREFIX};

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../codelets/", $name)))),*]
    };
}

const HEADERS: [(&str, &str); 6] =
    files!("common.h", "rounding.h", "format.h", "gfloat.h", "cast.h", "noise.h");
const SOURCES: [(&str, &str); 6] =
    files!("gfloat.S", "noise.S", "half.S", "select.S", "bitselect.S", "math.S");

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

/// One instance of a template, in a module of its own that is assembled on first use. `name` is its
/// C++ name less the namespace, and `header` has a macro `template` that takes that and `arguments`.
pub(super) fn instance(name: &str, header: &str, template: &str, arguments: &str) -> Result<Entry> {
    static MADE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    let name = spelling::mangle(name);
    let symbol = format!("{PREFIX}ipujit__{name}");
    MADE.with(|made| {
        if let Some(entry) = made.iter().find(|entry| entry.symbol() == symbol) {
            return Ok(entry.clone());
        }
        let source = format!("#include \"{header}\"\n{template} {name}, {arguments}\n");
        let entry = module(&assembler(&[("instance.S", &source)])).entry(&symbol)?;
        // An entry keeps its class once it has read it, and a clone has it too.
        entry.runnable_class()?;
        Ok(made.push_mut(entry).clone())
    })
}
