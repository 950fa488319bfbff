//! Compiling a function to native code, and calling it.
#![allow(unsafe_code)]

#[cfg(test)]
mod tests;

use crate::containment::contained;
use crate::memory::Executable;
use crate::vector::{
    Routine, Runtime, Target, begin_nest, end_nest, origin, queue_step, run_logged_plan, run_plan,
    run_product,
};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir as clif};
use ipujit_isa::op::Op;
use ipujit_isa::{Capabilities, Cpu, ProductShape, Slot, Ty};
use ipujit_kernels::Multiplier;
use ipujit_lowering::ir::{Function, Plan, Reason, Values};
use ipujit_tile::Core;
use std::sync::Arc;
use target_lexicon::{Endianness, HOST, PointerWidth};

/// Cranelift, set up for this host.
pub struct Backend {
    isa: OwnedTargetIsa,
    cpu: Cpu,
    is_eager: bool,
}

type Entry =
    unsafe extern "C" fn(&mut ipujit_tile::Context, *mut u8, &mut Runtime, *mut u32) -> u32;

/// One compiled function, with everything that it points to.
pub struct Native {
    code: Executable,
    /// The executable memory that it takes, in bytes.
    pub size: u64,
    margin: u64,
    is_logged: bool,
    _callees: Callees,
}

/// What a function passes to the runtime.
#[derive(Default)]
struct Callees {
    routines: Vec<Arc<Routine>>,
    multipliers: Vec<Arc<Multiplier>>,
}

struct Linker<'a> {
    backend: &'a Backend,
    name: &'a str,
    callees: Result<Callees, String>,
}

impl ipujit_lowering::Linkage for Linker<'_> {
    fn capabilities(&self) -> Capabilities {
        self.backend.cpu.capabilities()
    }

    fn helper(&mut self, op: Op, ty: Ty) -> usize {
        self.backend.cpu.evaluator().helper(op, ty) as usize
    }

    fn run_plan(&mut self, plan: &Plan, values: &Values, address: u32) -> [usize; 2] {
        let &Backend { ref isa, cpu, is_eager } = self.backend;
        let target = Target { cpu, is_eager, isa: isa.clone(), name: self.name.into() };
        let mut place = 0;
        match (Routine::new(plan, values, address, target), &mut self.callees) {
            (Ok(routine), Ok(Callees { routines, .. })) => {
                place = Arc::as_ptr(routines.push_mut(Arc::new(routine))).expose_provenance()
            }
            (Err(why), callees) => *callees = Err(why),
            (Ok(_), Err(_)) => {}
        }
        let callee = match plan {
            Plan { watched: Some(_), .. } => queue_step,
            Plan { clocks: Some(_), .. } => run_logged_plan,
            _ => run_plan,
        };
        [(callee as *const ()).expose_provenance(), place]
    }

    fn begin_nest(&mut self) -> usize {
        (begin_nest as *const ()).expose_provenance()
    }

    fn end_nest(&mut self, is_logged: bool) -> usize {
        let callee = if is_logged { end_nest::<true> } else { end_nest::<false> };
        (callee as *const ()).expose_provenance()
    }

    fn run_product(&mut self, shape: &ProductShape, is_logged: bool) -> [usize; 2] {
        let multiplier = Multiplier::new(self.backend.cpu, shape.clone());
        let multiplier = Arc::new(multiplier.expect("the lifter makes no other shape"));
        let place = Arc::as_ptr(&multiplier).expose_provenance();
        if let Ok(callees) = &mut self.callees {
            callees.multipliers.push(multiplier);
        }
        let callee = if is_logged { run_product::<true> } else { run_product::<false> };
        [(callee as *const ()).expose_provenance(), place]
    }
}

