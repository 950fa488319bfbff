//! Assembling.

use crate::boundary::{give, ipujit_error, ipujit_string, ipujit_strings, need};
use ipujit::{Assembler, ClassFile, Module};
use std::mem::MaybeUninit;

/// An assembled program, with its compiled code and the classes of its vertices.
pub struct ipujit_module {
    pub(crate) module: Module,
    pub(crate) classes: Option<ClassFile>,
}

const _: fn(&ipujit_module) -> &(dyn Send + Sync) = |module| module;

/// What to assemble. It needs `files`, `text` or both.
#[repr(C)]
pub struct ipujit_sources {
    /// Assembly, ELF, archive or .gp files, or folders of them.
    pub files: ipujit_strings,
    /// Assembly in memory.
    pub text: ipujit_string,
    /// The C++ file of the vertex classes that are neither built in nor in a .gp file.
    pub vertex_file: ipujit_string,
    /// Folders for `#include` to search.
    pub include_dirs: ipujit_strings,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: ipujit_strings,
    /// Undefined symbols that are left to the host. A call to one gives `IPUJIT_HOST_CALL`.
    pub host_functions: ipujit_strings,
    /// "ipu2", the default, or "ipu21".
    pub arch: ipujit_string,
    /// Lets accesses share a memory bank, which faults on an IPU.
    pub no_bank_conflicts: bool,
}

/// Assembles and links a program.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_module_new(
    sources: Option<&ipujit_sources>,
    module: Option<&mut MaybeUninit<Box<ipujit_module>>>,
) -> Option<Box<ipujit_error>> {
    give(module, || {
        ipujit::machine::cpu_limit()?;
        let sources = need(sources, "`sources`")?;
        let mut assembler =
            Assembler::new().arch(sources.arch.parse("`arch`")?.unwrap_or_default());
        assembler = assembler.bank_conflicts(!sources.no_bank_conflicts);
        assembler = sources.files.paths()?.into_iter().fold(assembler, Assembler::file);
        assembler.include_dirs.extend(sources.include_dirs.paths()?.iter().map(Into::into));
        for define in sources.defines.texts("a macro")? {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            assembler = assembler.define(name, value);
        }
        if let Some(text) = sources.text.optional("`text`")? {
            assembler = assembler.text("<source>", text);
        }
        if assembler.sources.is_empty() {
            return Err("there is nothing to assemble: `sources` has no files and no text".into());
        }
        let host_functions = sources.host_functions.texts("a host function")?;
        let module = Module::new(assembler.assemble()?).with_host_functions(host_functions)?;
        let path = sources.vertex_file.path()?;
        let classes = path.map(|path| ClassFile::read(path, &assembler)).transpose()?;
        Ok(Box::new(ipujit_module { module, classes }))
    })
}

/// The codelets that come with ipujit.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_module_bundled(
    module: Option<&mut MaybeUninit<Box<ipujit_module>>>,
) -> Option<Box<ipujit_error>> {
    give(module, || {
        ipujit::machine::cpu_limit()?;
        Ok(Box::new(ipujit_module { module: Module::bundled(), classes: None }))
    })
}

/// The tile address of a symbol or an entry point.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_module_address(
    module: Option<&ipujit_module>,
    name: ipujit_string,
    address: Option<&mut MaybeUninit<u32>>,
) -> Option<Box<ipujit_error>> {
    give(address, || Ok(need(module, "`module`")?.module.locate(name.text("`name`")?)?))
}

/// Frees a module. Its code lasts until its kernels and tiles are freed too.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_module_free(module: Option<Box<ipujit_module>>) {
    drop(module);
}
