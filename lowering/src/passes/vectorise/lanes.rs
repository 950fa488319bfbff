//! Turning a loop's values into functions of the iteration's number.
//!
//! A parameter is one of six things.
//! - A counter, which each iteration moves by a fixed step: a ramp.
//! - A register that holds counters in its fields, and is made again from those.
//! - The random generator.
//! - A value that was computed an iteration earlier, as in a software pipeline. That computation is
//!   repeated, with every load and random number an iteration behind. So a pipelined loop comes out
//!   as the plain loop that it stands for.
//! - A value that seldom changes, such as the least so far. It is taken to stand still, and the plan
//!   ends where it does not.
//! - Anything else, which depends on its own past. Unless that is a reduction, the loop stays scalar.

use super::admission::Admission;
use super::fields::{self, Fields, Motion};
use super::memory::{self, FixedBytes, Forwarded};
use super::ramps::Ramps;
use super::{Cycle, Obstacle};
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::op::Op;
use ipujit_isa::{Ty, Width};
use rustc_hash::{FxHashMap, FxHashSet};

/// Limits that keep planning quick and its recursion shallow.
const MAX_LAG: u32 = 24;
const MAX_NODES: usize = 4096;
/// Only loads, fields and parameters nest. A chain of operations does not.
const MAX_DEPTH: u32 = 100;

const NO_STREAM: Obstacle = "a store's address does not move by a fixed step";
pub const RECURRENCE: Obstacle = "a value depends on its own value in an earlier iteration";
const READS_STATE: Obstacle = "it reads the random generator's state";

pub struct Lanes<'a> {
    pub values: &'a mut Values,
    pub cycle: &'a Cycle,
    forwarded: Forwarded,
    /// The generator's state before each step of an iteration.
    generator: Vec<[Value; 2]>,
    /// The loop's values that depend on the generator.
    random: FxHashSet<Value>,
    /// The parameters that depend on themselves.
    cyclic: FxHashSet<Value>,
    /// The values that depend on a cyclic parameter which is no plain counter.
    tangled: FxHashSet<Value>,
    /// Made only if there are such values.
    fields: Option<Fields>,
    /// The parameters that are taken to stand still.
    pub still: Vec<Value>,
    /// The values whose steps are being worked out.
    open: FxHashSet<Value>,
    done: FxHashMap<(Value, u32), Value>,
    known: FxHashMap<(Ty, Def), Value>,
    varying: FxHashSet<Value>,
    depth: u32,
    /// The values that vary.
    pub nodes: Vec<Value>,
    /// The instructions that compute the rest, after the back edge.
    pub setup: Vec<Inst>,
    pub footprints: Vec<FixedBytes>,
    /// What must hold for the lanes to be right.
    pub admission: Admission,
    /// How many iterations must have run for every lane to be right.
    pub warm_up: u32,
    /// How many iterations back memory is assumed not to have changed.
    pub history: u32,
}

impl Builder for Lanes<'_> {
    fn values(&mut self) -> &mut Values {
        self.values
    }

    fn intern(&mut self, ty: Ty, def: Def) -> Value {
        let key = (ty, def);
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = self.values.add(ty, key.1.clone());
        match &key.1 {
            Def::Apply(_, args) if !args.iter().any(|&arg| self.varies(arg)) => {
                self.setup.push(Inst::Define(value));
            }
            _ => {
                self.nodes.push(value);
                self.varying.insert(value);
            }
        }
        self.known.insert(key, value);
        value
    }
}

impl Ramps for Lanes<'_> {
    fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }
}

