//! One attempt at a nest's copy. A way through the body that is unfit becomes one that gives up.

use super::super::limits::{self, Limit};
use super::super::ramps::Ramps;
use super::joins::{Join, Kind, Kinds};
use super::liveness::Liveness;
use super::path::Path;
use super::{Nest, Source, Unfit};
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{self, I32, I64};
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// With fewer lanes, starting each step costs more than it saves.
const LEAST_LANES: u32 = 12;
/// The most lanes, and the most cycles for each, are such that all their cycles fit in a word.
const MOST_LANES: u32 = 1 << 11;
const MOST_CYCLES: u32 = 1 << 20;
/// Each step has kernels of its own to compile.
const MAX_STEPS: usize = 32;
/// How many operations of an exit's test are looked through.
const MAX_DEPTH: u32 = 8;

pub struct Copier<'a> {
    pub function: &'a mut Function,
    pub source: &'a Source<'a>,
    pub liveness: &'a Liveness,
    pub kinds: &'a mut Kinds,
    pub path: Path,
    /// The number of lanes. Lane `count` is the scalar iteration that follows, and is tested with the rest.
    pub count: Value,
    /// The block that goes on with the scalar loop.
    pub give_up: Block,
    pub varying: FxHashSet<Value>,
    /// The scalars that are times, each with its [`Kind::Clock`].
    pub clocks: FxHashMap<Value, usize>,
    pub joins: FxHashMap<Block, Join>,
    pub steps: usize,
    /// Whether an inner loop goes round in the copy. If none does, it is no use.
    has_inner_loop: bool,
    /// The scalar or the ramp for each of the nest's other values.
    copies: FxHashMap<Value, Value>,
    /// The blocks whose way out of the loop no lane takes.
    counted: Vec<Block>,
    /// The deadline, and the clock that is tested against it.
    deadline: Option<(Value, usize)>,
    /// The block that goes on after the steps have run.
    resume: Option<Block>,
}

impl<'a> Copier<'a> {
    pub fn new(
        function: &'a mut Function,
        source: &'a Source<'a>,
        liveness: &'a Liveness,
        kinds: &'a mut Kinds,
    ) -> Self {
        let (address, scalar) = (
            source.header().address,
            Edge { to: source.body.header, args: source.carried.clone() },
        );
        let give_up = function.add_block(address, Terminator::Jump(scalar));
        let entry =
            function.add_block(address, Terminator::Jump(Edge { to: give_up, args: Vec::new() }));
        Copier {
            count: function.values.constant(I32, 0),
            function,
            source,
            liveness,
            kinds,
            path: Path::new(entry),
            give_up,
            varying: FxHashSet::default(),
            clocks: FxHashMap::default(),
            joins: FxHashMap::default(),
            steps: 0,
            has_inner_loop: false,
            copies: FxHashMap::default(),
            counted: Vec::new(),
            deadline: None,
            resume: None,
        }
    }

    pub fn run(mut self) -> Result<Nest, Unfit> {
        let (Source { body, back_edge, .. }, entry) = (self.source, self.path.at);
        self.begin()?;
        self.follow(body.header);
        for block in &body.blocks {
            if let Some(join) = self.joins.get(block) {
                self.leave_join(join.clone());
                self.follow(*block);
            }
        }
        let resume = self
            .resume
            .filter(|_| self.has_inner_loop && (1..=MAX_STEPS).contains(&self.steps))
            .ok_or(Unfit)?;
        Ok(Nest { header: body.header, back_edge: *back_edge, entry, ends: [resume, self.give_up] })
    }

    /// What a value of the nest is in each lane. One from outside is itself.
    pub fn lanes(&self, value: Value) -> Value {
        *self.path.nodes.get(&value).or_else(|| self.copies.get(&value)).unwrap_or(&value)
    }

    pub fn name(&mut self, value: Value, lanes: Value) {
        let origin = self.function.values.origin(value);
        self.function.values.suggest_origin(lanes, origin);
        let names =
            if self.kind(lanes) == Kind::Array { &mut self.path.nodes } else { &mut self.copies };
        names.insert(value, lanes);
    }

    /// Lane `count` of a ramp of words.
    pub fn after_nest(&mut self, [start, step]: [Value; 2]) -> Value {
        let distance = self.binary(Op::Mul, self.count, step);
        self.binary(Op::Add, start, distance)
    }

    /// Guesses the strides, works out the count, and starts the nest.
    fn begin(&mut self) -> Result<(), Unfit> {
        let source = self.source;
        for (&param, &carried) in source.header().params.iter().zip(&source.carried) {
            let kind =
                Some(self.kinds.of(param)).filter(|&kind| kind != Kind::Array).ok_or(Unfit)?;
            let stride = (kind == Kind::Ramp(None)).then(|| self.difference(carried, param));
            self.name_param(param, kind, carried, stride);
        }
        let mut limits = Vec::new();
        for &block in &source.body.blocks {
            if let Ok(limit) = self.exit_limit(block) {
                limits.push(limit);
                self.counted.push(block);
            }
        }
        let steps = limits::reach(self, limits.first().ok_or(Unfit)?, &mut Vec::new());
        let least = self.word(LEAST_LANES - 1);
        let mut required = vec![self.binary(Op::Ult, least, steps)];
        self.count = limits::count(self, MOST_LANES, &limits, &mut required);
        required.into_iter().try_for_each(|condition| self.require(condition))?;
        let is_worth_trying = self.define(I32, Def::BeginNest);
        self.require(is_worth_trying)
    }

