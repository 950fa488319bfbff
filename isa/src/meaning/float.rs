//! Floating-point arithmetic.

use super::status::Raised;
use super::*;
use crate::FpControl;

/// Whether an operation sees the signs of its inputs.
#[derive(Clone, Copy, PartialEq)]
pub enum Inputs {
    Signed,
    Magnitudes,
}

/// What the lanes of an operation's result hold.
pub const fn element_of<O: Lanewise>() -> Element {
    if O::SIGNATURE.result == 2 { F16 } else { F32 }
}

/// Clears the sign of each element.
#[inline(always)]
pub fn magnitudes<M: Machine>(m: &mut M, element: Element, ty: Ty, value: M::Value) -> M::Value {
    let signs = if element == F16 { 0x8000_8000_8000_8000 } else { 0x8000_0000_8000_0000 };
    let rest = m.constant(ty, !signs);
    m.apply::<op::And>(ty, &[value, rest])
}

/// The two sources of operation `O`.
#[inline(always)]
pub fn inputs<O: Lanewise, M: Machine>(
    m: &mut M,
    o: &Operands,
    ty: Ty,
    inputs: Inputs,
) -> [M::Value; 2] {
    let [a, b] = sources(m, o, ty);
    if inputs == Signed {
        return [a, b];
    }
    [magnitudes(m, element_of::<O>(), ty, a), magnitudes(m, element_of::<O>(), ty, b)]
}

/// `O` is the operation in the default mode, and `Wide` is the same on floats.
#[inline(always)]
pub fn arithmetic<O: Lanewise, Wide: Lanewise>(
    m: &mut impl Machine,
    o: &Operands,
    ty: Ty,
    kind: Inputs,
) -> Outcome {
    let [a, b] = inputs::<O, _>(m, o, ty, kind);
    let mode = m.mode();
    let value = if element_of::<O>() == F32 {
        let mut raised = Raised::none();
        let value = float_binary::<O, _>(m, ty, a, b, &mut raised);
        raised.commit(m)?;
        value
    } else if mode.control == FpControl::default() && !mode.tracks_status() {
        m.apply::<O>(ty, &[a, b])
    } else {
        through_floats::<Wide, _>(m, ty, a, b)?
    };
    result(m, o, ty, value)
}

/// An operation on floats, with the exceptions that it raises.
#[inline(always)]
pub fn float_binary<O: Lanewise, M: Machine>(
    m: &mut M,
    ty: Ty,
    a: M::Value,
    b: M::Value,
    raised: &mut Raised<M>,
) -> M::Value {
    let value = m.apply::<O>(ty, &[a, b]);
    raised.add(m, ty, |m| m.apply::<op::FloatStatus>(ty, &[a, b, value]));
    value
}

/// Half arithmetic in any mode: widen, operate and narrow.
///
/// A float has more than twice a half's precision, so rounding twice gives the nearest half.
#[inline(never)]
fn through_floats<O: Lanewise, M: Machine>(
    m: &mut M,
    ty: Ty,
    a: M::Value,
    b: M::Value,
) -> Result<M::Value, Fault> {
    let mut raised = Raised::none();
    let (a, b) = if ty == I64 { (m.unpack(a), m.unpack(b)) } else { ([a; 2], [b; 2]) };
    let mut floats = a;
    for word in 0..ty.bytes() / 4 {
        let a = convert::widen(m, a[word], &mut raised);
        let b = convert::widen(m, b[word], &mut raised);
        floats[word] = m.apply::<O>(I64, &[a, b]);
    }
    let value = convert::narrow(m, ty, floats, convert::rounds_stochastically(m), &mut raised);
    raised.commit(m)?;
    Ok(value)
}

/// An operation that raises no exception.
#[inline(always)]
pub fn exact<O: Lanewise>(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    let value = m.read(ty, o[1]);
    let value = m.apply::<O>(ty, &[value]);
    result(m, o, ty, value)
}

#[inline]
fn quotient<M: Machine>(m: &mut M, o: &Operands, [a, b]: [M::Value; 2]) -> Outcome {
    let mut raised = Raised::none();
    let value = float_binary::<op::FloatDiv, _>(m, I32, a, b, &mut raised);
    raised.commit_with(m, Fault::DivisionOverflow)?;
    result(m, o, I32, value)
}

#[inline]
pub fn divide(m: &mut impl Machine, o: &Operands) -> Outcome {
    let args = sources(m, o, I32);
    quotient(m, o, args)
}

/// It cannot overflow, since a denormal counts as zero.
#[inline]
pub fn reciprocal(m: &mut impl Machine, o: &Operands) -> Outcome {
    let args = [m.word(1f32.to_bits()), m.read(I32, o[1])];
    quotient(m, o, args)
}

#[inline]
pub fn float_function<O: Lanewise>(m: &mut impl Machine, o: &Operands) -> Outcome {
    let x = m.read(I32, o[1]);
    let value = m.apply::<O>(I32, &[x]);
    let mut raised = Raised::none();
    raised.add(m, I32, |m| m.apply::<op::FloatStatus>(I32, &[x, x, value]));
    raised.commit(m)?;
    result(m, o, I32, value)
}

/// `O` gives an IEEE result, whose infinities the mode then replaces.
#[inline]
pub fn half_function<O: Lanewise>(m: &mut impl Machine, o: &Operands) -> Outcome {
    let x = m.read(I32, o[1]);
    let ieee = m.apply::<O>(I32, &[x]);
    let value = if m.mode().control.contains(FpControl::NAN_ON_OVERFLOW) {
        m.apply::<op::HalfInfinityToNan>(I32, &[ieee])
    } else {
        m.apply::<op::HalfSaturate>(I32, &[ieee])
    };
    let mut raised = Raised::none();
    raised.add(m, I32, |m| m.apply::<op::HalfFunctionStatus>(I32, &[x, ieee, value]));
    raised.commit(m)?;
    result(m, o, I32, value)
}
