//! Which part of the host does each operation.

use ipujit_isa::op::Op::{self, *};
use ipujit_isa::{Capabilities, Cpu, Ty};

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
    pub fn of(op: Op, ty: Ty, host: Capabilities) -> Unit {
        match op {
            And | AndNot | Or | Xor | Pack | Select => Unit::Either,
            Low | High | SplatHalf if ty == Ty::I32 => Unit::Either,
            Add64 | PrngOutput | PrngNext0 | PrngNext1 | Ult64 => Unit::Integer,
            Add | Sub | Mul | Div | Min | Max | Shl | Shr | Sar | Eq | Ult | Slt | CountOnes
            | LeadingZeros
                if ty == Ty::I32 =>
            {
                Unit::Integer
            }
            FloatCanonical | FloatAdd | FloatSub | FloatMul | FloatDiv | FloatSqrt
            | FloatMulAdd | FloatEq | FloatLt | FloatLe | FloatMin | FloatMax | FloatClamp
            | FloatFromInt | FloatFromUint | FloatToInt | FloatToUint | Gaussian => Unit::Float,
            Below16 | HalfEq | HalfMin | HalfMax | HalfClamp | HalfSaturate | HalfInfinityToNan => {
                Unit::Half
            }
            HalfAdd | HalfSub | HalfMul | HalfLt | HalfLe | HalfFromUniform | HalfDot2
            | HalfDot4 | Widen | WidenExactly | Narrow | NarrowOrNan
                if host.converts_halves =>
            {
                Unit::Half
            }
            _ => Unit::Helper,
        }
    }
}

/// Whether scalar code does four of them at once, and so needs more iterations to lose to a plan.
pub fn is_matrix_step(op: Op, ty: Ty) -> bool {
    matches!(op, HalfDot4 | FloatMulAdd) && ty == Ty::I32
}

/// Whether an operation is a few integer instructions.
pub fn is_integer(op: Op, ty: Ty) -> bool {
    matches!(Unit::of(op, ty, Cpu::BASELINE.capabilities()), Unit::Integer | Unit::Either)
}
