//! How values cross the places where a nest's paths meet. A step ends there.

use super::super::ramps::Ramps;
use super::copier::Copier;
use super::path::Path;
use super::{Source, Unfit};
use crate::fold::Builder;
use crate::ir::*;
use crate::passes::arithmetic::Arithmetic;
use ipujit_isa::Ty::{self, I32, I64};
use ipujit_isa::Width;
use ipujit_isa::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// How a parameter differs from lane to lane. Each can hold those before it, but for the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Kind {
    Uniform,
    /// With its stride, if that is a constant.
    Ramp(Option<u32>),
    Array,
    /// It counts cycles, on from the outer loop's parameter at this index. The copy has lane 0 of it.
    Clock(usize),
}

impl Kind {
    /// The least that can hold both.
    fn with(self, other: Kind) -> Option<Kind> {
        match (self.min(other), self.max(other)) {
            (a, b) if a == b => Some(a),
            (_, Kind::Clock(_)) => None,
            (_, Kind::Ramp(_)) => Some(Kind::Ramp(None)),
            (_, wider) => Some(wider),
        }
    }
}

/// What is known of the parameters. It lasts from one attempt at a copy to the next.
pub struct Kinds {
    kinds: FxHashMap<Value, Kind>,
    has_changed: bool,
}

impl Kinds {
    /// Takes the outer loop's parameters to be uniform, unless they are added to.
    pub fn of_counters(values: &Values, source: &Source) -> Kinds {
        let mut passed = FxHashMap::<Value, Vec<Value>>::default();
        for edge in source.blocks.values().flat_map(|data| data.end.edges()) {
            if edge.to != source.body.header
                && let Some(target) = source.blocks.get(&edge.to)
            {
                target
                    .params
                    .iter()
                    .zip(&edge.args)
                    .for_each(|(&param, &arg)| passed.entry(param).or_default().push(arg));
            }
        }
        let is_added_to = |param: Value, carried: Value| {
            let (mut seen, mut work) = (FxHashSet::default(), vec![(carried, false)]);
            while let Some((value, is_term)) = work.pop() {
                match values.def(value) {
                    _ if !seen.insert((value, is_term)) => {}
                    Def::Apply(Op::Add | Op::Sub | Op::Add64, args) => {
                        work.extend(args.iter().map(|&arg| (arg, true)))
                    }
                    _ => work.extend(
                        passed.get(&value).into_iter().flatten().map(|&arg| (arg, is_term)),
                    ),
                }
            }
            seen.contains(&(param, true))
        };
        let kind = |(index, (&param, &carried)): (usize, (&Value, &Value))| {
            let stride = values.as_apply_constant(carried, Op::Add).filter(|sum| sum.0 == param);
            let kind = match values.ty(param) {
                _ if !is_added_to(param, carried) => Kind::Uniform,
                I32 => Kind::Ramp(stride.map(|sum| sum.1 as u32)),
                I64 => Kind::Clock(index),
            };
            (param, kind)
        };
        let kinds =
            source.header().params.iter().zip(&source.carried).enumerate().map(kind).collect();
        Kinds { kinds, has_changed: false }
    }

    pub fn of(&self, param: Value) -> Kind {
        self.kinds[&param]
    }

    /// Makes room in a parameter for a value of some kind, and says whether it had that already.
    pub fn admit(&mut self, param: Value, kind: Kind) -> Result<bool, Unfit> {
        let known = self.kinds.entry(param).or_insert(kind);
        let wider = known.with(kind).ok_or(Unfit)?;
        let had_room = std::mem::replace(known, wider) == wider;
        self.has_changed |= !had_room;
        Ok(had_room)
    }

    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }
}

/// The copy of a block that has several predecessors.
#[derive(Clone)]
pub struct Join {
    block: Block,
    /// What is in lane arrays there, with the address of each.
    arrays: Vec<(Contents, u32)>,
    /// The parameters that are not, each with the kind that its copy was made for.
    scalars: Vec<(Value, Kind)>,
}

/// Some of the nest's values that share a lane array.
#[derive(Clone, Copy)]
enum Contents {
    One(Value),
    /// Words that are used as a pair, and so need not be dealt apart.
    Pair([Value; 2]),
}

fn width(ty: Ty) -> Width {
    if ty == I32 { Width::Word } else { Width::Pair }
}

