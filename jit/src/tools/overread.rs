//! Noticing that a result depends on bytes outside the vertex's buffers.
//!
//! Pipelined loops read past their buffers and drop what they get, so such a load is no fault in
//! itself. The vertex is run again with other bytes there, and must give the same outputs.

use super::{Guard, Proof, WATCHED_BUDGET, taint};
use crate::array::Shape;
use crate::error::{Check, Diagnostic, Finding, Findings};
use crate::machine::{AccessKind, Fault, FpControl};
use crate::memory_map::{BASE, END};
use crate::vertex::{BoundVertex, Field, Watcher};
use crate::{Array, Error, Result, RunOptions, Stop, Tile};
use std::ops::{ControlFlow, Range};

/// As halves and as floats: a NaN, which outlasts a product with zero, and a large number of each
/// sign, one of which wins any comparison. The first also has every bit that zero lacks.
const FILLINGS: [u32; 3] = [u32::MAX, 0x7B7B_7B7B, 0xF8A4_F8A4];
/// A run may take twice the instructions of the first, and this many more.
const SPARE_INSTRUCTIONS: u64 = 1 << 20;

/// What a run gave.
pub(crate) struct Outcome {
    pub status: bool,
    /// Each `Output` and `InOut` field, with its name.
    pub arrays: Vec<(String, Array<'static>)>,
}

impl Outcome {
    /// Fails unless the run reached its end.
    pub fn of(tile: &Tile, vertex: &BoundVertex, stop: Stop) -> Result<Outcome> {
        let status = vertex.exit_status(tile, stop)?;
        let written = vertex.class().fields().iter().filter(|field| field.direction.is_written());
        let arrays = written
            .map(|field| Ok((field.name.clone(), vertex.read(tile, &field.name)?.into_owned())));
        Ok(Outcome { status, arrays: arrays.collect::<Result<_>>()? })
    }

    /// What another run gave differently, in words.
    fn change(&self, tile: &Tile, vertex: &BoundVertex, stop: Stop) -> Result<Option<String>> {
        let Stop::Exit(status) = stop else {
            return Ok(Some("whether the vertex reaches its end".to_owned()));
        };
        for (name, before) in &self.arrays {
            let now = vertex.read(tile, name)?;
            if now != *before {
                let same = now.bytes().iter().zip(before.bytes()).take_while(|(a, b)| a == b);
                let index = format!("[{}]", same.count() / now.element().size());
                let is_scalar = *now.shape() == Shape::SCALAR;
                return Ok(Some(format!("`{name}{}`", if is_scalar { "" } else { &index })));
            }
        }
        Ok((status != self.status).then(|| "the exit status".to_owned()))
    }
}

/// The memory that is no part of the program, the stacks or the vertex, in order.
fn gaps(tile: &Tile, vertex: &BoundVertex) -> Vec<Range<u32>> {
    let program = tile.module().program();
    let mut taken = Vec::new();
    for vertex in vertex.earlier.iter().chain([vertex]) {
        let buffers = vertex.placed_fields().flat_map(|(_, pieces)| pieces);
        taken.extend(buffers.chain(vertex.structures()).cloned());
    }
    taken.extend([tile.stacks().start..program.end(), END..END]);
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

fn unsound(diagnostic: Diagnostic) -> Error {
    let list = vec![Finding { check: Check::Uninitialised, diagnostic, count: 1 }];
    Error::Unsound(Box::new(Findings { list, stopped: None }))
}

/// Runs of a vertex from the state that a guard has kept.
pub(crate) struct Reruns<'a> {
    tile: &'a mut Tile,
    vertex: &'a BoundVertex,
    guard: &'a Guard,
    gaps: Vec<Range<u32>>,
    options: RunOptions,
    watch: Watcher<'a>,
}

impl<'a> Reruns<'a> {
    /// The first run took this many instructions, with these flags.
    pub fn new(
        tile: &'a mut Tile,
        vertex: &'a BoundVertex,
        guard: &'a Guard,
        (instructions, flags): (u64, FpControl),
        watch: Watcher<'a>,
    ) -> Reruns<'a> {
        let budget = instructions.saturating_mul(2).saturating_add(SPARE_INSTRUCTIONS);
        // Other bytes would set the traps off even in a lane that is dropped.
        let fp_control = flags.without_traps();
        let options = RunOptions { budget, fp_control, ..RunOptions::default() };
        Reruns { gaps: gaps(tile, vertex), tile, vertex, guard, options, watch }
    }