impl<'a> Lanes<'a> {
    pub fn new(function: &'a mut Function, cycle: &'a Cycle) -> Result<Self, Obstacle> {
        let forwarded = memory::forward(function, cycle)?;
        let definitions: Vec<_> = cycle.definitions(function).collect();
        let values = &mut function.values;
        // What the last scalar iteration computed is still at hand.
        let pure = definitions.iter().filter(|&&value| matches!(values.def(value), Def::Apply(..)));
        let known =
            pure.map(|&value| ((values.ty(value), values.def(value).clone()), value)).collect();
        let mut lanes = Lanes {
            generator: generator_states(values, cycle),
            values,
            cycle,
            forwarded,
            random: FxHashSet::default(),
            cyclic: FxHashSet::default(),
            tangled: FxHashSet::default(),
            fields: None,
            still: Vec::new(),
            admission: Admission::default(),
            open: FxHashSet::default(),
            done: FxHashMap::default(),
            known,
            varying: FxHashSet::default(),
            depth: 0,
            nodes: Vec::new(),
            setup: Vec::new(),
            footprints: Vec::new(),
            warm_up: 1,
            history: 0,
        };
        let mut users = FxHashMap::<Value, Vec<Value>>::default();
        for &value in &cycle.inside {
            lanes.sources(value).into_iter().for_each(|s| users.entry(s).or_default().push(value));
        }
        let cyclic = |param: &Value| dependents(&users, &[*param]).contains(param);
        lanes.cyclic = cycle.params.iter().copied().filter(cyclic).collect();
        let counts = |&param: &Value| {
            cycle.carried_for(param).is_some_and(|carried| lanes.is_sum_with(carried, param, 8))
        };
        let tangled: Vec<_> = lanes.cyclic.iter().copied().filter(|param| !counts(param)).collect();
        lanes.tangled = dependents(&users, &tangled);
        lanes.fields = (!tangled.is_empty()).then(|| Fields::of(lanes.values, cycle, &definitions));
        lanes.random = dependents(&users, lanes.generator.first().map_or(&[], |state| state));
        Ok(lanes)
    }

    /// The values that a value of the loop is made from, in this iteration or the one before.
    fn sources(&self, value: Value) -> Args {
        match (self.cycle.carried_for(value), self.forwarded.get(&value)) {
            (Some(carried), _) => Args::from_slice(&[carried]),
            (_, Some(words)) => words.iter().map(|word| word.0).collect(),
            _ => self.values.def(value).operands(),
        }
    }

    /// The address of a stream, with the constant part of its start in the offset.
    pub fn stream(&mut self, base: Value, offset: u32) -> Result<Address, Obstacle> {
        let [start, step] = self.as_ramp(base).ok_or(NO_STREAM)?;
        let Address { base: start, offset } = self.address(start, offset);
        Ok(Address { base: self.intern(Ty::I32, Def::Ramp(start, step)), offset })
    }

    /// Requires a ramp to stay in a window, up to the iteration after the plan.
    pub fn keep_within(&mut self, ramp: Value, window: Window) -> Result<(), Obstacle> {
        let Address { base, offset } = self.stream(ramp, 0)?;
        self.admission
            .add_window(base, Window { first: window.first.wrapping_sub(offset), ..window });
        Ok(())
    }

    /// The lanes of a value in its own iteration, if anything has needed them.
    pub fn unlagged(&self, value: Value) -> Option<Value> {
        self.done.get(&(value, 0)).copied()
    }

    /// For each iteration, what `value` was `lag` iterations earlier.
    pub fn at(&mut self, value: Value, lag: u32) -> Result<Value, Obstacle> {
        // Even a fixed value takes this many iterations to come through the pipeline.
        self.warm_up = self.warm_up.max(lag);
        self.depth += 1;
        // An operation goes back on the stack below its arguments, and is ready when met again.
        let mut work = vec![(value, false)];
        while let Some((value, is_ready)) = work.pop() {
            if self.found(value, lag).is_some() {
                continue;
            }
            if lag > MAX_LAG || self.nodes.len() > MAX_NODES || self.depth > MAX_DEPTH {
                return Err("the body is too large");
            }
            let ty = self.values.ty(value);
            let lanes = match self.values.def(value).clone() {
                Def::Apply(op, args) if is_ready => self.operation(op, ty, &args, lag),
                _ if let Some(motion) = self.motion(value) => self.field(value, motion, lag),
                Def::Apply(Op::PrngOutput, state)
                    if let Some(step) = self.generator.iter().position(|s| *s == *state) =>
                {
                    let generator = self.generator_word(0);
                    let step = step as i16 - lag as i16 * self.generator.len() as i16;
                    Ok(self.intern(ty, Def::Random(generator, step)))
                }
                Def::Apply(_, args) => {
                    work.push((value, true));
                    work.extend(args.iter().rev().map(|&arg| (arg, false)));
                    continue;
                }
                Def::Load(address, width) => self.load(value, address, width, lag),
                _ => self.param(value, lag),
            }?;
            self.values.suggest_origin(lanes, self.values.origin(value));
            self.done.insert((value, lag), lanes);
        }
        self.depth -= 1;
        Ok(self.found(value, lag).expect("it was the last to be worked out"))
    }

