//! Functions of one half, as tables.
//!
//! A look-up in memory takes the halves one at a time. But within each binade many functions only
//! add to the bits and cut some off, or are constant: scalings, clamps and roundings do. A table
//! that is found to be so is also kept as a few words for each binade, which AVX-512 looks up in
//! registers, for 32 halves at a time.

use crate::stream::unrolled;
use crate::target::{BlockKernel, Body, KernelArgs};
use ipujit_isa::op::Convert;
use ipujit_isa::{Cpu, CpuLevel};

const MANTISSA_BITS: u32 = 10;
/// The halves that have one sign and one exponent, and how many such sets there are.
const BINADE: usize = 1 << MANTISSA_BITS;
const BINADES: usize = (1 << u16::BITS) / BINADE;

/// A half for each half.
pub struct HalfTable {
    entries: Box<[u16; 1 << 16]>,
    /// Each part of each binade's [`Rule`]. There are some only if the CPU has AVX-512.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    rules: Option<[[u16; BINADES]; Rule::PARTS]>,
}

impl HalfTable {
    /// The table of these entries, to be looked up on this CPU.
    pub fn new(entries: Box<[u16; 1 << 16]>, cpu: Cpu) -> HalfTable {
        let rules = (cpu.level() == CpuLevel::Avx512).then(|| rules(&entries)).flatten();
        HalfTable { entries, rules }
    }
}

impl BlockKernel {
    /// Looks up an even `count` of halves, from the array of words `args[0]`, in the [`HalfTable`]
    /// at `args[1]`. `out` may start at or before `args[0]`.
    pub fn look_up(cpu: Cpu) -> BlockKernel {
        BlockKernel::of::<LookUp>(cpu)
    }
}

/// A function on one binade. It is constant at one end, and elsewhere adds and masks.
#[derive(Clone, Copy)]
struct Rule {
    /// Added to a half, this sets the lowest bit of the exponent where the function is constant.
    bias: u16,
    constant: u16,
    /// For the halves that lack the bit `odd`, and for those that have it. Rounding to even needs both.
    addends: [u16; 2],
    odd: u16,
    mask: u16,
}

impl Rule {
    const PARTS: usize = 6;

    fn apply(self, half: u16) -> u16 {
        if half.wrapping_add(self.bias) & BINADE as u16 != 0 {
            return self.constant;
        }
        half.wrapping_add(self.addends[usize::from(half & self.odd != 0)]) & self.mask
    }

    /// A rule that gives every one of the entries for the binade from `first` on.
    fn find(first: u16, entries: &[u16; BINADE]) -> Option<Rule> {
        let [low, high] = [entries[0], entries[BINADE - 1]];
        let leading = entries.iter().take_while(|&&entry| entry == low).count();
        let trailing = entries.iter().rev().take_while(|&&entry| entry == high).count();
        // The bit is set from `start` on, for a binade's length.
        let bias = |start: usize| (BINADE.wrapping_sub(start) as u16).wrapping_sub(first);
        let splits = [
            (bias(leading.wrapping_sub(BINADE)), low, leading..BINADE),
            (bias(BINADE - trailing), high, 0..BINADE - trailing),
        ];
        let mut candidates = splits.into_iter().map(|(bias, constant, rest)| {
            let used = entries[rest.clone()].iter().fold(BINADE as u16, |used, entry| used | entry);
            let odd: u16 = 1 << used.trailing_zeros();
            let addends = [0, odd].map(|bit| {
                let pairs = rest.clone().map(|index| (first + index as u16, entries[index]));
                least_addend(pairs.filter(|(half, _)| half & odd == bit))
            });
            Rule { bias, constant, addends, odd, mask: odd.wrapping_neg() }
        });
        let halves = || (first..=u16::MAX).zip(entries);
        candidates.find(|rule| halves().all(|(half, &entry)| rule.apply(half) == entry))
    }
}

/// The least that takes each half as far as its entry, modulo 2^16.
fn least_addend(pairs: impl Iterator<Item = (u16, u16)>) -> u16 {
    let greater = |a: u16, b: u16| if b.wrapping_sub(a).cast_signed() > 0 { b } else { a };
    pairs.map(|(half, entry)| entry.wrapping_sub(half)).reduce(greater).unwrap_or(0)
}

fn rules(entries: &[u16; 1 << 16]) -> Option<[[u16; BINADES]; Rule::PARTS]> {
    let mut parts = [[0; BINADES]; Rule::PARTS];
    for (binade, entries) in entries.as_chunks().0.iter().enumerate() {
        let Rule { bias, constant, addends: [to_even, to_odd], odd, mask } =
            Rule::find((binade * BINADE) as u16, entries)?;
        for (part, value) in parts.iter_mut().zip([bias, constant, to_even, to_odd, odd, mask]) {
            part[binade] = value;
        }
    }
    Some(parts)
}

struct LookUp;

