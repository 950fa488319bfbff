//! A tile, its memory, its vertices and its snapshots.

use crate::arguments::ipujit_argument;
use crate::boundary::{Result, give, guard, ipujit_error, ipujit_string, need, span};
use crate::kernel::{ipujit_kernel, ipujit_options, run_options};
use crate::module::ipujit_module;
use ipujit::machine::Snapshot;
use ipujit::vertex::BoundVertex;
use ipujit::{Bindings, Stop, Tile};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;

/// One IPU tile, with a module loaded.
pub struct ipujit_tile {
    pub(crate) tile: Tile,
    /// Those that it was made with.
    options: ipujit::RunOptions,
    pub(crate) last_stop: Option<Stop>,
    /// Whether a step gave that stop.
    pub(crate) was_step: bool,
}

/// A vertex and its data in a tile's memory.
pub struct ipujit_vertex(BoundVertex);

/// A copy of all of a tile's state.
pub struct ipujit_snapshot(Snapshot);

/// Tile addresses.
#[repr(C)]
pub struct ipujit_range {
    /// The first.
    pub start: u32,
    /// The one after the last.
    pub end: u32,
}

impl From<Range<u32>> for ipujit_range {
    fn from(Range { start, end }: Range<u32>) -> ipujit_range {
        ipujit_range { start, end }
    }
}

pub(crate) fn shared(tile: Option<&ipujit_tile>) -> Result<&Tile> {
    Ok(&need(tile, "`tile`")?.tile)
}

pub(crate) fn exclusive(tile: Option<&mut ipujit_tile>) -> Result<&mut Tile> {
    Ok(&mut need(tile, "`tile`")?.tile)
}

/// The tile, with its last stop forgotten.
#[inline]
pub(crate) fn idle(tile: Option<&mut ipujit_tile>) -> Result<&mut Tile> {
    let tile = need(tile, "`tile`")?;
    tile.last_stop = None;
    Ok(&mut tile.tile)
}

/// An idle tile, with the engine, seed and flags of `options`, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_new(
    module: Option<&ipujit_module>,
    options: Option<&ipujit_options<'_>>,
    tile: Option<&mut MaybeUninit<Box<ipujit_tile>>>,
) -> Option<Box<ipujit_error>> {
    give(tile, || {
        let options = run_options(options)?;
        if options.verify {
            return Err("IPUJIT_VERIFY is for kernels, and not for tiles".into());
        }
        let tile = options.tile(&need(module, "`module`")?.module);
        Ok(Box::new(ipujit_tile { tile, options, last_stop: None, was_step: false }))
    })
}

/// Frees a tile.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_free(tile: Option<Box<ipujit_tile>>) {
    drop(tile);
}

/// The addresses that neither the program nor the stacks use.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_tile_unused_memory(
    tile: Option<&ipujit_tile>,
    range: Option<&mut MaybeUninit<ipujit_range>>,
) -> Option<Box<ipujit_error>> {
    give(range, || Ok(shared(tile)?.free_memory().into()))
}

/// Copies bytes out of tile memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_tile_read(
    tile: Option<&ipujit_tile>,
    address: u32,
    bytes: *mut c_void,
    size: usize,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        let source = shared(tile)?.read(address, size)?;
        let room = span(bytes.cast::<u8>(), size, "`bytes`")?;
        // SAFETY: C promises room for this many, and has no pointer into the tile.
        unsafe { room.cast::<u8>().copy_from_nonoverlapping(source.as_ptr(), size) };
        Ok(())
    })
}

/// Copies bytes into tile memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_tile_write(
    tile: Option<&mut ipujit_tile>,
    address: u32,
    bytes: *const c_void,
    size: usize,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        let room = exclusive(tile)?.bytes_mut(address, size)?;
        // SAFETY: C promises this many bytes, and has no pointer into the tile.
        room.copy_from_slice(unsafe { &*span(bytes.cast(), size, "`bytes`")? });
        Ok(())
    })
}

/// Puts a kernel's vertex and inputs in a tile of the same module. An output's `data` is not used.
/// The vertex takes addresses from `within`, or with NULL from all unused memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_vertex_new(
    kernel: Option<&ipujit_kernel>,
    tile: Option<&mut ipujit_tile>,
    arguments: *const ipujit_argument,
    count: usize,
    within: Option<&ipujit_range>,
    vertex: Option<&mut MaybeUninit<Box<ipujit_vertex>>>,
) -> Option<Box<ipujit_error>> {
    give(vertex, || {
        let ipujit_kernel { kernel, class } = need(kernel, "`kernel`")?;
        let ipujit_tile { tile, options, .. } = need(tile, "`tile`")?;
        kernel.options().check_against(options)?;
        // SAFETY: C promises this many arguments.
        let arguments = unsafe { &*span(arguments, count, "`arguments`")? };
        let values = arguments.iter().map(|it| it.check(class)?.binding(std::iter::empty()));
        let bindings: Bindings = values.collect::<Result<_>>()?;
        let memory = within.map_or(tile.free_memory(), |range| range.start..range.end);
        Ok(Box::new(ipujit_vertex(kernel.entry().bind_within(tile, &bindings, memory)?)))
    })
}

/// The addresses that a vertex takes up.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_vertex_memory(
    vertex: Option<&ipujit_vertex>,
    range: Option<&mut MaybeUninit<ipujit_range>>,
) -> Option<Box<ipujit_error>> {
    give(range, || Ok(need(vertex, "`vertex`")?.0.memory().into()))
}

/// The addresses of one row of a field. A plain vector is row 0.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_vertex_row(
    vertex: Option<&ipujit_vertex>,
    field: ipujit_string,
    row: usize,
    range: Option<&mut MaybeUninit<ipujit_range>>,
) -> Option<Box<ipujit_error>> {
    give(range, || Ok(need(vertex, "`vertex`")?.0.row(field.text("`field`")?, row)?.into()))
}

/// Makes a vertex the only work of the tile that holds it.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_vertex_launch(
    vertex: Option<&ipujit_vertex>,
    tile: Option<&mut ipujit_tile>,
) -> Option<Box<ipujit_error>> {
    guard(|| Ok(need(vertex, "`vertex`")?.0.launch_on(idle(tile)?)?))
}

/// Launches a vertex and runs at most `budget` bundles. Any stop but an exit is an error.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_vertex_run(
    vertex: Option<&ipujit_vertex>,
    tile: Option<&mut ipujit_tile>,
    budget: u64,
) -> Option<Box<ipujit_error>> {
    guard(|| Ok(need(vertex, "`vertex`")?.0.run(idle(tile)?, budget).map(drop)?))
}

/// Frees a vertex. The tile's memory stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_vertex_free(vertex: Option<Box<ipujit_vertex>>) {
    drop(vertex);
}

/// Copies a tile's memory, registers, random state and schedule.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_snapshot_new(
    tile: Option<&ipujit_tile>,
    snapshot: Option<&mut MaybeUninit<Box<ipujit_snapshot>>>,
) -> Option<Box<ipujit_error>> {
    give(snapshot, || Ok(Box::new(ipujit_snapshot(shared(tile)?.snapshot()))))
}

/// Puts any tile of the same module in the state of a snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_snapshot_restore(
    snapshot: Option<&ipujit_snapshot>,
    tile: Option<&mut ipujit_tile>,
) -> Option<Box<ipujit_error>> {
    guard(|| Ok(idle(tile)?.restore(&need(snapshot, "`snapshot`")?.0)?))
}

/// Frees a snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_snapshot_free(snapshot: Option<Box<ipujit_snapshot>>) {
    drop(snapshot);
}
