//! Loads and stores that use several addresses at once.
//!
//! A pair of registers packs three 21-bit addresses. Each register holds a load address in its low
//! bits. Above them, the first holds the low 11 bits of the store address and the second the rest.

use super::memory::load_filled;
use super::*;
use crate::memory_map::INTERLEAVED;
use crate::{Argument, Width};

const ADDRESS_BITS: u32 = 21;
const ADDRESS: u32 = (1 << ADDRESS_BITS) - 1;
const SPARE_BITS: u32 = 32 - ADDRESS_BITS;
/// The bits of each register that hold some of the store address. The last bit is never kept.
const SPARES: [u32; 2] = [!ADDRESS, !ADDRESS & u32::MAX >> 1];
const STRIDE_BITS: u32 = 10;

/// The packed addresses of an instruction that ends `pair+=, strides, selectors`.
struct Addresses<M: Machine> {
    registers: Argument,
    /// The two load addresses.
    loads: [M::Value; 2],
    /// What each register holds of the store address, in place.
    spares: [M::Value; 2],
    strides: M::Value,
    /// Two bits for each access that is still to come.
    selectors: u32,
}

/// The bits that each register holds of a store address.
#[inline(always)]
fn spread<M: Machine>(m: &mut M, address: M::Value) -> [M::Value; 2] {
    let address = m.with::<op::And>(address, ADDRESS);
    let rest = m.with::<op::Shr>(address, SPARE_BITS);
    [m.with::<op::Shl>(address, ADDRESS_BITS), m.with::<op::Shl>(rest, ADDRESS_BITS)]
}

#[inline(always)]
fn write_packed<M: Machine>(m: &mut M, to: Argument, loads: [M::Value; 2], spares: [M::Value; 2]) {
    for index in 0..2 {
        let address = m.with::<op::And>(loads[index], ADDRESS);
        let word = m.binary::<op::Or>(address, spares[index]);
        m.write(I32, to.register(index as u8), word);
    }
}

impl<M: Machine> Addresses<M> {
    #[inline(always)]
    fn read(m: &mut M, o: &[Argument]) -> Self {
        let (low, high) = (m.read(I32, o[0]), m.read(I32, o[0].register(1)));
        Addresses {
            registers: o[0],
            loads: [m.with::<op::And>(low, ADDRESS), m.with::<op::And>(high, ADDRESS)],
            spares: [m.with::<op::And>(low, SPARES[0]), m.with::<op::And>(high, SPARES[1])],
            strides: m.read(I32, o[1]),
            selectors: o[2].immediate(),
        }
    }

    /// The address moved on by one element, or by the signed field that the next selector picks.
    #[inline(always)]
    fn stepped(&mut self, m: &mut M, address: M::Value, width: Width) -> M::Value {
        let selector = self.selectors & 3;
        self.selectors >>= 2;
        if selector == 0 {
            return m.with::<op::Add>(address, width.bytes());
        }
        let at_top = m.with::<op::Shl>(self.strides, 32 - STRIDE_BITS * selector);
        let elements = m.with::<op::Sar>(at_top, 32 - STRIDE_BITS);
        let bytes = m.with::<op::Shl>(elements, width.bytes().ilog2());
        m.binary::<op::Add>(address, bytes)
    }

    #[inline(always)]
    fn load(&mut self, m: &mut M, index: usize, width: Width) -> Result<M::Value, Fault> {
        let address = self.loads[index];
        self.loads[index] = self.stepped(m, address, width);
        load_data(m, address, width)
    }

    #[inline(always)]
    fn store_address(&self, m: &mut M) -> M::Value {
        let low = m.with::<op::Shr>(self.spares[0], ADDRESS_BITS);
        let high = m.with::<op::Shr>(self.spares[1], ADDRESS_BITS - SPARE_BITS);
        m.binary::<op::Or>(low, high)
    }

    #[inline(always)]
    fn store(&mut self, m: &mut M, address: M::Value, source: Argument) -> Outcome {
        let value = m.read(I64, source);
        let next = self.stepped(m, address, Width::Pair);
        self.spares = spread(m, next);
        m.store(address, Width::Pair, value)
    }

    #[inline(always)]
    fn write_back(self, m: &mut M) -> Outcome {
        write_packed(m, self.registers, self.loads, self.spares);
        Ok(())
    }
}

/// Faults unless two accesses can be made at once. A bad address counts before a conflict.
#[inline(always)]
fn check_both<M: Machine>(m: &mut M, addresses: [M::Value; 2], widths: [Width; 2]) -> Outcome {
    m.check(addresses[0], widths[0])?;
    m.check(addresses[1], widths[1])?;
    m.check_banks(addresses)
}

/// A load for the aux registers, which take 16 bits into both halves.
#[inline(always)]
fn load_data<M: Machine>(m: &mut M, address: M::Value, width: Width) -> Result<M::Value, Fault> {
    load_filled(m, address, width, if width == Width::Half { Fill::Repeat } else { Fill::Zero })
}

#[inline]
pub fn pack(m: &mut impl Machine, o: &Operands) -> Outcome {
    let (loads, store) = (sources(m, o, I32), m.read(I32, o[3]));
    let spares = spread(m, store);
    write_packed(m, o[0], loads, spares);
    Ok(())
}

