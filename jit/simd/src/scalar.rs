//! What is known before a loop starts.

use ipujit_isa::op::Prng;

/// A value that is the same in every iteration.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Scalar {
    /// The word at this index, of those that the loop is started with.
    Input(usize),
    /// These bits.
    Constant(u64),
}

impl Scalar {
    /// Its bits.
    #[inline(always)]
    pub fn get(self, inputs: &[u64]) -> u64 {
        match self {
            Scalar::Input(index) => inputs[index],
            Scalar::Constant(bits) => bits,
        }
    }
}

/// A value that gains the same amount in every iteration.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Ramp {
    /// Its value in iteration 0.
    pub start: Scalar,
    /// What it gains.
    pub step: Scalar,
}

impl Ramp {
    /// Its value in an iteration.
    #[inline(always)]
    pub fn at(self, inputs: &[u64], iteration: usize) -> u64 {
        self.start.get(inputs).wrapping_add(self.step.get(inputs).wrapping_mul(iteration as u64))
    }
}

/// A loop's random generator.
#[derive(Clone, Copy)]
pub struct RandomSource {
    /// The two words of its state before iteration 0.
    pub state: [Scalar; 2],
    /// How often it steps in each iteration.
    pub steps: u8,
}

impl RandomSource {
    /// The state before iteration 0.
    #[inline]
    pub fn first(self, inputs: &[u64]) -> Prng {
        Prng(self.state.map(|word| word.get(inputs)))
    }
}
