//! The steps that a nest has queued, and whether to run them.
//!
//! A step is queued once for each time that the guest would pass it, and each such *row* has inputs of
//! its own. All rows have the same lanes, which are the iterations of the outer loop.

mod lattice;

pub use lattice::{Lattice, are_independent};

use super::Routine;
use ipujit_lowering::ir::lane_arrays::{self, STRIP};
use ipujit_simd::body::{Body, Kind};
use ipujit_simd::fused::MAX_STEP;
use ipujit_simd::scalar::Scalar;
use ipujit_simd::streams::Access;

/// A nest with more words of inputs is refused.
const MAX_WORDS: usize = 1 << 16;
/// After each refusal in a row, a nest is passed over twice as often, up to this many times.
const MAX_SKIPS: u32 = 64;
/// How many nests a tile remembers.
const MAX_KNOWN: usize = 16;

/// Rough costs in host cycles: of starting a row, each of its kernels, and an inner loop's plan.
const ROW_COST: usize = 110;
const KERNEL_COST: usize = 12;
const PLAN_COST: usize = 200;
/// Those of an access, an operation and a transcendental in scalar code. Vectors do 16 lanes for that.
const ACCESS_COST: usize = 2;
const OPERATION_COST: usize = 2;
const TRANSCENDENTAL_COST: usize = 30;
const LANES: usize = 16;
/// That of an item of a stream whose items each have a cache line of their own.
const FAR_COST: usize = 2;

/// What a routine has beside the rest, if it is a step.
pub struct Step {
    /// Which of its accesses are to tile memory. The others are lane arrays.
    pub streams: Vec<usize>,
    /// What scalar code takes for one lane.
    scalar_cost: usize,
}

/// No span lets a stream of tile memory start at such an address.
pub fn is_lane_array(access: &Access) -> bool {
    access.ramp.start == Scalar::Constant(0) && access.offset < lane_arrays::END
}

impl Step {
    pub fn new(accesses: &[Access], body: &Body) -> Step {
        let streams: Vec<_> =
            (0..accesses.len()).filter(|&access| !is_lane_array(&accesses[access])).collect();
        let cost = |kind: &Kind| match *kind {
            Kind::Apply(op, _) if op.is_transcendental() => TRANSCENDENTAL_COST,
            Kind::Apply(op, _) if !op.is_bitwise() && op.keeps_lanes_of(4) => OPERATION_COST,
            _ => 0,
        };
        let work: usize = body.nodes.iter().map(|node| cost(&node.kind)).sum();
        Step { scalar_cost: work + ACCESS_COST * (streams.len() + 1), streams }
    }
}

/// Rows of one step that follow each other.
#[derive(Clone, Copy)]
pub struct Rows<'r, 'a> {
    pub routine: &'r Routine,
    pub step: &'r Step,
    /// The inputs of each in turn, and then any others.
    pub inputs: &'a [u64],
    pub count: usize,
}

impl<'a> Rows<'_, 'a> {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &'a [u64]> + use<'a> {
        let (inputs, length) = (self.inputs, self.routine.inputs);
        (0..self.count).map(move |row| &inputs[row * length..][..length])
    }

    /// The cycles that they take for some lanes, and those that the inner loops would by themselves.
    fn costs(&self, lanes: usize, is_logged: bool) -> [usize; 2] {
        let Rows { routine, step, count: rows, .. } = *self;
        let (first, second) = (self.inputs, self.iter().nth(1).unwrap_or(self.inputs));
        let is_far = |stride: i64| !(0..=MAX_STEP.into()).contains(&stride);
        let (mut far_across, mut far_along) = (0, 0);
        for access in routine.footprints.iter().filter(|it| it.ramp.step != Scalar::Constant(0)) {
            let (stream, items) = (access.stream(first), access.length.div_ceil(8) as usize);
            far_across += items * usize::from(is_far(stream.step));
            far_along += items * usize::from(is_far(access.stream(second).start - stream.start));
        }
        // Plans that store to neighbouring columns are deferred, and then run as one dense loop.
        if is_logged && far_across == 0 && routine.footprints.iter().any(|it| it.is_store) {
            far_along = 0;
        }
        let work =
            |items: usize, far: usize| items * step.scalar_cost / LANES + items * far * FAR_COST;
        let starts = lanes.div_ceil(STRIP as usize) * (ROW_COST + KERNEL_COST * far_across);
        let alone = (rows * step.scalar_cost).min(PLAN_COST + work(rows, far_along));
        [rows * (starts + work(lanes, far_across)), lanes * alone]
    }
}

