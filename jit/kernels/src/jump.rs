//! Moving a random generator by many steps at once.
//!
//! A step is linear over GF(2). So the state any fixed number of steps later is a sum of table
//! entries, one for each four bits of the state now.

use crate::target::keep_chunks_whole;
use ipujit_host::sync::OnceLock;
use ipujit_isa::op::Prng;

/// A distance is cut into digits of this many bits. The lowest is stepped, and each other has a table.
const DIGIT_BITS: u32 = 4;
const DIGITS: usize = (i64::BITS / DIGIT_BITS) as usize;

/// The two words of each of several states.
#[derive(Clone, Copy, Debug)]
pub(crate) struct States<const N: usize>(pub [[u64; N]; 2]);

impl<const N: usize> States<N> {
    pub const ZERO: Self = States([[0; N]; 2]);

    #[inline(always)]
    pub fn get(&self, index: usize) -> Prng {
        Prng([self.0[0][index], self.0[1][index]])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, state: Prng) {
        [self.0[0][index], self.0[1][index]] = state.0;
    }

    #[inline(always)]
    pub fn step(&mut self) {
        for index in 0..N {
            self.set(index, self.get(index).stepped());
        }
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        for index in 0..N {
            self.0[0][index] ^= other.0[0][index];
            self.0[1][index] ^= other.0[1][index];
        }
    }
}

#[derive(Clone, Debug)]
#[repr(align(64))]
struct Row<const N: usize>([States<N>; 16]);

/// `N` linear functions of a state.
#[derive(Debug)]
pub(crate) struct Jumps<const N: usize>(Vec<Row<N>>);

impl<const N: usize> Jumps<N> {
    /// Function `i` is `jump` applied `first + i` times.
    #[cold]
    pub fn new(first: usize, jump: impl Fn(Prng) -> Prng) -> Self {
        let mut rows = vec![Row([States::ZERO; 16]); 32];
        for (nibble, Row(row)) in rows.iter_mut().enumerate() {
            for bit in 0..4 {
                let only = 1u128 << (4 * nibble + bit);
                let only = Prng([only as u64, (only >> 64) as u64]);
                let later = std::iter::successors(Some(only), |&state| Some(jump(state)));
                (0..N).zip(later.skip(first)).for_each(|(i, state)| row[1 << bit].set(i, state));
            }
            for value in (1..16usize).filter(|value| !value.is_power_of_two()) {
                let mut sum = row[value & (value - 1)];
                sum.add(&row[1 << value.trailing_zeros()]);
                row[value] = sum;
            }
        }
        Jumps(rows)
    }

    #[inline(always)]
    pub fn from(&self, state: Prng) -> States<N> {
        let mut states = States::ZERO;
        for (rows, mut word) in self.0.as_chunks::<16>().0.iter().zip(state.0) {
            for Row(row) in rows {
                keep_chunks_whole();
                states.add(&row[word as usize % 16]);
                word >>= 4;
            }
        }
        states
    }
}

/// The state this many steps later, or earlier, in a time that grows with the logarithm of a
/// distance forward.
pub fn advanced(state: Prng, steps: i64) -> Prng {
    if steps < 0 {
        return (steps..0).fold(state, |state, _| state.unstepped());
    } else if steps >> DIGIT_BITS == 0 {
        return (0..steps).fold(state, |state, _| state.stepped());
    }
    static BY_DIGIT: [[OnceLock<Jumps<1>>; 1 << DIGIT_BITS]; DIGITS] =
        [const { [const { OnceLock::new() }; _] }; _];
    let place = steps.ilog2() / DIGIT_BITS;
    let digit = steps >> (place * DIGIT_BITS);
    let distance = digit << (place * DIGIT_BITS);
    let jumps = BY_DIGIT[place as usize][digit as usize]
        .get_or_init(|| Jumps::new(2, |state| advanced(state, distance / 2)));
    advanced(jumps.from(state).get(0), steps - distance)
}
