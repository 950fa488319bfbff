//! The accumulating matrix product (AMP) and the slim convolution (SLIC).
//!
//! Each set of units is a chain of up to four engines, of two units each. Results leave at its
//! front, and partial sums join behind the last enabled engine. Every enabled unit multiplies the
//! input by one word from its own row of the weights.
//!
//! With floats, a chain moves only in every other phase. The second set then runs one phase behind
//! the first, on the input before, so that the two take turns at the operands.

use super::accumulate::{SET, check_halves, check_product, even, odd};
use super::accumulate::{partials_at, read_floats, read_halves};
use super::convert::rounds_stochastically;
use super::status::Raised;
use super::*;
use crate::op::UNITS;
use crate::{Arch, Argument};

/// The immediate is the phase or weight set, and above it the engines, less one. Public compiler
/// output has 48 to 55 for the eight phases of four engines.
const ENGINES_SHIFT: u32 = 4;

/// The names that the SDK's headers give to immediates of the accumulator, AMP and SLIC
/// instructions. Those of AMP and SLIC are inferred from one example, and may not all be Graphcore's.
pub fn flag_names() -> Vec<(String, u32)> {
    let mut names = Vec::new();
    for phase in 0..2 {
        names.push((format!("TSTACC_P{phase}"), phase));
        names.push((format!("TISTACC_P{phase}"), phase));
    }
    for (engines, phase) in (1..=4).flat_map(|engines| (0..8).map(move |phase| (engines, phase))) {
        let flags = (engines - 1) << ENGINES_SHIFT | phase;
        names.push((format!("TAMP_F32_E{engines}_P{phase}"), flags));
        names.push((format!("TSLIC_F32_1x{engines}_W{}_P{}", phase / 2, phase % 2), flags));
        if phase < 4 {
            names.push((format!("TAMP_F16V4_E{engines}_P{phase}"), flags));
            names.push((format!("TSLIC_F16V4_1x{engines}_W{phase}"), flags));
        }
    }
    names
}

/// What one instruction multiplies by a word of weights.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// Eight 8-bit floats.
    Quarters,
    /// Four halves.
    Halves,
    /// One float, so that a word of weights lasts for two phases.
    Float,
}

/// What tells the instructions apart. Each constant is named for its mnemonics.
#[derive(Clone, Copy)]
pub struct Shape {
    input: Input,
    partials: Element,
    results: Element,
    /// The sets of units in use.
    sets: u8,
}

const fn shape(input: Input, partials: Element, results: Element) -> Shape {
    Shape { input, partials, results, sets: 1 }
}

pub const F16_SISO: Shape = shape(Input::Halves, F32, F32);
pub const F16_SIHO: Shape = shape(Input::Halves, F32, F16);
pub const F16_HIHO: Shape = shape(Input::Halves, F16, F16);
pub const F16_HIHO_V4: Shape = Shape { sets: 2, ..F16_HIHO };
pub const F8_HIHO_V4: Shape = Shape { input: Input::Quarters, ..F16_HIHO_V4 };
pub const F32_SISO: Shape = shape(Input::Float, F32, F32);
pub const F32_SISO_V2: Shape = Shape { sets: 2, ..F32_SISO };

/// A value for each unit of a set.
type Row<M> = [<M as Machine>::Value; SET as usize];

/// What one set is about to do.
struct Step<M: Machine> {
    /// Its own phase, which picks the weights.
    phase: u8,
    /// What the products are added to.
    sums: Row<M>,
    /// The two accumulators that it offers as results.
    front: M::Value,
}

/// One instruction at work.
struct Chains<M: Machine> {
    shape: Shape,
    phase: u8,
    /// How many units of each set are enabled.
    length: u8,
    /// For each set, the two partial sums that join it if it moves.
    partials: [[M::Value; 2]; 2],
    raised: Raised<M>,
}

impl<M: Machine> Chains<M> {
    #[inline(always)]
    fn new(m: &mut M, o: &Operands, shape: Shape) -> Result<Self, Fault> {
        let flags = o[3].immediate();
        let (engines, phase) = ((flags >> ENGINES_SHIFT) + 1, flags % (1 << ENGINES_SHIFT));
        if phase >= 8 || phase >= 4 && shape.input != Input::Float {
            return Err(Fault::Immediate(flags));
        }
        let mut raised = Raised::none();
        let mut pair = |m: &mut M, index| {
            let floats = partials_at(m, o[2], shape.partials, index, &mut raised);
            m.unpack(floats)
        };
        let first = pair(m, 0);
        let second = if shape.sets == 2 && shape.partials == F16 { pair(m, 1) } else { first };
        let (phase, length) = (phase as u8, 2 * engines as u8);
        Ok(Chains { shape, phase, length, partials: [first, second], raised })
    }

