//! Values that gain the same amount from each lane to the next.

use crate::fold::Builder;
use crate::ir::{Def, Value};
use ipujit_isa::Ty;
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Somewhere that the nodes of a plan can be made.
pub trait Ramps: Builder {
    /// Whether a value is a node, and so may differ from lane to lane.
    fn varies(&self, value: Value) -> bool;

    /// The start and step, if the value is a ramp or does not vary.
    fn as_ramp(&mut self, value: Value) -> Option<[Value; 2]> {
        let varies = self.varies(value);
        match *self.values().def(value) {
            Def::Ramp(start, step) => Some([start, step]),
            _ if varies => None,
            _ => {
                let ty = self.values().ty(value);
                Some([value, self.values().constant(ty, 0)])
            }
        }
    }

    fn ramp(&mut self, [start, step]: [Value; 2]) -> Value {
        match self.values().as_constant(step) {
            Some(0) => start,
            _ => {
                let ty = self.values().ty(start);
                self.intern(ty, Def::Ramp(start, step))
            }
        }
    }

    /// A mask that keeps all the bits that a ramp changes, or none of them, leaves a ramp.
    fn masked(&mut self, value: Value, mask: Value) -> Option<Value> {
        let [start, step] = self.as_ramp(value)?;
        let [bits, by] =
            [self.values().as_constant(mask)? as u32, self.values().as_constant(step)? as u32];
        let changing = u32::MAX.unbounded_shl(by.trailing_zeros());
        let kept = Some(bits & changing).filter(|&kept| kept == 0 || kept == changing)?;
        let start = self.apply(Op::And, Ty::I32, &[start, mask]);
        Some(if kept == 0 { start } else { self.ramp([start, step]) })
    }

    /// A sum of ramps is a ramp, and so is a fixed multiple of one.
    fn linear(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        let &[a, b] = args else { return None };
        let (a, b) = if op == Op::Mul && self.varies(b) { (b, a) } else { (a, b) };
        let by = match op {
            Op::And if ty == Ty::I32 => return self.masked(a, b),
            Op::Add64 => self.as_ramp(b)?,
            Op::Add | Op::Sub if ty == Ty::I32 => self.as_ramp(b)?,
            Op::Mul | Op::Shl if ty == Ty::I32 && !self.varies(b) => [b, b],
            _ => return None,
        };
        let ramp = self.as_ramp(a)?;
        let parts = [0, 1].map(|part| self.apply(op, ty, &[ramp[part], by[part]]));
        Some(self.ramp(parts))
    }
}

/// Copies of the nodes that some values need, in order, and the copy of each value. A node is defined
/// once, so two plans cannot share one.
pub fn fresh_nodes<R: Ramps, I: IntoIterator<Item = Value>>(
    lanes: &mut R,
    roots: I,
) -> (Vec<Value>, impl Fn(Value) -> Value + use<R, I>) {
    let (mut needed, mut work) = (BTreeSet::new(), Vec::from_iter(roots));
    while let Some(value) = work.pop() {
        if lanes.varies(value) && needed.insert(value) {
            work.extend(lanes.values().def(value).operands());
        }
    }
    // A value is made after its operands.
    let (values, mut nodes, mut copies) = (lanes.values(), Vec::new(), FxHashMap::default());
    for node in needed {
        let def = values.def(node).renamed(|operand| *copies.get(&operand).unwrap_or(&operand));
        let copy = *nodes.push_mut(values.add(values.ty(node), def));
        values.suggest_origin(copy, values.origin(node));
        copies.insert(node, copy);
    }
    (nodes, move |value| *copies.get(&value).unwrap_or(&value))
}
