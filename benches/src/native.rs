//! The headline jobs in Rust.

use half::f16;

/// Select as one would write it. Each `int` becomes a conditional move, and narrower types a branch.
#[inline(never)]
pub fn select<T: Copy>(out: &mut [T], a: &[T], b: &[T], selector: &[bool]) {
    for (((out, a), b), selector) in out.iter_mut().zip(a).zip(b).zip(selector) {
        *out = if *selector { *a } else { *b };
    }
}

/// The type of [`select`].
pub type Select<T> = fn(&mut [T], &[T], &[T], &[bool]);

/// Select with masks, built for the widest vectors that this CPU has.
#[allow(unsafe_code)]
pub fn simd_select<T: Copy>() -> Select<T> {
    #[inline(always)]
    fn masked<T: Copy>(out: &mut [T], a: &[T], b: &[T], selector: &[bool]) {
        for (((out, a), b), selector) in out.iter_mut().zip(a).zip(b).zip(selector) {
            *out = std::hint::select_unpredictable(*selector, *a, *b);
        }
    }
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
        fn avx512<T: Copy>(out: &mut [T], a: &[T], b: &[T], selector: &[bool]) {
            masked(out, a, b, selector)
        }
        #[target_feature(enable = "avx2")]
        fn avx2<T: Copy>(out: &mut [T], a: &[T], b: &[T], selector: &[bool]) {
            masked(out, a, b, selector)
        }
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: the features have just been detected.
            return |out, a, b, selector| unsafe { avx512(out, a, b, selector) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: as above.
            return |out, a, b, selector| unsafe { avx2(out, a, b, selector) };
        }
    }
    masked
}

/// Rounds finite halves to 1-4-3 with bias 7, saturating. `increment` is given the magnitude's bits
/// and a mask of those that will be dropped.
#[inline(always)]
fn round_to_143(out: &mut [f16], halves: &[f16], mut increment: impl FnMut(u32, u32) -> u32) {
    const LARGEST: u32 = 0x5B80;
    /// The exponent field of 2^-6, the format's least normal number.
    const LEAST_NORMAL: u32 = 9;
    for (out, half) in out.iter_mut().zip(halves) {
        let (sign, size) = (half.to_bits() & 0x8000, u32::from(half.to_bits() & 0x7FFF));
        let exponent = (size >> 10).max(1);
        let base = (exponent - 1) << 10;
        let dropped = (1 << (7 + LEAST_NORMAL.saturating_sub(exponent))) - 1;
        let kept = (size - base + increment(size - base, dropped)) & !dropped;
        let rounded = if dropped < 0x400 {
            base + kept
        } else {
            u32::from(kept != 0) * ((LEAST_NORMAL - 3) << 10)
        };
        *out = f16::from_bits(sign | rounded.min(LARGEST) as u16);
    }
}

/// The nearest-even cast.
#[inline(never)]
pub fn cast_nearest(out: &mut [f16], halves: &[f16]) {
    round_to_143(out, halves, |bits, dropped| dropped / 2 + u32::from(bits & (dropped + 1) != 0));
}

/// The stochastic cast.
#[inline(never)]
pub fn cast_stochastic(out: &mut [f16], halves: &[f16], random: &mut fastrand::Rng) {
    round_to_143(out, halves, |_, dropped| random.u32(..) & dropped);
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
        cast_nearest(&mut out, &halves);
        let cast = ipujit::cast(&halves, &CastOptions::new(Format::new(4, 3))).unwrap();
        assert_eq!(cast.array.bytes(), bytemuck::cast_slice::<f16, u8>(&out));
    }
}
