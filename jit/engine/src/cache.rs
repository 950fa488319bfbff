//! Compiled code by address and mode. It only grows, so finding code takes no lock.

use crate::containment::contained;
use crate::native::{Backend, Native, why_no_jit};
use crate::tiers::{self, Account};
use ipujit_host::sync::{Mutex, OnceLock};
use ipujit_isa::{Cpu, Mode, Program};
use ipujit_lowering::Extent;
use ipujit_lowering::ir::{Function, Remark};
use std::sync::Arc;

/// The code that is reachable from one address in one mode.
pub struct Region {
    mode: Mode,
    /// What it covers.
    pub extent: Extent,
    /// The fate of each loop.
    pub remarks: Vec<Remark>,
    /// The code, or why there is none.
    pub(crate) native: Result<Native, String>,
    /// The same address in another mode.
    next: Chain,
}

impl Region {
    /// Why it is left to the interpreter, if it is.
    pub fn failure(&self) -> Option<&str> {
        self.native.as_ref().err().map(String::as_str)
    }
}

type Chain = OnceLock<Box<Region>>;

/// A program's compiled code, which any number of tiles and threads may share.
pub struct CodeCache {
    /// The program.
    pub program: Arc<Program>,
    /// The CPU features that its code may use.
    pub cpu: Cpu,
    /// Whether to compile and specialise at the first chance, and not only when that has come to pay.
    pub is_eager: bool,
    pub(crate) account: Account,
    backend: OnceLock<Result<Backend, String>>,
    /// Asked only once something is interpreted or fails to compile.
    why_no_jit: OnceLock<Option<String>>,
    /// Held while compiling, so that threads that want one region wait for it to be made once.
    compiling: Mutex<()>,
    /// One for each instruction word.
    chains: Box<[Chain]>,
}

impl CodeCache {
    /// A cache with nothing compiled.
    pub fn new(program: Arc<Program>, cpu: Cpu, is_eager: bool) -> CodeCache {
        let chains = (0..program.code_words()).map(|_| Chain::new()).collect();
        CodeCache {
            program,
            cpu,
            is_eager,
            account: Account::default(),
            backend: OnceLock::new(),
            why_no_jit: OnceLock::new(),
            compiling: Mutex::default(),
            chains,
        }
    }

    /// The region that starts at an address, if it has been compiled.
    #[inline]
    pub(crate) fn find(&self, address: u32, mode: Mode) -> Option<&Region> {
        let mut region = self.chains.get(Program::index(address)?)?.get()?;
        while region.mode != mode {
            region = region.next.get()?;
        }
        Some(region)
    }

    /// Gives credit for bundles that are about to run, so that compiling need not wait for them.
    pub fn expect(&self, bundles: u64) {
        self.account.earn(bundles);
    }

    /// Whether to compile the region at the address of an instruction. If so, it has been paid for.
    pub(crate) fn is_due(&self, address: u32, mode: Mode, threshold: Option<u64>) -> bool {
        let quote = || {
            let price = || {
                let (function, extent) = ipujit_lowering::lift(&self.program, address, mode);
                Ok(tiers::price(&function, &extent))
            };
            // What cannot be lifted is due, so that the failure is recorded.
            contained(price).unwrap_or(0)
        };
        match threshold {
            Some(bundles) => self.account.pay(bundles),
            None => self.account.buy(&self.program, address, quote),
        }
    }

    /// The region that starts at an address, if an instruction does. The first call compiles it.
    pub fn get(&self, address: u32, mode: Mode) -> Option<&Region> {
        self.find(address, mode).or_else(|| self.add(address, mode, &|| false))
    }

    /// The same. Between the steps of compiling it asks whether to give up, and then keeps nothing.
    #[cold]
    pub(crate) fn add(
        &self,
        address: u32,
        mode: Mode,
        is_interrupted: &dyn Fn() -> bool,
    ) -> Option<&Region> {
        self.program.fetch(address)?;
        let mut chain = self.chains.get(Program::index(address)?)?;
        self.compiling.with(|()| {
            while let Some(region) = chain.get() {
                if region.mode == mode {
                    return Some(&**region);
                }
                chain = &region.next;
            }
            let region = self.compile(address, mode, is_interrupted);
            let is_given_up = region.native.is_err() && is_interrupted();
            (!is_given_up).then(|| &**chain.get_or_init(|| Box::new(region)))
        })
    }

    fn compile(&self, address: u32, mode: Mode, is_interrupted: &dyn Fn() -> bool) -> Region {
        let poll = || if is_interrupted() { Err("it was interrupted".to_owned()) } else { Ok(()) };
        let (mut function, mut extent) = (Function::default(), Extent::default());
        let native = contained(|| {
            self.account.check_limits()?;
            (function, extent) = ipujit_lowering::lift(&self.program, address, mode);
            for pass in ipujit_lowering::passes::PIPELINE {
                poll()?;
                pass.run(&mut function);
            }
            self.backend()?.compile(&function, &self.name(address), &poll)
        });
        let code_bytes = native.as_ref().map_or(0, |native| native.size);
        self.account.record(function.values.count() as u64, code_bytes);
        let native = native.map_err(|why| self.why_no_jit().map_or(why, String::from));
        Region { mode, extent, remarks: function.remarks, native, next: Chain::new() }
    }

    #[cold]
    pub(crate) fn why_no_jit(&self) -> Option<&str> {
        self.why_no_jit.get_or_init(why_no_jit).as_deref()
    }

    fn regions(&self) -> impl Iterator<Item = &Region> {
        let modes = |chain| std::iter::successors(Chain::get(chain), |region| region.next.get());
        self.chains.iter().flat_map(modes).map(|region| &**region)
    }

    /// How many regions have native code.
    pub fn compiled(&self) -> usize {
        self.regions().filter(|region| region.native.is_ok()).count()
    }

    /// The fate of each loop in all that has been compiled.
    pub fn remarks(&self) -> impl Iterator<Item = (u32, Option<&'static str>)> {
        let remarks = self.regions().flat_map(|region| &region.remarks);
        remarks.map(|remark| (remark.address, remark.obstacle))
    }

    pub(crate) fn backend(&self) -> Result<&Backend, String> {
        self.backend
            .get_or_init(|| Backend::new(self.cpu, self.is_eager))
            .as_ref()
            .map_err(String::clone)
    }

    /// The nearest symbol at or before an address, and the distance from it.
    pub fn name(&self, address: u32) -> String {
        match self.program.symbol_before(address) {
            Some(symbol) if symbol.address == address => symbol.name.clone(),
            Some(symbol) => format!("{}+{}", symbol.name, address - symbol.address),
            None => format!("{address:#x}"),
        }
    }
}
