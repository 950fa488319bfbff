//! Running a schedule's steps on raw memory.
#![allow(unsafe_code)]

use super::nest::Rows;
use super::{Routine, Schedule};
use ipujit_isa::op::Prng;
use ipujit_isa::{Ty, WORKERS};
use ipujit_kernels::{GRANULE, HalfTable, KernelArgs, TOGETHER, advanced};
use ipujit_lowering::ir::lane_arrays::{self, STRIP};
use ipujit_simd::fused::{self, MAX_STEP, TURN};
use ipujit_simd::schedule::{Pattern, Place, Step};
use ipujit_simd::streams::Progression;
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Kernels round up to a turn, and so may read that much past a stream's end.
const _: () = assert!(ipujit_tile::Memory::SLACK >= MAX_STEP as usize * TURN);
const _: () = assert!(TURN.is_multiple_of(GRANULE) && (STRIP as usize).is_multiple_of(TURN));

const CACHE_LINE: usize = 64;
/// From this many iterations on, it pays to line a stream up with the cache.
const LEAST_ALIGNED: usize = 1024;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached through pointers")] [u8; CACHE_LINE]);

/// The first and the last byte that a gather has loaded.
pub type Hull = [u32; 2];

/// What is known of a job only once it has run.
pub struct Outcome<'a> {
    /// Its iterations, or those before what it sought.
    pub iterations: usize,
    /// What its reductions came to.
    pub carries: &'a [u32],
    pub hulls: &'a [Hull],
}

/// What a job works in.
struct Workspace {
    arrays: Vec<CacheLine>,
    /// Only these last from one job to the next, in the steps of one nest.
    lane_arrays: Vec<CacheLine>,
    pointers: Vec<*mut u8>,
    generators: Vec<[Prng; WORKERS]>,
    carries: Vec<u32>,
    hulls: Vec<Hull>,
}

impl Workspace {
    const EMPTY: Workspace = Workspace {
        arrays: Vec::new(),
        lane_arrays: Vec::new(),
        pointers: Vec::new(),
        carries: Vec::new(),
        hulls: Vec::new(),
        generators: Vec::new(),
    };
}

/// Lends the thread's workspace. It holds nothing from one run to the next, so tiles share it.
#[inline(always)]
fn with_workspace<T>(work: impl FnOnce(&mut Workspace) -> T) -> T {
    thread_local! {
        static WORKSPACE: RefCell<Workspace> = const { RefCell::new(Workspace::EMPTY) };
    }
    let spare;
    let workspace = match WORKSPACE.try_with(std::ptr::from_ref) {
        // SAFETY: only the end of this thread drops it, and that cannot come during the call.
        Ok(workspace) => unsafe { &*workspace },
        // The thread is ending, and a destructor or an `atexit` handler is the caller.
        Err(_) => {
            std::hint::cold_path();
            spare = RefCell::new(Workspace::EMPTY);
            &spare
        }
    };
    work(&mut workspace.borrow_mut())
}

/// The most pointers and bytes of scratch that are kept on the stack.
const STACK_POINTERS: usize = 32;
const STACK_SCRATCH: usize = 2048;

/// The fused kernel, if a schedule is no more than that. A short row is then hardly more than a call.
#[inline(always)]
fn lone_kernel(schedule: &Schedule) -> Option<fused::Entry> {
    let needs_no_arrays =
        schedule.workspace == schedule.scratch && schedule.scratch <= STACK_SCRATCH;
    match schedule.steps[..] {
        [Step::Fused { entry }] if needs_no_arrays => Some(fused_kernel(schedule, entry)),
        _ => None,
    }
}

#[inline(always)]
fn fused_kernel(schedule: &Schedule, entry: usize) -> fused::Entry {
    let code = schedule.code.as_ref().expect("fused steps have code");
    // SAFETY: the scheduler has put such a function at this offset.
    unsafe { std::mem::transmute::<*const u8, fused::Entry>(code.address().wrapping_add(entry)) }
}

