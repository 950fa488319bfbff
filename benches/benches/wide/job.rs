//! A launch that has been checked, with a native loop that does the same.

use crate::timing::Subject;
use bytemuck::Pod;
use ipujit::Array;
use ipujit::array::Element;
use ipujit_benches::native::Aligned;
use ipujit_poplibs::{Case, Run, Tolerance, values};
use std::hint::black_box;

/// What the buffers of a large launch take together, of a tile's 624 KiB.
const LARGE_BYTES: usize = 288 << 10;
/// The length of each row of a large vector of vectors.
pub const ROW: usize = 1024;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Size {
    Small,
    Large,
}

impl Size {
    pub const BOTH: [Size; 2] = [Size::Small, Size::Large];

    pub fn pick<T>(self, small: T, large: T) -> T {
        if self == Size::Small { small } else { large }
    }

    /// How many elements to take, if each needs this many bytes. Many vertices count in 16 bits.
    pub fn elements(self, bytes: usize) -> usize {
        self.pick(64, (LARGE_BYTES / bytes).min(u16::MAX.into()) / ROW * ROW)
    }
}

/// How a native loop's results must match the tile's.
pub enum Agreement {
    Exact,
    /// Within this much of each, times one more than its magnitude.
    Within(f64),
    /// In the mean and the spread of how far outwards each is from one of these.
    Scatter(Vec<f64>),
}

impl Agreement {
    fn fault(&self, native: &[f64], tile: &[f64]) -> Option<String> {
        let tolerance = match *self {
            Agreement::Exact => Tolerance::Equal,
            Agreement::Within(bound) => Tolerance::Within { absolute: bound, relative: bound },
            Agreement::Scatter(ref centres) => {
                let [ours, theirs] = [native, tile].map(|results| moments(results, centres));
                let bound = 8.0 * theirs[1] / (tile.len() as f64).sqrt();
                let agrees = ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= bound);
                return (!agrees).then(|| format!("the mean and RMS {ours:?}, not {theirs:?}"));
            }
        };
        let wrong = (0..tile.len()).find(|&at| !tolerance.admits(native[at], tile[at]))?;
        Some(format!("{} at {wrong}, not {}", native[wrong], tile[wrong]))
    }
}

/// The mean and the root mean square of the distances outwards from the centres.
fn moments(results: &[f64], centres: &[f64]) -> [f64; 2] {
    let distances = results.iter().zip(centres).map(|(x, centre)| (x - centre) * centre.signum());
    let mean = |power| distances.clone().map(|x| x.powi(power)).sum::<f64>() / results.len() as f64;
    [mean(1), mean(2).sqrt()]
}

/// The type that a native loop computes a result in.
pub trait Plain: Element + Pod {}

impl<T: Element + Pod> Plain for T {}

/// The elements that a field had at the launch.
pub fn initial<T: Pod>(run: &Run, field: &str) -> Aligned<T> {
    Aligned::from_bytes(run.initial(field).bytes())
}

struct Native<T, F> {
    /// What the result must start as, unless it is only written.
    start: Option<Aligned<T>>,
    result: Aligned<T>,
    compute: F,
}

impl<T: Pod, F: FnMut(&mut [T])> Subject for Native<T, F> {
    fn restore(&mut self) {
        self.start.iter().for_each(|start| self.result.copy_from_slice(start));
    }

    fn run(&mut self) {
        (self.compute)(black_box(&mut *self.result));
    }
}

pub struct Job<'a> {
    pub run: Run<'a>,
    /// The elements of the result, or of the input if the job reduces it.
    pub elements: usize,
    pub native: Box<dyn Subject>,
}

impl<'a> Job<'a> {
    /// Demands that `compute` makes of a field's first contents what the launch did.
    pub fn new<T: Plain>(
        case: &Case,
        run: Run<'a>,
        field: &str,
        agreement: Agreement,
        compute: impl FnMut(&mut [T]) + 'static,
    ) -> Job<'a> {
        let result = initial(&run, field);
        let start = run.in_out().next().map(|_| result.clone());
        let mut native = Native { start, result, compute };
        native.run();
        let tile = values(&case.succeed(run.array(field).reinterpret(T::TYPE)));
        if let Some(fault) = agreement.fault(&values(&Array::from(&*native.result)), &tile) {
            case.fail(format!("in {} results, the native loop gives {fault}", tile.len()));
        }
        Job { run, elements: tile.len(), native: Box::new(native) }
    }

    /// Counts the elements that it reduces, and not its results.
    pub fn reducing(self, elements: usize) -> Job<'a> {
        Job { elements, ..self }
    }
}
