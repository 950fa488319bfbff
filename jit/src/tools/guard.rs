//! Noticing, after a run at full speed, that it wrote where it should not have.

use super::{Leftovers, WATCHED_BUDGET};
use crate::Tile;
use crate::error::{Check, Finding, Findings};
use crate::memory_map::{BASE, END};
use crate::vertex::report::regions::Place;
use crate::vertex::{BoundVertex, Regions};
use ipujit_tile::{Context, ContextId};
use std::ops::Range;

/// How many unused bytes are marked on each side of an output, so that a stray zero shows too.
const MARGIN: u32 = 64;
static ZEROS: [u8; 4096] = [0; 4096];

/// A new tile as it was before its vertex ran.
pub(crate) struct Guard {
    regions: Regions,
    /// From the first address on. The rest is zeros.
    before: Vec<u8>,
    contexts: Vec<Context>,
}

impl Guard {
    /// Marks the margins of the outputs, on a tile that holds nothing above this vertex.
    pub fn new(tile: &mut Tile, vertex: &BoundVertex) -> Guard {
        let (regions, used) = (vertex.regions(tile), vertex.memory());
        let memory = tile.memory_mut();
        let mut marked = used.start;
        for piece in sorted(regions.writable()).into_iter().filter(|it| it.start >= used.start) {
            for margin in [piece.start - MARGIN..piece.start, piece.end..piece.end + MARGIN] {
                for address in margin.start.max(marked)..margin.end.min(used.end) {
                    if let Place::Nothing = regions.at(address) {
                        // As halves or floats these are small numbers, which raise no exception.
                        memory[(address - BASE) as usize] = 0x31 + (address % 11) as u8;
                    }
                }
                marked = marked.max(margin.end);
            }
        }
        let before = memory[..(used.end - BASE) as usize].to_vec();
        let contexts = ContextId::all().map(|id| tile.state.context(id).clone()).collect();
        Guard { regions, before, contexts }
    }

    /// Takes the tile back to how it was.
    pub fn restore(&self, tile: &mut Tile) {
        self.restore_vertex(tile);
        tile.memory_mut()[self.before.len()..].fill(0);
    }

    /// The same, but for the memory after the vertex.
    pub fn restore_vertex(&self, tile: &mut Tile) {
        tile.memory_mut()[..self.before.len()].copy_from_slice(&self.before);
        for (id, context) in ContextId::all().zip(&self.contexts) {
            tile.state.context_mut(id).clone_from(context);
        }
    }

    /// The same, for only what a run could pass on to the next.
    #[inline]
    pub fn restore_leftovers(&self, tile: &mut Tile, leftovers: &Leftovers) {
        for &Range { start, end } in &leftovers.memory {
            let bytes = start..end.min(self.before.len());
            tile.memory_mut()[bytes.clone()].copy_from_slice(&self.before[bytes]);
        }
        for &(id, slot) in &leftovers.registers {
            tile.state.set_register(id, slot, self.contexts[id.index()].get(slot));
        }
    }

    pub fn regions(&self) -> &Regions {
        &self.regions
    }

    /// The first byte that has changed and that no context may write.
    pub fn stray(&self, tile: &Tile) -> Option<u32> {
        let memory = tile.state.memory().all();
        let mut next = BASE;
        sorted(self.regions.writable()).into_iter().chain(std::iter::once(END..END)).find_map(
            |writable| {
                let kept = next..writable.start;
                next = next.max(writable.end);
                self.changes(memory, kept).find(|&at| !matches!(self.regions.at(at), Place::Data))
            },
        )
    }

    fn changes(&self, memory: &[u8], addresses: Range<u32>) -> impl Iterator<Item = u32> {
        let (start, end) = ((addresses.start - BASE) as usize, (addresses.end - BASE) as usize);
        let end = end.max(start);
        let known = self.before.get(start..end.min(self.before.len())).unwrap_or_default();
        let (first, rest) = memory[start..end].split_at(known.len());
        let zeros = rest.chunks(ZEROS.len()).map(|chunk| (chunk, &ZEROS[..chunk.len()]));
        let placed = [(first, known)].into_iter().chain(zeros).scan(addresses.start, |at, pair| {
            Some((std::mem::replace(at, *at + pair.0.len() as u32), pair))
        });
        placed.filter(|(_, (now, then))| now != then).flat_map(|(start, (now, then))| {
            let bytes = (start..).zip(now.iter().zip(then));
            bytes.filter(|(_, (now, then))| now != then).map(|(address, _)| address)
        })
    }

    /// Names the stores that are to blame for a stray byte, given the tile as it was launched.
    pub fn blame(&self, tile: &mut Tile, stray: u32) -> Findings {
        let entry = tile.pc().unwrap_or_default();
        let (_, mut list) = tile.sanitize(&self.regions, WATCHED_BUDGET);
        list.retain(|finding| matches!(finding.check, Check::StrayStore | Check::StackOverflow));
        if list.is_empty() {
            let message =
                format!("the vertex wrote {stray:#x}, which is {}", self.regions.describe(stray));
            let diagnostic = tile.module.debug().diagnostic_at(entry, message);
            list.push(Finding { check: Check::StrayStore, diagnostic, count: 1 });
        }
        Findings { list, stopped: None }
    }
}

fn sorted(ranges: impl Iterator<Item = Range<u32>>) -> Vec<Range<u32>> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}
