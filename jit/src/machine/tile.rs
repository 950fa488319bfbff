//! A tile that runs a module.

use super::forks::Code;
use super::watch::Watch;
use crate::Module;
use crate::machine::Activity;
use bytemuck::Pod;
use ipujit_engine::Local;
use ipujit_engine::Run;
use ipujit_frontend::Diagnostic;
use ipujit_host::in_default_float_mode;
use ipujit_host::sync::LazyLock;
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{Bundle, Fault, FpControl, Slot, WORKERS};
use ipujit_tile::{ContextId, Difference, Interpreter, Launch, MemoryError, Stop, UpToBreakpoint};
use std::ops::Range;

/// Whether the environment asks that code be compiled when it first runs.
static COMPILES_AT_ONCE: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("IPUJIT_COMPILE_AT_ONCE").is_some_and(|it| !it.is_empty() && it != "0")
});

/// What runs the code. All give the same bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Engine {
    /// Compiled code, [once that pays](Tile::set_compile_threshold) and unless
    /// [`why_no_jit`](crate::why_no_jit) gives a reason. It is the default.
    #[cfg_attr(feature = "jit", default)]
    Jit,
    /// The interpreter. It is the default without the `jit` feature.
    #[cfg_attr(not(feature = "jit"), default)]
    Interpreter,
    /// The definition that the others are held to: the interpreter runs one bundle at a time, in
    /// the order in which an IPU's contexts issue. It is several times slower.
    Lockstep,
}

#[inline(never)]
fn interpret(
    state: &mut ipujit_tile::Tile,
    mut interpreter: Interpreter,
    engine: Engine,
    run: &Run,
    budget: u64,
) -> Stop {
    let stepper = run.breakpoints.map(|breakpoints| UpToBreakpoint { interpreter, breakpoints });
    match (engine, stepper) {
        (Engine::Lockstep, None) => state.run_in_lockstep(&mut interpreter, budget),
        (Engine::Lockstep, Some(mut stepper)) => state.run_in_lockstep(&mut stepper, budget),
        (_, None) => state.run(&mut interpreter, budget),
        (_, Some(mut stepper)) => state.run(&mut stepper, budget),
    }
}

/// One IPU tile, with a module loaded.
///
/// A clone has the same state, engine and breakpoints, and answers to the same interrupt handle.
#[derive(Clone)]
pub struct Tile {
    pub(crate) state: ipujit_tile::Tile,
    pub(crate) module: Module,
    pub(crate) interpreter: Interpreter,
    pub(crate) engine: Engine,
    pub(crate) compile_threshold: Option<u64>,
    pub(crate) local: Local,
    /// Whether the next bundle has a breakpoint that has been reported.
    pub(crate) is_past_breakpoint: bool,
    pub(crate) code: Code,
    /// Set only while a run has something to look out for.
    pub(crate) watch: Option<Box<Watch>>,
}

impl Tile {
    /// An idle tile, seeded with 0, with every floating-point flag off.
    pub fn new(module: &Module) -> Tile {
        let cache = module.cache();
        Tile {
            state: ipujit_tile::Tile::new(cache.program.clone()),
            module: module.clone(),
            interpreter: Interpreter::new(cache.cpu),
            engine: Engine::default(),
            compile_threshold: (cache.is_eager || *COMPILES_AT_ONCE).then_some(0),
            local: Local::default(),
            is_past_breakpoint: false,
            code: Code::default(),
            watch: None,
        }
    }

    /// The module.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The first way in which its memory, its registers or its progress differ from another's.
    pub fn difference(&self, other: &Tile) -> Option<Difference> {
        self.state.difference(&other.state)
    }

    /// Some bytes of memory.
    #[inline]
    pub fn read(&self, address: u32, length: usize) -> Result<&[u8], MemoryError> {
        self.state.memory().bytes(address, length)
    }

    /// Some bytes of memory, for changing.
    #[inline]
    pub fn bytes_mut(&mut self, address: u32, length: usize) -> Result<&mut [u8], MemoryError> {
        self.code.may_be_stale |= address < self.state.program().decoded_end();
        self.state.memory_mut().bytes_mut(address, length)
    }

    /// All of memory, for a tool that changes no linked code.
    pub(crate) fn memory_mut(&mut self) -> &mut [u8] {
        self.code.may_be_stale |= self.state.program().is_fork();
        self.state.memory_mut().all_mut()
    }

    /// The bundle that memory holds at an address, if code can be executed there. It prints as source.
    pub fn bundle_at(&self, address: u32) -> Option<Bundle> {
        self.state.fetch(address).map(|placed| placed.bundle)
    }

