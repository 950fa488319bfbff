//! Generic floating-point formats, from their definition.

use crate::{Case, Library, round};
use ipujit::{Array, Bindings, ElementType, RunOptions};

/// A sign, an exponent and a mantissa.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Format {
    pub exponent: i32,
    pub mantissa: i32,
    pub bias: i32,
    pub denormals: bool,
    /// Whether the top exponent is kept for infinities and NaNs.
    pub infinities: bool,
}

pub const E4M3: Format = Format::ieee(4, 3);
pub const E5M2: Format = Format::ieee(5, 2);

pub const fn two_to(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

/// The power of two at or below a magnitude.
pub fn binade(magnitude: f64) -> f64 {
    f64::from_bits(magnitude.to_bits() >> 52 << 52)
}

impl Format {
    pub const fn ieee(exponent: i32, mantissa: i32) -> Format {
        let bias = (1 << (exponent - 1)) - 1;
        Format { exponent, mantissa, bias, denormals: true, infinities: true }
    }

    /// The word that PopLibs describes it with.
    pub fn word(self) -> i32 {
        let flags = u8::from(self.denormals) | u8::from(self.infinities) << 1;
        i32::from_le_bytes([self.mantissa as u8, self.exponent as u8, self.bias as u8, flags])
    }

    fn top_exponent(self) -> i32 {
        (1 << self.exponent) - 1 - i32::from(self.infinities) - self.bias
    }

    pub fn largest(self) -> f64 {
        two_to(self.top_exponent()) * (2.0 - two_to(-self.mantissa))
    }

    #[inline]
    pub fn least_normal(self) -> f64 {
        two_to(1 - self.bias)
    }

    /// The distance between denormals.
    #[inline]
    pub fn least_step(self) -> f64 {
        two_to(1 - self.bias - self.mantissa)
    }

    pub fn least(self) -> f64 {
        if self.denormals { self.least_step() } else { self.least_normal() }
    }

    /// The distance from the number at or below a magnitude to the next.
    pub fn step(self, magnitude: f64) -> f64 {
        (binade(magnitude) * two_to(-self.mantissa)).max(self.least_step())
    }

    /// The number that a code stands for, taking the top exponent for an ordinary one.
    pub fn decode(self, code: u32) -> f64 {
        let mantissa = f64::from(code % (1 << self.mantissa));
        let exponent = (code >> self.mantissa) as i32 % (1 << self.exponent);
        let magnitude = match exponent {
            0 => mantissa * self.least_step(),
            _ => (1.0 + mantissa * two_to(-self.mantissa)) * two_to(exponent - self.bias),
        };
        if code >> (self.exponent + self.mantissa) == 0 { magnitude } else { -magnitude }
    }

    /// The power of two that moves its numbers into those of `half`: the least normals meet,
    /// unless that would push the largest out of range.
    pub fn shift_into_half(self) -> i32 {
        (self.bias - 15).min(15 - self.top_exponent())
    }

    /// The block that `CastToGfloat16Param` or `CastToGfloat32Param` makes of it.
    pub fn param(self, case: &Case, bits: u32) -> Array<'static> {
        let entry =
            case.succeed(Library::Popfloat.module().entry(&format!("CastToGfloat{bits}Param")));
        let bindings = Bindings::new().input("gfStruct", vec![self.word()]);
        let outputs = case.succeed(entry.run(&bindings, &RunOptions::default()));
        case.succeed(outputs.get("param")).clone()
    }

    /// Numbers from below its range to above it, many at its ends and many of them ties.
    pub fn samples(self, case: &Case, element: ElementType, count: usize) -> Vec<f64> {
        // Near the ends of `float`, the kernels' own sums flush or overflow.
        let lowest = (-self.bias - self.mantissa - 3).max(-90);
        let highest = (self.top_exponent() + 2).min(90);
        let mut rng = case.rng();
        let sample = |_| {
            let power = match rng.u8(0..4) {
                0 => rng.i32(lowest..=lowest + self.mantissa + 4),
                1 => rng.i32(highest - 2..=highest),
                _ => rng.i32(lowest..=highest),
            };
            let grain = two_to(if rng.bool() { self.mantissa + 1 } else { rng.i32(0..24) });
            let magnitude = ((1.0 + rng.f64()) * grain).floor() / grain * two_to(power);
            let magnitude = if rng.u8(0..32) == 0 { 0.0 } else { magnitude };
            round(element, if rng.bool() { -magnitude } else { magnitude })
        };
        (0..count).map(sample).collect()
    }
}
