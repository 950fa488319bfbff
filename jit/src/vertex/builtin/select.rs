//! PopLibs' Select and Clamp vertices.

use super::Builtin;

/// Declares a one-worker vertex of elements `T`, with names for the kinds of field in this family.
macro_rules! vertex {
    ($fields:literal) => {
        concat!(
            "template <class E> using Table = Vector<Input<Vector<E, ONE_PTR>>, ONE_PTR>;
             template <class E, int align = 1> using Spans = Vector<Output<Vector<E, SPAN, align>>>;
             template <class T> struct V : Vertex {",
            $fields,
            "};"
        )
    };
}

pub(super) const FAMILY: &[Builtin] = &[
    Builtin {
        name: "popops::Select",
        description: "Take each element from in1 where in3 is true, and from in2 elsewhere",
        declaration: vertex!("Table<T> in1, in2; Table<bool> in3; Spans<T, 4> out;"),
        rules: |values| values.same_shape("in1", &["in2", "in3", "out"]),
    },
    Builtin {
        name: "popops::BroadcastSelect",
        description: "Give the number in1 where in3 is true, and the number in2 elsewhere",
        declaration: vertex!("Input<T> in1, in2; Table<bool> in3; Spans<T> out;"),
        rules: |values| values.same_shape("in3", &["out"]),
    },
    Builtin {
        name: "popops::BroadcastSelectorSelect",
        description: "Copy in1 if the one flag in3 is true, and in2 if not",
        declaration: vertex!("Table<T> in1, in2; Input<bool> in3; Spans<T> out;"),
        rules: |values| values.same_shape("in1", &["in2", "out"]),
    },
    Builtin {
        name: "popops::BroadcastSelectorSelectInPlace",
        description: "Copy in2 over in1Out unless the one flag in3 is true",
        declaration: vertex!("Vector<InOut<Vector<T>>> in1Out; Table<T> in2; Input<bool> in3;"),
        rules: |values| values.same_shape("in1Out", &["in2"]),
    },
    Builtin {
        name: "popops::Clamp",
        description: "Keep each element of in1 between its bounds in in2 and in3",
        declaration: vertex!("Table<T> in1, in2, in3; Spans<T> out;"),
        rules: |values| values.same_shape("in1", &["in2", "in3", "out"]),
    },
    Builtin {
        name: "popops::BroadcastClamp",
        description: "Keep each element of in1 between the numbers in2 and in3",
        declaration: vertex!("Table<T> in1; Input<T> in2, in3; Spans<T> out;"),
        rules: |values| values.same_shape("in1", &["out"]),
    },
];
