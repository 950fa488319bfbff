//! Ten kernels that show whether tuning generalises. Do not read on, or time them, while tuning.
//!
//! They were drawn once from the 82 classes of PopLibs' assembly that the main set does not use,
//! without helpers, misspelt names and the five classes that have no size. With names free of
//! namespaces and lists sorted, Python's `random.Random(2028)` took `sample(classes, 10)`, and then
//! a `choice` of each one's entries.

use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, Size, initial};
use crate::jobs::{Real, casts, elementwise, normals, rows};
use crate::kernels::{Kernel, of};
use ipujit::ElementType::{U8, U16, U32};
use ipujit::WORKERS;
use ipujit::array::{Shape, f16};
use ipujit_poplibs::Library::{Popfloat, Popnn, Popops};
use ipujit_poplibs::gfloat::format::E5M2;
use ipujit_poplibs::gfloat::model::{Cast, Origin};
use ipujit_poplibs::{Case, values};

#[rustfmt::skip]
pub const ALL: &[Kernel] = &[
    of(Popnn, "tanh gradient half", "NonLinearityGrad1D<half, TANH>", tanh_gradient),
    of(Popfloat, "unpack gf8 to half", "CastGf8ToHalfSupervisor<ONE_FIVE_TWO_GF8>",
        |case, size| casts::convert(case, size, E5M2, |code: u8| f16::from_bits(u16::from(code) << 8))),
    of(Popops, "or with scalar short", "BroadcastScalar1D<BITWISE_OR, unsigned short>", or_with_scalar),
    of(Popops, "normalise image", "NormaliseImage<unsigned char, half>", normalise_image),
    of(Popnn, "tanh gradient 2D half", "NonLinearityGrad2D<half, TANH>", tanh_gradient),
    of(Popops, "update slice 2D int", "DynamicUpdateSlice2D<unsigned int>", update_slice),
    of(Popfloat, "pack float to gf8", "CastFloatToGf8Supervisor",
        |case, size| casts::pack::<f32, _, 4, 3>(case, size, |code| code as u8)),
    of(Popops, "subtract in place 2D half", "BinaryOp2DInPlace<SUBTRACT, half>", elementwise::subtract_in_place),
    of(Popfloat, "gf16 logistic in place", "CastToGfloat16SrInPlaceSupervisor<float, true, LOGISTIC>", logistic_in_place),
    of(Popnn, "cross-entropy float", "LossCrossEntropyTransform<float>", cross_entropy),
];

fn tanh_gradient<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let length = size.elements(6);
    let activations: Vec<f64> = normals(case, length).into_iter().map(f64::tanh).collect();
    let vertex = case.vertex().rows("out", &rows(&activations));
    let vertex = vertex.rows("outGrad", &rows(&normals(case, length)));
    let run = if case.has_field("n") { vertex.set("n", length) } else { vertex }.run();
    let [activations, above] = ["out", "outGrad"].map(|field| initial::<f16>(&run, field));
    Job::new(case, run, "inGrad", Within(f16::CLOSE), move |out: &mut [f16]| {
        for (out, (y, above)) in out.iter_mut().zip(activations.iter().zip(&above)) {
            *out = f16::from_f32(above.to_f32() * (1.0 - y.to_f32().powi(2)));
        }
    })
}

fn or_with_scalar<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let vertex = case.vertex().array("data", case.random_bits(U16, size.elements(4)));
    let run = vertex.set("B", 0x0180).run();
    let (data, mask) = (initial::<u16>(&run, "data"), initial::<u16>(&run, "B")[0]);
    Job::new(case, run, "out", Exact, move |out: &mut [u16]| {
        out.iter_mut().zip(&data).for_each(|(out, x)| *out = x | mask);
    })
}

/// With ImageNet's means and deviations. Three bytes become four halves, of which the last is zero.
fn normalise_image<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let pixels = size.elements(3 + 8);
    let run = (case.vertex().array("in", case.random_bits(U8, 3 * pixels)))
        .input("offsets", &[0.485, 0.456, 0.406])
        .input("scales", &[0.229, 0.224, 0.225].map(f64::recip))
        .set("inScale", f16::from_f32(1.0 / 255.0).to_f64())
        .set("packedNPixels", pixels / WORKERS * 8 + pixels % WORKERS)
        .shape("out", 4 * pixels)
        .run();
    let image: Vec<u8> = initial(&run, "in");
    let [offsets, scales] = ["offsets", "scales"]
        .map(|field| [0, 1, 2].map(|channel| initial::<f16>(&run, field)[channel].to_f32()));
    Job::new(case, run, "out", Within(f16::CLOSE), move |out: &mut [f16]| {
        for (out, pixel) in out.chunks_exact_mut(4).zip(image.chunks_exact(3)) {
            for (channel, &byte) in pixel.iter().enumerate() {
                let centred = f32::from(byte) * (1.0 / 255.0) - offsets[channel];
                out[channel] = f16::from_f32(centred * scales[channel]);
            }
            out[3] = f16::ZERO;
        }
    })
}

