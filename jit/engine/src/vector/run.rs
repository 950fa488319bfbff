//! Running a schedule's steps on raw memory.
#![allow(unsafe_code)]

use super::{Routine, Schedule};
use crate::Activity;
use ipujit_isa::op::Prng;
use ipujit_isa::{Ty, WORKERS};
use ipujit_kernels::{Call, GRANULE, TOGETHER, advanced};
use ipujit_simd::fused::{self, MAX_STEP, TURN};
use ipujit_simd::schedule::{Place, Step};
use ipujit_simd::streams::Stream;

/// Kernels round up to a turn, and so may read that much past a stream's end.
const _: () = assert!(ipujit_tile::Memory::SLACK >= MAX_STEP as usize * TURN);
const _: () = assert!(TURN.is_multiple_of(GRANULE));

const CACHE_LINE: usize = 64;
/// From this many rounds on, it pays to line a stream up with the cache.
pub const LEAST_ALIGNED: usize = 1024;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached through pointers")] [u8; CACHE_LINE]);

/// What a job works in.
pub struct Workspace {
    arrays: Vec<CacheLine>,
    pointers: Vec<*mut u8>,
    generators: Vec<[Prng; WORKERS]>,
    /// What the last job's reductions came to.
    pub carries: Vec<u32>,
    pub results: Vec<u64>,
}

impl Workspace {
    pub const EMPTY: Workspace = Workspace {
        arrays: Vec::new(),
        pointers: Vec::new(),
        carries: Vec::new(),
        generators: Vec::new(),
        results: Vec::new(),
    };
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

/// Some rounds of a routine, for one worker or for all of them in turn.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub routine: &'a Routine,
    /// Those of each worker that it stands for.
    pub inputs: &'a [u64],
    pub streams: &'a [Stream],
    pub rounds: usize,
}

impl Job<'_> {
    #[inline(always)]
    pub fn is_joint(&self) -> bool {
        self.inputs.len() > self.routine.words
    }

    /// Returns whether it ran, which only a joint job can fail to do.
    ///
    /// # Safety
    /// `memory` is the origin of a tile's memory, and the streams' items have been admitted.
    #[inline(always)]
    pub unsafe fn run(
        self,
        memory: *mut u8,
        workspace: &mut Workspace,
        activity: &mut Activity,
    ) -> bool {
        let Job { routine, inputs, streams, rounds } = self;
        let Some((schedule, table)) = self.schedule() else { return false };

        activity.table_rounds += if table.is_some() { rounds as u64 } else { 0 };
        activity.joint_rounds += if self.is_joint() { rounds as u64 } else { 0 };
        let Workspace { arrays, pointers, carries, generators, .. } = workspace;
        let carries = room(carries, routine.carries.len() + TOGETHER, 0);
        carries
            .iter_mut()
            .zip(&routine.carries)
            .for_each(|(it, first)| *it = first.get(inputs) as u32);
        let generators = room(generators, schedule.draws.len(), [Prng([0; 2]); WORKERS]);
        for (states, &first_step) in generators.iter_mut().zip(&schedule.draws) {
            let generator = routine.body.generator.expect("only a generator draws");
            for (state, inputs) in states.iter_mut().zip(inputs.chunks(routine.words)) {
                *state = advanced(generator.first(inputs), first_step.into());
            }
        }
        let lines = schedule.workspace.div_ceil(CACHE_LINE);
        let mut run = Run {
            job: self,
            schedule,
            table: table.as_ref().map_or(std::ptr::null(), |table| table.as_ptr().cast()),
            pointers: room(pointers, streams.len(), memory),
            memory,
            arrays: room(arrays, lines, CacheLine([0; CACHE_LINE])).as_mut_ptr().cast(),
            carries,
            generators,
        };
        // SAFETY: this is the caller's promise, and the workspace is large enough.
        unsafe { run.blocks() };
        true
    }
}

/// One job at work. Its unsafe methods need rounds that were admitted.
struct Run<'a> {
    job: Job<'a>,
    schedule: &'a Schedule,
    table: *const u8,
    /// The host address of each access in the block's first round.
    pointers: &'a mut [*mut u8],
    memory: *mut u8,
    arrays: *mut u8,
    carries: &'a mut [u32],
    generators: &'a mut [[Prng; WORKERS]],
}

