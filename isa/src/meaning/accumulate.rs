//! The accumulators outside matrix products, and sums within a register.
//!
//! Each of the 16 units has an even accumulator, which sums, and an odd one, through which results
//! leave and partial sums arrive. Lane `i` of a plain accumulation is the even one of unit `i`.
//!
//! Adding to an accumulator raises only what the inputs do. An overflow shows when it is read.

use super::convert::{narrow, rounds_stochastically, widen};
use super::float::magnitudes;
use super::status::{Raised, in_words};
use super::*;
use crate::op::status::{INVALID, OVERFLOW};
use crate::{Argument, Part};

/// The units in a set. There are two sets.
pub const SET: u8 = 8;
/// What a sum starts from, so that it keeps the sign of a zero.
pub const EMPTY_SUM: u64 = 0x8000_0000_8000_0000;

/// The type of the elements in a register.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Element {
    /// A half.
    F16,
    /// A float.
    F32,
}

impl Element {
    /// The size in bytes.
    pub const fn bytes(self) -> usize {
        2 << self as usize
    }
}

/// What is accumulated of each element.
#[derive(Clone, Copy)]
pub enum Term {
    Value,
    Magnitude,
    Square,
}

pub const fn even(unit: u8) -> Slot {
    Slot::accumulator(2 * unit)
}

pub const fn odd(unit: u8) -> Slot {
    Slot::accumulator(2 * unit + 1)
}

/// The sums of a unit and the next.
#[inline(always)]
fn sums<M: Machine>(m: &mut M, unit: u8) -> M::Value {
    let (low, high) = (m.get(even(unit)), m.get(even(unit + 1)));
    m.pack(low, high)
}

#[inline(always)]
fn set_sums<M: Machine>(m: &mut M, unit: u8, pair: M::Value) {
    let [low, high] = m.unpack(pair);
    m.set(even(unit), low);
    m.set(even(unit + 1), high);
}

/// Elements `2 * index` and `2 * index + 1` of a run of registers, as floats.
#[inline(always)]
pub fn floats_at<M: Machine>(
    m: &mut M,
    run: Argument,
    element: Element,
    index: u8,
    raised: &mut Raised<M>,
) -> M::Value {
    if element == F32 {
        let floats = m.read(I64, run.pairs()[usize::from(index)]);
        raised.add_signals(m, F32, I64, floats);
        return floats;
    }
    let halves = m.read(I32, run.register(index));
    widen(m, halves, raised)
}

/// The same, as they are put in accumulators.
#[inline]
pub fn partials_at<M: Machine>(
    m: &mut M,
    run: Argument,
    element: Element,
    index: u8,
    raised: &mut Raised<M>,
) -> M::Value {
    let floats = floats_at(m, run, element, index, raised);
    if element == F32 { m.apply::<op::FloatCanonical>(I64, &[floats]) } else { floats }
}

/// Two accumulators as a result. An infinity is taken for an overflow.
#[inline(always)]
pub fn read_floats<M: Machine>(m: &mut M, pair: M::Value, raised: &mut Raised<M>) -> M::Value {
    raised.add(m, I64, |m| {
        let sizes = magnitudes(m, F32, I64, pair);
        let (infinity, flag) =
            (in_words(m, I64, f32::INFINITY.to_bits()), in_words(m, I64, OVERFLOW));
        let is_infinite = m.apply::<op::FloatEq>(I64, &[sizes, infinity]);
        m.apply::<op::And>(I64, &[is_infinite, flag])
    });
    m.apply::<op::FloatCanonical>(I64, &[pair])
}

/// One pair of accumulators (for `I32`) or two (for `I64`) as a result of halves.
#[inline]
pub fn read_halves<M: Machine>(
    m: &mut M,
    ty: Ty,
    mut pairs: [M::Value; 2],
    stochastic: bool,
    raised: &mut Raised<M>,
) -> M::Value {
    // Only the flags can tell a float from its canonical form once it is narrowed.
    if m.mode().tracks_status() {
        for pair in &mut pairs[..ty.bytes() / 4] {
            *pair = read_floats(m, *pair, raised);
        }
    }
    narrow(m, ty, pairs, stochastic, raised)
}

