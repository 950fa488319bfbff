//! The generator, and what is made from its bits.

use crate::*;

/// The state that a seed of 1 gives, and its outputs by the published definition of the generator.
#[test]
fn the_generator_is_xoroshiro128aox() {
    let mut state = [0xFFFF_FFFE_0000_0001, 0xFFFF_C000_0000_3FFF];
    for expected in [0xFFFF_BFFE_0000_3FF9u64, 0x0F02_3FE1_F0F3_BFDE, 0x2FA0_45DD_D037_BDD8] {
        check(Op::PrngOutput, state, expected);
        state = [lane(Op::PrngNext0, state), lane(Op::PrngNext1, state)];
    }
}

#[test]
fn a_gaussian_is_the_centred_sum_of_twelve_fields() {
    let mut rng = fastrand::Rng::with_seed(2);
    for bits in [0, u64::MAX].into_iter().chain((0..SAMPLES).map(|_| rng.u64(..))) {
        let sum: f64 = (0..12).map(|field| (bits >> (5 * field) & 31) as f64 - 15.5).sum();
        check(Op::Gaussian, [bits], nearest_float(sum / 32.0));
    }
}

#[test]
fn uniform_samples_are_the_middles_of_equal_cells() {
    let middle = |cell: u32, cells: f64| (2.0 * f64::from(cell) + 1.0 - cells) / (2.0 * cells);
    for bits in 0..=u16::MAX {
        check(Op::HalfFromUniform, [bits], nearest_half(middle(bits.into(), 65536.0)));
    }
    for [bits] in float_samples().chain([[0x7FFF_FFFF], [u32::MAX]]) {
        check(Op::FloatFromUniform, [bits], nearest_float(middle(bits, 4294967296.0)));
    }
}

/// The half that a float rounds to with this noise.
fn rounded(x: f64, noise: u32) -> f64 {
    let dithered = lane(Op::Dither, [nearest_float(x).into(), noise.into()]);
    half_value(lane(Op::Narrow, [dithered]) as u16)
}

#[test]
fn dithering_rounds_up_when_the_noise_carries() {
    let mut rng = fastrand::Rng::with_seed(3);
    let edges = [0, 1, 2, 0x3FF, 0x400, 0x3BFF, 0x3C00, 0x7BFE];
    for below in edges.into_iter().chain((0..2000).map(|_| rng.u16(..0x7BFF))) {
        for (sign, eighths) in [(1.0, 0.0), (1.0, 4.0), (-1.0, 5.0), (1.0, 7.0)] {
            let [low, high] = [below, below + 1].map(|bits| sign * half_value(bits));
            let x = low + (high - low) * eighths / 8.0;
            // The noise counts in the float's last places, up to one step of the half.
            let float = (x as f32).abs();
            let places = (high - low).abs() / f64::from(float.next_up() - float);
            let needed = (places.min(16_777_216.0) * (1.0 - eighths / 8.0)) as u32;
            assert_eq!(rounded(x, needed - 1), low, "{x:e}");
            assert_eq!(rounded(x, needed), if eighths == 0.0 { low } else { high }, "{x:e}");
            assert_eq!(rounded(x, u32::MAX << 24), low, "{x:e}");
        }
    }
}

#[test]
fn what_is_under_half_the_least_denormal_never_rounds_up() {
    for x in [2f32.powi(-25).next_down(), 2f32.powi(-26), f32::MIN_POSITIVE] {
        assert_eq!(rounded(x.into(), u32::MAX), 0.0, "{x:e}");
    }
}

#[test]
fn dithering_leaves_what_no_half_is_near() {
    for bits in [65536.0, f32::MAX, f32::NEG_INFINITY, f32::NAN].map(f32::to_bits) {
        check(Op::Dither, [bits, u32::MAX], bits);
    }
}
