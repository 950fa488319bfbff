//! Hazards: the ways in which running a loop's accesses out of order could be seen.
//!
//! Accesses that move together are taken as one stream of longer items, so an unrolled loop costs
//! few more tests than a plain one. Any grouping is sound. Each test takes for granted that the
//! spans hold, which keeps every address and distance far from wrapping.

use super::Obstacle;
use super::lanes::Lanes;
use super::memory::FixedBytes;
use super::planner::TOO_MANY_STREAMS;
use super::ramps::Ramps;
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Width;
use ipujit_isa::memory_map::{BANK, INTERLEAVED};
use ipujit_isa::op::Op::{self, Add, And, Mul, Sub};
use std::collections::{BTreeMap, BTreeSet};

/// With more pairs to test at run time than this, a loop stays scalar.
const MAX_TESTS: usize = 128;
/// How many sums are looked through for what an address is made from.
const MAX_TERMS: usize = 256;

/// Memory that a loop touches in each iteration.
#[derive(Clone, Copy)]
pub struct Access {
    /// Its base is a ramp, or for a footprint a value that does not vary.
    address: Address,
    length: u32,
    /// That of a stream.
    width: Option<Width>,
    role: Role,
}

/// What a loop does with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `index` is its place among the plan's stores.
    Store {
        index: usize,
    },
    /// That many of those stores come before it in an iteration.
    Load {
        stores_before: usize,
    },
    /// Only scalar iterations make it.
    UnusedLoad,
    FixedBytes {
        written: bool,
    },
}

impl Access {
    pub fn stream(address: Address, width: Width, role: Role) -> Access {
        Access { address, length: width.bytes(), width: Some(width), role }
    }

    pub fn footprint(&FixedBytes { address, length, written }: &FixedBytes) -> Access {
        Access { address, length, width: None, role: Role::FixedBytes { written } }
    }

    /// The ramp of a stream, and where that must stay.
    pub fn window(&self) -> Option<(Value, Window)> {
        Some((self.address.base, Window::of_access(self.address.offset, self.width?)))
    }

    fn writes(&self) -> bool {
        matches!(self.role, Role::Store { .. } | Role::FixedBytes { written: true })
    }

    /// Whether it writes, and would disturb the other if they met.
    fn threatens(&self, other: &Access) -> bool {
        match (self.role, other.role) {
            (Role::Store { .. }, Role::UnusedLoad) => false,
            (Role::FixedBytes { .. }, Role::FixedBytes { .. }) => {
                self.writes() && self.address.base != other.address.base
            }
            _ => self.writes(),
        }
    }
}

/// Bytes that move by a fixed step. In iteration 0 they are those from `low` up to `end`.
#[derive(Clone, Copy)]
struct Extent {
    low: Value,
    end: Value,
    step: Value,
}

/// The step of an address, and the values other than the step's that it is a sum of.
type Origin = (Value, BTreeSet<Value>);

/// Two flags. The second is raised only if the first is, and costs more to work out.
#[derive(Clone, Copy)]
pub struct Hazard {
    /// Whether the accesses come near each other.
    pub is_near: Value,
    /// Whether that matters.
    pub is_real: Value,
}

/// Whether a plan of `count` iterations could differ from the loop, or meet a bank conflict.
pub fn any(
    lanes: &mut Lanes,
    accesses: &[Access],
    bank_pairs: &[[Value; 2]],
    count: Value,
) -> Result<Hazard, Obstacle> {
    let mut tester = Tester { lanes, count };
    let (groups, mut hazards) = (tester.grouped(accesses), Vec::new());
    for (first, writers) in groups.iter().enumerate() {
        for (second, others) in groups.iter().enumerate() {
            if writers[0].threatens(&others[0]) && (first <= second || !others[0].writes()) {
                tester.groups(writers, others, &mut hazards);
            }
        }
    }
    let mut pairs = BTreeMap::<_, Vec<[Value; 2]>>::new();
    for &pair in bank_pairs {
        pairs.entry(pair.map(|address| tester.origin(address))).or_default().push(pair);
    }
    hazards.extend(pairs.values().map(|pairs| tester.share_a_bank(pairs)));
    hazards.retain(|hazard| lanes.is_raised(hazard.is_real) != Some(false));
    if hazards.len() > MAX_TESTS {
        return Err(TOO_MANY_STREAMS);
    }
    let (near, real): (Vec<_>, Vec<_>) = hazards.iter().map(|it| (it.is_near, it.is_real)).unzip();
    Ok(Hazard { is_near: lanes.any(&near), is_real: lanes.any(&real) })
}