/// The rows of the latest nest.
#[derive(Default)]
pub struct Queue<'r> {
    /// The guest address of the nest.
    pub address: u32,
    /// Each step, where the inputs of its rows start, and how many rows it has.
    steps: Vec<(&'r Routine, usize, usize)>,
    inputs: Vec<u64>,
}

impl<'r> Queue<'r> {
    pub fn begin(&mut self, address: u32) {
        self.address = address;
        self.steps.clear();
        self.inputs.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, routine: &'r Routine, inputs: &[u64]) {
        if self.inputs.len() < MAX_WORDS {
            match self.steps.last_mut() {
                Some((last, _, count)) if std::ptr::eq(*last, routine) => *count += 1,
                _ => self.steps.push((routine, self.inputs.len(), 1)),
            }
            self.inputs.extend(inputs.iter().copied());
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = Rows<'r, '_>> {
        self.steps.iter().map(|&(routine, start, count)| {
            let step = routine.step.as_ref().expect("only steps are queued");
            Rows { routine, step, inputs: &self.inputs[start..], count }
        })
    }

    /// The number of lanes and all that they access, if running the steps is right and pays.
    pub fn admit(&self, is_logged: bool) -> Option<(usize, Vec<Lattice>)> {
        let lanes = *self.inputs.first().filter(|_| self.inputs.len() < MAX_WORDS)?;
        let costs = self.rows().map(|rows| rows.costs(lanes as usize, is_logged));
        let [together, alone] =
            costs.fold([0; 2], |sum, costs| [sum[0] + costs[0], sum[1] + costs[1]]);
        // The span of each row's streams is for its own count.
        if together >= alone || self.rows().any(|rows| rows.iter().any(|row| row[0] != lanes)) {
            return None;
        }
        let lattices = self.lattices();
        let most_tests = (alone - together) / 4;
        // The scalar iteration after the nest must see what the copy saw, too.
        are_independent(&lattices, lanes as i64 + 1, most_tests)
            .then_some((lanes as usize, lattices))
    }

    /// Joins each footprint's rows for as long as they are equally spaced.
    fn lattices(&self) -> Vec<Lattice> {
        let (mut closed, mut open) = (Vec::new(), Vec::<(&Access, Lattice)>::new());
        for rows in self.rows() {
            for footprint in &rows.routine.footprints {
                let mut items = rows.iter().map(|row| Lattice::of_row(footprint, row));
                let index = open
                    .iter()
                    .position(|known| std::ptr::eq(known.0, footprint))
                    .unwrap_or_else(|| {
                        open.push((footprint, items.next().expect("there is a row")));
                        open.len() - 1
                    });
                let mut lattice = open[index].1;
                for row in items {
                    if !lattice.extend(row) {
                        closed.push(std::mem::replace(&mut lattice, row));
                    }
                }
                open[index].1 = lattice;
            }
        }
        closed.extend(open.into_iter().map(|(_, lattice)| lattice));
        closed
    }
}

/// The nests of a tile that have lately come to nothing.
#[derive(Clone, Default)]
pub struct Refusals(Vec<Refusal>);

#[derive(Clone)]
struct Refusal {
    address: u32,
    /// How many more times it is passed over, and how many after its next try.
    skips: u32,
    next_skips: u32,
}

impl Refusals {
    /// Whether to try a nest. The try counts as refused until it is [forgiven](Refusals::forgive).
    pub fn allow(&mut self, address: u32) -> bool {
        let Some(refusal) = self.0.iter_mut().find(|it| it.address == address) else {
            if self.0.len() == MAX_KNOWN {
                self.0.remove(0);
            }
            self.0.push(Refusal { address, skips: 0, next_skips: 1 });
            return true;
        };
        if refusal.skips > 0 {
            refusal.skips -= 1;
            return false;
        }
        (refusal.skips, refusal.next_skips) =
            (refusal.next_skips, MAX_SKIPS.min(2 * refusal.next_skips));
        true
    }

    pub fn forgive(&mut self, address: u32) {
        self.0.retain(|refusal| refusal.address != address);
    }
}
