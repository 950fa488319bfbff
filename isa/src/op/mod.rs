//! The primitive operations from which meanings are built.
//!
//! Each is a pure function of one lane, written once in the table. The interpreter applies it to
//! the lanes of a register, the optimiser to constants, and a block kernel to a thousand lanes.

mod class;
mod dot;
mod facts;
mod float;
mod function;
mod half;
mod lane;
mod prng;
pub(crate) mod quarter;
pub mod status;
mod vector;

pub use float::{NAN as FLOAT_NAN, QUIET as FLOAT_QUIET};
pub use half::{
    INFINITY as HALF_INFINITY, MAX as HALF_MAX, NAN as HALF_NAN, OVERFLOW as HALF_OVERFLOW,
    QUIET as HALF_QUIET,
};
pub use lane::{Bits, Convert, Lane, Portable, each};
pub use prng::Prng;

use crate::Ty;
use std::array::from_fn;

/// The most arguments that an operation has.
pub const MAX_ARGS: usize = 3;

/// The units of the matrix engines, each of which adds a product to its sum in every step.
pub const UNITS: usize = 16;

/// Each argument of an operation, for each unit.
pub type UnitArgs<Value = u64> = [[Value; UNITS]; MAX_ARGS];

/// The sizes of an operation's lanes, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// One for each argument.
    pub args: &'static [usize],
    /// The result's.
    pub result: usize,
}

impl Signature {
    /// How many lanes a result of this type has.
    pub const fn lanes(&self, result: Ty) -> usize {
        result.bytes() / self.result
    }

    /// The type of an argument, or `None` if the operation cannot give such a result.
    pub const fn arg_ty(&self, index: usize, result: Ty) -> Option<Ty> {
        Ty::of_bytes(self.args[index] * self.lanes(result))
    }

    /// Whether the operation can give a result of this type.
    pub fn gives(&self, result: Ty) -> bool {
        (0..self.args.len()).all(|index| self.arg_ty(index, result).is_some())
    }
}

/// An operation as a type, so that code can be generated for it. Unused arguments are `()`.
pub trait Lanewise: 'static {
    /// The same operation as a value.
    const OP: Op;
    /// The sizes of its lanes.
    const SIGNATURE: Signature;
    /// Whether it converts between halves and floats, which some CPUs do in one instruction.
    const CONVERTS: bool =
        Self::A::CONVERTS || Self::B::CONVERTS || Self::C::CONVERTS || Self::Out::CONVERTS;
    /// The first argument's lane.
    type A: Lane;
    /// The second argument's lane.
    type B: Lane;
    /// The third argument's lane.
    type C: Lane;
    /// The result's lane.
    type Out: Lane;

    /// The operation on one lane.
    fn lane(a: Value<Self::A>, b: Value<Self::B>, c: Value<Self::C>) -> Value<Self::Out>;
}

type Value<L> = <L as Lane>::Value;

/// `N` lanes as they are stored.
pub type Lanes<L, const N: usize> = [<L as Lane>::Bits; N];

/// Applies an operation to `N` lanes.
#[inline(always)]
pub fn apply<O: Lanewise, const N: usize>(
    convert: impl Convert,
    a: Lanes<O::A, N>,
    b: Lanes<O::B, N>,
    c: Lanes<O::C, N>,
) -> Lanes<O::Out, N> {
    let (a, b, c) = (O::A::decode(convert, a), O::B::decode(convert, b), O::C::decode(convert, c));
    O::Out::encode(convert, lane::each(|i| O::lane(a[i], b[i], c[i])))
}

/// Applies an operation to the lanes of values that are held in 64 bits each.
#[inline(always)]
pub fn evaluate<O: Lanewise>(convert: impl Convert, ty: Ty, args: [u64; MAX_ARGS]) -> u64 {
    #[inline(always)]
    fn lanes<O: Lanewise, const N: usize>(convert: impl Convert, args: [u64; MAX_ARGS]) -> u64 {
        let (a, b, c) = (split(args[0]), split(args[1]), split(args[2]));
        Bits::join(apply::<O, N>(convert, a, b, c))
    }
    #[inline(always)]
    fn split<B: Bits, const N: usize>(word: u64) -> [B; N] {
        from_fn(|i| B::lane_of(word, i))
    }
    match O::SIGNATURE.lanes(ty) {
        1 => lanes::<O, 1>(convert, args),
        2 | 4 if const { vector::suits::<O>() } => vector::evaluate::<O>(convert, args) & ty.mask(),
        2 => lanes::<O, 2>(convert, args),
        4 => lanes::<O, 4>(convert, args),
        _ => 0,
    }
}

/// Applies an operation to one lane of the arguments of every unit.
#[inline(always)]
pub fn for_units<O: Lanewise>(convert: impl Convert, args: &UnitArgs) -> [u64; UNITS] {
    #[inline(always)]
    fn lanes<B: Bits>(words: &[u64; UNITS]) -> [B; UNITS] {
        each(|unit| B::lane_of(words[unit], 0))
    }
    let results = apply::<O, UNITS>(convert, lanes(&args[0]), lanes(&args[1]), lanes(&args[2]));
    each(|unit| Bits::join([results[unit]]))
}

/// Turns an [`Op`] into its type, by [`Op::visit`].
pub trait Visitor {
    /// What the visit gives.
    type Output;
    /// Called with the operation's type.
    fn visit<O: Lanewise>(self) -> Self::Output;
}

macro_rules! or_unit {
    () => {
        ()
    };
    ($lane:ty) => {
        $lane
    };
}

macro_rules! or_ignored {
    () => {
        _
    };
    ($arg:ident) => {
        $arg
    };
}

macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        $op:ident $name:literal
        ($a:ident: $A:ty $(, $b:ident: $B:ty $(, $c:ident: $C:ty)?)?) -> $Out:ty = $body:expr
        $(=> $($fact:expr),+)?;
    )*) => {
        /// A primitive operation.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            /// Every operation, in order of discriminant.
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            /// The name in the text form of the IR.
            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            /// The sizes of its lanes.
            pub const fn signature(self) -> Signature {
                match self { $(Op::$op => $op::SIGNATURE,)* }
            }

            pub(super) const fn facts(self) -> &'static [Fact] {
                match self { $(Op::$op => &[$($($fact),+)?],)* }
            }

            /// Calls the visitor with the operation's type.
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self { $(Op::$op => visitor.visit::<$op>(),)* }
            }
        }

        $(
            $(#[$doc])*
            pub struct $op;

            impl Lanewise for $op {
                const OP: Op = Op::$op;
                const SIGNATURE: Signature = Signature {
                    args: &[<$A>::BYTES $(, <$B>::BYTES $(, <$C>::BYTES)?)?],
                    result: <$Out>::BYTES,
                };
                type A = $A;
                type B = or_unit!($($B)?);
                type C = or_unit!($($($C)?)?);
                type Out = $Out;

                #[inline(always)]
                fn lane(
                    $a: Value<Self::A>,
                    or_ignored!($($b)?): Value<Self::B>,
                    or_ignored!($($($c)?)?): Value<Self::C>,
                ) -> Value<Self::Out> {
                    $body
                }
            }
        )*
    };
}

mod table;

pub use table::*;
