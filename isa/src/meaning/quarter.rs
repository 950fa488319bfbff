//! 8-bit floats.
//!
//! Bit 0 of `FP_NFMT` is the format of the weights and bit 1 that of registers, with 1 for 1-4-3.
//! Every conversion and product is multiplied by two to the signed power in `FP_SCL`.

use super::accumulate::{EMPTY_SUM, floats_at};
use super::status::{Raised, in_words, nan_lanes};
use super::*;
use crate::FpControl;
use crate::op::quarter::{FORMAT_143, NAN_ON_OVERFLOW, STOCHASTIC};

const WEIGHT_FORMAT: u32 = 0;
const REGISTER_FORMAT: u32 = 1;

fn format<M: Machine>(m: &mut M, bit: u32) -> M::Value {
    let formats = m.get(Slot::FP_NFMT);
    let shifted = m.with::<op::Shr>(formats, bit);
    m.with::<op::And>(shifted, FORMAT_143)
}

/// The scale, as a float.
fn scale<M: Machine>(m: &mut M) -> M::Value {
    let power = m.get(Slot::FP_SCL);
    let at_top = m.with::<op::Shl>(power, 26);
    let as_exponent = m.with::<op::Sar>(at_top, 3);
    m.with::<op::Add>(as_exponent, 1f32.to_bits())
}

/// Four codes as halves. The error code is invalid.
fn widen<M: Machine>(
    m: &mut M,
    codes: M::Value,
    format: M::Value,
    raised: &mut Raised<M>,
) -> M::Value {
    let halves = m.apply::<op::QuartersToHalves>(I64, &[codes, format]);
    raised.add(m, I64, |m| nan_lanes::<op::HalfEq, _>(m, I64, halves));
    halves
}

/// Eight codes as two fours of halves.
fn as_halves<M: Machine>(
    m: &mut M,
    codes: M::Value,
    format_bit: u32,
    raised: &mut Raised<M>,
) -> [M::Value; 2] {
    let format = format(m, format_bit);
    m.unpack(codes).map(|word| widen(m, word, format, raised))
}

/// The input of a matrix product.
pub struct Factor<M: Machine> {
    halves: [M::Value; 2],
    scale: M::Value,
}

impl<M: Machine> Factor<M> {
    pub fn new(m: &mut M, codes: M::Value, raised: &mut Raised<M>) -> Self {
        Factor { halves: as_halves(m, codes, REGISTER_FORMAT, raised), scale: scale(m) }
    }

    /// Adds the scaled dot product with eight weights to a float.
    pub fn accumulate(
        &self,
        m: &mut M,
        sum: M::Value,
        weights: M::Value,
        raised: &mut Raised<M>,
    ) -> M::Value {
        let mut dot = m.constant(I32, EMPTY_SUM);
        for (x, weights) in
            self.halves.into_iter().zip(as_halves(m, weights, WEIGHT_FORMAT, raised))
        {
            dot = m.apply::<op::HalfDot4>(I32, &[dot, x, weights]);
        }
        m.apply::<op::FloatMulAdd>(I32, &[sum, dot, self.scale])
    }
}

/// Widens two codes (for `I32`) or four (for `I64`).
pub fn to_halves(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let mut raised = Raised::none();
    let (codes, format) = (m.read(I32, o[1]), format(m, REGISTER_FORMAT));
    let codes = if ty == I32 { m.with::<op::And>(codes, 0xFFFF) } else { codes };
    let (unscaled, scale) = (widen(m, codes, format, &mut raised), scale(m));
    let (mut words, scale) = (m.unpack(unscaled), m.fill(I64, scale));
    for word in &mut words[..ty.bytes() / 4] {
        let floats = m.apply::<op::Widen>(I64, &[*word]);
        let scaled = m.apply::<op::FloatMul>(I64, &[floats, scale]);
        *word = convert::narrow_pair(m, scaled, None, &mut raised);
    }
    raised.commit(m)?;
    let value = if ty == I64 { m.pack(words[0], words[1]) } else { words[0] };
    result(m, o, ty, value)
}

/// Narrows two halves into both halves of a word (for `I32`), or eight (for `I64`).
pub fn from_halves<M: Machine>(m: &mut M, o: &Operands, ty: Ty) -> Outcome {
    let is_on = |flag| m.mode().control.contains(flag);
    let stochastic = is_on(FpControl::STOCHASTIC_ROUNDING);
    let overflow = if is_on(FpControl::NAN_ON_OVERFLOW) { NAN_ON_OVERFLOW } else { 0 };
    let (format, scale) = (format(m, REGISTER_FORMAT), scale(m));
    let settings = m.with::<op::Or>(format, overflow | if stochastic { STOCHASTIC } else { 0 });
    let (settings, scale) = (m.fill(I64, settings), m.fill(I64, scale));
    let draw = if stochastic { random::draw(m) } else { [m.constant(I64, 0); 2] };

    let mut raised = Raised::none();
    let mut two_codes = |m: &mut M, index: u8| {
        let floats = floats_at(m, o[1], F16, index, &mut raised);
        let scaled = m.apply::<op::FloatMul>(I64, &[floats, scale]);
        let noise = random::noise_for_quarters(m, draw, index);
        let narrowed = m.apply::<op::FloatToQuarter>(I64, &[scaled, settings, noise]);
        raised.add(m, I64, |m| {
            let counts = in_words(m, I64, 8);
            m.apply::<op::Shr>(I64, &[narrowed, counts])
        });
        let words = m.unpack(narrowed);
        permute::pick(m, words, [0, 4, 0, 4])
    };
    let value = if ty == I32 {
        two_codes(m, 0)
    } else {
        let [low, high] = [0, 2].map(|index| {
            let pairs = [two_codes(m, index), two_codes(m, index + 1)];
            permute::pick(m, pairs, permute::LOW_HALVES)
        });
        m.pack(low, high)
    };
    raised.commit(m)?;
    result(m, o, ty, value)
}

pub fn classify(m: &mut impl Machine, o: &Operands) -> Outcome {
    let args = [m.read(I32, o[1]), format(m, REGISTER_FORMAT)];
    let classes = m.apply::<op::QuarterClasses>(I32, &args);
    result(m, o, I32, classes)
}
