//! Which values are flushed: floats of which none is denormal, and any NaN is the IPU's own.
//!
//! Float operations give such values, and need not flush those that they take.

use super::register_classes::passed;
use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};
use ipujit_isa::op::Op::{self, *};
use ipujit_isa::{Cpu, Ty};

type Set = SecondaryMap<Value, bool>;

pub struct FlushedValues {
    /// The values that may be something else.
    raw: Set,
    /// Those that may come from a float operation.
    computed: Set,
    /// Those that may go to one.
    used: Set,
}

impl FlushedValues {
    pub fn of(function: &Function, dominators: &Dominators) -> FlushedValues {
        let values = &function.values;
        let [mut raw, mut computed, mut used] = [const { Vec::new() }; 3];
        let mut copies = Vec::new();
        for value in (0..values.count()).map(Value::new) {
            match values.def(value) {
                Def::Const(bits) if flush(values.ty(value), *bits) == *bits => {}
                Def::Apply(op, args) if op.gives_canonical_floats() => {
                    computed.push(value);
                    used.extend(&args[..flushed_arguments(*op)]);
                }
                Def::Apply(Low | High | Pack, args) => {
                    copies.extend(args.iter().map(|&arg| (arg, value)))
                }
                Def::Apply(..) if let Some([kept, _]) = masked(values, value) => {
                    copies.push((kept, value))
                }
                Def::Param => {}
                _ => raw.push(value),
            }
        }
        for data in dominators.order.iter().map(|&block| &function.blocks[block]) {
            copies.extend(passed(function, data));
            for inst in &data.insts {
                match inst {
                    Inst::Vector(plan) => raw.extend(plan.results.iter().map(|result| result[0])),
                    Inst::Product(product) => raw.extend(product.results),
                    _ => {}
                }
            }
        }
        copies.sort_unstable();
        let [raw, computed] = [raw, computed].map(|from| spread(from, &copies));
        copies.iter_mut().for_each(|(from, to)| std::mem::swap(from, to));
        copies.sort_unstable();
        FlushedValues { raw, computed, used: spread(used, &copies) }
    }

    pub fn contains(&self, value: Value) -> bool {
        !self.raw[value]
    }

    /// Whether it may carry a result from one float operation to another.
    pub fn may_carry(&self, value: Value) -> bool {
        self.computed[value] && self.used[value]
    }
}

/// All that some values are copied to. The copies are sorted.
fn spread(mut work: Vec<Value>, copies: &[(Value, Value)]) -> Set {
    let mut reached = Set::new();
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut reached[value], true) {
            let from = &copies[copies.partition_point(|copy| copy.0 < value)..];
            work.extend(from.iter().take_while(|copy| copy.0 == value).map(|copy| copy.1));
        }
    }
    reached
}

/// What a float operation makes of these bits.
pub fn flush(ty: Ty, bits: u64) -> u64 {
    Cpu::BASELINE.evaluator().evaluate(FloatCanonical, ty, [bits, 0, 0])
}

/// The argument and the mask, if the value is flushed whenever that argument is: the mask keeps
/// all of each float, or its magnitude, or nothing.
pub fn masked(values: &Values, value: Value) -> Option<[Value; 2]> {
    const MAGNITUDES: u64 = 0x7FFF_FFFF_7FFF_FFFF;
    let is_test = |mask| matches!(values.def(mask), Def::Apply(FloatEq | FloatLt | FloatLe, _));
    let magnitudes = Some(MAGNITUDES & values.ty(value).mask());
    match values.def(value) {
        Def::Apply(And | AndNot, args) if is_test(args[1]) => Some([args[0], args[1]]),
        Def::Apply(And, args) if is_test(args[0]) => Some([args[1], args[0]]),
        Def::Apply(And, args) if values.as_constant(args[1]) == magnitudes => {
            Some([args[0], args[1]])
        }
        _ => None,
    }
}

/// For how many of its first arguments a piece of inline arithmetic needs flushed values.
fn flushed_arguments(op: Op) -> usize {
    match op {
        FloatCanonical | FloatSqrt | HalfDot2 | HalfDot4 => 1,
        FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMin | FloatMax => 2,
        FloatMulAdd | FloatClamp => 3,
        _ => 0,
    }
}
