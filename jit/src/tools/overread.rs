//! Noticing that a result depends on bytes outside the vertex's buffers.
//!
//! Pipelined loops read past their buffers and drop what they get, so such a load is no fault in
//! itself. The vertex is run again with other bytes there, and must give the same outputs.

use crate::error::{Check, Diagnostic, Finding, Findings};
use crate::machine::{AccessKind, Snapshot};
use crate::memory_map::{BASE, END};
use crate::tools::WATCHED_BUDGET;
use crate::vertex::{BoundVertex, Watcher};
use crate::{Error, Result, RunOptions, Stop, Tile};
use std::ops::{ControlFlow, Range};

/// As halves and as floats: a NaN, which outlasts a product with zero, and a large number of each
/// sign, one of which wins any comparison. The first also has every bit that zero lacks.
const FILLINGS: [u32; 3] = [u32::MAX, 0x7B7B_7B7B, 0xF8A4_F8A4];
/// A run may take twice the instructions of the first, and this many more.
const SPARE_INSTRUCTIONS: u64 = 1 << 20;

/// Fails, naming the load, if other bytes around the buffers give other outputs than `finished`
/// holds. `launched` is that tile before its run.
pub(crate) fn check(
    launched: Tile,
    finished: &Tile,
    vertex: &BoundVertex,
    watch: Watcher,
) -> Result<()> {
    let gaps = gaps(&launched, vertex);
    let budget = finished.instructions().saturating_mul(2).saturating_add(SPARE_INSTRUCTIONS);
    let options = RunOptions { budget, ..RunOptions::default() };
    let start = launched.snapshot();
    let mut reruns = Reruns { tile: launched, start, finished, vertex, gaps, options, watch };
    for filling in FILLINGS {
        if let Some(change) = reruns.change(filling, END)? {
            let diagnostic = reruns.blame(filling, change)?;
            let list = vec![Finding { check: Check::Uninitialised, diagnostic, count: 1 }];
            return Err(Error::Unsound(Box::new(Findings { list, stopped: None })));
        }
    }
    Ok(())
}

/// The memory that is no part of the program, the stacks or the vertex, in order.
fn gaps(tile: &Tile, vertex: &BoundVertex) -> Vec<Range<u32>> {
    let program = tile.module().program();
    let buffers = vertex.placed_fields().flat_map(|(_, pieces)| pieces);
    let mut taken: Vec<_> = buffers.chain(vertex.structures()).cloned().collect();
    taken.extend([tile.state().stacks().start..program.end(), END..END]);
    taken.sort_by_key(|range| range.start);
    let (mut gaps, mut next) = (Vec::new(), program.segments().code_end);
    for range in taken {
        if next < range.start {
            gaps.push(next..range.start);
        }
        next = next.max(range.end);
    }
    gaps
}

struct Reruns<'a> {
    tile: Tile,
    start: Snapshot,
    finished: &'a Tile,
    vertex: &'a BoundVertex,
    gaps: Vec<Range<u32>>,
    options: RunOptions,
    watch: Watcher<'a>,
}

impl Reruns<'_> {
    /// Goes back to the launch, and fills the gaps below `end`.
    fn restart(&mut self, filling: u32, end: u32) -> Result<()> {
        const CHUNK: usize = 4096;
        self.tile.restore(&self.start)?;
        let pattern = filling.to_le_bytes().repeat(CHUNK / 4 + 1);
        for gap in &self.gaps {
            let bytes = self.tile.bytes_mut(gap.start, (gap.start..gap.end.min(end)).len())?;
            for chunk in bytes.chunks_mut(CHUNK) {
                chunk.copy_from_slice(&pattern[gap.start as usize % 4..][..chunk.len()]);
            }
        }
        Ok(())
    }

    /// What comes out differently when the gaps below `end` are filled, in words.
    fn change(&mut self, filling: u32, end: u32) -> Result<Option<String>> {
        self.restart(filling, end)?;
        if !matches!(self.tile.run_as(&self.options, &mut self.watch)?, Stop::Exit(_)) {
            return Ok(Some("whether the vertex reaches its end".to_owned()));
        }
        for field in self.vertex.class().fields().iter().filter(|it| it.direction.is_written()) {
            let now = self.vertex.read(&self.tile, &field.name)?;
            let before = self.vertex.read(self.finished, &field.name)?;
            if now != before {
                let same = now.bytes().iter().zip(before.bytes()).take_while(|(a, b)| a == b);
                let index = same.count() / field.element.size();
                return Ok(Some(format!("`{}[{index}]`", field.name)));
            }
        }
        Ok(None)
    }

    /// Finds by halving a byte whose filling makes a change, and then the first load of it.
    fn blame(&mut self, filling: u32, mut change: String) -> Result<Diagnostic> {
        let (mut harmless, mut harmful) = (BASE, END);
        while harmful - harmless > 1 {
            let middle = harmless.midpoint(harmful);
            match self.change(filling, middle)? {
                Some(earlier) => (harmful, change) = (middle, earlier),
                None => harmless = middle,
            }
        }
        self.restart(filling, harmful)?;
        let (mut pc, mut address) = (self.vertex.launch().entry, harmless);
        let _ = self.tile.run_hooked(WATCHED_BUDGET, harmless..harmful, |access| {
            if access.kind == AccessKind::Store {
                return ControlFlow::Continue(());
            }
            let is_outside = |byte: &u32| self.gaps.iter().any(|gap| gap.contains(byte));
            (pc, address) = (access.pc, access.bytes().find(is_outside).unwrap_or(address));
            ControlFlow::Break(())
        });
        let message = format!("{change} depends on a load from outside the vertex's buffers");
        let place = self.vertex.regions(&self.tile).describe(address);
        let diagnostic = self.tile.module().debug().diagnostic_at(pc, message);
        Ok(diagnostic.with_note(format!("{address:#x} is {place}")))
    }
}