/// The start of a buffer, which is made long enough.
#[inline(always)]
fn room<T: Copy>(buffer: &mut Vec<T>, length: usize, filler: T) -> &mut [T] {
    if buffer.len() < length {
        std::hint::cold_path();
        buffer.resize(length, filler);
    }
    &mut buffer[..length]
}

/// Some iterations of a routine. A joint job takes turns at those of several plans, which are its shares.
#[derive(Clone, Copy)]
pub struct Job<'r, 'a> {
    pub routine: &'r Routine,
    /// Those of each share.
    pub inputs: &'a [u64],
    pub shares: usize,
    /// How many of the plan's iterations have been done, and how many it does.
    pub first: usize,
    pub iterations: usize,
}

impl<'r, 'a> Job<'r, 'a> {
    /// All the iterations of one worker's plan.
    #[inline(always)]
    pub fn whole(routine: &'r Routine, inputs: &'a [u64]) -> Self {
        Job { routine, inputs, shares: 1, first: 0, iterations: inputs[0] as usize }
    }

    #[inline(always)]
    pub fn is_joint(&self) -> bool {
        self.shares > 1
    }

    /// The inputs that the body takes as fixed, and that differ among the shares.
    pub fn uneven_inputs(&self) -> impl Iterator<Item = usize> {
        let (inputs, length) = (self.inputs, self.routine.inputs);
        let differs = move |&index: &usize| {
            (index..inputs.len()).step_by(length).any(|other| inputs[other] != inputs[index])
        };
        self.routine.parameters.iter().copied().filter(differs)
    }

    /// The items of an access, from the plan's iteration 0 on.
    #[inline(always)]
    pub fn stream(&self, access: usize) -> Progression {
        let stream = self.routine.accesses[access].stream(self.inputs);
        if self.is_joint() {
            Progression { step: (stream.step as i32 / self.shares as i32).into(), ..stream }
        } else {
            stream
        }
    }

    /// `finish` is given the outcome, if the job has a reduction, a gather or a search.
    ///
    /// # Safety
    /// `memory` is the origin of a tile's memory, a span covers each stream, and the schedule and
    /// its table are for such a job.
    #[inline(always)]
    pub unsafe fn run(
        self,
        (schedule, table): (&Schedule, Option<&HalfTable>),
        memory: *mut u8,
        finish: impl FnOnce(Outcome),
    ) {
        let Job { routine: Routine { accesses, .. }, inputs, first, iterations, .. } = self;
        if iterations < LEAST_ALIGNED
            && accesses.len() <= STACK_POINTERS
            && let Some(entry) = lone_kernel(schedule)
        {
            let mut pointers = [MaybeUninit::<*mut u8>::uninit(); STACK_POINTERS];
            // A joint job starts at iteration 0, where it has the first share's addresses.
            for (pointer, access) in pointers.iter_mut().zip(accesses) {
                pointer.write(access.stream(inputs).host_address(memory, first));
            }
            let mut scratch = MaybeUninit::<[CacheLine; STACK_SCRATCH / CACHE_LINE]>::uninit();
            let (pointers, scratch) = (pointers.as_ptr().cast(), scratch.as_mut_ptr().cast());
            // SAFETY: the kernel has a pointer for each access, writes its scratch before it reads it,
            // and uses no arrays.
            return unsafe { entry(scratch, inputs.as_ptr(), pointers, scratch, iterations) };
        }
        with_workspace(|workspace| {
            // SAFETY: this is the caller's promise.
            let iterations = unsafe { self.run_in(workspace, (schedule, table), memory) };
            let Workspace { carries, hulls, .. } = workspace;
            finish(Outcome { iterations, carries, hulls: &hulls[..schedule.gathers] });
        });
    }

