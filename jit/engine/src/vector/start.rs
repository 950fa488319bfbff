//! Native code that starts a plan which is started often, as a loop over rows does.
//!
//! Admitting a plan in general walks its bounds, accesses and hazards, which costs more than a short
//! row does. A starter is made from one job that was admitted, for jobs that go the same way: the
//! same steps, the same bound ending the loop, and each pair of accesses apart for the same reason.
//! That is a few comparisons. It declines any other job, which is then admitted in general.
//!
//! If the schedule is a lone fused kernel, the starter calls that itself.

use super::admit::MAX_ROUNDS;
use super::run::{Job, LEAST_ALIGNED};
use super::runtime::{rounds_apart, run_admitted};
use super::{Bound, Final, Ramp, Routine, Runtime, Scalar, Schedule, Step};
use crate::memory::Executable;
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC::{self, *};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AbiParam, Block, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::Module;
use ipujit_isa::Ty;
use ipujit_isa::memory_map::END;
use ipujit_simd::streams::Stream;

/// The most scratch that a starter keeps on the stack.
const MOST_SCRATCH: usize = 2048;
/// Beyond this many pairs of accesses, compiling their tests costs far more than it can save.
const MOST_HAZARDS: usize = 512;

/// Takes the last three arguments of `run_plan`. It returns the rounds that ran, or 0 if it declines.
pub type Entry = unsafe extern "C" fn(*mut u8, &mut Runtime, *mut u64) -> usize;

pub struct Starter {
    pub code: Executable,
    /// Whether it may run a kernel itself, and so not while plans are held back.
    pub is_direct: bool,
}

impl Starter {
    /// A starter for jobs like this one, which has been admitted, if it is simple enough.
    pub fn new(job: Job, is_watchful: bool) -> Option<Starter> {
        let Job { routine, streams, rounds, .. } = job;
        if routine.hazards.len() > MOST_HAZARDS {
            return None;
        }
        let isa = &routine.target.isa;
        let signature = |params, results| ir::Signature {
            params: vec![AbiParam::new(I64); params],
            returns: vec![AbiParam::new(I64); results],
            call_conv: isa.default_call_conv(),
        };
        let is_plain = |result: &Final| matches!(result, Final::Ramp(..) | Final::Load(_));
        let direct = Some(job.hot_schedule()).filter(|schedule| {
            matches!(schedule.steps[..], [Step::Fused { .. }])
                && schedule.workspace == schedule.scratch
                && schedule.scratch <= MOST_SCRATCH
                && routine.results.iter().all(is_plain)
                && routine.tables.is_none()
                && !routine.can_be_shared(streams, rounds)
        });

        let mut function = ir::Function::with_name_signature(Default::default(), signature(3, 1));
        let mut context = FunctionBuilderContext::new();
        let mut b = FunctionBuilder::new(&mut function, &mut context);
        let [entry, decline, general] = [(); 3].map(|()| b.create_block());
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        let &[memory, runtime, words] = b.block_params(entry) else { unreachable!("it has three") };
        let mut maker = Maker { b, job, decline, words };
        let rounds = maker.rounds()?;
        let starts = maker.starts(rounds);
        maker.hazards(&starts, rounds);
        let routine_at = maker.address(std::ptr::from_ref::<Routine>(routine).cast());
        if !routine.apart.is_empty() {
            let args = [routine_at, words, rounds];
            let call = maker.call(signature(3, 1), rounds_apart as *const u8, &args);
            maker.require(Equal, maker.b.inst_results(call)[0], rounds);
        }

        if let Some(schedule) = direct {
            let limit = maker.word(LEAST_ALIGNED as i64);
            maker.require_else(UnsignedLessThan, rounds, limit, general);
            // From here on the job is admitted, and only this schedule may not suit it.
            maker.decline = general;
            maker.run_directly(schedule, signature(5, 0), memory, &starts, rounds);
        } else {
            maker.b.ins().jump(general, &[]);
        }
        maker.b.switch_to_block(general);
        let steps: Vec<_> = streams.iter().map(|stream| maker.word(stream.step)).collect();
        let streams = starts.iter().zip(steps).flat_map(|(&start, step)| [start, step]);
        let streams = maker.array(&streams.collect::<Vec<_>>());
        let callee = if is_watchful { run_admitted::<true> } else { run_admitted::<false> };
        let args = [routine_at, memory, runtime, words, streams, rounds];
        let call = maker.call(signature(6, 1), callee as *const u8, &args);
        let taken = maker.b.inst_results(call)[0];
        maker.b.ins().return_(&[taken]);

        maker.b.switch_to_block(decline);
        maker.b.set_cold_block(decline);
        let none = maker.word(0);
        maker.b.ins().return_(&[none]);
        maker.b.seal_all_blocks();
        maker.b.finalize(isa.frontend_config());
        let name = format!("{} (start)", routine.target.name);
        let code = Executable::new(isa, &name, &signature(3, 1), |module, id| {
            Ok(module.define_function(id, &mut Context::for_function(function))?)
        });
        Some(Starter { code: code.ok()?, is_direct: direct.is_some() })
    }
}

