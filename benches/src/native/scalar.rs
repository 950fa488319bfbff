//! Loops that take one element at a time, and stand for C. Each keeps its kernel's algorithm, but
//! does not branch where the data would make that slow.

use super::level::at_level;
use std::hint::select_unpredictable;

pub fn crc32(bytes: &[u8], table: &[u32; 256]) -> u32 {
    !bytes.iter().fold(!0, |crc: u32, byte| table[usize::from(crc as u8 ^ byte)] ^ (crc >> 8))
}

/// Gives how many were kept. It may write one more.
pub fn keep_above(out: &mut [f32], data: &[f32], threshold: f32) -> usize {
    at_level!(|_| {
        let mut count = 0;
        for &x in data {
            out[count] = x;
            count += usize::from(x > threshold);
        }
        count
    })
}

pub fn hash_keys(out: &mut [u32], keys: &[u32], seed: u32) {
    at_level!(|_| for (out, key) in out.iter_mut().zip(keys) {
        let hash = key ^ seed;
        let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
        let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
        *out = hash ^ (hash >> 16);
    })
}

pub fn lower_bounds(out: &mut [u32], keys: &[i32], sorted: &[i32]) {
    at_level!(|_| for (out, key) in out.iter_mut().zip(keys) {
        *out = sorted.partition_point(|x| x < key) as u32;
    })
}

/// The letters that a table of scores has room for.
pub const LETTERS: usize = 32;

/// Smith and Waterman's best score. `row` is room for a number for each letter of the query.
pub fn local_alignment(
    query: &[u8],
    target: &[u8],
    table: &[[i32; LETTERS]],
    gap: i32,
    row: &mut [i32],
) -> i32 {
    at_level!(|_| {
        let mut best = 0;
        row.fill(0);
        for &letter in target {
            let (scores, mut diagonal, mut left) = (&table[usize::from(letter)], 0, 0);
            for (cell, &letter) in row.iter_mut().zip(query) {
                let matched = diagonal + scores[usize::from(letter) % LETTERS];
                diagonal = *cell;
                // Written as `max`, this puts the floor on the chain of cells, or becomes a branch.
                let (fresh, onward) = (matched.max(diagonal - gap).max(0), left - gap);
                left = select_unpredictable(fresh.wrapping_sub(onward) < 0, onward, fresh);
                *cell = left;
                best = best.max(left);
            }
        }
        best
    })
}

/// Fills `picks` with different numbers below `bound`, and marks them in `set`.
pub fn sample_distinct(picks: &mut [u32], set: &mut [u32], bound: u32, random: &mut fastrand::Rng) {
    at_level!(|_| {
        let (mut count, mut generator) = (0, random.fork());
        let mask = bound.next_power_of_two() - 1;
        set.fill(0);
        while count < picks.len() {
            let pick = generator.u32(..) & mask;
            let word = &mut set[pick as usize / 32];
            let is_new = u32::from(pick < bound) & !*word >> (pick % 32);
            picks[count] = pick;
            count += is_new as usize;
            *word |= is_new << (pick % 32);
        }
    })
}

/// Smooths a signal, and gives the highest level.
pub fn smooth(out: &mut [i32], data: &[i32], shift: u32) -> i32 {
    at_level!(|_| {
        let (mut level, mut peak) = (0, 0);
        for (out, x) in out.iter_mut().zip(data) {
            level += (x - level) >> shift;
            peak = peak.max(level);
            *out = level;
        }
        peak
    })
}
