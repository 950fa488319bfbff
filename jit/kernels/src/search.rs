//! Finding the first word of a block that is not zero.

use crate::target::{BlockKernel, Body, KernelArgs};
use ipujit_isa::Cpu;
use ipujit_isa::op::Convert;

/// The words that are tested at once.
const CHUNK: usize = 64;

impl BlockKernel {
    /// Writes a `usize` to `out`: the index of the first of `count` words at `args[0]` that is not
    /// zero, or else `count`.
    pub fn find(cpu: Cpu) -> BlockKernel {
        BlockKernel::of::<Find>(cpu)
    }
}

struct Find;

impl Body for Find {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        // SAFETY: the caller promised the words.
        let words = unsafe { std::slice::from_raw_parts(call.args[0].cast::<u32>(), call.count) };
        // Most blocks have none, and a loop with no way out is vectorised.
        let is_clear = |words: &[u32]| words.iter().fold(0, |any, word| any | word) == 0;
        let clear = if is_clear(words) {
            words.len()
        } else {
            CHUNK * words.chunks(CHUNK).take_while(|chunk| is_clear(chunk)).count()
        };
        let index = clear + words[clear..].iter().take_while(|&&word| word == 0).count();
        // SAFETY: the caller promised a place for the index.
        unsafe { call.out.cast::<usize>().write(index) }
    }
}