    /// How many phases a set is behind the instruction.
    #[inline(always)]
    fn lag(&self, set: u8) -> u8 {
        if self.shape.input == Input::Float { set } else { 0 }
    }

    /// Whether a set's chain moves when the set is in this phase.
    #[inline(always)]
    fn moves(&self, phase: u8) -> bool {
        self.shape.input != Input::Float || phase.is_multiple_of(2)
    }

    /// The even or the odd accumulators of a set's enabled units.
    #[inline(always)]
    fn read(&self, m: &mut M, set: u8, which: fn(u8) -> Slot) -> Row<M> {
        let mut row = [m.word(0); SET as usize];
        self.for_each_unit(|place| row[usize::from(place)] = m.get(which(set * SET + place)));
        row
    }

    /// A row one engine nearer the front, with the set's partial sums behind it.
    #[inline(always)]
    fn moved(&self, set: u8, row: Row<M>) -> Row<M> {
        let ([first, second], [_, _, a, b, c, d, e, f]) = (self.partials[usize::from(set)], row);
        match self.length {
            2 => [first, second, c, d, e, f, e, f],
            4 => [a, b, first, second, e, f, e, f],
            6 => [a, b, c, d, first, second, e, f],
            _ => [a, b, c, d, e, f, first, second],
        }
    }

    /// Adds each unit's product to its sum, and leaves the outcome in its even accumulator.
    #[inline(always)]
    fn accumulate(&mut self, m: &mut M, input: Argument, steps: &[Step<M>; 2]) {
        let Shape { input: kind, sets, .. } = self.shape;
        let x = m.read(if kind == Input::Float { I32 } else { I64 }, input);
        let quarters =
            (kind == Input::Quarters).then(|| quarter::Factor::new(m, x, &mut self.raised));
        let mut inputs = [x; 2];
        if kind == Input::Halves {
            check_halves(m, I64, x, &mut self.raised);
        } else if kind == Input::Float && sets == 2 {
            inputs[1] = delay(m, x);
        }
        let mut args = [[x; UNITS]; 3];
        let [sums, factors, weights] = &mut args;
        for (set, step) in (0..sets).zip(steps) {
            let first = usize::from(set * SET);
            let column = if kind == Input::Float { step.phase / 2 } else { step.phase };
            self.for_each_unit(|place| {
                let (unit, word) = (
                    first + usize::from(place),
                    m.get(Slot::weight(4 * (set * SET + place) + column)),
                );
                (sums[unit], factors[unit]) =
                    (step.sums[usize::from(place)], inputs[usize::from(set)]);
                weights[unit] = match kind {
                    Input::Float if step.phase % 2 == 0 => m.apply::<op::Low>(I32, &[word]),
                    Input::Float => m.apply::<op::High>(I32, &[word]),
                    _ => word,
                };
            });
        }
        if quarters.is_some() || m.mode().tracks_status() {
            for unit in self.units() {
                let raised = &mut self.raised;
                match &quarters {
                    Some(x) => sums[unit] = x.accumulate(m, sums[unit], weights[unit], raised),
                    None if kind == Input::Float => {
                        check_product(m, I32, [factors[unit], weights[unit]], raised)
                    }
                    None => check_halves(m, I64, weights[unit], raised),
                }
            }
        }
        let sums = match kind {
            Input::Quarters => args[0],
            Input::Halves => m.apply_for_units::<op::HalfDot4>(self.units(), &args),
            Input::Float => m.apply_for_units::<op::FloatMulAdd>(self.units(), &args),
        };
        for (first, sums) in
            [0, SET].into_iter().zip(sums.as_chunks::<{ SET as usize }>().0).take(sets.into())
        {
            self.for_each_unit(|place| m.set(even(first + place), sums[usize::from(place)]));
        }
    }

    /// Calls `each` with the place of every enabled unit in a set. The loop can be unrolled.
    #[inline(always)]
    fn for_each_unit(&self, mut each: impl FnMut(u8)) {
        for place in 0..SET {
            if place < self.length {
                each(place);
            }
        }
    }