#[inline(always)]
pub fn load_two<M: Machine>(m: &mut M, o: &Operands, second: Width) -> Outcome {
    let mut addresses = Addresses::read(m, &o[2..]);
    check_both(m, addresses.loads, [Width::Pair, second])?;
    let values = [addresses.load(m, 0, Width::Pair)?, addresses.load(m, 1, second)?];
    m.write(I64, o[0], values[0]);
    m.write(second.ty(), o[1], values[1]);
    addresses.write_back(m)
}

#[inline(always)]
pub fn store<M: Machine>(m: &mut M, o: &Operands) -> Outcome {
    let mut addresses = Addresses::read(m, &o[1..]);
    let to = addresses.store_address(m);
    addresses.store(m, to, o[0])?;
    addresses.write_back(m)
}

/// Loads one pair or two, as they were before the store.
#[inline(always)]
pub fn load_and_store<M: Machine>(m: &mut M, o: &Operands, loads: usize) -> Outcome {
    let mut addresses = Addresses::read(m, &o[2..]);
    let (from, to) = (addresses.loads, addresses.store_address(m));
    if loads == 2 {
        m.check(from[1], Width::Pair)?;
        let is_too_low = m.with::<op::Ult>(from[1], INTERLEAVED);
        m.fault_if(is_too_low, Fault::NotInterleaved)?;
    }
    check_both(m, [from[0], to], [Width::Pair; 2])?;
    if loads == 2 {
        m.check_banks(from)?;
        m.check_banks([from[1], to])?;
    }
    let first = addresses.load(m, 0, Width::Pair)?;
    let second = if loads == 2 { Some(addresses.load(m, 1, Width::Pair)?) } else { None };
    addresses.store(m, to, o[1])?;
    m.write(I64, o[0], first);
    if let Some(second) = second {
        m.write(I64, o[0].pairs()[1], second);
    }
    addresses.write_back(m)
}

/// For `op _, pointer++, base, deltas`: what the pointer leads to, and then the data at the base
/// plus the 16-bit delta at this place in its register. Steps the pointer.
#[inline(always)]
fn dense_and_sparse<M: Machine>(
    m: &mut M,
    o: &Operands,
    [dense, sparse]: [Width; 2],
    delta_shift: u32,
) -> Result<[M::Value; 2], Fault> {
    let ([pointer, base], deltas) = (sources(m, o, I32), m.read(I32, o[3]));
    let address = offset(m, base, deltas, delta_shift);
    check_both(m, [address, pointer], [sparse, dense])?;
    let values = [m.load(pointer, dense)?, load_data(m, address, sparse)?];
    let next = m.with::<op::Add>(pointer, dense.bytes());
    m.write(I32, o[1], next);
    Ok(values)
}

#[inline(always)]
fn offset<M: Machine>(m: &mut M, base: M::Value, deltas: M::Value, shift: u32) -> M::Value {
    let shifted = m.with::<op::Shr>(deltas, shift);
    let delta = m.with::<op::And>(shifted, 0xFFFF);
    m.binary::<op::Add>(base, delta)
}

/// Loads data by the last delta in the register, and replaces the deltas with the next ones.
#[inline(always)]
pub fn load_by_delta(m: &mut impl Machine, o: &Operands, deltas: Width, data: Width) -> Outcome {
    let [next, value] = dense_and_sparse(m, o, [deltas, data], 8 * deltas.bytes() - 16)?;
    m.write(I32, o[3], next);
    result(m, o, data.ty(), value)
}

#[inline]
pub fn load_dense_and_sparse(m: &mut impl Machine, o: &Operands) -> Outcome {
    let [dense, sparse] = dense_and_sparse(m, o, [Width::Pair, Width::Word], 0)?;
    m.write(I32, o[0].register(1), sparse);
    m.write(I64, o[0].pairs()[1], dense);
    Ok(())
}

/// The upper delta leads to dense data, and moves on by one half. The lower moves on by one more
/// than the lowest mini-delta.
#[inline]
pub fn load_by_mini_delta(m: &mut impl Machine, o: &Operands) -> Outcome {
    let ([base, deltas], minis) = (sources(m, o, I32), m.read(I32, o[3]));
    let [dense, sparse] = [16, 0].map(|shift| offset(m, base, deltas, shift));
    check_both(m, [dense, sparse], [Width::Half; 2])?;
    let values = [load_data(m, dense, Width::Half)?, load_data(m, sparse, Width::Half)?];
    let mini = m.with::<op::And>(minis, 0xF);
    let halves = m.with::<op::Add>(mini, 1);
    let sparse_step = m.with::<op::Shl>(halves, 1);
    let stepped = [m.binary::<op::Add>(deltas, sparse_step), m.with::<op::Add>(deltas, 2 << 16)];
    let (deltas, minis) = (permute::pick(m, stepped, [0, 1, 6, 7]), m.with::<op::Shr>(minis, 4));
    m.write(I32, o[2], deltas);
    m.write(I32, o[3], minis);
    let pair = m.pack(values[0], values[1]);
    result(m, o, I64, pair)
}
