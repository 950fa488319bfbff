//! Runs that look out for something: breakpoints, interrupts and hooks.
//!
//! Compiled code is shared and never changes, so none of this is compiled in. A watched run is a
//! series of plain runs with smaller budgets, and a budget ends exactly in both engines.

use crate::machine::{Access, Engine, Footprint};
use crate::{Error, Result, Stop, Tile};
use ipujit_engine::Run;
use ipujit_host::in_default_float_mode;
use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The most bundles between two looks at the interrupt handle: some milliseconds, interpreted.
const SLICE: u64 = 1 << 20;

/// Stops tiles from another thread, or from a signal handler. Clones are the same handle.
#[derive(Clone, Default, Debug)]
pub struct InterruptHandle(Arc<AtomicU64>);

impl InterruptHandle {
    /// Makes each tile that has this handle stop once, with [`Stop::Interrupt`], within about a
    /// million bundles. A tile that is not running stops as its next run starts.
    pub fn interrupt(&self) {
        self.0.fetch_add(1, Ordering::Release);
    }

    fn count(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Watch {
    breakpoints: BTreeSet<u32>,
    /// With the count of its interrupts that this tile has answered.
    interrupt: Option<(InterruptHandle, u64)>,
}

impl Watch {
    fn take_interrupt(&mut self) -> bool {
        self.interrupt.as_mut().is_some_and(|(handle, answered)| {
            let count = handle.count();
            std::mem::replace(answered, count) != count
        })
    }
}

type Hook<'a> = &'a mut dyn FnMut(&Tile, &Footprint) -> ControlFlow<()>;

impl Tile {
    /// Stops every context before the bundle at this address. Functions that can reach it by
    /// direct jumps are interpreted, and the rest still run as compiled code.
    pub fn add_breakpoint(&mut self, address: u32) -> Result<()> {
        self.state.fetch(address).ok_or(Error::NoBundle(address))?;
        let watch = self.watch.get_or_insert_default();
        watch.breakpoints.insert(address);
        self.local.clearances.clear();
        Ok(())
    }

    /// Removes a breakpoint, and says whether there was one.
    pub fn remove_breakpoint(&mut self, address: u32) -> bool {
        let Some(watch) = &mut self.watch else { return false };
        let was_set = watch.breakpoints.remove(&address);
        self.local.clearances.clear();
        self.watch.take_if(|watch| watch.breakpoints.is_empty() && watch.interrupt.is_none());
        was_set
    }

    /// The addresses of the breakpoints, in order.
    pub fn breakpoints(&self) -> impl Iterator<Item = u32> {
        self.watch.iter().flat_map(|watch| watch.breakpoints.iter().copied())
    }

    /// The handle that interrupts this tile.
    pub fn interrupt_handle(&mut self) -> InterruptHandle {
        self.watch.get_or_insert_default().interrupt.get_or_insert_default().0.clone()
    }

    /// Answers to this handle from now on, so that one handle can stop a whole batch.
    pub fn set_interrupt_handle(&mut self, handle: &InterruptHandle) {
        self.watch.get_or_insert_default().interrupt = Some((handle.clone(), handle.count()));
    }

    /// Whether an interrupt has come since the tile last stopped for one.
    pub(crate) fn take_interrupt(&mut self) -> bool {
        self.watch.as_mut().is_some_and(|watch| watch.take_interrupt())
    }

    /// Spends a budget in calls to `run`, such as [`Tile::run`], that each take milliseconds at
    /// most. Between them `poll` is asked whether to go on, and `Break` gives [`Stop::Interrupt`].
    /// It serves a host that must look for its signals on the thread that runs the tile.
    #[inline]
    pub fn run_in_slices(
        &mut self,
        mut budget: u64,
        mut run: impl FnMut(&mut Tile, u64) -> Stop,
        mut poll: impl FnMut() -> ControlFlow<()>,
    ) -> Stop {
        loop {
            let slice = budget.min(SLICE);
            budget -= slice;
            match run(self, slice) {
                Stop::Budget if budget > 0 && poll().is_break() => return Stop::Interrupt,
                Stop::Budget if budget > 0 => {}
                stop => return stop,
            }
        }
    }

    /// What the next bundle will read and write. There is nothing if the tile is idle or the
    /// bundle faults.
    pub fn preview(&self) -> Option<Footprint> {
        in_default_float_mode(|| self.state.preview(self.interpreter))
    }

    /// As [`Tile::run`], but interpreted, and calls `hook` after each bundle.
    ///
    /// `Break` gives [`Stop::Interrupt`], unless that bundle stops the run for a reason of its own.
    pub fn run_traced(
        &mut self,
        budget: u64,
        mut hook: impl FnMut(&Tile, &Footprint) -> ControlFlow<()>,
    ) -> Stop {
        self.run_watched(budget, Some(&mut hook))
    }

    /// As [`Tile::run_traced`], but calls `hook` for each load or store that touches `range`.
    pub fn run_hooked(
        &mut self,
        budget: u64,
        range: Range<u32>,
        mut hook: impl FnMut(&Access) -> ControlFlow<()>,
    ) -> Stop {
        self.run_traced(budget, |_, footprint| {
            // The whole bundle has run, so the hook hears of all of it even after a `Break`.
            let touching = footprint.accesses().iter().filter(|access| access.touches(&range));
            let breaks = touching.filter(|access| hook(access).is_break()).count();
            if breaks > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    #[inline(never)]
    pub(crate) fn run_watched(&mut self, budget: u64, mut hook: Option<Hook<'_>>) -> Stop {
        self.state.move_on();
        let start = self.instructions();
        loop {
            let left = budget - (self.instructions() - start);
            let Some(pc) = self.pc().filter(|_| left > 0) else {
                return self.run_on(Engine::Interpreter, 0);
            };
            if let Some(watch) = &mut self.watch {
                if watch.take_interrupt() {
                    return Stop::Interrupt;
                }
                if watch.breakpoints.contains(&pc) && !self.is_past_breakpoint {
                    self.is_past_breakpoint = true;
                    return Stop::Breakpoint;
                }
            }
            let stop = match &mut hook {
                Some(hook) => self.step_traced(pc, hook),
                None if self.is_past_breakpoint => self.step_from(pc),
                None => self.run_watchfully(left.min(SLICE)),
            };
            if stop != Stop::Budget {
                return stop;
            }
        }
    }

    /// Stops as if the budget were spent when the next bundle has a breakpoint, and rather than
    /// compile once an interrupt has come.
    fn run_watchfully(&mut self, budget: u64) -> Stop {
        // It is lent to the run, and not cloned, since threads may share the handle.
        let watch = self.watch.take();
        let interrupt = watch.as_ref().and_then(|watch| watch.interrupt.as_ref());
        let is_interrupted =
            || interrupt.is_some_and(|(handle, answered)| handle.count() != *answered);
        let breakpoints =
            watch.as_ref().map(|watch| &watch.breakpoints).filter(|it| !it.is_empty());
        let run = Run {
            threshold: self.compile_threshold,
            is_interrupted: Some(&is_interrupted),
            breakpoints,
        };
        let stop = self.run_with(self.engine, &run, budget);
        self.watch = watch;
        stop
    }

    /// Runs the bundle at `pc` and no other.
    fn step_from(&mut self, pc: u32) -> Stop {
        // A context that has returned ends for free, and a budget would go to the next one.
        self.run_on(Engine::Interpreter, self.state.fetch(pc).is_some().into())
    }

    fn step_traced(&mut self, pc: u32, hook: Hook<'_>) -> Stop {
        let (footprint, before) = (self.preview(), self.instructions());
        let stop = self.step_from(pc);
        let done = footprint.filter(|_| self.instructions() > before);
        let breaks = done.is_some_and(|footprint| hook(self, &footprint).is_break());
        if breaks && stop == Stop::Budget { Stop::Interrupt } else { stop }
    }
}
