//! Running vector plans: a block of rounds at a time, one SIMD kernel for each step.
//!
//! A block's arrays stay in the first-level cache, and its lanes are independent, so each kernel
//! runs at the CPU's throughput and not at its latency.

mod admit;
mod banks;
mod body;
mod fused;
mod part;
mod prepare;
mod run;
mod runtime;
mod schedule;
mod start;
mod streams;
mod table;
mod variants;
mod workers;

pub(crate) use runtime::{Runtime, origin, report_access, run_plan};
pub(crate) use schedule::Target;

use crate::engine::Executable;
use ipujit_host::sync::OnceLock;
use ipujit_isa::Ty;
use ipujit_isa::op::Prng;
use ipujit_kernels::{Generator, Kernel};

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

    body: body::Body,
    prospects: workers::Prospects,
    tables: Option<table::Tables>,
    variants: variants::Variants,
    starts: variants::Heat,
    starter: OnceLock<Option<start::Starter>>,
    results: Vec<Final>,
}

/// How to compute a block.
#[derive(Default)]
struct Schedule {
    /// The jobs that it is for.
    layout: streams::Layout,
    /// The inputs that must have these values too.
    assumed: Vec<(usize, u64)>,
    /// The most rounds in a block.
    block: usize,

    /// The bytes of workspace that it needs.
    workspace: usize,
    /// The bytes at the end of that which are the fused kernels' scratch.
    scratch: usize,
    /// The values to copy to places in the workspace before the first block.
    splats: Vec<Splat>,
    /// For each copy of the random generator, the step of round 0 at which it starts.
    draws: Vec<i16>,
    steps: Vec<Step>,
    /// The access that is best lined up with the cache.
    aligned: Option<usize>,
    /// The fused kernels.
    code: Option<Executable>,
}

/// A value that is the same in every round.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Scalar {
    Input(usize),
    Constant(u64),
}

impl Scalar {
    #[inline(always)]
    fn get(self, inputs: &[u64]) -> u64 {
        match self {
            Scalar::Input(index) => inputs[index],
            Scalar::Constant(bits) => bits,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
struct Ramp {
    start: Scalar,
    step: Scalar,
}

impl Ramp {
    #[inline(always)]
    fn at(self, inputs: &[u64], round: usize) -> u64 {
        self.start.get(inputs).wrapping_add(self.step.get(inputs).wrapping_mul(round as u64))
    }
}

/// A loop's random generator.
#[derive(Clone, Copy)]
struct Dice {
    state: [Scalar; 2],
    /// In each round.
    steps: u8,
}

impl Dice {
    /// The state before round 0.
    fn first(self, inputs: &[u64]) -> Prng {
        Prng(self.state.map(|word| word.get(inputs)))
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

struct Access {
    ramp: Ramp,
    offset: u32,
    /// The least address that it may touch.
    floor: u32,
    length: u32,
    align: u32,
    kind: AccessKind,
}

#[derive(Clone, Copy, PartialEq)]
enum AccessKind {
    Load,
    /// A load that follows a store of the same round.
    LateLoad,
    Store,
    Footprint,
}

struct Splat {
    value: Scalar,
    ty: Ty,
    place: usize,
    /// How many 64-bit words to fill.
    words: usize,
}

/// Where a block's array of values is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// At this offset in the workspace.
    Workspace(usize),
    /// The table that the run uses.
    Table,
    /// In tile memory, as this access.
    Memory(usize),
}

enum Step {
    /// `lanes` is how many each round has, and `fixed` marks the arguments that are splats.
    Apply {
        kernel: Kernel,
        out: Place,
        args: [Place; 3],
        lanes: usize,
        fixed: u64,
    },
    /// `entry` is an offset in the schedule's code.
    Fused {
        entry: usize,
    },
    Gather {
        kernel: Kernel,
        out: usize,
        access: usize,
    },
    Scatter {
        kernel: Kernel,
        from: Place,
        access: usize,
    },
    Count {
        kernel: Kernel,
        out: usize,
        ramp: Ramp,
    },
    /// Combines arrays of terms, of which `from` has the first two, into the carries from `carry` on.
    Reduce {
        kernel: Kernel,
        from: [usize; 2],
        carry: usize,
        terms: usize,
    },
    /// Writes an array as every so manyth word of another.
    Spread {
        kernel: Kernel,
        from: Place,
        out: usize,
        step: usize,
    },
    /// Draws from this copy of the generator.
    Draw(Generator, usize),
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
