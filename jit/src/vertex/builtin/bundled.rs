//! The vertex classes of the bundled codelets.

use super::{gfloat, preconditions};
use crate::Result;
use crate::vertex::builtin::Builtin;
use crate::vertex::{Direction, Values};

/// What every bundled class's name starts with.
pub(super) const NAMESPACE: &str = "ipujit::";

/// Declares a vertex that all six workers run, given its template head and its fields.
macro_rules! vertex {
    ($template:literal, $($fields:literal),*) => {
        concat!(
            "template <class E> using In = Input<Vector<E, ONE_PTR, 8>>;
             template <class E> using Out = Output<Vector<E, SPAN, 8>>;",
            $template, " struct V : MultiVertex {", $($fields,)* "};"
        )
    };
}

macro_rules! gfloat_vertex {
    ($template:literal, $to:literal, $noise:literal, $last:literal) => {
        vertex!(
            $template,
            "In<From> in; Out<",
            $to,
            "> out; unsigned exponentBits, mantissaBits; int bias;",
            "bool denormals, infinities, nanOnOverflow;",
            $noise,
            "bool infOnOverflow; unsigned char nanCode;",
            $last
        )
    };
}

const CAST: Builtin = Builtin {
    name: "ipujit::CastToGfloat16",
    description: "Round to a format: to nearest-even (RN), toward zero (RZ), ties away (RA), up (RU) or down (RD)",
    declaration: gfloat_vertex!("template <class From, class To, auto rounding>", "To", "", ""),
    rules: gfloat::cast,
};
const STOCHASTIC_CAST: Builtin = Builtin {
    name: "ipujit::CastToGfloat16Sr",
    description: "Round to a format stochastically, with uniform noise",
    declaration: gfloat_vertex!(
        "template <class From, class To>",
        "To",
        "unsigned randomBits;",
        "bool unbiased;"
    ),
    rules: gfloat::stochastic_cast,
};
const CAST_WITH_NOISE: Builtin = Builtin {
    name: "ipujit::CastToGfloat16WithNoise",
    description: "Round to a format stochastically, with the noise that is given",
    declaration: gfloat_vertex!(
        "template <class From, class To>",
        "To",
        "unsigned randomBits; In<unsigned> noise;",
        "bool unbiased;"
    ),
    rules: gfloat::stochastic_cast,
};
const EXTREME: &str = vertex!("template <class T>", "In<T> a, b; Out<T> out;");
const ROUNDING: &str = vertex!("", "In<unsigned> n, q; Out<unsigned> out;");

