//! Running vector plans: a block of iterations at a time, one SIMD kernel for each step.
//!
//! A block's arrays stay in the first-level cache, and its lanes are independent, so each kernel
//! runs at the CPU's throughput and not at its latency.

mod deferred;
#[cfg(test)]
mod fused_tests;
mod map;
mod nest;
mod prepare;
mod product;
mod run;
mod runner;
mod runtime;
mod table;
mod versions;

pub use map::Map;
pub(crate) use nest::Refusals;
pub(crate) use product::run_product;
pub(crate) use runtime::{
    Runtime, begin_nest, end_nest, origin, queue_step, run_logged_plan, run_plan,
};
pub(crate) use versions::KnownVersions;

use crate::memory::Executable;
use cranelift_codegen::isa::OwnedTargetIsa;
use ipujit_isa::Cpu;
use ipujit_simd::body::Body;
use ipujit_simd::part::Part;
use ipujit_simd::scalar::Scalar;
use ipujit_simd::schedule;
use ipujit_simd::streams::{Access, StreamLayout};
use ipujit_simd::text::Loop;

/// A schedule whose code can be run.
type Schedule = schedule::Schedule<Executable>;

/// What a routine's code is made for.
pub(crate) struct Target {
    pub cpu: Cpu,
    /// Whether to specialise after the first job, and not only when that has come to pay.
    pub is_eager: bool,
    pub isa: OwnedTargetIsa,
    /// What profilers show its code by.
    pub name: String,
}

impl Target {
    /// Compiles a body. A joint schedule is for all workers' iterations in turn.
    fn schedule(
        &self,
        body: &Body,
        layout: &StreamLayout,
        is_joint: bool,
    ) -> Result<Schedule, String> {
        let name = format!("{} (vector)", self.name);
        schedule::Schedule::new(body, layout, is_joint, self.cpu)
            .install(|code| Executable::new(&self.isa, &name, code))
    }
}

/// A plan in the form in which it is run.
pub(crate) struct Routine {
    target: Target,
    /// The guest address of its loop.
    address: u32,
    /// If its accesses are logged, the clock before them and a time after them.
    clocks: Option<[Scalar; 2]>,
    /// How many words compiled code passes. The first is the count.
    inputs: usize,
    /// Those of them that are values in the body.
    parameters: Vec<usize>,
    /// The body's stores, and then its loads.
    accesses: Vec<Access>,
    /// The bytes of tile memory that those touch, or that a step watches. Adjacent ones are joined.
    footprints: Vec<Access>,
    body: Body,
    /// The reductions start as these.
    carries: Vec<Scalar>,
    results: Vec<Final>,
    /// Whether its results can be known without running it, and it has stores to wait with.
    can_wait: bool,
    /// Whether a value in it is a ramp, which would differ in a joint job.
    counts: bool,
    /// Present if it is a step of a nest.
    step: Option<nest::Step>,
    /// The part of the body that a table could stand for.
    part: Option<Part>,
    /// The schedule that suits any job of one worker.
    general: Schedule,
    profile: versions::Profile,
}

impl Routine {
    /// What it computes, and then the schedule that suits any job.
    pub(crate) fn listing(&self) -> String {
        let source = Loop { accesses: self.accesses.clone(), body: self.body.clone() };
        format!("{source}{}", source.listing(self.target.cpu))
    }
}

/// One lane, for the iteration after the last.
#[derive(Clone, Copy)]
enum Final {
    Load(Access),
    Carry(usize),
    /// The iteration at which a search ended.
    Found,
    /// This word of the generator's state.
    State(usize),
    Random(i16),
}
