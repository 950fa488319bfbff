//! Instructions other than AMP and SLIC that use the accumulators.
//!
//! Lane `i` of a vector belongs to accumulator `2i`. No multiplication is fused (page 65).

use super::dot_product::dot_product;
use super::encoding::GinaFlags;
use super::format::Format;
use super::unit::{Bounds, Unit};
use crate::model::Outcome;
use std::iter::zip;

pub fn accumulate(unit: &mut Unit, update: fn(f64, f64) -> f64) {
    for (lane, x) in unit.inputs(0).into_iter().enumerate() {
        unit.set_accumulator(2 * lane, Bounds::exactly(update(unit.accumulator(2 * lane), x)));
    }
}

/// Infinity times zero is invalid, but overflow raises nothing.
pub fn product(unit: &mut Unit, x: f64, y: f64) -> Bounds {
    Bounds::exactly(Format::Single.round(unit.checked(x, y, |x, y| x * y)))
}

fn add_to_lane(unit: &mut Unit, lane: usize, addend: Bounds) {
    unit.set_accumulator(2 * lane, addend.map(|x| x + unit.accumulator(2 * lane)));
}

pub fn multiply_accumulate(unit: &mut Unit) {
    for (lane, (x, y)) in zip(unit.inputs(0), unit.inputs(1)).enumerate() {
        let addend = product(unit, x, y);
        add_to_lane(unit, lane, addend);
    }
}

/// The immediate has no effect (page 235).
pub fn outer_product(unit: &mut Unit) {
    let (column, row) = (unit.inputs(0), unit.inputs(1));
    for lane in 0..4 {
        let addend = product(unit, column[lane % 2], row[lane / 2]);
        add_to_lane(unit, lane, addend);
    }
}

pub fn accumulate_pairs(unit: &mut Unit) {
    let (xs, ys) = (unit.inputs(0), unit.inputs(1));
    for (lane, (x, y)) in zip(xs.chunks(2), ys.chunks(2)).enumerate() {
        add_to_lane(unit, lane, dot_product(x, y, 1.0));
    }
}

/// The destination gets what the accumulators held before.
pub fn scale_and_add(unit: &mut Unit) {
    let factor = unit.input(Format::Single, unit.state.tas);
    for (lane, (x, y)) in zip(unit.inputs(1), unit.inputs(2)).enumerate() {
        let scaled = product(unit, factor, x);
        unit.set_accumulator(2 * lane, scaled.map(|scaled| scaled + y));
    }
    unit.write_accumulators(Format::Single, &[0, 2]);
}

/// The destination gets what the accumulators held before.
pub fn mix(unit: &mut Unit) {
    let tas = unit.state.tas;
    let factors = [tas & 0xFFFF, tas >> 16].map(|code| unit.input(Format::Half, code));
    for (lane, (x, y)) in zip(unit.inputs(1), unit.inputs(2)).enumerate() {
        unit.set_accumulator(2 * lane, dot_product(&factors, &[x, y], 1.0));
    }
    get(unit);
}

pub fn get(unit: &mut Unit) {
    unit.write_accumulators(Format::Half, &[0, 2, 4, 6]);
}

/// Shifts two queues of four accumulators. Only what enters or leaves is treated as a number.
pub fn get_and_initialise(unit: &mut Unit) -> Outcome {
    let flags = GinaFlags::decode(unit.word(2))?;
    let first = 16 * flags.set + usize::from(flags.odd);
    let heads = [first, first + 2];
    for (head, x) in zip(heads, unit.inputs(1)) {
        for index in [head, head + 4, head + 8] {
            unit.accumulators[index] = unit.state.accumulators[index + 4];
        }
        unit.set_accumulator(head + 12, Bounds::exactly(x));
    }
    unit.write_accumulators(unit.name.format, &heads);
    Ok(())
}

/// `f16v4stacc` moves bits unchanged (page 225).
pub fn shuffle_out(unit: &mut Unit) {
    let old = unit.state.accumulators;
    if unit.word(1) & 1 == 0 {
        unit.result = vec![old[0], old[2]];
        for index in [1, 3, 5, 7, 9, 11] {
            unit.accumulators[index] = old[index + 3];
        }
    } else {
        unit.result = vec![old[1], old[3]];
        for index in [1, 3, 5, 7] {
            unit.accumulators[index] = old[index + 4];
        }
    }
}

/// `f16v4istacc` moves bits unchanged (page 204).
pub fn shuffle_in(unit: &mut Unit) {
    let old = unit.state.accumulators;
    let phase = unit.word(3) as usize & 1;
    unit.result = vec![old[1], old[3]];
    if phase == 0 {
        (unit.accumulators[1], unit.accumulators[3]) = (old[5], old[7]);
    }
    for (lane, (lower, upper)) in zip(unit.codes(1), unit.codes(2)).enumerate() {
        unit.accumulators[4 * lane + 2 * phase] = upper << 16 | lower;
    }
}
