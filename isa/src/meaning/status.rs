//! Floating-point exceptions.

use super::*;
use crate::op::status::{DIVIDE_BY_ZERO, INVALID, OVERFLOW};

/// The exceptions that one instruction raises. It costs nothing in a mode that does not track them.
pub struct Raised<M: Machine>(Option<M::Value>);

impl<M: Machine> Raised<M> {
    #[inline(always)]
    pub fn none() -> Self {
        Raised(None)
    }

    /// Adds flags, which `lanes` gives in the low bits of each 16- or 32-bit lane.
    #[inline(always)]
    pub fn add(&mut self, m: &mut M, ty: Ty, lanes: impl FnOnce(&mut M) -> M::Value) {
        if m.mode().tracks_status() {
            let lanes = lanes(m);
            self.merge(m, ty, lanes);
        }
    }

    /// Adds the invalid flag if a lane is a signalling NaN.
    #[inline(always)]
    pub fn add_signals(&mut self, m: &mut M, element: Element, ty: Ty, value: M::Value) {
        self.add(m, ty, |m| match element {
            F16 => m.apply::<op::HalfSignals>(ty, &[value]),
            F32 => m.apply::<op::FloatSignals>(ty, &[value]),
        });
    }

    fn merge(&mut self, m: &mut M, ty: Ty, mut lanes: M::Value) {
        if ty == I64 {
            let [low, high] = m.unpack(lanes);
            lanes = m.binary::<op::Or>(low, high);
        }
        self.0 = Some(self.0.map_or(lanes, |earlier| m.binary::<op::Or>(earlier, lanes)));
    }

    /// Records the flags in `FP_STS`, and takes any trap that is enabled.
    #[inline(always)]
    pub fn commit(self, m: &mut M) -> Outcome {
        self.commit_with(m, Fault::FloatingPoint(OVERFLOW))
    }

    /// The same, given what an overflow traps as.
    #[inline(always)]
    pub fn commit_with(self, m: &mut M, overflow: Fault) -> Outcome {
        self.0.map_or(Ok(()), |lanes| record(m, lanes, overflow))
    }
}

fn record<M: Machine>(m: &mut M, lanes: M::Value, overflow: Fault) -> Outcome {
    let upper = m.with::<op::Shr>(lanes, 16);
    let both = m.binary::<op::Or>(lanes, upper);
    let flags = m.with::<op::And>(both, INVALID | DIVIDE_BY_ZERO | OVERFLOW);
    let earlier = m.get(Slot::FP_STS);
    let all = m.binary::<op::Or>(earlier, flags);
    m.set(Slot::FP_STS, all);
    for flag in [INVALID, DIVIDE_BY_ZERO, OVERFLOW] {
        if m.mode().control.traps() & flag != 0 {
            let raised = m.with::<op::And>(flags, flag);
            m.fault_if(
                raised,
                if flag == OVERFLOW { overflow } else { Fault::FloatingPoint(flag) },
            )?;
        }
    }
    Ok(())
}

/// The same bits in each word of a value.
#[inline]
pub fn in_words<M: Machine>(m: &mut M, ty: Ty, bits: u32) -> M::Value {
    m.constant(ty, u64::from(bits) * 0x1_0000_0001)
}

/// [`INVALID`] in each lane that is NaN, given the equality test for that kind of lane.
#[inline]
pub fn nan_lanes<Equal: Lanewise, M: Machine>(m: &mut M, ty: Ty, value: M::Value) -> M::Value {
    let ordered = m.apply::<Equal>(ty, &[value, value]);
    let invalid = m.constant(ty, u64::from(INVALID) * 0x0001_0001_0001_0001);
    m.apply::<op::AndNot>(ty, &[invalid, ordered])
}
