//! Deciding how many rounds a plan may run.

use super::{AccessKind, Bound, Routine};
use ipujit_isa::Ty;
use ipujit_isa::memory_map::END;
use ipujit_simd::streams::Stream;

/// Keeps address arithmetic far from overflow. A longer loop goes on in scalar code.
pub const MAX_ROUNDS: u64 = 1 << 30;

impl Bound {
    #[inline(always)]
    pub(super) fn step(&self, inputs: &[u64]) -> i64 {
        match self.ty {
            Ty::I32 => i64::from(self.ramp.step.get(inputs) as i32),
            Ty::I64 => self.ramp.step.get(inputs).cast_signed(),
        }
    }

    /// How many rounds, up to `wanted`, it allows.
    #[inline(always)]
    pub(super) fn rounds(&self, inputs: &[u64], wanted: u64) -> u64 {
        let from_first = self.ramp.start.get(inputs).wrapping_sub(self.first.get(inputs));
        let (at, size, step) =
            (from_first & self.ty.mask(), self.size.get(inputs), self.step(inputs));
        if at >= size || (at | step.cast_unsigned()) & (self.align - 1) != 0 {
            return 0;
        }
        let (room, pace) = (if step < 0 { at } else { size - 1 - at }, step.unsigned_abs());
        if (wanted + self.spare).saturating_sub(1).saturating_mul(pace) <= room {
            return wanted;
        }
        let steps = if pace.is_power_of_two() { room >> pace.ilog2() } else { room / pace };
        (steps + 1).saturating_sub(self.spare)
    }
}

impl Routine {
    /// The number of rounds to run, which is 0 if vectors could change the outcome.
    ///
    /// Otherwise `streams`, which has an entry for each access, is filled in, and each is aligned and
    /// in tile memory for those rounds and one more.
    #[inline]
    pub(super) fn admit(&self, inputs: &[u64], streams: &mut [Stream]) -> usize {
        let limit = |rounds, bound: &Bound| bound.rounds(inputs, rounds);
        let (counting, ranges) = self.bounds.split_at(self.counting_bounds);
        let mut rounds = counting.iter().fold(MAX_ROUNDS, limit) as i64;
        if !self.locate(inputs, rounds, streams) {
            // A stream meets the edge of memory, or is misaligned, and its own bound says when.
            rounds = ranges.iter().fold(rounds as u64, limit) as i64;
            if !self.locate(inputs, rounds, streams) {
                return 0;
            }
        }
        let rounds = self.rounds_apart(inputs, rounds);
        let apart = |&pair: &[usize; 2]| {
            let [[low, high], [other_low, other_high]] =
                pair.map(|access| self.hull(access, streams, rounds));
            high <= other_low || other_high <= low || self.keeps_clear(pair, streams)
        };
        if self.hazards.iter().all(apart) { rounds as usize } else { 0 }
    }

    /// Fills in the streams, and returns whether each is aligned and in tile memory up to and
    /// including round `last`. The host's safety rests on this.
    #[inline(always)]
    fn locate(&self, inputs: &[u64], last: i64, streams: &mut [Stream]) -> bool {
        let mut sound = true;
        for (access, stream) in self.accesses.iter().zip(streams) {
            let start = (access.ramp.start.get(inputs) as u32).wrapping_add(access.offset);
            let step = access.ramp.step.get(inputs) as i32;
            (stream.start, stream.step) = (start.into(), step.into());
            let [low, high] = stream.hull(access.length, [0, last]);
            sound &= (low >= access.floor.into())
                & (high <= END.into())
                & ((start | step.cast_unsigned()) & (access.align - 1) == 0);
        }
        sound
    }

    /// The first and last round in which an access must not meet another. Stores count from the
    /// rounds that loads look back on, and the results load for the round after the last.
    #[inline(always)]
    pub(super) fn hazard_rounds(&self, access: usize, rounds: i64) -> [i64; 2] {
        match self.accesses[access].kind {
            AccessKind::Store => [-self.history, rounds - 1],
            _ => [0, rounds],
        }
    }

    /// The addresses that it covers in those rounds.
    #[inline(always)]
    fn hull(&self, access: usize, streams: &[Stream], rounds: i64) -> [i64; 2] {
        streams[access].hull(self.accesses[access].length, self.hazard_rounds(access, rounds))
    }

    /// Whether, however long they run, no round of the second access can see what an earlier round
    /// of the first wrote.
    #[inline(never)]
    pub(super) fn keeps_clear(&self, pair: [usize; 2], streams: &[Stream]) -> bool {
        let [writer, access] = pair.map(|index| &self.accesses[index]);
        let [written, other] = pair.map(|index| streams[index]);
        let (length, other_length) = (i64::from(writer.length), i64::from(access.length));
        if written.step == other.step && written.step != 0 {
            let phase = (other.start - written.start).rem_euclid(written.step);
            if phase >= length && phase + other_length <= written.step.abs() {
                return true;
            }
        }
        // Working in place is fine while the loads keep ahead of the stores.
        let lead = match access.kind {
            AccessKind::Load => 1,
            AccessKind::LateLoad => 0,
            AccessKind::Store | AccessKind::Footprint => return false,
        };
        let stored = written.start - self.history * written.step;
        let loaded = other.start + (lead - self.history) * other.step;
        match written.step {
            0 => false,
            1.. => other.step >= written.step && loaded >= stored + length,
            _ => other.step <= written.step && loaded + other_length <= stored,
        }
    }
}