/// Every value that it makes has 64 bits.
struct Maker<'a> {
    b: FunctionBuilder<'a>,
    job: Job<'a>,
    /// Where a requirement that fails goes.
    decline: Block,
    words: Value,
}

impl Maker<'_> {
    fn word(&mut self, word: i64) -> Value {
        self.b.ins().iconst(I64, word)
    }

    fn address(&mut self, pointer: *const u8) -> Value {
        self.word(pointer.expose_provenance() as i64)
    }

    fn scalar(&mut self, scalar: Scalar) -> Value {
        match scalar {
            Scalar::Constant(bits) => self.word(bits.cast_signed()),
            Scalar::Input(index) => {
                self.b.ins().load(I64, MemFlagsData::trusted(), self.words, 8 * index as i32)
            }
        }
    }

    fn plus(&mut self, value: Value, constant: i64) -> Value {
        if constant == 0 {
            return value;
        }
        let constant = self.word(constant);
        self.b.ins().iadd(value, constant)
    }

    /// `start + step * rounds`.
    fn moved(&mut self, start: Value, step: i64, rounds: Value) -> Value {
        if step == 0 {
            return start;
        }
        let step = self.word(step);
        let distance = self.b.ins().imul(rounds, step);
        self.b.ins().iadd(start, distance)
    }

    fn wrapped(&mut self, value: Value, ty: Ty) -> Value {
        if ty == Ty::I64 {
            return value;
        }
        let low = self.b.ins().ireduce(I32, value);
        self.b.ins().uextend(I64, low)
    }

    fn require_else(&mut self, relation: IntCC, a: Value, b: Value, otherwise: Block) {
        let (holds, onward) = (self.b.ins().icmp(relation, a, b), self.b.create_block());
        self.b.ins().brif(holds, onward, &[], otherwise, &[]);
        self.b.switch_to_block(onward);
    }

    fn require(&mut self, relation: IntCC, a: Value, b: Value) {
        self.require_else(relation, a, b, self.decline);
    }

    fn require_constant(&mut self, relation: IntCC, value: Value, constant: i64) {
        let constant = self.word(constant);
        self.require(relation, value, constant);
    }

    fn require_aligned(&mut self, value: Value, align: u64) {
        if align > 1 {
            let excess = self.b.ins().band_imm_u(value, align as i64 - 1);
            self.require_constant(Equal, excess, 0);
        }
    }

    /// Requires the steps to be the job's and the counting bounds to hold, and gives the rounds.
    fn rounds(&mut self) -> Option<Value> {
        let Job { routine, inputs, rounds, .. } = self.job;
        let bounds = &routine.bounds[..routine.counting_bounds];
        let ramps =
            bounds.iter().map(|it| it.ramp).chain(routine.accesses.iter().map(|it| it.ramp));
        let mut tested = Vec::new();
        for Ramp { step, .. } in ramps {
            if matches!(step, Scalar::Input(_)) && !tested.contains(&step) {
                let value = self.scalar(*tested.push_mut(step));
                self.require_constant(Equal, value, step.get(inputs).cast_signed());
            }
        }

        let pace = |bound: &Bound| {
            i64::try_from(bound.step(inputs).unsigned_abs()).ok().filter(|pace| pace >> 32 == 0)
        };
        let ends = |bound: &Bound| {
            bound.step(inputs) != 0 && bound.rounds(inputs, MAX_ROUNDS) == rounds as u64
        };
        let last = bounds.iter().position(ends)?;
        let (room, last_pace) = (self.room(&bounds[last]), pace(&bounds[last])?);
        let steps = if last_pace.count_ones() == 1 {
            self.b.ins().ushr_imm_u(room, i64::from(last_pace.ilog2()))
        } else {
            let pace = self.word(last_pace);
            self.b.ins().udiv(room, pace)
        };
        let all_but_one = self.plus(steps, -(bounds[last].spare as i64));
        self.require_constant(UnsignedLessThan, all_but_one, MAX_ROUNDS as i64);
        for (_, bound) in bounds.iter().enumerate().filter(|&(index, _)| index != last) {
            let (room, spare) = (self.room(bound), self.word(pace(bound)? * bound.spare as i64));
            let needed = self.moved(spare, pace(bound)?, all_but_one);
            self.require(UnsignedLessThanOrEqual, needed, room);
        }
        Some(self.plus(all_but_one, 1))
    }

    /// Requires a bound to hold in round 0, and gives how far its ramp may move.
    fn room(&mut self, bound: &Bound) -> Value {
        let [start, first, size] =
            [bound.ramp.start, bound.first, bound.size].map(|it| self.scalar(it));
        let at = self.b.ins().isub(start, first);
        let at = self.wrapped(at, bound.ty);
        self.require(UnsignedLessThan, at, size);
        self.require_aligned(at, bound.align);
        if bound.step(self.job.inputs) < 0 {
            return at;
        }
        let left = self.b.ins().isub(size, at);
        self.plus(left, -1)
    }

    /// Requires each access to be aligned and in tile memory, up to and including the round after
    /// the last, and gives their first addresses. The host's safety rests on this.
    fn starts(&mut self, rounds: Value) -> Vec<Value> {
        let Job { routine, streams, .. } = self.job;
        let start = |(access, stream): (&super::Access, &Stream)| {
            let base = self.scalar(access.ramp.start);
            let start = self.plus(base, access.offset.into());
            let start = self.wrapped(start, Ty::I32);
            let end = self.moved(start, stream.step, rounds);
            let [low, high] = if stream.step < 0 { [end, start] } else { [start, end] };
            self.require_constant(SignedGreaterThanOrEqual, low, access.floor.into());
            self.require_constant(
                SignedLessThanOrEqual,
                high,
                i64::from(END) - i64::from(access.length),
            );
            self.require_aligned(start, access.align.into());
            start
        };
        routine.accesses.iter().zip(streams).map(start).collect()
    }

    fn hazards(&mut self, starts: &[Value], rounds: Value) {
        let Job { routine, streams, .. } = self.job;
        let mut hulls = vec![None; starts.len()];
        for &pair @ [a, b] in &routine.hazards {
            let is_tied = routine.accesses[a].ramp.start == routine.accesses[b].ramp.start;
            let keeps_clear = routine.keeps_clear(pair, streams);
            if keeps_clear && is_tied {
                continue;
            }
            let [[low, high], [other_low, other_high]] = pair.map(|access| {
                *hulls[access].get_or_insert_with(|| self.hull(access, starts[access], rounds))
            });
            let below = self.b.ins().icmp(SignedLessThanOrEqual, high, other_low);
            let above = self.b.ins().icmp(SignedLessThanOrEqual, other_high, low);
            let [otherwise, last_resort, onward] = [(); 3].map(|()| self.b.create_block());
            let tests =
                if streams[a].start < streams[b].start { [below, above] } else { [above, below] };
            self.b.ins().brif(tests[0], onward, &[], otherwise, &[]);
            self.b.switch_to_block(otherwise);
            self.b.ins().brif(tests[1], onward, &[], last_resort, &[]);
            self.b.switch_to_block(last_resort);
            // Whether two streams keep clear depends only on their steps and their distance.
            if keeps_clear {
                let distance = self.b.ins().isub(starts[a], starts[b]);
                self.require_constant(Equal, distance, streams[a].start - streams[b].start);
            }
            self.b.ins().jump(if keeps_clear { onward } else { self.decline }, &[]);
            self.b.switch_to_block(onward);
        }
    }

    /// What [`Routine::hull`] gives.
    fn hull(&mut self, access: usize, start: Value, rounds: Value) -> [Value; 2] {
        let Job { routine, streams, .. } = self.job;
        let ([first, past], step) = (routine.hazard_rounds(access, 0), streams[access].step);
        let (end, length) = (self.moved(start, step, rounds), routine.accesses[access].length);
        let mut ends = [(start, first * step), (end, past * step)];
        if step < 0 {
            ends.reverse();
        }
        [self.plus(ends[0].0, ends[0].1), self.plus(ends[1].0, ends[1].1 + i64::from(length))]
    }

    fn on_stack(&mut self, bytes: usize) -> Value {
        let slot = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, bytes as u32, 3);
        let slot = self.b.create_sized_stack_slot(slot);
        self.b.ins().stack_addr(I64, slot, 0)
    }

    fn array(&mut self, values: &[Value]) -> Value {
        let array = self.on_stack(8 * values.len().max(1));
        self.store(array, values);
        array
    }

    fn store(&mut self, array: Value, values: &[Value]) {
        for (offset, &value) in (0..).step_by(8).zip(values) {
            self.b.ins().store(MemFlagsData::trusted(), value, array, offset);
        }
    }

    fn call(&mut self, signature: ir::Signature, callee: *const u8, args: &[Value]) -> ir::Inst {
        let (signature, callee) = (self.b.import_signature(signature), self.address(callee));
        self.b.ins().call_indirect(signature, callee, args)
    }

    fn run_directly(
        &mut self,
        schedule: &Schedule,
        signature: ir::Signature,
        memory: Value,
        starts: &[Value],
        rounds: Value,
    ) {
        let Job { routine, streams, .. } = self.job;
        for it in schedule.layout.0.iter().filter(|it| it.leader != it.access) {
            let distance = self.b.ins().isub(starts[it.access], starts[it.leader]);
            self.require_constant(Equal, distance, it.distance);
        }
        for &(index, value) in &schedule.assumed {
            let input = self.scalar(Scalar::Input(index));
            self.require_constant(Equal, input, value.cast_signed());
        }
        let pointers: Vec<_> =
            starts.iter().map(|&start| self.b.ins().iadd(memory, start)).collect();
        // No load sees a store, so the results can be read first. They would wait for a masked one.
        let result = |result: &Final| match *result {
            Final::Load(access) => {
                let item = self.moved(pointers[access], streams[access].step, rounds);
                let ty = ir::Type::int_with_byte_size(routine.accesses[access].length as u16);
                let item =
                    self.b.ins().load(ty.expect("it is a width"), MemFlagsData::trusted(), item, 0);
                if ty == Some(I64) { item } else { self.b.ins().uextend(I64, item) }
            }
            Final::Ramp(ramp) => {
                let [start, step] = [ramp.start, ramp.step].map(|it| self.scalar(it));
                let distance = self.b.ins().imul(rounds, step);
                self.b.ins().iadd(start, distance)
            }
            _ => unreachable!("a lone kernel has no others"),
        };
        let results: Vec<_> = routine.results.iter().map(result).collect();
        let (pointers, scratch) = (self.array(&pointers), self.on_stack(schedule.scratch + 64));
        let scratch = self.plus(scratch, 63);
        let scratch = self.b.ins().band_imm_s(scratch, -64);
        let kernel = schedule.code.as_ref().expect("a fused step has code").address();
        self.call(signature, kernel, &[scratch, self.words, pointers, scratch, rounds]);
        self.store(self.words, &results);
        self.b.ins().return_(&[rounds]);
    }
}
