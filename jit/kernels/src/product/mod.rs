//! Rows of a matrix product.
//!
//! The [fast] kernel uses the host's arithmetic as it is, which is the IPU's for all but rare
//! values. It stops before a row that has one, and the [exact] kernel takes over for a while.

mod exact;
mod fast;
mod weights;
mod workspace;

use crate::target::{BlockKernel, KernelArgs};
use ipujit_isa::op::{Prng, each};
use ipujit_isa::{Cpu, Element, ProductShape};
use std::sync::atomic::{AtomicU64, Ordering};
use workspace::Workspace;

/// The floats in a vector, which holds as many whole rows as fit.
const LANES: usize = 16;
/// The exact kernel does this many rows at a time, since rare values seldom come alone.
const EXACT_ROWS: usize = 16;
/// What stands for a row of partial sums where there are none.
static ZEROS: [f32; LANES] = [0.0; LANES];

/// Where the rows of a matrix are in some memory.
#[derive(Clone, Copy, Default, Debug)]
pub struct RowStream {
    /// The offset of the first.
    pub start: u32,
    /// The distance from each to the next.
    pub step: i32,
}

/// The operands of a product.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// How many there are.
    pub count: u32,
    /// They are apart from each other and from the inputs.
    pub results: RowStream,
    /// They are in the same place as the results, or apart from them.
    pub partials: RowStream,
    /// The offset of each term's input in the first row.
    pub inputs: [u32; ProductShape::MAX_TERMS],
    /// The distance from those to the next row's.
    pub input_step: i32,
    /// The source of noise, which is left as it is after the last draw.
    pub generator: Prng,
}

/// Computes products of one shape.
#[derive(Debug)]
pub struct Multiplier {
    shape: ProductShape,
    terms: usize,
    /// For each term, the shape's weights for each lane.
    words: [[u8; LANES]; ProductShape::MAX_TERMS],
    /// The bytes in a row of the results, of the partial sums, and of one term's inputs.
    lengths: [usize; 3],
    /// How many rows past the last the fast kernel may read, to fill its vector.
    spare_rows: usize,
    /// No other has the same, so it tells whose weights have been prepared.
    id: u64,
    prepare: BlockKernel,
    fast: BlockKernel,
    exact: BlockKernel,
}

/// What the kernels work on.
struct Job<'a> {
    multiplier: &'a Multiplier,
    registers: &'a [u64; 64],
    workspace: &'a mut Workspace,
    results: Pointer,
    partials: Pointer,
    /// Where the offsets of the inputs count from.
    origin: Pointer,
    rows: &'a mut Rows,
    /// How many rows have been done.
    done: usize,
}

/// The host address of something in the first row, and its distance from the same in the next.
#[derive(Clone, Copy)]
struct Pointer {
    first: *mut u8,
    step: isize,
}

impl Pointer {
    #[inline(always)]
    fn at(self, row: usize) -> *mut u8 {
        self.first.wrapping_offset(self.step * row as isize)
    }

    #[inline(always)]
    fn from(self, row: usize) -> Pointer {
        Pointer { first: self.at(row), ..self }
    }

    #[inline(always)]
    fn plus(self, offset: u32) -> Pointer {
        Pointer { first: self.first.wrapping_add(offset as usize), ..self }
    }
}

impl Multiplier {
    /// `None` unless the shape is [supported](ProductShape::is_supported).
    pub fn new(cpu: Cpu, shape: ProductShape) -> Option<Multiplier> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        shape.is_supported().then(|| Multiplier {
            terms: shape.terms(),
            words: each(|term| {
                each(|lane| {
                    shape.weights[term % shape.terms() * shape.channels + lane % shape.channels]
                })
            }),
            lengths: [
                shape.channels * shape.results.bytes(),
                shape.channels * shape.partials.map_or(0, Element::bytes),
                shape.term_bytes(),
            ],
            spare_rows: LANES / shape.channels - 1,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            prepare: BlockKernel::of::<weights::Prepare>(cpu),
            fast: fast::kernel(cpu, &shape),
            exact: BlockKernel::of::<exact::Exact>(cpu),
            shape,
        })
    }

    /// What it computes.
    #[inline]
    pub fn shape(&self) -> &ProductShape {
        &self.shape
    }

    /// The terms in each result.
    #[inline]
    pub fn terms(&self) -> usize {
        self.terms
    }

    /// Computes some rows, given the weight registers. It does nothing and returns false if a row
    /// is not in the memory, or if a weight is not finite or is a tiny float.
    #[inline(always)]
    pub fn run(&self, memory: &mut [u8], registers: &[u64; 64], rows: &mut Rows) -> bool {
        let count = rows.count as usize;
        let fast_rows = if self.fits(memory, rows, count + self.spare_rows) {
            count
        } else {
            std::hint::cold_path();
            if !self.fits(memory, rows, count) {
                return false;
            }
            count & !self.spare_rows
        };
        let base = memory.as_mut_ptr();
        let pointer =
            |RowStream { start, step }| Pointer { first: base, step: step as isize }.plus(start);
        let zeros = Pointer { first: ZEROS.as_ptr().cast_mut().cast(), step: 0 };
        Workspace::with(self.id, |workspace| {
            let mut job = Job {
                multiplier: self,
                registers,
                workspace,
                results: pointer(rows.results),
                partials: if self.shape.partials.is_some() {
                    pointer(rows.partials)
                } else {
                    zeros
                },
                origin: pointer(RowStream { start: 0, step: rows.input_step }),
                rows,
                done: 0,
            };
            // SAFETY: the rows are in the memory, and so are those that the fast kernel reads after
            // its last.
            unsafe {
                job.call(self.prepare, 0);
                if !job.workspace.weights.are_usual {
                    return false;
                }
                while job.done < count {
                    job.call(self.fast, fast_rows);
                    if job.done < count {
                        job.call(self.exact, count.min(job.done + EXACT_ROWS));
                    }
                }
            }
            true
        })
    }

    /// Whether this many rows of each operand are in the memory.
    #[inline(always)]
    fn fits(&self, memory: &[u8], rows: &Rows, count: usize) -> bool {
        let holds = |start: u32, step: i32, length: usize| {
            let last = i64::from(start) + i64::from(step) * (count as i64 - 1);
            last.cast_unsigned().max(start.into()) <= memory.len().saturating_sub(length) as u64
        };
        let ([results, partials, input], mut all) = (self.lengths, (1..1 << 30).contains(&count));
        for &start in &rows.inputs[..self.terms] {
            all &= holds(start, rows.input_step, input);
        }
        all && memory.len() >= size_of_val(&ZEROS)
            && holds(rows.results.start, rows.results.step, results)
            && (partials == 0 || holds(rows.partials.start, rows.partials.step, partials))
    }
}

impl Job<'_> {
    /// Has a kernel go on as far as the row `end`, if it can.
    ///
    /// # Safety
    /// All that the kernel reads and writes for those rows is in the memory.
    #[inline(always)]
    unsafe fn call(&mut self, kernel: BlockKernel, end: usize) {
        let (out, args) = (std::ptr::from_mut(self).cast(), [std::ptr::null(); 3]);
        // SAFETY: each of these kernels takes a job, and the rest is the caller's promise.
        unsafe { kernel.run(KernelArgs { out, args, count: end, extra: 0 }) }
    }

    /// The job that a kernel was called with.
    ///
    /// # Safety
    /// The arguments are those of [`Job::call`].
    #[inline(always)]
    unsafe fn of<'a>(call: KernelArgs) -> &'a mut Job<'a> {
        // SAFETY: this is the caller's promise.
        unsafe { &mut *call.out.cast() }
    }
}
