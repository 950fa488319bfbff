//! Runs the code at the PC: interprets it, or finds or compiles it.

use crate::cache::{CodeCache, Region};
use crate::native::Native;
use crate::vector::Runtime;
use crate::{Activity, ClearOf, Run, tiers};
use ipujit_isa::{Role, Slot};
use ipujit_lowering::ir::Reason;
use ipujit_tile::{Core, Executor, Interpreter, Pause, Stop, Tile};

/// The bits of `WSR` that hold the worker's number.
const WORKER_NUMBER: u32 = 7;

impl CodeCache {
    /// Runs at most `budget` bundles of a tile that holds the program. It is `resuming` if the PC
    /// may be in the middle of a block.
    #[inline]
    pub fn run(
        &self,
        tile: &mut Tile,
        interpreter: Interpreter,
        activity: &mut Activity,
        resuming: bool,
        run: &Run,
        budget: u64,
    ) -> Stop {
        let (before, runtime) = (tile.instructions(), Runtime::new(activity));
        let mut jit = Jit { cache: self, interpreter, runtime, resuming, run, cold_bundles: 0 };
        let stop = tile.run(&mut jit, budget);
        jit.runtime.release(tile.memory_mut());
        if jit.cold_bundles > 0 {
            std::hint::cold_path();
            jit.runtime.activity.cold_bundles += jit.cold_bundles;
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
    /// It must be released when the run ends.
    runtime: Runtime<'a>,
    /// Whether the PC may be in the middle of a block. Compiling from every place at which a
    /// budget happens to end would cost more than it saves.
    resuming: bool,
    run: &'a Run<'a>,
    cold_bundles: u64,
}

impl<'a> Jit<'a> {
    /// A region's best code, having brought memory up to date unless that code is watchful.
    #[inline(always)]
    fn code(&mut self, region: &'a Region, core: &mut Core<'_>) -> Option<&'a Native> {
        let watchful = match region.watchful.get() {
            Some(watchful) => watchful.as_ref(),
            None if self.runtime.is_holding() && core.role == Role::Worker => {
                self.cache.watchful(region)
            }
            None => None,
        };
        watchful.or_else(|| {
            self.runtime.release(core.memory);
            region.native.as_ref().ok()
        })
    }

    /// Compiles the code at the PC if that is due, and else interprets for a while.
    #[cold]
    #[inline(never)]
    fn miss(&mut self, core: &mut Core<'_>) -> Option<Pause> {
        let (cache, address, mode) = (self.cache, core.context.pc(), core.mode());
        if self.run.is_interrupted.is_some_and(|is_interrupted| is_interrupted()) {
            return Some(Pause::Declined);
        }
        let can_compile = cache.why_no_jit().is_none() && cache.account.check_limits().is_ok();
        if can_compile && cache.is_due(address, mode, self.run.threshold) {
            cache.get(address, mode);
            return None;
        }
        self.runtime.release(core.memory);
        let start = core.context.get(Slot::CLOCK);
        let stint = tiers::stint(self.run.threshold.filter(|_| can_compile));
        let pause = self.interpreter.run_to_jump_after(core, stint);
        if can_compile {
            let bundles = (core.context.get(Slot::CLOCK) - start) / core.role.cycles_per_issue();
            self.cold_bundles += bundles;
            cache.account.earn(bundles);
        } else {
            self.runtime.activity.fallbacks += 1;
        }
        pause
    }
}

impl Executor for Jit<'_> {
    #[inline]
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        if (std::mem::take(&mut self.resuming) || core.is_midway)
            && let Some(pause) = self.interpreter.run_to_jump(core)
        {
            return pause;
        }
        while core.has_time() {
            let Some(region) = self.cache.find(core.context.pc(), core.mode()) else {
                if core.program.fetch(core.context.pc()).is_none() {
                    break;
                }
                match self.miss(core) {
                    Some(pause) => return pause,
                    None => continue,
                }
            };
            let Some(native) = self.code(region, core) else {
                self.runtime.activity.fallbacks += 1;
                if self.cache.why_no_jit().is_some() {
                    break;
                }
                match self.interpreter.run_to_jump(core) {
                    Some(pause) => return pause,
                    None => continue,
                }
            };
            let reason = native.run(core, &mut self.runtime);
            // A vertex that has one worker has no others to wait for.
            if let items @ 1.. = std::mem::take(&mut self.runtime.missed)
                && core.role == Role::Worker
                && core.context.word(Slot::WSR) & WORKER_NUMBER != 0
            {
                self.cache.count_missed(region, items);
            }
            match reason {
                Reason::Jump => {}
                Reason::Branch => core.wait_for_target(),
                Reason::Request(request) => return Pause::Request(request),
                Reason::Interpret if native.is_late(core) => break,
                // A check that was taken out of a loop may fail though no access does.
                Reason::Interpret => {
                    self.runtime.release(core.memory);
                    if let Some(pause) = self.interpreter.run_to_jump(core) {
                        return pause;
                    }
                }
            }
        }
        self.runtime.release(core.memory);
        self.interpreter.advance(core)
    }
}

impl Executor for ClearOf<'_> {
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        while core.has_time()
            && !self.breakpoints.contains(&core.context.pc())
            && let Some(region) = self.cache.get(core.context.pc(), core.mode())
            && let Ok(native) = &region.native
            && *self.known.entry(std::ptr::from_ref(region).addr()).or_insert_with(|| {
                !region.extent.bundles.iter().any(|address| self.breakpoints.contains(address))
            })
        {
            match native.run(core, &mut Runtime::new(self.activity)) {
                Reason::Jump => {}
                Reason::Branch => core.wait_for_target(),
                Reason::Request(request) => return Pause::Request(request),
                Reason::Interpret => break,
            }
        }
        Pause::Declined
    }
}
