//! Lowering to Cranelift IR.
//!
//! A compiled function has the host's C calling convention:
//!
//! | Argument | Meaning |
//! |---|---|
//! | 0 | the context: one 64-bit word for each slot |
//! | 1 | the host address that tile address 0 would have |
//! | 2 | passed on to [`Linkage::run_plan`] |
//! | 3 | the [log of accesses](ipujit_isa::access_log), if the function is logged |
//!
//! It returns a [`Reason::code`]. No instruction in it can trap, and it never changes the host's
//! floating-point control state.
//!
//! Integer operations run in the host's integer registers, and floating-point ones in the low lanes
//! of its vector registers. Rare cases branch [off the main path](paths), and rare operations call
//! the interpreter's helpers.

mod access;
mod calls;
mod float;
mod flushed;
mod forms;
mod groups;
mod half;
mod hoist;
mod integer;
mod log;
mod matrix;
mod paths;
mod register_classes;
mod simd;
mod sink;
mod stand_ins;

pub use stand_ins::{listing, machine_code};

use crate::ir::*;
use crate::unit::Unit;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{F32X4, I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, InstBuilder};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use flushed::{FlushedValues, masked};
use forms::{Form, Forms};
use groups::Groups;
use hoist::Nest;
use ipujit_isa::op::Op;
use ipujit_isa::{Capabilities, ProductShape, SlotSet, Ty};
use log::Log;
use register_classes::RegisterClasses;

/// The host that compiled code runs on, and the addresses that it calls.
pub trait Linkage {
    /// If it converts halves, the code is only right once it has been through [`machine_code`].
    fn capabilities(&self) -> Capabilities;

    /// A function of the type [`ipujit_isa::Helper`].
    fn helper(&mut self, op: Op, ty: Ty) -> usize;

    /// Prepares the plan of the loop at a guest address, and gives a function and its first argument.
    ///
    /// The other arguments are the compiled function's 1 and 2, and an array of 64-bit words that
    /// holds [`Plan::inputs`]. It leaves the results after them, where there is room.
    fn run_plan(&mut self, plan: &Plan, values: &Values, address: u32) -> [usize; 2];

    /// The same for a product. The array holds its arguments, and a fifth is the weight registers.
    fn run_product(&mut self, shape: &ProductShape, is_logged: bool) -> [usize; 2];

    /// The function for [`Def::BeginNest`]. It takes the compiled function's argument 2, and the guest
    /// address of the nest.
    fn begin_nest(&mut self) -> usize;

    /// The function for [`Def::EndNest`]. It takes the compiled function's arguments 1 and 2, and an
    /// array of the two clocks.
    fn end_nest(&mut self, is_logged: bool) -> usize;
}

/// Writes a function as Cranelift IR for a 64-bit, little-endian target.
pub fn lower(
    function: &Function,
    target: TargetFrontendConfig,
    linkage: &mut dyn Linkage,
) -> clif::Function {
    let convention = target.default_call_conv;
    let own = signature(convention, 4, Some(I32));
    let mut lowered = clif::Function::with_name_signature(Default::default(), own);
    let dominators = Dominators::of(function);
    let classes = RegisterClasses::of(function, &dominators, linkage.capabilities());
    let (entry, [context, memory, runtime, log]) = entry_block(&mut lowered);
    let mut lowering = Lowering {
        function,
        dominators: &dominators,
        groups: Groups::of(function, &dominators, &classes),
        sunk: sink::values_off_the_path(function, &dominators, &classes),
        classes,
        flushed_values: FlushedValues::of(function, &dominators),
        nest: Nest::of(&dominators),
        written: access::written_slots(function),
        log: Log::of(function, log),
        is_aside: false,
        linkage,
        b: FuncCursor::new(&mut lowered),
        block: Function::ENTRY,
        blocks: SecondaryMap::new(),
        exits: SecondaryMap::new(),
        forms: Forms::default(),
        vectors: Vec::new(),
        restored: Vec::new(),
        mixed: None,
        convention,
        signatures: Default::default(),
        context,
        memory,
        runtime,
    };
    lowering.blocks[Function::ENTRY] = Some(entry);
    dominators.order[1..].iter().for_each(|&block| lowering.declare(block));
    dominators.order.iter().for_each(|&block| lowering.block(block));
    lowered
}

