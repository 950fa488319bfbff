//! Rounds of vertices whose outputs are sums of products, and whose state is laid out by hand.
//!
//! Even rounds use small whole numbers, whose sums are exact in any order and must match exactly.
//! Odd rounds use fractions, and allow eight roundings of the sum of the terms' magnitudes.

use crate::{ByHand, Case, State, array};
use ipujit::ElementType;
use ipujit::array::f16;
use ipujit::machine::VertexKind;
use ipujit::memory_map::{BANK, INTERLEAVED};

const ROUNDS: usize = 24;

/// How many elements of a type fill 64 bits.
pub fn per_pair(element: ElementType) -> usize {
    8 / element.size()
}

/// An exact sum, and the sum of its terms' magnitudes.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    value: f64,
    size: f64,
}

impl Sum {
    pub fn of(terms: impl IntoIterator<Item = f64>) -> Sum {
        let mut sum = Sum::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }

    pub fn add(&mut self, term: f64) {
        self.value += term;
        self.size += term.abs();
    }
}

pub struct Buffer {
    pub address: u32,
    pub values: Vec<f64>,
}

impl State {
    /// Adds integer members of this many bytes each.
    pub fn add(mut self, bytes: usize, values: &[impl Copy + TryInto<i64>]) -> State {
        self.0.resize(self.0.len().next_multiple_of(bytes), 0);
        for &value in values {
            let value: i64 = value.try_into().ok().expect("a member fits 64 bits");
            self.0.extend(&value.to_le_bytes()[..bytes]);
        }
        self
    }
}

/// Kinds of buffer that the classes' constraints keep in different banks.
#[derive(Clone, Copy)]
pub enum Zone {
    Inputs,
    Weights,
    Outputs,
    Others,
}

/// The banks at which the zones start and end. Tables and the state come before them all.
const ZONE_BANKS: [u32; 5] = [2, 10, 14, 22, 26];

/// Kernels read a little before their buffers.
fn zone_start(bank: u32) -> u32 {
    INTERLEAVED + bank * BANK + 0x400
}

/// One launch in the making. All its buffers are in interleaved memory.
pub struct Rig<'a> {
    pub case: &'a Case<'a>,
    pub rng: fastrand::Rng,
    pub hand: ByHand<'a>,
    /// The next address in each [`Zone`].
    zones: [u32; 4],
    /// The values of the inputs in each [`Zone`], one after another.
    operands: [Vec<f64>; 4],
    exact: bool,
    /// The relative spacing of the coarsest type in use.
    epsilon: f64,
    expected: Vec<Sum>,
}

/// A case that runs rounds of what `prepare` lays out.
pub fn rounds(kind: VertexKind, prepare: fn(&mut Rig) -> State) -> impl Fn(&Case) + Send + Sync {
    move |case| {
        for round in case.each(0..ROUNDS) {
            let mut rig = Rig::new(case, kind, round.is_multiple_of(2));
            let state = prepare(&mut rig);
            rig.run(state);
        }
    }
}

