//! Moving blocks to and from tile memory, and counting.

use crate::GRANULE;
use crate::target::{BlockKernel, Body, KernelArgs, keep_chunks_whole};
use ipujit_isa::op::Convert;
use ipujit_isa::{Cpu, Ty};
use std::marker::PhantomData;

impl BlockKernel {
    /// Loads `count` items from `args[0]` on, `extra` bytes apart (signed), into an array of values.
    ///
    /// If the items are adjacent, both sides have room for a multiple of [`GRANULE`] of them. The
    /// two sides do not overlap, and each item is aligned.
    pub fn load(cpu: Cpu, item_bytes: u32) -> BlockKernel {
        match item_bytes {
            1 => BlockKernel::of::<Load<u8, u32>>(cpu),
            2 => BlockKernel::of::<Load<u16, u32>>(cpu),
            4 => BlockKernel::of::<Load<u32, u32>>(cpu),
            _ => BlockKernel::of::<Load<u64, u64>>(cpu),
        }
    }

    /// Stores exactly `count` values of the array `args[0]` from `out` on, `extra` bytes apart
    /// (signed) and aligned. The two sides may overlap if `out` does not gain on `args[0]`.
    pub fn store(cpu: Cpu, ty: Ty) -> BlockKernel {
        match ty {
            Ty::I32 => BlockKernel::of::<Store<u32>>(cpu),
            Ty::I64 => BlockKernel::of::<Store<u64>>(cpu),
        }
    }

    /// Fills `out` with `count` values that start at the `u64` at `args[0]`, and step by `extra`.
    pub fn ramp(cpu: Cpu, ty: Ty) -> BlockKernel {
        match ty {
            Ty::I32 => BlockKernel::of::<Ramp<4>>(cpu),
            Ty::I64 => BlockKernel::of::<Ramp<8>>(cpu),
        }
    }
}

/// Calls `each` with every index below `count`, eight to a turn of the loop.
#[inline(always)]
pub(crate) fn unrolled(count: usize, mut each: impl FnMut(usize)) {
    let whole = count / 8;
    for group in 0..whole {
        for index in 0..8 {
            each(8 * group + index);
        }
    }
    (8 * whole..count).for_each(each);
}

struct Load<Item, Value>(PhantomData<(Item, Value)>);

impl<Item: Copy, Value: From<Item> + Copy + Default> Body for Load<Item, Value> {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        let KernelArgs { out, args: [from, ..], count, extra } = call;
        let stride = extra as isize;
        if stride != size_of::<Item>() as isize {
            // SAFETY: the caller promised `count` items and room for as many values.
            return unrolled(count, |index| unsafe {
                // Volatile keeps the compiler from choosing gather instructions, which are slower.
                let item = from.offset(stride * index as isize).cast::<Item>().read_volatile();
                out.cast::<Value>().add(index).write_unaligned(item.into());
            });
        }
        for granule in 0..count.div_ceil(GRANULE) {
            keep_chunks_whole();
            // SAFETY: the caller promised whole granules on both sides.
            let items = unsafe { from.cast::<[Item; GRANULE]>().add(granule).read_unaligned() };
            let mut values = [Value::default(); GRANULE];
            for index in 0..GRANULE {
                values[index] = items[index].into();
            }
            // SAFETY: as above.
            unsafe { out.cast::<[Value; GRANULE]>().add(granule).write_unaligned(values) };
        }
    }
}

struct Store<Value>(PhantomData<Value>);

impl<Value: Copy> Body for Store<Value> {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        let KernelArgs { out, args: [from, ..], count, extra } = call;
        let stride = extra as isize;
        if stride == size_of::<Value>() as isize {
            // SAFETY: the caller promised `count` values on both sides.
            return unsafe { out.copy_from(from, count * size_of::<Value>()) };
        }
        // SAFETY: as above.
        unrolled(count, |index| unsafe {
            let value = from.cast::<Value>().add(index).read_unaligned();
            out.offset(stride * index as isize).cast::<Value>().write_volatile(value);
        });
    }
}

struct Ramp<const BYTES: usize>;

impl<const BYTES: usize> Body for Ramp<BYTES> {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        // SAFETY: the caller promised a start, and room for `count` values.
        unsafe {
            let (start, step) = (call.args[0].cast::<u64>().read(), call.extra);
            for index in 0..call.count {
                // Only arithmetic of the values' own width is vectorised.
                if BYTES == 4 {
                    let value =
                        (start as u32).wrapping_add((step as u32).wrapping_mul(index as u32));
                    call.out.cast::<u32>().add(index).write_unaligned(value);
                } else {
                    let value = start.wrapping_add(step.wrapping_mul(index as u64));
                    call.out.cast::<u64>().add(index).write_unaligned(value);
                }
            }
        }
    }
}
