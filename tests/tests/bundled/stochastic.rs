//! Stochastic casts: exactly, given their noise, and statistically.

use crate::reference::{Ideal, hard_floats, random_format, random_overflow, same};
use crate::{cast_twice, doubles, floats, hard_inputs};
use half::f16;
use ipujit::library::{Density, Noise, Overflow};
use ipujit::{
    Array, Bindings, CastOptions, ElementType, Format, Module, Rounding, RunOptions, Stream, cast,
};

const SAMPLES: usize = 40_000;

fn options(format: Format, noise: Option<Noise>) -> CastOptions {
    CastOptions { rounding: Rounding::Stochastic, noise, seed: Some(7), ..CastOptions::new(format) }
}

/// The share of copies of a value that round away from zero.
fn share_away(input: &Array, options: &CastOptions) -> f64 {
    let (x, results) = (doubles(input)[0], doubles(&cast(input, options).unwrap().array));
    results.iter().filter(|result| result.abs() > x.abs()).count() as f64 / results.len() as f64
}

/// Five standard deviations, and one sample.
fn assert_likely(share: f64, probability: f64, case: impl std::fmt::Debug) {
    let allowed =
        5.0 * (probability * (1.0 - probability) / SAMPLES as f64).sqrt() + 1.0 / SAMPLES as f64;
    assert!(
        (share - probability).abs() <= allowed,
        "{share} went up, against {probability}: {case:?}"
    );
}

#[test]
fn given_noise_rounds_exactly() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..150 {
        let (format, bits) = (random_format(&mut random), random.u32(1..=24));
        let (overflow, unbiased) = (random_overflow(&mut random, format), random.bool());
        let mode = if unbiased { Rounding::StochasticUnbiased } else { Rounding::Stochastic };
        let mut ideal = Ideal::new(format, mode, overflow);
        ideal.random_bits = bits;
        let centres = hard_floats(format);
        let mut near =
            |_| centres[random.usize(..centres.len())] * [1.0, random.f32()][random.usize(..2)];
        let inputs: Vec<f32> = (0..3001).map(&mut near).collect();
        let halves: Vec<f16> = inputs.iter().map(|&x| f16::from_f32(x)).collect();
        let mut draw =
            |_| [0, 1 << 31, u32::MAX, random.u32(..), random.u32(..)][random.usize(..5)];
        let noise: Vec<u32> = (0..inputs.len()).map(&mut draw).collect();
        let fixed = Bindings::new()
            .set("exponentBits", format.exponent_bits)
            .set("mantissaBits", format.mantissa_bits)
            .set("bias", format.bias)
            .set("denormals", format.denormals)
            .set("infinities", format.infinities)
            .set("nanCode", format.nan as u8)
            .set("nanOnOverflow", overflow == Overflow::Nan)
            .set("infOnOverflow", overflow == Overflow::Infinity)
            .set("unbiased", unbiased)
            .set("randomBits", bits);
        let half_types = if format.fits_half() { "half, half" } else { "half, float" };
        for (types, input) in [("float, float", Array::from(inputs)), (half_types, halves.into())] {
            let entry =
                Module::bundled().entry(&format!("CastToGfloat16WithNoise<{types}>")).unwrap();
            let mut stream = Stream::new(&entry, fixed.clone(), RunOptions::default()).unwrap();
            let output = stream.run(&[("in", input.view()), ("noise", (&noise).into())]).unwrap();
            for ((x, found), &noise) in
                doubles(&input).into_iter().zip(doubles(&output)).zip(&noise)
            {
                let wanted = ideal.round(x, noise);
                assert!(
                    same(found, wanted),
                    "{x:e} with {noise:#x} gives {found:e}, not {wanted:e}: {format:?}"
                );
            }
        }
    }
}

#[test]
fn results_are_neighbours() {
    let mut random = fastrand::Rng::with_seed(4);
    for density in Density::ALL.map(Some).into_iter().chain([None; 60]) {
        let format = random_format(&mut random);
        let neighbours =
            [Rounding::Down, Rounding::Up].map(|mode| Ideal::new(format, mode, Overflow::Saturate));
        for input in hard_inputs(&mut random, format, 10_001) {
            let bfloat16 = input.element() == ElementType::U16;
            let options = CastOptions { bfloat16, ..options(format, density.map(Noise::from)) };
            let output = cast_twice(&input, &options);
            for (x, found) in doubles(&input).into_iter().zip(doubles(&output)) {
                let is_neighbour = neighbours.iter().any(|ideal| same(found, ideal.round(x, 0)));
                assert!(is_neighbour, "{x:e} gives {found:e}: {format:?} {density:?}");
            }
        }
    }
}

#[test]
fn a_cast_draws_what_the_bundled_vertex_does() {
    let mut random = fastrand::Rng::with_seed(9);
    let input = Array::from((0..70_001).map(|_| random.f32() / 16.0).collect::<Vec<_>>());
    let entry = Module::bundled().entry("CastToGfloat16Sr<float, float>").unwrap();
    let fixed = Bindings::new().set("exponentBits", 4).set("mantissaBits", 3);
    let mut stream = Stream::new(&entry, fixed, RunOptions::default()).unwrap();
    stream.set_seed(7);
    let drawn = stream.run(&[("in", input.view())]).unwrap();
    assert!(drawn == cast_twice(&input, &options(Format::new(4, 3), None)));
}