impl<'a> Rig<'a> {
    pub fn new(case: &'a Case, kind: VertexKind, exact: bool) -> Rig<'a> {
        let mut hand = case.by_hand(kind);
        hand.skip_to(zone_start(0));
        Rig {
            case,
            rng: case.rng(),
            hand,
            zones: std::array::from_fn(|zone| zone_start(ZONE_BANKS[zone])),
            operands: Default::default(),
            exact,
            epsilon: f32::EPSILON.into(),
            expected: Vec::new(),
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A table of integers of this many bytes each.
    pub fn list(&mut self, bytes: usize, values: &[impl Copy + TryInto<i64>]) -> u32 {
        self.hand.bytes(&State::new().add(bytes, values).0)
    }

    /// A table of 16-bit offsets. Zeros end it, since kernels load by the offsets that they over-read.
    pub fn offsets(&mut self, values: &[usize]) -> u32 {
        self.list(2, &[values, &[0; 8]].concat())
    }

    /// The two words of a `VectorList` in the `DELTANELEMENTS` layout.
    pub fn vector_list(&mut self, bytes: usize, rows: &[Vec<i64>]) -> [u32; 2] {
        let (mut offset, mut entries) = (0, Vec::new());
        for row in rows {
            entries.push(offset | row.len() << (21 - bytes.ilog2()));
            offset += row.len();
        }
        let count = rows.len() as u32;
        [self.list(bytes, &rows.concat()) | count >> 8 << 24, self.list(4, &entries) | count << 24]
    }

    fn uses(&mut self, element: ElementType) {
        if element == ElementType::F16 {
            self.epsilon = f16::EPSILON.into();
        }
    }

    pub fn values(&mut self, element: ElementType, count: usize) -> Vec<f64> {
        self.uses(element);
        match self.exact {
            true => self.case.random(ElementType::I32, count, -3.0..4.0),
            false => self.case.random(element, count, -0.4..0.6),
        }
    }

    pub fn place(&mut self, zone: Zone, place: impl FnOnce(&mut ByHand) -> u32) -> u32 {
        let (next, end) = (&mut self.zones[zone as usize], ZONE_BANKS[zone as usize + 1]);
        let address = self.hand.at(next, place);
        assert!(*next <= INTERLEAVED + end * BANK, "the zone is full");
        address
    }

    pub fn input(&mut self, element: ElementType, count: usize) -> Buffer {
        self.input_in(Zone::Inputs, element, count)
    }

    pub fn input_in(&mut self, zone: Zone, element: ElementType, count: usize) -> Buffer {
        let values = self.values(element, count);
        self.operands[zone as usize].extend(&values);
        Buffer { address: self.place(zone, |hand| hand.input(array(element, &values))), values }
    }

    /// The values of all the inputs in a zone, in the order that they were made.
    pub fn operands(&self, zone: Zone) -> &[f64] {
        &self.operands[zone as usize]
    }

    pub fn scratch(&mut self, bytes: usize) -> u32 {
        self.place(Zone::Others, |hand| hand.output("scratch", ElementType::U8, bytes))
    }

    /// A buffer that the vertex must fill with these sums.
    pub fn output(&mut self, element: ElementType, sums: Vec<Sum>) -> u32 {
        self.uses(element);
        let address = self.place(Zone::Outputs, |hand| hand.output("out", element, sums.len()));
        self.expected.extend(sums);
        address
    }

    /// A buffer to which the vertex must add these sums.
    pub fn in_out(&mut self, element: ElementType, mut sums: Vec<Sum>) -> u32 {
        let values = self.values(element, sums.len());
        sums.iter_mut().zip(&values).for_each(|(sum, &old)| sum.add(old));
        self.replacing(element, &values, sums)
    }

    /// The output of a vertex that ends an odd number of halves by copying the old value of the
    /// last one into its neighbour.
    pub fn output_with_odd_tail(&mut self, element: ElementType, mut sums: Vec<Sum>) -> u32 {
        let old = self.values(element, sums.len().next_multiple_of(4 / element.size()));
        let tail = &old[sums.len() - 1..];
        if element == ElementType::F16 {
            self.case.upstream_bug("odd-tail-neighbour", tail.first() != tail.last());
        }
        sums.resize(old.len(), Sum::of([tail[0]]));
        self.replacing(element, &old, sums)
    }

    /// A buffer in which the vertex must replace these values with these sums.
    pub fn replacing(&mut self, element: ElementType, values: &[f64], sums: Vec<Sum>) -> u32 {
        self.expected.extend(sums);
        self.place(Zone::Outputs, |hand| hand.in_out("out", array(element, values)))
    }

    /// Runs the vertex, checks its outputs, and gives its cycles.
    pub fn run(self, state: State) -> u64 {
        let run = self.hand.run(state);
        let tolerance = if self.exact { 0.0 } else { 4.0 * self.epsilon };
        for (index, (found, sum)) in run.values("out").into_iter().zip(self.expected).enumerate() {
            let agrees = (found - sum.value).abs() <= tolerance * sum.size;
            self.case.check(agrees, || format!("out[{index}] is {found}, not {}", sum.value));
        }
        run.tile.cycles()
    }
}
