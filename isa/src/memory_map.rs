//! Tile addresses.

use crate::{Fault, Role};
use std::fmt;
use std::ops::Range;

/// The first byte of tile memory.
pub const BASE: u32 = 0x4C000;
/// The first byte of the interleaved region, which 128-bit loads need and which holds no code.
pub const INTERLEAVED: u32 = 0x80000;
/// One past the last byte of tile memory.
pub const END: u32 = 0xE8000;
/// The size of tile memory: 624 KiB.
pub const SIZE: u32 = END - BASE;
/// The size of one memory bank.
pub const BANK: u32 = 0x4000;
/// The size of one instruction.
pub const INSTRUCTION: u32 = 4;

/// The size of each context's stack. A worker's grows down from `$mworker_base`.
pub const STACK: u32 = 0x780;
/// The size of each worker's scratch, which starts at `$mworker_base`.
pub const SCRATCH: u32 = 0x80;
/// The memory that is kept, after the code, for all stacks and scratch.
pub const STACKS: u32 = (crate::WORKERS as u32 + 1) * (STACK + SCRATCH);
/// The return address of a function that the host calls. It is outside tile memory.
pub const HOST_RETURN: u32 = 0xF_FFFC;

/// An address in tile memory, in three bytes, so that a [`Fault`] has room for two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TileAddress([u8; 3]);

impl TileAddress {
    /// Keeps the low 24 bits, which is all that an address in tile memory has.
    #[inline(always)]
    pub const fn new(address: u32) -> TileAddress {
        let [low, middle, high, _] = address.to_le_bytes();
        TileAddress([low, middle, high])
    }

    /// The address.
    pub const fn get(self) -> u32 {
        let [low, middle, high] = self.0;
        u32::from_le_bytes([low, middle, high, 0])
    }
}

impl fmt::Debug for TileAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl fmt::LowerHex for TileAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// The bits of an address that choose its bank. Interleaved banks come in pairs, which take turns
/// every eight bytes.
#[inline(always)]
pub const fn bank_bits(address: u32) -> u32 {
    if address < INTERLEAVED { !(BANK - 1) } else { !(2 * BANK - 1) | 8 }
}

/// Whether two tile addresses are in one bank.
#[inline(always)]
pub const fn same_bank(a: u32, b: u32) -> bool {
    (a ^ b) & bank_bits(a) == 0
}

/// The addresses of the bank that holds an address, or in interleaved memory of its pair of banks.
#[inline(always)]
pub const fn banks_around(address: u32) -> Range<u32> {
    let size = if address < INTERLEAVED { BANK } else { 2 * BANK };
    let start = address & !(size - 1);
    start..start.saturating_add(size)
}

/// Where a program's parts lie: its code, then the stacks, and then its data.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Segments {
    /// The first address after the sections that hold instructions.
    pub code_end: u32,
    /// Whether a bank conflict faults. If so, the three parts share no bank.
    pub bank_conflicts: bool,
}

impl Segments {
    /// The first address after the banks that instructions are fetched from.
    #[inline]
    const fn fetch_end(self) -> u32 {
        (self.code_end + Role::Supervisor.fetch_distance()).next_multiple_of(BANK)
    }

    /// The least address from which on no access can conflict with a fetch.
    #[inline]
    pub fn floor(self) -> u32 {
        if self.bank_conflicts { self.fetch_end().min(INTERLEAVED) } else { BASE }
    }

    /// The least address from which on no store can do so, nor reach the linked code.
    #[inline]
    pub fn store_floor(self) -> u32 {
        if self.bank_conflicts { self.fetch_end() } else { self.stacks().start }
    }

    /// Whether an instruction could stand at an address. Code that has overflowed into interleaved
    /// memory may run there.
    #[inline]
    pub fn can_execute(self, address: u32) -> bool {
        address.is_multiple_of(INSTRUCTION)
            && (BASE..self.code_end.max(INTERLEAVED)).contains(&address)
    }

    /// Faults if one instruction cannot access both addresses.
    #[inline(always)]
    pub fn check_banks(self, [a, b]: [u32; 2]) -> Result<(), Fault> {
        if same_bank(a, b) && self.bank_conflicts {
            std::hint::cold_path();
            return Err(Fault::BankConflict(TileAddress::new(a), TileAddress::new(b)));
        }
        Ok(())
    }

    /// The addresses of all stacks and scratch. The data starts at their end.
    pub const fn stacks(self) -> Range<u32> {
        let end = match self.bank_conflicts {
            true => self.fetch_end() + BANK,
            false => self.code_end.next_multiple_of(64) + STACKS,
        };
        end - STACKS..end
    }
}
