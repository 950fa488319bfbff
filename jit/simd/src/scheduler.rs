//! Choosing the kernels for a block, and giving each array a place.

use crate::body::{Body, Id, Kind, Reduction};
use crate::fused::{self, Array, Graph, Source};
use crate::fusion::{Fusion, Output};
use crate::schedule::{Pattern, Place, Schedule, Splat, Step};
use crate::streams::StreamLayout;
use ipujit_isa::{Cpu, Ty};
use ipujit_kernels::{BlockKernel, Generator, SPLAT_BYTES};

/// The arrays of one block should take about this much of the first-level cache.
const CACHE_BYTES: usize = 24 * 1024;
/// No schedule has shorter blocks.
pub const LEAST_BLOCK: usize = 128;
const LONGEST_BLOCK: usize = 1024;
/// Arrays are this much further apart than they are long, so that they fall in different sets.
const STAGGER: usize = 64;
/// The most nodes in one fused kernel.
const MOST_FUSED: usize = 512;

// Fused kernels write whole turns to the arrays, and reductions read a vector past their end.
const _: () = assert!(
    LEAST_BLOCK.is_multiple_of(fused::TURN)
        && Generator::batch(false).is_multiple_of(fused::TURN)
        && Generator::batch(true).is_multiple_of(fused::TURN)
        && STAGGER >= 4 * ipujit_kernels::TOGETHER
);

impl Schedule {
    /// A schedule for jobs that the layout fits. A joint one is for all workers' iterations in
    /// turn.
    pub fn new(body: &Body, layout: &StreamLayout, is_joint: bool, cpu: Cpu) -> Schedule {
        let with_block = |block, code| {
            let mut scheduler = Scheduler {
                body,
                layout,
                cpu,
                schedule: Schedule { block, ..Schedule::default() },
                is_joint,
                code,
                places: vec![None; body.nodes.len()],
                uses: body.uses(),
                free: Vec::new(),
                iteration_bytes: 0,
            };
            scheduler.steps();
            scheduler
        };
        // The block's length depends on how many arrays there are, which a first try finds.
        let batch = if body.generator.is_some() { Generator::batch(is_joint) } else { LEAST_BLOCK };
        let block = match CACHE_BYTES.checked_div(with_block(batch, None).iteration_bytes) {
            Some(fitting) => fitting.clamp(batch, LONGEST_BLOCK) / batch * batch,
            None => usize::MAX,
        };
        let Scheduler { mut schedule, code, .. } = with_block(block, Some(Vec::new()));
        schedule.workspace += schedule.scratch;
        Schedule { code: code.filter(|code| !code.is_empty()), ..schedule }
    }
}

struct Scheduler<'a> {
    body: &'a Body,
    layout: &'a StreamLayout,
    cpu: Cpu,
    is_joint: bool,
    schedule: Schedule,
    /// The fused kernels so far, unless this is only a try.
    code: Option<Vec<u8>>,
    places: Vec<Option<Place>>,
    /// How many uses each array has still to come.
    uses: Vec<usize>,
    free: Vec<usize>,
    /// What the arrays take for each iteration of a block.
    iteration_bytes: usize,
}

