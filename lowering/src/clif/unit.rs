//! Which part of the host does each operation.

use ipujit_isa::op::Op::{self, *};
use ipujit_isa::{CpuLevel, Ty};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Integer,
    /// Integer or vector instructions, wherever the neighbouring operations are.
    Either,
    /// Vector instructions on floats.
    Float,
    /// Vector instructions on halves.
    Half,
    /// A call to the function that the interpreter uses.
    Helper,
}

impl Unit {
    pub fn of(op: Op, ty: Ty, level: CpuLevel) -> Unit {
        match op {
            And | AndNot | Or | Xor | Pack | Select => Unit::Either,
            Low | High | SplatHalf if ty == Ty::I32 => Unit::Either,
            Add64 | PrngOutput | PrngNext0 | PrngNext1 | Ult64 => Unit::Integer,
            Add | Sub | Mul | Min | Max | Shl | Shr | Sar | Eq | Ult | Slt | CountOnes
            | LeadingZeros
                if ty == Ty::I32 =>
            {
                Unit::Integer
            }
            FloatAdd | FloatSub | FloatMul | FloatDiv | FloatSqrt | FloatMulAdd | FloatEq
            | FloatLt | FloatLe | FloatMin | FloatMax | FloatClamp | FloatFromInt
            | FloatFromUint | FloatToInt | FloatToUint | Gaussian => Unit::Float,
            Below16 | HalfEq | HalfMin | HalfMax | HalfClamp | HalfSaturate | HalfInfinityToNan => {
                Unit::Half
            }
            HalfAdd | HalfSub | HalfMul | HalfLt | HalfLe | HalfFromUniform | HalfDot2
            | HalfDot4 | Widen | WidenExactly | Narrow | NarrowOrNan
                if level > CpuLevel::Baseline =>
            {
                Unit::Half
            }
            _ => Unit::Helper,
        }
    }
}

/// Whether an operation is a few integer instructions.
pub fn is_inline(op: Op, ty: Ty) -> bool {
    matches!(Unit::of(op, ty, CpuLevel::Baseline), Unit::Integer | Unit::Either)
}

/// Whether the result is floats of which none is denormal, and any NaN is the IPU's own.
pub fn gives_numbers(op: Op) -> bool {
    matches!(op, FloatAdd | FloatSub | FloatMul | FloatDiv | FloatSqrt | FloatMulAdd)
        || matches!(op, FloatMin | FloatMax | FloatClamp | FloatRound | FloatReciprocalSqrt)
        || matches!(op, FloatExp | FloatExp2 | FloatLn | FloatLog2 | FloatSigm | FloatTanh)
        || matches!(op, FloatFromInt | FloatFromUint | FloatFromUniform | Gaussian)
        || matches!(op, HalfDot2 | HalfDot4 | Widen | WidenExactly)
}
