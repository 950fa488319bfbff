//! Conversions between halves, floats and integers.

use super::status::{Raised, nan_lanes};
use super::*;
use crate::{FpControl, Part};

/// Two halves as the two floats that arithmetic sees. An infinity becomes NaN.
#[inline(always)]
pub fn widen<M: Machine>(m: &mut M, halves: M::Value, raised: &mut Raised<M>) -> M::Value {
    raised.add(m, I32, |m| m.apply::<op::WidenStatus>(I32, &[halves]));
    m.apply::<op::Widen>(I64, &[halves])
}

/// One pair of floats (for `I32`) or two (for `I64`) as halves, rounded as the mode says.
pub fn narrow<M: Machine>(
    m: &mut M,
    ty: Ty,
    floats: [M::Value; 2],
    raised: &mut Raised<M>,
) -> M::Value {
    let stochastic = m.mode().control.contains(FpControl::STOCHASTIC_ROUNDING);
    let noise = stochastic.then(|| random::draw(m));
    let low = narrow_pair(m, floats[0], noise.map(|noise| noise[0]), raised);
    if ty == I32 {
        return low;
    }
    let high = narrow_pair(m, floats[1], noise.map(|noise| noise[1]), raised);
    m.pack(low, high)
}

/// Two floats as halves, rounded to nearest unless there is noise.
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
        let on_overflow = m.constant(I64, u64::from(flags) * 0x1_0000_0001);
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
    raised.add(m, I32, |m| m.apply::<op::WidenExactlyStatus>(I32, &[halves]));
    raised.commit(m)?;
    let floats = m.apply::<op::WidenExactly>(I64, &[halves]);
    let value = if ty == I32 { m.unpack(floats)[0] } else { floats };
    result(m, o, ty, value)
}

pub fn float_to_half(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let float = m.read(I32, o[1]);
    let floats = m.fill(I64, float);
    let halves = narrow(m, I32, [floats; 2], &mut raised);
    raised.commit(m)?;
    // Stochastic rounding may have taken the two copies different ways.
    let value = m.splat(halves, Part::Lower);
    result(m, o, I32, value)
}

#[inline(always)]
pub fn floats_to_halves(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let mut raised = Raised::none();
    let low = m.read(I64, o[1]);
    let high = if ty == I64 { m.read(I64, o[1].pairs()[1]) } else { low };
    let value = narrow(m, ty, [low, high], &mut raised);
    raised.commit(m)?;
    result(m, o, ty, value)
}

pub fn round(m: &mut impl Machine, o: &Operands) -> Outcome {
    let float = m.read(I32, o[1]);
    let value = m.with::<op::FloatRound>(float, o[2].immediate() & 7);
    result(m, o, I32, value)
}

pub fn float_to_integer<O: Lanewise>(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let float = m.read(I32, o[1]);
    raised.add(m, I32, |m| nan_lanes::<op::FloatEq, _>(m, I32, float));
    raised.commit(m)?;
    let whole = m.with::<op::FloatRound>(float, 0);
    let value = m.apply::<O>(I32, &[whole]);
    result(m, o, I32, value)
}
