//! The values of a straight iteration, before they have a place.
//!
//! Equal definitions are one value, even loads, since the copy does all its loads before any store.
//! A term keeps its name from one trace of the iteration to the next, so a guess can be about a
//! term.

use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{self, I32};
use ipujit_isa::op::Op;
use rustc_hash::FxHashMap;

/// When a value is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    /// Before the first iteration.
    Fixed,
    /// At the start of an iteration.
    Early,
    /// Once the iteration has loaded its data.
    Late,
}

pub struct Terms<'a> {
    pub values: &'a mut Values,
    known: FxHashMap<(Ty, Def), Value>,
    /// Holds every term, and no value from outside the loop.
    stages: FxHashMap<Value, Readiness>,
    /// Addresses that are taken to be the start of a word.
    pub aligned: Vec<Address>,
    /// Whether an odd distance from one of those has been seen.
    pub has_odd_address: bool,
}

impl Builder for Terms<'_> {
    fn values(&mut self) -> &mut Values {
        self.values
    }

    fn intern(&mut self, ty: Ty, def: Def) -> Value {
        if let (I32, Def::Apply(op, args)) = (ty, &def)
            && let Some(simpler) = self.rewrite(*op, args)
        {
            return simpler;
        }
        let key = (ty, def);
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let readiness = key.1.operands().iter().map(|&operand| self.readiness(operand)).max();
        let readiness = match (&key.1, readiness.unwrap_or(Readiness::Fixed)) {
            (Def::Load(..), Readiness::Early) => Readiness::Late,
            (_, readiness) => readiness,
        };
        let value = self.values.add(ty, key.1.clone());
        self.stages.insert(value, readiness);
        self.known.insert(key, value);
        value
    }
}

impl<'a> Terms<'a> {
    pub fn new(values: &'a mut Values) -> Self {
        Terms {
            values,
            known: FxHashMap::default(),
            stages: FxHashMap::default(),
            aligned: Vec::new(),
            has_odd_address: false,
        }
    }

    pub fn readiness(&self, value: Value) -> Readiness {
        self.stages.get(&value).copied().unwrap_or(Readiness::Fixed)
    }

    pub fn is_term(&self, value: Value) -> bool {
        self.stages.contains_key(&value)
    }

    /// A parameter that stands for the same thing as another value.
    pub fn param_like(&mut self, other: Value, readiness: Readiness) -> Value {
        let param = self.values.add(self.values.ty(other), Def::Param);
        self.values.suggest_origin(param, self.values.origin(other));
        self.stages.insert(param, readiness);
        param
    }

    /// The rules that only pay where iterations have been laid end to end.
    fn rewrite(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let &[x, y] = args else { return None };
        let Address { base, offset } = self.address(x, 0);
        match (op, self.values.as_constant(y).map(|bits| bits as u32)) {
            // An index that has been stepped gives the same base, and an offset.
            (Op::Shl | Op::Mul, Some(_)) if offset != 0 && *self.values.def(base) == Def::Param => {
                let parts = [base, self.word(offset)].map(|part| self.apply(op, I32, &[part, y]));
                Some(self.apply(Op::Add, I32, &parts))
            }
            (Op::And, Some(mask @ (..4 | 0xFFFF_FFFC..)))
                if let Some(start) = self.aligned.iter().find(|start| start.base == base) =>
            {
                let byte = offset.wrapping_sub(start.offset) % 4;
                self.has_odd_address |= byte % 2 == 1;
                Some(match mask {
                    ..4 => self.word(byte & mask),
                    _ => self.apply_constant(Op::Sub, I32, x, (byte & !mask).into()),
                })
            }
            _ => None,
        }
    }
}