pub(super) const FAMILY: &[Builtin] = &[
    CAST,
    STOCHASTIC_CAST,
    CAST_WITH_NOISE,
    Builtin { name: "ipujit::CastToGfloat32", ..CAST },
    Builtin { name: "ipujit::CastToGfloat32Sr", ..STOCHASTIC_CAST },
    Builtin { name: "ipujit::CastToGfloat32WithNoise", ..CAST_WITH_NOISE },
    // A cast to floats in two steps, the second of which needs no tile.
    Builtin {
        name: "ipujit::SharedNoise",
        description: "Draw the noise that CastToGfloat32Sr would",
        declaration: vertex!("", "Out<unsigned> out;"),
        rules: |_| Ok(()),
    },
    Builtin { name: "ipujit::CastToGfloat32WithSharedNoise", ..CAST_WITH_NOISE },
    Builtin {
        name: "ipujit::EncodeGfloat",
        description: "Round to a format, to nearest-even, and give the codes",
        declaration: gfloat_vertex!("template <class From, class To>", "To", "", ""),
        rules: gfloat::encode,
    },
    Builtin {
        name: "ipujit::DecodeGfloat",
        description: "Give the value of each code of a format",
        declaration: gfloat_vertex!("template <class From>", "float", "", ""),
        rules: gfloat::decode,
    },
    Builtin {
        name: "ipujit::Noise",
        description: "Draw fractions of 2^32 from an interval of a distribution's quantiles",
        declaration: vertex!(
            "template <auto density>",
            "Out<unsigned> out; float quantileStart, quantileWidth, offset, scale, lowest, highest;"
        ),
        rules: noise,
    },
    Builtin {
        name: "ipujit::BernoulliNoise",
        description: "Draw 0 with the given probability, and else 2^32 - 1",
        declaration: vertex!("", "Out<unsigned> out; float probability;"),
        rules: |values| values.default_number("probability", 0.5),
    },
    Builtin {
        name: "ipujit::HalfToFloat",
        description: "Convert half to float, as IEEE 754 does",
        declaration: vertex!("", "In<half> in; Out<float> out;"),
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::FloatToHalf",
        description: "Convert float to half, as IEEE 754 does in the named rounding mode",
        declaration: vertex!("template <auto rounding>", "In<float> in; Out<half> out;"),
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::Select",
        description: "Take each element from in1 where in3 is true, and from in2 elsewhere",
        declaration:
            "template <class E> using Table = Vector<Input<Vector<E, ONE_PTR, 4>>, ONE_PTR>;
            template <class T> struct V : Vertex {
              Table<T> in1, in2; Table<bool> in3; Vector<Output<Vector<T, SPAN, 4>>> out;
            };",
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::Bitselect",
        description: "Take each bit from b where that bit of c is set, and from a elsewhere",
        declaration: vertex!("template <class T>", "In<T> a, b, c; Out<T> out;"),
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::Min",
        description: "Give b where b < a, and a elsewhere",
        declaration: EXTREME,
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::Max",
        description: "Give a where b < a, and b elsewhere",
        declaration: EXTREME,
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::Doz",
        description: "Difference or zero: give a - b where b < a, and 0 elsewhere",
        declaration: vertex!("", "In<unsigned> a, b; Out<unsigned> out;"),
        rules: one_shape,
    },
    Builtin {
        name: "ipujit::DivideRoundUp",
        description: "Divide n by q, rounding up",
        declaration: ROUNDING,
        rules: preconditions::divisor_is_not_zero,
    },
    Builtin {
        name: "ipujit::RoundUp",
        description: "Round n up to a multiple of q",
        declaration: ROUNDING,
        rules: preconditions::divisor_is_not_zero,
    },
    Builtin {
        name: "ipujit::RoundDownPo2",
        description: "Round n down to a multiple of q, which is a power of two",
        declaration: ROUNDING,
        rules: preconditions::divisor_is_power_of_two,
    },
    Builtin {
        name: "ipujit::RoundUpPo2",
        description: "Round n up to a multiple of q, which is a power of two",
        declaration: ROUNDING,
        rules: preconditions::divisor_is_power_of_two,
    },
    Builtin {
        name: "ipujit::SubtractModulo",
        description: "Give a - b modulo m, where both are less than m",
        declaration: vertex!("", "In<unsigned> a, b, m; Out<unsigned> out;"),
        rules: preconditions::operands_are_below_modulus,
    },
    Builtin {
        name: "ipujit::NonsignMask",
        description: "Apply the non-sign mask, 0x7FFFFFFF, to the bits of each float",
        declaration: vertex!("", "In<float> in; Out<float> out;"),
        rules: one_shape,
    },
];

/// Demands that every array has the shape of the first.
pub(super) fn one_shape(values: &mut Values) -> Result<()> {
    let arrays = values.class().fields().iter().filter(|field| field.direction != Direction::State);
    let names: Vec<String> = arrays.map(|field| field.name.clone()).collect();
    names[1..].iter().try_for_each(|other| values.same_shape(&names[0], &[other]))
}

/// By default the whole distribution is drawn from, and limited to one step.
fn noise(values: &mut Values) -> Result<()> {
    let defaults = [("quantileStart", 0), ("quantileWidth", 1), ("lowest", 0), ("highest", 1)];
    defaults.into_iter().try_for_each(|(field, number)| values.default_number(field, number))
}
