//! A random generator that fills a vector at each step, and the distributions drawn from it.

use super::level::at_level;
use super::vectors::{Floats, MOST_LANES, Real, lanes};
use half::f16;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_vecmath::Ln;

/// A xoshiro128+ for each lane of two vectors, so that one's step hides the other's latency.
pub struct Random([[[i32; MOST_LANES]; 4]; 2]);

impl Random {
    pub fn new(mut seeds: fastrand::Rng) -> Random {
        let mut state = [[[0; MOST_LANES]; 4]; 2];
        seeds.fill(bytemuck::bytes_of_mut(&mut state));
        Random(state)
    }

    /// Sets each vector of `out` to a function of the input's, and of a draw.
    #[inline(always)]
    pub(super) fn map<I: Isa, T: Real>(
        &mut self,
        isa: I,
        out: &mut [T],
        data: Option<&[T]>,
        density: impl Density,
        function: impl Fn(Floats<I>, Floats<I>) -> Floats<I>,
    ) {
        let (ops, lanes) = (isa.i32(), lanes(isa));
        assert!(out.len().is_multiple_of(2 * lanes), "the length is not of pairs of vectors");
        let mut generator = Generator { isa, states: [[ops.zero(); 4]; 2] };
        for (vector, words) in
            generator.states.as_flattened_mut().iter_mut().zip(self.0.as_flattened())
        {
            *vector = ops.load(words);
        }
        for (index, out) in out.chunks_exact_mut(2 * lanes).enumerate() {
            let draws = density.draw(&mut generator);
            for half in 0..2 {
                let x = match data {
                    Some(data) => Floats::load(isa, &data[(2 * index + half) * lanes..][..lanes]),
                    None => Floats::splat(isa, 0.0),
                };
                function(x, draws[half]).store(&mut out[half * lanes..]);
            }
        }
        for (vector, words) in generator.states.as_flattened().iter().zip(self.0.as_flattened_mut())
        {
            ops.store(*vector, words);
        }
    }
}

/// A [`Random`] in registers.
pub struct Generator<I: Isa> {
    isa: I,
    states: [[I::I32; 4]; 2],
}

impl<I: Isa> Generator<I> {
    #[inline(always)]
    fn words(&mut self) -> I::I32 {
        let (ops, [[a, b, c, d], other]) = (self.isa.i32(), self.states);
        let (ac, bd) = (ops.xor(a, c), ops.xor(b, d));
        let wrapped = ops.and(ops.shift_right::<21>(bd), ops.splat(0x7FF));
        let rotated = ops.or(ops.shift_left::<11>(bd), wrapped);
        let next = [ops.xor(a, bd), ops.xor(b, ac), ops.xor(ac, ops.shift_left::<9>(b)), rotated];
        self.states = [other, next];
        ops.add(a, d)
    }

    #[inline(always)]
    fn centred(&self, words: I::I32) -> Floats<I> {
        Floats::from_integers(self.isa, words) * (1.0 / (1u64 << 32) as f32)
    }

    /// From -1/2 to 1/2.
    #[inline(always)]
    fn uniform(&mut self) -> Floats<I> {
        let words = self.words();
        self.centred(words)
    }

    /// The sum of twelve numbers of five bits, as on an IPU. That is faster than Box and Muller's way.
    #[inline(always)]
    fn normal(&mut self) -> Floats<I> {
        const EVERY_OTHER: i32 = 0x01F0_7C1F;
        let ops = self.isa.i32();
        let (mask, mut sums) = (ops.splat(EVERY_OTHER), ops.zero());
        for words in [self.words(), self.words()] {
            let pairs = ops.add(ops.and(words, mask), ops.and(ops.shift_right::<5>(words), mask));
            sums = ops.add(sums, pairs);
        }
        let total = ops.shift_right::<22>(ops.mul(sums, ops.splat(0x0040_1004)));
        Floats::from_integers(self.isa, total).mul_add(1.0 / 32.0, -186.0 / 32.0)
    }
}

/// A distribution.
pub trait Density: Copy {
    fn draw<I: Isa>(self, generator: &mut Generator<I>) -> [Floats<I>; 2];
}

/// Implements [`Density`] by two evaluations of an expression.
macro_rules! density {
    ($name:ident, |$this:pat_param, $generator:ident| $draw:expr) => {
        impl Density for $name {
            #[inline(always)]
            fn draw<I: Isa>(self, $generator: &mut Generator<I>) -> [Floats<I>; 2] {
                let $this = self;
                [$draw, $draw]
            }
        }
    };
}

