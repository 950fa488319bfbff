//! Many tiles: running them on threads, and moving data between them.

use crate::boundary::{Result, give, guard, ipujit_error, need, span};
use crate::run::ipujit_stop;
use crate::tile::ipujit_tile;
use ipujit::Pool;
use ipujit::machine::{Endpoint, Exchange, StridedCopy};
use std::collections::HashSet;
use std::mem::MaybeUninit;

/// The tiles of a batch. C must have promised `count` of them, which nothing else uses meanwhile.
unsafe fn batch<'a>(
    tiles: *const *mut ipujit_tile,
    count: usize,
) -> Result<Vec<&'a mut ipujit_tile>> {
    // SAFETY: C promises this many.
    let tiles = unsafe { &*span(tiles, count, "`tiles`")? };
    if tiles.iter().collect::<HashSet<_>>().len() < count {
        return Err("a tile is in the batch twice".into());
    }
    // SAFETY: C promises that nothing else uses the tiles, and no two are the same.
    tiles.iter().map(|&tile| need(unsafe { tile.as_mut() }, "a tile")).collect()
}

/// Threads that run batches of tiles.
pub struct ipujit_pool(Pool);

/// Starts this many threads, or for 0, one for each core.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_pool_new(
    threads: usize,
    pool: Option<&mut MaybeUninit<Box<ipujit_pool>>>,
) -> Option<Box<ipujit_error>> {
    give(pool, || Ok(Box::new(ipujit_pool(Pool::new(threads)?))))
}

/// Runs each of `count` tiles for at most `budget` bundles, and fills as many stops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_pool_run(
    pool: Option<&ipujit_pool>,
    tiles: *const *mut ipujit_tile,
    count: usize,
    budget: u64,
    stops: *mut MaybeUninit<ipujit_stop>,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        // SAFETY: C promises this many of each, which nothing else uses.
        let (tiles, stops) =
            unsafe { (batch(tiles, count)?, &mut *span(stops, count, "`stops`")?) };
        let mut jobs: Vec<_> = tiles.into_iter().zip(stops).collect();
        need(pool, "`pool`")?.0.map(&mut jobs, |_, (tile, stop)| {
            stop.write(tile.run(|tile| tile.run(budget)));
        });
        Ok(())
    })
}

/// Ends a pool's threads.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_pool_free(pool: Option<Box<ipujit_pool>>) {
    drop(pool);
}

/// One end of a copy.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ipujit_endpoint {
    /// The tile's place in the batch.
    pub tile: usize,
    /// The address of the first item.
    pub address: u32,
    /// The bytes from the start of each item to the start of the next.
    pub stride: i32,
}

/// A copy of equal items from one tile to another, or within one.
#[repr(C)]
pub struct ipujit_copy {
    /// Where they are read.
    pub from: ipujit_endpoint,
    /// Where they are written.
    pub to: ipujit_endpoint,
    /// The bytes in each item.
    pub size: u32,
    /// The number of items.
    pub count: u32,
}

/// A list of copies between tiles, which has been checked.
pub struct ipujit_exchange(Exchange);

/// Prepares `count` copies. Every item must be in tile memory, and no byte be written twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_exchange_new(
    copies: *const ipujit_copy,
    count: usize,
    exchange: Option<&mut MaybeUninit<Box<ipujit_exchange>>>,
) -> Option<Box<ipujit_error>> {
    give(exchange, || {
        // SAFETY: C promises this many.
        let copies = unsafe { &*span(copies, count, "`copies`")? };
        let end = |ipujit_endpoint { tile, address, stride }| Endpoint { tile, address, stride };
        let copy = |&ipujit_copy { from, to, size, count }| StridedCopy {
            from: end(from),
            to: end(to),
            size,
            count,
        };
        let copies: Vec<StridedCopy> = copies.iter().map(copy).collect();
        Ok(Box::new(ipujit_exchange(Exchange::new(&copies)?)))
    })
}

/// Does the copies among `count` tiles, on a pool's threads. All of them read before any writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_exchange_run(
    exchange: Option<&mut ipujit_exchange>,
    pool: Option<&ipujit_pool>,
    tiles: *const *mut ipujit_tile,
    count: usize,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        // SAFETY: C promises this many, which nothing else uses.
        let tiles = unsafe { batch(tiles, count)? };
        let mut tiles: Vec<_> = tiles.into_iter().map(|tile| &mut tile.tile).collect();
        Ok(need(exchange, "`exchange`")?.0.run(&need(pool, "`pool`")?.0, &mut tiles)?)
    })
}

/// Frees an exchange.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_exchange_free(exchange: Option<Box<ipujit_exchange>>) {
    drop(exchange);
}
