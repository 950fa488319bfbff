//! The number formats (pages 48 to 58). An `f64` holds any of their values exactly.

use super::encoding::SINGLE_NAN;
use crate::model::State;

const HALF_NAN: u32 = 0x7ECE;
/// The one code of a quarter that is not a number.
const QUARTER_ERROR: u32 = 0x80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Single,
    Half,
    Quarter152,
    Quarter143,
}

pub fn two_to(power: i32) -> f64 {
    libm::ldexp(1.0, power)
}

/// The power of two that `$FP_SCL` holds, as six signed bits.
pub fn scale(state: &State) -> f64 {
    two_to(state.fp_scl.cast_signed() << 26 >> 26)
}

impl Format {
    /// The format of quarters in `$a` registers.
    pub fn of_registers(state: &State) -> Format {
        if state.fp_nfmt & 2 == 0 { Format::Quarter152 } else { Format::Quarter143 }
    }

    /// The format of the weights that inputs of this format are multiplied by.
    pub fn of_weights(self, state: &State) -> Format {
        match (self.is_quarter(), state.fp_nfmt & 1) {
            (false, _) => self,
            (true, 0) => Format::Quarter152,
            (true, _) => Format::Quarter143,
        }
    }

    pub fn is_quarter(self) -> bool {
        self.width() == 8
    }

    pub fn width(self) -> usize {
        match self {
            Format::Single => 32,
            Format::Half => 16,
            Format::Quarter152 | Format::Quarter143 => 8,
        }
    }

    pub fn fraction_bits(self) -> i32 {
        match self {
            Format::Single => 23,
            Format::Half => 10,
            Format::Quarter152 => 2,
            Format::Quarter143 => 3,
        }
    }

    fn bias(self) -> i32 {
        match self {
            Format::Single => 127,
            Format::Half => 15,
            Format::Quarter152 => 16,
            Format::Quarter143 => 8,
        }
    }

    pub fn lane_mask(self) -> u32 {
        u32::MAX >> (32 - self.width())
    }

    pub fn sign_bit(self) -> u32 {
        1 << (self.width() - 1)
    }

    pub fn fraction_mask(self) -> u32 {
        (1 << self.fraction_bits()) - 1
    }

    /// The code of the largest number. A quarter's top exponent is an ordinary one.
    pub fn largest_code(self) -> u32 {
        let all = self.sign_bit() - 1;
        if self.is_quarter() { all } else { all - (1 << self.fraction_bits()) }
    }

    pub fn largest(self) -> f64 {
        self.decode(self.largest_code())
    }

    pub fn least_normal(self) -> f64 {
        two_to(1 - self.bias())
    }

    /// The gap between neighbouring values around `x`.
    pub fn spacing(self, x: f64) -> f64 {
        two_to(libm::ilogb(x.abs().max(self.least_normal())) - self.fraction_bits())
    }

    /// Lane `index` of a vector, whose words `word` gives.
    pub fn lane(self, index: usize, word: impl Fn(usize) -> u32) -> u32 {
        let position = index * self.width();
        word(position / 32) >> (position % 32) & self.lane_mask()
    }

    pub fn is_signalling(self, code: u32) -> bool {
        let quiet_bit = 1 << (self.fraction_bits() - 1);
        self.decode(code).is_nan() && code & quiet_bit == 0
    }

    /// The value of a code. Single-precision denormals are zeros.
    pub fn decode(self, code: u32) -> f64 {
        let unsigned = code & !self.sign_bit();
        let exponent = (unsigned >> self.fraction_bits()).cast_signed();
        let fraction = f64::from(code & self.fraction_mask()) * two_to(-self.fraction_bits());
        let magnitude = if self.is_quarter() && code == QUARTER_ERROR {
            f64::NAN
        } else if unsigned > self.largest_code() {
            if fraction == 0.0 { f64::INFINITY } else { f64::NAN }
        } else if exponent > 0 {
            (1.0 + fraction) * two_to(exponent - self.bias())
        } else if self == Format::Single {
            0.0
        } else {
            fraction * self.least_normal()
        };
        if code == unsigned { magnitude } else { -magnitude }
    }

    /// The code of a value of this format. Every NaN has the same one (page 69).
    pub fn encode(self, x: f64) -> u32 {
        match self {
            Format::Single if x.is_nan() => SINGLE_NAN,
            Format::Half if x.is_nan() => HALF_NAN,
            Format::Single => (x as f32).to_bits(),
            Format::Half => half::f16::from_f64(x).to_bits().into(),
            _ if x.is_nan() => QUARTER_ERROR,
            _ => {
                let binades = libm::ilogb(self.spacing(x) / self.spacing(0.0)).cast_unsigned();
                let steps = (x.abs() / self.spacing(x)) as u32;
                let sign = if x < 0.0 { self.sign_bit() } else { 0 };
                sign | ((binades << self.fraction_bits()) + steps)
            }
        }
    }

    /// Rounds to nearest even, with denormals and with no largest exponent.
    pub fn nearest(self, x: f64) -> f64 {
        if !x.is_finite() {
            return x;
        }
        (x / self.spacing(x)).round_ties_even() * self.spacing(x)
    }

    /// Rounds as IEEE 754 does, and then makes a single-precision denormal zero (page 57).
    pub fn round(self, x: f64) -> f64 {
        let rounded = self.nearest(x);
        if rounded.abs() > self.largest() {
            f64::INFINITY.copysign(x)
        } else if self == Format::Single && rounded.abs() < self.least_normal() {
            0f64.copysign(x)
        } else {
            rounded
        }
    }

    /// Rounds a value of the format `source` by adding noise to the bits that are dropped, and
    /// truncating (pages 78 to 82). There is no largest exponent.
    pub fn round_with_noise(self, x: f64, source: Format, noise: u32) -> f64 {
        if !x.is_finite() {
            return x;
        }
        let spacing = self.spacing(x);
        if x.abs() < spacing / 2.0 {
            return 0f64.copysign(x);
        }
        // The source counts as normalised, even if it was a denormal half.
        let last_bit = two_to(libm::ilogb(x) - source.fraction_bits());
        let added = f64::from(noise) * last_bit % spacing;
        (((x.abs() + added) / spacing).floor() * spacing).copysign(x)
    }
}
