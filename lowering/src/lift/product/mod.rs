//! Finding that a software pipeline around a `rpt` is a matrix product.
//!
//! A matrix unit takes several bundles to fill and to drain, and its loops are often short, so a
//! plan for the loop alone would leave most of the time to scalar code. Instead the code before the
//! loop, the loop and the code after it are [traced](trace) on symbols, by their ordinary meanings.
//! If all that they store is [rows] of sums of products, one kernel computes those.
//!
//! ```text
//! head:  do the tests of admission pass? --- no ---> the bundles, lifted as usual --+
//!        product; did it accept the weights? --no-^                                 |
//!        what is left in the registers and accumulators --------------------> end <-+
//! ```
//!
//! The trace takes strides to be whatever makes the rows regular, and that no branch is taken and no
//! access faults. [Admission](admission) tests all of this before anything changes.

mod admission;
mod emit;
mod footprint;
mod linear;
mod outputs;
mod rows;
mod tail;
mod terms;
mod trace;
mod tracer;

pub use emit::{Emitter, Made};

use footprint::Footprint;
use ipujit_isa::{Mode, Program};
use linear::{Affine, Term};
use rows::Rows;
use tail::Tail;
use terms::Terms;
use trace::{Stage, Trace};
use tracer::Tracer;

/// Guest code that a product can stand for.
pub struct Pipeline {
    /// The address of its first bundle, and of the one after its last.
    pub head: u32,
    pub end: u32,
    /// The address of each bundle.
    pub bundles: Vec<u32>,
    terms: Terms,
    /// The count of the loop, and the least that it may be.
    iterations: Term,
    least: i32,
    /// Words that must not be zero, and words that must be.
    non_zeros: Vec<Term>,
    zeros: Vec<Term>,
    /// The cycles that it takes, and how many of those are beyond one turn for each bundle.
    cycles: Affine,
    stall: Affine,
    rows: Rows,
    footprint: Footprint,
    tail: Tail,
}

impl Pipeline {
    /// The longest one around the `rpt` whose body starts at an address.
    pub fn around(program: &Program, mode: Mode, first: u32) -> Option<Pipeline> {
        // Accesses would have to be kept clear of these too.
        if !program.fences().is_empty() {
            return None;
        }
        let mut tracer = Tracer::new(program, mode);
        let trace = Trace::around(&mut tracer, program, first)?;
        trace.ends.iter().rev().find_map(|end| Pipeline::ending_at(&mut tracer, &trace, end))
    }

    fn ending_at(
        tracer: &mut Tracer,
        trace: &Trace,
        (end, last): &(u32, Stage),
    ) -> Option<Pipeline> {
        let rows = Rows::of(trace, last)?;
        let least = trace.least_iterations(&mut tracer.terms, &rows.equations);
        let (fill, least) = (&trace.fill[..=least], least as i32);
        let reduce = |address: &Affine| rows.equations.reduce_affine(address);

        let mut footprint = Footprint::of(&rows, least);
        for Stage { notes, .. } in fill.iter().chain([last]) {
            footprint.add(notes, reduce);
        }
        // This covers one iteration more than there are, whose accesses the code after the loop repeats.
        footprint.add(&trace.steady.notes, reduce);
        let tail = Tail::of(tracer, last, &rows, &mut footprint, least)?;

        let [before, each, after] = [&fill[0], &trace.steady, last].map(|stage| &stage.notes);
        let total = |once: u64, each: u64| Affine::constants(once as i32, each as i32);
        Some(Pipeline {
            head: trace.head,
            end: *end,
            bundles: [before, each, after].iter().flat_map(|notes| notes.bundles.clone()).collect(),
            terms: std::mem::take(&mut tracer.terms),
            iterations: trace.iterations,
            least,
            non_zeros: before.non_zeros.clone(),
            zeros: before.zeros.clone(),
            cycles: total(before.cycles + after.cycles, each.cycles),
            stall: total(before.stall + after.stall, each.stall),
            rows,
            footprint,
            tail,
        })
    }
}
