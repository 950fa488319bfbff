//! Selects, slices and transposes, which only move elements.

use super::{normals, typed};
use crate::job::Agreement::Exact;
use crate::job::{Job, Plain, Size, initial};
use ipujit::WORKERS;
use ipujit::array::f16;
use ipujit::machine::VertexKind::MultiVertex;
use ipujit_benches::native::{Aligned, moves as native};
use ipujit_poplibs::Case;
use ipujit_poplibs::rig::{Rig, Zone};
use ipujit_poplibs::sparse::rearrange;

/// The size at which Select is compared with other libraries.
const MOST_FLAGS: usize = 32_768;

pub fn select<'a, T: Plain>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, mut rng) = (size.elements(3 * size_of::<T>() + 1).min(MOST_FLAGS), case.rng());
    let selector: Vec<bool> = (0..length).map(|_| rng.bool()).collect();
    let [a, b] = [(); 2].map(|()| case.random_bits(case.element(0), length));
    let run = case.vertex().array("in1", a).array("in2", b).array("in3", &selector).run();
    let [a, b] = ["in1", "in2"].map(|field| initial::<T>(&run, field));
    let flags = initial(&run, "in3");
    Job::new(case, run, "out", Exact, move |out| native::select(out, &a, &b, &flags))
}

pub fn select_constants<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, mut rng) = (size.elements(3), case.rng());
    let selector: Vec<bool> = (0..length).map(|_| rng.bool()).collect();
    let vertex = case.vertex().set("in1", 1.5).set("in2", -2).array("in3", &selector);
    let run = vertex.shape("out", length).run();
    let [a, b] = ["in1", "in2"].map(|field| initial::<f16>(&run, field)[0]);
    let flags = initial(&run, "in3");
    Job::new(case, run, "out", Exact, move |out| native::select_constants(out, a, b, &flags))
}

/// Three quarters of the slices, from an offset that makes them wrap around.
pub fn dynamic_slice<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [slices, width] = size.pick([4, 24], [32, 1280]);
    let (taken, offset) = (slices * 3 / 4, slices / 2);
    let vertex = case.vertex().input("baseT", &normals(case, slices * width)).set("offset", offset);
    let vertex = vertex.set("numBaseElements", slices).set("numSubElements", taken);
    let run = vertex.set("regionSize", width).shape("subT", taken * width).run();
    let base = initial::<f32>(&run, "baseT");
    Job::new(case, run, "subT", Exact, move |out| {
        native::wrapping_slice(out, &base, offset * width)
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
    let table = initial(&run, "baseT");
    let native = sized!(size, native::gather_rows::<16>, native::gather_rows::<128>);
    Job::new(case, run, "subT", Exact, move |out| native(out, &table, &indices))
}

pub fn gather_elements<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (mut rig, length) = (Rig::new(case, MultiVertex, false), size.pick(64, 15_360));
    let indices: Vec<usize> = (0..length).map(|_| rig.rng.usize(..length)).collect();
    let state = rearrange::gather(&mut rig, length, &indices);
    let mut table = Aligned::<f32>::zeros(1 << 16);
    table[..length].copy_from_slice(&typed(rig.operands(Zone::Inputs)));
    let indices: Aligned<u16> = indices.into_iter().map(|index| index as u16).collect();
    Job::new(case, rig.hand.run(state), "out", Exact, move |out| {
        native::gather_elements(out, &table.as_chunks().0[0], &indices);
    })
}

/// From `[z][x]` to `[x block][z block][x][z]`.
pub fn transpose<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let ([x_blocks, z_blocks], x_block) = size.pick(([1, 1], 4), ([12, 20], 16));
    let mut rig = Rig::new(case, MultiVertex, false);
    let state = rearrange::transpose(&mut rig, [x_blocks, z_blocks], x_block);
    let data = typed(rig.operands(Zone::Inputs));
    let native = sized!(size, native::transpose_blocks::<4>, native::transpose_blocks::<16>);
    Job::new(case, rig.hand.run(state), "out", Exact, move |out| {
        native(out, &data, x_blocks * x_block)
    })
}
