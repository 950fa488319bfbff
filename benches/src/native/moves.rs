//! Selects, slices and changes of layout, which only move elements.

use super::level::at_level;
use half::f16;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, Interleave};
use std::hint::select_unpredictable;

/// Each flag is 0 or 1.
pub fn select<T: Copy>(out: &mut [T], a: &[T], b: &[T], flags: &[u8]) {
    at_level!(|_| for (((out, &a), &b), &flag) in out.iter_mut().zip(a).zip(b).zip(flags) {
        *out = select_unpredictable(flag != 0, a, b);
    })
}

pub fn select_constants(out: &mut [f16], a: f16, b: f16, flags: &[u8]) {
    at_level!(|_| for (out, &flag) in out.iter_mut().zip(flags) {
        *out = select_unpredictable(flag != 0, a, b);
    })
}

/// Fills `out` from `start` on, and wraps around.
pub fn wrapping_slice<T: Copy>(out: &mut [T], base: &[T], start: usize) {
    let (before, after) = out.split_at_mut(out.len().min(base.len() - start));
    before.copy_from_slice(&base[start..][..before.len()]);
    after.copy_from_slice(&base[..after.len()]);
}

pub fn gather_rows<const WIDTH: usize>(out: &mut [f16], table: &[f16], indices: &[u32]) {
    let (out, table) = (out.as_chunks_mut::<WIDTH>().0, table.as_chunks::<WIDTH>().0);
    at_level!(|isa| for (out, &index) in out.iter_mut().zip(indices) {
        copy(isa, out, &table[index as usize]);
    })
}

/// A short copy, which is not worth a call.
#[inline(always)]
fn copy(isa: impl Isa, out: &mut [f16], data: &[f16]) {
    let ops = isa.u16();
    if data.len() < ops.len() {
        return out.copy_from_slice(data);
    }
    for (out, data) in out.chunks_exact_mut(ops.len()).zip(data.chunks_exact(ops.len())) {
        ops.store(ops.load(bytemuck::cast_slice(data)), bytemuck::cast_slice_mut(out));
    }
}

/// The table has a place for every index, so none is tested.
pub fn gather_elements(out: &mut [f32], table: &[f32; 1 << 16], indices: &[u16]) {
    const UNROLLED: usize = 8;
    let (out, indices) = (out.as_chunks_mut::<UNROLLED>().0, indices.as_chunks::<UNROLLED>().0);
    for (out, indices) in out.iter_mut().zip(indices) {
        *out = indices.map(|index| table[usize::from(index)]);
    }
}

/// From `[z][x]` to `[x block][z block][x][z]`, in blocks of `X` by 16.
pub fn transpose_blocks<const X: usize>(out: &mut [f16], data: &[f16], width: usize) {
    const Z: usize = 16;
    let (out, data): (&mut [i16], &[i16]) =
        (bytemuck::cast_slice_mut(out), bytemuck::cast_slice(data));
    let (rows, pitch, height) = (data.as_chunks::<X>().0, width / X, data.len() / width);
    at_level!(|isa| for (x_block, out) in out.chunks_exact_mut(X * height).enumerate() {
        for (z_block, out) in out.chunks_exact_mut(X * Z).enumerate() {
            let mut block = [[0; X]; Z];
            for z in 0..Z {
                block[z] = rows[(z_block * Z + z) * pitch + x_block];
            }
            // Each shuffle rotates the bits of an element's index by one.
            let (block, mut other) = (block.as_flattened_mut(), [[0; X]; Z]);
            let other = other.as_flattened_mut();
            perfect_shuffle(isa, other, block);
            perfect_shuffle(isa, block, other);
            perfect_shuffle(isa, other, block);
            perfect_shuffle(isa, out, other);
        }
    })
}

#[inline(always)]
fn perfect_shuffle(isa: impl Isa, out: &mut [i16], data: &[i16]) {
    let (ops, (low, high)) = (isa.i16(), data.split_at(data.len() / 2));
    for index in 0..low.len() / ops.len() {
        let at = index * ops.len();
        let (a, b) = (ops.load(&low[at..]), ops.load(&high[at..]));
        ops.store(ops.interleave_low(a, b), &mut out[2 * at..]);
        ops.store(ops.interleave_high(a, b), &mut out[2 * at + ops.len()..]);
    }
}

/// From `[panel][row][8]` to `[panel][row][16]`.
pub fn join_panels(out: &mut [f16], data: &[f16], rows: usize) {
    let (out, data) = (out.as_chunks_mut::<8>().0.as_chunks_mut().0, data.as_chunks().0);
    at_level!(|_| for (out, pair) in out.chunks_exact_mut(rows).zip(data.chunks_exact(2 * rows)) {
        let (left, right) = pair.split_at(rows);
        for (out, (&left, &right)) in out.iter_mut().zip(left.iter().zip(right)) {
            *out = [left, right];
        }
    })
}
