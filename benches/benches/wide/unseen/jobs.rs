//! How the unseen kernels are set up.

use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, ROW, Size, initial};
use crate::jobs::layers::{Convolved, sparse_matrix};
use crate::jobs::reductions::REORDERED;
use crate::jobs::{Real, elementwise, normals, rows, typed};
use ipujit::ElementType::{F32, I8, I32, U16, U32};
use ipujit::WORKERS;
use ipujit::array::{Shape, f16};
use ipujit::machine::VertexKind::Supervisor;
use ipujit_benches::native::moves::wrapping_slice;
use ipujit_benches::native::{Aligned, Real as _, unseen as native};
use ipujit_poplibs::convolution::Convolution;
use ipujit_poplibs::rig::{Rig, Zone};
use ipujit_poplibs::sparse::elements;
use ipujit_poplibs::{Case, mac};
use std::hint::black_box;

/// `aX + bY`, and its special cases.
pub fn linear<'a, X: Real, Y: Real>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(size_of::<X>() + size_of::<Y>());
    let (mut a, b) = (1.0, 0.375);
    let mut vertex = elementwise::vertex(case, &["A", "B"], "size", length).input("scaleB", &[b]);
    if case.has_field("scaleA") {
        a = 0.875;
        vertex = vertex.input("scaleA", &[a]);
    }
    let run = vertex.run();
    let subtracts = case.class.contains("Subtract") || case.class.contains("Minus");
    let (y, scales) = (initial::<Y>(&run, "B"), [a as f32, if subtracts { -b } else { b } as f32]);
    Job::new(case, run, "A", Within(X::CLOSE / 4.0), move |x: &mut [X]| {
        native::linear(x, &y, scales)
    })
}

pub fn best_label<'a, const IS_MAX: bool>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(8);
    let vertex = case.vertex().input("activations", &normals(case, length));
    let run = vertex.input("labels", &case.random(I32, length, 0.0..1e9)).run();
    let (data, labels) = (initial(&run, "activations"), initial::<u32>(&run, "labels"));
    let native = move |label: &mut [u32]| label[0] = labels[native::place_of_best::<IS_MAX>(&data)];
    Job::new(case, run, if IS_MAX { "maxIndex" } else { "minIndex" }, Exact, native)
        .reducing(length)
}

pub fn argmax<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(4);
    let share = length.div_ceil(WORKERS);
    let vertex = case.vertex().input("activations", &normals(case, length)).set("index", 0);
    let vertex = vertex.set("size", length).set("workerSize", share);
    let run = vertex.shape("maxValue", WORKERS).shape("maxIndex", WORKERS).run();
    let data = initial::<f32>(&run, "activations");
    let native = move |out: &mut [i32]| {
        for (worker, (out, part)) in out.iter_mut().zip(data.chunks(share)).enumerate() {
            *out = (worker * share + native::place_of_best::<true>(part)) as i32;
        }
    };
    Job::new(case, run, "maxIndex", Exact, native).reducing(length)
}

pub fn sparse_gradient<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let mut rig = Rig::new(case, Supervisor, false);
    let product = sparse_matrix(&mut rig, 1, size.pick([8, 2, 8], [384, 24, 40]));
    let meta = elements::meta(&mut rig, &product);
    let state = product.gradient_state(&mut rig, &meta, &|row, z| row * product.z + z);
    let (q, s) = (typed(rig.operands(Zone::Others)), typed(&product.s.values));
    let columns: Vec<u32> = product.pattern.iter().flatten().map(|&column| column as u32).collect();
    let native = if size == Size::Small {
        native::sampled_product::<8>
    } else {
        native::sampled_product::<40>
    };
    Job::new(case, rig.hand.run(state), "out", Within(f32::CLOSE), move |out| {
        native(out, &columns, &q, &s)
    })
}

/// A step of beam search, in which each beam has been extended by 31 symbols.
pub fn rank_candidates<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const PARTS: [&str; 5] =
        ["BeamProbTotal", "BeamProbBlank", "BeamProbNonBlank", "Parent", "Addend"];
    let width = size.pick(1, 32);
    let (count, mut vertex) = (32 * width, case.vertex());
    for part in PARTS {
        let is_number = part.starts_with("Beam");
        let list = if is_number {
            case.random(F32, count, -50.0..-1.0)
        } else {
            case.random(U32, count, 0.0..32.0)
        };
        vertex = vertex
            .input(&format!("candidate{part}"), &list)
            .shape(&format!("rankedCandidate{part}"), width);
    }
    let vertex = vertex.set("totalCandidates", count).set("complete", 0).set("beamwidth", width);
    let run = vertex.set("firstCandidateToRank", 0).set("lastCandidateToRank", count).run();
    let [totals, others @ ..] = PARTS.map(|part| initial::<u32>(&run, &format!("candidate{part}")));
    let (mut keys, mut ranked) = (Vec::new(), vec![[0; 4]; width]);
    let native = move |best: &mut [u32]| {
        let order = native::best_first(bytemuck::cast_slice(&totals), width, &mut keys);
        for ((best, ranked), index) in best.iter_mut().zip(&mut ranked).zip(order) {
            (*best, *ranked) = (totals[index], others.each_ref().map(|list| list[index]));
        }
        black_box(&mut ranked);
    };
    Job::new(case, run, "rankedCandidateBeamProbTotal", Exact, native).reducing(count)
}