/// The least address of each group of stores and the end of its bytes, in the iterations that loads look
/// back on and in those up to `count`.
pub fn written_hulls(lanes: &mut Lanes, accesses: &[Access], count: Value) -> Vec<[Value; 2]> {
    let iterations = [lanes.word(lanes.history.wrapping_neg()), count];
    let mut tester = Tester { lanes, count };
    let mut groups = tester.grouped(accesses);
    groups.retain(|group| group[0].writes());
    let hull = |group: Vec<Access>| {
        let extent = tester.extent(group.iter().map(|access| (access.address, access.length)));
        tester.hull(extent, iterations)
    };
    groups.into_iter().map(hull).collect()
}

struct Tester<'a, 'b> {
    lanes: &'a mut Lanes<'b>,
    count: Value,
}

impl Tester<'_, '_> {
    fn ramp(&mut self, base: Value) -> [Value; 2] {
        self.lanes.as_ramp(base).expect("an address is a ramp")
    }

    fn origin(&mut self, base: Value) -> Origin {
        let [start, step] = self.ramp(base);
        (step, &terms(self.lanes.values, start) - &terms(self.lanes.values, step))
    }

    /// The accesses that have one role and move together.
    fn grouped(&mut self, accesses: &[Access]) -> Vec<Vec<Access>> {
        let mut groups = BTreeMap::<_, Vec<Access>>::new();
        for (index, access) in accesses.iter().enumerate() {
            let kind = match access.role {
                Role::Store { .. } => 0,
                Role::Load { stores_before } => 1 + stores_before.min(1),
                Role::UnusedLoad => 3,
                Role::FixedBytes { .. } => 4 + index,
            };
            groups.entry((kind, self.origin(access.address.base))).or_default().push(*access);
        }
        groups.into_values().collect()
    }

    /// The least address and the end of the bytes, between a first iteration and a last.
    fn hull(&mut self, Extent { low, end, step }: Extent, iterations: [Value; 2]) -> [Value; 2] {
        let [down, up] = self.travel(step, iterations);
        [self.lanes.binary(Add, low, down), self.lanes.binary(Add, end, up)]
    }

    /// The extent of some items that have one step. Each is an address and a length.
    fn extent(&mut self, items: impl Iterator<Item = (Address, u32)>) -> Extent {
        let (mut by_base, mut step) = (BTreeMap::<Value, (u32, [i32; 2])>::new(), None);
        for (address, length) in items {
            let [start, stride] = self.ramp(address.base);
            let Address { base, offset } = self.lanes.address(start, address.offset);
            let (first, [low, end]) = by_base.entry(base).or_insert((offset, [0; 2]));
            let distance = offset.wrapping_sub(*first).cast_signed();
            (*low, *end) = (distance.min(*low), distance.saturating_add_unsigned(length).max(*end));
            step = Some(stride);
        }
        let [low, end] = [(0, Op::Min), (1, Op::Max)].map(|(side, op)| {
            let mut edge = None;
            for (&base, &(first, distances)) in &by_base {
                let own = self.lanes.with(Add, base, first.wrapping_add_signed(distances[side]));
                edge = Some(edge.map_or(own, |edge| self.lanes.binary(op, edge, own)));
            }
            edge.expect("a group has an item")
        });
        Extent { low, end, step: step.expect("a group has an item") }
    }