/// `sum + a * b` on floats. Of all that may go wrong, only an invalid product is raised.
#[inline(always)]
pub fn multiply_add<M: Machine>(
    m: &mut M,
    ty: Ty,
    [sum, a, b]: [M::Value; 3],
    raised: &mut Raised<M>,
) -> M::Value {
    check_product(m, ty, [a, b], raised);
    m.apply::<op::FloatMulAdd>(ty, &[sum, a, b])
}

/// Adds the exceptions of a product of floats that is accumulated.
#[inline(always)]
pub fn check_product<M: Machine>(m: &mut M, ty: Ty, [a, b]: [M::Value; 2], raised: &mut Raised<M>) {
    raised.add(m, ty, |m| {
        let product = m.apply::<op::FloatMul>(ty, &[a, b]);
        let args = [m.apply::<op::FloatStatus>(ty, &[a, b, product]), in_words(m, ty, INVALID)];
        m.apply::<op::And>(ty, &args)
    });
}

/// Adds the exceptions of using halves in a dot product.
#[inline]
pub fn check_halves<M: Machine>(m: &mut M, ty: Ty, halves: M::Value, raised: &mut Raised<M>) {
    raised.add(m, ty, |m| m.apply::<op::WidenStatus>(ty, &[halves]));
}

/// Adds each of `count` elements to its own accumulator.
#[inline(always)]
pub fn lanes(
    m: &mut impl Machine,
    o: &Operands,
    element: Element,
    count: u8,
    term: Term,
) -> Outcome {
    let mut raised = Raised::none();
    for index in 0..count / 2 {
        let (sum, x) = (sums(m, 2 * index), floats_at(m, o[0], element, index, &mut raised));
        let sum = match term {
            Term::Value => m.apply::<op::FloatAdd>(I64, &[sum, x]),
            Term::Magnitude => {
                // The adder drops the sign of the accumulator too.
                let sizes = [sum, x].map(|floats| magnitudes(m, F32, I64, floats));
                m.apply::<op::FloatAdd>(I64, &sizes)
            }
            Term::Square => m.apply::<op::FloatMulAdd>(I64, &[sum, x, x]),
        };
        set_sums(m, 2 * index, sum);
    }
    raised.commit(m)
}

/// Accumulates one product of floats, or two of halves, for each word of the sources.
#[inline(always)]
pub fn products(m: &mut impl Machine, o: &Operands, element: Element, ty: Ty) -> Outcome {
    let mut raised = Raised::none();
    let sum = if ty == I64 { sums(m, 0) } else { m.get(even(0)) };
    let args = [sum, m.read(ty, o[0]), m.read(ty, o[1])];
    let sum = if element == F32 {
        multiply_add(m, ty, args, &mut raised)
    } else {
        check_halves(m, ty, args[1], &mut raised);
        check_halves(m, ty, args[2], &mut raised);
        m.apply::<op::HalfDot2>(ty, &args)
    };
    if ty == I64 {
        set_sums(m, 0, sum);
    } else {
        m.set(even(0), sum);
    }
    raised.commit(m)
}

#[inline]
pub fn outer_product(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let x = m.read(I64, o[0]);
    for index in 0..2 {
        let y = m.read(I32, o[1].register(index));
        let args = [sums(m, 2 * index), x, m.fill(I64, y)];
        let sum = multiply_add(m, I64, args, &mut raised);
        set_sums(m, 2 * index, sum);
    }
    raised.commit(m)
}

#[inline(always)]
pub fn axpy(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let (previous, [x, y], scale) = (sums(m, 0), sources(m, o, I64), m.get(Slot::TAS));
    let previous = read_floats(m, previous, &mut raised);
    raised.add_signals(m, F32, I64, y);
    let args = [y, m.fill(I64, scale), x];
    let sum = multiply_add(m, I64, args, &mut raised);
    raised.commit(m)?;
    set_sums(m, 0, sum);
    result(m, o, I64, previous)
}

#[inline]
fn four_as_halves<M: Machine>(m: &mut M, raised: &mut Raised<M>) -> M::Value {
    let floats = [sums(m, 0), sums(m, 2)];
    read_halves(m, I64, floats, rounds_stochastically(m), raised)
}