#[test]
fn the_mean_is_the_value() {
    for denormals in [true, false] {
        let format = Format { denormals, ..Format::new(4, 3) };
        let neighbours =
            [Rounding::Down, Rounding::Up].map(|mode| Ideal::new(format, mode, Overflow::Saturate));
        for x in [1.1, -1.99, 233.0, 0.0151, -0.003, 0.0007, 2e-5].map(f16::from_f32) {
            let [low, high] = neighbours.each_ref().map(|ideal| ideal.round(f64::from(x).abs(), 0));
            let probability = (f64::from(x).abs() - low) / (high - low);
            for input in [
                Array::from(vec![x; SAMPLES]),
                vec![f32::from(x); SAMPLES].into(),
                vec![f64::from(x); SAMPLES].into(),
            ] {
                assert_likely(
                    share_away(&input, &options(format, None)),
                    probability,
                    (x, denormals),
                );
            }
        }
    }
}

#[test]
fn the_mean_is_the_value_in_wide_formats_too() {
    let bfloats = |x: f32| Array::from(vec![(x.to_bits() >> 16) as u16; SAMPLES]);
    let cases = [
        ("bfloat16", Array::from(vec![1.0 + 0.3f32 / 128.0; SAMPLES]), 0.3),
        ("bfloat16", vec![f32::from_bits(0x4000); SAMPLES].into(), 0.25),
        ("1-6-20", vec![f32::from_bits(0x3F80_0003); SAMPLES].into(), 0.375),
        ("float32", vec![1.0 + 0.7 * f64::from(f32::EPSILON); SAMPLES].into(), 0.7),
        ("float32", vec![-0.1 * f64::from(f32::from_bits(1)); SAMPLES].into(), 0.1),
        ("e4m3", bfloats(1.03125), 0.25),
        ("1-8-3", bfloats(1.03125), 0.25),
    ];
    for (name, input, probability) in cases {
        let bfloat16 = input.element() == ElementType::U16;
        let options = CastOptions { bfloat16, ..options(name.parse().unwrap(), None) };
        assert_likely(share_away(&input, &options), probability, (name, input.element()));
    }
}

#[test]
fn elements_are_independent() {
    // Each of the six slices of 768 has 128 elements, and those that share a word of noise are
    // next to each other (halves) or 64 apart (floats).
    let mut options = options(Format::new(4, 3), None);
    for input in [Array::from(vec![f16::from_f32(1.0625); 768]), vec![1.0625f32; 768].into()] {
        let mut agreeing = [0; 384];
        for seed in 0..105 {
            options.seed = Some(seed);
            let results = floats(&cast(&input, &options).unwrap().array);
            for (distance, count) in (1..).zip(&mut agreeing) {
                *count +=
                    (0..384).filter(|&index| results[index] == results[index + distance]).count();
            }
        }
        for (distance, count) in (1..).zip(agreeing) {
            assert_likely(count as f64 / (105.0 * 384.0), 0.5, distance);
        }
    }
}

#[test]
fn few_random_bits_see_as_few_bits_of_the_value() {
    let input = Array::from(vec![1.0 + 0.7f32 / 8.0; SAMPLES]);
    for (bits, probability) in [(1, 0.5), (2, 0.5), (3, 0.625), (4, 0.6875), (24, 0.7)] {
        let options = CastOptions { random_bits: Some(bits), ..options(Format::new(4, 3), None) };
        assert_likely(share_away(&input, &options), probability, bits);
    }
}

#[test]
fn few_random_bits_are_unbiased_if_asked() {
    // Every eighth of a step, which with two random bits are half ties.
    let input: Vec<f32> = (0..SAMPLES).map(|index| 1.0 + (index % 8) as f32 / 64.0).collect();
    for (rounding, mean) in [(Rounding::Stochastic, 0.375), (Rounding::StochasticUnbiased, 0.4375)]
    {
        let options =
            CastOptions { rounding, random_bits: Some(2), ..options(Format::new(4, 3), None) };
        let results = floats(&cast(&input, &options).unwrap().array);
        let share = results.iter().filter(|&&result| result > 1.0).count() as f64 / SAMPLES as f64;
        assert_likely(share, mean, rounding);
    }
}