    /// The enabled units of all sets. The compiler joins four steps in a row, so those whose sums
    /// travel together are neighbours.
    #[inline(always)]
    fn units(&self) -> impl Iterator<Item = usize> + use<M> {
        let (Shape { input, sets, .. }, length) = (self.shape, self.length);
        let together = if input == Input::Float { length } else { 2 };
        (0..sets * length).map(move |index| {
            let (run, within) = (index / together, index % together);
            usize::from(run % sets * SET + run / sets * together + within)
        })
    }

    /// Runs the instruction, given how each set prepares for its products.
    #[inline(always)]
    fn run(
        mut self,
        m: &mut M,
        o: &Operands,
        prepare: impl Fn(&Self, &mut M, u8) -> Step<M>,
    ) -> Outcome {
        let Shape { results, sets, .. } = self.shape;
        let first = prepare(&self, m, 0);
        let second = if sets == 2 { prepare(&self, m, 1) } else { Step { ..first } };
        let (fronts, steps) = ([first.front, second.front], [first, second]);
        self.accumulate(m, o[1], &steps);
        let ty = if results == F16 && sets == 1 { I32 } else { I64 };
        let value = if results == F16 {
            let stochastic = rounds_stochastically(m) && m.mode().arch == Arch::Ipu2;
            read_halves(m, ty, fronts, stochastic, &mut self.raised)
        } else {
            read_floats(m, fronts[usize::from(self.phase % sets)], &mut self.raised)
        };
        self.raised.commit(m)?;
        result(m, o, ty, value)
    }
}

/// Swaps a float with the one in `$TAS`. A denormal is flushed, but a NaN keeps its bits.
fn delay<M: Machine>(m: &mut M, float: M::Value) -> M::Value {
    let exponent = m.with::<op::And>(float, f32::INFINITY.to_bits());
    let sign = m.with::<op::And>(float, 1 << 31);
    let (flushed, earlier) =
        (m.apply::<op::Select>(I32, &[exponent, float, sign]), m.get(Slot::TAS));
    m.set(Slot::TAS, flushed);
    earlier
}

/// Phase 0 swaps finished sums for waiting partial sums. Those wait in the odd accumulators.
pub fn amp<M: Machine>(m: &mut M, o: &Operands, shape: Shape) -> Outcome {
    Chains::new(m, o, shape)?.run(
        m,
        o,
        #[inline(always)]
        |chains, m, set| {
            let phase = chains.phase.wrapping_sub(chains.lag(set)) % 8;
            let (sums, waiting) = (chains.read(m, set, even), chains.read(m, set, odd));
            let (sums, waiting) = if phase == 0 { (waiting, sums) } else { (sums, waiting) };
            if chains.moves(phase) {
                let moved = chains.moved(set, waiting);
                chains.for_each_unit(|place| {
                    m.set(odd(set * SET + place), moved[usize::from(place)])
                });
            }
            Step { phase, sums, front: m.pack(waiting[0], waiting[1]) }
        },
    )
}

/// Each sum moves on by one engine with every input, and so meets each tap of the filter in turn.
pub fn slic<M: Machine>(m: &mut M, o: &Operands, shape: Shape) -> Outcome {
    Chains::new(m, o, shape)?.run(
        m,
        o,
        #[inline(always)]
        |chains, m, set| {
            // Both sets use the same weight set, and only their halves of it differ.
            let phase = chains.phase ^ chains.lag(set);
            let before = chains.read(m, set, even);
            let sums = if chains.moves(phase) { chains.moved(set, before) } else { before };
            Step { phase, sums, front: m.pack(before[0], before[1]) }
        },
    )
}

/// Loads one word of weights, or two, and moves `CCCSLOAD` past them.
pub fn load_weights(m: &mut impl Machine, o: &Operands, width: crate::Width) -> Outcome {
    let (first, count) = (o[0].immediate(), width.bytes() / 8);
    if first >= 64 || !first.is_multiple_of(count) {
        return Err(Fault::Immediate(first));
    }
    let address = m.get(Slot::CCCSLOAD);
    let words =
        if count == 2 { memory::load_quad(m, address)? } else { [m.load(address, width)?; 2] };
    for (number, word) in (first..first + count).zip(words) {
        m.set(Slot::weight(number as u8), word);
    }
    let next = m.with::<op::Add>(address, width.bytes());
    m.set(Slot::CCCSLOAD, next);
    Ok(())
}
