//! Calls to helpers, plans and products.

use super::forms::Form;
use super::{Lowering, signature};
use crate::ir::*;
use cranelift_codegen::ir::types::{F32X4, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use ipujit_isa::op::{MAX_ARGS, Op};
use ipujit_isa::{Slot, Ty};

impl Lowering<'_> {
    /// A function has a result exactly if it has no more than [`MAX_ARGS`] arguments, as helpers do.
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

    /// Makes a call, around which the vectors that the block passes on are saved. Left to itself,
    /// Cranelift would keep a loop's accumulators on the stack in every iteration.
    fn saving_arguments(&mut self, call: impl FnOnce(&mut Self)) {
        let args = self.function.blocks[self.block].end.edges().iter().flat_map(|edge| &edge.args);
        let mut saved = Vec::new();
        for whole in args.map(|&arg| self.groups.lane(arg).map_or(arg, |lane| lane.0)) {
            for form in [Form::Bits, Form::Flushed] {
                let is_new = !saved.iter().any(|&(it, how, _)| (it, how) == (whole, form));
                saved.extend(
                    self.made(whole, form).filter(|_| is_new).map(|made| (whole, form, made)),
                );
            }
        }
        let slot = self.stack_slot(16 * saved.len(), 16);
        for (offset, &(_, _, made)) in (0..).step_by(16).zip(&saved) {
            let vector = self.cast(made, F32X4);
            self.b.ins().stack_store(I64, vector, slot, offset);
        }
        call(self);
        for (offset, (whole, form, _)) in (0..).step_by(16).zip(saved) {
            let vector = self.b.ins().stack_load(I64, F32X4, slot, offset);
            self.restored.push((whole, form, vector));
        }
    }

    fn stack_slot(&mut self, bytes: usize, align: u8) -> clif::StackSlot {
        let kind = clif::StackSlotKind::ExplicitSlot;
        let slot = clif::StackSlotData::new(kind, bytes as u32, align.ilog2() as u8);
        self.b.func.create_sized_stack_slot(slot)
    }

    /// An array of 64-bit words on the stack, which has some values and then room for more.
    fn words(&mut self, values: &[Value], room: usize) -> clif::StackSlot {
        let slot = self.stack_slot(8 * (values.len() + room), 8);
        for (offset, &value) in (0..).step_by(8).zip(values) {
            let (word, array) = (self.wide(value), self.b.ins().stack_addr(I64, slot, 0));
            self.b.ins().store(MemFlagsData::trusted(), word, array, offset);
        }
        slot
    }

    /// Defines a word as what a call returns.
    fn call_for(&mut self, value: Value, callee: usize, args: &[clif::Value]) {
        let call = self.call(callee, args);
        let result = self.b.func.dfg.first_result(call);
        let word = self.b.ins().ireduce(I32, result);
        self.nest.earliest[value] = self.block;
        self.note(value, Form::Int, word);
    }

    pub(super) fn begin_nest(&mut self, value: Value) {
        let address = self.constant(I64, self.function.blocks[self.block].address.into());
        let callee = self.linkage.begin_nest();
        self.call_for(value, callee, &[self.runtime, address]);
    }

    pub(super) fn end_nest(&mut self, clocks: [Value; 2], value: Value) {
        let slot = self.words(&clocks, 0);
        let (callee, array) =
            (self.linkage.end_nest(self.function.is_logged), self.b.ins().stack_addr(I64, slot, 0));
        self.call_for(value, callee, &[self.memory, self.runtime, array]);
    }

    pub(super) fn plan(&mut self, plan: &Plan) {
        // A nest finds room for all its steps at once.
        if !plan.is_step() {
            self.log_needs_room();
        }
        let (values, address) = (&self.function.values, self.function.blocks[self.block].address);
        let callee = self.linkage.run_plan(plan, values, address);
        let results: Vec<_> = plan.results.iter().map(|result| result[0]).collect();
        self.call_runtime(callee, &plan.inputs(values), &results, None);
    }

    pub(super) fn product(&mut self, product: &Product) {
        self.log_needs_room();
        let callee = self.linkage.run_product(&product.shape, self.function.is_logged);
        let (context, offset) = self.slot(Slot::weight(0));
        let weights = self.b.ins().iadd_imm_u(context, i64::from(offset));
        self.call_runtime(callee, &product.args, &product.results, Some(weights));
    }

    /// Calls a function of the [`Linkage`](super::Linkage) with an array of words.
    fn call_runtime(
        &mut self,
        [callee, first]: [usize; 2],
        inputs: &[Value],
        results: &[Value],
        last: Option<clif::Value>,
    ) {
        let slot = self.words(inputs, results.len());
        let (first, array) =
            (self.constant(I64, first as u64), self.b.ins().stack_addr(I64, slot, 0));
        let args =
            Vec::from_iter([first, self.memory, self.runtime, array].into_iter().chain(last));
        self.saving_arguments(|this| {
            this.call(callee, &args);
        });
        for (offset, &result) in (8 * inputs.len() as i32..).step_by(8).zip(results) {
            self.read((array, offset), result);
        }
    }
}
