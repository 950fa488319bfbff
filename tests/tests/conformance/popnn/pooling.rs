//! Pooling over a window that slides along rows, and the gradient of its maximum.

use crate::harness::Library::Popnn;
use crate::harness::Tolerance::Equal;
use crate::harness::{Case, Family};
use ipujit::ElementType::I32;
use ipujit_poplibs::pooling::Field;

const SUM_SCALE: f64 = 0.25;

pub fn families() -> Vec<Family> {
    vec![Family::new(Popnn, "pooling", &["MaxPooling", "MaxPoolingGrad", "SumPooling"], |case| {
        let small = [
            (1, 1, 1, 1, 1, 1),
            (1, 1, 6, 4, 2, 2),
            (2, 3, 7, 5, 3, 2),
            (3, 2, 13, 2, 3, 1),
            (1, 5, 2, 9, 2, 3),
        ];
        let all = small.into_iter().chain([(2, 2, 24, 40, 3, 2)]);
        for field in case.each(all.map(|(groups, vectors, rows, width, window, stride)| Field {
            groups,
            vectors,
            rows,
            width,
            window,
            stride,
        })) {
            pool(case, field);
        }
    })]
}

fn pool(case: &Case, field: Field) {
    let Field { groups, vectors, rows, width, window, stride } = field;
    let channels = vectors * 8 / case.element(0).size();
    let wide = field.wide();
    // Small whole numbers tie often, and their sums are exact in any order.
    let random = |columns: usize| case.random(I32, groups * rows * columns * channels, -9.0..9.0);
    let (data, above) = (random(wide), random(width));
    let covered = |pooled: usize| {
        let (place, channel) = (pooled / channels, pooled % channels);
        let first = place / width * wide + place % width * stride;
        (first..first + window).map(move |place| place * channels + channel)
    };
    let fold = |start: f64, add: fn(f64, f64) -> f64| -> Vec<f64> {
        (0..above.len())
            .map(|pooled| covered(pooled).map(|index| data[index]).fold(start, add))
            .collect()
    };
    let maxima = fold(f64::MIN, f64::max);

    let is_gradient = case.class.ends_with("Grad");
    let (vertex, expected) = if is_gradient {
        let mut below = vec![0.0; data.len()];
        for (pooled, maximum) in maxima.iter().enumerate() {
            covered(pooled)
                .filter(|&index| data[index] == *maximum)
                .for_each(|index| below[index] += above[pooled]);
        }
        (
            case.vertex()
                .input("in", &above)
                .input("fwdActsIn", &data)
                .input("fwdActsOut", &maxima),
            below,
        )
    } else if case.class == "SumPooling" {
        (
            case.vertex().input("in", &data).set("scale", SUM_SCALE),
            fold(0.0, |sum, x| sum + x * SUM_SCALE),
        )
    } else {
        (case.vertex().input("in", &data), maxima)
    };

    field.describe(vertex, channels, is_gradient).run().expect("out", &expected, Equal);
}
