//! Loading from addresses that a loop has computed.

use crate::stream::unrolled;
use crate::target::{BlockKernel, Body, KernelArgs};
use ipujit_isa::Cpu;
use ipujit_isa::memory_map::{BASE, END};
use ipujit_isa::op::Convert;
use std::marker::PhantomData;

impl BlockKernel {
    /// Loads an item from each of the `count` tile addresses in the array `args[0]`, into another array.
    /// The two words at `args[2]` are widened to the first byte that it reads, and the last.
    ///
    /// `args[1]` is the host address that tile address 0 would have. An address that is not
    /// aligned and in tile memory stands for one that is.
    pub fn gather(cpu: Cpu, item_bytes: u32) -> BlockKernel {
        match item_bytes {
            1 => BlockKernel::of::<Gather<u8, u32>>(cpu),
            2 => BlockKernel::of::<Gather<u16, u32>>(cpu),
            4 => BlockKernel::of::<Gather<u32, u32>>(cpu),
            _ => BlockKernel::of::<Gather<u64, u64>>(cpu),
        }
    }
}

struct Gather<Item, Value>(PhantomData<(Item, Value)>);

impl<Item: Copy, Value: From<Item> + Copy> Body for Gather<Item, Value> {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        let KernelArgs { out, args: [from, memory, hull], count, .. } = call;
        // SAFETY: the caller promised the addresses and the hull.
        let (addresses, [first, last]) = unsafe {
            (
                std::slice::from_raw_parts(from.cast::<u32>(), count),
                &mut *hull.cast_mut().cast::<[u32; 2]>(),
            )
        };
        let (mut least, mut most, mut all_bits) = (u32::MAX, 0, 0);
        for &address in addresses {
            (least, most, all_bits) = (least.min(address), most.max(address), all_bits | address);
        }
        let size = size_of::<Item>() as u32;
        let nearest = |address: u32| address.clamp(BASE, END - size) & !(size - 1);
        (*first, *last) = (nearest(least).min(*first), (nearest(most) + size - 1).max(*last));

        // SAFETY: each address is given aligned and in tile memory, and there is room for the values.
        let copy = |index: usize, address: u32| unsafe {
            // Volatile keeps the compiler from choosing gather instructions, which are slower.
            let item = memory.wrapping_add(address as usize).cast::<Item>().read_volatile();
            out.cast::<Value>().add(index).write_unaligned(item.into());
        };
        // SAFETY: each index is below the count.
        let address = |index: usize| unsafe { *addresses.get_unchecked(index) };
        if least >= BASE && most < END && all_bits.is_multiple_of(size) {
            unrolled(count, |index| copy(index, address(index)));
        } else {
            unrolled(count, |index| copy(index, nearest(address(index))));
        }
    }
}