    /// The limit within which a block does not leave the loop, if that can be told at the start.
    fn exit_limit(&mut self, block: Block) -> Result<Limit, Unfit> {
        let Source { body, blocks, dominators, back_edge, .. } = self.source;
        let Terminator::Branch(condition, ref edges) = blocks[&block].end else {
            return Err(Unfit);
        };
        let out = edges.iter().position(|edge| !body.contains(edge.to)).ok_or(Unfit)?;
        if self.source.may_repeat(block) {
            return Err(Unfit);
        }
        let condition = self.foreseen(condition, MAX_DEPTH)?;
        let is_counted = self.varies(condition) && dominators.dominates(block, back_edge.0);
        let limit = limits::of(self, condition, out == 1).filter(|_| is_counted).ok_or(Unfit)?;
        // The iteration after the nest must be whole, so it may leave only at its very end.
        let mut onward = edges[1 - out].to;
        while onward != body.header
            && blocks[&onward].insts.is_empty()
            && let Terminator::Jump(edge) = &blocks[&onward].end
        {
            onward = edge.to;
        }
        Ok(Limit { spare: u32::from(onward != body.header), ..limit })
    }

    /// The lanes of a value that needs no inner loop to have run. What the back edge passes is such a
    /// value, since the end of the copy tests that. It must be used where it has its last value in the iteration.
    fn foreseen(&mut self, value: Value, depth: u32) -> Result<Value, Unfit> {
        let source = self.source;
        let (params, ty) = (&source.header().params, self.function.values.ty(value));
        let is_inner_param = source.blocks.values().any(|data| data.params.contains(&value));
        let depth = depth.checked_sub(1).filter(|_| ty == I32).ok_or(Unfit)?;
        match self.function.values.def(value).clone() {
            _ if params.contains(&value)
                || !is_inner_param && !self.liveness.needed.contains(&value) =>
            {
                Ok(self.lanes(value))
            }
            _ if let Some(index) = source.carried.iter().position(|&carried| carried == value) => {
                let [start, step] = self.as_ramp(self.lanes(params[index])).ok_or(Unfit)?;
                let next = self.binary(Op::Add, start, step);
                Ok(self.ramp([next, step]))
            }
            Def::Apply(op, args) => {
                let args: Args =
                    args.iter().map(|&arg| self.foreseen(arg, depth)).collect::<Result<_, _>>()?;
                self.operation(op, ty, &args)
            }
            Def::Load(Address { base, offset }, width) => {
                let base = Some(self.foreseen(base, depth)?).filter(|&base| !self.varies(base));
                self.load(base.ok_or(Unfit)?, offset, width)
            }
            _ => Err(Unfit),
        }
    }

    /// Copies a block, and those that are reached only through it.
    fn follow(&mut self, block: Block) {
        let data = &self.source.blocks[&block];
        if data.insts.iter().try_for_each(|inst| self.inst(inst)).is_err() {
            return;
        }
        let (body, edges) = (self.source.body, data.end.edges());
        let Some(condition) = data.end.condition().filter(|_| !self.counted.contains(&block))
        else {
            return edges
                .iter()
                .filter(|edge| body.contains(edge.to))
                .for_each(|edge| self.take(block, edge));
        };
        let Ok(condition) = self.uniform_condition(self.lanes(condition)) else { return };
        if let Some(bits) = self.function.values.as_constant(condition) {
            return self.take(block, &edges[usize::from(bits == 0)]);
        }
        let (before, arms) = (self.path.clone(), [self.new_block(), self.new_block()]);
        self.function.blocks[before.at].end =
            Terminator::Branch(condition, arms.map(|to| Edge { to, args: Vec::new() }));
        for (edge, arm) in edges.iter().zip(arms) {
            self.path.clone_from(&before);
            self.path.at = arm;
            self.take(block, edge);
        }
    }

