//! Running a tile, and stopping it.

use crate::boundary::{Result, give, guard, ipujit_error, ipujit_string, need};
use crate::registers::{id, ipujit_context};
use crate::tile::{exclusive, idle, ipujit_range, ipujit_tile};
use ipujit::machine::{Access, AccessKind};
use ipujit::{InterruptHandle, Stop, Tile};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

/// Why a run stopped. After any reason but an exit, another run goes on from the PC.
#[repr(C)]
pub enum ipujit_reason {
    /// Every context has ended. The value is 1 if all workers gave a true status.
    IPUJIT_EXIT,
    /// The budget is spent.
    IPUJIT_BUDGET,
    /// The bundle at the PC has a breakpoint, and has not run.
    IPUJIT_BREAKPOINT,
    /// A `trap`, whose number is the value.
    IPUJIT_TRAP,
    /// A `sync` with other tiles, whose zone is the value.
    IPUJIT_SYNC,
    /// A call to the host function whose index is the value. The PC is the return address.
    IPUJIT_HOST_CALL,
    /// The bundle at the PC faults. It has changed nothing but, in a trap, flags and random state.
    IPUJIT_FAULT,
    /// An interrupt or a hook asked for the stop.
    IPUJIT_INTERRUPT,
    /// An instruction of the exchange, whose first word is the value.
    IPUJIT_EXCHANGE,
    /// A read of a CSR that is not modelled, whose index is the value. See `ipujit_tile_answer`.
    IPUJIT_CSR_READ,
    /// A write to such a CSR, whose index is the value. See `ipujit_tile_written`.
    IPUJIT_CSR_WRITE,
}

/// How a run ended.
#[repr(C)]
pub struct ipujit_stop {
    /// Why.
    pub reason: ipujit_reason,
    /// What the reason says, or 0.
    pub value: u32,
    /// The context that stopped, or 0 after an exit.
    pub context: ipujit_context,
    /// The address of its next bundle, or 0 after an exit.
    pub pc: u32,
    /// Bundles executed since the launch.
    pub instructions: u64,
    /// IPU cycles since the launch.
    pub cycles: u64,
}

impl ipujit_tile {
    #[inline]
    pub(crate) fn run(&mut self, run: impl FnOnce(&mut Tile) -> Stop) -> ipujit_stop {
        use ipujit_reason::*;
        self.was_step = false;
        let tile = &mut self.tile;
        let (reason, value) = match *self.last_stop.insert(run(tile)) {
            Stop::Exit(status) => (IPUJIT_EXIT, status.into()),
            Stop::Budget => (IPUJIT_BUDGET, 0),
            Stop::Breakpoint => (IPUJIT_BREAKPOINT, 0),
            Stop::Trap(number) => (IPUJIT_TRAP, number),
            Stop::Sync(zone) => (IPUJIT_SYNC, zone),
            Stop::HostCall(number) => (IPUJIT_HOST_CALL, number),
            Stop::Exchange(word) => (IPUJIT_EXCHANGE, word),
            Stop::CsrRead(csr) => (IPUJIT_CSR_READ, csr.into()),
            Stop::CsrWrite { csr, .. } => (IPUJIT_CSR_WRITE, csr.into()),
            Stop::Fault(_) => (IPUJIT_FAULT, 0),
            Stop::Interrupt => (IPUJIT_INTERRUPT, 0),
        };
        let (context, pc) =
            (tile.current().map_or(0, |id| id.index() as u32), tile.pc().unwrap_or(0));
        ipujit_stop {
            reason,
            value,
            context,
            pc,
            instructions: tile.instructions(),
            cycles: tile.cycles(),
        }
    }
}

/// Makes a function call the tile's only work. It sets `$sp`, and `$lr` so that returning is an
/// exit. Set the arguments' registers after it.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_call(
    tile: Option<&mut ipujit_tile>,
    context: ipujit_context,
    address: u32,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        idle(tile)?.call(id(context)?, address, &[]);
        Ok(())
    })
}

/// Runs at most `budget` bundles.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_run(
    tile: Option<&mut ipujit_tile>,
    budget: u64,
    stop: Option<&mut MaybeUninit<ipujit_stop>>,
) -> Option<Box<ipujit_error>> {
    give(stop, || Ok(need(tile, "`tile`")?.run(|tile| tile.run(budget))))
}

/// Runs one bundle. The reason is `IPUJIT_BUDGET` if nothing else happened.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_step(
    tile: Option<&mut ipujit_tile>,
    stop: Option<&mut MaybeUninit<ipujit_stop>>,
) -> Option<Box<ipujit_error>> {
    give(stop, || {
        let tile = need(tile, "`tile`")?;
        let stop = tile.run(Tile::step);
        tile.was_step = true;
        Ok(stop)
    })
}

