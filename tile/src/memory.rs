//! Tile memory.

use crate::Fetches;
use ipujit_isa::memory_map::{BASE, END, SIZE};
use ipujit_isa::{Fault, Width};
use std::ops::Range;

/// Tile addresses and host addresses agree modulo this, so that an aligned buffer is fast.
const HOST_ALIGNMENT: usize = 64;

/// The 624 KiB of one tile. The host commits a page only when it is first written.
pub struct Memory {
    padded: Vec<u8>,
    start: usize,
    fetches: Fetches,
}

/// The host asked for bytes that are not all in tile memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{length} bytes at {address:#x} are not within tile memory ({BASE:#x} to {:#x})", END - 1)]
pub struct MemoryError {
    /// The first address.
    pub address: u32,
    /// The number of bytes.
    pub length: usize,
}

impl Default for Memory {
    fn default() -> Memory {
        let padded = vec![0; HOST_ALIGNMENT + SIZE as usize + Memory::SLACK];
        let start = padded.as_ptr().addr().wrapping_neg() % HOST_ALIGNMENT;
        Memory { padded, start, fetches: Fetches::default() }
    }
}

impl Clone for Memory {
    fn clone(&self) -> Memory {
        let mut copy = Memory::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Memory) {
        self.all_mut().copy_from_slice(source.all());
    }
}

impl Memory {
    /// How far past the last byte a vector may read.
    pub const SLACK: usize = 4096;

    /// Every byte, and then [`Memory::SLACK`] more that mean nothing.
    #[inline(always)]
    pub fn with_slack(&mut self) -> &mut [u8] {
        &mut self.padded[self.start..][..SIZE as usize + Memory::SLACK]
    }

    /// Every byte, from the first tile address on.
    #[inline(always)]
    pub fn all(&self) -> &[u8] {
        &self.padded[self.start..][..SIZE as usize]
    }

    /// Every byte, for writing.
    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [u8; SIZE as usize] {
        self.padded[self.start..].first_chunk_mut().expect("it was made this long")
    }

    /// Every byte, and what has been fetched from them.
    pub(crate) fn with_fetches(&mut self) -> (&[u8], &mut Fetches) {
        (&self.padded[self.start..][..SIZE as usize], &mut self.fetches)
    }

    /// Some bytes.
    #[inline]
    pub fn bytes(&self, address: u32, length: usize) -> Result<&[u8], MemoryError> {
        Ok(&self.all()[Memory::range(address, length)?])
    }

    /// Some bytes, for writing.
    #[inline]
    pub fn bytes_mut(&mut self, address: u32, length: usize) -> Result<&mut [u8], MemoryError> {
        Ok(&mut self.all_mut()[Memory::range(address, length)?])
    }

    #[inline]
    fn range(address: u32, length: usize) -> Result<Range<usize>, MemoryError> {
        let start = address.wrapping_sub(BASE) as usize;
        match start.checked_add(length) {
            Some(end) if end <= SIZE as usize => Ok(start..end),
            _ => Err(MemoryError { address, length }),
        }
    }

    /// Where a guest access falls within [`Memory::all`].
    #[inline(always)]
    pub fn locate(address: u32, width: Width) -> Result<Range<usize>, Fault> {
        let (first, last) = width.bounds();
        if !(first..=last).contains(&address) {
            std::hint::cold_path();
            return Err(Fault::OutOfRange { address, width });
        }
        if !address.is_multiple_of(width.bytes()) {
            std::hint::cold_path();
            return Err(Fault::Misaligned { address, width });
        }
        let start = (address - BASE) as usize;
        Ok(start..start + width.bytes() as usize)
    }
}
