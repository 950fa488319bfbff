//! Conversions between halves, floats and integers.

use super::status::{Raised, in_words};
use super::*;
use crate::{FpControl, Part};

/// Two halves as the two floats that arithmetic sees. An infinity becomes NaN.
#[inline(always)]
pub fn widen<M: Machine>(m: &mut M, halves: M::Value, raised: &mut Raised<M>) -> M::Value {
    raised.add(m, I32, |m| m.apply::<op::WidenStatus>(I32, &[halves]));
    m.apply::<op::Widen>(I64, &[halves])
}

#[inline]
pub fn rounds_stochastically(m: &impl Machine) -> bool {
    m.mode().control.contains(FpControl::STOCHASTIC_ROUNDING)
}

/// One pair of floats (for `I32`) or two (for `I64`) as halves.
#[inline]
pub fn narrow<M: Machine>(
    m: &mut M,
    ty: Ty,
    floats: [M::Value; 2],
    stochastic: bool,
    raised: &mut Raised<M>,
) -> M::Value {
    let noise = stochastic.then(|| random::noise_for_halves(m));
    let low = narrow_pair(m, floats[0], noise.map(|noise| noise[0]), raised);
    if ty == I32 {
        return low;
    }
    let high = narrow_pair(m, floats[1], noise.map(|noise| noise[1]), raised);
    m.pack(low, high)
}

/// Two floats as halves, rounded to nearest unless there is noise.
#[inline]
pub fn narrow_pair<M: Machine>(
    m: &mut M,
    floats: M::Value,
    noise: Option<M::Value>,
    raised: &mut Raised<M>,
) -> M::Value {
    let floats = noise.map_or(floats, |noise| m.apply::<op::Dither>(I64, &[floats, noise]));
    let nanoo = m.mode().control.contains(FpControl::NAN_ON_OVERFLOW);
    raised.add(m, I64, |m| {
        let flags = op::status::OVERFLOW | if nanoo { op::status::INVALID } else { 0 };
        let on_overflow = in_words(m, I64, flags);
        m.apply::<op::NarrowStatus>(I64, &[floats, on_overflow])
    });
    if nanoo {
        m.apply::<op::NarrowOrNan>(I32, &[floats])
    } else {
        m.apply::<op::Narrow>(I32, &[floats])
    }
}

/// A conversion keeps an infinity. PopLibs' `hasNaN` widens halves to tell the two apart.
#[inline(always)]
pub fn half_to_float(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let mut raised = Raised::none();
    let halves = m.read(I32, o[1]);
    let halves = if ty == I32 { m.splat(halves, Part::Lower) } else { halves };
    raised.add_signals(m, F16, I32, halves);
    raised.commit(m)?;
    let floats = m.apply::<op::WidenExactly>(I64, &[halves]);
    let value = if ty == I32 { m.unpack(floats)[0] } else { floats };
    result(m, o, ty, value)
}

#[inline]
pub fn float_to_half(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    // The second lane has noise of its own, so a copy there might raise an overflow alone.
    let (float, zero) = (m.read(I32, o[1]), m.word(0));
    let floats = m.pack(float, zero);
    let halves = narrow(m, I32, [floats; 2], rounds_stochastically(m), &mut raised);
    raised.commit(m)?;
    let value = m.splat(halves, Part::Lower);
    result(m, o, I32, value)
}

#[inline(always)]
pub fn floats_to_halves(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let mut raised = Raised::none();
    let low = m.read(I64, o[1]);
    let high = if ty == I64 { m.read(I64, o[1].pairs()[1]) } else { low };
    let value = narrow(m, ty, [low, high], rounds_stochastically(m), &mut raised);
    raised.commit(m)?;
    result(m, o, ty, value)
}

/// Three bits of the immediate give the mode. Those with no name round to nearest-even.
#[inline]
pub fn round(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let float = m.read(I32, o[1]);
    raised.add_signals(m, F32, I32, float);
    raised.commit(m)?;
    let value = m.with::<op::FloatRound>(float, o[2].immediate() & 7);
    result(m, o, I32, value)
}

/// Rounds to nearest-even. It is invalid unless that gives one of the 2^32 integers from `least` on.
#[inline]
pub fn float_to_integer<O: Lanewise>(m: &mut impl Machine, o: &Operands, least: f32) -> Outcome {
    const NEAREST_EVEN: u32 = 0;
    let float = m.read(I32, o[1]);
    let whole = m.with::<op::FloatRound>(float, NEAREST_EVEN);
    let mut raised = Raised::none();
    raised.add(m, I32, |m| {
        let too_small = m.with::<op::FloatLt>(whole, least.to_bits());
        let small_enough = m.with::<op::FloatLt>(whole, (least + 4_294_967_296.0).to_bits());
        let fits = m.binary::<op::AndNot>(small_enough, too_small);
        let invalid = m.word(op::status::INVALID);
        m.binary::<op::AndNot>(invalid, fits)
    });
    raised.commit(m)?;
    let value = m.apply::<O>(I32, &[whole]);
    result(m, o, I32, value)
}
