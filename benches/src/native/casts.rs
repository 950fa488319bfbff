//! Rounding finite numbers to 1-4-3 with bias 7, and packing rounded numbers into codes.

use super::level::at_level;
use super::random::{Density, Random};
use super::vectors::{Floats, Real, update};
use half::f16;
use rten_simd::Isa;

const LARGEST: f32 = 240.0;
const LEAST_NORMAL: f32 = 1.0 / 64.0;
const STEPS_IN_A_BINADE: f32 = 8.0;

/// The power of two whose steps a number is rounded to.
#[inline(always)]
fn binade<I: Isa>(x: Floats<I>) -> Floats<I> {
    x.and(f32::INFINITY).max(LEAST_NORMAL)
}

/// Rounds to the nearest step, by adding a number whose last place is a step.
#[inline(always)]
fn round<I: Isa>(magnitude: Floats<I>, binade: Floats<I>) -> Floats<I> {
    const SHIFT: f32 = 1.5 * (1 << 23) as f32 / STEPS_IN_A_BINADE;
    binade.mul_add(-SHIFT, binade.mul_add(SHIFT, magnitude)).min(LARGEST)
}

pub fn nearest<In: Real, Out: Real>(out: &mut [Out], data: &[In]) {
    at_level!(|isa| update(isa, out, [data], |_, [x]| round(x.abs(), binade(x)).with_sign_of(x)))
}

/// Rounds to nearest after adding noise of up to half a step each way.
pub fn stochastic<T: Real>(out: &mut [T], data: &[T], random: &mut Random, noise: impl Density) {
    /// A little less than a step, so that the most noise moves no number that is already rounded.
    const STEP: f32 = 0.9999 / STEPS_IN_A_BINADE;
    at_level!(|isa| random.map(
        isa,
        out,
        Some(data),
        noise,
        #[inline(always)]
        |x, noise| {
            let binade = binade(x);
            round((noise * STEP).mul_add(binade, x.abs()), binade).with_sign_of(x)
        }
    ))
}

/// Scaled so that the least normals meet, a half has the code's fields.
pub fn pack_halves(out: &mut [u8], data: &[f16]) {
    const BLOCK: usize = 64;
    at_level!(|isa| for (out, data) in out.chunks_exact_mut(BLOCK).zip(data.chunks_exact(BLOCK)) {
        let mut scaled = [f16::ZERO; BLOCK];
        update(isa, &mut scaled, [data], |_, [x]| {
            x * (f16::MIN_POSITIVE.to_f32_const() / LEAST_NORMAL)
        });
        for (out, half) in out.iter_mut().zip(&scaled) {
            *out = (half.to_bits() >> 8 & 0x80 | half.to_bits() >> 7) as u8;
        }
    })
}

/// The codes of a format with these bits of exponent and mantissa, and the usual bias.
pub struct Codes<const EXPONENT: u32, const MANTISSA: u32>;

impl<const EXPONENT: u32, const MANTISSA: u32> Codes<EXPONENT, MANTISSA> {
    /// What takes its exponent field to that of a float.
    const REBIAS: u32 = (128 - (1 << (EXPONENT - 1))) << 23;
    const LEAST_NORMAL: f32 = f32::from_bits(Self::REBIAS + (1 << 23));
    const SIGN: u32 = EXPONENT + MANTISSA;

    #[inline(always)]
    fn encode(x: f32) -> u32 {
        let denormal = (x.abs() + Self::LEAST_NORMAL).to_bits() - Self::LEAST_NORMAL.to_bits();
        let normal = x.abs().to_bits().wrapping_sub(Self::REBIAS);
        let magnitude = if x.abs() < Self::LEAST_NORMAL { denormal } else { normal };
        x.to_bits() >> 31 << Self::SIGN | magnitude >> (23 - MANTISSA)
    }

    #[inline(always)]
    fn decode(code: u32) -> f32 {
        let normal = f32::from_bits(((code % (1 << Self::SIGN)) << (23 - MANTISSA)) + Self::REBIAS);
        let denormal = normal + normal - Self::LEAST_NORMAL;
        let magnitude = if normal < Self::LEAST_NORMAL { denormal } else { normal };
        f32::from_bits(magnitude.to_bits() | code >> Self::SIGN << 31)
    }

    pub fn pack(out: &mut [u16], data: &[f32]) {
        at_level!(|_| for (out, &x) in out.iter_mut().zip(data) {
            *out = Self::encode(x) as u16;
        })
    }

    pub fn unpack(out: &mut [f32], codes: &[u16]) {
        at_level!(|_| for (out, &code) in out.iter_mut().zip(codes) {
            *out = Self::decode(code.into());
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ipujit::{CastOptions, Format};

    #[test]
    fn the_native_cast_does_the_same_job() {
        let halves: Vec<_> =
            (0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite()).collect();
        let mut out = halves.clone();
        nearest(&mut out, &halves);
        let cast = ipujit::cast(&halves, &CastOptions::new(Format::new(4, 3))).unwrap();
        assert_eq!(cast.array.bytes(), bytemuck::cast_slice::<f16, u8>(&out));
    }
}