impl Backend {
    pub fn new(cpu: Cpu, is_eager: bool) -> Result<Backend, String> {
        if (HOST.pointer_width(), HOST.endianness())
            != (Ok(PointerWidth::U64), Ok(Endianness::Little))
        {
            return Err(format!("the JIT needs a 64-bit little-endian host, which {HOST} is not"));
        }
        let mut flags = settings::builder();
        // Our own passes have done what Cranelift's optimiser would, in less time.
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        let chosen = [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("unwind_info", "false"),
            // A frame of many pages would otherwise step over the guard at the end of the stack.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ];
        for (name, value) in chosen {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        let isa = cranelift_native::builder_with_options(cpu != Cpu::BASELINE)?;
        let isa = isa.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())?;
        Ok(Backend { isa, cpu, is_eager })
    }

    fn lower(&self, function: &Function, name: &str) -> (clif::Function, Result<Callees, String>) {
        let mut linker = Linker { backend: self, name, callees: Ok(Callees::default()) };
        (ipujit_lowering::lower(function, self.isa.frontend_config(), &mut linker), linker.callees)
    }

    /// The function as Cranelift IR.
    pub fn clif(&self, function: &Function) -> String {
        self.lower(function, "dump").0.to_string()
    }

    /// The function's plans, as the vector compiler takes them and as it compiles them.
    pub fn vector_loops(&self, function: &Function) -> Result<String, String> {
        let routines = self.lower(function, "dump").1?.routines;
        if routines.is_empty() {
            return Ok("; no loop is vectorised".into());
        }
        Ok(routines.iter().map(|routine| routine.listing()).collect::<Vec<_>>().join("\n"))
    }

    /// The function as host assembly.
    pub fn assembly(&self, function: &Function) -> Result<String, String> {
        let mut context = Context::for_function(self.lower(function, "dump").0);
        context.set_disasm(true);
        let compiled = context.compile(&*self.isa, &mut ControlPlane::default());
        compiled.map(ipujit_lowering::listing).map_err(|error| error.inner.to_string())
    }

    /// Compiles a function that was lifted and optimised. Profilers show it by `name`.
    /// `poll` is called between the steps, and an error of its own ends the work.
    pub fn compile(
        &self,
        function: &Function,
        name: &str,
        poll: &dyn Fn() -> Result<(), String>,
    ) -> Result<Native, String> {
        // The host's safety rests on every access being checked, so that is never taken on trust.
        function.verify().map_err(|error| format!("the optimiser made invalid code:\n{error}"))?;
        let (lowered, callees) = self.lower(function, name);
        poll()?;
        let (callees, mut context) = (callees?, Context::for_function(lowered));
        let compiled = context.compile(&*self.isa, &mut ControlPlane::default());
        compiled.map_err(|error| error.inner.to_string())?;
        let code = ipujit_lowering::machine_code(&context)?;
        // Each function has pages of its own.
        let size = code.len().next_multiple_of(ipujit_host::page_size()) as u64;
        let code = Executable::new(&self.isa, name, &code)?;
        Ok(Native {
            code,
            size,
            margin: function.margin,
            is_logged: function.is_logged,
            _callees: callees,
        })
    }
}

/// Why this process can run no compiled code, if it cannot: the system refuses executable memory,
/// the host is not supported, or the `jit` feature is off.
///
/// Tiles then interpret whichever engine is chosen, and give the same results.
pub fn why_no_jit() -> Option<String> {
    // Only making a page executable shows that it can be done.
    contained(|| {
        let page = Executable::new(&Backend::new(Cpu::BASELINE, false)?.isa, "probe", &[0; 4]);
        page.map(drop).map_err(|_| "the system refuses executable memory".to_owned())
    })
    .err()
}

impl Native {
    /// Whether the deadline is too near for the code to run.
    #[inline]
    pub fn is_late(&self, core: &Core<'_>) -> bool {
        core.context.get(Slot::CLOCK) + self.margin > core.context.get(Slot::DEADLINE)
    }

    /// Runs the code, unless it is late.
    #[inline]
    pub fn run<'a>(&'a self, core: &mut Core<'_>, runtime: &mut Runtime<'a>) -> Reason {
        if self.is_late(core) {
            return Reason::Interpret;
        }
        runtime.enter(core);
        let log = match core.journal.as_deref_mut() {
            Some(journal) if journal.is_full() => return Reason::Interpret,
            Some(journal) => journal.as_mut_ptr(),
            None => std::ptr::null_mut(),
        };
        assert_eq!(self.is_logged, !log.is_null(), "code runs in the mode that it was made for");
        // SAFETY: `lower` documents this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(self.code.address()) };
        // SAFETY: the code touches only the context's slots, the log and, as the verifier has shown,
        // addresses within tile memory. All are borrowed for the call, and the routines that
        // the runtime may keep live as long as it does.
        let code = unsafe { entry(core.context, origin(core.memory), runtime, log) };
        Reason::from_code(code).expect("compiled code returns a reason")
    }
}
