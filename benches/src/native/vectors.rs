//! A vector of floats at any level, with operators, and loops over slices of halves or floats.

use bytemuck::Pod;
use half::f16;
use rten_simd::ops::{BitOps, Extend, FloatOps, NarrowSaturate, NumOps, ToFloat};
use rten_simd::{Isa, Simd, SimdUnaryOp};
use rten_vecmath::Exp;
use std::ops;

/// The floats in the widest vector of any level.
pub const MOST_LANES: usize = 16;

#[inline(always)]
pub const fn lanes<I: Isa>(_: I) -> usize {
    size_of::<I::F32>() / size_of::<f32>()
}

#[derive(Clone, Copy)]
pub struct Floats<I: Isa>(pub I, pub I::F32);

/// A vector, or a number for all its lanes.
pub trait Operand<I: Isa>: Copy {
    fn vector(self, isa: I) -> I::F32;
}

impl<I: Isa> Operand<I> for Floats<I> {
    #[inline(always)]
    fn vector(self, _: I) -> I::F32 {
        self.1
    }
}

impl<I: Isa> Operand<I> for f32 {
    #[inline(always)]
    fn vector(self, isa: I) -> I::F32 {
        isa.f32().splat(self)
    }
}

macro_rules! binary {
    ($visibility:vis $name:ident, $other:ty) => {
        #[inline(always)]
        $visibility fn $name(self, other: $other) -> Self {
            Floats(self.0, self.0.f32().$name(self.1, other.vector(self.0)))
        }
    };
}