/// The probability that noise is below `u`, by integrating the density as textbooks give it.
fn probability_below(noise: &Noise, u: f64) -> f64 {
    let name = noise.density.name();
    let centre =
        if ["uniform", "logit"].iter().any(|word| name.contains(word)) { 0.0 } else { 0.5 };
    let (min, max) = (noise.min.unwrap_or(-centre), noise.max.unwrap_or(1.0 - centre));
    let logit = name.contains("logit");
    let below = |x: f64| {
        let x = if logit { (x / (1.0 - x)).ln() } else { x };
        let end = (x - noise.offset.unwrap_or(0.0))
            / noise.scale.unwrap_or(if logit { 1.0 } else { 0.25 });
        let density = |z: f64| match name.rsplit('-').next() {
            Some("normal") => (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt(),
            Some("laplace") => (-z.abs()).exp() / 2.0,
            _ => 0.25 / (z / 2.0).cosh().powi(2),
        };
        let width = (end.clamp(-30.0, 30.0) + 30.0) / 2e4;
        (0..20_000)
            .map(|step| density(-30.0 + (f64::from(step) + 0.5) * width) * width)
            .sum::<f64>()
    };
    match (noise.density, u - centre) {
        (Density::Bernoulli, _) => noise.probability.unwrap_or(0.5),
        (_, x) if x <= min => 0.0,
        (_, x) if x > max => 1.0,
        (Density::Uniform, x) => (x - min) / (max - min),
        (_, x) if name.starts_with("truncated") => {
            (below(x) - below(min)) / (below(max) - below(min))
        }
        (_, x) => below(x),
    }
}

#[test]
fn each_density_has_its_distribution() {
    let shaped = |density: Density| {
        let (plain, some) = (Noise::from(density), Some);
        match density {
            Density::Uniform => Noise { min: some(0.2), max: some(0.7), ..plain },
            Density::Bernoulli => Noise { probability: some(0.3), ..plain },
            Density::LogitNormal | Density::TruncatedLogitNormal => Noise {
                offset: some(-0.4),
                scale: some(1.5),
                min: some(0.1),
                max: some(0.8),
                ..plain
            },
            _ => Noise {
                offset: some(0.1),
                scale: some(0.3),
                min: some(-0.3),
                max: some(0.4),
                ..plain
            },
        }
    };
    let far_tail =
        Noise { offset: Some(-3.0), scale: Some(0.5), ..Density::TruncatedNormal.into() };
    let noises = Density::ALL.into_iter().flat_map(|density| [density.into(), shaped(density)]);
    for noise in noises.chain([far_tail]) {
        // A value that is `fraction` of a step past 1 goes up if the noise makes up the rest.
        for fraction in (1..16).step_by(2).map(|sixteenths| f64::from(sixteenths) / 16.0) {
            let input = Array::from(vec![1.0 + fraction as f32 / 8.0; SAMPLES]);
            let share = share_away(&input, &options(Format::new(4, 3), Some(noise)));
            assert_likely(
                share,
                1.0 - probability_below(&noise, 1.0 - fraction),
                (noise, fraction),
            );
        }
    }
}

#[test]
fn quantiles_are_right_far_into_the_tails() {
    let normal = [
        (0.975, 1.959_963_985),
        (0.4, -0.253_347_103),
        (1e-3, -3.090_232_306),
        (1e-15, -7.941_345_326),
    ];
    let probabilities = [1e-15, 1e-5, 0.07, 0.35, 0.36, 0.5, 0.8f64];
    let laplace = probabilities.map(|p| (p, (2.0 * p.min(1.0 - p)).ln().copysign(p - 0.5)));
    let logistic = probabilities.map(|p| (p, (p / (1.0 - p)).ln()));
    for (density, quantiles) in
        [("Normal", &normal[..]), ("Laplace", &laplace), ("Logistic", &logistic)]
    {
        let entry = Module::bundled().entry(&format!("Noise<{density}>")).unwrap();
        for &(probability, wanted) in quantiles {
            let point = Bindings::new()
                .shape("out", 1)
                .set("quantileStart", probability)
                .set("quantileWidth", 0);
            let bindings = point.set("offset", 0.5).set("scale", 0.25 / (wanted.abs() + 1.0));
            let outputs = entry.run(&bindings, &RunOptions::default()).unwrap();
            let noise =
                f64::from(outputs.get("out").unwrap().to_vec::<u32>().unwrap()[0]) / 32f64.exp2();
            let found = (noise - 0.5) * 4.0 * (wanted.abs() + 1.0);
            assert!(
                (found - wanted).abs() < 1e-6 * (wanted.abs() + 1.0),
                "{density} at {probability} is {found}"
            );
        }
    }
}

#[test]
fn impossible_noise_is_refused_with_its_cause() {
    let normal = Noise::from(Density::TruncatedNormal);
    let cases = [
        (Noise { scale: Some(1.0), ..Density::Uniform.into() }, "uniform noise takes no scale"),
        (Noise { scale: Some(0.0), ..normal }, "the scale of truncated-normal noise is 0"),
        (Noise { offset: Some(f64::NAN), ..normal }, "the offset of truncated-normal noise is NaN"),
        (Noise { min: Some(0.25), max: Some(0.0), ..normal }, "is 0; expected 0.25 to 0.5"),
        (Noise { offset: Some(50.0), ..normal }, "too little"),
        (Noise { probability: Some(1.5), ..Density::Bernoulli.into() }, "expected 0 to 1"),
    ];
    for (noise, expected) in cases {
        let message =
            cast(&[1f32], &options(Format::new(4, 3), Some(noise))).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!("TRUNCATED_NORMAL".parse::<Density>().unwrap(), normal.density);
}