/// The block that takes a function's arguments. The rest is written with a cursor, since it is in SSA
/// form already, and hoisting goes back to blocks that are finished.
fn entry_block(function: &mut clif::Function) -> (clif::Block, [clif::Value; 4]) {
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    (entry, builder.block_params(entry).try_into().expect("there are four"))
}

fn signature(call_conv: CallConv, params: usize, result: Option<clif::Type>) -> clif::Signature {
    let returns = result.into_iter().map(AbiParam::new).collect();
    clif::Signature { params: vec![AbiParam::new(I64); params], returns, call_conv }
}

fn int_type(ty: Ty) -> clif::Type {
    if ty == Ty::I32 { I32 } else { I64 }
}

struct Lowering<'a> {
    function: &'a Function,
    dominators: &'a Dominators,
    classes: RegisterClasses,
    /// The values that are worked out only off the main path.
    sunk: SecondaryMap<Value, bool>,
    flushed_values: FlushedValues,
    groups: Groups,
    nest: Nest,
    written: SlotSet,
    log: Option<Log>,
    linkage: &'a mut dyn Linkage,
    b: FuncCursor<'a>,
    /// The block that is being lowered.
    block: Block,
    /// Whether this is code off the main path.
    is_aside: bool,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    /// The code of each exit, and the block that it was made for.
    exits: SecondaryMap<Exit, Option<(clif::Block, Block)>>,
    forms: Forms,
    /// The vector constants that have been made since the block began or the last call.
    vectors: Vec<(u128, clif::Value)>,
    /// The vectors that a call in this block has saved and restored, for the block's edges.
    restored: Vec<(Value, Form, clif::Value)>,
    /// The latest state of the random generator in some block, and its words' exclusive OR.
    mixed: Option<(([clif::Value; 2], Block), clif::Value)>,
    convention: CallConv,
    /// By the number of arguments.
    signatures: [Option<clif::SigRef>; 6],
    context: clif::Value,
    memory: clif::Value,
    runtime: clif::Value,
}

