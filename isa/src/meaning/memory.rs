//! Loads and stores.

use super::*;
use crate::{Argument, Part, Width};

/// What the last operand of a load or store does.
#[derive(Clone, Copy, PartialEq)]
pub enum Addressing {
    /// It is part of the address.
    Offset,
    /// It is added to the delta register after the access.
    Step,
}

/// What a narrow load puts in the rest of the register.
#[derive(Clone, Copy)]
pub enum Fill {
    Zero,
    Sign,
    Repeat,
}

/// The address of `op _, base, delta, n`, and the delta moved on by `n` elements.
#[inline(always)]
fn address<M: Machine>(m: &mut M, o: &Operands, width: Width, how: Addressing) -> [M::Value; 2] {
    let [base, delta] = sources(m, o, I32);
    let elements = m.read(I32, o[3]);
    let bytes = m.with::<op::Shl>(elements, width.bytes().ilog2());
    let start = m.binary::<op::Add>(base, delta);
    let address = if how == Step { start } else { m.binary::<op::Add>(start, bytes) };
    [address, m.binary::<op::Add>(delta, bytes)]
}

#[inline(always)]
pub fn load(
    m: &mut impl Machine,
    o: &Operands,
    width: Width,
    fill: Fill,
    how: Addressing,
) -> Outcome {
    let [address, stepped] = address(m, o, width, how);
    let mut values = [address; 2];
    if width == Width::Quad {
        values = load_quad(m, address)?;
    } else {
        values[0] = load_filled(m, address, width, fill)?;
    }
    if how == Step {
        m.write(I32, o[2], stepped);
    }
    if width == Width::Quad {
        m.write(I64, o[0].pairs()[1], values[1]);
    }
    result(m, o, width.ty(), values[0])
}

#[inline(always)]
pub fn load_filled<M: Machine>(
    m: &mut M,
    address: M::Value,
    width: Width,
    fill: Fill,
) -> Result<M::Value, Fault> {
    let value = m.load(address, width)?;
    Ok(match fill {
        Fill::Zero => value,
        Fill::Repeat if width == Width::Byte => m.with::<op::Mul>(value, 0x0101_0101),
        Fill::Repeat => m.splat(value, Part::Lower),
        Fill::Sign => {
            let spare = 32 - 8 * width.bytes();
            let at_top = m.with::<op::Shl>(value, spare);
            m.with::<op::Sar>(at_top, spare)
        }
    })
}

#[inline(always)]
pub fn load_quad<M: Machine>(m: &mut M, address: M::Value) -> Result<[M::Value; 2], Fault> {
    m.check(address, Width::Quad)?;
    let second = m.with::<op::Add>(address, 8);
    Ok([m.load(address, Width::Pair)?, m.load(second, Width::Pair)?])
}

#[inline(always)]
pub fn store(m: &mut impl Machine, o: &Operands, width: Width, how: Addressing) -> Outcome {
    let [address, stepped] = address(m, o, width, how);
    let value = m.read(width.ty(), o[0]);
    m.store(address, width, value)?;
    if how == Step {
        m.write(I32, o[2], stepped);
    }
    Ok(())
}

#[inline(always)]
pub fn store_without_delta(m: &mut impl Machine, o: &Operands, how: Addressing) -> Outcome {
    store(m, &[o[0], Argument::constant(0), o[1], o[2], o[3]], Width::Word, how)
}