    /// Copies bytes into memory.
    #[inline]
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), MemoryError> {
        self.bytes_mut(address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }

    /// Copies `count` values out of memory. The address need not be aligned.
    pub fn read_values<T: Pod>(&self, address: u32, count: usize) -> Result<Vec<T>, MemoryError> {
        self.read(address, count.saturating_mul(size_of::<T>())).map(bytemuck::pod_collect_to_vec)
    }

    /// Copies values into memory. The address need not be aligned.
    #[inline]
    pub fn write_values<T: Pod>(&mut self, address: u32, values: &[T]) -> Result<(), MemoryError> {
        self.write(address, bytemuck::cast_slice(values))
    }

    /// The addresses that neither the program nor the stacks use.
    pub fn free_memory(&self) -> Range<u32> {
        self.state.free_memory()
    }

    /// The addresses of all stacks and scratch.
    pub fn stacks(&self) -> Range<u32> {
        self.state.stacks()
    }

    /// Gives each worker its own random stream, which depends only on the seed.
    pub fn seed(&mut self, seed: u64) {
        self.state.seed(seed);
    }

    /// The state of every random stream, which shows whether a run has drawn from any.
    pub(crate) fn generators(&self) -> [Option<[u64; 2]>; WORKERS] {
        std::array::from_fn(|number| ContextId::worker(number).map(|id| self.prng(id)))
    }

    /// Sets the floating-point flags that workers are launched with.
    pub fn set_fp_control(&mut self, control: FpControl) {
        self.state.set_fp_control(control);
    }

    /// Chooses the engine. It may change between any two runs.
    pub fn set_engine(&mut self, engine: Engine) {
        self.engine = engine;
    }

    /// Sets how many bundles the JIT runs for each function that it compiles. With `None` that
    /// depends on the function, which is interpreted until compiling it has come to pay. With
    /// `Some(0)` code is compiled when it first runs. Results are the same.
    ///
    /// A new tile has `None`, or `Some(0)` if its module is [eager](Module::eager) or the
    /// environment has `IPUJIT_COMPILE_AT_ONCE=1`.
    pub fn set_compile_threshold(&mut self, bundles: Option<u64>) {
        self.compile_threshold = bundles;
    }

    /// Makes a vertex the tile's only work.
    #[inline]
    pub fn launch(&mut self, launch: Launch) {
        self.state.launch(launch);
        self.is_past_breakpoint = false;
    }

    /// Makes a function call on one context the tile's only work.
    ///
    /// It sets `$sp`, and `$lr` so that returning gives [`Stop::Exit`], and then the registers
    /// that are given. The others keep their values.
    pub fn call(&mut self, id: ContextId, entry: u32, registers: &[(Slot, u64)]) {
        self.state.call(id, entry);
        registers.iter().for_each(|&(slot, value)| self.set_register(id, slot, value));
        self.is_past_breakpoint = false;
    }

    /// Runs at most `budget` bundles, and says why it stopped. Another run goes on from there.
    #[inline]
    pub fn run(&mut self, budget: u64) -> Stop {
        if self.watch.is_some() {
            return self.run_watched(budget, None);
        }
        self.run_on(self.engine, budget)
    }

    /// Runs one bundle, whatever breakpoint or interrupt there is. It gives [`Stop::Budget`] if
    /// nothing else happened.
    pub fn step(&mut self) -> Stop {
        self.run_on(Engine::Interpreter, 1)
    }

    /// Runs with no regard to breakpoints or interrupts.
    #[inline]
    pub(crate) fn run_on(&mut self, engine: Engine, budget: u64) -> Stop {
        self.run_with(engine, &Run { threshold: self.compile_threshold, ..Run::COMPILED }, budget)
    }

    /// The same, with more to tell the JIT.
    pub(crate) fn run_with(&mut self, engine: Engine, run: &Run, budget: u64) -> Stop {
        if !self.code.is_linked() {
            return self.run_changing(engine, run, budget);
        }
        let before = self.instructions();
        let stop = self.run_program(engine, run, budget);
        if let Stop::Exit(_) = stop {
            return stop;
        }
        let stop = self.settle(stop, before);
        if !self.has_outgrown_program(stop) {
            return stop;
        }
        self.outgrow_program(stop);
        self.run_changing(engine, run, budget - (self.instructions() - before))
    }

    /// Runs for as long as the tile's program serves.
    #[inline(always)]
    pub(super) fn run_program(&mut self, engine: Engine, run: &Run, budget: u64) -> Stop {
        let Tile { state, module, interpreter, local, code, .. } = self;
        // A call of its own would cost the shortest launch a fifth more.
        in_default_float_mode(
            #[inline(always)]
            || match engine {
                Engine::Jit => code.cache(module).run(state, *interpreter, local, run, budget),
                Engine::Interpreter | Engine::Lockstep => {
                    interpret(state, *interpreter, engine, run, budget)
                }
            },
        )
    }

    /// Notes that a breakpoint has been left, and tells a call to the host from a stray jump.
    #[cold]
    pub(crate) fn settle(&mut self, stop: Stop, instructions_before: u64) -> Stop {
        if self.instructions() != instructions_before {
            self.is_past_breakpoint = false;
        }
        if let Stop::Fault(Fault::NoInstruction(address)) = stop
            && let Some((number, id)) = self.module.host_function_at(address).zip(self.current())
        {
            self.set_register(id, Slot::PC, self.register(id, Slot::LINK));
            self.is_past_breakpoint = false;
            return Stop::HostCall(number);
        }
        stop
    }

    /// The context that stopped. After a `trap` another may be the next to issue. There is none after an exit.
    pub fn current(&self) -> Option<ContextId> {
        self.state.current()
    }

    /// The address of the next bundle. There is none after an exit.
    pub fn pc(&self) -> Option<u32> {
        self.current().map(|id| self.state.context(id).pc())
    }

    /// Bundles executed since the launch, by all contexts. A budget counts these.
    pub fn instructions(&self) -> u64 {
        self.state.instructions()
    }

    /// IPU cycles since the launch.
    pub fn cycles(&self) -> u64 {
        self.state.cycles()
    }

    /// How the JIT has run this tile's code so far.
    pub fn activity(&self) -> Activity {
        self.local.activity
    }

    /// A message, at its source line, for the stop that the last run gave. An exit has none.
    pub fn explain(&self, stop: Stop) -> Option<Diagnostic> {
        let id = self.state.current()?;
        let context = self.state.context(id);
        let (pc, previous) = (context.pc(), context.pc().wrapping_sub(INSTRUCTION));
        let (address, message) = match stop {
            Stop::Exit(_) => return None,
            Stop::Budget => {
                let spent = self.state.instructions();
                (pc, format!("the budget ran out on {id}, after {spent} instructions"))
            }
            Stop::Breakpoint => (pc, format!("{id} reached a breakpoint")),
            Stop::Interrupt => (pc, format!("{id} was interrupted")),
            Stop::HostCall(number) => {
                let name = self.module.host_function(number).unwrap_or_default();
                (previous, format!("{id} called the host function `{name}`"))
            }
            Stop::Trap(number) => (previous, format!("{id} reached `trap {number}`")),
            Stop::Sync(zone) => {
                (previous, format!("{id} waits for other tiles, in sync zone {zone}"))
            }
            Stop::Exchange(word) => {
                let size = if word >> 31 == 0 { INSTRUCTION } else { 2 * INSTRUCTION };
                let message = format!("{id} reached the exchange instruction {word:#010x}");
                (pc.wrapping_sub(size), message)
            }
            Stop::CsrRead(csr) => {
                (previous, format!("{id} read CSR {csr:#04x}, which is not modelled"))
            }
            Stop::CsrWrite { csr, value } => (
                previous,
                format!("{id} wrote {value:#x} to CSR {csr:#04x}, which is not modelled"),
            ),
            Stop::Fault(fault @ Fault::NoInstruction(_)) => {
                let falls = |at| self.state.fetch(at).is_some_and(|placed| placed.next == pc);
                let fell_from = [previous, previous.wrapping_sub(INSTRUCTION)]
                    .into_iter()
                    .find(|&at| falls(at));
                (
                    fell_from.unwrap_or(context.word(Slot::JUMPED_FROM)),
                    format!("{id} faulted: {fault}"),
                )
            }
            Stop::Fault(fault) => (pc, format!("{id} faulted: {fault}")),
        };
        let diagnostic = self.module.debug().diagnostic_at(address, message);
        let diagnostic = if stop == Stop::Breakpoint { diagnostic.into_note() } else { diagnostic };
        let linked = self.module.program().fetch(address).map(|placed| placed.bundle);
        Some(match self.bundle_at(address).filter(|&bundle| Some(bundle) != linked) {
            Some(bundle) => {
                diagnostic.with_note(format!("memory at {address:#x} holds `{bundle}`"))
            }
            None => diagnostic,
        })
    }
}