impl Run<'_> {
    #[inline(always)]
    fn place(&self, place: Place) -> *const u8 {
        match place {
            Place::Workspace(offset) => self.arrays.wrapping_add(offset),
            Place::Table => self.table,
            Place::Memory(access) => self.pointers[access],
        }
    }

    #[inline(always)]
    unsafe fn blocks(&mut self) {
        let (schedule, Job { inputs, rounds, .. }) = (self.schedule, self.job);
        for splat in &schedule.splats {
            let value = splat.value.get(inputs);
            let word = if splat.ty == Ty::I32 { value | value << 32 } else { value };
            let granules = splat.words.min(rounds).div_ceil(GRANULE);
            let out = self.arrays.wrapping_add(splat.place).cast::<[u64; GRANULE]>();
            // SAFETY: the place was reserved for this many words, in whole granules.
            (0..granules).for_each(|granule| unsafe { out.add(granule).write([word; GRANULE]) });
        }
        let (mut first, mut count) = (0, if rounds < LEAST_ALIGNED { 0 } else { self.lead() });
        while first < rounds {
            if count == 0 {
                count = schedule.block.min(rounds - first);
            }
            // SAFETY: the block is within the admitted rounds, and no longer than the arrays.
            unsafe { self.block(first, count) };
            first += std::mem::take(&mut count);
        }
    }

    /// The rounds of a short first block that lines the rest up with the cache, if any does.
    fn lead(&self) -> usize {
        let Some(access) = self.schedule.aligned else { return 0 };
        let (stream, mut counts) = (self.job.streams[access], 0..CACHE_LINE / 4);
        let is_aligned = |&round: &usize| stream.address(round) % CACHE_LINE as i64 == 0;
        counts.find(is_aligned).unwrap_or(0)
    }

    #[inline(always)]
    unsafe fn block(&mut self, first: usize, count: usize) {
        let (schedule, Job { inputs, streams, .. }) = (self.schedule, self.job);
        for (pointer, stream) in self.pointers.iter_mut().zip(streams) {
            *pointer = stream.host_address(self.memory, first);
        }
        for step in &schedule.steps {
            let array = |offset: usize| self.arrays.wrapping_add(offset);
            let stride = |access: usize| streams[access].step.cast_unsigned();
            // SAFETY: scheduling gave each array room for a block, and lets an output overlap an
            // input only as kernels allow. Admission put each stream in tile memory, aligned, with
            // any load that shares bytes with a store ahead of it.
            unsafe {
                match *step {
                    Step::Apply { kernel, out, args: [a, b, c], lanes, fixed, .. } => {
                        let out = self.place(out).cast_mut();
                        let args = [self.place(a), self.place(b), self.place(c)];
                        kernel.run(Call { out, args, count: count * lanes, extra: fixed });
                    }
                    Step::Fused { entry } => {
                        let code = schedule.code.as_ref().expect("fused steps have code");
                        let entry = code.address().add(entry);
                        let entry = std::mem::transmute::<*const u8, fused::Entry>(entry);
                        let scratch = array(schedule.workspace - schedule.scratch);
                        entry(self.arrays, inputs.as_ptr(), self.pointers.as_ptr(), scratch, count);
                    }
                    Step::Gather { kernel, out, access } => {
                        let args = [self.pointers[access].cast_const(); 3];
                        kernel.run(Call { out: array(out), args, count, extra: stride(access) });
                    }
                    Step::Scatter { kernel, from, access } => {
                        let (out, args) = (self.pointers[access], [self.place(from); 3]);
                        kernel.run(Call { out, args, count, extra: stride(access) });
                    }
                    Step::Count { kernel, out, ramp } => {
                        let (start, extra) = (ramp.at(inputs, first), ramp.step.get(inputs));
                        let args = [(&raw const start).cast(); 3];
                        kernel.run(Call { out: array(out), args, count, extra });
                    }
                    Step::Reduce { kernel, from: [first, second], carry, terms } => {
                        let args = [first, second, second].map(|it| array(it).cast_const());
                        let out = self.carries.as_mut_ptr().add(carry).cast();
                        kernel.run(Call { out, args, count, extra: terms as u64 });
                    }
                    Step::Spread { kernel, from, out, step } => {
                        let (out, args) = (array(out), [self.place(from); 3]);
                        kernel.run(Call { out, args, count, extra: step as u64 });
                    }
                    Step::Draw(ref generator, index) => {
                        generator.fill(&mut self.generators[index], self.arrays, count);
                    }
                }
            }
        }
    }
}
