//! The host CPU's features, and the operations built for them.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
pub mod aarch64;
mod level;
#[cfg(target_arch = "x86_64")]
pub mod x86;

pub use level::{Capabilities, CpuLevel};

#[cfg(target_arch = "aarch64")]
use aarch64 as native;
#[cfg(target_arch = "x86_64")]
use x86 as native;

use crate::Ty;
use crate::op::{self, Convert, Lanewise, MAX_ARGS, Op, Portable, UNITS, UnitArgs, Visitor};
use ipujit_host::sync::OnceLock;

/// A level that this CPU is known to support.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cpu(CpuLevel);

impl Cpu {
    /// The level that every CPU supports.
    pub const BASELINE: Cpu = Cpu(CpuLevel::Baseline);

    /// The highest level that this CPU supports.
    pub fn detect() -> Cpu {
        Cpu(native::detect())
    }

    /// This level or `limit`, whichever is lower.
    pub fn limited_to(self, limit: CpuLevel) -> Cpu {
        Cpu(CpuLevel::ALL[self.0.rank().min(limit.rank())])
    }

    /// The level.
    pub fn level(self) -> CpuLevel {
        self.0
    }

    /// What it can do.
    pub fn capabilities(self) -> Capabilities {
        self.0.capabilities()
    }

    /// The operations on single values, built for this level.
    pub fn evaluator(self) -> &'static Evaluator {
        static EVALUATORS: [OnceLock<Evaluator>; 3] = [const { OnceLock::new() }; 3];
        EVALUATORS[self.0.rank()].get_or_init(|| Evaluator {
            helpers: std::array::from_fn(|index| Op::ALL[index].visit(self)),
            dots: self.unit_helper::<op::HalfDot4>(),
            products: self.unit_helper::<op::FloatMulAdd>(),
        })
    }

    fn unit_helper<O: Lanewise>(self) -> UnitHelper {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        if self.capabilities().converts_halves {
            return native::for_units::<O>;
        }
        |args| op::for_units::<O>(Portable, args)
    }
}

/// One operation for one result type. It needs the features of the [`Cpu`] that gave it.
pub type Helper = unsafe extern "C" fn(u64, u64, u64) -> u64;

/// Every operation as a function that the interpreter and compiled code can call.
#[derive(Debug)]
pub struct Evaluator {
    helpers: [[Helper; 2]; Op::ALL.len()],
    dots: UnitHelper,
    products: UnitHelper,
}

type UnitHelper = unsafe fn(&UnitArgs) -> [u64; UNITS];

impl Evaluator {
    /// The function for an operation with this result type. It ignores bits beyond its arguments.
    #[inline(always)]
    pub fn helper(&self, op: Op, ty: Ty) -> Helper {
        self.helpers[op as usize][ty as usize]
    }

    /// Applies an operation.
    #[inline(always)]
    pub fn evaluate(&self, op: Op, ty: Ty, args: [u64; MAX_ARGS]) -> u64 {
        // SAFETY: an evaluator is only made from a `Cpu`, so its functions' features are present.
        unsafe { self.helper(op, ty)(args[0], args[1], args[2]) }
    }

    /// Applies an operation that gives a word to the arguments of every unit.
    #[inline(always)]
    pub fn for_units<O: Lanewise>(&self, args: &UnitArgs) -> [u64; UNITS] {
        let helper = match O::OP {
            Op::HalfDot4 => self.dots,
            Op::FloatMulAdd => self.products,
            _ => return op::for_units::<O>(Portable, args),
        };
        // SAFETY: as for `evaluate`.
        unsafe { helper(args) }
    }
}

impl Visitor for Cpu {
    type Output = [Helper; 2];

    fn visit<O: Lanewise>(self) -> [Helper; 2] {
        if self.capabilities().converts_halves {
            return [native::helper::<O, false>, native::helper::<O, true>];
        }
        [helper::<O, false>, helper::<O, true>]
    }
}

extern "C" fn helper<O: Lanewise, const PAIR: bool>(a: u64, b: u64, c: u64) -> u64 {
    evaluate::<O, PAIR>(Portable, [a, b, c])
}

#[inline(always)]
fn evaluate<O: Lanewise, const PAIR: bool>(convert: impl Convert, args: [u64; MAX_ARGS]) -> u64 {
    op::evaluate::<O>(convert, if PAIR { Ty::I64 } else { Ty::I32 }, args)
}

/// Converts `N` lanes in groups of `GROUP`, padding the last group.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn in_groups<From: bytemuck::Pod, To: bytemuck::Pod, const N: usize, const GROUP: usize>(
    lanes: [From; N],
    convert: impl Fn([From; GROUP]) -> [To; GROUP],
) -> [To; N] {
    let mut converted = [To::zeroed(); N];
    let mut start = 0;
    while start < N {
        let count = GROUP.min(N - start);
        let mut group = [From::zeroed(); GROUP];
        group[..count].copy_from_slice(&lanes[start..start + count]);
        converted[start..start + count].copy_from_slice(&convert(group)[..count]);
        start += GROUP;
    }
    converted
}

/// Other architectures have only the baseline.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod native {
    pub(super) extern "C" fn helper<O: super::Lanewise, const PAIR: bool>(
        a: u64,
        b: u64,
        c: u64,
    ) -> u64 {
        super::helper::<O, PAIR>(a, b, c)
    }

    pub(super) fn detect() -> super::CpuLevel {
        super::CpuLevel::Baseline
    }
}