impl Lowering<'_> {
    fn declare(&mut self, block: Block) {
        let lowered = *self.blocks[block].insert(self.b.func.dfg.make_block());
        for &param in &self.function.blocks[block].params {
            self.nest.earliest[param] = block;
            let Some(param) = self.groups.leader(param) else { continue };
            self.nest.earliest[param] = block;
            for &form in self.passed_forms(param) {
                let ty = if form == Form::Int { int_type(self.ty(param)) } else { F32X4 };
                let lowered = self.b.func.dfg.append_block_param(lowered, ty);
                self.forms.note(param, form, lowered, block);
            }
        }
    }

    fn ty(&self, value: Value) -> Ty {
        self.function.values.ty(value)
    }

    fn start(&mut self, block: clif::Block) {
        self.b.func.layout.append_block(block);
        self.b.goto_bottom(block);
    }

    fn block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        self.block = block;
        self.vectors.clear();
        self.restored.clear();
        self.start(self.target(block));
        self.log_enters_block();
        match self.skippable_store(block) {
            Some(store) => self.store_if(store),
            None => data.insts.iter().for_each(|inst| self.inst(inst)),
        }
        match &data.end {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(_, edges)
                if let Some(edge) =
                    edges.iter().find(|it| self.skippable_store(it.to).is_some()) =>
            {
                self.jump(edge)
            }
            Terminator::Branch(condition, edges) => {
                // Cranelift lays the second edge out next, and a loop should go on without a jump.
                let [first, second] = edges.each_ref();
                let (condition, edges) =
                    match self.nest.stays(block, first.to) && !self.nest.stays(block, second.to) {
                        true => (self.opposite(*condition), [second, first]),
                        false => (self.condition(*condition), [first, second]),
                    };
                let [taken, other] = edges.map(|edge| match edge.args.is_empty() {
                    true => self.target(edge.to),
                    false => self.aside(|this| {
                        for (value, form, vector) in this.restored.clone() {
                            this.note(value, form, vector);
                        }
                        this.jump(edge)
                    }),
                });
                self.b.ins().brif(condition, taken, &[], other, &[]);
            }
            Terminator::Leave(reason) => self.leave(*reason),
        }
        self.nest.ends[block] = self.b.prev_inst();
    }

    fn target(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("it is reachable")
    }

    fn jump(&mut self, edge: &Edge) {
        let params = &self.function.blocks[edge.to].params;
        let mut args = Vec::<BlockArg>::new();
        for (&(mut arg), &param) in edge.args.iter().zip(params) {
            let Some(param) = self.groups.leader(param) else { continue };
            if let Some(words) = self.groups.words(param) {
                let place = |word| params.iter().position(|param| param == word);
                arg = self.group(words.iter().filter_map(place).map(|i| edge.args[i]).collect());
            }
            for &form in self.passed_forms(param) {
                let arg =
                    if form == Form::Int { self.int(arg) } else { self.vector(arg, form, F32X4) };
                args.push(arg.into());
            }
        }
        let to = self.target(edge.to);
        self.b.ins().jump(to, &args);
    }

    fn leave(&mut self, reason: Reason) {
        let code = self.constant(I32, reason.code().into());
        self.b.ins().return_(&[code]);
    }

    fn inst(&mut self, inst: &Inst) {
        match *inst {
            Inst::Define(value) => self.define(value),
            Inst::Store(address, width, value) => self.store(address, width, value),
            Inst::Set(slot, value) => self.set(slot, value),
            Inst::Guard(condition, exit) => self.guard(condition, exit),
            Inst::Check(base, window, exit) => self.check(base, window, exit),
            Inst::Product(ref product) => self.product(product),
            Inst::Vector(ref plan) => self.plan(plan),
        }
    }

    fn define(&mut self, value: Value) {
        let (op, args) = match *self.function.values.def(value) {
            Def::Get(slot) => return self.get(slot, value),
            Def::Load(address, width) => return self.load(address, width, value),
            Def::Span(span) => return self.span(span, value),
            Def::BeginNest => return self.begin_nest(value),
            Def::EndNest(clocks) => return self.end_nest(clocks, value),
            Def::Apply(op, ref args) => (op, args),
            _ => unreachable!("the verifier allows no other definition in a block"),
        };
        self.nest.earliest[value] = self.earliest(args);
        if self.is_deferred(value) {
            return;
        }
        let Some((group, lane)) = self.groups.lane(value) else {
            return self.hoisted(value, |this| this.operation(value, op, args));
        };
        (self.nest.earliest[value], self.nest.earliest[group]) = (self.block, self.block);
        // By the last, the arguments of all have been seen.
        if let Some(results) = self.groups.words(group).filter(|_| lane == 3).cloned() {
            let lowered = self.four_steps(op, &results);
            self.note(group, Form::Flushed, lowered);
        }
    }

    fn operation(&mut self, value: Value, op: Op, args: &[Value]) {
        let ty = self.ty(value);
        let (form, lowered) = match self.classes.unit(&self.function.values, value) {
            Unit::Either if self.classes.is_vector(value) => {
                match masked(&self.function.values, value) {
                    Some(args) if self.is_flushed(value) => {
                        (Form::Flushed, self.bitwise(op, &args, Form::Flushed))
                    }
                    _ => (Form::Bits, self.bitwise(op, args, Form::Bits)),
                }
            }
            Unit::Either | Unit::Integer => (Form::Int, self.integer(op, args)),
            Unit::Float => self.float(op, args),
            Unit::Half => self.half(op, ty, args),
            Unit::Helper => (Form::Int, self.helper(op, ty, args)),
        };
        self.nest.earliest[value] = self.block;
        self.note(value, form, lowered);
    }
}
