//! The kernels that the compiler is tuned on.

use crate::job::{Job, Size};
use crate::jobs::casts::{self, bell, logit};
use crate::jobs::own::{self, product, rows, scalar};
use crate::jobs::{elementwise, layers, moves, random, reductions};
use ipujit::array::f16;
use ipujit::machine::FpControl;
use ipujit_benches::native::casts::{Codes, pack_halves};
use ipujit_benches::native::random::{CoarseUniform, Laplace, Logistic, Normal, Uniform};
use ipujit_benches::native::{Real, elementwise as native};
use ipujit_poplibs::Library::{self, Popfloat, Poplin, Popnn, Popops, Poprand, Popsparse};
use ipujit_poplibs::gfloat::format::{E4M3, Format};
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
            None => (&*own::MODULE, Classes::Declared(own::CLASSES)),
        };
        let entry = module.entry(self.entry).unwrap_or_else(|error| panic!("{error}"));
        Some(Case::new(classes, entry, true))
    }

    /// Sets it up, and checks the engines and the native loop against each other.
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
        |case, size| elementwise::map(case, size, "in", 0.0, native::relu)),
    of(Popops, "signum 2D half", "UnaryOp2D<SIGNUM, half>",
        |case, size| elementwise::map(case, size, "in", 0.0, native::signum)),
    of(Popops, "add float", "BinaryOp1D<ADD, float>",
        |case, size| elementwise::binary(case, size, native::add)),
    of(Popops, "multiply 2D half", "BinaryOp2D<MULTIPLY, half>",
        |case, size| elementwise::binary(case, size, native::multiply)),
    of(Popops, "subtract in place half", "BinaryOp1DInPlace<SUBTRACT, half>", elementwise::subtract_in_place),
    of(Popops, "add bias half", "BroadcastVectorInner1D<ADD, half>", elementwise::add_bias),
    of(Popops, "divide by vector float", "BroadcastVectorInner1DInPlace<DIVIDE, float>", elementwise::divide_rows),
    of(Popops, "scaled add half", "ScaledAddSupervisor<half, half, half, true>", elementwise::scaled_add::<f16>),
    of(Popops, "scaled add 2D float", "ScaledAdd2D<float, float, float, true>", elementwise::scaled_add::<f32>),
    of(Popops, "clamp float", "Clamp<float>", elementwise::clamp),
    of(Popops, "select int", "Select<int>", moves::select::<i32>),
    of(Popops, "select half", "Select<half>", moves::select::<f16>),
    of(Popops, "select bool", "Select<bool>", moves::select::<u8>),
    of(Popops, "select constants half", "BroadcastSelect<half>", moves::select_constants),

    of(Popfloat, "gf16 nearest half", "CastToGfloat16Supervisor<half, half, false, RN>", casts::nearest::<f16, f16>),
    of(Popfloat, "gf16 nearest float", "CastToGfloat16Supervisor<float, half, false, RN>", casts::nearest::<f32, f16>),
    of(Popfloat, "gf16 stochastic half", "CastToGfloat16Supervisor<half, half, false, SR>",
        |case, size| casts::noisy::<f16>(case, size, CoarseUniform)),
    of(Popfloat, "gf16 uniform", "CastToGfloat16SrSupervisor<half, half, false, UNIFORM>",
        |case, size| casts::noisy::<f16>(case, size, CoarseUniform)),
    of(Popfloat, "gf16 normal", "CastToGfloat16SrSupervisor<half, half, false, NORMAL>",
        |case, size| casts::noisy::<f16>(case, size, bell(Normal))),
    of(Popfloat, "gf16 Bernoulli", "CastToGfloat16SrSupervisor<half, half, false, BERNOULLI>",
        |case, size| casts::noisy::<f16>(case, size, casts::BERNOULLI)),
    of(Popfloat, "gf16 Laplace", "CastToGfloat16SrSupervisor<half, half, false, LAPLACE>",
        |case, size| casts::noisy::<f16>(case, size, bell(Laplace))),
    // This and the truncated logistic give truncated normal noise: see `sr-truncated` in docs/poplibs.md.
    of(Popfloat, "gf16 truncated Laplace", "CastToGfloat16SrSupervisor<half, half, false, TRUNCATED_LAPLACE>",
        |case, size| casts::noisy::<f16>(case, size, casts::truncated_normal())),
    of(Popfloat, "gf16 truncated logit-normal", "CastToGfloat16SrSupervisor<half, half, false, TRUNCATED_LOGIT_NORMAL>",
        |case, size| casts::noisy::<f16>(case, size, casts::truncated_logit_normal())),
    of(Popfloat, "gf32 nearest", "CastToGfloat32Supervisor<float, float, false, RN>", casts::nearest::<f32, f32>),
    of(Popfloat, "gf32 stochastic", "CastToGfloat32Supervisor<float, float, false, SR>",
        |case, size| casts::noisy::<f32>(case, size, Uniform)),
    of(Popfloat, "gf32 truncated normal", "CastToGfloat32SrSupervisor<float, float, false, TRUNCATED_NORMAL>",
        |case, size| casts::noisy::<f32>(case, size, casts::truncated_normal())),
    of(Popfloat, "gf32 logistic", "CastToGfloat32SrSupervisor<float, float, false, LOGISTIC>",
        |case, size| casts::noisy::<f32>(case, size, bell(Logistic))),
    of(Popfloat, "gf32 truncated logistic", "CastToGfloat32SrSupervisor<float, float, false, TRUNCATED_LOGISTIC>",
        |case, size| casts::noisy::<f32>(case, size, casts::truncated_normal())),
    of(Popfloat, "gf32 logit-normal", "CastToGfloat32SrSupervisor<float, float, false, LOGIT_NORMAL>",
        |case, size| casts::noisy::<f32>(case, size, logit(Normal))),
    of(Popfloat, "pack half to gf8", "CastHalfToGf8Supervisor<MIN_NORM_ALIGN_GF8>",
        |case, size| casts::convert(case, size, E4M3, pack_halves)),
    of(Popfloat, "pack float to gf16", "CastFloatToGf16Supervisor<ENABLE_DENORM_GF16>",
        |case, size| casts::convert(case, size, Format::ieee(6, 9), Codes::<6, 9>::pack)),
    of(Popfloat, "unpack gf16 to float", "CastGf16ToFloatSupervisor<ENABLE_DENORM_GF16>",
        |case, size| casts::convert(case, size, Format::ieee(6, 9), Codes::<6, 9>::unpack)),

    of(Popops, "sum columns float", "Reduce<ReduceAdd, float, float, false, DEFAULT>", reductions::sum_columns),
    of(Popops, "max columns half", "Reduce<ReduceMax, half, half, false, STRIDED_REDUCE>", reductions::max_columns),
    of(Popops, "sum squares of rows half", "ContinuousReduce<ReduceSquareAdd, half, float, false>", reductions::squares_of_rows),
    of(Popops, "sum all float", "Reduce<ReduceAdd, float, float, false, SCALAR_OUTPUT_SINGLE_INPUT>", reductions::sum_all),
    of(Popnn, "argmin half", "ReduceMinClassGather<half, int>", reductions::argmin),
    of(Popops, "find NaN half", "HasNaNOrInf1D<half, false>", reductions::find_nan),
    of(Popops, "histogram 2D half", "Histogram2D<half, false>", reductions::histogram),

    of(Popops, "tanh float", "UnaryOp1D<TANH, float>",
        |case, size| elementwise::map(case, size, "in", f32::CLOSE, native::tanh)),
    of(Popops, "sigmoid half", "UnaryOp1D<SIGMOID, half>",
        |case, size| elementwise::map(case, size, "in", f16::CLOSE, native::sigmoid)),
    of(Popnn, "GELU float", "NonLinearity1DInPlace<float, GELU>",
        |case, size| elementwise::in_place(case, size, "data", native::gelu::<f32>)),
    of(Popnn, "GELU 2D half", "NonLinearity2DInPlace<half, GELU>",
        |case, size| elementwise::in_place(case, size, "data", native::gelu::<f16>)),
    of(Popnn, "swish 2D half", "NonLinearity2D<half, SWISH>",
        |case, size| elementwise::map(case, size, "data", f16::CLOSE, native::swish)),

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
    of(Poplin, "AMP 1x1 half", "ConvPartial1x1Out<half, half, true, false, 16, 4, false>", layers::one_by_one::<f16, 16>),
    of(Poplin, "AMP 1x1 float", "ConvPartial1x1Out<float, float, true, false, 16, 2, false>", layers::one_by_one::<f32, 8>),
    of(Poplin, "AMP 3x3 half", "ConvPartialnx1<half, float, true, false, 8, 4, false>", layers::three_by_three),
    of(Poplin, "SLIC 3x4 half", "ConvPartial1xNSLIC<half, float, 1, true, 4, 2, 4, false>", layers::slic),
    of(Popsparse, "sparse elements float", "SparseDenseMatMulElementWise<float, float>", layers::sparse_elements::<24>),
    of(Popsparse, "sparse blocks half", "SparseDenseMatMulBlock<half, half, 16, 16>", layers::sparse_blocks::<f16>),

    own("tiled product half", "ProductHalf",
        |case, size| product::tiled::<f16, 16>(case, size, FpControl::default())),
    own("tiled product half, stochastic", "ProductHalf",
        |case, size| product::tiled::<f16, 16>(case, size, FpControl::STOCHASTIC_ROUNDING)),
    own("tiled product float", "ProductFloat",
        |case, size| product::tiled::<f32, 8>(case, size, FpControl::default())),
    own("tiled product float, stochastic", "ProductFloat",
        |case, size| product::tiled::<f32, 8>(case, size, FpControl::STOCHASTIC_ROUNDING)),
    own("softmax of 64 halves", "SoftmaxHalf", rows::softmax::<f16, 64>),
    own("softmax of 16 floats", "SoftmaxFloat", rows::softmax::<f32, 16>),
    own("attention merge float", "MergeAttention", rows::merge_attention),
    own("layer norm half", "LayerNorm", rows::layer_norm),
    own("join panels half", "JoinPanels", rows::join_panels),
    own("sum of five arrays float", "SumArrays", rows::sum_arrays),

    own("scalar CRC-32", "Crc32", scalar::crc32),
    own("scalar filter", "KeepAbove", scalar::keep_above),
    own("scalar hash call", "HashKeys", scalar::hash_keys),
    own("scalar binary search", "LowerBound", scalar::lower_bound),
    own("scalar alignment", "LocalAlignment", scalar::local_alignment),
    own("scalar sampling", "SampleDistinct", scalar::sample_distinct),
    own("scalar stack variables", "Smooth", scalar::smooth),
];
