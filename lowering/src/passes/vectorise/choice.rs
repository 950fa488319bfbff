//! Lanes that can have only two values.
//!
//! A comparison gives all ones or all zeros, so anything that is computed from it and from fixed
//! values is one of two fixed values. Those two are worked out once, and the comparison picks.

use super::lanes::Lanes;
use super::ramps::Ramps;
use crate::fold::Builder;
use crate::ir::{Args, Def, Value};
use ipujit_isa::Ty;
use ipujit_isa::op::Op;

/// How many bitwise operations are looked through.
const MAX_DEPTH: u32 = 5;

impl Lanes<'_> {
    /// A costly operation on such lanes as a bitwise choice, if its arguments allow.
    pub fn through_choice(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        let (mask, lane_bytes) =
            self.deciding_mask(args, MAX_DEPTH).filter(|_| !op.is_bitwise())?;
        if !op.keeps_lanes_of(lane_bytes) {
            return None;
        }
        let [set, clear] = [u64::MAX, 0].map(|bits| {
            let known = self.values.constant(ty, bits);
            let args: Args = args.iter().map(|&arg| self.given(arg, mask, known)).collect();
            self.apply(op, ty, &args)
        });
        let flips = self.apply(Op::Xor, ty, &[set, clear]);
        let flipped = self.apply(Op::And, ty, &[mask, flips]);
        Some(self.apply(Op::Xor, ty, &[flipped, clear]))
    }

    /// The one comparison that all the varying arguments are bitwise functions of, and its lanes.
    fn deciding_mask(&self, args: &[Value], depth: u32) -> Option<(Value, usize)> {
        let mut masks =
            args.iter().filter(|&&arg| self.varies(arg)).map(|&arg| match self.values.def(arg) {
                Def::Apply(op, args) if op.is_bitwise() && depth > 0 => {
                    self.deciding_mask(args, depth - 1)
                }
                Def::Apply(op, _) if op.gives_masks() => Some((arg, op.signature().result)),
                _ => None,
            });
        masks.next()?.filter(|&first| masks.all(|mask| mask == Some(first)))
    }

    /// A bitwise function of `mask`, where that is `known`.
    fn given(&mut self, value: Value, mask: Value, known: Value) -> Value {
        match self.values.def(value).clone() {
            _ if value == mask => known,
            Def::Apply(op, args) if self.varies(value) => {
                let args: Args = args.iter().map(|&arg| self.given(arg, mask, known)).collect();
                self.apply(op, self.values.ty(value), &args)
            }
            _ => value,
        }
    }
}