    fn found(&self, value: Value, lag: u32) -> Option<Value> {
        if self.cycle.inside.contains(&value) {
            self.done.get(&(value, lag)).copied()
        } else {
            Some(value)
        }
    }

    fn motion(&self, value: Value) -> Option<Motion> {
        let may_be_field = self.tangled.contains(&value)
            && !self.random.contains(&value)
            && self.values.ty(value) == Ty::I32;
        may_be_field
            .then(|| fields::motion(self.values, self.cycle, self.fields.as_ref()?, value))?
    }

    /// A field is a ramp for as long as it does not wrap.
    fn field(&mut self, value: Value, motion: Motion, lag: u32) -> Result<Value, Obstacle> {
        self.warm_up = self.warm_up.max(lag + 1);
        let Motion::Steps { bits, plus, minus, constant } = motion else { return Ok(value) };
        if !self.open.insert(value) {
            return Err(RECURRENCE);
        }
        let mut step = self.values.constant(Ty::I32, constant.into());
        for (op, terms) in [(Op::Add, plus), (Op::Sub, minus)] {
            for term in terms {
                let term = self.at(term, lag + 1)?;
                if self.varies(term) {
                    return Err(RECURRENCE);
                }
                step = self.apply(op, Ty::I32, &[step, term]);
            }
        }
        self.open.remove(&value);
        let onward = self.apply_constant(Op::Mul, Ty::I32, step, 1u64.wrapping_sub(lag.into()));
        // The constant goes outside the mask, so that the items of one stream share a base.
        let (root, constant) = fields::root(self.values, value, bits);
        let Address { base: onward, offset } = self.address(onward, constant);
        let start = self.apply(Op::Add, Ty::I32, &[root, onward]);
        let start = self.apply_constant(Op::And, Ty::I32, start, (1 << bits) - 1);
        let offset = (offset << (32 - bits)).cast_signed() >> (32 - bits);
        let start = self.with(Op::Add, start, offset.cast_unsigned());
        let ramp = self.ramp([start, step]);
        self.keep_within(ramp, Window { first: 0, size: 1 << bits, align: 1 })?;
        Ok(ramp)
    }

    fn operation(&mut self, op: Op, ty: Ty, args: &[Value], lag: u32) -> Result<Value, Obstacle> {
        let found = |&arg| self.found(arg, lag).expect("arguments come first");
        let args: Args = args.iter().map(found).collect();
        if args.iter().any(|&arg| matches!(self.values.def(arg), Def::Generator { .. })) {
            return Err(READS_STATE);
        }
        let cheaper = self.linear(op, ty, &args).or_else(|| self.through_choice(op, ty, &args));
        Ok(cheaper.unwrap_or_else(|| self.apply(op, ty, &args)))
    }

    fn load(
        &mut self,
        value: Value,
        address: Address,
        width: Width,
        lag: u32,
    ) -> Result<Value, Obstacle> {
        if let Some(words) = self.forwarded.get(&value).cloned() {
            self.history = self.history.max(lag);
            let mut parts = Args::new();
            for (stored, word) in words {
                let stored = self.at(stored, lag)?;
                parts.push(match self.values.ty(stored) {
                    Ty::I32 => stored,
                    Ty::I64 => self.apply([Op::Low, Op::High][word as usize], Ty::I32, &[stored]),
                });
            }
            return Ok(if parts.len() == 1 {
                parts[0]
            } else {
                self.apply(Op::Pack, Ty::I64, &parts)
            });
        }
        let base = self.at(address.base, lag)?;
        if base == address.base {
            // The last scalar iteration has loaded it.
            self.history = self.history.max(lag).max(1);
            memory::cover(&mut self.footprints, address, width, false);
            return Ok(value);
        }
        self.history = self.history.max(lag);
        if self.as_ramp(base).is_none() {
            let address = self.with(Op::Add, base, address.offset);
            return Ok(self.intern(width.ty(), Def::Gather(address, width)));
        }
        let address = self.stream(base, address.offset)?;
        Ok(self.intern(width.ty(), Def::Load(address, width)))
    }

