//! An allocator under which a stray access next to tile memory or the workspace ends the test.
#![allow(unsafe_code)]

use ipujit::memory_map::{BASE, SIZE};
use libtest_mimic::{Failed, Trial};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// A multiple of any page size.
const GUARD: usize = 1 << 16;
/// The alignment of the workspace.
const CACHE_LINE: usize = 64;

struct GuardPages;

#[global_allocator]
static ALLOCATOR: GuardPages = GuardPages;

thread_local! {
    static GUARDS_THE_END: Cell<bool> = const { Cell::new(false) };
}

/// Chooses which end of this thread's next allocations touches a guard. Only one can, exactly.
pub fn guard_the_end(is_end: bool) {
    GUARDS_THE_END.set(is_end);
}

/// The bytes between the guards, if the allocation is to have them.
fn room(layout: Layout) -> Option<usize> {
    let is_guarded = layout.align() == CACHE_LINE || layout.size() >= SIZE as usize;
    is_guarded.then(|| layout.size().next_multiple_of(GUARD))
}

// SAFETY: each guarded allocation is a mapping of its own, and the system's allocator has the rest.
unsafe impl GlobalAlloc for GuardPages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: this is the caller's promise.
        let Some(room) = room(layout) else { return unsafe { System.alloc(layout) } };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the calls touch only the new mapping, which has room to align its middle.
        unsafe {
            let mapping = libc::mmap(null_mut(), room + 3 * GUARD, libc::PROT_NONE, flags, -1, 0);
            if mapping == libc::MAP_FAILED {
                return null_mut();
            }
            let excess = mapping.addr().wrapping_neg() % GUARD;
            let start = mapping.byte_add(excess + GUARD);
            libc::munmap(mapping, excess);
            libc::munmap(start.byte_add(room + GUARD), GUARD - excess);
            if libc::mprotect(start, room, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return null_mut();
            }
            let spare = room - layout.size().next_multiple_of(layout.align());
            start.byte_add(if GUARDS_THE_END.get() { spare } else { 0 }).cast()
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: this is the caller's promise, and a new mapping holds zeros.
        unsafe { room(layout).map_or_else(|| System.alloc_zeroed(layout), |_| self.alloc(layout)) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the same layout chose the same way when it was allocated.
        unsafe {
            let Some(room) = room(layout) else { return System.dealloc(pointer, layout) };
            let mapping = pointer.map_addr(|address| address / GUARD * GUARD - GUARD);
            libc::munmap(mapping.cast(), room + 2 * GUARD);
        }
    }
}

pub fn trials() -> Vec<Trial> {
    vec![Trial::test("guard-pages/lie-next-to-tile-memory", lie_next_to_tile_memory)]
}

fn lie_next_to_tile_memory() -> Result<(), Failed> {
    let (_reader, writer) = std::io::pipe()?;
    let is_readable = |byte: *const u8| {
        // SAFETY: the kernel checks the address.
        unsafe { libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), byte.cast(), 1) == 1 }
    };
    // The memory has a slack that vectors may read, and a cache line to spare.
    let past_the_end = (SIZE as usize + ipujit_tile::Memory::SLACK + CACHE_LINE) as isize;
    for (is_end, outside) in [(false, -1), (true, past_the_end)] {
        guard_the_end(is_end);
        let tile = ipujit::Tile::new(&ipujit::Module::bundled());
        let first = tile.read(BASE, 1)?.as_ptr();
        assert!(is_readable(first) && !is_readable(first.wrapping_offset(outside)));
    }
    Ok(())
}
