//! Floating-point comparison, minimum, maximum and clamp.

use super::float::{Inputs, element_of, inputs};
use super::status::{Raised, nan_lanes};
use super::*;
use crate::Part;

/// How a comparison is made from equal, less, or less-or-equal.
#[derive(Clone, Copy, PartialEq)]
pub enum Sense {
    Plain,
    Swapped,
    Negated,
}

#[inline(always)]
pub fn mask<O: Lanewise, Equal: Lanewise>(
    m: &mut impl Machine,
    o: &Operands,
    ty: Ty,
    sense: Sense,
) -> Outcome {
    let [a, b] = sources(m, o, ty);
    let mut raised = Raised::none();
    raised.add(m, ty, |m| nan_lanes::<Equal, _>(m, ty, a));
    raised.add(m, ty, |m| nan_lanes::<Equal, _>(m, ty, b));
    raised.commit(m)?;
    let holds = m.apply::<O>(ty, &if sense == Swapped { [b, a] } else { [a, b] });
    let value = if sense == Negated { complement(m, ty, holds) } else { holds };
    result(m, o, ty, value)
}

/// Applies an operation that picks among its arguments, for which only a signalling NaN is invalid.
#[inline(always)]
fn choose<O: Lanewise, M: Machine>(m: &mut M, o: &Operands, ty: Ty, args: &[M::Value]) -> Outcome {
    let mut raised = Raised::none();
    for &arg in args {
        raised.add_signals(m, element_of::<O>(), ty, arg);
    }
    raised.commit(m)?;
    let value = m.apply::<O>(ty, args);
    result(m, o, ty, value)
}

#[inline(always)]
pub fn extreme<O: Lanewise>(m: &mut impl Machine, o: &Operands, ty: Ty, kind: Inputs) -> Outcome {
    let args = inputs::<O, _>(m, o, ty, kind);
    choose::<O, _>(m, o, ty, &args)
}

#[inline(always)]
pub fn clamp<O: Lanewise>(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let [low, high] = if element_of::<O>() == F16 {
        let bounds = m.read(I32, o[2]);
        [m.splat(bounds, Part::Lower), m.splat(bounds, Part::Upper)]
    } else {
        let bounds = m.read(I64, o[2]);
        m.unpack(bounds)
    };
    let args = [m.read(ty, o[1]), m.fill(ty, low), m.fill(ty, high)];
    choose::<O, _>(m, o, ty, &args)
}

/// The greater half of each source word. With one word, the upper half of the result is zero.
#[inline]
pub fn lateral_max(m: &mut impl Machine, o: &Operands, source: Ty) -> Outcome {
    let second = if source == I64 { m.read(I32, o[1].register(1)) } else { m.word(0) };
    let words = [m.read(I32, o[1]), second];
    let halves = [permute::LOW_HALVES, permute::HIGH_HALVES].map(|p| permute::pick(m, words, p));
    choose::<op::HalfMax, _>(m, o, I32, &halves)
}

/// One byte for each element of the source, and zeros above.
#[inline]
pub fn classify(m: &mut impl Machine, o: &Operands, element: Element, source: Ty) -> Outcome {
    let value = m.read(source, o[1]);
    let classes = match (element, source) {
        (F32, I32) => m.apply::<op::FloatClass>(I32, &[value]),
        (F32, I64) => {
            let classes = m.apply::<op::FloatClass>(I64, &[value]);
            let words = m.unpack(classes);
            permute::pick(m, words, [0, 4, 1, 1])
        }
        (F16, I32) => {
            let twice = m.fill(I64, value);
            let classes = m.apply::<op::HalfClasses>(I32, &[twice]);
            m.with::<op::And>(classes, 0xFFFF)
        }
        (F16, I64) => m.apply::<op::HalfClasses>(I32, &[value]),
    };
    result(m, o, I32, classes)
}
