//! Runs the code at the PC: interprets it, or finds or compiles it.

use crate::cache::CodeCache;
use crate::vector::Runtime;
use crate::{Local, Run, tiers};
use ipujit_isa::Slot;
use ipujit_lowering::ir::Reason;
use ipujit_tile::{Core, Executor, Interpreter, Memory, Pause, Stop, Tile, UpToBreakpoint};

/// Compiled code returns after at most this many bundles, so that its loops can be specialised.
const LONGEST_CALL: u64 = 1 << 27;

impl CodeCache {
    /// Runs at most `budget` bundles of a tile that holds the program.
    #[inline]
    pub fn run(
        &self,
        tile: &mut Tile,
        interpreter: Interpreter,
        local: &mut Local,
        run: &Run,
        budget: u64,
    ) -> Stop {
        if let Some(breakpoints) = run.breakpoints {
            let stepper = UpToBreakpoint { interpreter, breakpoints };
            return self.run_to_breakpoint(tile, stepper, local, budget);
        }
        let (before, runtime) = (tile.instructions(), Runtime::new(local));
        let mut jit = Jit { cache: self, interpreter, runtime, run, cold_bundles: 0 };
        let mut allowed = 0;
        let stop = loop {
            let slice = LONGEST_CALL.min(budget - allowed);
            let stop = tile.run(&mut jit, slice);
            allowed += slice;
            if stop != Stop::Budget || allowed == budget || tile.instructions() - before < allowed {
                break stop;
            }
        };
        if jit.cold_bundles > 0 {
            std::hint::cold_path();
            jit.runtime.runner.activity.cold_bundles += jit.cold_bundles;
            // What the compiled part of a run has saved pays for the rest.
            self.account.earn((tile.instructions() - before).saturating_sub(jit.cold_bundles));
        }
        stop
    }
}

/// Runs compiled code, and interprets what that leaves.
struct Jit<'a> {
    cache: &'a CodeCache,
    interpreter: Interpreter,
    runtime: Runtime<'a>,
    run: &'a Run<'a>,
    cold_bundles: u64,
}

impl Jit<'_> {
    /// Compiles the code at the PC if that is due, and else interprets for a while.
    #[cold]
    #[inline(never)]
    fn miss(&mut self, core: &mut Core<'_>) -> Option<Pause> {
        let (cache, address, mode) = (self.cache, core.context.pc(), core.mode());
        let is_interrupted = self.run.is_interrupted.unwrap_or(&|| false);
        if is_interrupted() {
            return Some(Pause::Declined);
        }
        let can_compile = cache.why_no_jit().is_none() && cache.account.check_limits().is_ok();
        if can_compile && cache.is_due(address, mode, self.run.threshold) {
            cache.add(address, mode, is_interrupted);
            return None;
        }
        let start = core.context.get(Slot::CLOCK);
        let stint = tiers::stint(self.run.threshold.filter(|_| can_compile));
        let pause = self.interpreter.run_to_jump_after(core, stint);
        if can_compile {
            let bundles = (core.context.get(Slot::CLOCK) - start) / core.role.cycles_per_issue();
            self.cold_bundles += bundles;
            cache.account.earn(bundles);
        } else {
            self.runtime.runner.activity.fallbacks += 1;
        }
        pause
    }
}

impl Executor for Jit<'_> {
    #[inline]
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        // Compiling from every place at which a context is paused would cost more than it saves.
        if core.is_midway
            && let Some(pause) = self.interpreter.run_to_jump(core)
        {
            return pause;
        }
        while core.has_time() {
            let Some(region) = self.cache.find(core.context.pc(), core.mode()) else {
                let pause = match core.program.fetch(core.context.pc()) {
                    Some(_) => self.miss(core),
                    // It is fetched from memory, or it faults.
                    None => self.interpreter.run_to_jump(core),
                };
                match pause {
                    Some(pause) => return pause,
                    None => continue,
                }
            };
            let Ok(native) = &region.native else {
                self.runtime.runner.activity.fallbacks += 1;
                if self.cache.why_no_jit().is_some() {
                    break;
                }
                match self.interpreter.run_to_jump(core) {
                    Some(pause) => return pause,
                    None => continue,
                }
            };
            let reason = native.run(core, &mut self.runtime);
            self.runtime.runner.specialise();
            match reason {
                Reason::Jump => {}
                Reason::Branch => core.wait_for_target(),
                Reason::Request(request) => return Pause::Request(request),
                Reason::Interpret if native.is_late(core) => break,
                // A check that was taken out of a loop may fail though no access does.
                Reason::Interpret => {
                    if let Some(pause) = self.interpreter.run_to_jump(core) {
                        return pause;
                    }
                }
            }
        }
        self.interpreter.advance(core)
    }

    #[inline]
    fn commit(&mut self, memory: &mut Memory) {
        self.runtime.commit(memory);
    }

    fn discard(&mut self) {
        self.runtime.discard();
    }
}
