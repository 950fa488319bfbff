//! Integer arithmetic and bit operations.

use super::*;

#[inline(always)]
pub fn copy(m: &mut impl Machine, o: &Operands) -> Outcome {
    let value = m.read(I32, o[1]);
    result(m, o, I32, value)
}

#[inline(always)]
pub fn unary<O: Lanewise>(m: &mut impl Machine, o: &Operands) -> Outcome {
    let value = m.read(I32, o[1]);
    let value = m.apply::<O>(I32, &[value]);
    result(m, o, I32, value)
}

#[inline(always)]
pub fn binary<O: Lanewise>(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let args = sources(m, o, ty);
    let value = m.apply::<O>(ty, &args);
    result(m, o, ty, value)
}

/// A binary operation with some bits of its result inverted.
#[inline(always)]
pub fn flipped<O: Lanewise>(m: &mut impl Machine, o: &Operands, bits: u32) -> Outcome {
    let [a, b] = sources(m, o, I32);
    let value = m.binary::<O>(a, b);
    let value = m.with::<op::Xor>(value, bits);
    result(m, o, I32, value)
}

#[inline(always)]
pub fn not(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let value = m.read(ty, o[1]);
    let value = complement(m, ty, value);
    result(m, o, ty, value)
}

#[inline(always)]
pub fn absolute(m: &mut impl Machine, o: &Operands) -> Outcome {
    let (zero, value) = (m.word(0), m.read(I32, o[1]));
    let negated = m.binary::<op::Sub>(zero, value);
    let greater = m.binary::<op::Max>(value, negated);
    // The least integer has no magnitude that fits, and gives zero.
    let value = m.with::<op::And>(greater, 0x7FFF_FFFF);
    result(m, o, I32, value)
}

#[inline(always)]
pub fn sign_bits(m: &mut impl Machine, o: &Operands) -> Outcome {
    let value = m.read(I32, o[1]);
    let sign = m.with::<op::Sar>(value, 31);
    let differing = m.binary::<op::Xor>(value, sign);
    let with_sign = m.apply::<op::LeadingZeros>(I32, &[differing]);
    let count = m.with::<op::Sub>(with_sign, 1);
    result(m, o, I32, count)
}

#[inline(always)]
pub fn move_if(m: &mut impl Machine, o: &Operands) -> Outcome {
    let [condition, new] = sources(m, o, I32);
    let old = m.read(I32, o[0]);
    let value = m.apply::<op::Select>(I32, &[condition, new, old]);
    result(m, o, I32, value)
}
