//! Calls to helpers and plans.

use super::{Lowering, signature};
use crate::ir::*;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use ipujit_isa::Ty;
use ipujit_isa::op::{MAX_ARGS, Op};

impl Lowering<'_> {
    /// Only helpers have as few as [`MAX_ARGS`] arguments, and only they have a result.
    pub(super) fn call(&mut self, callee: usize, args: &[clif::Value]) -> clif::Inst {
        let signature = *self.signatures[args.len()].get_or_insert_with(|| {
            let result = (args.len() <= MAX_ARGS).then_some(I64);
            self.b.func.import_signature(signature(self.convention, args.len(), result))
        });
        // A call keeps no vector register, and a constant is better made again than saved.
        self.vectors.clear();
        let callee = self.constant(I64, callee as u64);
        self.b.ins().call_indirect(signature, callee, args)
    }

    /// A helper ignores the arguments that its operation does not have.
    pub(super) fn helper(&mut self, op: Op, ty: Ty, args: &[Value]) -> clif::Value {
        let args: Vec<_> = args.iter().map(|&arg| self.wide(arg)).collect();
        let callee = self.linkage.helper(op, ty);
        let call = self.call(callee, &args);
        let result = self.b.func.dfg.first_result(call);
        if ty == Ty::I32 { self.b.ins().ireduce(I32, result) } else { result }
    }

    pub(super) fn plan(&mut self, plan: &Plan) {
        let values = &self.function.values;
        let inputs = plan.inputs(values);
        let size = 8 * inputs.len().max(plan.results.len()) as u32;
        let slot = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size, 3);
        let slot = self.b.func.create_sized_stack_slot(slot);
        for (offset, &input) in (0..).step_by(8).zip(&inputs) {
            let (input, array) = (self.wide(input), self.b.ins().stack_addr(I64, slot, 0));
            self.b.ins().store(MemFlagsData::trusted(), input, array, offset);
        }
        let [callee, first] = self.linkage.run_plan(plan, values);
        let (first, array) =
            (self.constant(I64, first as u64), self.b.ins().stack_addr(I64, slot, 0));
        self.call(callee, &[first, self.memory, self.runtime, array]);
        for (offset, &[result, ..]) in (0..).step_by(8).zip(&plan.results) {
            self.read((array, offset), result);
        }
    }
}
