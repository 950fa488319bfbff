//! Which streams a kernel can read and write where they lie, and which of them share an array.

use crate::fused::{Array, MAX_STEP, Source};
use crate::scalar::{Ramp, Scalar};

/// An item of memory that a loop touches in each round.
#[derive(Clone, Copy)]
pub struct Access {
    /// Its base address.
    pub ramp: Ramp,
    /// What is added to that.
    pub offset: u32,
    /// The least address that it may touch.
    pub floor: u32,
    /// Its size in bytes.
    pub length: u32,
    /// What its address must be a multiple of.
    pub align: u32,
    /// What is done with it.
    pub kind: AccessKind,
}

/// What a loop does with an item.
#[derive(Clone, Copy, PartialEq)]
pub enum AccessKind {
    /// It reads it before any store of the round.
    Load,
    /// A load that follows a store of the same round.
    LateLoad,
    /// It writes it.
    Store,
    /// Only the scalar loop touches it, and the streams must keep clear of it.
    Footprint,
}

/// An access with its inputs filled in. A starter writes these too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Stream {
    /// The tile address in round 0.
    pub start: i64,
    /// The bytes from one item to the next.
    pub step: i64,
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
    pub fn hull(self, length: u32, rounds: [i64; 2]) -> [i64; 2] {
        let ends = rounds.map(|round| self.start + round * self.step);
        [ends[0].min(ends[1]), ends[0].max(ends[1]) + i64::from(length)]
    }
}

/// What a schedule takes for granted about one of the body's accesses.
#[derive(Clone, Copy, PartialEq)]
pub struct Position {
    /// Which one.
    pub access: usize,
    /// The bytes of each item.
    pub length: u32,
    is_store: bool,
    /// If it is known.
    pub step: Option<i64>,
    /// The access that starts the array in which it is an item, which may be itself.
    pub leader: usize,
    /// How far past that it is.
    pub distance: i64,
}

/// The positions of the body's accesses. The stores come first, in order.
#[derive(Default, PartialEq)]
pub struct Layout(pub Vec<Position>);

impl Position {
    /// The step, if the items are close enough together to be loaded as vectors.
    pub fn close_step(self) -> Option<u32> {
        let step = u32::try_from(self.step?).ok().filter(|step| step.is_power_of_two());
        step.filter(|step| (self.length..=MAX_STEP).contains(step))
    }

    /// Whether the stream is an array of values as it stands in memory.
    pub fn is_dense(self) -> bool {
        self.length >= 4 && self.close_step() == Some(self.length)
    }

    /// A close stream as part of its array.
    pub fn source(self) -> Source {
        let step = self.close_step().expect("only such streams are read in place");
        let (array, offset) = (Array::Stream(self.leader), self.distance as u32);
        Source::Items { array, offset, bytes: self.length, step }
    }
}

impl Layout {
    /// What holds in every job.
    pub fn general(accesses: &[Access], used: &[usize]) -> Layout {
        let step = |access: usize| match accesses[access].ramp.step {
            Scalar::Constant(step) => Some(i64::from(step as i32)),
            Scalar::Input(_) => None,
        };
        Layout::new(accesses, used, step, |a, b| {
            let distance = accesses[a].offset.wrapping_sub(accesses[b].offset).cast_signed();
            (accesses[a].ramp == accesses[b].ramp).then_some(distance.into())
        })
    }

    /// What holds in a job with these streams.
    pub fn observed(accesses: &[Access], used: &[usize], streams: &[Stream]) -> Layout {
        let distance = |a: usize, b: usize| Some(streams[a].start - streams[b].start);
        Layout::new(accesses, used, |access| Some(streams[access].step), distance)
    }

    fn new(
        accesses: &[Access],
        used: &[usize],
        step: impl Fn(usize) -> Option<i64>,
        distance: impl Fn(usize, usize) -> Option<i64>,
    ) -> Layout {
        let alone = |&access: &usize| {
            let (length, is_store) =
                (accesses[access].length, accesses[access].kind == AccessKind::Store);
            Position { access, length, is_store, step: step(access), leader: access, distance: 0 }
        };
        let placed = |it: Position| {
            let kind = |position: Position| (position.length, position.is_store, position.step);
            let past = |other: Position| {
                let step =
                    it.close_step().filter(|&step| step > it.length && kind(it) == kind(other))?;
                let distance = distance(it.access, other.access)?;
                let is_item = (0..=2 * i64::from(step)).contains(&distance)
                    && distance % i64::from(it.length) == 0;
                is_item.then_some((distance, other.access))
            };
            let lowest = used.iter().map(alone).filter_map(past).max();
            lowest.map_or(it, |(distance, leader)| Position { leader, distance, ..it })
        };
        Layout(used.iter().map(alone).map(placed).collect())
    }

    /// Whether it holds for these streams.
    #[inline]
    pub fn fits(&self, streams: &[Stream]) -> bool {
        self.0.iter().all(|it| {
            it.step.is_none_or(|step| step == streams[it.access].step)
                && streams[it.access].start - streams[it.leader].start == it.distance
        })
    }

    /// The position of one access.
    pub fn of(&self, access: usize) -> Position {
        *self.0.iter().find(|it| it.access == access).expect("the body makes the access")
    }

    /// The sets of stores that write every byte of an array, each in order of address.
    pub fn whole_arrays(&self) -> Vec<Vec<usize>> {
        let stores = || self.0.iter().filter(|it| it.is_store);
        let from = |first: &Position| {
            let item =
                |at: u32| stores().find(|it| (it.leader, it.distance) == (first.access, at.into()));
            let offsets = (0..first.close_step()?).step_by(first.length as usize);
            offsets.map(|at| Some(item(at)?.access)).collect()
        };
        stores().filter_map(from).collect()
    }
}
