//! Which loads of a loop can be kept in values, and the guards that this needs.
//!
//! Stores through a load's own base show by their offsets what they change. Those through any other
//! are guessed to miss it, and a guard leaves the loop if one does not. The function that then takes
//! over starts inside the loop, and such a function makes no guess.

use super::Hoister;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use crate::passes::vectorise::Appender;
use ipujit_isa::Width;
use ipujit_isa::op::Op;
use std::collections::BTreeMap;
use std::ops::Range;

/// Limits that keep the pass linear, and the registers from being swamped.
const MAX_FRAMES: usize = 4;
const MAX_CELLS: usize = 16;
const MAX_STORES: usize = 64;
/// An offset beyond this is taken for the address of a table, and not a field.
const MAX_OFFSET: i64 = 1 << 20;
/// A guard costs about as much as this many loads.
const GUARD_COST: u64 = 2;
/// An inner loop is taken to go round this often.
const ITERATIONS: u64 = 8;
/// Deeper loops weigh no more, so that the weights cannot overflow.
const MAX_DEPTH: u32 = 8;

/// The places, near one fixed base, that a loop loads from.
pub struct Frame {
    pub base: Value,
    /// The offset and width of each. A store through the base is to the whole of one, or to none.
    pub cells: Vec<(u32, Width)>,
}

/// The accesses of one kind through one base.
#[derive(Default)]
struct Accesses {
    places: Vec<(u32, Width)>,
    /// How often they are likely to run, together and at the most.
    total: u64,
    most: u64,
    is_in_every_iteration: bool,
}

fn bytes((offset, width): (u32, Width)) -> Range<i64> {
    let start = i64::from(offset.cast_signed());
    start..start + i64::from(width.bytes())
}

fn hull(places: &[(u32, Width)]) -> Range<i64> {
    let all = places.iter().copied().map(bytes);
    all.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).expect("there is an access")
}

fn is_near(place: &(u32, Width)) -> bool {
    bytes(*place).start.abs() < MAX_OFFSET
}

impl Hoister<'_> {
    /// By their base, the loop's stores or else its loads.
    fn accesses(&self, of_stores: bool) -> BTreeMap<Value, Accesses> {
        let mut all = BTreeMap::<Value, Accesses>::new();
        for (block, inst) in self.insts() {
            let (address, width) = match *inst {
                Inst::Store(address, width, _) if of_stores => (address, width),
                Inst::Define(value)
                    if let (&Def::Load(address, width), false) =
                        (self.function.values.def(value), of_stores) =>
                {
                    (address, width)
                }
                _ => continue,
            };
            let (accesses, weight) = (
                all.entry(address.base).or_default(),
                ITERATIONS.pow(self.depths[block].min(MAX_DEPTH)),
            );
            accesses.places.push((address.offset, width));
            (accesses.total, accesses.most) = (accesses.total + weight, accesses.most.max(weight));
            accesses.is_in_every_iteration |= self.dominators.dominates(block, self.every_time);
        }
        all
    }

    /// The frames that are worth their guards.
    pub(super) fn frames(&self) -> Vec<Frame> {
        let (loads, stores) = (self.accesses(false), self.accesses(true));
        let all_stores = || stores.values().flat_map(|it| &it.places);
        if all_stores().count() > MAX_STORES || !all_stores().all(is_near) {
            return Vec::new();
        }
        // A frame's own base is fixed, so it passes this too.
        if !stores.keys().all(|&base| self.may_guard(base)) {
            return Vec::new();
        }
        let guards: u64 =
            stores.iter().filter(|it| !self.is_fixed(*it.0)).map(|it| it.1.most).sum();
        let frame = |(base, loads): (Value, Accesses)| {
            let is_wanted = self.is_fixed(base)
                && loads.is_in_every_iteration
                && loads.total >= GUARD_COST * guards;
            let own = stores.get(&base).map_or(&[][..], |it| &it.places);
            let mut cells = Vec::new();
            for cell in loads.places.into_iter().filter(|cell| is_wanted && is_near(cell)) {
                let is_apart = |store| {
                    bytes(store).end <= bytes(cell).start || bytes(cell).end <= bytes(store).start
                };
                let is_whole = own.iter().all(|&store| store == cell || is_apart(store));
                if is_whole && cells.len() < MAX_CELLS && !cells.contains(&cell) {
                    cells.push(cell);
                }
            }
            (!cells.is_empty()).then_some(Frame { base, cells })
        };
        loads.into_iter().filter_map(frame).take(MAX_FRAMES).collect()
    }

    /// Whether stores through a base can be tested before they are made.
    fn may_guard(&self, base: Value) -> bool {
        self.is_fixed(base) || self.first_check(base).is_some()
    }

    /// The place and the exit of a check on a varying base that comes before all stores through it.
    fn first_check(&self, base: Value) -> Option<(Block, usize, Exit)> {
        let uses_base = |inst: &Inst| matches!(*inst, Inst::Check(it, ..) | Inst::Store(Address { base: it, .. }, ..) if it == base);
        let mut uses = self.insts().filter(|(_, inst)| uses_base(inst));
        let (block, first) = uses.next()?;
        let index = self.function.blocks[block].insts.iter().position(uses_base)?;
        let exit = first.exit()?;
        uses.all(|(later, _)| self.dominators.dominates(block, later)).then_some((
            block,
            index + 1,
            exit,
        ))
    }

    /// Leaves the loop before any store that would reach a frame through another base.
    pub(super) fn guard_against_stores(&mut self, frames: &[Frame]) {
        for (base, stores) in self.accesses(true) {
            for frame in frames.iter().filter(|frame| frame.base != base) {
                let (block, index, exit) = match self.is_fixed(base) {
                    true => (self.before, self.function.blocks[self.before].insts.len(), self.exit),
                    false => self.first_check(base).expect("the frames were chosen so"),
                };
                // They overlap if the one base less the other is within this.
                let (stored, loaded) = (hull(&stores.places), hull(&frame.cells));
                let overlap = loaded.start - stored.end + 1..loaded.end - stored.start;
                let mut b = Appender { values: &mut self.function.values, insts: Vec::new() };
                let distance = b.binary(Op::Sub, base, frame.base);
                let within = b.with(Op::Sub, distance, overlap.start as u32);
                let overlaps = b.with(Op::Ult, within, (overlap.end - overlap.start) as u32);
                let mut insts = b.insts;
                for inst in &insts {
                    let Inst::Define(value) = *inst else { continue };
                    self.homes[value] = Some(block);
                }
                insts.push(Inst::Guard(overlaps, exit));
                self.function.blocks[block].insts.splice(index..index, insts);
            }
        }
    }
}
