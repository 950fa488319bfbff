//! AMP and SLIC (pages 66 to 68, 186 to 222, 273 to 290 and 293 to 301).
//!
//! There are two sets of eight units. Each unit has a row of weights, a sum (its even accumulator)
//! and a latch (its odd one). Partial sums enter at the last two units that are enabled, move down
//! two units at a time, and leave from the first two.

use super::Name;
use super::accumulator::product;
use super::dot_product::dot_product;
use super::encoding::MatrixFlags;
use super::format::{Format, scale};
use super::unit::{Bounds, Unit};
use crate::model::{Arch, Outcome};

/// What the mnemonic says about the partial sums.
pub struct Shape {
    pub incoming: Format,
    outgoing: Format,
    sets: usize,
}

impl Shape {
    pub fn of(name: Name) -> Shape {
        let format = |single| if single { Format::Single } else { Format::Half };
        Shape {
            incoming: format(name.operation.starts_with("si")),
            outgoing: format(name.operation.contains("so")),
            sets: if name.operation.contains('v') { 2 } else { 1 },
        }
    }
}

/// How a set's accumulators move in one instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Movement {
    /// AMP's first phase: sums restart from their latches, and finished sums move into the latches.
    Restart,
    /// Sums grow, and the latches move down.
    ShiftLatches,
    /// SLIC: the sums move down as they grow.
    ShiftSums,
    /// Sums grow, and nothing moves.
    Hold,
}

/// One set's part in an instruction.
struct Turn {
    movement: Movement,
    /// The word or double word of each row of weights.
    column: usize,
    inputs: Vec<f64>,
    /// The first of the set's two lanes in the incoming partial sums.
    first_partial: usize,
    /// Whether the set's results go to the destination.
    delivers: bool,
}

pub fn step(unit: &mut Unit) -> Outcome {
    let (shape, single) = (Shape::of(unit.name), unit.name.format == Format::Single);
    let flags = MatrixFlags::decode(unit.word(3), single)?;
    // Every incoming partial sum is checked, even in a phase that takes none.
    let partials = unit.inputs_as(2, shape.incoming, if single { 2 } else { 2 * shape.sets });

    let mut leaving = Vec::new();
    for set in 0..shape.sets {
        let turn = match single {
            true => turn_on_single(unit, &shape, set, flags.selector),
            false => turn_on_vector(unit, set, flags.selector),
        };
        advance(unit, set, flags.engines, &turn, &partials[turn.first_partial..][..2]);
        if turn.delivers {
            let from_latches = !unit.name.is_slic() && turn.movement != Movement::Restart;
            let first = 16 * set + usize::from(from_latches);
            leaving.extend([first, first + 2]);
        }
    }
    if single && shape.sets == 2 {
        // A denormal becomes zero, but a NaN keeps its bits (page 286).
        let code = unit.word(1);
        let x = Format::Single.decode(code);
        unit.tas = if x.is_nan() { code } else { Format::Single.encode(x) };
    }

    if shape.outgoing == Format::Half && unit.state.arch == Arch::Ipu21 {
        // Only IPU2 rounds these stochastically (page 82, and IPU2 page 68). The IPU21 manual
        // lists the `siho` forms without defining them (page 395), so they follow the others.
        let values = unit.read_out(&leaving);
        unit.write_nearest(Format::Half, &values);
    } else {
        unit.write_accumulators(shape.outgoing, &leaving);
    }
    Ok(())
}

/// With halves or quarters, the sets work in step on the same inputs.
fn turn_on_vector(unit: &mut Unit, set: usize, selector: usize) -> Turn {
    let movement = match selector {
        _ if unit.name.is_slic() => Movement::ShiftSums,
        0 => Movement::Restart,
        _ => Movement::ShiftLatches,
    };
    let inputs = unit.inputs(1);
    Turn { movement, column: selector, inputs, first_partial: 2 * set, delivers: true }
}

/// With singles, partial sums move on every other phase. The second set runs one phase late, on the
/// previous input, which waits in `$TAS`.
fn turn_on_single(unit: &mut Unit, shape: &Shape, set: usize, selector: usize) -> Turn {
    let phases = if unit.name.is_slic() { 2 } else { 8 };
    let phase = (selector + phases - set) % phases;
    let movement = match phase {
        _ if phase % 2 == 1 => Movement::Hold,
        _ if unit.name.is_slic() => Movement::ShiftSums,
        0 => Movement::Restart,
        _ => Movement::ShiftLatches,
    };
    let code = if set == 0 { unit.word(1) } else { unit.state.tas };
    Turn {
        movement,
        column: selector - selector % phases + phase,
        inputs: vec![unit.input(Format::Single, code)],
        first_partial: 0,
        delivers: shape.sets == 1 || movement != Movement::Hold,
    }
}

fn advance(unit: &mut Unit, set: usize, engines: usize, turn: &Turn, partials: &[f64]) {
    let old = unit.state.accumulators;
    for position in 0..2 * engines {
        let row = 8 * set + position;
        let (sum, latch) = (2 * row, 2 * row + 1);
        let from_above = |index: usize| match position / 2 + 1 < engines {
            true => old[index + 4],
            false => Format::Single.encode(partials[position % 2]),
        };
        let (start, latched) = match turn.movement {
            Movement::Restart => (old[latch], from_above(sum)),
            Movement::ShiftLatches => (old[sum], from_above(latch)),
            Movement::ShiftSums => (from_above(sum), old[latch]),
            Movement::Hold => (old[sum], old[latch]),
        };
        let addend = weigh(unit, row, turn);
        unit.set_accumulator(sum, addend.map(|x| x + Format::Single.decode(start)));
        unit.accumulators[latch] = latched;
    }
}

/// The inputs times one column of a row of weights.
fn weigh(unit: &mut Unit, row: usize, turn: &Turn) -> Bounds {
    let format = unit.name.format.of_weights(unit.state);
    let all = unit.state.weights;
    let word = |index: usize| (all[4 * row + index / 2] >> (index % 2 * 32)) as u32;
    let lanes = turn.inputs.len();
    let weights: Vec<f64> = (0..lanes)
        .map(|lane| unit.input(format, format.lane(turn.column * lanes + lane, word)))
        .collect();
    match format {
        Format::Single => product(unit, turn.inputs[0], weights[0]),
        Format::Half => dot_product(&turn.inputs, &weights, 1.0),
        _ => dot_product(&turn.inputs, &weights, scale(unit.state)),
    }
}