    fn take(&mut self, from: Block, edge: &Edge) {
        let Source { body, dominators, blocks, .. } = self.source;
        if edge.to == body.header {
            self.resume = self.finish().ok();
        } else if body.contains(edge.to) && dominators.predecessors[edge.to].len() > 1 {
            self.has_inner_loop |=
                self.jump_to_join(edge).is_ok() && dominators.dominates(edge.to, from);
        } else if body.contains(edge.to) {
            for (&param, &arg) in blocks[&edge.to].params.iter().zip(&edge.args) {
                self.name(param, self.lanes(arg));
            }
            self.follow(edge.to);
        }
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), Unfit> {
        match *inst {
            Inst::Define(value) if self.liveness.needed.contains(&value) => {
                let lanes = match self.function.values.def(value).clone() {
                    Def::Apply(op, args) => {
                        let args: Args = args.iter().map(|&arg| self.lanes(arg)).collect();
                        self.operation(op, self.function.values.ty(value), &args)?
                    }
                    Def::Load(Address { base, offset }, width) => {
                        self.load(self.lanes(base), offset, width)?
                    }
                    _ => return Err(Unfit),
                };
                self.name(value, lanes);
                Ok(())
            }
            Inst::Define(_) | Inst::Set(..) => Ok(()),
            Inst::Store(Address { base, offset }, width, value) => {
                let value =
                    Some(self.lanes(value)).filter(|value| !self.clocks.contains_key(value));
                self.store(self.lanes(base), offset, width, value.ok_or(Unfit)?)
            }
            Inst::Check(base, window, _) => self.keep_within(self.lanes(base), window),
            Inst::Guard(condition, _) => {
                let condition = self.uniform_condition(self.lanes(condition))?;
                self.require_zero(condition)
            }
            Inst::Product(_) | Inst::Vector(_) => Err(Unfit),
        }
    }

    fn operation(&mut self, op: Op, ty: Ty, args: &[Value]) -> Result<Value, Unfit> {
        let kinds: Vec<_> = args.iter().map(|&arg| self.kind(arg)).collect();
        match (op, &kinds[..]) {
            (
                Op::Add64,
                [Kind::Clock(index), Kind::Uniform] | [Kind::Uniform, Kind::Clock(index)],
            ) => {
                let time = self.apply(op, ty, args);
                self.clocks.insert(time, *index);
                Ok(time)
            }
            // Lane 0 keeps the copy from running for ever. The rest are tested at its end.
            (Op::Ult64, &[Kind::Uniform, Kind::Clock(index)])
                if *self.deadline.get_or_insert((args[0], index)) == (args[0], index) =>
            {
                let is_late = self.apply(op, ty, args);
                self.require_zero(is_late).map(|()| self.word(0))
            }
            _ if kinds.iter().any(|kind| matches!(kind, Kind::Clock(_))) => Err(Unfit),
            (Op::PrngOutput | Op::PrngNext0 | Op::PrngNext1 | Op::Add64, _) => Err(Unfit),
            _ => Ok(self.linear(op, ty, args).unwrap_or_else(|| self.apply(op, ty, args))),
        }
    }

    /// Tests that the lanes follow on from each other, runs the steps, and gives the block that goes on.
    fn finish(&mut self) -> Result<Block, Unfit> {
        let source = self.source;
        let pairs = || source.header().params.iter().copied().zip(source.carried.iter().copied());
        let mut had_room = true;
        for (param, carried) in pairs() {
            let kind = match self.kind(self.lanes(carried)) {
                // The strides are tested below.
                Kind::Uniform | Kind::Ramp(_) if matches!(self.kinds.of(param), Kind::Ramp(_)) => {
                    continue;
                }
                kind => kind,
            };
            had_room &= self.kinds.admit(param, kind)?;
        }
        let (deadline, clock) = self.deadline.filter(|_| had_room).ok_or(Unfit)?;
        self.end_step();

        let (mut faults, mut args) = (Vec::new(), Vec::new());
        for (index, (param, carried)) in pairs().enumerate() {
            let (now, next) = (self.lanes(param), self.lanes(carried));
            if self.function.values.ty(param) == I32 {
                let [now, next] = [now, next].map(|it| self.as_ramp(it).expect("it is no array"));
                let expected = self.binary(Op::Add, now[0], now[1]);
                faults
                    .extend([self.difference(next[0], expected), self.difference(next[1], now[1])]);
                args.push(self.after_nest(now));
                continue;
            }
            let [low, next_low] = [now, next].map(|it| self.apply(Op::Low, I32, &[it]));
            let cycles = if self.clocks.contains_key(&now) {
                self.binary(Op::Sub, next_low, low)
            } else {
                self.word(0)
            };
            let all = self.binary(Op::Mul, self.count, cycles);
            let [expected, after] = [cycles, all].map(|cycles| self.later(now, cycles));
            let change = self.apply(Op::Xor, I64, &[next, expected]);
            faults.extend([Op::Low, Op::High].map(|word| self.apply(word, I32, &[change])));
            faults.push(self.with(Op::And, cycles, !(MOST_CYCLES - 1)));
            if index == clock {
                let end = self.later(after, cycles);
                faults.push(self.apply(Op::Ult64, I32, &[deadline, end]));
            }
            args.push(after);
        }
        let any =
            faults.into_iter().fold(self.word(0), |any, fault| self.binary(Op::Or, any, fault));
        self.require_zero(any)?;
        let has_run = self.define(I32, Def::EndNest([source.carried[clock], args[clock]]));
        self.require(has_run)?;
        self.function.blocks[self.path.at].end =
            Terminator::Jump(Edge { to: source.body.header, args });
        Ok(self.path.at)
    }

    fn later(&mut self, time: Value, cycles: Value) -> Value {
        let zero = self.word(0);
        let cycles = self.apply(Op::Pack, I64, &[cycles, zero]);
        self.apply(Op::Add64, I64, &[time, cycles])
    }
}
