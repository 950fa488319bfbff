//! The layout of the log of accesses, which the tile keeps and compiled code adds to.
//!
//! It is one array of 32-bit words. Each place below is the index of one.

use crate::Width;

/// How many entries there is room for. An index is masked with one less, so none is out of bounds.
pub const CAPACITY: usize = 1 << 20;
/// With this many entries the log is full. The rest is room for those that come before the next test.
pub const FULL: usize = CAPACITY / 2;
/// The bytes of tile memory that share a state in [`LINES`].
pub const LINE: u32 = 64;
/// The state of a line whose loads are not logged, since nothing is expected to store there.
pub const QUIET: u8 = 16;
/// The state of a line whose stores are not logged either, since only the running worker uses it.
/// Every other state is less than both.
pub const OWN: u8 = QUIET + 1;

/// A worker's *home* is this many bytes on each side of `$mworker_base`: its scratch, and the top of
/// its stack. One entry stands for all its accesses there, so it need not log them.
pub const HOME: u32 = crate::memory_map::SCRATCH;

/// The number of entries.
pub const COUNT: usize = 0;
/// A byte for each line, from address 0 on.
pub const LINES: usize = 16;
/// A word for each entry: its [`tag`] plus its address.
pub const TAGS: usize = LINES + (1 << 20) / LINE as usize / 4;
/// A word for each entry: the low bits of a clock, which is no later than the access.
pub const TIMES: usize = TAGS + CAPACITY + STAGGER;
/// Two words for each entry: the bytes at a store's address before it.
pub const OLD: usize = TIMES + CAPACITY + STAGGER;
/// The size of the whole.
pub const WORDS: usize = OLD + 2 * CAPACITY;

/// Keeps the parts of one entry in different sets of the host's cache.
const STAGGER: usize = 272;

/// The bit of a tag for an access whose time is exact, and which stands for no later one.
pub const EXACT: u32 = 1 << 23;
/// The bit of a tag for an access to two words.
pub const PAIR: u32 = 1 << 24;
/// The bit of a tag for a store.
pub const STORE: u32 = 1 << 25;

/// What is added to the address of an access, to say what kind it is.
#[inline(always)]
pub const fn tag(width: Width, is_store: bool) -> u32 {
    (width.bytes() > 4) as u32 * PAIR + is_store as u32 * STORE
}
