//! A program with its compiled code.

use super::forks::Forks;
use crate::{Error, Result};
use ipujit_engine::CodeCache;
use ipujit_frontend::{DebugInfo, Diagnostic, Linked, Reach};
use ipujit_host::sync::LazyLock;
use ipujit_isa::{Cpu, CpuLevel, Program};
use std::sync::Arc;

/// An assembled program, ready to run on any number of [`Tile`](crate::Tile)s and threads.
///
/// Code is interpreted until compiling it has come to pay. Compiled code is freed when the module,
/// its clones and its tiles are all gone. Cloning is cheap.
#[derive(Clone)]
pub struct Module {
    debug: Arc<DebugInfo>,
    cache: Arc<CodeCache>,
    pub(super) forks: Arc<Forks>,
    host_functions: Arc<[HostFunction]>,
    /// Whether the library made it from its own codelets.
    pub(crate) is_bundled: bool,
}

struct HostFunction {
    name: String,
    /// The address that stands for it, if the program names it.
    address: Option<u32>,
}

const _: fn(&Module) -> &(dyn Send + Sync) = |module| module;

/// The level that the environment variable `IPUJIT_CPU` holds new modules to. It is read once. A
/// value that names no level is an error here, and holds them to the baseline.
pub fn cpu_limit() -> Result<Option<CpuLevel>> {
    static LIMIT: LazyLock<Result<Option<CpuLevel>, String>> = LazyLock::new(|| {
        let name = std::env::var_os("IPUJIT_CPU").filter(|name| !name.is_empty());
        name.map(|name| name.to_string_lossy().parse()).transpose()
    });
    LIMIT.clone().map_err(|why| Error::Value(format!("IPUJIT_CPU: {why}")))
}

impl Module {
    /// Takes the result of [`Assembler::assemble`](crate::Assembler::assemble). Its code uses all
    /// the CPU features that [`cpu_limit`] allows.
    pub fn new(linked: Linked) -> Module {
        let limit = cpu_limit().unwrap_or(Some(CpuLevel::Baseline));
        let cpu = limit.map_or(Cpu::detect(), |limit| Cpu::detect().limited_to(limit));
        let cache = CodeCache::new(Arc::new(linked.program), cpu, false);
        Module {
            debug: Arc::new(linked.debug),
            cache: Arc::new(cache),
            forks: Arc::default(),
            host_functions: Arc::default(),
            is_bundled: false,
        }
    }

    /// The same program with nothing compiled yet, and using no CPU features beyond `limit`,
    /// which takes the place of any earlier one. Results are the same at every level.
    pub fn limited_to(&self, limit: CpuLevel) -> Module {
        self.afresh(Cpu::detect().limited_to(limit), self.cache.is_eager)
    }

    /// The same program with nothing compiled yet, which compiles its code and specialises its
    /// loops when they first run, and not when that has come to pay. Compiling takes over twice as
    /// long, and results are the same.
    pub fn eager(&self) -> Module {
        self.afresh(self.cache.cpu, true)
    }

    fn afresh(&self, cpu: Cpu, is_eager: bool) -> Module {
        let cache = CodeCache::new(self.cache.program.clone(), cpu, is_eager);
        Module { cache: Arc::new(cache), forks: Arc::default(), ..self.clone() }
    }

    /// The same program and compiled code, with these undefined symbols, and no others, left to
    /// the host. A call to one gives [`Stop::HostCall`](crate::Stop::HostCall) with its place in
    /// the list. The program need not call them all, but may define none of them.
    pub fn with_host_functions(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Module> {
        let find = |name: String| {
            let address = self.debug.undefined().find(|(known, _)| *known == name).map(|it| it.1);
            if address.is_none() && self.program().symbol(&name).is_some() {
                return Err(Error::AlreadyDefined(name));
            }
            Ok(HostFunction { name, address })
        };
        let host_functions = names.into_iter().map(Into::into).map(find).collect::<Result<_>>()?;
        Ok(Module { host_functions, ..self.clone() })
    }

    /// The name of the host function with this number.
    pub fn host_function(&self, number: u32) -> Option<&str> {
        self.host_functions.get(number as usize).map(|function| &*function.name)
    }

    pub(crate) fn host_function_at(&self, address: u32) -> Option<u32> {
        let found = self.host_functions.iter().position(|it| it.address == Some(address));
        found.map(|number| number as u32)
    }

    /// The code that an entry leads to. It fails on a symbol that nothing supplies.
    pub(crate) fn reach(&self, entry: u32) -> Result<Reach, Diagnostic> {
        let is_supplied = |name: &str| self.host_functions.iter().any(|it| it.name == name);
        self.debug.reach_with(self.program(), entry, is_supplied)
    }

    /// The address of a symbol.
    pub fn address(&self, symbol: &str) -> Option<u32> {
        self.program().symbol(symbol).map(|symbol| symbol.address)
    }

    /// The CPU features in use.
    pub fn cpu_level(&self) -> CpuLevel {
        self.cache.cpu.level()
    }

    /// How many functions have been compiled so far, for all of its tiles.
    pub fn compiled_functions(&self) -> usize {
        self.cache.compiled()
    }

    /// The code, data and symbols.
    pub fn program(&self) -> &Program {
        &self.cache.program
    }

    /// Where the code came from.
    pub fn debug(&self) -> &DebugInfo {
        &self.debug
    }

    #[inline]
    pub(crate) fn cache(&self) -> &CodeCache {
        &self.cache
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (arch, bytes) = (self.program().arch(), self.program().image().len());
        f.debug_struct("Module").field("arch", &arch).field("bytes", &bytes).finish_non_exhaustive()
    }
}
