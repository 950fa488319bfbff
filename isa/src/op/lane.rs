//! How the bits of a lane become the value that an operation sees, and back.

use super::{float, half};

/// The stored form of a lane.
pub trait Bits: bytemuck::Pod + Default {
    /// Lane `index` of a word, lowest first.
    fn lane_of(word: u64, index: usize) -> Self;
    /// The word that holds these lanes.
    fn join<const N: usize>(lanes: [Self; N]) -> u64;
}

macro_rules! bits {
    ($($bits:ty),*) => {$(
        impl Bits for $bits {
            #[inline(always)]
            fn lane_of(word: u64, index: usize) -> Self {
                word.unbounded_shr(index as u32 * Self::BITS) as Self
            }

            #[inline(always)]
            fn join<const N: usize>(lanes: [Self; N]) -> u64 {
                let mut word = 0;
                for (index, lane) in lanes.into_iter().enumerate() {
                    word |= u64::from(lane).unbounded_shl(index as u32 * Self::BITS);
                }
                word
            }
        }
    )*};
}

bits!(u8, u16, u32, u64);

impl Bits for () {
    #[inline(always)]
    fn lane_of(_: u64, _: usize) {}

    fn join<const N: usize>(_: [(); N]) -> u64 {
        0
    }
}

/// IEEE conversion between halves and floats, and the few other steps that differ between CPUs.
pub trait Convert: Copy {
    /// Whether code that has this also has a fused multiply-add as one instruction.
    const FUSES: bool = cfg!(target_arch = "aarch64");

    /// Exact widening.
    fn widen<const N: usize>(self, halves: [u16; N]) -> [f32; N];
    /// Narrowing to nearest-even. A quiet NaN keeps the top of its payload.
    fn narrow<const N: usize>(self, floats: [f32; N]) -> [u16; N];

    /// The floats at some constant places among 16 or 32. Left to itself, the compiler misses that
    /// some CPUs have an instruction for this.
    #[inline(always)]
    fn pick<const N: usize>(self, floats: [f32; N], places: [u32; 16]) -> [f32; 16] {
        each(|lane| floats[places[lane] as usize])
    }
}

/// Conversion without special instructions.
#[derive(Clone, Copy)]
pub struct Portable;

impl Convert for Portable {
    #[inline(always)]
    fn widen<const N: usize>(self, halves: [u16; N]) -> [f32; N] {
        each(|i| half::widen(halves[i]))
    }

    #[inline(always)]
    fn narrow<const N: usize>(self, floats: [f32; N]) -> [u16; N] {
        each(|i| half::narrow(floats[i]))
    }
}

/// [`std::array::from_fn`], but sure to be inlined, which a kernel needs to keep its CPU features.
#[inline(always)]
pub fn each<T: Copy + Default, const N: usize>(lane: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (index, place) in lanes.iter_mut().enumerate() {
        *place = lane(index);
    }
    lanes
}

/// A kind of lane.
pub trait Lane {
    /// How it is stored.
    type Bits: Bits;
    /// What an operation sees.
    type Value: Copy + Default;
    /// The stored size.
    const BYTES: usize = size_of::<Self::Bits>();
    /// Whether it goes through [`Convert`].
    const CONVERTS: bool = false;

    /// On the way in.
    fn decode<const N: usize>(convert: impl Convert, bits: [Self::Bits; N]) -> [Self::Value; N];
    /// On the way out.
    fn encode<const N: usize>(convert: impl Convert, values: [Self::Value; N]) -> [Self::Bits; N];
}

macro_rules! simple_lanes {
    ($($lane:ty: $bits:ty => $value:ty, $decode:expr, $encode:expr;)*) => {$(
        impl Lane for $lane {
            type Bits = $bits;
            type Value = $value;

            #[inline(always)]
            fn decode<const N: usize>(_: impl Convert, bits: [$bits; N]) -> [$value; N] {
                each(|i| $decode(bits[i]))
            }

            #[inline(always)]
            fn encode<const N: usize>(_: impl Convert, values: [$value; N]) -> [$bits; N] {
                each(|i| $encode(values[i]))
            }
        }
    )*};
}

/// A float. Denormals count as zero in both directions, and every NaN result is the IPU's own.
pub struct Float;

use std::convert::identity;

simple_lanes! {
    (): () => (), identity, identity;
    u8: u8 => u8, identity, identity;
    u16: u16 => u16, identity, identity;
    u32: u32 => u32, identity, identity;
    u64: u64 => u64, identity, identity;
    i32: u32 => i32, u32::cast_signed, i32::cast_unsigned;
    Float: u32 => f32, float::decode, float::encode;
}

/// A half. A result is never infinite: an infinity becomes NaN, and an overflow does too unless
/// it `SATURATES`.
pub struct HalfLane<const SATURATES: bool>;
pub type Half = HalfLane<true>;
pub type HalfOrNan = HalfLane<false>;

impl<const SATURATES: bool> Lane for HalfLane<SATURATES> {
    type Bits = u16;
    type Value = f32;
    const CONVERTS: bool = true;

    #[inline(always)]
    fn decode<const N: usize>(convert: impl Convert, bits: [u16; N]) -> [f32; N] {
        convert.widen(bits)
    }

    #[inline(always)]
    fn encode<const N: usize>(convert: impl Convert, values: [f32; N]) -> [u16; N] {
        let nearest = convert.narrow(values);
        if are_finite(nearest) {
            return nearest;
        }
        std::hint::cold_path();
        let limit = if SATURATES { f32::INFINITY } else { half::OVERFLOW };
        convert.narrow(each(|i| {
            let value = values[i];
            let limited = if value > half::MAX { half::MAX } else { value };
            let limited = if limited < -half::MAX { -half::MAX } else { limited };
            if value.abs() < limit { limited } else { f32::from_bits(float::NAN) }
        }))
    }
}

#[inline(always)]
fn are_finite<const N: usize>(halves: [u16; N]) -> bool {
    const EACH: u64 = 0x0001_0001_0001_0001;
    if let Ok(word) = bytemuck::try_cast::<_, u64>(halves) {
        // Only an exponent of all ones carries into the sign.
        let exponents = word & (u64::from(half::INFINITY) * EACH);
        return (exponents + 0x400 * EACH) & (0x8000 * EACH) == 0;
    }
    let mut are_finite = true;
    for half in halves {
        are_finite &= half & half::INFINITY != half::INFINITY;
    }
    are_finite
}
