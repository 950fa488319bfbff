//! Lowering to Cranelift IR.
//!
//! A compiled function has the host's C calling convention:
//!
//! | Argument | Meaning |
//! |---|---|
//! | 0 | the context: one 64-bit word for each slot |
//! | 1 | the host address that tile address 0 would have |
//! | 2 | passed on to [`Linkage::run_plan`] and [`Linkage::watcher`] |
//!
//! It returns a [`Reason::code`]. No instruction in it can trap, and it never changes the host's
//! floating-point control state. Floating-point operations are calls to the functions that the
//! interpreter uses, since Cranelift has no halves and does not say which NaN it gives.

use crate::ir::*;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use ipujit_isa::op::Op;
use ipujit_isa::{Slot, Ty, Width};

/// The host addresses that compiled code calls.
pub trait Linkage {
    /// A function of the type [`ipujit_isa::Helper`].
    fn helper(&mut self, op: Op, ty: Ty) -> usize;

    /// Prepares a plan, and gives a function and its first argument.
    ///
    /// The other arguments are the compiled function's last two, and an array of 64-bit words that
    /// holds [`Plan::inputs`]. It leaves the results at the start of that array.
    fn run_plan(&mut self, plan: &Plan, values: &Values) -> [usize; 2];

    /// A function to call before some accesses, if the code is to be watchful.
    ///
    /// The compiled function's last argument then points to two pairs of 32-bit words, for loads and
    /// for stores: a first address, and how many from there on are reported. The watcher is given
    /// that argument, the one before it, the address, the size in bytes, and 1 for a store.
    fn watcher(&self) -> Option<usize>;
}

/// Whether an operation becomes host instructions, and not a call.
pub fn is_inline(op: Op, ty: Ty) -> bool {
    use Op::*;
    match op {
        And | AndNot | Or | Xor | Pack | Add64 | PrngOutput | PrngNext0 | PrngNext1 => true,
        Add | Sub | Mul | Min | Max | Shl | Shr | Sar | Eq | Ult | Slt | Select => ty == Ty::I32,
        CountOnes | LeadingZeros | SplatHalf | Low | High | Ult64 => ty == Ty::I32,
        _ => false,
    }
}

/// Writes a function as Cranelift IR for a 64-bit, little-endian target.
pub fn lower(
    function: &Function,
    target: TargetFrontendConfig,
    linkage: &mut dyn Linkage,
) -> clif::Function {
    let signature = |params: usize, result: Option<clif::Type>| clif::Signature {
        params: vec![AbiParam::new(I64); params],
        returns: result.into_iter().map(AbiParam::new).collect(),
        call_conv: target.default_call_conv,
    };
    let mut lowered =
        clif::Function::with_name_signature(Default::default(), signature(3, Some(I32)));
    let mut context = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(&mut lowered, &mut context);
    let order = Dominators::of(function).order;
    let (mut blocks, mut values) = (SecondaryMap::<Block, Option<_>>::new(), SecondaryMap::new());
    for &block in &order {
        let lowered = *blocks[block].insert(b.create_block());
        for &param in &function.blocks[block].params {
            values[param] =
                Some(b.append_block_param(lowered, clif_type(function.values.ty(param))));
        }
    }
    let entry = blocks[Function::ENTRY].expect("the entry is reachable");
    b.append_block_params_for_function_params(entry);
    let &[context, memory, runtime] = b.block_params(entry) else { unreachable!("it has three") };
    // A helper ignores the arguments that its operation does not have.
    let helpers = [1, 2, 3].map(|arity| b.import_signature(signature(arity, Some(I64))));
    let run_plan = b.import_signature(signature(4, None));
    let watcher = linkage.watcher().map(|callee| (b.import_signature(signature(5, None)), callee));
    let exits = SecondaryMap::new();
    let mut lowering = Lowering {
        function,
        linkage,
        b,
        blocks,
        values,
        exits,
        context,
        memory,
        runtime,
        helpers,
        run_plan,
        watcher,
    };
    order.iter().for_each(|&block| lowering.block(block));
    lowering.exit_blocks();
    lowering.b.seal_all_blocks();
    lowering.b.finalize(target);
    lowered
}

