//! Chunks of arrays that are in memory.

use super::threads::{Chunk, Supply};
use crate::Result;
use ipujit_host::prefer_huge_pages;

/// What is left of each array, with the size of its elements.
pub(super) struct Slices<'a> {
    pub inputs: Vec<(&'a [u8], usize)>,
    pub output: (&'a mut [u8], usize),
}

impl<'a> Supply for Slices<'a> {
    type Chunk = Slices<'a>;

    fn take(&mut self, count: usize) -> Result<Slices<'a>> {
        let front = |(bytes, size): &mut (&'a [u8], usize)| {
            let front;
            (front, *bytes) = bytes.split_at(count * *size);
            (front, *size)
        };
        let (output, size) = (std::mem::take(&mut self.output.0), self.output.1);
        let (output, rest) = output.split_at_mut(count * size);
        self.output.0 = rest;
        Ok(Slices { inputs: self.inputs.iter_mut().map(front).collect(), output: (output, size) })
    }
}

impl Chunk for Slices<'_> {
    fn fill(self, work: impl FnOnce(&[&[u8]], &mut [u8]) -> Result<()>) -> Result<()> {
        let inputs: Vec<&[u8]> = self.inputs.iter().map(|&(bytes, _)| bytes).collect();
        work(&inputs, self.output.0)
    }
}

/// What is left of an array that is both input and output, with the size of its elements.
pub(super) struct InPlace<'a>(pub &'a mut [u8], pub usize);

impl<'a> Supply for InPlace<'a> {
    type Chunk = InPlace<'a>;

    fn take(&mut self, count: usize) -> Result<InPlace<'a>> {
        let front;
        (front, self.0) = std::mem::take(&mut self.0).split_at_mut(count * self.1);
        Ok(InPlace(front, self.1))
    }
}

impl Chunk for InPlace<'_> {
    fn fill(self, work: impl FnOnce(&[&[u8]], &mut [u8]) -> Result<()>) -> Result<()> {
        let input = self.0.to_vec();
        work(&[&input], self.0)
    }
}

/// Room for an output. In small pages, the faults on a large one take longer than the cast does.
pub(super) fn zeros(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    prefer_huge_pages(&mut bytes);
    bytes
}
