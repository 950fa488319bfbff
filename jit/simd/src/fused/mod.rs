//! Kernels that are made at run time, for runs of operations that cost less than a pass each.
//!
//! A block kernel loads its arguments and stores its result, which for most operations is several
//! times the work of the operation itself. A fused kernel keeps such values in registers. It is
//! x86-64 code for AVX-512 or AVX2, with the System V convention:
//!
//! | Argument | Meaning |
//! |---|---|
//! | `rdi` | the workspace |
//! | `rsi` | the plan's inputs |
//! | `rdx` | for each access, the host address of the block's first iteration |
//! | `rcx` | scratch for what does not fit in registers, aligned to 64 bytes |
//! | `r8` | the number of iterations. Only for stores to streams does it not round that up to a [`TURN`] |
//!
//! A kernel on halves has two loops. The first takes every half to be finite, and tests that before
//! it stores anything. At the first that is not, the second takes over, which assumes nothing.

mod floats;
mod graph;
mod halves;
mod layout;
mod node;
mod ranges;
mod registers;
mod rounding;
mod x86;

pub use graph::Graph;
pub use layout::{Lanes, MAX_STEP, Source};
pub use node::Array;
pub(crate) use x86::disassemble;

use ipujit_isa::Cpu;

/// The most iterations that one turn of a kernel's loop does.
pub const TURN: usize = 64;

/// The CPU overlaps the turns of a loop whose longest chain takes fewer cycles than this.
const SHORT_CHAIN: usize = 48;
/// A turn should have this many nodes for each cycle of a longer chain, to keep the CPU busy.
const NODES_PER_CYCLE: usize = 5;
/// With fewer than this for each copy of a chain, spills cost more than the copies gain.
const REGISTERS_PER_COPY: usize = 8;

/// The function that a fused kernel is.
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
    // On Windows the C convention is another.
    cfg!(all(target_arch = "x86_64", unix)) && cpu.capabilities().converts_halves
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
        graph.finish()
    };
    let mut first = graph(1, true);
    // A long chain leaves the CPU idle, unless several copies of it go side by side.
    let (work, chain) = first.work_and_chain();
    let most = host.vector_registers / REGISTERS_PER_COPY;
    let copies = (NODES_PER_CYCLE * chain / work).next_power_of_two().min(most);
    if chain >= SHORT_CHAIN && copies > 1 {
        first = graph(copies, true);
    }
    let second = first.can_bail().then(|| graph(1, false));
    x86::emit(host.vector_bytes / 4, [Some(first), second].iter().flatten())
}