/// Three quarters of the slices of each region, from an offset that makes them wrap around.
fn update_slice<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let [regions, slices, width] = size.pick([1, 4, 24], [2, 32, 640]);
    let (taken, offset) = (slices * 3 / 4, slices / 2);
    let bits = |count| case.random_bits(U32, Shape::of_rows(vec![width; regions * count]));
    let vertex = case.vertex().array("baseT", bits(slices)).array("subT", bits(taken));
    let vertex = vertex.set("numBaseElements", slices).set("numSubElements", taken);
    let run = vertex.set("offset", offset).set("numRegions", regions).run();
    let updates: Vec<u32> = initial(&run, "subT");
    let native = move |base: &mut [u32]| {
        for (base, updates) in base.chunks_mut(slices * width).zip(updates.chunks(taken * width)) {
            for (update, slice) in updates.chunks(width).zip(offset..) {
                base[slice % slices * width..][..width].copy_from_slice(update);
            }
        }
    };
    Job { elements: regions * taken * width, ..Job::new(case, run, "baseT", Exact, native) }
}

/// The kernel takes the wrong inputs and leaves some unrounded: see `gf16sr-strides` and
/// `gf16sr-raw-input` in docs/poplibs.md. Plain Rust rounds all that it took, to within a step of it.
fn logistic_in_place<'a>(case: &'a Case, size: Size) -> Job<'a> {
    let ((run, inputs), cast, mut rng) = (casts::cast(case, size), Cast::of(case), case.rng());
    let outputs = values(&run.array("inOut"));
    // Its workers race, so each output comes from one of a few values.
    let taken = |index: usize| {
        let origins = cast.origins(index, &inputs, &outputs).into_iter();
        let numbers = origins.map(|(Origin::Rounded(x) | Origin::Raw(x))| x);
        let distance = |x: &f64| (x - outputs[index]).abs();
        numbers.min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are three") as f32
    };
    let data: Vec<f32> = (0..inputs.len()).map(taken).collect();
    Job::new(case, run, "inOut", Within(1.0 / 8.0), move |out: &mut [f32]| {
        for (out, &x) in out.iter_mut().zip(&data) {
            *out = casts::with_noise(x, || casts::logistic(&mut rng));
        }
    })
}

/// Of softmax outputs against one-hot labels.
fn cross_entropy<'a>(case: &'a Case, size: Size) -> Job<'a> {
    const CLASSES: usize = 16;
    let (length, mut rng) = (size.elements(16), case.rng());
    let (mut predicted, mut targets) = (normals(case, length), vec![0.0; length]);
    for (row, targets) in predicted.chunks_mut(CLASSES).zip(targets.chunks_mut(CLASSES)) {
        let sum: f64 = row.iter().map(|x| x.exp()).sum();
        row.iter_mut().for_each(|x| *x = x.exp() / sum);
        targets[rng.usize(..CLASSES)] = 1.0;
    }
    let vertex = case.vertex().input("probs", &predicted).input("expected", &targets);
    let run = vertex.set("size", length).set("deltasScale", 1).set("modelOutputScaling", 1).run();
    let [predicted, targets] = ["probs", "expected"].map(|field| initial::<f32>(&run, field));
    let compute = move |losses: &mut [f32], deltas: &mut [f32]| {
        for ((loss, delta), (p, target)) in
            losses.iter_mut().zip(deltas).zip(predicted.iter().zip(&targets))
        {
            (*loss, *delta) = (-target * (p + f32::MIN_POSITIVE).ln(), p - target);
        }
    };
    // A job checks one field, so the other is checked here.
    let mut deltas = vec![0.0; length];
    compute(&mut vec![0.0; length], &mut deltas);
    run.expect_bits("deltas", &deltas);
    Job::new(case, run, "transformed", Within(f32::CLOSE), move |losses| {
        compute(losses, std::hint::black_box(&mut deltas));
    })
}
