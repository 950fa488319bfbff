//! The few lanes of one value, worked on together in a vector register.
//!
//! The optimiser finds the vector form of a lane function only if it starts from a whole vector and
//! ends in a store of one. So a value is padded, and both ends are hidden from it.
#![allow(unsafe_code)]

use super::facts::Fact;
use super::{Bits, Convert, Lanewise, MAX_ARGS, Signature, apply};
use bytemuck::{bytes_of, pod_read_unaligned};

/// Whether that is quicker than taking the lanes one by one, if there are several.
pub const fn suits<O: Lanewise>() -> bool {
    if cfg!(target_endian = "big") || !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return false;
    }
    let (mut facts, mut suits) = (O::OP.facts(), O::CONVERTS || O::SIGNATURE.result == 2);
    while let [fact, rest @ ..] = facts {
        match fact {
            Fact::Transcendental => return false,
            Fact::Canonical | Fact::Masks => suits = true,
            _ => {}
        }
        facts = rest;
    }
    suits
}

/// The low 64 bits of the result. Those beyond its type mean nothing.
#[inline(always)]
pub fn evaluate<O: Lanewise>(convert: impl Convert, args: [u64; MAX_ARGS]) -> u64 {
    let Signature { args: sizes, result } = O::SIGNATURE;
    if result == 2 && sizes[0] == 2 && !O::CONVERTS {
        in_lanes::<O, 8>(convert, args)
    } else {
        in_lanes::<O, 4>(convert, args)
    }
}

#[inline(always)]
fn in_lanes<O: Lanewise, const N: usize>(convert: impl Convert, [a, b, c]: [u64; MAX_ARGS]) -> u64 {
    #[repr(align(8))]
    struct Aligned<T>(T);
    let result = Aligned(apply::<O, N>(convert, padded(a), padded(b), padded(c)));
    assert!(size_of_val(&result.0) >= size_of::<u64>());
    // SAFETY: it is aligned and long enough, and lanes are plain bits.
    unsafe { (&raw const result).cast::<u64>().read_volatile() }
}

#[inline(always)]
fn padded<B: Bits, const N: usize>(word: u64) -> [B; N] {
    pod_read_unaligned(&bytes_of(&hidden([word, 0]))[..size_of::<[B; N]>()])
}

/// Like [`std::hint::black_box`], but the value stays in a register.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn hidden(words: [u64; 2]) -> std::arch::x86_64::__m128 {
    let mut vector = bytemuck::cast(words);
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(xmm_reg) vector, options(pure, nomem, nostack)) };
    vector
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn hidden(words: [u64; 2]) -> [f32; 4] {
    use std::arch::aarch64::float32x4_t;
    // SAFETY: any bits are a vector, and there is no instruction.
    unsafe {
        let mut vector = std::mem::transmute::<[u64; 2], float32x4_t>(words);
        std::arch::asm!("/* {:v} */", inout(vreg) vector, options(pure, nomem, nostack));
        std::mem::transmute::<float32x4_t, [f32; 4]>(vector)
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn hidden(words: [u64; 2]) -> [u64; 2] {
    words
}