    /// What the vertex gives without traps, if that may differ from a run with these flags.
    pub fn untrapped(&mut self, flags: FpControl) -> Result<Option<Outcome>> {
        if flags == self.options.fp_control {
            return Ok(None);
        }
        let stop = self.run(0, BASE)?;
        Outcome::of(self.tile, self.vertex, stop).map(Some)
    }

    /// Fails, naming the load, if other bytes around the buffers give another outcome.
    pub fn check(&mut self, expected: &Outcome) -> Result<()> {
        for filling in FILLINGS {
            if let Some(change) = self.change(expected, filling, END)? {
                return Err(unsound(self.blame(expected, filling, change)?));
            }
        }
        Ok(())
    }

    /// The same, where the outcome is that of the same buffers in another order.
    pub fn check_reordered(&mut self, expected: &Outcome) -> Result<()> {
        let stop = self.run(0, BASE)?;
        let change = expected.change(self.tile, self.vertex, stop)?;
        match stop {
            Stop::Exit(_) => self.check(&Outcome::of(self.tile, self.vertex, stop)?)?,
            // The new order is to blame for this, and not the vertex.
            Stop::Fault(Fault::BankConflict(..)) => return Ok(()),
            _ => {}
        }
        let Some(change) = change else { return Ok(()) };
        let message = format!("{change} depends on the order of the vertex's buffers in memory");
        let note = "a load may run from one row into the next; with less data, it would be named";
        let entry = self.vertex.launch().entry;
        Err(unsound(self.tile.module().debug().diagnostic_at(entry, message).with_note(note)))
    }

    /// What holds with these flags, any seed, and any elements in the fields that vary.
    pub fn prove(&mut self, flags: FpControl, varies: impl Fn(&Field) -> bool) -> Result<Proof> {
        // Code can read the flags, so the proof must follow the path that calls take.
        self.options.fp_control = flags;
        self.restart(0, BASE)?;
        let Reruns { tile, vertex, gaps, options, watch, .. } = self;
        taint::prove(gaps, tile, vertex, varies, options.budget, watch)
    }

    /// Goes back to the launch, and fills the gaps below `end`.
    fn restart(&mut self, filling: u32, end: u32) -> Result<()> {
        match end {
            END => self.guard.restore_vertex(self.tile),
            _ => self.guard.restore(self.tile),
        }
        for gap in &self.gaps {
            let bytes = self.tile.bytes_mut(gap.start, (gap.start..gap.end.min(end)).len())?;
            let pattern = filling.rotate_right(gap.start % 4 * 8).to_le_bytes();
            let (words, rest) = bytes.as_chunks_mut();
            words.fill(pattern);
            rest.copy_from_slice(&pattern[..rest.len()]);
        }
        self.tile.set_fp_control(self.options.fp_control);
        self.vertex.launch_on(self.tile)
    }

    fn run(&mut self, filling: u32, end: u32) -> Result<Stop> {
        self.restart(filling, end)?;
        self.tile.run_as(&self.options, &mut self.watch)
    }

    /// What comes out differently when the gaps below `end` are filled, in words.
    fn change(&mut self, expected: &Outcome, filling: u32, end: u32) -> Result<Option<String>> {
        let stop = self.run(filling, end)?;
        expected.change(self.tile, self.vertex, stop)
    }

    /// Finds by halving a byte whose filling makes a change, and then the first load of it.
    fn blame(
        &mut self,
        expected: &Outcome,
        filling: u32,
        mut change: String,
    ) -> Result<Diagnostic> {
        let (mut harmless, mut harmful) = (BASE, END);
        while harmful - harmless > 1 {
            let middle = harmless.midpoint(harmful);
            match self.change(expected, filling, middle)? {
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
        let place = self.vertex.regions(self.tile).describe(address);
        let diagnostic = self.tile.module().debug().diagnostic_at(pc, message);
        Ok(diagnostic.with_note(format!("{address:#x} is {place}")))
    }
}