impl Scheduler<'_> {
    fn steps(&mut self) {
        let (body, can_fuse) = (self.body, fused::is_available(self.cpu));
        body.generator.into_iter().for_each(|generator| self.draw(generator.steps.into()));
        let arrays = if can_fuse { self.layout.whole_arrays() } else { Vec::new() };
        let is_scattered = |store: &usize| !arrays.iter().flatten().any(|other| other == store);
        let scattered: Vec<_> = (0..body.stores.len()).filter(is_scattered).collect();
        // Beside drawing random numbers, a misaligned store costs nothing.
        self.schedule.aligned =
            arrays.first().map(|stores| stores[0]).filter(|_| body.generator.is_none());

        let mut pending = Vec::new();
        for id in self.order() {
            if !self.is_fusable(id) || pending.len() == MOST_FUSED {
                self.fuse(&std::mem::take(&mut pending), &[]);
            }
            // One store must not change what another has yet to copy.
            let is_copied = |&store: &usize| body.stores[store] == id && body.stores.len() > 1;
            match self.is_fusable(id) {
                true => pending.push(id),
                false => self.alone(id, scattered.iter().any(is_copied)),
            }
        }

        // A look-up stops at the last iteration, so it can write tile memory itself.
        if let (&[stored], [_], []) = (&body.stores[..], &arrays[..], &body.reductions[..])
            && matches!(body.nodes[stored].kind, Kind::LookUp(_))
            && let Some(Step::Apply { out, .. }) = self.schedule.steps.last_mut()
        {
            return *out = Place::Memory(0);
        }
        let values = |stores: &[usize]| stores.iter().map(|&store| body.stores[store]).collect();
        let mut outputs: Vec<_> =
            arrays.iter().map(|it| (Array::Stream(it[0]), values(it))).collect();
        let reductions: Vec<_> =
            body.reductions.iter().map(|it| self.reduction(it, &mut outputs)).collect();
        self.fuse(&pending, &outputs);
        self.schedule.steps.extend(reductions);
        for access in scattered {
            let value = body.stores[access];
            let (kernel, from) =
                (BlockKernel::store(self.cpu, body.nodes[value].ty), self.array(value));
            self.schedule.steps.push(Step::Store { kernel, from, access });
        }
        if let Some(sought) = body.sought {
            let (kernel, from) = (BlockKernel::find(self.cpu), self.array(sought));
            self.schedule.steps.push(Step::Find { kernel, from });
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
            Kind::Fixed(_) | Kind::Random(_) => false,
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
                    let position = self.layout.of(access);
                    position.close_step.is_some() && !position.is_dense()
                }
                _ => false,
            }
    }

    /// Makes one kernel that computes these nodes, and then writes these outputs.
    fn fuse(&mut self, ids: &[Id], outputs: &[Output]) {
        if ids.is_empty() && outputs.is_empty() {
            return;
        }
        let (body, mut outputs) = (self.body, outputs.to_vec());
        let stored = outputs.iter().flat_map(|output| &output.1).copied();
        let read: Vec<_> =
            ids.iter().flat_map(|&id| body.nodes[id].operands()).chain(stored).collect();
        let is_kept = |&id: &Id| self.uses[id] > read.iter().filter(|&&it| it == id).count();
        let kept: Vec<_> = ids.iter().copied().filter(is_kept).collect();
        let kept: Vec<_> = kept.into_iter().map(|id| (id, self.allocate())).collect();
        outputs.extend(kept.iter().map(|&(id, array)| (Array::Workspace(array), vec![id])));
        self.schedule.steps.push(Step::Fused { entry: self.code.as_ref().map_or(0, Vec::len) });
        if let Some(mut code) = self.code.take() {
            let source = |id| self.source(id);
            let kernel = Fusion { body, ids, outputs: &outputs, source: &source }.compile(self.cpu);
            code.extend(kernel.code);
            self.code = Some(code);
            self.schedule.scratch = self.schedule.scratch.max(kernel.scratch);
        }
        read.into_iter().for_each(|id| self.release(id));
        kept.into_iter().for_each(|(id, array)| self.places[id] = Some(Place::Workspace(array)));
    }

    /// Where a fused kernel finds a value that it does not compute.
    fn source(&self, id: Id) -> Source {
        let (node, bytes) = (&self.body.nodes[id], self.body.nodes[id].ty.bytes() as u32);
        match (self.places[id], &node.kind) {
            (_, &Kind::Fixed(scalar)) => Source::Fixed(scalar, node.ty),
            (Some(Place::Workspace(array)), _) => {
                Source::Items { array: Array::Workspace(array), offset: 0, bytes, step: bytes }
            }
            (_, &Kind::Load(access)) => self.layout.of(access).source(),
            _ => unreachable!("an earlier step has computed it"),
        }
    }

    fn reserve(&mut self, bytes: usize) -> usize {
        self.schedule.workspace += bytes;
        self.schedule.workspace - bytes
    }

    /// An array with this many bytes for each iteration.
    fn new_array(&mut self, bytes: usize) -> usize {
        self.iteration_bytes += bytes;
        self.reserve(bytes * self.schedule.block + STAGGER)
    }

    /// An array for values of either type.
    fn allocate(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| self.new_array(Ty::I64.bytes()))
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
            let place = self.new_array(Ty::I64.bytes());
            self.splat(id, place, self.schedule.block)
        })
    }

    /// Has a reduction's terms laid side by side, and gives the step that then combines them.
    fn reduction(
        &mut self,
        &Reduction { op, carry, ref terms }: &Reduction,
        outputs: &mut Vec<Output>,
    ) -> Step {
        let (cpu, width) = (self.cpu, terms[0].len());
        let arrays: Vec<_> = terms.iter().map(|_| self.new_array(4 * width)).collect();
        for (&array, row) in arrays.iter().zip(terms) {
            if fused::is_available(cpu) {
                outputs.push((Array::Workspace(array), row.clone()));
                continue;
            }
            for (out, &term) in (array..).step_by(4).zip(row) {
                let (kernel, from) = (BlockKernel::store(cpu, Ty::I32), self.array(term));
                self.schedule.steps.push(Step::Spread { kernel, from, out, step: 4 * width });
            }
        }
        let from = [0, 1].map(|term| arrays[term % arrays.len()]);
        Step::Reduce {
            kernel: BlockKernel::reduce(cpu, op, width),
            from,
            carry,
            terms: terms.len(),
        }
    }

    /// All random numbers of a block are drawn first. A copy of the generator gives those that lie
    /// within one iteration's steps of each other.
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
            let generator = Generator::new(self.cpu, self.is_joint, places);
            self.schedule.steps.push(Step::Draw(generator, self.schedule.draws.len()));
            self.schedule.draws.push(first);
        }
    }

    /// Gives a node a step of its own, unless it is a stream that can be read where it is.
    fn alone(&mut self, id: Id, must_copy: bool) {
        let (node, cpu) = (&self.body.nodes[id], self.cpu);
        let (out, step) = match node.kind {
            Kind::Load(access) if self.layout.of(access).is_dense() && !must_copy => {
                self.places[id] = Some(Place::Memory(access));
                return;
            }
            Kind::Load(access) => {
                let (out, bytes) = (self.allocate(), self.layout.of(access).length);
                (out, Step::Load { kernel: BlockKernel::load(cpu, bytes), out, access })
            }
            Kind::Gather(address, bytes) => {
                let (out, from, hull) =
                    (self.allocate(), self.array(address), self.schedule.gathers);
                self.release(address);
                self.schedule.gathers += 1;
                (out, Step::Gather { kernel: BlockKernel::gather(cpu, bytes), out, from, hull })
            }
            Kind::InTurn(input) => {
                let place = self.new_array(node.ty.bytes());
                self.schedule.patterns.push(Pattern { input, ty: node.ty, place });
                // It lasts from block to block, so its array is never freed.
                self.uses[id] += 1;
                self.places[id] = Some(Place::Workspace(place));
                // A short first block would shift the pattern.
                self.schedule.aligned = None;
                return;
            }
            Kind::Count(ramp) => {
                let out = self.allocate();
                (out, Step::Count { kernel: BlockKernel::ramp(cpu, node.ty), out, ramp })
            }
            Kind::Apply(op, _) => {
                self.apply(id, BlockKernel::lanewise(cpu, op), op.signature().lanes(node.ty))
            }
            _ => self.apply(id, BlockKernel::look_up(cpu), node.ty.bytes() / 2),
        };
        self.schedule.steps.push(step);
        self.places[id] = Some(Place::Workspace(out));
    }

    fn apply(&mut self, id: Id, kernel: BlockKernel, lanes: usize) -> (usize, Step) {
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
        (out, Step::Apply { node: id, kernel, out: Place::Workspace(out), args, lanes, fixed })
    }
}