    /// Within a group, or along one ramp, accesses are tested one by one, and most tests fold.
    fn groups(&mut self, writers: &[Access], others: &[Access], hazards: &mut Vec<Hazard>) {
        let is_same = std::ptr::eq(writers, others);
        let base = writers[0].address.base;
        if !is_same && writers.iter().chain(others).any(|access| access.address.base != base) {
            return hazards.push(self.meet(writers, others));
        }
        for (index, &writer) in writers.iter().enumerate() {
            for &other in &others[if is_same { index + 1 } else { 0 }..] {
                hazards.push(self.meet(&[writer], &[other]));
            }
        }
    }

    /// Whether the others could see, or overwrite, what the writers wrote earlier.
    fn meet(&mut self, writers: &[Access], others: &[Access]) -> Hazard {
        let [written, other] = [writers, others]
            .map(|group| self.extent(group.iter().map(|access| (access.address, access.length))));
        let gaps = self.gaps(written, other);
        let travels = [(writers, written), (others, other)].map(|(group, extent)| {
            // Stores count from the iterations that loads look back on, and the results load once
            // more.
            let is_store = matches!(group[0].role, Role::Store { .. });
            let (before, after) = if is_store { (self.lanes.history, 1) } else { (0, 0) };
            let iterations =
                [self.lanes.word(before.wrapping_neg()), self.lanes.with(Sub, self.count, after)];
            self.travel(extent.step, iterations)
        });
        let is_near = self.hulls_overlap(gaps, travels);
        let Role::Store { index: first_store } = writers[0].role else {
            return Hazard { is_near, is_real: is_near };
        };
        let mut conditions = vec![is_near];
        conditions.push(self.phases_overlap(gaps, [written.step, other.step]));
        if let Role::Load { .. } = others[0].role {
            let is_late = |load: &Access| matches!(load.role, Role::Load { stores_before } if stores_before > first_store);
            let lead = u32::from(!others.iter().any(is_late));
            conditions.push(self.falls_behind(gaps, [written.step, other.step], lead));
        }
        Hazard { is_near, is_real: self.lanes.all(&conditions) }
    }

    /// In iteration 0, how far `b` starts past the end of `a`, and the reverse.
    fn gaps(&mut self, a: Extent, b: Extent) -> [Value; 2] {
        [self.lanes.difference(b.low, a.end), self.lanes.difference(a.low, b.end)]
    }

    /// The least and the greatest distance from iteration 0, between a first iteration and a last.
    fn travel(&mut self, step: Value, iterations: [Value; 2]) -> [Value; 2] {
        let [first, last] = iterations.map(|iteration| self.lanes.binary(Mul, iteration, step));
        [self.lanes.by_sign(step, last, first), self.lanes.by_sign(step, first, last)]
    }

    fn hulls_overlap(&mut self, gaps: [Value; 2], [a, b]: [[Value; 2]; 2]) -> Value {
        let closings = [self.lanes.difference(a[1], b[0]), self.lanes.difference(b[1], a[0])];
        let closed = [0, 1].map(|side| self.lanes.difference(gaps[side], closings[side]));
        self.lanes.all(&closed)
    }

    /// It is not raised if two streams have one step, and each keeps to its own part of that.
    fn phases_overlap(&mut self, gaps: [Value; 2], [step, other_step]: [Value; 2]) -> Value {
        let lanes = &mut *self.lanes;
        let (period, gap) = (lanes.magnitude(step), lanes.binary(Op::Max, gaps[0], gaps[1]));
        let periods = lanes.binary(Op::Div, gap, period);
        let whole = lanes.binary(Mul, periods, period);
        let phase = lanes.binary(Sub, gap, whole);
        // The gaps add up to the negative of the two lengths.
        let both = lanes.binary(Add, gaps[0], gaps[1]);
        let free = lanes.binary(Add, period, both);
        let gain = lanes.difference(other_step, step);
        let ways = [lanes.flag_unless_zero(gain), gap, lanes.difference(free, phase)];
        lanes.any(&ways)
    }