impl Copier<'_> {
    pub fn kind(&self, lanes: Value) -> Kind {
        let values = &self.function.values;
        match *values.def(lanes) {
            _ if let Some(&index) = self.clocks.get(&lanes) => Kind::Clock(index),
            Def::Ramp(_, step) => Kind::Ramp(values.as_constant(step).map(|step| step as u32)),
            _ if self.varies(lanes) => Kind::Array,
            _ => Kind::Uniform,
        }
    }

    fn array(&mut self, offset: u32, ty: Ty) -> Address {
        let [start, step] = [0, width(ty).bytes()].map(|word| self.word(word));
        Address { base: self.intern(I32, Def::Ramp(start, step)), offset }
    }

    /// The lane array that a node is, as it stands.
    fn array_of(&self, lanes: Value) -> Option<u32> {
        let values = &self.function.values;
        let Def::Load(address, width) = *values.def(lanes) else { return None };
        address.is_lane_array(width, values).then_some(address.offset)
    }

    /// The lanes for an array, given those of each value.
    fn joined(&mut self, contents: Contents, live: &FxHashMap<Value, Value>) -> Value {
        match contents {
            Contents::One(value) => live[&value],
            Contents::Pair(words) => self.apply(Op::Pack, I64, &words.map(|word| live[&word])),
        }
    }

    /// Ends the path at a join.
    pub fn jump_to_join(&mut self, edge: &Edge) -> Result<(), Unfit> {
        let params = &self.source.blocks[&edge.to].params;
        let (mut live, mut had_room) = (FxHashMap::default(), true);
        for &value in &self.liveness.at[&edge.to] {
            let index = params.iter().position(|&param| param == value);
            let lanes = self.lanes(index.map_or(value, |index| edge.args[index]));
            if index.is_some() {
                had_room &= self.kinds.admit(value, self.kind(lanes))?;
            }
            live.insert(value, lanes);
        }
        let join = match self.joins.get(&edge.to) {
            Some(_) if !had_room => return Err(Unfit),
            Some(join) => join.clone(),
            None => self.make_join(edge.to, &live)?,
        };
        for (contents, offset) in join.arrays {
            let lanes = self.joined(contents, &live);
            if self.array_of(lanes) != Some(offset) {
                let ty = self.function.values.ty(lanes);
                let address = self.array(offset, ty);
                self.path.stores.push(StreamStore { address, width: width(ty), value: lanes });
            }
        }
        let mut args = Vec::new();
        for (param, kind) in join.scalars {
            let [start, step] = self.as_ramp(live[&param]).ok_or(Unfit)?;
            args.push(start);
            args.extend((kind == Kind::Ramp(None)).then_some(step));
        }
        self.end_step();
        self.function.blocks[self.path.at].end = Terminator::Jump(Edge { to: join.block, args });
        Ok(())
    }

    /// The first path to reach a join decides its arrays, and leaves what it can where it is.
    fn make_join(&mut self, to: Block, live: &FxHashMap<Value, Value>) -> Result<Join, Unfit> {
        let mut join = Join { block: self.new_block(), arrays: Vec::new(), scalars: Vec::new() };
        let mut varying = Vec::new();
        for &value in &self.liveness.at[&to] {
            let is_param = self.source.blocks[&to].params.contains(&value);
            match if is_param { self.kinds.of(value) } else { self.kind(live[&value]) } {
                Kind::Array => varying.push(value),
                kind if is_param => join.scalars.push((value, kind)),
                _ => {}
            }
        }
        let mut all = Vec::new();
        for &pair @ [low, high] in &self.liveness.pairs {
            if low != high && varying.contains(&low) && varying.contains(&high) {
                varying.retain(|value| !pair.contains(value));
                all.push(Contents::Pair(pair));
            }
        }
        all.extend(varying.into_iter().map(Contents::One));
        let mut unplaced = Vec::new();
        for contents in all {
            let lanes = self.joined(contents, live);
            match self.array_of(lanes).filter(|&offset| join.arrays.iter().all(|it| it.1 != offset))
            {
                Some(offset) => join.arrays.push((contents, offset)),
                None => unplaced.push((contents, self.function.values.ty(lanes))),
            }
        }
        for (contents, ty) in unplaced {
            // A step may overwrite an array that it reads, so words and pairs have arrays of their own.
            let first = if ty == I32 { 0 } else { lane_arrays::BYTES };
            let mut offsets = (first..lane_arrays::END).step_by(2 * lane_arrays::BYTES as usize);
            let free = offsets.find(|&offset| join.arrays.iter().all(|it| it.1 != offset));
            join.arrays.push((contents, free.ok_or(Unfit)?));
        }
        let Function { values, blocks, .. } = &mut *self.function;
        for &(param, kind) in &join.scalars {
            for _ in 0..if kind == Kind::Ramp(None) { 2 } else { 1 } {
                blocks[join.block].params.push(values.add(values.ty(param), Def::Param));
            }
        }
        self.joins.insert(to, join.clone());
        Ok(join)
    }

    /// Starts the path from a join.
    pub fn leave_join(&mut self, Join { block, arrays, scalars }: Join) {
        self.path = Path::new(block);
        for (contents, offset) in arrays {
            let ty = if let Contents::One(value) = contents {
                self.function.values.ty(value)
            } else {
                I64
            };
            let address = self.array(offset, ty);
            let lanes = self.intern(ty, Def::Load(address, width(ty)));
            match contents {
                Contents::One(value) => _ = self.path.nodes.insert(value, lanes),
                Contents::Pair(words) => {
                    for (word, op) in words.into_iter().zip([Op::Low, Op::High]) {
                        let part = self.apply(op, I32, &[lanes]);
                        self.path.nodes.insert(word, part);
                    }
                }
            }
        }
        let mut copies = self.function.blocks[block].params.clone().into_iter();
        for (param, kind) in scalars {
            let start = copies.next().expect("each has a copy");
            let step = if kind == Kind::Ramp(None) { copies.next() } else { None };
            self.name_param(param, kind, start, step);
        }
    }

    /// Gives a parameter its lanes. A ramp has a `step`, unless its kind tells that.
    pub fn name_param(&mut self, param: Value, kind: Kind, start: Value, step: Option<Value>) {
        let step = if let Kind::Ramp(Some(stride)) = kind { Some(self.word(stride)) } else { step };
        if let Kind::Clock(index) = kind {
            self.clocks.insert(start, index);
        }
        let lanes = step.map_or(start, |step| self.ramp([start, step]));
        self.name(param, lanes);
    }
}