    #[inline(never)]
    unsafe fn run_in(
        self,
        workspace: &mut Workspace,
        (schedule, table): (&Schedule, Option<&HalfTable>),
        memory: *mut u8,
    ) -> usize {
        let Job { routine, inputs, first, .. } = self;
        let Workspace { arrays, pointers, carries, generators, hulls, .. } = workspace;
        let hulls = room(hulls, schedule.gathers, [0; 2]);
        hulls.fill([u32::MAX, 0]);
        let carries = room(carries, routine.carries.len() + TOGETHER, 0);
        for (carry, first) in carries.iter_mut().zip(&routine.carries) {
            *carry = first.get(inputs) as u32;
        }
        let generators = room(generators, schedule.draws.len(), [Prng([0; 2]); WORKERS]);
        for (states, &first_step) in generators.iter_mut().zip(&schedule.draws) {
            let generator = routine.body.generator.expect("only a generator draws");
            for (state, inputs) in states.iter_mut().zip(inputs.chunks(routine.inputs)) {
                let done = first as i64 * i64::from(generator.steps);
                *state = advanced(generator.first(inputs), done + i64::from(first_step));
            }
        }
        let locate = |_: &[u64], access: usize, iteration: usize| {
            let stream = self.stream(access);
            (stream.host_address(memory, iteration), stream.step)
        };
        let mut run = Run {
            inputs,
            locate,
            schedule,
            table: address_of(table),
            pointers: room(pointers, routine.accesses.len(), memory),
            arrays: arrays_for(schedule, arrays),
            carries,
            generators,
            memory,
            hulls,
        };
        // SAFETY: this is the caller's promise, and the workspace is large enough.
        unsafe {
            let block = run.fill_patterns(self);
            run.blocks(first, self.iterations, block)
        }
    }
}

/// Runs a schedule that has no generator, reduction or gather. `locate` gives the host address of an
/// access in an iteration, and its step.
///
/// # Safety
/// The schedule and its table are for such streams. Their items are aligned, those of loads can be
/// read as far past the last iteration as a tile's can, and no load shares bytes with a store.
pub(super) unsafe fn run_plain(
    (schedule, table): (&Schedule, Option<&HalfTable>),
    inputs: &[u64],
    accesses: usize,
    iterations: usize,
    locate: impl Fn(usize, usize) -> (*mut u8, i64),
) {
    with_workspace(|workspace| {
        let locate = |_: &[u64], access, iteration| locate(access, iteration);
        let mut run = Run::plain(workspace, (schedule, table), inputs, accesses, locate);
        // SAFETY: this is the caller's promise, and the workspace is large enough.
        unsafe { run.blocks(0, iterations, schedule.block) };
    });
}

/// Runs some rows of a step, on a strip of their lanes.
///
/// # Safety
/// As for [`Job::run`], for each row.
#[inline]
pub(super) unsafe fn run_rows(
    rows: Rows,
    code: (&Schedule, Option<&HalfTable>),
    memory: *mut u8,
    strip: Range<usize>,
) {
    let Rows { routine: Routine { accesses, .. }, step, inputs, .. } = rows;
    assert!(strip.len() <= code.0.block.min(STRIP as usize), "a strip fits in each array");
    with_workspace(|workspace| {
        let lines = lane_arrays::END as usize / CACHE_LINE;
        let arrays =
            room(&mut workspace.lane_arrays, lines, CacheLine([0; CACHE_LINE])).as_mut_ptr();
        let locate = |inputs: &[u64], access: usize, iteration: usize| {
            let stream = accesses[access].stream(inputs);
            (stream.host_address(memory, iteration), stream.step)
        };
        let mut run = Run::plain(workspace, code, inputs, accesses.len(), locate);
        for (pointer, access) in run.pointers.iter_mut().zip(accesses) {
            *pointer = arrays.wrapping_byte_add(access.offset as usize).cast();
        }
        for row in rows.iter() {
            run.inputs = row;
            for &access in &step.streams {
                run.pointers[access] = locate(row, access, strip.start).0;
            }
            // SAFETY: the verifier has shown each other access to be a whole lane array, which has room
            // for a strip. The rest is the caller's promise.
            unsafe {
                run.splat(strip.len());
                run.steps(strip.start, strip.len());
            }
        }
    });
}

#[inline(always)]
fn address_of(table: Option<&HalfTable>) -> *const u8 {
    table.map_or(std::ptr::null(), |table| std::ptr::from_ref(table).cast())
}