    /// It is not raised if the loop works in place, and what it loads `lead` iterations on is
    /// always ahead of what it has stored.
    fn falls_behind(&mut self, gaps: [Value; 2], [stores, loads]: [Value; 2], lead: u32) -> Value {
        let (history, lanes) = (self.lanes.history, &mut *self.lanes);
        let gain = lanes.binary(Sub, loads, stores);
        let (ahead, lost) = (lanes.with(Mul, loads, lead), lanes.with(Mul, gain, history));
        let moved = lanes.binary(Sub, ahead, lost);
        let margins = [lanes.binary(Sub, gaps[1], moved), lanes.binary(Add, gaps[0], moved)];
        let (margin, loss) = (lanes.by_sign(stores, margins[0], margins[1]), lanes.negative(gain));
        let gain = lanes.by_sign(stores, loss, gain);
        let stride = lanes.magnitude(stores);
        let stands_still = lanes.with(Sub, stride, 1);
        lanes.any(&[stands_still, gain, margin])
    }

    /// It is not raised if the first address of each pair is never in the bank of the second: they keep to
    /// banks of their own, stay a bank apart, or take turns in interleaved memory.
    fn share_a_bank(&mut self, pairs: &[[Value; 2]]) -> Hazard {
        let [a, b] = [0, 1].map(|side| {
            self.extent(pairs.iter().map(|pair| (Address { base: pair[side], offset: 0 }, 1)))
        });
        let iterations = [self.lanes.word(0), self.count];
        let [[a_low, a_end], [b_low, b_end]] = [a, b].map(|extent| self.hull(extent, iterations));
        let mut conditions = Vec::new();
        for (low, other_end) in [(a_low, b_end), (b_low, a_end)] {
            let size = self.bank_size(low);
            let mask = self.lanes.negative(size);
            let banks_start = self.lanes.binary(And, low, mask);
            conditions.push(self.lanes.difference(banks_start, other_end));
        }
        let is_near = self.lanes.all(&conditions);
        let mut conditions = vec![is_near];

        let (gaps, gain) = (self.gaps(a, b), self.lanes.binary(Sub, b.step, a.step));
        let (highest, [least, most]) =
            (self.lanes.binary(Op::Max, a_end, b_end), self.travel(gain, iterations));
        let (size, lanes) = (self.bank_size(highest), &mut *self.lanes);
        for closest in [lanes.binary(Add, gaps[0], least), lanes.binary(Sub, gaps[1], most)] {
            let distance = lanes.with(Add, closest, 1);
            conditions.push(lanes.difference(distance, size));
        }

        let mut out_of_turn = gain;
        for pair in pairs {
            let [a, b] = pair.map(|base| self.ramp(base)[0]);
            let distance = self.lanes.difference(a, b);
            let excess = self.lanes.with(Sub, distance, 8);
            out_of_turn = self.lanes.binary(Op::Or, out_of_turn, excess);
        }
        let lanes = &mut *self.lanes;
        let (lowest, out_of_turn) =
            (lanes.binary(Op::Min, a_low, b_low), lanes.with(And, out_of_turn, 15));
        let ways = [lanes.with(Sub, lowest, INTERLEAVED), lanes.negative(out_of_turn)];
        conditions.push(lanes.any(&ways));
        Hazard { is_near, is_real: lanes.all(&conditions) }
    }

    /// The size of the bank at an address, or in interleaved memory of its pair of banks.
    fn bank_size(&mut self, address: Value) -> Value {
        let is_plain = self.lanes.with(Op::Slt, address, INTERLEAVED);
        let [one, two] = [BANK, 2 * BANK].map(|size| self.lanes.word(size));
        self.lanes.select(is_plain, one, two)
    }
}

/// The values that a value is a sum of, through constant masks and multiples.
fn terms(values: &Values, value: Value) -> BTreeSet<Value> {
    let (mut terms, mut seen, mut work) = (BTreeSet::new(), BTreeSet::new(), vec![value]);
    while let Some(value) = work.pop() {
        match values.def(value) {
            _ if !seen.insert(value) => {}
            Def::Const(_) => {}
            Def::Apply(Add | Sub, args) if seen.len() < MAX_TERMS => work.extend(args),
            Def::Apply(And | Mul | Op::Shl, args) if values.as_constant(args[1]).is_some() => {
                work.push(args[0])
            }
            _ => _ = terms.insert(value),
        }
    }
    terms
}
