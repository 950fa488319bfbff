//! Tile memory and its banks (pages 40 to 46, and 428 to 431).

use std::collections::BTreeMap;
use std::ops::Range;

pub const BANK: u32 = 16 * 1024;
/// Region 0, whose banks follow one another.
pub const EXECUTABLE: Range<u32> = 0x4C000..0x80000;
/// Region 1, whose banks come in pairs that take turns every 8 bytes.
pub const INTERLEAVED: Range<u32> = 0x80000..0xE8000;
pub const POPULATED: Range<u32> = EXECUTABLE.start..INTERLEAVED.end;

/// A number that two addresses share only if they are in one bank.
pub fn bank(address: u32) -> u32 {
    if INTERLEAVED.contains(&address) {
        address / (2 * BANK) * 2 + address / 8 % 2
    } else {
        address / BANK
    }
}

/// What a word holds until it is written.
pub fn background(address: u32) -> u32 {
    let mixed = address.wrapping_mul(0x9E37_79B1);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B);
    mixed ^ mixed >> 13
}

#[derive(Clone, Default)]
pub struct Memory {
    /// The words that have been written, by address.
    pub written: BTreeMap<u32, u32>,
    /// Words that a store may have reached although its group raised an exception. Page 44 says
    /// that it does, and page 12 that it need not.
    pub unsettled: Vec<u32>,
}

impl Memory {
    pub fn word(&self, address: u32) -> u32 {
        self.written.get(&address).copied().unwrap_or_else(|| background(address))
    }

    /// The aligned value of `size` bytes at an address.
    pub fn load(&self, address: u32, size: u32) -> u128 {
        let words = (0..size.div_ceil(4)).rev().map(|index| self.word((address & !3) + 4 * index));
        let whole = words.fold(0, |upper, word| upper << 32 | u128::from(word));
        (whole >> (8 * (address % 4))) & (u128::MAX >> (128 - 8 * size))
    }

    pub fn store(&mut self, address: u32, words: &[u32]) {
        self.written.extend((address..).step_by(4).zip(words.iter().copied()));
    }
}