impl Body for LookUp {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        let KernelArgs { out, args: [from, table, _], count, .. } = call;
        // SAFETY: the caller promised a table.
        let table = unsafe { &*table.cast::<HalfTable>() };
        #[cfg(target_arch = "x86_64")]
        if let Some(rules) = &table.rules {
            // SAFETY: a table has rules only for a CPU with AVX-512, and the caller promised `count`
            // halves on both sides.
            return unsafe { x86::apply_rules(rules, from.cast(), out.cast(), count) };
        }
        let entries = &*table.entries;
        // SAFETY: the caller promised `count` halves on both sides.
        unrolled(count / 2, |index| unsafe {
            // Volatile keeps the compiler from choosing gather instructions, which are slower.
            let halves = from.cast::<u32>().add(index).read_volatile() as usize;
            let [low, high] = [halves & 0xFFFF, halves >> 16].map(|half| u32::from(entries[half]));
            out.cast::<u32>().add(index).write_volatile(low | high << 16);
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{BINADE, BINADES, MANTISSA_BITS, Rule};
    use std::arch::x86_64::*;

    const LANES: usize = 32;

    /// [`Rule::apply`] on `count` halves.
    ///
    /// # Safety
    /// Both sides have that many, and `out` does not start within `from`, except at its start.
    #[target_feature(enable = "avx512f,avx512bw")]
    pub unsafe fn apply_rules(
        rules: &[[u16; BINADES]; Rule::PARTS],
        from: *const i16,
        out: *mut i16,
        count: usize,
    ) {
        let parts: [[__m512i; 2]; Rule::PARTS] = bytemuck::cast(*rules);
        let apply = |halves| {
            let binades = _mm512_srli_epi16::<MANTISSA_BITS>(halves);
            let part =
                |index: usize| _mm512_permutex2var_epi16(parts[index][0], binades, parts[index][1]);
            let (bias, constant, to_even, to_odd, odd, mask) =
                (part(0), part(1), part(2), part(3), part(4), part(5));
            let biased = _mm512_add_epi16(halves, bias);
            let is_constant = _mm512_test_epi16_mask(biased, _mm512_set1_epi16(BINADE as i16));
            let is_odd = _mm512_test_epi16_mask(halves, odd);
            let sum =
                _mm512_mask_add_epi16(_mm512_add_epi16(halves, to_even), is_odd, halves, to_odd);
            _mm512_mask_blend_epi16(is_constant, _mm512_and_si512(sum, mask), constant)
        };
        // SAFETY: the mask keeps to the halves that there are.
        let partial = |start: usize, length: usize| unsafe {
            let lanes = (1 << length) - 1;
            let halves = _mm512_maskz_loadu_epi16(lanes, from.add(start));
            _mm512_mask_storeu_epi16(out.add(start), lanes, apply(halves));
        };
        // A store that straddles two cache lines takes twice as long.
        let mut done = (out.addr().wrapping_neg() / 2 % LANES).min(count);
        partial(0, done);
        while count - done >= LANES {
            // SAFETY: this many are left.
            unsafe {
                _mm512_storeu_epi16(out.add(done), apply(_mm512_loadu_epi16(from.add(done))))
            };
            done += LANES;
        }
        partial(done, count - done);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(function: impl Fn(u16) -> u16) -> Box<[u16; 1 << 16]> {
        Vec::from_iter((0..=u16::MAX).map(function)).try_into().unwrap()
    }

    /// To three bits of mantissa with ties to even, flushed below 1/64 and saturated at 240.
    fn round(half: u16) -> u16 {
        let (sign, size) = (half & 0x8000, half & 0x7FFF);
        match (size + 0x3F + (size >> 7 & 1)) & !0x7F {
            _ if size > 0x7C00 => 0x7ECE,
            ..0x2400 => 0,
            rounded => sign | rounded.min(0x5B80),
        }
    }

    #[test]
    fn a_look_up_gives_the_entries_whether_or_not_they_have_rules() {
        let functions = [
            (round as fn(u16) -> u16, true),
            (|half| half.wrapping_add(0xFD + 5 * (half >> 9 & 1)) & !0x1FF, true),
            (|half| half ^ 0x8000, true),
            (|half| half.min(0x4123), true),
            (|half| half.max(0x8765) & !3, true),
            (|half| if half == 0x3579 { 1 } else { round(half) }, false),
            (|half| half.rotate_left(3), false),
        ];
        for (number, (function, has_rules)) in functions.into_iter().enumerate() {
            assert_eq!(rules(&entries(function)).is_some(), has_rules, "function {number}");
            let (cpu, table) = (Cpu::detect(), HalfTable::new(entries(function), Cpu::detect()));
            // In place, at several alignments.
            for (skipped, count) in [(0, 1 << 16), (2, 65_000), (2, 2), (30, 40), (4, 0)] {
                let halves = Vec::from_iter(0..=u16::MAX);
                let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(&halves);
                let out = words[skipped / 2..].as_mut_ptr().cast::<u8>();
                let args = [out.cast_const(), (&raw const table).cast(), out];
                // SAFETY: there are that many halves.
                unsafe { BlockKernel::look_up(cpu).run(KernelArgs { out, args, count, extra: 0 }) };
                let expected = halves.iter().map(|&half| {
                    let is_within = (skipped..skipped + count).contains(&half.into());
                    if is_within { function(half) } else { half }
                });
                let found: &[u16] = bytemuck::cast_slice(&words);
                assert!(expected.eq(found.iter().copied()), "function {number}, {count} halves");
            }
        }
    }
}
