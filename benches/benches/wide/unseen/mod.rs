//! Twenty kernels that show whether tuning generalises. Do not read on, or time them, while tuning.
//!
//! They were drawn once from the 82 classes of PopLibs' assembly that the main set does not use,
//! without helpers, misspelt names and the five classes that have no size. With names free of
//! namespaces and lists sorted, Python's `random.Random(2029)` took `sample(classes, 20)`, and then
//! a `choice` of each one's entries.

mod jobs;

use crate::jobs::{casts, elementwise, layers};
use crate::kernels::{Kernel, of};
use ipujit::array::f16;
use ipujit_benches::native::unseen as native;
use ipujit_poplibs::Library::{Popfloat, Poplin, Popnn, Popops, Popsparse};
use ipujit_poplibs::gfloat::format::{E5M2, Format};

#[rustfmt::skip]
pub const ALL: &[Kernel] = &[
    of(Popsparse, "sparse blocks transposed half", "SparseDenseMatMulBlockGradA<half, float, 16, 16>", layers::sparse_blocks::<f32>),
    of(Popops, "scaled subtract half and float", "ScaledSubtractSupervisor<half, float, half, true>", jobs::linear::<f16, f32>),
    of(Popfloat, "unpack gf8 to half", "CastGf8ToHalfSupervisor<MAX_NORM_ALIGN_GF8>",
        |case, size| casts::convert(case, size, Format { infinities: false, bias: 16, ..E5M2 }, native::unpack_152)),
    of(Popops, "aX - bY half", "aXMinusbYSupervisor<half, half, true>", jobs::linear::<f16, f16>),
    of(Popnn, "label of least float", "ReduceMinClassSparse<float, int>", jobs::best_label::<false>),
    of(Popsparse, "sparse elements indexed float", "SparseDenseMatMulGradAElementWise<float, float>", layers::sparse_elements::<16>),
    of(Popsparse, "sparse gradient float", "SparseDenseMatMulGradWElementWise<float, float>", jobs::sparse_gradient),
    of(Popnn, "rank candidates", "CTCRankCandidates<float, unsigned int>", jobs::rank_candidates),
    of(Popops, "fill 2D int", "Fill2d<int>", jobs::fill),
    of(Popnn, "squared loss half", "LossSumSquaredTransform<half>", jobs::squared_loss),
    of(Popops, "tanh in place 2D half", "UnaryOp2DInPlace<TANH, half>",
        |case, size| elementwise::in_place(case, size, "inOut", native::tanh)),
    of(Popnn, "label of greatest float", "ReduceMaxClassSparse<float, unsigned int>", jobs::best_label::<true>),
    of(Popops, "scaled squares of regions float", "ScaledReduce<ReduceSquareAdd, float, float, false, SCALAR_OUTPUT_REGIONS>", jobs::squares_of_regions),
    of(Popnn, "argmax float", "ReduceMaxClassGather<float, int>", jobs::argmax),
    of(Popops, "aX + bY float", "aXPlusbYSupervisor<float, float, false>", jobs::linear::<f32, f32>),
    of(Poplin, "horizontal 3x3 float", "ConvPartialHorizontalMac<float, float, false>", jobs::horizontal),
    of(Popops, "update slice int", "DynamicUpdateSlice1D<int>", jobs::update_slice),
    of(Popops, "and with scalar short", "BroadcastScalar1D<BITWISE_AND, unsigned short>", jobs::and_with_scalar),
    of(Popops, "multiply by vector 2D float", "BroadcastVectorInner2DInPlace<MULTIPLY, float>", jobs::multiply_rows),
    of(Popops, "dynamic slice 2D char", "DynamicSlice2D<signed char>", jobs::slice_regions),
];
