//! The weights as the fast kernel wants them, which each thread keeps until they change.

use super::{Job, LANES, Multiplier};
use crate::target::{Body, KernelArgs, keep_chunks_whole};
use crate::tiny::{LEAST_FACTOR, is_zero_or_at_least};
use ipujit_isa::Element;
use ipujit_isa::op::{Convert, each};

#[repr(C, align(64))]
pub struct Weights {
    /// A vector for each float of a row's inputs, with the weight of each lane's channel.
    pub vectors: [[f32; LANES]; 16],
    /// The registers and the multiplier that they are for.
    registers: [u64; 64],
    id: u64,
    /// Whether all are finite, and none is tiny.
    pub are_usual: bool,
}

impl Weights {
    pub const NONE: Weights =
        Weights { vectors: [[0.0; _]; _], registers: [0; _], id: 0, are_usual: false };
}

/// The weights of one term for each lane. A float is in the low word.
#[inline(always)]
pub fn of_term(multiplier: &Multiplier, registers: &[u64; 64], term: usize) -> [u64; LANES] {
    let words = multiplier.words[term];
    if multiplier.shape.inputs == Element::F16 {
        each(|lane| registers[usize::from(words[lane] / 2 % 64)])
    } else {
        let registers: &[u32; 128] = bytemuck::cast_ref(registers);
        each(|lane| registers[usize::from(words[lane] % 128)].into())
    }
}

/// Brings a job's weights up to date.
pub struct Prepare;

impl Body for Prepare {
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        // SAFETY: only a job calls this kernel.
        let Job { multiplier, registers, workspace, .. } = unsafe { Job::of(call) };
        let weights = &mut workspace.weights;
        let mut changes = 0;
        for (old, new) in weights.registers.iter().zip(registers.iter()) {
            changes |= old ^ new;
        }
        if changes == 0 && weights.id == multiplier.id {
            return;
        }
        (weights.registers, weights.id) = (**registers, multiplier.id);
        let (shape, mut used) = (&multiplier.shape, 0);
        for term in 0..multiplier.terms {
            let words = of_term(multiplier, registers, term);
            if shape.inputs == Element::F32 {
                weights.vectors[used] = each(|lane| f32::from_bits(words[lane] as u32));
                used += 1;
                continue;
            }
            for place in 0..4 {
                keep_chunks_whole();
                weights.vectors[used] =
                    convert.widen(each(|lane| (words[lane] >> (16 * place)) as u16));
                used += 1;
            }
        }
        let mut are_usual = true;
        for &weight in weights.vectors[..used].as_flattened() {
            are_usual &= weight.is_finite() & is_zero_or_at_least(weight, LEAST_FACTOR);
        }
        weights.are_usual = are_usual;
    }
}