macro_rules! operators {
    ($($operator:ident $name:ident),*) => {$(
        impl<I: Isa, Other: Operand<I>> ops::$operator<Other> for Floats<I> {
            type Output = Self;
            binary!($name, Other);
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<I: Isa> Floats<I> {
    binary!(pub min, impl Operand<I>);
    binary!(pub max, impl Operand<I>);
    binary!(pub and, impl Operand<I>);
    binary!(pub or, impl Operand<I>);

    #[inline(always)]
    pub fn splat(isa: I, number: f32) -> Self {
        Floats(isa, number.vector(isa))
    }

    #[inline(always)]
    pub fn from_integers(isa: I, integers: I::I32) -> Self {
        Floats(isa, isa.i32().to_float(integers))
    }

    /// The first of a slice, with zeros if it is short.
    #[inline(always)]
    pub fn load<T: Real>(isa: I, numbers: &[T]) -> Self {
        T::load(isa, &numbers[..numbers.len().min(lanes(isa))])
    }

    /// Stores as many as fit.
    #[inline(always)]
    pub fn store<T: Real>(self, numbers: &mut [T]) {
        let length = numbers.len().min(lanes(self.0));
        T::store(self, &mut numbers[..length]);
    }

    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<I>, term: impl Operand<I>) -> Self {
        let isa = self.0;
        Floats(isa, isa.f32().mul_add(self.1, factor.vector(isa), term.vector(isa)))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.and(f32::from_bits(!0 >> 1))
    }

    /// Gives a magnitude another's sign.
    #[inline(always)]
    pub fn with_sign_of(self, other: Self) -> Self {
        self.or(other.and(-0.0))
    }

    #[inline(always)]
    pub fn if_less(
        self,
        bound: impl Operand<I>,
        then: impl Operand<I>,
        or: impl Operand<I>,
    ) -> Self {
        let (isa, ops) = (self.0, self.0.f32());
        Floats(isa, ops.select(then.vector(isa), or.vector(isa), ops.lt(self.1, bound.vector(isa))))
    }

    #[inline(always)]
    pub fn apply<Function: SimdUnaryOp<f32> + Default>(self) -> Self {
        Floats(self.0, Function::apply(self.0, self.1))
    }

    /// This times the logistic function of minus `exponent`.
    #[inline(always)]
    pub fn over_one_plus_exp(self, exponent: Self) -> Self {
        self / (exponent.apply::<Exp>() + 1.0)
    }

    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        Floats::splat(self.0, 1.0).over_one_plus_exp(self * -1.0)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.f32().sum(self.1)
    }

    /// The greatest lane.
    #[inline(always)]
    pub fn greatest(self) -> f32 {
        // The compiler reduces integers as a vector, but not floats.
        let (bits, mut most) = (self.1.reinterpret_cast::<I::I32>().to_array(), i32::MIN);
        for lane in 0..lanes(self.0) {
            most = most.max(in_order(bits[lane]));
        }
        f32::from_bits(in_order(most) as u32)
    }
}

/// A half or a float. The slices hold a vector's worth at most.
pub trait Real: Pod {
    /// How far a few roundings may move a result of about 1.
    const CLOSE: f64;
    fn load<I: Isa>(isa: I, numbers: &[Self]) -> Floats<I>;
    fn store<I: Isa>(floats: Floats<I>, numbers: &mut [Self]);
}

impl Real for f32 {
    const CLOSE: f64 = 1e-5;

    #[inline(always)]
    fn load<I: Isa>(isa: I, numbers: &[f32]) -> Floats<I> {
        let mut padded = [0.0; MOST_LANES];
        padded[..numbers.len()].copy_from_slice(numbers);
        Floats(isa, isa.f32().load(&padded))
    }

    #[inline(always)]
    fn store<I: Isa>(floats: Floats<I>, numbers: &mut [f32]) {
        numbers.copy_from_slice(&floats.1.to_array().as_ref()[..numbers.len()]);
    }
}

impl Real for f16 {
    const CLOSE: f64 = 4e-3;

    #[inline(always)]
    fn load<I: Isa>(isa: I, numbers: &[f16]) -> Floats<I> {
        let mut padded = [0; 2 * MOST_LANES];
        padded[..numbers.len()].copy_from_slice(bytemuck::cast_slice(numbers));
        Floats(isa, isa.f16().extend_low(isa.u16().load(&padded).reinterpret_cast()))
    }

    #[inline(always)]
    fn store<I: Isa>(Floats(isa, floats): Floats<I>, numbers: &mut [f16]) {
        let halves = isa.f32().narrow_saturate(floats, floats).reinterpret_cast::<I::U16>();
        let bits: &mut [u16] = bytemuck::cast_slice_mut(numbers);
        bits.copy_from_slice(&halves.to_array().as_ref()[..bits.len()]);
    }
}

/// Replaces each vector of `out` with a function of it and of the inputs' vectors in that place.
#[inline(always)]
pub fn update<I: Isa, In: Real, Out: Real, const N: usize>(
    isa: I,
    out: &mut [Out],
    mut inputs: [&[In]; N],
    mut function: impl FnMut(Floats<I>, [Floats<I>; N]) -> Floats<I>,
) {
    let (length, lanes) = (out.len(), lanes(isa));
    assert!(length.is_multiple_of(lanes), "the length is not of whole vectors");
    for input in &mut inputs {
        *input = &input[..length];
    }
    for index in 0..length / lanes {
        let place = index * lanes..(index + 1) * lanes;
        let mut vectors = [Floats::splat(isa, 0.0); N];
        for input in 0..N {
            vectors[input] = Floats::load(isa, &inputs[input][place.clone()]);
        }
        function(Floats::load(isa, &out[place.clone()]), vectors).store(&mut out[place]);
    }
}

/// Copies numbers into another type.
#[inline(always)]
pub fn convert<In: Real, Out: Real>(isa: impl Isa, out: &mut [Out], data: &[In]) {
    let whole = data.len() / lanes(isa) * lanes(isa);
    update(isa, &mut out[..whole], [data], |_, [x]| x);
    if whole < data.len() {
        Floats::load(isa, &data[whole..]).store(&mut out[whole..data.len()]);
    }
}

/// The bits of a float as an integer that compares as it does, or the other way.
#[inline(always)]
pub fn in_order(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

/// A finite half as an integer that compares as it does.
#[inline(always)]
pub fn rank(half: f16) -> i16 {
    let bits = half.to_bits() as i16;
    if bits < 0 { i16::MIN.wrapping_sub(bits) } else { bits }
}

#[inline(always)]
pub fn unrank(rank: i16) -> f16 {
    f16::from_bits(if rank < 0 { i16::MIN.wrapping_sub(rank) } else { rank } as u16)
}
