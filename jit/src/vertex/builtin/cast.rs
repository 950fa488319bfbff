//! PopLibs' casts to generic floating-point formats, and the vertices that prepare their parameters.

use super::Builtin;
use crate::vertex::Values;
use crate::{Array, Result};
use half::f16;
use ipujit_isa::WORKERS;

/// The length of the block that describes a format.
const PARAM_WORDS: usize = 29;

/// Declares a cast, given its template parameters and its data fields.
macro_rules! cast {
    ($parameters:literal, $data:literal) => {
        concat!(
            "template <class E> using Data = Vector<E, ONE_PTR, 8>;
             template <",
            $parameters,
            "bool nanoo, auto rounding> struct V : SupervisorVertex {
               Input<Data<int>> param;",
            $data,
            "unsigned short elementsPerWorker, lastWorkerParams;
               Data<unsigned> castParam;
             };"
        )
    };
}

const COPYING: &str = cast!("class In, class Out, ", "Input<Data<In>> in; Output<Data<Out>> out;");
const IN_PLACE: &str = cast!("class T, ", "InOut<Data<T>> inOut;");
const FLOAT_IN_PLACE: &str = cast!("", "InOut<Data<float>> inOut;");
const PARAM: &str = "struct V : Vertex { Input<Vector<int, ONE_PTR>> gfStruct; Output<Vector<int, SPAN, 8>> param; };";

pub(super) const FAMILY: &[Builtin] = &[
    Builtin {
        name: "popfloat::experimental::CastToGfloat16Supervisor",
        description: "Round to the format in param, which fits in half",
        declaration: COPYING,
        rules: |values| cast(values, Arithmetic::Half, None),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat16InPlaceSupervisor",
        description: "Round in place to the format in param, which fits in half",
        declaration: IN_PLACE,
        rules: |values| cast(values, Arithmetic::Half, None),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat16SrSupervisor",
        description: "Round with shaped noise to the format in param, which fits in half",
        declaration: COPYING,
        rules: |values| noisy_cast(values, Arithmetic::Half),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat16SrInPlaceSupervisor",
        description: "Round in place with shaped noise to the format in param, which fits in half",
        declaration: IN_PLACE,
        rules: |values| noisy_cast(values, Arithmetic::Half),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat32Supervisor",
        description: "Round to the format in param, which fits in float",
        declaration: COPYING,
        rules: |values| cast(values, Arithmetic::Float, None),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat32InPlaceSupervisor",
        description: "Round in place to the format in param, which fits in float",
        declaration: FLOAT_IN_PLACE,
        rules: |values| cast(values, Arithmetic::Float, None),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat32SrSupervisor",
        description: "Round with shaped noise to the format in param, which fits in float",
        declaration: COPYING,
        rules: |values| noisy_cast(values, Arithmetic::Float),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat32SrInPlaceSupervisor",
        description: "Round in place with shaped noise to the format in param, which fits in float",
        declaration: FLOAT_IN_PLACE,
        rules: |values| noisy_cast(values, Arithmetic::Float),
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat16Param",
        description: "Expand a format word into the param block of the Gfloat16 casts",
        declaration: PARAM,
        rules: param,
    },
    Builtin {
        name: "popfloat::experimental::CastToGfloat32Param",
        description: "Expand a format word into the param block of the Gfloat32 casts",
        declaration: PARAM,
        rules: param,
    },
    Builtin {
        name: "popfloat::experimental::PackedGfloatParams",
        description: "Pack the sizes, bias and flags of a format into one word",
        // The assembly stores straight through this pointer, though its C++ twin has a table.
        declaration: "struct V : Vertex {
            Output<Vector<int, ONE_PTR>> gfStruct;
            unsigned manBits, expBits; int expBias; unsigned enDenorm, enInf;
        };",
        rules: |values| {
            values.default_shape("gfStruct", 1.into())?;
            values.words("gfStruct", 1, "for the format word")
        },
    },
];

fn param(values: &mut Values) -> Result<()> {
    values.words("gfStruct", 1, "the format word")?;
    values.default_shape("param", PARAM_WORDS.into())?;
    values.words("param", PARAM_WORDS, "for the block that is written")
}

/// The type that a cast computes in.
#[derive(Clone, Copy)]
enum Arithmetic {
    Half,
    Float,
}

/// The noise that a cast adds. Each pair is an offset and a scale, or else a least and a most.
struct NoiseParameters {
    input: [f32; 2],
    output: [f32; 2],
    clamp: [f32; 2],
    /// A number of retries, or a probability in 65,536ths.
    count: u32,
}

impl NoiseParameters {
    /// Noise between 0 and 1 with a mean of a half, so that the rounding is unbiased.
    fn centred(density: &str) -> NoiseParameters {
        let bell = NoiseParameters {
            input: [0.0, 1.0],
            output: [0.5, 0.25],
            clamp: [-2.0, 2.0],
            count: 3,
        };
        let unit = NoiseParameters { output: [0.0, 1.0], clamp: [0.0, 1.0], count: 0, ..bell };
        match density {
            "UNIFORM" => NoiseParameters { output: [0.5, 1.0], ..unit },
            "BERNOULLI" => NoiseParameters { count: 1 << 15, ..unit },
            "LOGIT_NORMAL" => unit,
            "TRUNCATED_LOGIT_NORMAL" => NoiseParameters { output: unit.output, ..bell },
            "LOGISTIC" => NoiseParameters { input: [0.5, 1.0], ..bell },
            _ => bell,
        }
    }
}

fn noisy_cast(values: &mut Values, arithmetic: Arithmetic) -> Result<()> {
    let density = values.class().arguments().last().and_then(|last| last.rsplit("::").next());
    let noise = NoiseParameters::centred(density.unwrap_or_default());
    cast(values, arithmetic, Some(noise))
}

fn cast(values: &mut Values, arithmetic: Arithmetic, noise: Option<NoiseParameters>) -> Result<()> {
    let in_place = values.class().field("inOut").is_ok();
    let length = values.shape(if in_place { "inOut" } else { "in" })?.elements();
    if !in_place {
        values.same_shape("in", &["out"])?;
    }
    values.words("param", PARAM_WORDS, "the block that the Param vertex writes")?;

    // Workers take groups of one 64-bit vector in turn.
    let group = match arithmetic {
        Arithmetic::Half => 4,
        Arithmetic::Float => 2,
    };
    let (groups, left_over) = (length / group, length % group);
    // A length that overflows this field is refused later, as too large for a tile.
    values.default_number("elementsPerWorker", (groups / WORKERS).min(u16::MAX.into()))?;
    values.default_number("lastWorkerParams", (groups % WORKERS) | left_over << 8)?;

    // The first two words are a mask, which lets every random bit through.
    let mut words = vec![u32::MAX; 2];
    if let Some(NoiseParameters { input, output, clamp, count }) = noise {
        for pair in [input, output, clamp] {
            match arithmetic {
                Arithmetic::Half => words.push(bytemuck::cast(pair.map(f16::from_f32))),
                Arithmetic::Float => words.extend(pair.map(f32::to_bits)),
            }
        }
        words.push(count);
    }
    let needed = words.len();
    values.default_data("castParam", Array::from(words))?;
    values.words("castParam", needed, "for the noise")
}