pub fn fill<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, value) = (size.elements(4), case.rng().i32(..));
    let shape = Shape::of_rows(vec![length.min(ROW); length.div_ceil(ROW)]);
    let run = case.vertex().set("in", value).shape("out", shape).run();
    Job::new(case, run, "out", Exact, move |out| native::fill(out, value))
}

pub fn squared_loss<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(8);
    let run = elementwise::vertex(case, &["probs", "expected"], "size", length).run();
    let [predicted, targets] = ["probs", "expected"].map(|field| initial(&run, field));
    // A job checks one field, so the other is checked here.
    let mut deltas = Aligned::zeros(length);
    native::squared_loss(&mut Aligned::zeros(length), &mut deltas, &predicted, &targets);
    run.expect_bits("deltas", &*deltas);
    Job::new(case, run, "transformed", Within(f16::CLOSE), move |losses| {
        native::squared_loss(losses, black_box(&mut deltas), &predicted, &targets);
    })
}

/// Each result is of several rows.
pub fn squares_of_regions<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let (length, count) = (size.elements(4), size.pick(1, 9));
    let partials = rows(&normals(case, length));
    let vertex = case.vertex().rows("partials", &partials).input("k", &[0.5]);
    let vertex = vertex.input("numPartials", &vec![(partials.len() / count) as f64; count]);
    let run = vertex.shape("out", Shape::of_rows(vec![1; count])).run();
    let data = initial(&run, "partials");
    Job::new(case, run, "out", Within(REORDERED), move |out| {
        native::scaled_squares(out, &data, 0.5)
    })
    .reducing(length)
}

/// From 16 channels to 16, in groups of two.
pub fn horizontal<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [rows, share] = size.pick([1, 1], [8, 20]);
    let (kernel, shares) = ([3, 3], [share; WORKERS]);
    let shape = |plain| Convolution {
        out_groups: 8,
        in_chans: 16,
        out_chans: 2,
        kernel,
        rows,
        shares,
        ..plain
    };
    Convolved::<f32>::new(case, mac::horizontal_state, shape).dense::<f32, 16, 2>(case)
}

/// Three quarters of the slices, from an offset that makes them wrap around.
pub fn update_slice<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [slices, width] = size.pick([4, 24], [32, 1280]);
    let (taken, offset) = (slices * 3 / 4, slices / 2);
    let vertex = case.vertex().array("baseT", case.random_bits(I32, slices * width));
    let vertex = vertex.array("subT", case.random_bits(I32, taken * width)).set("offset", offset);
    let run = vertex
        .set("numBaseElements", slices)
        .set("numSubElements", taken)
        .set("regionSize", width)
        .run();
    let updates = initial::<i32>(&run, "subT");
    let native = move |base: &mut [i32]| {
        let (before, after) = updates.split_at((slices - offset) * width);
        base[offset * width..].copy_from_slice(before);
        base[..after.len()].copy_from_slice(after);
    };
    Job { elements: taken * width, ..Job::new(case, run, "baseT", Exact, native) }
}

/// The same share of each of two regions, the other way.
pub fn slice_regions<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const REGIONS: usize = 2;
    let [slices, width] = size.pick([4, 12], [32, 2000]);
    let (taken, offset) = (slices * 3 / 4, slices / 2);
    let shape = |count| Shape::of_rows(vec![width; REGIONS * count]);
    let vertex = case
        .vertex()
        .array("baseT", case.random_bits(I8, shape(slices)))
        .shape("subT", shape(taken));
    let vertex = vertex.set("numBaseElements", slices).set("numSubElements", taken);
    let run = vertex.set("offset", offset).set("numRegions", REGIONS).run();
    let base = initial::<i8>(&run, "baseT");
    Job::new(case, run, "subT", Exact, move |out: &mut [i8]| {
        for (out, base) in out.chunks_mut(taken * width).zip(base.chunks(slices * width)) {
            wrapping_slice(out, base, offset * width);
        }
    })
}

pub fn and_with_scalar<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const MASK: u16 = 0x0FF0;
    let vertex = case.vertex().array("data", case.random_bits(U16, size.elements(4)));
    let run = vertex.set("B", u32::from(MASK)).run();
    let data = initial(&run, "data");
    Job::new(case, run, "out", Exact, move |out| native::and(out, &data, MASK))
}

/// Two matrices, each with a vector of its own.
pub fn multiply_rows<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const WIDTH: usize = 64;
    let height = size.pick(1, 504);
    let [matrices, vectors] =
        [height * WIDTH, WIDTH].map(|count| [(); 2].map(|()| normals(case, count)));
    let work = [1, WIDTH, height, WIDTH, height].map(|count| count as f64);
    let run =
        case.vertex().rows("data", &matrices).rows("B", &vectors).input("workList", &work).run();
    let vectors = initial::<f32>(&run, "B");
    Job::new(case, run, "data", Exact, move |data: &mut [f32]| {
        for (matrix, vector) in data.chunks_mut(height * WIDTH).zip(vectors.as_chunks::<WIDTH>().0)
        {
            native::multiply_rows(matrix, *vector);
        }
    })
}