#[inline(always)]
fn arrays_for(schedule: &Schedule, arrays: &mut Vec<CacheLine>) -> *mut u8 {
    let lines = schedule.workspace.div_ceil(CACHE_LINE);
    room(arrays, lines, CacheLine([0; CACHE_LINE])).as_mut_ptr().cast()
}

/// One job at work. Its unsafe methods need iterations that were admitted.
struct Run<'a, L> {
    inputs: &'a [u64],
    /// Gives the host address of an access in an iteration, and its step, from the inputs.
    locate: L,
    schedule: &'a Schedule,
    table: *const u8,
    /// The host address of each access in the block's first iteration.
    pointers: &'a mut [*mut u8],
    arrays: *mut u8,
    carries: &'a mut [u32],
    generators: &'a mut [[Prng; WORKERS]],
    /// What gathers load from.
    memory: *const u8,
    hulls: &'a mut [Hull],
}

impl<'a, L: Fn(&[u64], usize, usize) -> (*mut u8, i64)> Run<'a, L> {
    /// For a schedule that has no generator, reduction or gather.
    #[inline(always)]
    fn plain(
        workspace: &'a mut Workspace,
        (schedule, table): (&'a Schedule, Option<&HalfTable>),
        inputs: &'a [u64],
        accesses: usize,
        locate: L,
    ) -> Self {
        Run {
            inputs,
            locate,
            schedule,
            table: address_of(table),
            pointers: room(&mut workspace.pointers, accesses, std::ptr::null_mut()),
            arrays: arrays_for(schedule, &mut workspace.arrays),
            carries: &mut [],
            generators: &mut [],
            memory: std::ptr::null(),
            hulls: &mut [],
        }
    }

    #[inline(always)]
    fn place(&self, place: Place) -> *const u8 {
        match place {
            Place::Workspace(offset) => self.arrays.wrapping_add(offset),
            Place::Table => self.table,
            Place::Memory(access) => self.pointers[access],
        }
    }

    /// Fills the arrays that are the same in every block.
    #[inline(always)]
    unsafe fn splat(&mut self, iterations: usize) {
        let (schedule, inputs) = (self.schedule, self.inputs);
        for splat in &schedule.splats {
            let value = splat.value.get(inputs);
            let word = if splat.ty == Ty::I32 { value | value << 32 } else { value };
            let granules = splat.words.min(iterations).div_ceil(GRANULE);
            let out = self.arrays.wrapping_add(splat.place).cast::<[u64; GRANULE]>();
            // SAFETY: the place was reserved for this many words, in whole granules.
            (0..granules).for_each(|granule| unsafe { out.add(granule).write([word; GRANULE]) });
        }
    }

    /// Gives the length of the blocks that they suit.
    #[inline(always)]
    unsafe fn fill_patterns(&mut self, job: Job) -> usize {
        let mut block = self.schedule.block;
        for &Pattern { input, ty, place } in &self.schedule.patterns {
            block -= block % job.shares;
            let length = ty.bytes() * block.min(job.iterations.next_multiple_of(job.shares));
            // SAFETY: the place was reserved for a block of such values.
            let array = unsafe { std::slice::from_raw_parts_mut(self.arrays.add(place), length) };
            for (item, inputs) in
                array.chunks_mut(ty.bytes()).zip(job.inputs.chunks(job.routine.inputs))
            {
                item.copy_from_slice(&inputs[input].to_le_bytes()[..ty.bytes()]);
            }
            let mut filled = ty.bytes() * job.shares;
            while filled < length {
                array.copy_within(..filled.min(length - filled), filled);
                filled *= 2;
            }
        }
        block
    }

    /// Gives the iterations that it did.
    #[inline(always)]
    unsafe fn blocks(&mut self, done: usize, iterations: usize, block: usize) -> usize {
        // SAFETY: this is the caller's promise.
        unsafe { self.splat(iterations) };
        let (mut first, mut count) =
            (0, if iterations < LEAST_ALIGNED { 0 } else { self.lead(done) });
        while first < iterations {
            if count == 0 {
                count = block.min(iterations - first);
            }
            for (access, pointer) in self.pointers.iter_mut().enumerate() {
                *pointer = (self.locate)(self.inputs, access, done + first).0;
            }
            // SAFETY: the block is within the admitted iterations, and no longer than the arrays.
            let passed = unsafe { self.steps(done + first, count) };
            first += passed;
            if passed < std::mem::take(&mut count) {
                break;
            }
        }
        first
    }

    /// The iterations of a short first block that lines the rest up with the cache, if any does.
    fn lead(&self, done: usize) -> usize {
        let Some(access) = self.schedule.aligned else { return 0 };
        let (start, step) = (self.locate)(self.inputs, access, done);
        let is_aligned = |&iteration: &usize| {
            start
                .wrapping_offset(step as isize * iteration as isize)
                .addr()
                .is_multiple_of(CACHE_LINE)
        };
        (0..CACHE_LINE / 4).find(is_aligned).unwrap_or(0)
    }

    /// Runs a block, for which the pointers are set. It gives the iterations before any that was sought.
    #[inline(always)]
    unsafe fn steps(&mut self, first: usize, count: usize) -> usize {
        let (schedule, inputs, mut passed) = (self.schedule, self.inputs, count);

        for step in &schedule.steps {
            let array = |offset: usize| self.arrays.wrapping_add(offset);
            let stride = |access: usize| (self.locate)(inputs, access, first).1.cast_unsigned();
            // SAFETY: scheduling gave each array room for a block, and lets an output overlap an
            // input only as kernels allow. Each stream is in tile memory and aligned, and any load
            // that shares bytes with a store is ahead of it.
            unsafe {
                match *step {
                    Step::Apply { kernel, out, args: [a, b, c], lanes, fixed, .. } => {
                        let out = self.place(out).cast_mut();
                        let args = [self.place(a), self.place(b), self.place(c)];
                        kernel.run(KernelArgs { out, args, count: count * lanes, extra: fixed });
                    }
                    Step::Fused { entry } => {
                        let entry = fused_kernel(schedule, entry);
                        let scratch = array(schedule.workspace - schedule.scratch);
                        entry(self.arrays, inputs.as_ptr(), self.pointers.as_ptr(), scratch, count);
                    }
                    Step::Gather { kernel, out, from, hull } => {
                        let hull = (&raw mut self.hulls[hull]).cast_const().cast();
                        let args = [self.place(from), self.memory, hull];
                        kernel.run(KernelArgs { out: array(out), args, count, extra: 0 });
                    }
                    Step::Find { kernel, from } => {
                        let (out, args) = ((&raw mut passed).cast(), [self.place(from); 3]);
                        kernel.run(KernelArgs { out, args, count, extra: 0 });
                    }
                    Step::Load { kernel, out, access } => {
                        let args = [self.pointers[access].cast_const(); 3];
                        kernel.run(KernelArgs {
                            out: array(out),
                            args,
                            count,
                            extra: stride(access),
                        });
                    }
                    Step::Store { kernel, from, access } => {
                        let (out, args) = (self.pointers[access], [self.place(from); 3]);
                        kernel.run(KernelArgs { out, args, count, extra: stride(access) });
                    }
                    Step::Count { kernel, out, ramp } => {
                        let (start, extra) = (ramp.at(inputs, first), ramp.step.get(inputs));
                        let args = [(&raw const start).cast(); 3];
                        kernel.run(KernelArgs { out: array(out), args, count, extra });
                    }
                    Step::Reduce { kernel, from: [first, second], carry, terms } => {
                        let args = [first, second, second].map(|it| array(it).cast_const());
                        let out = self.carries.as_mut_ptr().add(carry).cast();
                        kernel.run(KernelArgs { out, args, count, extra: terms as u64 });
                    }
                    Step::Spread { kernel, from, out, step } => {
                        let (out, args) = (array(out), [self.place(from); 3]);
                        kernel.run(KernelArgs { out, args, count, extra: step as u64 });
                    }
                    Step::Draw(ref generator, index) => {
                        generator.fill(&mut self.generators[index], self.arrays, count);
                    }
                }
            }
        }
        passed
    }
}
