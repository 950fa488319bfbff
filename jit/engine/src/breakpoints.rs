//! Running up to a breakpoint: as compiled code wherever that holds none, and else step by step.

use crate::Local;
use crate::cache::CodeCache;
use crate::native::Native;
use crate::vector::Runtime;
use ipujit_lowering::ir::Reason;
use ipujit_tile::{Core, Executor, Memory, Pause, Stop, Tile, UpToBreakpoint};
use rustc_hash::FxHashMap;

impl CodeCache {
    /// As [`Tile::run`] with this executor, but faster.
    #[cold]
    pub(crate) fn run_to_breakpoint(
        &self,
        tile: &mut Tile,
        stepper: UpToBreakpoint<'_>,
        local: &mut Local,
        budget: u64,
    ) -> Stop {
        let mut known = std::mem::take(&mut local.clearances);
        let runtime = Runtime::new(local);
        let stop =
            tile.run(&mut Clear { cache: self, stepper, known: &mut known, runtime }, budget);
        local.clearances = known;
        stop
    }
}

struct Clear<'a> {
    cache: &'a CodeCache,
    stepper: UpToBreakpoint<'a>,
    known: &'a mut FxHashMap<usize, bool>,
    runtime: Runtime<'a>,
}

impl<'a> Clear<'a> {
    /// The code at the PC, if it holds no breakpoint.
    fn code(&mut self, core: &Core<'_>) -> Option<&'a Native> {
        let (pc, breakpoints) = (core.context.pc(), self.stepper.breakpoints);
        if !core.has_time() || breakpoints.contains(&pc) {
            return None;
        }
        let region = self.cache.get(pc, core.mode())?;
        let is_clear = || !region.extent.bundles.iter().any(|it| breakpoints.contains(it));
        let known = self.known.entry(std::ptr::from_ref(region).addr());
        region.native.as_ref().ok().filter(|_| *known.or_insert_with(is_clear))
    }
}

impl Executor for Clear<'_> {
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        let mut is_midway = core.is_midway;
        loop {
            while !is_midway && let Some(native) = self.code(core) {
                match native.run(core, &mut self.runtime) {
                    Reason::Jump => {}
                    Reason::Branch => core.wait_for_target(),
                    Reason::Request(request) => return Pause::Request(request),
                    Reason::Interpret => break,
                }
            }
            if let Some(pause) = self.stepper.run_to_jump(core) {
                return pause;
            }
            is_midway = false;
        }
    }

    fn commit(&mut self, memory: &mut Memory) {
        self.runtime.commit(memory);
    }

    fn discard(&mut self) {
        self.runtime.discard();
    }
}
