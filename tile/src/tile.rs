//! The whole state of a tile.

use crate::run_ahead::Pacing;
use crate::schedule::Schedule;
use crate::{Context, ContextId, Memory};
use ipujit_isa::memory_map::{BASE, END, SCRATCH, STACK};
use ipujit_isa::{FpControl, Program, Slot, SlotSet, WORKERS};
use std::ops::Range;
use std::sync::Arc;

/// Memory, a supervisor and six workers, with a program loaded. A clone is a full snapshot.
#[derive(Clone)]
pub struct Tile {
    pub(crate) program: Arc<Program>,
    pub(crate) memory: Memory,
    pub(crate) contexts: Box<[Context; WORKERS + 1]>,
    pub(crate) schedule: Schedule,
    pub(crate) pacing: Pacing,
    pub(crate) status_is_read: bool,
}

impl Tile {
    /// An idle tile whose memory holds the program's data, and zeros. It is seeded with 0.
    pub fn new(program: Arc<Program>) -> Tile {
        let mut tile = Tile {
            memory: Memory::default(),
            contexts: Box::default(),
            schedule: Schedule::default(),
            pacing: Pacing::default(),
            status_is_read: program.reads_fp_status(),
            program,
        };
        // The host commits no page for the zeros between the two.
        let (image, segments) = (tile.program.image(), tile.program.segments());
        for addresses in [BASE..segments.code_end, segments.stacks().end..tile.program.end()] {
            let bytes = (addresses.start - BASE) as usize..(addresses.end - BASE) as usize;
            tile.memory.all_mut()[bytes.clone()].copy_from_slice(&image[bytes]);
        }
        for id in ContextId::workers() {
            let base = tile.stack_top(id);
            tile.context_mut(id).set(Slot::WSR, id.index() as u64);
            tile.context_mut(id).set(Slot::WORKER_BASE, base.into());
        }
        tile.seed(0);
        tile
    }

    /// Becomes a copy of another tile, without allocating.
    pub fn copy_from(&mut self, source: &Tile) {
        let Tile { program, memory, contexts, schedule, pacing, status_is_read } = source;
        self.program.clone_from(program);
        self.memory.clone_from(memory);
        self.contexts.clone_from(contexts);
        (self.schedule, self.pacing, self.status_is_read) = (*schedule, *pacing, *status_is_read);
    }

    /// The program.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The memory.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The memory, for writing.
    #[inline]
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// A context's registers.
    #[inline]
    pub fn context(&self, id: ContextId) -> &Context {
        &self.contexts[id.index()]
    }

    /// A context's registers, for writing.
    #[inline]
    pub fn context_mut(&mut self, id: ContextId) -> &mut Context {
        &mut self.contexts[id.index()]
    }

    /// Reads a context's register. The weights are the same for all.
    #[inline]
    pub fn register(&self, id: ContextId, slot: Slot) -> u64 {
        let owner = if SlotSet::WEIGHTS.contains(slot) { ContextId::SUPERVISOR } else { id };
        self.context(owner).get(slot)
    }

    /// Writes a context's register. All share `DBG_DATA` and the weights, and the workers' status
    /// follows from the workers alone.
    #[inline]
    pub fn set_register(&mut self, id: ContextId, slot: Slot, value: u64) {
        if slot == Slot::DBG_DATA || SlotSet::WEIGHTS.contains(slot) {
            self.contexts.iter_mut().for_each(|context| context.set(slot, value));
        } else if slot != Slot::WORKER_STATUS {
            self.context_mut(id).set(slot, value);
        }
    }

    /// The address that a context's stack grows down from, and where a worker's scratch starts.
    pub fn stack_top(&self, id: ContextId) -> u32 {
        self.stacks().start + id.index() as u32 * (STACK + SCRATCH) + STACK
    }

    /// The addresses of all stacks and scratch.
    pub fn stacks(&self) -> Range<u32> {
        self.program.segments().stacks()
    }

    /// The addresses that neither the program nor the stacks use.
    pub fn free_memory(&self) -> Range<u32> {
        self.program.end().next_multiple_of(64)..END
    }

    /// Gives each worker its own random stream, which depends only on the seed.
    pub fn seed(&mut self, seed: u64) {
        // SplitMix64 is a bijection, so the two words of one worker are never both zero.
        let mix = |mut z: u64| {
            z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            z ^ z >> 31
        };
        let mut counter = mix(seed);
        for id in ContextId::workers() {
            for slot in [Slot::PRNG_0, Slot::PRNG_1] {
                counter = counter.wrapping_add(0x9E37_79B9_7F4A_7C15);
                self.context_mut(id).set(slot, mix(counter));
            }
        }
    }

    /// Sets `FP_ICTL`, which each worker copies to `FP_CTL` when it is launched.
    pub fn set_fp_control(&mut self, control: FpControl) {
        self.context_mut(ContextId::SUPERVISOR).set(Slot::FP_CTL, control.bits().into());
    }

    /// Keeps `FP_STS` up to date even if the program never reads it. Floating point is then slower.
    pub fn track_fp_status(&mut self) {
        self.status_is_read = true;
    }
}