#[inline(always)]
pub fn mix(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let previous = four_as_halves(m, &mut raised);
    let [a, b] = [Part::Lower, Part::Upper].map(|part| {
        let scale = m.read(I32, Argument::broadcast(Slot::TAS, part));
        widen(m, scale, &mut raised)
    });
    for index in 0..2 {
        let [x, y] = [o[1], o[2]].map(|run| floats_at(m, run, F16, index, &mut raised));
        // Products of halves are exact as floats, and their sum cannot overflow.
        let first = m.apply::<op::FloatMul>(I64, &[a, x]);
        let sum = m.apply::<op::FloatMulAdd>(I64, &[first, b, y]);
        set_sums(m, 2 * index, sum);
    }
    raised.commit(m)?;
    result(m, o, I64, previous)
}

#[inline]
pub fn get(m: &mut impl Machine, o: &Operands) -> Outcome {
    let mut raised = Raised::none();
    let halves = four_as_halves(m, &mut raised);
    raised.commit(m)?;
    result(m, o, I64, halves)
}

/// The pair at the front of a row of accumulators. The next `moved` go to the front of `to`.
#[inline]
fn advance<M: Machine>(
    m: &mut M,
    from: impl Fn(u8) -> Slot,
    to: impl Fn(u8) -> Slot,
    moved: u8,
) -> M::Value {
    let (low, high) = (m.get(from(0)), m.get(from(1)));
    for unit in 0..moved {
        let value = m.get(from(unit + 2));
        m.set(to(unit), value);
    }
    m.pack(low, high)
}

/// Bit 0 of the immediate picks the odd accumulators, and bit 1 the second set.
#[inline]
pub fn get_and_initialise(m: &mut impl Machine, o: &Operands, element: Element) -> Outcome {
    let flags = match o[2].immediate() {
        flags @ ..4 => flags as u8,
        unknown => return Err(Fault::Immediate(unknown)),
    };
    let row = |unit| even(flags / 2 * SET + unit).plus(flags % 2);
    let mut raised = Raised::none();
    let new = partials_at(m, o[1], element, 0, &mut raised);
    let front = advance(m, row, row, SET - 2);
    let [low, high] = m.unpack(new);
    m.set(row(SET - 2), low);
    m.set(row(SET - 1), high);
    let (ty, value) = match element {
        F32 => (I64, read_floats(m, front, &mut raised)),
        F16 => (I32, read_halves(m, I32, [front; 2], rounds_stochastically(m), &mut raised)),
    };
    raised.commit(m)?;
    result(m, o, ty, value)
}

/// Phase 0 moves the sums to the odd accumulators, and phase 1 moves what is left of them along.
#[inline]
pub fn sort(m: &mut impl Machine, o: &Operands) -> Outcome {
    let front = match o[1].immediate() % 2 {
        0 => advance(m, even, odd, 6),
        _ => advance(m, odd, odd, 4),
    };
    result(m, o, I64, front)
}

/// Takes two rows of a 4x4 matrix of halves, and lays them out so that columns come out.
#[inline]
pub fn sort_with_input(m: &mut impl Machine, o: &Operands) -> Outcome {
    let phase = (o[3].immediate() % 2) as u8;
    let front = advance(m, odd, odd, if phase == 0 { 2 } else { 0 });
    for word in 0..2 {
        let rows = [o[1], o[2]].map(|row| m.read(I32, row.register(word)));
        for (column, picks) in (2 * word..).zip([permute::LOW_HALVES, permute::HIGH_HALVES]) {
            let halves = permute::pick(m, rows, picks);
            m.set(even(2 * column + phase), halves);
        }
    }
    result(m, o, I64, front)
}

/// The two halves of each word, summed as floats.
#[inline]
pub fn lateral_sum(m: &mut impl Machine, o: &Operands, ty: Ty) -> Outcome {
    const ONES: u64 = 0x3C00_3C00_3C00_3C00;
    let mut raised = Raised::none();
    let args = [m.constant(ty, EMPTY_SUM), m.read(ty, o[1]), m.constant(ty, ONES)];
    check_halves(m, ty, args[1], &mut raised);
    raised.commit(m)?;
    let sum = m.apply::<op::HalfDot2>(ty, &args);
    result(m, o, ty, sum)
}
