//! The noise that stochastic casts add, in steps of the format, before they truncate.

use super::model::{Bug, Cast};
use ipujit::array::f16;

/// The spread that the cases ask of each bell, which is centred on a half and cut at 0 and 1.
pub const SCALE: f64 = 0.25;
/// The same for the normal whose sigmoid is taken, and where its truncated form is cut.
pub const LOGIT_SCALE: f64 = 0.5;
pub const LOGIT_BOUND: f64 = 1.5;
pub const BERNOULLI: f64 = 0.375;
/// The random bits that `SX` uses, after the leading one.
const SX_BITS: i32 = 2;

fn normal(x: f64) -> f64 {
    libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn laplace(x: f64) -> f64 {
    0.5 - x.signum() * (-x.abs()).exp_m1() / 2.0
}

fn truncated(distribution: fn(f64) -> f64, bound: f64, x: f64) -> f64 {
    let outside = distribution(-bound);
    ((distribution(x) - outside) / (1.0 - 2.0 * outside)).clamp(0.0, 1.0)
}

impl Cast {
    /// The words of `castParam`, as PopLibs' host code derives them.
    pub fn noise_words(&self) -> Vec<u32> {
        let bell = |input| [input, [0.5, SCALE], [-0.5 / SCALE, 0.5 / SCALE]];
        let pairs = match self.mode.as_str() {
            "UNIFORM" => [[0.0, 1.0], [0.5, 1.0], [0.0, 1.0]],
            "LOGIT_NORMAL" => [[0.0, 1.0], [0.0, LOGIT_SCALE], [0.0, 1.0]],
            "TRUNCATED_LOGIT_NORMAL" => {
                [[0.0, 1.0], [0.0, LOGIT_SCALE], [-LOGIT_BOUND, LOGIT_BOUND]]
            }
            "LOGISTIC" => bell([0.5, 1.0]),
            _ => bell([0.0, 1.0]),
        };
        self.words_of(pairs)
    }

    /// `castParam` with this input scaling, output scaling and clamp.
    pub fn words_of(&self, pairs: [[f64; 2]; 3]) -> Vec<u32> {
        let mask = match (self.mode == "SX", self.in_half) {
            (true, true) => (0xFFFF << (10 - SX_BITS) & 0xFFFF) * 0x1_0001,
            (true, false) => !0 << (23 - SX_BITS),
            _ => !0,
        };
        let mut words = vec![mask; 2];
        for pair in pairs {
            match self.in_half {
                true => words.push(bytemuck::cast(pair.map(f16::from_f64))),
                false => words.extend(pair.map(|number| (number as f32).to_bits())),
            }
        }
        words.push(if self.mode == "BERNOULLI" { (BERNOULLI * 65536.0) as u32 } else { 3 });
        words
    }

    /// The chance of rounding up from this far, more than 0, into a step.
    pub fn chance_of_rounding_up(&self, fraction: f64) -> f64 {
        // Each noise is symmetric about a half, so this is its distribution function.
        let (x, bound) = ((fraction - 0.5) / SCALE, 0.5 / SCALE);
        let logit = (fraction / (1.0 - fraction)).ln();
        match self.mode.as_str() {
            _ if self.has(Bug::TruncatedDensity) => truncated(normal, bound, x),
            _ if self.has(Bug::LogisticScale) => {
                ((logistic(x) - 0.5) / SCALE + 0.5).clamp(0.0, 1.0)
            }
            _ if self.has(Bug::LogitScale) => normal(logit),
            "SR" | "UNIFORM" => fraction,
            "SX" => (fraction * f64::from(2 << SX_BITS)).floor() / f64::from(2 << SX_BITS),
            "BERNOULLI" => BERNOULLI,
            "NORMAL" => normal(x),
            "LAPLACE" => laplace(x),
            "LOGISTIC" => logistic(x),
            "LOGIT_NORMAL" => normal(logit / LOGIT_SCALE),
            "TRUNCATED_NORMAL" => truncated(normal, bound, x),
            "TRUNCATED_LAPLACE" => truncated(laplace, bound, x),
            "TRUNCATED_LOGISTIC" => truncated(logistic, bound, x),
            "TRUNCATED_LOGIT_NORMAL" => truncated(normal, LOGIT_BOUND, logit / LOGIT_SCALE),
            mode => panic!("{mode} adds no noise"),
        }
    }
}
