//! Deciding how many rounds a plan may run.

use super::{Access, AccessKind, Bound, Routine};
use ipujit_isa::Ty;
use ipujit_isa::memory_map::{BASE, END};

/// Keeps address arithmetic far from overflow. A longer loop goes on in scalar code.
const MAX_ROUNDS: u64 = 1 << 30;

/// An access with its inputs filled in.
#[derive(Clone, Copy, Default, Debug)]
pub struct Stream {
    /// The tile address in round 0.
    pub start: i64,
    pub step: i64,
    /// All the addresses that it could touch, its history and one spare round included.
    reach: [i64; 2],
}

impl Stream {
    /// The tile address of a round's item.
    #[inline(always)]
    pub fn address(&self, round: usize) -> i64 {
        self.start + self.step * round as i64
    }

    /// Where a round's item is, given where tile address 0 would be.
    #[inline(always)]
    pub fn host_address(&self, memory: *mut u8, round: usize) -> *mut u8 {
        memory.wrapping_offset(self.address(round) as isize)
    }

    /// The addresses from the lowest to just past the highest, over these rounds.
    #[inline(always)]
    fn hull(self, access: &Access, first: i64, last: i64) -> [i64; 2] {
        let ends = [first, last].map(|round| self.start + round * self.step);
        [ends[0].min(ends[1]), ends[0].max(ends[1]) + i64::from(access.length)]
    }
}

impl Bound {
    /// How many rounds, up to `wanted`, it allows.
    #[inline(always)]
    fn rounds(&self, inputs: &[u64], wanted: u64) -> u64 {
        let from_first = self.ramp.start.get(inputs).wrapping_sub(self.first.get(inputs));
        let (at, size) = (from_first & self.ty.mask(), self.size.get(inputs));
        let step = match self.ty {
            Ty::I32 => i64::from(self.ramp.step.get(inputs) as i32),
            Ty::I64 => self.ramp.step.get(inputs).cast_signed(),
        };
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
        let apart = |&[a, b]: &[usize; 2]| {
            let ([low, high], [other_low, other_high]) = (streams[a].reach, streams[b].reach);
            high <= other_low
                || other_high <= low
                || self.apart([a, b], [streams[a], streams[b]], rounds)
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
            let [low, high] = stream.hull(access, 0, last);
            sound &= (low >= BASE.into())
                & (high <= END.into())
                & ((start | step.cast_unsigned()) & (access.align - 1) == 0);
            let earlier = self.history * stream.step.abs();
            stream.reach = [low - earlier, high + earlier];
        }
        sound
    }

    /// Whether no round of the second access can see what an earlier round of the first wrote.
    #[inline(never)]
    fn apart(&self, pair: [usize; 2], [written, other]: [Stream; 2], rounds: i64) -> bool {
        let [writer, access] = pair.map(|index| &self.accesses[index]);
        let hull = |stream: Stream, access: &Access| {
            let first = if access.kind == AccessKind::Store { -self.history } else { 0 };
            stream.hull(access, first, access.last_round(rounds))
        };
        let ([low, high], [other_low, other_high]) = (hull(written, writer), hull(other, access));
        if high <= other_low || other_high <= low {
            return true;
        }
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

impl Access {
    /// The results load for the round after the last.
    #[inline(always)]
    fn last_round(&self, rounds: i64) -> i64 {
        if self.kind == AccessKind::Store { rounds - 1 } else { rounds }
    }
}
