//! Shapes and seeded data that the families share.

use super::placement::Placement;
use crate::harness::{AWKWARD, ByClass, Case, Run, round};
use ipujit::ElementType;
use ipujit::array::Shape;
use ipujit::vertex::Storage;

/// The most elements that a `SHORT_SPAN` holds, rounded down to whole vectors.
const LONG_ROW: usize = 2040;

/// The row lengths of one launch, and where its buffers lie.
#[derive(Clone, Debug)]
pub struct Extent {
    pub rows: Vec<usize>,
    pub placement: Placement,
    pub large: bool,
}

impl Extent {
    /// Awkward lengths in both placements: together if the class has rows, and else one at a time.
    /// If `large` is not 0, a launch of about that many elements follows.
    pub fn all<'a>(case: &'a Case, large: usize) -> impl Iterator<Item = Extent> + use<'a> {
        let fields = case.classed().class().expect("it has been given one").fields();
        let has_rows = fields
            .iter()
            .any(|field| matches!(field.storage, Storage::Rows { .. } | Storage::List(_)));
        let shapes = match has_rows {
            true => vec![vec![1], vec![6], AWKWARD.into(), (1..=40).rev().collect()],
            false => AWKWARD.into_iter().chain([6, 48, 122]).map(|length| vec![length]).collect(),
        };
        let small = shapes.into_iter().flat_map(|rows| {
            Placement::BOTH.map(|placement| Extent { rows: rows.clone(), placement, large: false })
        });
        // Short vectors may end before they reach an aligned address.
        let short = [1, 2, 3, 7].into_iter().flat_map(|length| {
            [1, 2, 3].map(|skew| Extent {
                rows: vec![length],
                placement: Placement::Skewed(skew),
                large: false,
            })
        });
        let rows = if has_rows { vec![LONG_ROW; large / LONG_ROW] } else { vec![large] };
        let large =
            (large > 0).then_some(Extent { rows, placement: Placement::Bound, large: true });
        case.each(small.chain(short).chain(large))
    }

    /// A launch with no elements, for the vertices that allow it.
    pub fn empty(rows: usize) -> Extent {
        Extent { rows: vec![0; rows], placement: Placement::Bound, large: false }
    }

    pub fn len(&self) -> usize {
        self.rows.iter().sum()
    }

    pub fn shape(&self) -> Shape {
        Shape::of_rows(self.rows.iter().copied())
    }

    /// Cuts elements into these rows.
    pub fn cut(&self, elements: &[f64]) -> Vec<Vec<f64>> {
        let mut rest = elements;
        self.rows.iter().map(|&length| rest.split_off(..length).unwrap().to_vec()).collect()
    }

    pub fn run<'a>(&self, case: &Case, vertex: ByClass<'a>) -> Run<'a> {
        self.placement.run(case, vertex)
    }
}

/// `count` for the entries that have all these template arguments, and else 0.
pub fn large_for(case: &Case, arguments: &[&str], count: usize) -> usize {
    if arguments.iter().all(|argument| case.has(argument)) { count } else { 0 }
}

/// Whether the result replaces an input.
pub fn is_in_place(case: &Case) -> bool {
    case.class.to_lowercase().ends_with("inplace")
}

/// Finite numbers of all sizes, zeros of both signs among them.
pub fn wide(case: &Case, element: ElementType, count: usize) -> Vec<f64> {
    let exponents = match element {
        ElementType::F16 => -24..16,
        ElementType::F32 => -70..60,
        _ => return case.random(element, count, 0.0..65536.0),
    };
    let mut rng = case.rng();
    let draw = |_| {
        let size = match rng.u32(0..16) {
            0 => 0.0,
            1..6 => (1.0 + rng.f64()) * 2f64.powi(rng.i32(exponents.clone())),
            _ => 4.0 * rng.f64(),
        };
        round(element, if rng.bool() { size } else { -size })
    };
    (0..count).map(draw).collect()
}

/// Multiples of 1/8 from -4 to 4, whose sums are exact in any order.
pub fn eighths(case: &Case, count: usize) -> Vec<f64> {
    case.random(ElementType::I32, count, -32.0..33.0).iter().map(|whole| whole / 8.0).collect()
}

/// The distance from 1 to the next number of a floating type.
pub fn epsilon(element: ElementType) -> f64 {
    if element == ElementType::F16 { 2f64.powi(-10) } else { f32::EPSILON.into() }
}