/// From -1/2 to 1/2.
#[derive(Clone, Copy)]
pub struct Uniform;
density!(Uniform, |_, generator| generator.uniform());

/// The same with 16 bits, which is enough for halves.
#[derive(Clone, Copy)]
pub struct CoarseUniform;

impl Density for CoarseUniform {
    #[inline(always)]
    fn draw<I: Isa>(self, generator: &mut Generator<I>) -> [Floats<I>; 2] {
        let words = generator.words();
        [generator.centred(words), generator.centred(generator.isa.i32().shift_left::<16>(words))]
    }
}

/// 1/2 with this probability, or else -1/2.
#[derive(Clone, Copy)]
pub struct Bernoulli(pub f32);

impl Density for Bernoulli {
    #[inline(always)]
    fn draw<I: Isa>(self, generator: &mut Generator<I>) -> [Floats<I>; 2] {
        let ([a, b], bound) = (CoarseUniform.draw(generator), self.0 - 0.5);
        [a.if_less(bound, 0.5, -0.5), b.if_less(bound, 0.5, -0.5)]
    }
}

#[derive(Clone, Copy)]
pub struct Normal;
density!(Normal, |_, generator| generator.normal());

/// A normal that is cut at two deviations or fewer. Its quantile function needs no retries.
#[derive(Clone, Copy)]
pub struct TruncatedNormal {
    /// The probability that is left.
    mass: f32,
}

impl TruncatedNormal {
    pub fn within(bound: f64) -> TruncatedNormal {
        assert!(bound <= 2.0, "the polynomial is fitted only that far");
        TruncatedNormal { mass: libm::erf(bound / std::f64::consts::SQRT_2) as f32 }
    }
}

density!(TruncatedNormal, |TruncatedNormal { mass }, generator| {
    // A least-squares fit, which is within 2e-4.
    let u = generator.uniform() * (2.0 * mass);
    let w = (u * -1.0).mul_add(u, 1.0).apply::<Ln>();
    u * w.mul_add(0.003_245_3, 0.015_933_4).mul_add(w, -0.328_330_6).mul_add(w, 1.253_300_4)
});

/// Keeps a logarithm's argument off zero.
const JUST_OVER_ONE: f32 = 1.0 + f32::EPSILON;

#[derive(Clone, Copy)]
pub struct Laplace;
density!(Laplace, |_, generator| {
    let u = generator.uniform();
    u.abs().mul_add(-2.0, JUST_OVER_ONE).apply::<Ln>().abs().with_sign_of(u)
});

#[derive(Clone, Copy)]
pub struct Logistic;
density!(Logistic, |_, generator| {
    let u = generator.uniform();
    (u.mul_add(2.0, JUST_OVER_ONE) / u.mul_add(-2.0, JUST_OVER_ONE)).apply::<Ln>()
});

/// Another distribution times a scale, held to between -1/2 and 1/2.
#[derive(Clone, Copy)]
pub struct Clamped<D>(pub D, pub f32);

impl<D: Density> Density for Clamped<D> {
    #[inline(always)]
    fn draw<I: Isa>(self, generator: &mut Generator<I>) -> [Floats<I>; 2] {
        let [a, b] = self.0.draw(generator);
        [(a * self.1).max(-0.5).min(0.5), (b * self.1).max(-0.5).min(0.5)]
    }
}

/// The logistic function, less 1/2, of another distribution times a scale.
#[derive(Clone, Copy)]
pub struct Squashed<D>(pub D, pub f32);

impl<D: Density> Density for Squashed<D> {
    #[inline(always)]
    fn draw<I: Isa>(self, generator: &mut Generator<I>) -> [Floats<I>; 2] {
        let [a, b] = self.0.draw(generator);
        [(a * self.1).sigmoid() - 0.5, (b * self.1).sigmoid() - 0.5]
    }
}

pub fn fill<T: Real>(
    out: &mut [T],
    random: &mut Random,
    density: impl Density,
    [offset, scale]: [f32; 2],
) {
    at_level!(|isa| random.map(
        isa,
        out,
        None,
        density,
        #[inline(always)]
        |_, x| x.mul_add(scale, offset)
    ))
}

/// Scales each element with the probability `kept`, and zeroes the rest.
pub fn dropout(out: &mut [f16], data: &[f16], random: &mut Random, kept: f32, scale: f32) {
    at_level!(|isa| random.map(
        isa,
        out,
        Some(data),
        CoarseUniform,
        #[inline(always)]
        |x, draw| { draw.if_less(kept - 0.5, x * scale, 0.0) }
    ))
}
