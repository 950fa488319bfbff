//! Kernels that are made at run time, for runs of operations that cost less than a pass each.
//!
//! A block kernel loads its arguments and stores its result, which for most operations is several
//! times the work of the operation itself. A fused kernel keeps such values in registers. One graph
//! of nodes states the IPU's rules for every host, and an emitter gives each node its instructions.
//!
//! | x86-64 | aarch64 | Argument |
//! |---|---|---|
//! | `rdi` | `x0` | the workspace |
//! | `rsi` | `x1` | the plan's inputs |
//! | `rdx` | `x2` | for each access, the host address of the block's first iteration |
//! | `rcx` | `x3` | scratch for what does not fit in registers, aligned to 64 bytes |
//! | `r8` | `x4` | the number of iterations. Only for stores to streams does it not round that up to a [`TURN`] |
//!
//! A kernel may have two loops. The first takes every half to be finite and every float to be no NaN,
//! and tests that before it stores anything. At the first turn that fails, the second takes over, which
//! assumes nothing.

// It is checked on every host, so that no new node is left out of it.
#[cfg_attr(target_arch = "x86_64", expect(dead_code))]
mod aarch64;
mod floats;
mod graph;
mod halves;
mod layout;
mod logic;
mod nans;
mod node;
mod ranges;
mod registers;
mod rounding;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use emitter::disassemble;
pub use graph::Graph;
pub use layout::{Lanes, MAX_STEP, Source};
pub use node::Array;

#[cfg(not(target_arch = "x86_64"))]
use aarch64 as emitter;
#[cfg(target_arch = "x86_64")]
use x86 as emitter;

use ipujit_isa::Cpu;
use node::Body;

/// The most iterations that one turn of a kernel's loop does.
pub const TURN: usize = 64;

/// The CPU overlaps the turns of a loop whose longest chain takes fewer cycles than this.
const SHORT_CHAIN: usize = 48;
/// A turn should have this many nodes for each cycle of a longer chain, to keep the CPU busy.
const NODES_PER_CYCLE: usize = 5;
/// With much fewer than this for each copy of a chain, spills cost more than the copies gain.
const REGISTERS_PER_COPY: usize = 8;

/// The function that a fused kernel is. It has this convention on Windows too.
#[cfg(target_arch = "x86_64")]
pub type Entry = unsafe extern "sysv64" fn(*mut u8, *const u64, *const *mut u8, *mut u8, usize);
/// The function that a fused kernel is.
#[cfg(not(target_arch = "x86_64"))]
pub type Entry = unsafe extern "C" fn(*mut u8, *const u64, *const *mut u8, *mut u8, usize);

/// One kernel.
pub struct Fused {
    /// A multiple of 64 bytes, which may go at any such address.
    pub code: Vec<u8>,
    /// The bytes of scratch that it needs.
    pub scratch: usize,
}

/// Whether fused kernels can be made for this CPU.
pub fn is_available(cpu: Cpu) -> bool {
    cpu.capabilities().converts_halves
}

/// How many nodes a turn of that kernel would compute.
pub fn work(cpu: Cpu, describe: impl Fn(&mut Graph)) -> usize {
    let mut graph = Graph::new(cpu.capabilities(), 1, true);
    describe(&mut graph);
    graph.finish().work_and_chain().0
}

/// Makes the kernel whose body `describe` gives.
pub fn compile(cpu: Cpu, describe: impl Fn(&mut Graph)) -> Fused {
    let host = cpu.capabilities();
    let graph = |copies, assumes_finite| {
        let mut graph = Graph::new(host, copies, assumes_finite);
        describe(&mut graph);
        if assumes_finite { graph.finish().without_nans() } else { graph.finish() }
    };
    let mut first = graph(1, true);
    // A long chain leaves the CPU idle, unless several copies of it go side by side.
    let (work, chain) = first.work_and_chain();
    let most = (host.vector_registers / REGISTERS_PER_COPY).next_power_of_two();
    let copies = (NODES_PER_CYCLE * chain / work).next_power_of_two().min(most);
    if chain >= SHORT_CHAIN && copies > 1 {
        first = graph(copies, true);
    }
    let second = first.can_bail().then(|| graph(1, false));
    let mut loops: Vec<_> = [Some(first), second].into_iter().flatten().collect();
    if host.has_ternary_logic {
        loops.iter_mut().for_each(Body::merge_logic);
    }
    emitter::emit(host, &loops)
}

/// For a listing: the shortest run of words that a vector repeats.
fn literal_text(bytes: &[u8]) -> String {
    let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let words: Vec<_> = words.map(|word| format!("{word:#x}")).collect();
    let repeats = |&period: &usize| words[period..] == words[..words.len() - period];
    let period = [1, 2].into_iter().find(repeats).unwrap_or(words.len());
    format!("({})", words[..period].join(" "))
}
