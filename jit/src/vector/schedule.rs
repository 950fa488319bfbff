//! Choosing the kernels for a block, and giving each array a place.

use super::body::{Body, Id, Kind};
use super::fused::{self, Array, Graph, Lanes, Source};
use super::streams::Streams;
use super::*;
use ipujit_isa::{Cpu, WORKERS};
use ipujit_kernels::SPLAT_BYTES;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The arrays of one block should take about this much of the first-level cache.
const CACHE_BYTES: usize = 24 * 1024;
const LONGEST_BLOCK: usize = 1024;
/// Arrays are this much further apart than they are long, so that they fall in different sets.
const STAGGER: usize = 64;
/// The most nodes in one fused kernel.
const MOST_FUSED: usize = 512;

/// What schedules are made for.
pub(crate) struct Target {
    pub cpu: Cpu,
    /// Whether to specialise at once, and not only when that has come to pay.
    pub is_eager: bool,
    /// Makes machine code executable.
    pub install: Arc<dyn Fn(&[u8]) -> Result<Executable, String> + Send + Sync>,
}

impl Schedule {
    /// `steps` has each access's step, if it is known. A joint schedule is for all workers in turn.
    pub(super) fn new(
        body: &Body,
        accesses: &[Access],
        steps: &[Option<i64>],
        generator: Option<Dice>,
        is_joint: bool,
        target: &Target,
    ) -> Result<Schedule, String> {
        // Only the generator tells one worker's rounds from another's.
        let ways = if is_joint && generator.is_some() { WORKERS } else { 1 };
        let with_block = |block, code| {
            let mut scheduler = Scheduler {
                body,
                streams: Streams { body, accesses, steps },
                cpu: target.cpu,
                schedule: Schedule { block, ways, ..Schedule::default() },
                code,
                scratch: 0,
                places: vec![None; body.nodes.len()],
                uses: body.uses(),
                free: Vec::new(),
                arrays: 0,
            };
            scheduler.steps(generator);
            scheduler
        };
        // The block's length depends on how many arrays there are, which a first try finds.
        let batch = Generator::batch(ways > 1);
        let block = match with_block(batch, None).arrays {
            0 => usize::MAX,
            arrays => (CACHE_BYTES / 8 / arrays).clamp(batch, LONGEST_BLOCK) / batch * batch,
        };
        let mut scheduler = with_block(block, Some(Vec::new()));
        let scratch = scheduler.reserve(scheduler.scratch);
        let code = scheduler.code.filter(|code| !code.is_empty());
        let code = code.map(|code| (target.install)(&code)).transpose()?;
        Ok(Schedule { scratch, code, ..scheduler.schedule })
    }
}

struct Scheduler<'a> {
    body: &'a Body,
    streams: Streams<'a>,
    cpu: Cpu,
    schedule: Schedule,
    /// The fused kernels so far, unless this is only a try.
    code: Option<Vec<u8>>,
    scratch: usize,
    places: Vec<Option<Place>>,
    /// How many uses each array has still to come.
    uses: Vec<usize>,
    free: Vec<usize>,
    arrays: usize,
}

