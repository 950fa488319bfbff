//! The checks on what a vertex leaves in its outputs.

use super::value::is_nan;
use super::{Check, Finding, Sanitizer};
use crate::vertex::Direction;
use crate::vertex::report::counted;
use crate::vertex::report::regions::{Buffer, Returned};
use crate::vertex::report::registers::View;
use crate::{Slot, Tile};

impl Sanitizer<'_> {
    pub(super) fn check_outputs(&mut self, tile: &Tile) {
        // The order of the bundle that made it, that bundle's address, and the element.
        let mut first_nan: Option<(usize, u32, String)> = None;
        for buffer in self.shadow.regions.fields().iter().filter(|it| it.direction.is_written()) {
            let size = buffer.element.size();
            let mut unwritten = Vec::new();
            let elements = buffer.pieces.iter().flat_map(|piece| piece.clone().step_by(size));
            for (address, offset) in elements.zip((0..).step_by(size)) {
                for part in (address..address + size as u32).step_by(4) {
                    if !self.check_written(tile, buffer, offset, part) {
                        unwritten.push(offset);
                        break;
                    }
                }
                let Some(stored) = self.shadow.memory.get(&(address - address % 4)) else {
                    continue;
                };
                if let Some(maker) = stored.word.nan_from
                    && View::of_element(buffer.element) != View::Bits
                    && is_nan((stored.word.real() >> (8 * (address % 4))).into(), size)
                    && let Some(&(order, _)) = self.nans.get(&maker)
                    && first_nan.as_ref().is_none_or(|first| order < first.0)
                {
                    first_nan = Some((order, maker, buffer.element_at(offset)));
                }
            }
            self.report_unwritten(tile, buffer, &unwritten);
        }
        for Returned { field, context, registers } in &self.shadow.regions.results {
            let (name, size) = (format!("`{}`", field.name), field.element.size());
            let bytes = field.fixed_length().unwrap_or(1) * size;
            let jump = tile.register(*context, Slot::JUMPED_FROM) as u32;
            for &slot in registers {
                let [word, _] = self.shadow.register(tile, *context, slot, jump);
                if let Some(origin) = word.doubt(|bits| bits << (32 - 8 * bytes.min(4))) {
                    self.report_doubt(tile, jump, origin, || name.clone());
                }
                let mut lanes = (0..bytes.min(4)).step_by(size).map(|at| word.real() >> (8 * at));
                if let Some(maker) = word.nan_from
                    && View::of_element(field.element) != View::Bits
                    && lanes.any(|lane| is_nan(lane.into(), size))
                    && let Some(&(order, _)) = self.nans.get(&maker)
                    && first_nan.as_ref().is_none_or(|first| order < first.0)
                {
                    first_nan = Some((order, maker, name.clone()));
                }
            }
        }
        if let Some((_, maker, element)) = first_nan {
            let diagnostic = self.nans[&maker].1.clone().with_note(format!("it reaches {element}"));
            self.log.findings.push(Finding { check: Check::Nan, diagnostic, count: 1 });
        }
    }

    /// Checks up to a word of an element, and says whether it has been given a value at all.
    fn check_written(&mut self, tile: &Tile, buffer: &Buffer, offset: u32, address: u32) -> bool {
        let Some(&stored) = self.shadow.memory.get(&(address - address % 4)) else {
            return buffer.direction != Direction::Output;
        };
        let width = 8 * buffer.element.size().min(4);
        let element = |bits: u32| bits >> (8 * (address % 4)) & u32::MAX >> (32 - width);
        if let Some(origin) = stored.word.doubt(element) {
            self.report_doubt(tile, stored.at, origin, || buffer.element_at(offset));
        }
        true
    }

    fn report_unwritten(&mut self, tile: &Tile, buffer: &Buffer, offsets: &[u32]) {
        let Some((&first, others)) = offsets.split_first() else { return };
        let mut message = format!("{} is never written", buffer.element_at(first));
        if !others.is_empty() {
            message += &format!(", like {}", counted(others.len() as u64, "later element"));
        }
        let diagnostic = tile.module.debug().diagnostic_at(self.entry, message);
        self.log.findings.push(Finding { check: Check::Unwritten, diagnostic, count: 1 });
    }
}
