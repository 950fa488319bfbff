//! What a straight iteration has written so far, to slots and to memory.
//!
//! Writes wait until the end of the iteration, and later reads take their values from here. That is
//! right for accesses through one base, whose offsets show what overlaps. An access through another
//! base is assumed to be apart from each write that waits.

use super::super::choose::choose;
use super::iteration::{Iteration, Stop};
use super::terms::Readiness;
use crate::fold::Builder;
use crate::ir::*;
use ipujit_isa::Ty::{I32, I64};
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, Width};

/// Fixed accesses this close together are taken to be in one buffer, and are tested as one.
const NEAR: i64 = 256;

/// A place that holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    Slot(Slot),
    Memory(Address, Width),
}

/// Writes that wait. No two are known to overlap.
pub type Writes = Vec<(Cell, Value)>;

/// The second base, less the first, must not be from `least` to `greatest`.
pub struct Apart {
    pub bases: [Value; 2],
    pub least: i64,
    pub greatest: i64,
}

fn distance(from: Address, to: Address) -> i64 {
    to.offset.wrapping_sub(from.offset).cast_signed().into()
}

fn size(width: Width) -> i64 {
    width.bytes().into()
}

impl Iteration<'_> {
    /// Which waiting write overlaps an access, how wide it is, and where in it the access starts.
    fn overlap(&mut self, address: Address, width: Width) -> Option<(usize, Width, i64)> {
        let mut found = None;
        for index in 0..self.writes.len() {
            let Cell::Memory(written, written_width) = self.writes[index].0 else { continue };
            let at = distance(written, address);
            let (least, greatest) = (1 - size(width) - at, size(written_width) - 1 - at);
            if written.base != address.base {
                self.keep_apart(Apart { bases: [written.base, address.base], least, greatest });
            } else if (least..=greatest).contains(&0) {
                found = Some((index, written_width, at));
            }
        }
        found
    }

    fn keep_apart(&mut self, new: Apart) {
        let is_fixed = new.bases.iter().any(|&base| self.terms.readiness(base) == Readiness::Fixed);
        let gap = if is_fixed { NEAR } else { 1 };
        let touches = |known: &&mut Apart| {
            known.bases == new.bases
                && new.least <= known.greatest + gap
                && known.least <= new.greatest + gap
        };
        match self.assumed.apart.iter_mut().find(touches) {
            Some(known) => {
                known.least = known.least.min(new.least);
                known.greatest = known.greatest.max(new.greatest);
            }
            None => self.assumed.apart.push(new),
        }
    }

    fn words(&mut self, pair: Value) -> [Value; 2] {
        [Op::Low, Op::High].map(|word| self.terms.apply(word, I32, &[pair]))
    }

    pub fn read(&mut self, cell: Cell) -> Result<Value, Stop> {
        let (address, width) = match cell {
            Cell::Memory(address, width) => (address, width),
            Cell::Slot(slot) => {
                let written = self.writes.iter().find(|write| write.0 == cell).map(|write| write.1);
                return Ok(written.unwrap_or_else(|| {
                    let first = self.terms.intern(slot.ty(), Def::Get(slot));
                    self.carry(first)
                }));
            }
        };
        let is_fixed = self.terms.readiness(address.base) == Readiness::Fixed;
        let Some((index, written_width, at)) = self.overlap(address, width) else {
            // Accumulators are words, as the registers are.
            if is_fixed && width.ty() == I64 {
                return self.read_by_words(address);
            }
            let loaded = self.terms.intern(width.ty(), Def::Load(address, width));
            return Ok(if is_fixed { self.carry(loaded) } else { loaded });
        };
        let written = self.writes[index].1;
        if at % size(width).min(size(written_width)) != 0 {
            return Err(Stop::Unfit);
        }
        if width == written_width {
            return Ok(written);
        }
        if width.ty() == I64 {
            return self.read_by_words(address);
        }
        let word =
            if written_width.ty() == I64 { self.words(written)[at as usize / 4] } else { written };
        let word = self.terms.apply_constant(Op::Shr, I32, word, at as u64 % 4 * 8);
        Ok(self.terms.apply_constant(Op::And, I32, word, (1 << (8 * width.bytes())) - 1))
    }

    fn read_by_words(&mut self, address: Address) -> Result<Value, Stop> {
        let [low, high] = [0, 4].map(|more| {
            let offset = address.offset.wrapping_add(more);
            self.read(Cell::Memory(Address { offset, ..address }, Width::Word))
        });
        Ok(self.terms.apply(Op::Pack, I64, &[low?, high?]))
    }

    pub fn write(&mut self, cell: Cell, value: Value) -> Result<(), Stop> {
        match cell {
            Cell::Slot(_) => self.writes.retain(|write| write.0 != cell),
            Cell::Memory(address, width) => {
                while let Some((index, written_width, at)) = self.overlap(address, width) {
                    if at % size(width).min(size(written_width)) != 0 {
                        return Err(Stop::Unfit);
                    }
                    if size(width) < size(written_width) {
                        let mut words = self.words(self.writes[index].1);
                        words[at as usize / 4] = value;
                        self.writes[index].1 = self.terms.apply(Op::Pack, I64, &words);
                        return Ok(());
                    }
                    self.writes.remove(index);
                }
            }
        }
        self.writes.push((cell, value));
        Ok(())
    }

    /// Takes the writes of the first arm if the test is not zero, else those of the second. What
    /// only one arm writes, the other writes back as it was.
    pub fn merge(&mut self, test: Value, [yes, no]: [Writes; 2]) -> Result<(), Stop> {
        let mut cells: Vec<_> = yes.iter().map(|write| write.0).collect();
        cells.extend(no.iter().map(|w| w.0).filter(|&cell| yes.iter().all(|w| w.0 != cell)));
        let [yes, no] = [yes, no].map(|writes| {
            self.writes = writes;
            cells.iter().map(|&cell| self.read(cell)).collect::<Result<Vec<_>, _>>()
        });
        self.writes.clear();
        for ((cell, yes), no) in cells.into_iter().zip(yes?).zip(no?) {
            let value = choose(&mut self.terms, test, yes, no);
            self.write(cell, value)?;
        }
        Ok(())
    }
}
