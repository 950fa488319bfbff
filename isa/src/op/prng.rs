//! The workers' random generator.

/// The state of a xoroshiro128aox generator. All zeros stays all zeros.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Prng(pub [u64; 2]);

impl Prng {
    /// The output in this state.
    #[inline(always)]
    pub const fn output(self) -> u64 {
        let [s0, s1] = self.0;
        let carries = s0 & s1;
        s0 ^ s1 ^ (carries.rotate_left(1) | carries.rotate_left(2))
    }

    /// The next state.
    #[inline(always)]
    pub const fn stepped(self) -> Prng {
        let [s0, s1] = self.0;
        let mixed = s0 ^ s1;
        Prng([s0.rotate_left(55) ^ mixed ^ mixed << 14, mixed.rotate_left(36)])
    }

    /// The state before this one.
    pub const fn unstepped(self) -> Prng {
        let mixed = self.0[1].rotate_right(36);
        let s0 = (self.0[0] ^ mixed ^ mixed << 14).rotate_right(55);
        Prng([s0, s0 ^ mixed])
    }
}