impl Scheduler<'_> {
    fn steps(&mut self, generator: Option<Dice>) {
        let body = self.body;
        generator.into_iter().for_each(|generator| self.draw(generator.steps.into()));
        let mut arrays: Vec<_> = self.streams.whole_arrays().collect();
        arrays.retain(|stores| fused::is_available(self.cpu) || stores.len() == body.stores.len());
        let is_scattered = |store: &usize| !arrays.iter().flatten().any(|other| other == store);
        let mut scattered: Vec<_> = (0..body.stores.len()).filter(is_scattered).collect();

        let mut pending = Vec::new();
        for id in self.order() {
            if !self.is_fusable(id) || pending.len() == MOST_FUSED {
                self.fuse(&std::mem::take(&mut pending), &[]);
            }
            // One store must not change what another has yet to copy.
            let is_copied = |&store: &usize| body.stores[store] == id && body.stores.len() > 1;
            match self.is_fusable(id) {
                true => pending.push(id),
                false if fused::is_available(self.cpu) => {
                    self.alone(id, scattered.iter().any(is_copied))
                }
                false => self.alone(id, (0..body.stores.len()).any(|store| is_copied(&store))),
            }
        }
        if body.nodes.iter().any(|node| matches!(node.kind, Kind::Reduce(..))) {
            self.fuse(&std::mem::take(&mut pending), &[]);
            self.reduce();
        }

        if pending.is_empty()
            && let ([array], &[stored]) = (&arrays[..], &body.stores[..])
            && let Some(Step::Apply { out, .. }) = self.schedule.steps.last_mut()
            && self.places[stored] == Some(*out)
        {
            *out = Place::Memory(array[0]);
        } else if fused::is_available(self.cpu) {
            self.fuse(&pending, &arrays);
        } else {
            scattered.extend(arrays.drain(..).flatten());
        }
        for array in arrays {
            let step = self.streams.close_step(array[0]).expect("an array is close");
            let stage = self.reserve(STAGED * step as usize);
            self.schedule.outputs.push(Output { access: array[0], stage });
        }
        for access in scattered {
            let value = body.stores[access];
            let (kernel, from) =
                (Kernel::scatter(self.cpu, body.nodes[value].ty), self.array(value));
            self.schedule.steps.push(Step::Scatter { kernel, from, access });
        }
    }

    /// The nodes that need steps, in an order that keeps those which can be fused together.
    fn order(&self) -> Vec<Id> {
        // Fused kernels run in the odd stages, and the others in the even ones.
        let mut stages = Vec::<usize>::new();
        for (id, node) in self.body.nodes.iter().enumerate() {
            let earliest = node.operands().into_iter().map(|it| stages[it]).max().unwrap_or(0);
            stages.push(if self.is_fusable(id) { earliest | 1 } else { earliest + earliest % 2 });
        }
        let needs_step = |&id: &Id| match self.body.nodes[id].kind {
            Kind::Fixed(_) | Kind::Random(_) | Kind::Reduce(..) => false,
            _ => self.uses[id] > 0,
        };
        let mut order: Vec<_> = (0..stages.len()).filter(needs_step).collect();
        order.sort_by_key(|&id| stages[id]);
        order
    }

    fn is_fusable(&self, id: Id) -> bool {
        fused::is_available(self.cpu)
            && match self.body.nodes[id].kind {
                Kind::Apply(op, _) => Graph::supports(op),
                Kind::Load(access) => {
                    self.streams.close_step(access).is_some() && !self.streams.is_dense(access)
                }
                _ => false,
            }
    }

    /// Makes one kernel that computes these nodes, and then writes these arrays of stores.
    fn fuse(&mut self, ids: &[Id], arrays: &[Vec<usize>]) {
        if ids.is_empty() && arrays.is_empty() {
            return;
        }
        let body = self.body;
        let stored = arrays.iter().flatten().map(|&store| body.stores[store]);
        let read: Vec<_> =
            ids.iter().flat_map(|&id| body.nodes[id].operands()).chain(stored).collect();
        let is_kept = |&id: &Id| self.uses[id] > read.iter().filter(|&&it| it == id).count();
        let kept: Vec<_> = ids.iter().copied().filter(is_kept).collect();
        let kept: Vec<_> = kept.into_iter().map(|id| (id, self.allocate())).collect();
        if let Some(mut code) = self.code.take() {
            let kernel = fused::compile(self.cpu, |graph| self.describe(graph, ids, &kept, arrays));
            self.schedule.steps.push(Step::Fused { entry: code.len() });
            code.extend(kernel.code);
            (self.code, self.scratch) = (Some(code), self.scratch.max(kernel.scratch));
        } else {
            self.schedule.steps.push(Step::Fused { entry: 0 });
        }
        read.into_iter().for_each(|id| self.release(id));
        kept.into_iter().for_each(|(id, array)| self.places[id] = Some(Place::Workspace(array)));
    }

    fn describe(&self, graph: &mut Graph, ids: &[Id], kept: &[(Id, usize)], arrays: &[Vec<usize>]) {
        let mut known = FxHashMap::<Id, Lanes>::default();
        let read = |graph: &mut Graph, known: &mut FxHashMap<Id, Lanes>, id: Id| {
            known.entry(id).or_insert_with(|| graph.source(self.source(id)));
        };
        for &id in ids {
            if let Kind::Apply(op, ref args) = self.body.nodes[id].kind {
                args.iter().for_each(|&arg| read(graph, &mut known, arg));
                let lanes =
                    graph.apply(op, &args.iter().map(|arg| &known[arg]).collect::<Vec<_>>());
                known.insert(id, lanes);
            }
        }
        let kept = kept.iter().map(|&(id, array)| (Array::Workspace(array), vec![id]));
        let values = |stores: &Vec<usize>| stores.iter().map(|&it| self.body.stores[it]).collect();
        for (array, ids) in kept.chain(arrays.iter().map(|it| (Array::Stream(it[0]), values(it)))) {
            ids.iter().for_each(|&id| read(graph, &mut known, id));
            graph.store(array, &ids.iter().map(|id| &known[id]).collect::<Vec<_>>());
        }
    }

    /// Where a fused kernel finds a value that it does not compute.
    fn source(&self, id: Id) -> Source {
        let (node, bytes) = (&self.body.nodes[id], self.body.nodes[id].ty.bytes() as u32);
        match (self.places[id], &node.kind) {
            (_, &Kind::Fixed(scalar)) => Source::Fixed(scalar, node.ty),
            (Some(Place::Workspace(array)), _) => {
                Source::Items { array: Array::Workspace(array), offset: 0, bytes, step: bytes }
            }
            (_, &Kind::Load(access)) => self.streams.source(access),
            _ => unreachable!("an earlier step has computed it"),
        }
    }

    fn reserve(&mut self, bytes: usize) -> usize {
        self.schedule.workspace += bytes;
        self.schedule.workspace - bytes
    }

    fn new_array(&mut self) -> usize {
        self.arrays += 1;
        self.reserve(8 * self.schedule.block + STAGGER)
    }

    fn allocate(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| self.new_array())
    }

    /// Counts one use of an array, and frees it after the last.
    fn release(&mut self, id: Id) {
        self.uses[id] -= 1;
        if let (0, Some(Place::Workspace(array))) = (self.uses[id], self.places[id]) {
            self.free.push(array);
        }
    }

    fn splat(&mut self, id: Id, place: usize, words: usize) -> Place {
        let node = &self.body.nodes[id];
        let Kind::Fixed(value) = node.kind else { unreachable!("what varies has a place") };
        self.schedule.splats.push(Splat { value, ty: node.ty, place, words });
        Place::Workspace(place)
    }

    /// A value as a whole array, even if it does not vary.
    fn array(&mut self, id: Id) -> Place {
        self.places[id].unwrap_or_else(|| {
            let place = self.new_array();
            self.splat(id, place, self.schedule.block)
        })
    }

    /// Reductions come after all else that is computed, so that sums can go together.
    fn reduce(&mut self) {
        let mut sums = Vec::new();
        for node in &self.body.nodes {
            let Kind::Reduce(op, ref terms, carry) = node.kind else { continue };
            let terms: Vec<_> = terms.iter().map(|&term| self.array(term)).collect();
            if op == Op::FloatAdd {
                sums.push((carry, terms));
                continue;
            }
            let (kernel, spare) = (Kernel::lanewise(self.cpu, op), self.allocate());
            let fold = |from| Step::Fold { op, kernel, from, spare, carry };
            self.schedule.steps.extend(terms.into_iter().map(fold));
            self.free.push(spare);
        }
        sums.sort_by_key(|(_, terms)| terms.len());
        let alike = sums.chunk_by(|a, b| a.1.len() == b.1.len());
        for group in alike.flat_map(|alike| alike.chunks(sum::TOGETHER)) {
            // A short group is filled up with copies.
            let sums: [_; sum::TOGETHER] = std::array::from_fn(|index| &group[index % group.len()]);
            let terms = (0..group[0].1.len()).map(|term| sums.map(|sum| sum.1[term])).collect();
            self.schedule.steps.push(Step::Sum { terms, carries: sums.map(|sum| sum.0) });
        }
    }

    /// All random numbers of a block are drawn first. A copy of the generator gives those that lie
    /// within one round's steps of each other.
    fn draw(&mut self, steps: i16) {
        let drawn = |id: Id| match self.body.nodes[id].kind {
            Kind::Random(step) if self.uses[id] > 0 => Some((step, id)),
            _ => None,
        };
        let mut wanted: Vec<_> = (0..self.body.nodes.len()).filter_map(drawn).collect();
        wanted.sort_unstable();
        while let Some(&(first, _)) = wanted.first() {
            let mut places = vec![None; steps as usize];
            for (step, id) in wanted.extract_if(.., |(step, _)| *step < first + steps) {
                let array = *places[(step - first) as usize].insert(self.allocate());
                self.places[id] = Some(Place::Workspace(array));
            }
            let generator = Generator::new(self.cpu, self.schedule.ways > 1, places);
            self.schedule.steps.push(Step::Draw(generator, self.schedule.draws.len()));
            self.schedule.draws.push(first);
        }
    }

    /// Gives a node a step of its own, unless it is a stream that can be read where it is.
    fn alone(&mut self, id: Id, must_copy: bool) {
        let (node, cpu) = (&self.body.nodes[id], self.cpu);
        let (out, step) = match node.kind {
            Kind::Load(access) if self.streams.is_dense(access) && !must_copy => {
                self.places[id] = Some(Place::Memory(access));
                return;
            }
            Kind::Load(access) => {
                let (out, bytes) = (self.allocate(), self.streams.accesses[access].length);
                (out, Step::Gather { kernel: Kernel::gather(cpu, bytes), out, access })
            }
            Kind::Count(ramp) => {
                let out = self.allocate();
                (out, Step::Count { kernel: Kernel::ramp(cpu, node.ty), out, ramp })
            }
            Kind::Apply(op, _) => {
                self.apply(id, Kernel::lanewise(cpu, op), op.signature().lanes(node.ty))
            }
            _ => self.apply(id, Kernel::look_up(cpu), node.ty.bytes() / 2),
        };
        self.schedule.steps.push(step);
        self.places[id] = Some(Place::Workspace(out));
    }

    fn apply(&mut self, id: Id, kernel: Kernel, lanes: usize) -> (usize, Step) {
        let nodes = &self.body.nodes;
        let mut operands = nodes[id].operands();
        // Kernels are fastest when only their first argument varies.
        if matches!(nodes[id].kind, Kind::Apply(op, _) if op.commutes() && !nodes[operands[0]].varies())
        {
            operands.swap(0, 1);
        }
        // A look-up's second argument is the table. An operation ignores those that it lacks.
        let (mut args, mut fixed) = ([Place::Table; 3], 0);
        for (index, &operand) in operands.iter().enumerate() {
            args[index] = self.places[operand].unwrap_or_else(|| {
                fixed |= 1 << index;
                let place = self.reserve(SPLAT_BYTES);
                self.splat(operand, place, SPLAT_BYTES / 8)
            });
        }
        // A result may overwrite an argument, unless it would overtake it.
        let widens = operands.iter().any(|&it| nodes[it].ty.bytes() < nodes[id].ty.bytes());
        let separate = widens.then(|| self.allocate());
        operands.iter().for_each(|&operand| self.release(operand));
        let out = separate.unwrap_or_else(|| self.allocate());
        (out, Step::Apply { kernel, out: Place::Workspace(out), args, lanes, fixed })
    }
}