    fn generator_word(&mut self, word: u8) -> Value {
        let state =
            self.generator[0].map(|param| self.cycle.carried_for(param).expect("a parameter"));
        self.intern(Ty::I64, Def::Generator { word, state, steps: self.generator.len() as u8 })
    }

    fn param(&mut self, param: Value, lag: u32) -> Result<Value, Obstacle> {
        let ty = self.values.ty(param);
        let carried = self.cycle.carried_for(param).expect("only parameters are left");
        let state = self.generator.first();
        if let Some(word) = state.and_then(|state| state.iter().position(|&word| word == param)) {
            return if lag == 0 { Ok(self.generator_word(word as u8)) } else { Err(READS_STATE) };
        }
        if self.still.contains(&param) {
            return self.standing(param, carried, lag);
        }
        if !self.cyclic.contains(&param) {
            return self.at(carried, lag + 1);
        }
        if !self.open.insert(param) {
            return Err(RECURRENCE);
        }
        if !self.is_sum_with(carried, param, 8) && !self.random.contains(&param) {
            let lanes = self.at(carried, lag + 1)?;
            self.open.remove(&param);
            return Ok(lanes);
        }
        let step = self.step(param, carried, lag)?;
        self.open.remove(&param);
        let start = match ty {
            Ty::I32 => {
                let back = self.apply_constant(Op::Mul, ty, step, lag.into());
                self.apply(Op::Sub, ty, &[carried, back])
            }
            Ty::I64 => {
                let step = self.values.as_constant(step).ok_or(RECURRENCE)?;
                self.apply_constant(
                    Op::Add64,
                    ty,
                    carried,
                    step.wrapping_mul(lag.into()).wrapping_neg(),
                )
            }
        };
        Ok(self.ramp([start, step]))
    }

    /// How far `value` is from `param`, if that is the same in every iteration.
    fn step(&mut self, param: Value, mut value: Value, lag: u32) -> Result<Value, Obstacle> {
        let ty = self.values.ty(param);
        let add = if ty == Ty::I32 { Op::Add } else { Op::Add64 };
        let mut step = self.values.constant(ty, 0);
        while value != param {
            let (op, terms) = match self.values.def(value) {
                Def::Apply(op, terms) if *op == add || *op == Op::Sub && ty == Ty::I32 => {
                    (*op, terms)
                }
                _ => return Err(RECURRENCE),
            };
            let swapped = op == add && !self.is_sum_with(terms[0], param, 8);
            let (rest, term) = (terms[usize::from(swapped)], terms[usize::from(!swapped)]);
            if self.random.contains(&term) || !self.cycle.inside.contains(&rest) {
                return Err(RECURRENCE);
            }
            let term = self.at(term, lag)?;
            if self.varies(term) {
                return Err(RECURRENCE);
            }
            (step, value) = (self.apply(op, ty, &[step, term]), rest);
        }
        Ok(step)
    }

    fn is_sum_with(&self, value: Value, param: Value, depth: u32) -> bool {
        match self.values.def(value) {
            Def::Apply(Op::Add | Op::Add64 | Op::Sub, terms) if depth > 0 => {
                terms.iter().any(|&term| self.is_sum_with(term, param, depth - 1))
            }
            _ => value == param,
        }
    }
}

/// Everything that is made from these values, directly or not.
fn dependents(users: &FxHashMap<Value, Vec<Value>>, from: &[Value]) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    let mut work = from.to_vec();
    while let Some(value) = work.pop() {
        work.extend(users.get(&value).into_iter().flatten().filter(|&&user| found.insert(user)));
    }
    found
}

/// If two parameters are only ever stepped as a generator, their values before each step.
fn generator_states(values: &Values, cycle: &Cycle) -> Vec<[Value; 2]> {
    let chain = |op| cycle.carried.iter().position(|&v| values.as_apply::<2>(v, op).is_some());
    let (Some(first), Some(second)) = (chain(Op::PrngNext0), chain(Op::PrngNext1)) else {
        return Vec::new();
    };
    let mut states = Vec::new();
    let mut state = [cycle.carried[first], cycle.carried[second]];
    while let Some(before) = values.as_apply(state[0], Op::PrngNext0)
        && values.as_apply(state[1], Op::PrngNext1) == Some(before)
        && states.len() < u8::MAX.into()
    {
        states.insert(0, before);
        state = before;
    }
    if state == [cycle.params[first], cycle.params[second]] { states } else { Vec::new() }
}