fn clif_type(ty: Ty) -> clif::Type {
    if ty == Ty::I32 { I32 } else { I64 }
}

fn slot_offset(slot: Slot) -> i32 {
    8 * slot.index() as i32
}

struct Lowering<'a> {
    function: &'a Function,
    linkage: &'a mut dyn Linkage,
    b: FunctionBuilder<'a>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    exits: SecondaryMap<Exit, Option<clif::Block>>,
    context: clif::Value,
    memory: clif::Value,
    runtime: clif::Value,
    helpers: [clif::SigRef; 3],
    run_plan: clif::SigRef,
    watcher: Option<(clif::SigRef, usize)>,
}

impl Lowering<'_> {
    fn constant(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        self.b.ins().iconst(ty, bits.cast_signed())
    }

    fn value(&mut self, value: Value) -> clif::Value {
        let values = &self.function.values;
        match values.as_constant(value) {
            Some(bits) => self.constant(clif_type(values.ty(value)), bits),
            None => self.values[value].expect("definitions come before uses"),
        }
    }

    /// The value in 64 bits.
    fn widened(&mut self, value: Value) -> clif::Value {
        if let Some(bits) = self.function.values.as_constant(value) {
            return self.constant(I64, bits);
        }
        let lowered = self.value(value);
        if self.function.values.ty(value) == Ty::I32 {
            self.b.ins().uextend(I64, lowered)
        } else {
            lowered
        }
    }

    /// The value as a condition. Cranelift fuses a comparison with its use if it sees it directly.
    fn condition(&mut self, value: Value) -> clif::Value {
        match self.function.values.def(value) {
            Def::Apply(op, args) if let Some(code) = comparison(*op) => {
                let (a, b) = (self.value(args[0]), self.value(args[1]));
                self.b.ins().icmp(code, a, b)
            }
            _ => self.value(value),
        }
    }

    fn host_address(&mut self, address: Address, width: Width, is_store: bool) -> clif::Value {
        let mut guest = self.value(address.base);
        if address.offset != 0 {
            let offset = self.constant(I32, address.offset.into());
            guest = self.b.ins().iadd(guest, offset);
        }
        self.report(guest, width, is_store);
        let guest = self.b.ins().uextend(I64, guest);
        self.b.ins().iadd(self.memory, guest)
    }

    /// Calls the watcher, if there is one and it wants to know of this address.
    fn report(&mut self, guest: clif::Value, width: Width, is_store: bool) {
        let Some((signature, callee)) = self.watcher else { return };
        let [first, size] = [0, 4].map(|offset| {
            let offset = offset + 8 * i32::from(is_store);
            self.b.ins().load(I32, MemFlagsData::trusted(), self.runtime, offset)
        });
        let distance = self.b.ins().isub(guest, first);
        let is_near = self.b.ins().icmp(IntCC::UnsignedLessThan, distance, size);
        let [near, onward] = [(); 2].map(|()| self.b.create_block());
        self.b.ins().brif(is_near, near, &[], onward, &[]);
        self.b.switch_to_block(near);
        self.b.set_cold_block(near);
        let [callee, bytes, is_store] =
            [callee as u64, width.bytes().into(), is_store.into()].map(|it| self.constant(I64, it));
        let guest = self.b.ins().uextend(I64, guest);
        let args = [self.runtime, self.memory, guest, bytes, is_store];
        self.b.ins().call_indirect(signature, callee, &args);
        self.b.ins().jump(onward, &[]);
        self.b.switch_to_block(onward);
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        let to = self.blocks[edge.to].expect("the target is reachable");
        (to, edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    fn block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        self.b.switch_to_block(self.blocks[block].expect("it is reachable"));
        data.insts.iter().for_each(|inst| self.inst(inst));
        match &data.end {
            Terminator::Jump(edge) => {
                let (to, args) = self.edge(edge);
                self.b.ins().jump(to, &args);
            }
            Terminator::Branch(condition, [taken, other]) => {
                let (taken, other) = (self.edge(taken), self.edge(other));
                let condition = self.condition(*condition);
                self.b.ins().brif(condition, taken.0, &taken.1, other.0, &other.1);
            }
            Terminator::Leave(reason) => self.leave(*reason),
        }
    }

    fn leave(&mut self, reason: Reason) {
        let code = self.constant(I32, reason.code().into());
        self.b.ins().return_(&[code]);
    }

    fn set(&mut self, slot: Slot, value: Value) {
        let value = self.value(value);
        self.b.ins().store(MemFlagsData::trusted(), value, self.context, slot_offset(slot));
    }

    fn exit_if(&mut self, condition: clif::Value, exit: Exit) {
        let out = *self.exits[exit].get_or_insert_with(|| self.b.create_block());
        let onward = self.b.create_block();
        self.b.ins().brif(condition, out, &[], onward, &[]);
        self.b.switch_to_block(onward);
    }

    fn exit_blocks(&mut self) {
        for (exit, state) in self.function.exits.iter() {
            let Some(block) = self.exits[exit] else { continue };
            self.b.switch_to_block(block);
            self.b.set_cold_block(block);
            state.iter().for_each(|&(slot, value)| self.set(slot, value));
            self.leave(Reason::Interpret);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        match *inst {
            Inst::Define(value) => self.values[value] = Some(self.definition(value)),
            Inst::Store(address, width, value) => {
                let (address, value) = (self.host_address(address, width, true), self.value(value));
                self.b.ins().store(MemFlagsData::trusted(), value, address, 0);
            }
            Inst::Set(slot, value) => self.set(slot, value),
            Inst::Guard(condition, exit) => {
                let condition = self.condition(condition);
                self.exit_if(condition, exit);
            }
            Inst::Check(base, Window { first, size, align }, exit) => {
                // Rotating takes any misaligned bits to the top, so one comparison tests it all.
                let (base, less) =
                    (self.value(base), self.constant(I32, first.wrapping_neg().into()));
                let mut steps = self.b.ins().iadd(base, less);
                if align > 1 {
                    steps = self.b.ins().rotr_imm_u(steps, i64::from(align.ilog2()));
                }
                let count = self.constant(I32, size.div_ceil(align).into());
                let outside = self.b.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, steps, count);
                self.exit_if(outside, exit);
            }
            Inst::Vector(ref plan) => self.plan(plan),
        }
    }

    fn plan(&mut self, plan: &Plan) {
        let values = &self.function.values;
        let inputs = plan.inputs(values);
        let size = 8 * inputs.len() as u32;
        let slot = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size, 3);
        let slot = self.b.create_sized_stack_slot(slot);
        for (offset, &input) in (0..).step_by(8).zip(&inputs) {
            let input = self.widened(input);
            self.b.ins().stack_store(I64, input, slot, offset);
        }
        let [callee, first] = self.linkage.run_plan(plan, values).map(|word| word as u64);
        let (callee, first) = (self.constant(I64, callee), self.constant(I64, first));
        let array = self.b.ins().stack_addr(I64, slot, 0);
        self.b.ins().call_indirect(
            self.run_plan,
            callee,
            &[first, self.memory, self.runtime, array],
        );
        for (offset, &[result, ..]) in (0..).step_by(8).zip(&plan.results) {
            let ty = clif_type(values.ty(result));
            self.values[result] = Some(self.b.ins().stack_load(I64, ty, slot, offset));
        }
    }

    fn definition(&mut self, value: Value) -> clif::Value {
        let (ty, flags) = (self.function.values.ty(value), MemFlagsData::trusted());
        match *self.function.values.def(value) {
            Def::Get(slot) => {
                self.b.ins().load(clif_type(ty), flags, self.context, slot_offset(slot))
            }
            Def::Load(address, width) => {
                let address = self.host_address(address, width, false);
                let narrow = match width {
                    Width::Byte => I8,
                    Width::Half => I16,
                    _ => return self.b.ins().load(clif_type(ty), flags, address, 0),
                };
                let loaded = self.b.ins().load(narrow, flags, address, 0);
                self.b.ins().uextend(I32, loaded)
            }
            Def::Apply(op, ref args) if is_inline(op, ty) => self.inline(op, args),
            Def::Apply(op, ref args) => {
                let args: Vec<_> = args.iter().map(|&arg| self.widened(arg)).collect();
                let callee = self.linkage.helper(op, ty) as u64;
                let callee = self.constant(I64, callee);
                let call = self.b.ins().call_indirect(self.helpers[args.len() - 1], callee, &args);
                let result = self.b.inst_results(call)[0];
                if ty == Ty::I32 { self.b.ins().ireduce(I32, result) } else { result }
            }
            _ => unreachable!("the verifier allows no other definition in a block"),
        }
    }

    fn inline(&mut self, op: Op, args: &[Value]) -> clif::Value {
        if op == Op::Select {
            let (a, b, test) = (self.value(args[1]), self.value(args[2]), self.condition(args[0]));
            return self.b.ins().select(test, a, b);
        }
        if op == Op::Pack {
            let (low, high) = (self.widened(args[0]), self.widened(args[1]));
            let high = self.b.ins().ishl_imm_u(high, 32);
            return self.b.ins().bor(low, high);
        }
        let x = self.value(args[0]);
        let y = args.get(1).map_or(x, |&arg| self.value(arg));
        let b = &mut self.b;
        match op {
            Op::Add | Op::Add64 => b.ins().iadd(x, y),
            Op::Sub => b.ins().isub(x, y),
            Op::Mul => b.ins().imul(x, y),
            Op::Min => b.ins().smin(x, y),
            Op::Max => b.ins().smax(x, y),
            Op::And => b.ins().band(x, y),
            Op::AndNot => b.ins().band_not(x, y),
            Op::Or => b.ins().bor(x, y),
            Op::Xor => b.ins().bxor(x, y),
            Op::Shl => b.ins().ishl(x, y),
            Op::Shr => b.ins().ushr(x, y),
            Op::Sar => b.ins().sshr(x, y),
            Op::CountOnes => b.ins().popcnt(x),
            Op::LeadingZeros => b.ins().clz(x),
            Op::Low => b.ins().ireduce(I32, x),
            Op::High => {
                let high = b.ins().ushr_imm_u(x, 32);
                b.ins().ireduce(I32, high)
            }
            Op::SplatHalf => {
                let half = b.ins().band_imm_u(x, 0xFFFF);
                b.ins().imul_imm_u(half, 0x1_0001)
            }
            Op::PrngOutput => {
                let (sum, carries) = (b.ins().bxor(x, y), b.ins().band(x, y));
                let (one, two) = (b.ins().rotl_imm_u(carries, 1), b.ins().rotl_imm_u(carries, 2));
                let either = b.ins().bor(one, two);
                b.ins().bxor(sum, either)
            }
            Op::PrngNext0 => {
                let (mixed, rotated) = (b.ins().bxor(x, y), b.ins().rotl_imm_u(x, 55));
                let (both, shifted) = (b.ins().bxor(rotated, mixed), b.ins().ishl_imm_u(mixed, 14));
                b.ins().bxor(both, shifted)
            }
            Op::PrngNext1 => {
                let mixed = b.ins().bxor(x, y);
                b.ins().rotl_imm_u(mixed, 36)
            }
            _ => {
                let holds = b.ins().icmp(comparison(op).expect("the rest are comparisons"), x, y);
                b.ins().uextend(I32, holds)
            }
        }
    }
}

fn comparison(op: Op) -> Option<IntCC> {
    match op {
        Op::Eq => Some(IntCC::Equal),
        Op::Ult | Op::Ult64 => Some(IntCC::UnsignedLessThan),
        Op::Slt => Some(IntCC::SignedLessThan),
        _ => None,
    }
}
