//! The kernels that the compiler is tuned on.

use crate::job::Agreement::{Exact, Within};
use crate::job::{Job, Size};
use crate::jobs::{Real, casts, elementwise, layers, moves, random, reductions, scalar};
use ipujit::array::f16;
use ipujit_poplibs::Library::{self, Popfloat, Poplin, Popnn, Popops, Poprand, Popsparse};
use ipujit_poplibs::{Case, Classes};

type Prepare = for<'a> fn(&'a Case<'a>, Size) -> Job<'a>;

pub struct Kernel {
    pub name: &'static str,
    /// `None` for the benchmark's own assembly.
    library: Option<Library>,
    pub entry: &'static str,
    prepare: Prepare,
}

impl Kernel {
    /// `None` if it needs PopLibs, and that is not at hand.
    pub fn case(&self) -> Option<Case<'static>> {
        let (module, classes) = match self.library {
            Some(library) => {
                (ipujit_poplibs::root().map(|_| library.module())?, Classes::Of(library))
            }
            None => (&*scalar::MODULE, Classes::Declared(scalar::CLASSES)),
        };
        let entry = module.entry(self.entry).unwrap_or_else(|error| panic!("{error}"));
        Some(Case::new(classes, entry, true))
    }

    /// Sets it up, and checks the engines and plain Rust against each other.
    pub fn job<'a>(&self, case: &'a Case<'a>, size: Size) -> Job<'a> {
        (self.prepare)(case, size)
    }
}

pub const fn of(
    library: Library,
    name: &'static str,
    entry: &'static str,
    prepare: Prepare,
) -> Kernel {
    Kernel { name, library: Some(library), entry, prepare }
}

const fn own(name: &'static str, entry: &'static str, prepare: Prepare) -> Kernel {
    Kernel { name, library: None, entry, prepare }
}

