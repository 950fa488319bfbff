//! One primitive operation on a block.

use crate::target::{BlockKernel, Body, KernelArgs, keep_chunks_whole};
use ipujit_isa::Cpu;
use ipujit_isa::op::{self, Convert, Lane, Lanes, Lanewise, Op, Visitor};
use std::marker::PhantomData;

/// A kernel may round the number of values that it handles up to a multiple of this.
pub const GRANULE: usize = 16;

/// How many bytes of copies stand for an argument that does not vary.
pub const SPLAT_BYTES: usize = 8 * GRANULE;

impl BlockKernel {
    /// Applies an operation to `count` lanes.
    ///
    /// `out` and the arguments that the operation has are arrays of values, with room for a
    /// multiple of [`GRANULE`] values. If bit `i` of `extra` is set, argument `i` is instead
    /// [`SPLAT_BYTES`] of copies of one value. `out` may start at or before an argument that it
    /// overlaps, if its values are no wider.
    pub fn lanewise(cpu: Cpu, op: Op) -> BlockKernel {
        struct Choose(Cpu);
        impl Visitor for Choose {
            type Output = BlockKernel;
            fn visit<O: Lanewise>(self) -> BlockKernel {
                BlockKernel::of::<Map<O>>(self.0)
            }
        }
        op.visit(Choose(cpu))
    }
}

struct Map<O>(PhantomData<O>);

/// The lanes in one step of the loop: enough that the narrowest fill a 64-byte vector.
const fn chunk<O: Lanewise>() -> usize {
    let (mut least, mut most) = (O::Out::BYTES, O::Out::BYTES);
    let mut args = O::SIGNATURE.args;
    while let [bytes, rest @ ..] = args {
        least = if *bytes < least { *bytes } else { least };
        most = if *bytes > most { *bytes } else { most };
        args = rest;
    }
    let (filling, fitting) = (64 / least, SPLAT_BYTES / most);
    if filling < fitting { filling } else { fitting }
}

impl<O: Lanewise> Body for Map<O> {
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        // SAFETY: this is the caller's promise, and no chunk is more than a granule of values.
        unsafe {
            if const { chunk::<O>() >= 32 } {
                map::<O, 32>(convert, call)
            } else if const { chunk::<O>() == 16 } {
                map::<O, 16>(convert, call)
            } else {
                map::<O, 8>(convert, call)
            }
        }
    }
}

#[inline(always)]
unsafe fn map<O: Lanewise, const N: usize>(convert: impl Convert, call: KernelArgs) {
    let KernelArgs { out, args: [a, b, c], count, extra: fixed } = call;
    let out = out.cast::<Lanes<O::Out, N>>();
    let (mut a, mut b, mut c) =
        (a.cast::<Lanes<O::A, N>>(), b.cast::<Lanes<O::B, N>>(), c.cast::<Lanes<O::C, N>>());
    let all_but_first = (1 << O::SIGNATURE.args.len()) - 2;
    // SAFETY: every chunk is within the arrays that the caller promised. An argument that the
    // operation lacks has no size, so its pointer is never used.
    unsafe {
        if fixed == all_but_first || const { O::SIGNATURE.args.len() == 1 } {
            // The usual shape gets a loop that prepares the fixed arguments once.
            let (b, c) = (b.read_unaligned(), c.read_unaligned());
            for chunk in 0..count.div_ceil(N) {
                keep_chunks_whole();
                let a = a.add(chunk).read_unaligned();
                out.add(chunk).write_unaligned(op::apply::<O, N>(convert, a, b, c));
            }
            return;
        }
        let step = |argument: u32| (!fixed >> argument & 1) as usize;
        for chunk in 0..count.div_ceil(N) {
            keep_chunks_whole();
            let lanes = (a.read_unaligned(), b.read_unaligned(), c.read_unaligned());
            out.add(chunk).write_unaligned(op::apply::<O, N>(convert, lanes.0, lanes.1, lanes.2));
            (a, b, c) = (a.add(step(0)), b.add(step(1)), c.add(step(2)));
        }
    }
}
