//! Selects, slices and transposes, which only move elements.

use super::{normals, typed};
use crate::job::Agreement::Exact;
use crate::job::{Job, Plain, Size, initial};
use ipujit::WORKERS;
use ipujit::array::f16;
use ipujit::machine::VertexKind::MultiVertex;
use ipujit_benches::native;
use ipujit_poplibs::Case;
use ipujit_poplibs::rig::{Rig, Zone};
use ipujit_poplibs::sparse::rearrange;

/// Plain Rust branches on each flag of a narrow Select. A branch predictor can learn this many, so
/// that Rust is timed at its best: where it cannot, the loop takes ten times as long.
const MOST_FLAGS: usize = 32_768;

pub fn select<'a, T: Plain>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, mut rng) = (size.elements(3 * size_of::<T>() + 1).min(MOST_FLAGS), case.rng());
    let selector: Vec<bool> = (0..length).map(|_| rng.bool()).collect();
    let [a, b] = [(); 2].map(|()| case.random_bits(case.element(0), length));
    let run = case.vertex().array("in1", a).array("in2", b).array("in3", &selector).run();
    let [a, b] = ["in1", "in2"].map(|field| initial::<T>(&run, field));
    Job::new(case, run, "out", Exact, move |out| native::select(out, &a, &b, &selector))
}

pub fn select_constants<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, mut rng) = (size.elements(3), case.rng());
    let selector: Vec<bool> = (0..length).map(|_| rng.bool()).collect();
    let vertex = case.vertex().set("in1", 1.5).set("in2", -2).array("in3", &selector);
    let run = vertex.shape("out", length).run();
    let [a, b] = ["in1", "in2"].map(|field| initial::<f16>(&run, field)[0]);
    Job::new(case, run, "out", Exact, move |out: &mut [f16]| {
        out.iter_mut().zip(&selector).for_each(|(out, &flag)| *out = if flag { a } else { b });
    })
}

/// Three quarters of the slices, from an offset that makes them wrap around.
pub fn dynamic_slice<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [slices, width] = size.pick([4, 24], [32, 1280]);
    let (taken, offset) = (slices * 3 / 4, slices / 2);
    let vertex = case.vertex().input("baseT", &normals(case, slices * width)).set("offset", offset);
    let vertex = vertex.set("numBaseElements", slices).set("numSubElements", taken);
    let run = vertex.set("regionSize", width).shape("subT", taken * width).run();
    let base: Vec<f32> = initial(&run, "baseT");
    Job::new(case, run, "subT", Exact, move |out: &mut [f32]| {
        for (out, slice) in out.chunks_mut(width).zip(offset..) {
            out.copy_from_slice(&base[slice % slices * width..][..width]);
        }
    })
}

/// A look-up in a table of embeddings.
pub fn gather_rows<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let ([height, width, count], mut rng) = (size.pick([8, 16, 4], [512, 128, 512]), case.rng());
    let indices: Vec<u32> = (0..count).map(|_| rng.u32(..height as u32)).collect();
    let run = (case.vertex().input("baseT", &normals(case, height * width)))
        .array("offsets", &indices)
        .set("baseOffset", 0)
        .set("numBaseElements", height)
        .set("regionSize", width)
        .set("indicesAreSorted", false)
        .set("splitSingleRegion", false)
        .set("maxElementsPerWorker", count.div_ceil(WORKERS))
        .shape("subT", count * width)
        .run();
    let table: Vec<f16> = initial(&run, "baseT");
    Job::new(case, run, "subT", Exact, move |out: &mut [f16]| {
        for (out, &index) in out.chunks_mut(width).zip(&indices) {
            out.copy_from_slice(&table[index as usize * width..][..width]);
        }
    })
}

pub fn gather_elements<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (mut rig, length) = (Rig::new(case, MultiVertex, false), size.pick(64, 15_360));
    let indices: Vec<usize> = (0..length).map(|_| rig.rng.usize(..length)).collect();
    let state = rearrange::gather(&mut rig, length, &indices);
    let table: Vec<f32> = typed(rig.operands(Zone::Inputs));
    let indices: Vec<u16> = indices.into_iter().map(|index| index as u16).collect();
    Job::new(case, rig.hand.run(state), "out", Exact, move |out: &mut [f32]| {
        out.iter_mut().zip(&indices).for_each(|(out, &index)| *out = table[usize::from(index)]);
    })
}

/// From `[z][x]` to `[x block][z block][x][z]`.
pub fn transpose<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const Z_BLOCK: usize = 16;
    let ([x_blocks, z_blocks], x_block) = size.pick(([1, 1], 4), ([12, 20], 16));
    let mut rig = Rig::new(case, MultiVertex, false);
    let state = rearrange::transpose(&mut rig, [x_blocks, z_blocks], x_block);
    let data: Vec<f16> = typed(rig.operands(Zone::Inputs));
    Job::new(case, rig.hand.run(state), "out", Exact, move |out: &mut [f16]| {
        let width = x_blocks * x_block;
        for (index, block) in out.chunks_mut(x_block * Z_BLOCK).enumerate() {
            let corner = index % z_blocks * Z_BLOCK * width + index / z_blocks * x_block;
            for (x, row) in block.chunks_mut(Z_BLOCK).enumerate() {
                row.iter_mut().enumerate().for_each(|(z, out)| *out = data[corner + z * width + x]);
            }
        }
    })
}
