//! Which streams a kernel can read and write where they lie, and which of them share an array.

use crate::fused::{Array, MAX_STEP, Source};
use crate::scalar::{Ramp, Scalar};

/// An item of memory that a loop touches in each iteration.
#[derive(Clone, Copy)]
pub struct Access {
    /// Its base address.
    pub ramp: Ramp,
    /// What is added to that.
    pub offset: u32,
    /// Its size in bytes.
    pub length: u32,
    /// Whether it is written, and not read.
    pub is_store: bool,
}

impl Access {
    /// Its items in a job that has these inputs.
    #[inline(always)]
    pub fn stream(&self, inputs: &[u64]) -> Progression {
        let start = (self.ramp.start.get(inputs) as u32).wrapping_add(self.offset);
        Progression { start: start.into(), step: (self.ramp.step.get(inputs) as i32).into() }
    }
}

/// An access with its inputs filled in.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Progression {
    /// The tile address in iteration 0.
    pub start: i64,
    /// The bytes from one item to the next.
    pub step: i64,
}

impl Progression {
    /// The tile address of an iteration's item.
    #[inline(always)]
    pub fn address(&self, iteration: usize) -> i64 {
        self.start + self.step * iteration as i64
    }

    /// Where an iteration's item is, given where tile address 0 would be.
    #[inline(always)]
    pub fn host_address(&self, memory: *mut u8, iteration: usize) -> *mut u8 {
        memory.wrapping_offset(self.address(iteration) as isize)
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
    /// The step, if the items are close enough together to be loaded as vectors.
    pub close_step: Option<u32>,
    /// The access that starts the array in which it is an item, which may be itself.
    pub leader: usize,
    /// How far past that it is.
    pub distance: i64,
}

/// The position of each of the body's accesses.
#[derive(Clone, Default, PartialEq)]
pub struct StreamLayout(pub Vec<Position>);

impl Position {
    /// Whether the stream is an array of values as it stands in memory.
    pub fn is_dense(self) -> bool {
        self.length >= 4 && self.close_step == Some(self.length)
    }

    /// A close stream as part of its array.
    pub fn source(self) -> Source {
        let step = self.close_step.expect("only such streams are read in place");
        let (array, offset) = (Array::Stream(self.leader), self.distance as u32);
        Source::Items { array, offset, bytes: self.length, step }
    }
}

impl StreamLayout {
    /// What holds in every job.
    pub fn general(accesses: &[Access]) -> StreamLayout {
        let step = |access: usize| match accesses[access].ramp.step {
            Scalar::Constant(step) => Some(i64::from(step as i32)),
            Scalar::Input(_) => None,
        };
        StreamLayout::new(accesses, step, |a, b| {
            let distance = accesses[a].offset.wrapping_sub(accesses[b].offset).cast_signed();
            (accesses[a].ramp == accesses[b].ramp).then_some(distance.into())
        })
    }

    /// What holds in one job, given the stream of each access.
    pub fn observed(accesses: &[Access], stream: impl Fn(usize) -> Progression) -> StreamLayout {
        let distance = |a: usize, b: usize| Some(stream(a).start - stream(b).start);
        StreamLayout::new(accesses, |access| Some(stream(access).step), distance)
    }

    fn new(
        accesses: &[Access],
        step: impl Fn(usize) -> Option<i64>,
        distance: impl Fn(usize, usize) -> Option<i64>,
    ) -> StreamLayout {
        let alone = |(access, &Access { length, is_store, .. }): (usize, &Access)| {
            let is_close =
                |step: &u32| step.is_power_of_two() && (length..=MAX_STEP).contains(step);
            let close_step = step(access).and_then(|it| u32::try_from(it).ok()).filter(is_close);
            Position { access, length, is_store, close_step, leader: access, distance: 0 }
        };
        let all: Vec<_> = accesses.iter().enumerate().map(alone).collect();
        let placed = |&it: &Position| {
            let kind = |it: &Position| (it.length, it.is_store, it.close_step);
            let past = |other: &Position| {
                let step =
                    it.close_step.filter(|&step| step > it.length && kind(&it) == kind(other))?;
                let distance = distance(it.access, other.access)?;
                let is_item = (0..=2 * i64::from(step)).contains(&distance)
                    && distance % i64::from(it.length) == 0;
                is_item.then_some((distance, other.access))
            };
            let lowest = all.iter().filter_map(past).max();
            lowest.map_or(it, |(distance, leader)| Position { leader, distance, ..it })
        };
        StreamLayout(all.iter().map(placed).collect())
    }

    /// Whether it holds for a job, given the stream of each access.
    #[inline(always)]
    pub fn fits(&self, stream: impl Fn(usize) -> Progression) -> bool {
        // `all` would be a call of its own.
        for it in &self.0 {
            let own = stream(it.access);
            if it.close_step.is_some_and(|step| i64::from(step) != own.step)
                || it.leader != it.access && own.start - stream(it.leader).start != it.distance
            {
                return false;
            }
        }
        true
    }

    /// How many facts it holds.
    pub fn knowledge(&self) -> usize {
        let facts = |it: &Position| [it.close_step.is_some(), it.leader != it.access];
        self.0.iter().flat_map(facts).filter(|&is_known| is_known).count()
    }

    /// The position of one access.
    pub fn of(&self, access: usize) -> Position {
        self.0[access]
    }

    /// The sets of stores that write every byte of an array, each in order of address.
    pub fn whole_arrays(&self) -> Vec<Vec<usize>> {
        let stores = || self.0.iter().filter(|it| it.is_store);
        let from = |first: &Position| {
            let item =
                |at: u32| stores().find(|it| (it.leader, it.distance) == (first.access, at.into()));
            let offsets = (0..first.close_step?).step_by(first.length as usize);
            offsets.map(|at| Some(item(at)?.access)).collect()
        };
        stores().filter_map(from).collect()
    }
}
