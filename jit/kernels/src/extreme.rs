//! The running minimum or maximum of many floats or halves, as one of integers.

use crate::reduce::{TOGETHER, Words, spliced};
use ipujit_isa::op::{FLOAT_QUIET, HALF_INFINITY, HALF_QUIET, Lanewise, Op};
use std::hint::select_unpredictable;
use std::marker::PhantomData;

/// The best so far in each lane, for one of the four operations.
pub struct Best<O> {
    /// Integers that are ordered as the numbers are. A NaN is the one that always loses.
    keys: Words,
    /// The greatest magnitude after flipping the quiet bit, which puts signalling NaNs on top.
    flipped: Words,
    op: PhantomData<O>,
}

/// Defines the steps for one size of lane. `greater` picks the maximum.
macro_rules! lanes {
    ($module:ident, $int:ty, $infinity:expr, $quiet:expr) => {
        mod $module {
            use super::*;

            type Lanes = [$int; 4 * TOGETHER / size_of::<$int>()];
            const INFINITY: $int = $infinity as $int;
            const QUIET: $int = $quiet as $int;

            /// Swaps between a number and its key.
            #[inline(always)]
            fn ordered(bits: $int) -> $int {
                bits ^ (bits >> (<$int>::BITS - 1) & <$int>::MAX)
            }

            #[inline(always)]
            pub fn add(greater: bool, [keys, flipped, terms]: [Words; 3]) -> [Words; 2] {
                let [mut keys, mut flipped, terms]: [Lanes; 3] =
                    bytemuck::cast([keys, flipped, terms]);
                for lane in 0..terms.len() {
                    let (size, key) = (terms[lane] & <$int>::MAX, ordered(terms[lane]));
                    let better = if greater { keys[lane].max(key) } else { keys[lane].min(key) };
                    keys[lane] = select_unpredictable(size > INFINITY, keys[lane], better);
                    flipped[lane] = flipped[lane].max(size ^ QUIET);
                }
                bytemuck::cast([keys, flipped])
            }

            #[inline(always)]
            pub fn finish([keys, flipped]: [Words; 2]) -> Option<Words> {
                let [mut keys, flipped]: [Lanes; 2] = bytemuck::cast([keys, flipped]);
                let mut signals = false;
                for lane in 0..keys.len() {
                    keys[lane] = ordered(keys[lane]);
                    signals |= flipped[lane] > INFINITY | QUIET;
                }
                (!signals).then_some(bytemuck::cast(keys))
            }
        }
    };
}

lanes!(halves, i16, HALF_INFINITY, HALF_QUIET);
lanes!(floats, i32, f32::INFINITY.to_bits(), FLOAT_QUIET);

impl<O: Lanewise> Best<O> {
    const ON_HALVES: bool = O::SIGNATURE.result == 2;
    const GREATER: bool = matches!(O::OP, Op::FloatMax | Op::HalfMax);

    /// The keys that lose to all others stand for quiet NaNs.
    #[inline(always)]
    pub fn new() -> Self {
        let signs = if Self::ON_HALVES { 0x8000_8000 } else { 0x8000_0000 };
        let keys = [if Self::GREATER { signs } else { !signs }; TOGETHER];
        Best { keys, flipped: [0; TOGETHER], op: PhantomData }
    }

    /// Takes the first `words` of a vector.
    #[inline(always)]
    pub fn add(&mut self, terms: Words, words: usize) {
        const QUIET_NANS: Words = [u32::MAX; TOGETHER];
        let all = [self.keys, self.flipped, spliced(words, terms, QUIET_NANS)];
        [self.keys, self.flipped] = if Self::ON_HALVES {
            halves::add(Self::GREATER, all)
        } else {
            floats::add(Self::GREATER, all)
        };
    }

    /// The best in each lane, denormals and NaN payloads aside, unless a NaN was signalling.
    #[inline(always)]
    pub fn finish(self) -> Option<Words> {
        let both = [self.keys, self.flipped];
        if Self::ON_HALVES { halves::finish(both) } else { floats::finish(both) }
    }
}
