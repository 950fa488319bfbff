//! One row at a time by the lane functions, whatever its values are.

use super::{Job, LANES, weights};
use crate::target::{Body, KernelArgs};
use bytemuck::{Pod, bytes_of};
use ipujit_isa::op::{self, Convert, apply, each};
use ipujit_isa::{Element, ProductShape};

const NONE: [(); LANES] = [(); LANES];

pub struct Exact;

/// Some elements, and then zeros.
///
/// # Safety
/// They can be read, and are no more than a vector.
#[inline(always)]
unsafe fn read<T: Pod>(from: *const u8, count: usize) -> [T; LANES] {
    let mut lanes = [T::zeroed(); LANES];
    // SAFETY: this is the caller's promise.
    unsafe { from.copy_to_nonoverlapping(lanes.as_mut_ptr().cast(), count * size_of::<T>()) };
    lanes
}

impl Body for Exact {
    #[inline(always)]
    unsafe fn run(convert: impl Convert, call: KernelArgs) {
        // SAFETY: only a job calls this kernel.
        let job = unsafe { Job::of(call) };
        let (shape, terms) = (&job.multiplier.shape, job.multiplier.terms);
        let mut weights = [[0; LANES]; ProductShape::MAX_TERMS];
        for (term, weights) in weights[..terms].iter_mut().enumerate() {
            *weights = weights::of_term(job.multiplier, job.registers, term);
        }
        for row in job.done..call.count {
            // SAFETY: the job's caller promised the row.
            let mut sums = unsafe {
                match shape.partials {
                    Some(Element::F16) => {
                        let halves = read(job.partials.at(row), shape.channels);
                        apply::<op::Widen, LANES>(convert, halves, NONE, NONE)
                    }
                    _ => read(job.partials.at(row), shape.channels),
                }
            };
            for (&offset, &weights) in job.rows.inputs.iter().zip(&weights[..terms]) {
                let input = job.origin.plus(offset).at(row);
                sums = if shape.inputs == Element::F16 {
                    // SAFETY: as above.
                    let input = unsafe { input.cast::<u64>().read_unaligned() };
                    apply::<op::HalfDot4, LANES>(convert, sums, [input; _], weights)
                } else {
                    // SAFETY: as above.
                    let input = unsafe { input.cast::<u32>().read_unaligned() };
                    let weights = each(|lane| weights[lane] as u32);
                    apply::<op::FloatMulAdd, LANES>(convert, sums, [input; _], weights)
                };
            }
            if let Some(per_draw) = shape.results_per_draw {
                let noise = &mut job.workspace.noise;
                noise.draw(&mut job.rows.generator, shape.channels, per_draw);
                sums = noise.add_to(convert, 0, sums);
            }
            let halves;
            let bytes = if shape.results == Element::F32 {
                bytes_of(&sums)
            } else {
                halves = match shape.saturates {
                    true => apply::<op::Narrow, LANES>(convert, sums, NONE, NONE),
                    false => apply::<op::NarrowOrNan, LANES>(convert, sums, NONE, NONE),
                };
                bytes_of(&halves)
            };
            let length = shape.channels * shape.results.bytes();
            // SAFETY: as above.
            unsafe { job.results.at(row).copy_from_nonoverlapping(bytes.as_ptr(), length) };
        }
        job.done = call.count;
    }
}