/// The last stop or step in words, at its source line, or NULL if it was an exit.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_explain(tile: Option<&ipujit_tile>) -> Option<Box<ipujit_error>> {
    guard(|| {
        let ipujit_tile { tile, last_stop, was_step, .. } = need(tile, "`tile`")?;
        let explain = if *was_step { Tile::explain_step } else { Tile::explain };
        last_stop.and_then(|stop| explain(tile, stop)).map_or(Ok(()), |it| Err(it.into()))
    })
}

/// After `IPUJIT_CSR_READ`, gives the value that was read, which is otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_answer(
    tile: Option<&mut ipujit_tile>,
    value: u32,
) -> Option<Box<ipujit_error>> {
    guard(|| Ok(exclusive(tile)?.answer(value)?))
}

/// After `IPUJIT_CSR_WRITE`, the value that was written.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_written(
    tile: Option<&ipujit_tile>,
    value: Option<&mut MaybeUninit<u32>>,
) -> Option<Box<ipujit_error>> {
    give(value, || match need(tile, "`tile`")?.last_stop {
        Some(Stop::CsrWrite { value, .. }) => Ok(value),
        _ => Err("the last stop was not a write to a CSR".into()),
    })
}

/// Sets or removes the breakpoint at an address.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_set_breakpoint(
    tile: Option<&mut ipujit_tile>,
    address: u32,
    on: bool,
) -> Option<Box<ipujit_error>> {
    guard(|| set_breakpoint(exclusive(tile)?, address, on))
}

/// Sets or removes the breakpoints at a label, such as ".Lloop", or at a line, such as "scale.S:21".
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_set_breakpoint_at(
    tile: Option<&mut ipujit_tile>,
    place: ipujit_string,
    on: bool,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        let tile = exclusive(tile)?;
        let addresses = tile.module().places(place.text("`place`")?)?;
        addresses.into_iter().try_for_each(|address| set_breakpoint(tile, address, on))
    })
}

fn set_breakpoint(tile: &mut Tile, address: u32, on: bool) -> Result {
    if on {
        tile.add_breakpoint(address)?;
    } else {
        tile.remove_breakpoint(address);
    }
    Ok(())
}

/// One load or store, which has just been made.
#[repr(C)]
pub struct ipujit_access {
    /// Whether it is a store.
    pub is_store: bool,
    /// The context that made it.
    pub context: ipujit_context,
    /// The address of its bundle.
    pub pc: u32,
    /// Its first byte.
    pub address: u32,
    /// Its size in bytes.
    pub size: u32,
    /// The bits that were loaded or stored.
    pub value: u64,
}

/// Returns true to stop the run. It must not throw or `longjmp`.
pub type ipujit_hook =
    Option<unsafe extern "C" fn(user: *mut c_void, access: &ipujit_access) -> bool>;

/// As `ipujit_tile_run`, but interpreted, and calls `hook` for each access that touches `range`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_tile_run_hooked(
    tile: Option<&mut ipujit_tile>,
    budget: u64,
    range: ipujit_range,
    hook: ipujit_hook,
    user: *mut c_void,
    stop: Option<&mut MaybeUninit<ipujit_stop>>,
) -> Option<Box<ipujit_error>> {
    give(stop, || {
        let hook = need(hook, "`hook`")?;
        let tell = |&Access { context, pc, kind, address, width, value }: &Access| {
            let (is_store, context) = (kind == AccessKind::Store, context.index() as u32);
            let access =
                ipujit_access { is_store, context, pc, address, size: width.bytes(), value };
            // SAFETY: C promises a function of this type, which knows what `user` is.
            if unsafe { hook(user, &access) } {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        Ok(need(tile, "`tile`")?.run(|tile| tile.run_hooked(budget, range.start..range.end, tell)))
    })
}

/// Stops a tile from another thread, or from a signal handler.
pub struct ipujit_interrupt(InterruptHandle);

/// A handle that interrupts this tile.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_interrupt_new(
    tile: Option<&mut ipujit_tile>,
    interrupt: Option<&mut MaybeUninit<Box<ipujit_interrupt>>>,
) -> Option<Box<ipujit_error>> {
    give(interrupt, || Ok(Box::new(ipujit_interrupt(exclusive(tile)?.interrupt_handle()))))
}

/// Stops the tile's present run, or else its next one. NULL does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_interrupt_raise(interrupt: Option<&ipujit_interrupt>) {
    interrupt.inspect(|interrupt| interrupt.0.interrupt());
}

/// Frees an interrupt handle.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_interrupt_free(interrupt: Option<Box<ipujit_interrupt>>) {
    drop(interrupt);
}