#[rustfmt::skip]
pub const ALL: &[Kernel] = &[
    of(Popops, "relu float", "UnaryOp1D<RELU, float>",
        |case, size| elementwise::map(case, size, ["in", "out"], Exact, |x: f32| x.max(0.0))),
    of(Popops, "signum 2D half", "UnaryOp2D<SIGNUM, half>",
        |case, size| elementwise::map(case, size, ["in", "out"], Exact, elementwise::signum)),
    of(Popops, "add float", "BinaryOp1D<ADD, float>",
        |case, size| elementwise::binary(case, size, |a: f32, b| a + b)),
    of(Popops, "multiply 2D half", "BinaryOp2D<MULTIPLY, half>",
        |case, size| elementwise::binary(case, size, |a: f16, b| a * b)),
    of(Popops, "subtract in place half", "BinaryOp1DInPlace<SUBTRACT, half>", elementwise::subtract_in_place),
    of(Popops, "add bias half", "BroadcastVectorInner1D<ADD, half>",
        |case, size| elementwise::with_vector(case, size, |a: f16, b| a + b)),
    of(Popops, "divide by vector float", "BroadcastVectorInner1DInPlace<DIVIDE, float>",
        |case, size| elementwise::with_vector(case, size, |a: f32, b| a / b)),
    of(Popops, "scaled add half", "ScaledAddSupervisor<half, half, half, true>", elementwise::scaled_add::<f16>),
    of(Popops, "scaled add 2D float", "ScaledAdd2D<float, float, float, true>", elementwise::scaled_add::<f32>),
    of(Popops, "clamp float", "Clamp<float>", elementwise::clamp),
    of(Popops, "select int", "Select<int>", moves::select::<i32>),
    of(Popops, "select half", "Select<half>", moves::select::<f16>),
    of(Popops, "select bool", "Select<bool>", moves::select::<u8>),
    of(Popops, "select constants half", "BroadcastSelect<half>", moves::select_constants),

    of(Popfloat, "gf16 nearest half", "CastToGfloat16Supervisor<half, half, false, RN>", casts::nearest_halves),
    of(Popfloat, "gf16 nearest float", "CastToGfloat16Supervisor<float, half, false, RN>", casts::nearest::<f16>),
    of(Popfloat, "gf16 stochastic half", "CastToGfloat16Supervisor<half, half, false, SR>", casts::stochastic_halves),
    of(Popfloat, "gf16 uniform", "CastToGfloat16SrSupervisor<half, half, false, UNIFORM>", casts::stochastic_halves),
    of(Popfloat, "gf16 normal", "CastToGfloat16SrSupervisor<half, half, false, NORMAL>",
        |case, size| casts::noisy::<f16>(case, size, casts::normal)),
    of(Popfloat, "gf16 Bernoulli", "CastToGfloat16SrSupervisor<half, half, false, BERNOULLI>",
        |case, size| casts::noisy::<f16>(case, size, casts::bernoulli)),
    of(Popfloat, "gf16 Laplace", "CastToGfloat16SrSupervisor<half, half, false, LAPLACE>",
        |case, size| casts::noisy::<f16>(case, size, casts::laplace)),
    // This and the truncated logistic give truncated normal noise: see `sr-truncated` in docs/poplibs.md.
    of(Popfloat, "gf16 truncated Laplace", "CastToGfloat16SrSupervisor<half, half, false, TRUNCATED_LAPLACE>",
        |case, size| casts::noisy::<f16>(case, size, casts::truncated_normal)),
    of(Popfloat, "gf16 truncated logit-normal", "CastToGfloat16SrSupervisor<half, half, false, TRUNCATED_LOGIT_NORMAL>",
        |case, size| casts::noisy::<f16>(case, size, casts::truncated_logit_normal)),
    of(Popfloat, "gf32 nearest", "CastToGfloat32Supervisor<float, float, false, RN>", casts::nearest::<f32>),
    of(Popfloat, "gf32 stochastic", "CastToGfloat32Supervisor<float, float, false, SR>",
        |case, size| casts::noisy::<f32>(case, size, fastrand::Rng::f32)),
    of(Popfloat, "gf32 truncated normal", "CastToGfloat32SrSupervisor<float, float, false, TRUNCATED_NORMAL>",
        |case, size| casts::noisy::<f32>(case, size, casts::truncated_normal)),
    of(Popfloat, "gf32 logistic", "CastToGfloat32SrSupervisor<float, float, false, LOGISTIC>",
        |case, size| casts::noisy::<f32>(case, size, casts::logistic)),
    of(Popfloat, "gf32 truncated logistic", "CastToGfloat32SrSupervisor<float, float, false, TRUNCATED_LOGISTIC>",
        |case, size| casts::noisy::<f32>(case, size, casts::truncated_normal)),
    of(Popfloat, "gf32 logit-normal", "CastToGfloat32SrSupervisor<float, float, false, LOGIT_NORMAL>",
        |case, size| casts::noisy::<f32>(case, size, casts::logit_normal)),
    of(Popfloat, "pack half to gf8", "CastHalfToGf8Supervisor<MIN_NORM_ALIGN_GF8>",
        |case, size| casts::pack::<f16, _, 4, 3>(case, size, |code| code as u8)),
    of(Popfloat, "pack float to gf16", "CastFloatToGf16Supervisor<ENABLE_DENORM_GF16>",
        |case, size| casts::pack::<f32, _, 6, 9>(case, size, |code| code as u16)),
    of(Popfloat, "unpack gf16 to float", "CastGf16ToFloatSupervisor<ENABLE_DENORM_GF16>", casts::unpack::<6, 9>),

    of(Popops, "sum columns float", "Reduce<ReduceAdd, float, float, false, DEFAULT>", reductions::sum_columns),
    of(Popops, "max columns half", "Reduce<ReduceMax, half, half, false, STRIDED_REDUCE>", reductions::max_columns),
    of(Popops, "sum squares of rows half", "ContinuousReduce<ReduceSquareAdd, half, float, false>", reductions::squares_of_rows),
    of(Popops, "sum all float", "Reduce<ReduceAdd, float, float, false, SCALAR_OUTPUT_SINGLE_INPUT>", reductions::sum_all),
    of(Popnn, "argmin half", "ReduceMinClassGather<half, int>", reductions::argmin),
    of(Popops, "find NaN half", "HasNaNOrInf1D<half, false>", reductions::find_nan),
    of(Popops, "histogram 2D half", "Histogram2D<half, false>", reductions::histogram),

    of(Popops, "tanh float", "UnaryOp1D<TANH, float>",
        |case, size| elementwise::map(case, size, ["in", "out"], Within(f32::CLOSE), f32::tanh)),
    of(Popops, "sigmoid half", "UnaryOp1D<SIGMOID, half>",
        |case, size| elementwise::map(case, size, ["in", "out"], Within(f16::CLOSE), elementwise::sigmoid::<f16>)),
    of(Popnn, "GELU float", "NonLinearity1DInPlace<float, GELU>",
        |case, size| elementwise::map(case, size, ["data"; 2], Within(f32::CLOSE), elementwise::gelu::<f32>)),
    of(Popnn, "GELU 2D half", "NonLinearity2DInPlace<half, GELU>",
        |case, size| elementwise::map(case, size, ["data"; 2], Within(f16::CLOSE), elementwise::gelu::<f16>)),
    of(Popnn, "swish 2D half", "NonLinearity2D<half, SWISH>",
        |case, size| elementwise::map(case, size, ["data", "out"], Within(f16::CLOSE), elementwise::swish::<f16>)),

    of(Poprand, "random uniform float", "Uniform<float>", random::uniform),
    of(Poprand, "random normal half", "Normal<half>", random::normal),
    of(Poprand, "random truncated float", "TruncatedNormal<float>", random::truncated_normal),
    of(Poprand, "dropout half", "Dropout<half>", random::dropout),

    of(Popops, "dynamic slice float", "DynamicSlice1D<float>", moves::dynamic_slice),
    of(Popops, "gather rows half", "MultiSlice<half>", moves::gather_rows),
    of(Popsparse, "gather elements float", "SparseGatherElementWise<float>", moves::gather_elements),
    of(Popsparse, "block transpose half", "BlockTransposeGradW<half>", moves::transpose),

    of(Popnn, "max pooling half", "MaxPooling<half>", layers::max_pooling),
    of(Popnn, "sum pooling float", "SumPooling<float>", layers::sum_pooling),
    of(Poplin, "AMP 1x1 half", "ConvPartial1x1Out<half, half, true, false, 16, 4, false>", layers::one_by_one::<f16>),
    of(Poplin, "AMP 1x1 float", "ConvPartial1x1Out<float, float, true, false, 16, 2, false>", layers::one_by_one::<f32>),
    of(Poplin, "AMP 3x3 half", "ConvPartialnx1<half, float, true, false, 8, 4, false>", layers::three_by_three),
    of(Poplin, "SLIC 3x4 half", "ConvPartial1xNSLIC<half, float, 1, true, 4, 2, 4, false>", layers::slic),
    of(Popsparse, "sparse elements float", "SparseDenseMatMulElementWise<float, float>", layers::sparse_elements),
    of(Popsparse, "sparse blocks half", "SparseDenseMatMulBlock<half, half, 16, 16>", layers::sparse_blocks),

    own("scalar CRC-32", "Crc32", scalar::crc32),
    own("scalar filter", "KeepAbove", scalar::keep_above),
    own("scalar hash call", "HashKeys", scalar::hash_keys),
    own("scalar binary search", "LowerBound", scalar::lower_bound),
];
