//! Random numbers.

use super::*;
use crate::Part;

/// 128 random bits. Every instruction that is random steps the generator twice.
#[inline(always)]
pub fn draw<M: Machine>(m: &mut M) -> [M::Value; 2] {
    let mut state = [m.get(Slot::PRNG_0), m.get(Slot::PRNG_1)];
    let mut outputs = state;
    for output in &mut outputs {
        *output = m.apply::<op::PrngOutput>(I64, &state);
        state = [m.apply::<op::PrngNext0>(I64, &state), m.apply::<op::PrngNext1>(I64, &state)];
    }
    m.set(Slot::PRNG_0, state[0]);
    m.set(Slot::PRNG_1, state[1]);
    outputs
}

/// The noise for rounding four floats, as two pairs. Only the low 24 bits of each word count.
///
/// Float `i` takes half `i` of a draw's first output, and above that byte `i` of its second.
#[inline(always)]
pub fn noise_for_halves<M: Machine>(m: &mut M) -> [M::Value; 2] {
    let [first, second] = draw(m);
    let ([low, high], [bytes, _]) = (m.unpack(first), m.unpack(second));
    let halves = [low, m.with::<op::Shr>(low, 16), high, m.with::<op::Shr>(high, 16)];
    let (up_two, up_one) = (m.with::<op::Shl>(bytes, 16), m.with::<op::Shl>(bytes, 8));
    let above = [up_two, up_one, bytes, m.with::<op::Shr>(bytes, 8)];
    let [a, b, c, d] = std::array::from_fn(|lane| {
        let half = m.with::<op::And>(halves[lane], 0xFFFF);
        let byte = m.with::<op::AndNot>(above[lane], 0xFFFF);
        m.binary::<op::Or>(half, byte)
    });
    [m.pack(a, b), m.pack(c, d)]
}

/// The noise for rounding floats `2 * index` and the next to 8 bits, from a draw.
///
/// Float `i` takes byte `i` of the first output, and above that byte `i` of the second.
pub fn noise_for_quarters<M: Machine>(m: &mut M, draw: [M::Value; 2], index: u8) -> M::Value {
    let words = draw.map(|output| m.unpack(output)[usize::from(index / 2)]);
    let [low, high] = [0, 1].map(|lane| {
        let byte = u32::from(2 * (index % 2) + lane);
        let noise = permute::pick(m, words, [byte, 4 + byte, byte, byte]);
        m.with::<op::And>(noise, 0x7FF)
    });
    m.pack(low, high)
}

/// What a write to `PRNG_SEED` does: the second word is the first, rotated left by 13.
pub fn seed<M: Machine>(m: &mut M, seed: M::Value) {
    let inverse = complement(m, I32, seed);
    let mut funnel = |high, low| {
        let (high, low) = (m.with::<op::Shl>(high, 13), m.with::<op::Shr>(low, 19));
        m.binary::<op::Or>(high, low)
    };
    let rotated = [funnel(seed, inverse), funnel(inverse, seed)];
    let (first, second) = (m.pack(seed, inverse), m.pack(rotated[0], rotated[1]));
    m.set(Slot::PRNG_0, first);
    m.set(Slot::PRNG_1, second);
}

#[inline(always)]
pub fn uniform(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let [bits, _] = draw(m);
    let value = if ty == I32 { m.unpack(bits)[0] } else { bits };
    result(m, o, ty, value)
}

/// Two halves (for `I32`) or two floats (for `I64`).
#[inline(always)]
pub fn gaussian(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let [low, high] = draw(m).map(|bits| m.apply::<op::Gaussian>(I32, &[bits]));
    let floats = m.pack(low, high);
    let value = if ty == I32 { m.apply::<op::Narrow>(I32, &[floats]) } else { floats };
    result(m, o, ty, value)
}

/// Four 16-bit masks, each all ones with the probability in the last operand.
#[inline]
fn kept<M: Machine>(m: &mut M, o: &Operands) -> M::Value {
    let [bits, _] = draw(m);
    let probability = m.read(I32, o[2]);
    let threshold = m.splat(probability, Part::Lower);
    let threshold = m.fill(I64, threshold);
    let lucky = m.apply::<op::Below16>(I64, &[bits, threshold]);
    let certain_at_top = m.with::<op::Shl>(probability, 15);
    let certain = m.with::<op::Sar>(certain_at_top, 31);
    let certain = m.fill(I64, certain);
    m.apply::<op::Or>(I64, &[lucky, certain])
}

#[inline]
pub fn mask_halves(m: &mut impl Machine, o: &Operands) -> Outcome {
    let args = [m.read(I64, o[1]), kept(m, o)];
    let value = m.apply::<op::And>(I64, &args);
    result(m, o, I64, value)
}

#[inline]
pub fn mask_floats(m: &mut impl Machine, o: &Operands) -> Outcome {
    let masks = kept(m, o);
    // Each float goes by the first of the two masks in its word.
    let args = [m.read(I64, o[1]), m.apply::<op::SplatHalf>(I64, &[masks])];
    let value = m.apply::<op::And>(I64, &args);
    result(m, o, I64, value)
}
