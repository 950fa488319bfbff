//! Arithmetic and non-linearities, element by element.

use super::level::at_level;
use super::vectors::{Floats, Real, convert, lanes, update};
use half::f16;
use rten_simd::Isa;
use rten_vecmath::Tanh;

pub fn relu(out: &mut [f32], data: &[f32]) {
    at_level!(|isa| update(isa, out, [data], |_, [x]| x.max(0.0)))
}

pub fn signum(out: &mut [f16], data: &[f16]) {
    at_level!(|_| for (out, x) in out.iter_mut().zip(data) {
        let magnitude = if x.to_bits() << 1 == 0 { f16::ZERO } else { f16::ONE };
        *out = f16::from_bits(x.to_bits() & 0x8000 | magnitude.to_bits());
    })
}

pub fn tanh(out: &mut [f32], data: &[f32]) {
    at_level!(|isa| update(isa, out, [data], |_, [x]| x.apply::<Tanh>()))
}

pub fn sigmoid(out: &mut [f16], data: &[f16]) {
    at_level!(|isa| update(isa, out, [data], |_, [x]| x.sigmoid()))
}

pub fn swish(out: &mut [f16], data: &[f16]) {
    at_level!(|isa| update(isa, out, [data], |_, [x]| x.over_one_plus_exp(x * -1.0)))
}

/// The usual approximation by tanh, restated with one exponential.
#[inline(always)]
fn gelu_of<I: Isa>(x: Floats<I>) -> Floats<I> {
    let scale = -2.0 * std::f32::consts::FRAC_2_PI.sqrt();
    x.over_one_plus_exp((x * x).mul_add(0.044715 * scale, scale) * x)
}

pub fn gelu<T: Real>(data: &mut [T]) {
    at_level!(|isa| update::<_, T, T, 0>(isa, data, [], |x, []| gelu_of(x)))
}

pub fn add(out: &mut [f32], a: &[f32], b: &[f32]) {
    at_level!(|isa| update(isa, out, [a, b], |_, [a, b]| a + b))
}

pub fn multiply(out: &mut [f16], a: &[f16], b: &[f16]) {
    at_level!(|isa| update(isa, out, [a, b], |_, [a, b]| a * b))
}

pub fn subtract(a: &mut [f16], b: &[f16]) {
    at_level!(|isa| update(isa, a, [b], |a, [b]| a - b))
}

pub fn scaled_add<T: Real>(a: &mut [T], b: &[T], scale: f32) {
    at_level!(|isa| update(isa, a, [b], |a, [b]| b.mul_add(scale, a)))
}

pub fn clamp(out: &mut [f32], data: &[f32], low: &[f32], high: &[f32]) {
    at_level!(|isa| update(isa, out, [data, low, high], |_, [x, low, high]| x.max(low).min(high)))
}

/// Adds a vector to each row of a matrix.
pub fn add_bias<const WIDTH: usize>(out: &mut [f16], data: &[f16], bias: &[f16]) {
    at_level!(|isa| {
        let mut wide = [0.0; WIDTH];
        convert(isa, &mut wide, &bias[..WIDTH]);
        for (out, row) in out.chunks_exact_mut(WIDTH).zip(data.chunks_exact(WIDTH)) {
            for index in 0..WIDTH / lanes(isa) {
                let at = index * lanes(isa);
                let sum = Floats::load(isa, &row[at..]) + Floats::load(isa, &wide[at..]);
                sum.store(&mut out[at..]);
            }
        }
    })
}

/// Divides each row of a matrix by a vector.
pub fn divide_rows<const WIDTH: usize>(data: &mut [f32], divisors: &[f32]) {
    at_level!(|isa| for row in data.chunks_exact_mut(WIDTH) {
        update(isa, row, [divisors], |x, [divisor]| x / divisor);
    })
}

pub fn sum_arrays<const COUNT: usize>(out: &mut [f32], arrays: [&[f32]; COUNT]) {
    at_level!(|isa| update(isa, out, arrays, |_, terms| {
        let mut sum = terms[0];
        for &term in &terms[1..] {
            sum = sum + term;
        }
        sum
    }))
}
