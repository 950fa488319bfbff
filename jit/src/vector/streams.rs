//! Which streams a kernel can read and write where they lie, and which of them share an array.

use super::Access;
use super::body::Body;
use super::fused::{Array, MAX_STEP, Source};

/// The accesses of a body, with their steps where those are known.
#[derive(Clone, Copy)]
pub struct Streams<'a> {
    pub body: &'a Body,
    pub accesses: &'a [Access],
    pub steps: &'a [Option<i64>],
}

impl Streams<'_> {
    /// A stream's step, if its items are close enough together to be loaded as vectors.
    pub fn close_step(&self, access: usize) -> Option<u32> {
        let step = u32::try_from(self.steps[access]?).ok().filter(|step| step.is_power_of_two());
        step.filter(|step| (self.accesses[access].length..=MAX_STEP).contains(step))
    }

    /// Whether a stream is an array of values as it stands in memory.
    pub fn is_dense(&self, access: usize) -> bool {
        let length = self.accesses[access].length;
        length >= 4 && self.close_step(access) == Some(length)
    }

    /// How far `access` is past `other` in every round, if they are items of one array.
    fn distance(&self, access: usize, other: usize) -> Option<u32> {
        let [a, b] = [access, other].map(|index| &self.accesses[index]);
        let distance = a.offset.wrapping_sub(b.offset);
        let is_alike = (a.ramp, a.length) == (b.ramp, b.length);
        (is_alike && distance < 1 << 16 && distance.is_multiple_of(a.length)).then_some(distance)
    }

    /// A close stream as part of the array that its lowest neighbour starts.
    pub fn source(&self, access: usize) -> Source {
        let neighbours = self.body.loads().filter_map(|it| Some((self.distance(access, it)?, it)));
        let (offset, lowest) = neighbours.max().expect("it is its own neighbour");
        let step = self.close_step(access).expect("only such streams are read in place");
        let bytes = self.accesses[access].length;
        Source::Items { array: Array::Stream(lowest), offset, bytes, step }
    }

    /// The sets of stores that write every byte of an array, each in order of address.
    pub fn whole_arrays(&self) -> impl Iterator<Item = Vec<usize>> {
        let stores = || 0..self.body.stores.len();
        let from = move |first: usize| {
            let offsets =
                (0..self.close_step(first)?).step_by(self.accesses[first].length as usize);
            offsets.map(|at| stores().find(|&it| self.distance(it, first) == Some(at))).collect()
        };
        let mut taken = Vec::<usize>::new();
        stores().filter_map(from).filter(move |array: &Vec<usize>| {
            let is_new = !array.iter().any(|store| taken.contains(store));
            taken.extend(array.iter().filter(|_| is_new));
            is_new
        })
    }
}
