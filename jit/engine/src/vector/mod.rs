//! Running vector plans: a block of rounds at a time, one SIMD kernel for each step.
//!
//! A block's arrays stay in the first-level cache, and its lanes are independent, so each kernel
//! runs at the CPU's throughput and not at its latency.

mod admit;
mod banks;
#[cfg(test)]
mod fused_tests;
mod prepare;
mod run;
mod runtime;
mod start;
mod table;
mod variants;
mod workers;

pub(crate) use runtime::{Runtime, origin, report_access, run_plan};

use crate::memory::Executable;
use cranelift_codegen::isa::OwnedTargetIsa;
use ipujit_host::sync::OnceLock;
use ipujit_isa::{Cpu, Ty};
use ipujit_simd::body::Body;
use ipujit_simd::scalar::{Ramp, Scalar};
use ipujit_simd::schedule::{self, Step};
use ipujit_simd::streams::{Access, AccessKind, Layout};
use ipujit_simd::text::Loop;

/// A schedule whose code can be run.
type Schedule = schedule::Schedule<Executable>;

/// What a routine's code is made for.
pub(crate) struct Target {
    pub cpu: Cpu,
    /// Whether to specialise at once, and not only when that has come to pay.
    pub is_eager: bool,
    pub isa: OwnedTargetIsa,
    /// What profilers show its code by.
    pub name: String,
}

impl Target {
    /// Compiles a body. A joint schedule is for all workers' rounds in turn.
    fn schedule(&self, body: &Body, layout: Layout, is_joint: bool) -> Result<Schedule, String> {
        let name = format!("{} (vector)", self.name);
        schedule::Schedule::new(body, layout, is_joint, self.cpu)
            .install(|code| Executable::of_bytes(&self.isa, &name, code))
    }
}

/// A plan in the form in which it is run.
pub(crate) struct Routine {
    target: Target,
    /// How many words compiled code passes: the inputs, and room for the results.
    words: usize,
    bounds: Vec<Bound>,
    /// How many of those come first and count rounds. The rest only keep a stream between its floor
    /// and the end of tile memory.
    counting_bounds: usize,
    /// The stores, the loads, and then the footprints as streams whose step is 0.
    accesses: Vec<Access>,
    /// The accesses that the body makes. The stores come first.
    used: Vec<usize>,
    /// Pairs of accesses that must be apart. The first of each is written.
    hazards: Vec<[usize; 2]>,
    /// Pairs of addresses that one instruction uses, and that must be in different banks.
    apart: Vec<[Ramp; 2]>,
    history: i64,
    /// The reductions start as these.
    carries: Vec<Scalar>,

    body: Body,
    prospects: workers::Prospects,
    tables: Option<table::Tables>,
    variants: variants::Variants,
    starts: variants::Heat,
    starter: OnceLock<Option<start::Starter>>,
    results: Vec<Final>,
}

impl Routine {
    /// What it computes, and then the schedule that suits any job.
    pub(crate) fn listing(&self) -> String {
        let source = Loop { accesses: self.accesses.clone(), body: self.body.clone() };
        format!("{source}{}", source.listing(self.target.cpu))
    }
}

struct Bound {
    ty: Ty,
    ramp: Ramp,
    first: Scalar,
    size: Scalar,
    align: u64,
    spare: u64,
}

/// One lane, for the round after the last.
#[derive(Clone, Copy)]
enum Final {
    Ramp(Ramp),
    Load(usize),
    Carry(usize),
    /// This word of the generator's state.
    State(usize),
    Random(i16),
}
