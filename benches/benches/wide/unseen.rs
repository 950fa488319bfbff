//! Ten kernels that nobody tunes on. Do not read on, or time them, while tuning.
//!
//! They were drawn once, before any was timed. The pool was the 92 classes of PopLibs' assembly
//! that the main set does not use, without helpers, misspelt names and the five classes that have
//! no size. With names free of namespaces and lists sorted, Python's `random.Random(2027)` took
//! `sample(classes, 10)`, and then a `choice` of each one's entries.

use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, Size, initial};
use crate::jobs::{Real, casts, elementwise, normals, random, rows, typed};
use crate::kernels::{Kernel, of};
use ipujit::VertexKind::MultiVertex;
use ipujit::{WORKERS, f16};
use ipujit_poplibs::Library::{Popfloat, Popnn, Popops, Poprand, Popsparse};
use ipujit_poplibs::rig::{Rig, Zone};
use ipujit_poplibs::sparse::rearrange;
use ipujit_poplibs::{Case, share_search};

#[rustfmt::skip]
pub const ALL: &[Kernel] = &[
    of(Popops, "divide by vector float", "BroadcastVectorInner1DInPlace<DIVIDE, float>",
        |case, size| elementwise::with_vector(case, size, |a: f32, b| a / b)),
    of(Popnn, "argmin half", "ReduceMinClassGather<half, int>", argmin),
    of(Popops, "select constants half", "BroadcastSelect<half>", select_constants),
    of(Popops, "subtract in place half", "BinaryOp1DInPlace<SUBTRACT, half>", subtract),
    of(Poprand, "random truncated float", "TruncatedNormal<float>", truncated_normal),
    of(Popops, "find NaN half", "HasNaNOrInf1D<half, false>", find_nan),
    of(Popnn, "GELU 2D half", "NonLinearity2DInPlace<half, GELU>",
        |case, size| elementwise::map(case, size, ["data"; 2], Within(f16::CLOSE), elementwise::gelu::<f16>)),
    of(Popsparse, "gather elements float", "SparseGatherElementWise<float>", gather),
    of(Popfloat, "pack float to gf16", "CastFloatToGf16Supervisor<ENABLE_DENORM_GF16>",
        |case, size| casts::pack::<f32, _, 6, 9>(case, size, |code| code as u16)),
    of(Popops, "histogram 2D half", "Histogram2D<half, false>", histogram),
];

fn argmin<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(2);
    let share = length.div_ceil(WORKERS);
    let vertex = case.vertex().input("activations", &normals(case, length)).set("index", 0);
    let vertex = vertex.set("size", length).set("workerSize", share);
    let run = vertex.shape("minValue", WORKERS).shape("minIndex", WORKERS).run();
    let data: Vec<f16> = initial(&run, "activations");
    let native = move |out: &mut [i32]| {
        for (worker, (out, part)) in out.iter_mut().zip(data.chunks(share)).enumerate() {
            let least = part.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1));
            *out = (worker * share + least.map_or(0, |(at, _)| at)) as i32;
        }
    };
    Job::new(case, run, "minIndex", Exact, native).reducing(length)
}

fn select_constants<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, mut rng) = (size.elements(3), case.rng());
    let selector: Vec<bool> = (0..length).map(|_| rng.bool()).collect();
    let vertex = case.vertex().set("in1", 1.5).set("in2", -2).array("in3", &selector);
    let run = vertex.shape("out", length).run();
    let [a, b] = ["in1", "in2"].map(|field| initial::<f16>(&run, field)[0]);
    Job::new(case, run, "out", Exact, move |out: &mut [f16]| {
        out.iter_mut().zip(&selector).for_each(|(out, &flag)| *out = if flag { a } else { b });
    })
}

fn subtract<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [a, b] = [(); 2].map(|()| normals(case, size.elements(4)));
    let run = case.vertex().input("in1Out", &a).input("in2", &b).run();
    let b: Vec<f16> = initial(&run, "in2");
    Job::new(case, run, "in1Out", Exact, move |a: &mut [f16]| {
        a.iter_mut().zip(&b).for_each(|(a, b)| *a -= b);
    })
}

fn truncated_normal<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().set("mean", 0).set("stdDev", 1).set("alpha", 2);
    random::fill(case, size, vertex.set("iterations", 4), |rng| random::normal_within(rng, 2.0))
}

fn find_nan<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(2);
    let mut data = normals(case, length);
    data[length - 1] = f64::NAN;
    let run = share_search(case.vertex().input("in", &data), length).set("outSetIfFound", 0).run();
    let data: Vec<f16> = initial(&run, "in");
    let native = move |found: &mut [f32]| found[0] = data.iter().any(|x| x.is_nan()).into();
    Job::new(case, run, "outSetIfFound", Exact, native).reducing(length)
}

fn gather<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (mut rig, length) = (Rig::new(case, MultiVertex, false), size.pick(64, 15_360));
    let indices: Vec<usize> = (0..length).map(|_| rig.rng.usize(..length)).collect();
    let state = rearrange::gather(&mut rig, length, &indices);
    let table: Vec<f32> = typed(rig.operands(Zone::Inputs));
    let indices: Vec<u16> = indices.into_iter().map(|index| index as u16).collect();
    Job::new(case, rig.hand.run(state), "out", Exact, move |out: &mut [f32]| {
        out.iter_mut().zip(&indices).for_each(|(out, &index)| *out = table[usize::from(index)]);
    })
}

fn histogram<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const BINS: usize = 8;
    let length = size.elements(2);
    let limits: Vec<f64> = (1..BINS).map(|bin| bin as f64 / 2.0 - 2.0).collect();
    let vertex = case.vertex().rows("data", &rows(&normals(case, length))).input("limits", &limits);
    let run = vertex.shape("histogram", BINS).set("histogramCount", BINS).run();
    let [data, limits] = ["data", "limits"].map(|field| initial::<f16>(&run, field));
    let native = move |counts: &mut [f32]| {
        counts.fill(0.0);
        data.iter().for_each(|x| counts[limits.partition_point(|limit| limit <= x)] += 1.0);
    };
    Job::new(case, run, "histogram", Exact, native).reducing(length)
}
