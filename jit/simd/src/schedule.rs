//! What the vector compiler gives: the steps that compute a block of iterations.

use crate::body::Id;
use crate::scalar::{Ramp, Scalar};
use ipujit_isa::Ty;
use ipujit_kernels::{BlockKernel, Generator};

/// How to compute a block. Its code is bytes, until it is [installed](Schedule::install).
#[derive(Default)]
pub struct Schedule<Code = Vec<u8>> {
    /// The most iterations in a block.
    pub block: usize,
    /// The bytes of workspace that it needs.
    pub workspace: usize,
    /// The bytes at the end of that which are the fused kernels' scratch.
    pub scratch: usize,
    /// The values to copy to places in the workspace before the first block.
    pub splats: Vec<Splat>,
    /// The arrays that hold an input of each share of a joint job in turn. A block then starts with the
    /// first share.
    pub patterns: Vec<Pattern>,
    /// For each copy of the random generator, the step of iteration 0 at which it starts.
    pub draws: Vec<i16>,
    /// In the order in which they run.
    pub steps: Vec<Step>,
    /// How many of them are [`Step::Gather`].
    pub gathers: usize,
    /// The access that is best lined up with the cache.
    pub aligned: Option<usize>,
    /// The fused kernels, if it has any.
    pub code: Option<Code>,
}

impl Schedule {
    /// The same schedule, with what `install` makes of its code.
    pub fn install<Code, E>(
        self,
        install: impl FnOnce(&[u8]) -> Result<Code, E>,
    ) -> Result<Schedule<Code>, E> {
        Ok(Schedule {
            code: self.code.as_deref().map(install).transpose()?,
            block: self.block,
            workspace: self.workspace,
            scratch: self.scratch,
            splats: self.splats,
            patterns: self.patterns,
            draws: self.draws,
            steps: self.steps,
            gathers: self.gathers,
            aligned: self.aligned,
        })
    }
}

/// An array that holds copies of one value.
pub struct Splat {
    /// The value.
    pub value: Scalar,
    /// Its type.
    pub ty: Ty,
    /// The array's offset in the workspace.
    pub place: usize,
    /// How many 64-bit words to fill.
    pub words: usize,
}

/// An array that repeats a few values for a whole block.
pub struct Pattern {
    /// Which input of each share.
    pub input: usize,
    /// Its type.
    pub ty: Ty,
    /// The array's offset in the workspace.
    pub place: usize,
}

/// Where a block's array of values is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// At this offset in the workspace.
    Workspace(usize),
    /// The table that the run uses.
    Table,
    /// In tile memory, as this access.
    Memory(usize),
}

/// One call to a kernel. An array that is given as a number is at that offset in the workspace.
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// Computes a `node`. `lanes` is how many each iteration has, and `fixed` marks the arguments
    /// that are splats.
    Apply { node: Id, kernel: BlockKernel, out: Place, args: [Place; 3], lanes: usize, fixed: u64 },
    /// `entry` is an offset in the schedule's code.
    Fused { entry: usize },
    /// Copies the items of an access to an array.
    Load { kernel: BlockKernel, out: usize, access: usize },
    /// Copies an array to the items of an access.
    Store { kernel: BlockKernel, from: Place, access: usize },
    /// Loads from an array of addresses, and widens the `hull` of this number to hold them.
    Gather { kernel: BlockKernel, out: usize, from: Place, hull: usize },
    /// Ends the job if a word of the array is not zero.
    Find { kernel: BlockKernel, from: Place },
    /// Fills an array with the values of a ramp.
    Count { kernel: BlockKernel, out: usize, ramp: Ramp },
    /// Combines arrays of terms, of which `from` has the first two, into the carries from `carry` on.
    Reduce { kernel: BlockKernel, from: [usize; 2], carry: usize, terms: usize },
    /// Writes the words of an array to another, `step` bytes apart.
    Spread { kernel: BlockKernel, from: Place, out: usize, step: usize },
    /// Draws from this copy of the generator.
    Draw(Generator, usize),
}
