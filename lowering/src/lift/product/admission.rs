//! The tests that a product may stand for its pipeline, as ordinary instructions.
//!
//! A *flag* is raised if it is negative. Counts, steps and addresses are first shown to be small, so
//! nothing wraps, and `a - b` is the flag for `a < b`.

use super::emit::Emitter;
use super::footprint::{Area, BANK_TURN, Reading};
use super::linear::{Affine, Linear};
use crate::fold::Builder;
use crate::ir::Value;
use ipujit_isa::memory_map::{BANK, END, INTERLEAVED};
use ipujit_isa::op::Op::{self, Add, And, Max, Min, Mul, Or, Shr, Sub};
use ipujit_isa::{Machine, Slot, Ty};

/// The rows of an extent and the size of its step have no more bits than this.
const SMALL_BITS: i32 = 15;

/// The first address of an area, and the one after its last.
#[derive(Clone, Copy)]
struct Hull {
    low: Value,
    end: Value,
}

impl Emitter<'_, '_> {
    /// A word that is zero if the product is admitted.
    pub fn obstacles(&mut self) -> Value {
        let pipeline = self.pipeline;
        let (rows, footprint) = (&pipeline.rows, &pipeline.footprint);
        let late = [self.block.get(Slot::DEADLINE), self.clock_after()];
        let mut zeros = vec![Builder::apply(self.block, Op::Ult64, Ty::I32, &late)];
        zeros.extend(pipeline.zeros.iter().map(|&term| self.term(term)));
        for &term in &pipeline.non_zeros {
            let value = self.term(term);
            zeros.push(self.with(Op::Eq, value, 0));
        }
        zeros.extend(rows.equations.zeros().iter().map(|sum| self.linear(sum)));
        for (&modulus, sums) in &footprint.alignments {
            zeros.push(self.remainders(sums, modulus));
        }

        let iterations = self.term(pipeline.iterations);
        let mut flags = vec![self.with(Sub, iterations, pipeline.least)];
        let mut hulls = Vec::new();
        for area in &footprint.areas {
            let hull = self.hull(area, &mut zeros);
            let end = self.word(END as i32);
            flags.extend([
                self.with(Sub, hull.low, area.floor as i32),
                self.binary(Sub, end, hull.end),
            ]);
            hulls.push(hull);
        }
        let step = self.linear(&rows.results.step);
        let backwards = self.negative(step);
        let distance = self.binary(Max, step, backwards);
        flags.push(self.with(Sub, distance, rows.length(rows.shape.results)));
        for (area, &hull) in footprint.areas.iter().zip(&hulls).skip(1) {
            flags.push(self.meets_results(area.reading, [hulls[0], hull]));
        }
        for (areas, sums) in &footprint.bank_pairs {
            flags.push(self.share_a_bank(areas.map(|area| hulls[area]), sums));
        }
        let any_flag = self.any(flags);
        zeros.push(self.with(Shr, any_flag, 31));
        self.any(zeros)
    }

    fn any(&mut self, mut words: Vec<Value>) -> Value {
        words.sort_unstable();
        words.dedup();
        let zero = self.word(0);
        words.into_iter().fold(zero, |all, word| self.binary(Or, all, word))
    }

    fn negative(&mut self, value: Value) -> Value {
        let zero = self.word(0);
        self.binary(Sub, zero, value)
    }

    /// A word that is zero if all the sums are multiples of a power of two.
    fn remainders(&mut self, sums: &[Linear], modulus: i32) -> Value {
        let values = sums.iter().map(|sum| self.linear(sum)).collect();
        let bits = self.any(values);
        self.with(And, bits, modulus - 1)
    }

    /// An area's hull, if the words that it adds are zero.
    fn hull(&mut self, area: &Area, zeros: &mut Vec<Value>) -> Hull {
        let (mut hull, mut starts, mut small) = (None::<Hull>, Vec::new(), Vec::new());
        for extent in &area.extents {
            let stream = &extent.stream;
            let start = self.linear(&stream.start.plus(extent.first_row, &stream.step));
            let (mut low, mut end) = (start, start);
            if !stream.step.is_zero() {
                let step = self.linear(&stream.step);
                let rows = self
                    .affine(&Affine::constants(extent.last_row - extent.first_row, stream.pace));
                let (raised, doubled) =
                    (self.with(Add, step, 1 << SMALL_BITS), self.binary(Add, rows, rows));
                small.extend([raised, doubled]);
                let travel = self.binary(Mul, rows, step);
                let last = self.binary(Add, start, travel);
                (low, end) = (self.binary(Min, start, last), self.binary(Max, start, last));
            }
            (low, end) =
                (self.with(Add, low, extent.offsets[0]), self.with(Add, end, extent.offsets[1]));
            if let Some(others) = hull {
                (low, end) = (self.binary(Min, low, others.low), self.binary(Max, end, others.end));
            }
            hull = Some(Hull { low, end });
            starts.push(start);
        }
        for (words, bits) in [(starts, END.ilog2() as i32 + 1), (small, SMALL_BITS + 1)] {
            let all = self.any(words);
            zeros.push(self.with(Shr, all, bits));
        }
        hull.expect("an area has an extent")
    }

    /// A flag that each of two hulls starts before the end of the other.
    fn overlap(&mut self, [a, b]: [Hull; 2]) -> Value {
        let (first, second) = (self.binary(Sub, a.low, b.end), self.binary(Sub, b.low, a.end));
        self.binary(And, first, second)
    }

    /// A flag that a load in an area could see a result.
    fn meets_results(&mut self, reading: Reading, hulls: [Hull; 2]) -> Value {
        let rows = &self.pipeline.rows;
        match (reading, &rows.partials) {
            (Reading::Unused, _) => self.word(0),
            (Reading::Partials, Some(partials)) => {
                let results = &rows.results;
                let gaps = [
                    partials.start.plus(-1, &results.start),
                    partials.step.plus(-1, &results.step),
                ];
                let gaps = gaps.iter().map(|gap| self.linear(gap)).collect();
                let gap = self.any(gaps);
                let (negative, overlap) = (self.negative(gap), self.overlap(hulls));
                let is_elsewhere = self.binary(Or, gap, negative);
                self.binary(And, overlap, is_elsewhere)
            }
            _ => self.overlap(hulls),
        }
    }

    /// A flag that is raised unless two areas keep to banks of their own, or take turns in
    /// interleaved memory.
    fn share_a_bank(&mut self, hulls: [Hull; 2], sums: &[Linear]) -> Value {
        let from_banks = hulls.map(|hull| {
            let is_plain = self.with(Op::Slt, hull.low, INTERLEAVED as i32);
            let [one, two] = [BANK, 2 * BANK].map(|size| self.word(-(size as i32)));
            let mask = Builder::apply(self.block, Op::Select, Ty::I32, &[is_plain, one, two]);
            Hull { low: self.binary(And, hull.low, mask), ..hull }
        });
        let is_near = self.overlap(from_banks);
        let remainder = self.remainders(sums, 2 * BANK_TURN);
        let mut ways = vec![self.negative(remainder)];
        ways.extend(hulls.map(|hull| self.with(Sub, hull.low, INTERLEAVED as i32)));
        let is_out_of_turn = self.any(ways);
        self.binary(And, is_near, is_out_of_turn)
    }
}
