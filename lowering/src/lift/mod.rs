//! Lifting: from bundles to SSA form.
//!
//! Blocks are lifted one by one, each in terms of the slots that it reads, and then linked. A call
//! is inlined: a block is made for each address and chain of return addresses, and `br` goes
//! straight to the latest return address, or to a [likely target](pointers), if that is where it
//! points. A loop is copied for each outcome of a branch that its iterations cannot change, so each
//! copy is straight.

mod block;
mod link;
mod pointers;
mod product;
mod survey;

use crate::ir::{Block, Edge, Function, Reason, Terminator};
use block::{BlockLifter, Lifted, Next, Way};
use ipujit_isa::{Fault, Mode, Placed, Program, Request, Slot};
use pointers::Targets;
use product::{Emitter, Made, Pipeline};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::RangeInclusive;
use survey::Survey;

/// A function ends after about this many values, and another takes over. This bounds the time that
/// one compilation takes.
const MAX_VALUES: usize = 40_000;
/// The same, in bundles.
const MAX_BUNDLES: usize = 2_000;
/// Deeper calls are jumps to another function.
const MAX_CALL_DEPTH: usize = 4;

/// The guest code that a function stands for.
#[derive(Clone, Default, Debug)]
pub struct Extent {
    /// The address of each bundle that was lifted, once for each copy.
    pub bundles: Vec<u32>,
    /// The bundles that fault whatever the state is, and so are left to the interpreter.
    pub refused: Vec<(u32, Fault)>,
    /// The known addresses at which the same context goes on after the function has left.
    pub onward: Vec<u32>,
}

/// The SSA form of the code that is reachable from `entry`, for as long as the mode holds.
pub fn lift(program: &Program, entry: u32, mode: Mode) -> (Function, Extent) {
    let lift_by = |survey| lift_blocks(program, entry, mode, survey);
    let mut lifter = lift_by(Survey::of(program, entry, Targets::guess(program, entry)));
    // A wrong guess must neither crowd out real code nor be reported as a fault.
    let is_doubtful = lifter.is_full() || !lifter.extent.refused.is_empty();
    if is_doubtful && !lifter.survey.targets.is_empty() {
        lifter = lift_by(Survey::of(program, entry, Targets::default()));
    }
    if lifter.function.values.count() >= MAX_VALUES {
        lifter = lift_by(Survey::of_page(program, entry));
    }
    let Lifter { mut function, lifted, extent, stalls, survey, in_products, .. } = lifter;
    // No path between two tests of the deadline runs a lifted bundle twice.
    let bundles = extent.bundles.len() - in_products;
    function.margin = (bundles.max(1) as u64) * mode.role.cycles_per_issue() + stalls;
    function.is_logged = mode.is_logged;
    function.starts_in_a_loop = survey.starts_in_a_loop;
    link::link(&mut function, lifted);
    (function, extent)
}

fn lift_blocks(program: &Program, entry: u32, mode: Mode, mut survey: Survey) -> Lifter<'_> {
    let around = |&first: &u32| Pipeline::around(program, mode, first);
    let pipelines: Vec<_> = survey.repeats.iter().filter_map(around).collect();
    survey.joins.extend(pipelines.iter().flat_map(|pipeline| [pipeline.head, pipeline.end]));
    let mut lifter = Lifter {
        program,
        mode,
        survey,
        function: Function::default(),
        blocks: FxHashMap::default(),
        queue: Vec::new(),
        lifted: Vec::new(),
        extent: Extent::default(),
        stalls: 0,
        in_products: 0,
    };
    lifter.function.add_block(entry, Terminator::Leave(Reason::Jump));
    let first = lifter.go_to(entry, &Path { is_first_lap: true, ..Path::default() });
    lifter.function.blocks[Function::ENTRY].end = Terminator::Jump(first);
    while let Some((block, path)) = lifter.queue.pop() {
        let address = lifter.function.blocks[block].address;
        match pipelines.iter().find(|pipeline| pipeline.head == address) {
            Some(pipeline) if !lifter.is_full() => lifter.lift_pipeline(block, pipeline, &path),
            _ => lifter.lift_block(block, &path),
        }
    }
    lifter
}

fn is_full(bundles: usize, values: usize) -> bool {
    bundles >= MAX_BUNDLES || values >= MAX_VALUES
}

/// What tells one copy of the code from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Path {
    /// Where the calls that led here return to.
    returns: SmallVec<[u32; MAX_CALL_DEPTH]>,
    /// The switches of the current loop that have been passed, with the edge that each takes.
    switches: SmallVec<[(u32, usize); 3]>,
    /// Whether it has yet to leave [`Survey::first_lap`], other than by a call.
    is_first_lap: bool,
}

struct Lifter<'a> {
    program: &'a Program,
    mode: Mode,
    survey: Survey,
    function: Function,
    blocks: FxHashMap<(u32, Path), Block>,
    queue: Vec<(Block, Path)>,
    lifted: Vec<Lifted>,
    extent: Extent,
    /// The cycles that all lifted bundles together can take beyond one turn each.
    stalls: u64,
    /// How many of the extent's bundles are in products, each of which tests the deadline itself.
    in_products: usize,
}

impl Lifter<'_> {
    /// An edge to the code at an address, which is lifted later if it has not been.
    fn go_to(&mut self, address: u32, path: &Path) -> Edge {
        let mut path = path.clone();
        path.switches.retain(|(at, _)| self.survey.switches[at].contains(&address));
        let is_inside =
            |lap: &RangeInclusive<u32>| lap.contains(&address) || !path.returns.is_empty();
        path.is_first_lap &= self.survey.first_lap.as_ref().is_some_and(is_inside);
        let to = *self.blocks.entry((address, path.clone())).or_insert_with(|| {
            let block = self.function.add_block(address, Terminator::Leave(Reason::Jump));
            self.queue.push((block, path.clone()));
            block
        });
        Edge { to, args: Vec::new() }
    }

    /// An edge to a block that leaves. Without an address, the PC has been set already.
    fn leave(&mut self, address: Option<u32>, reason: Reason) -> Edge {
        let to = self.function.add_block(address.unwrap_or(0), Terminator::Leave(reason));
        let mut lifter = BlockLifter::new(&mut self.function, to, self.program, self.mode);
        if let Some(address) = address {
            lifter.write_constant(Slot::PC, address);
            if !matches!(reason, Reason::Interpret | Reason::Request(Request::Exit)) {
                self.extent.onward.push(address);
            }
        }
        self.lifted.push(lifter.finish());
        Edge { to, args: Vec::new() }
    }

    fn is_full(&self) -> bool {
        is_full(self.extent.bundles.len(), self.function.values.count())
    }

    /// Lifts a pipeline as a product, with its bundles as the way round.
    fn lift_pipeline(&mut self, head: Block, pipeline: &Pipeline, path: &Path) {
        let [product, tail, bundles] = [(); 3].map(|()| Edge {
            to: self.function.add_block(pipeline.head, Terminator::Leave(Reason::Jump)),
            args: Vec::new(),
        });
        let (end, mut made) = (self.go_to(pipeline.end, path), Made::default());
        let mut emit = |block, body: &dyn Fn(&mut Emitter) -> Terminator| {
            let mut lifter = BlockLifter::new(&mut self.function, block, self.program, self.mode);
            let end = body(&mut Emitter::new(pipeline, &mut lifter, &mut made));
            self.lifted.push(lifter.finish());
            self.function.blocks[block].end = end;
        };
        emit(head, &|it| Terminator::Branch(it.obstacles(), [bundles.clone(), product.clone()]));
        emit(product.to, &|it| Terminator::Branch(it.product(), [tail.clone(), bundles.clone()]));
        emit(tail.to, &|it| {
            it.tail();
            Terminator::Jump(end.clone())
        });
        self.extent.bundles.extend(&pipeline.bundles);
        self.in_products += pipeline.bundles.len();
        self.lift_block(bundles.to, path);
    }

    fn lift_block(&mut self, block: Block, path: &Path) {
        let mut address = self.function.blocks[block].address;
        let mut lifter = BlockLifter::new(&mut self.function, block, self.program, self.mode);
        if self.survey.backward.contains(&address) {
            lifter.test_deadline(address);
        }
        let mut last = None;
        let next = loop {
            if is_full(self.extent.bundles.len(), lifter.value_count())
                || !self.survey.covers(address)
            {
                break Next::Leave(address, Reason::Jump);
            }
            let Some(placed) = self.program.fetch(address) else {
                break Next::Leave(address, Reason::Interpret);
            };
            self.extent.bundles.push(address);
            self.stalls += placed.stall();
            last = Some(placed);
            let expected = path.returns.last().into_iter().chain(self.survey.targets.of(address));
            match lifter.bundle(address, placed, expected.copied()) {
                Ok(Next::Onward(next))
                    if !self.survey.joins.contains(&next) && !lifter.changed_mode() =>
                {
                    address = next
                }
                Ok(next) => break next,
                Err(fault) => {
                    self.extent.refused.push((address, fault));
                    break Next::Leave(address, Reason::Interpret);
                }
            }
        };
        let changed_mode = lifter.changed_mode();
        self.lifted.push(lifter.finish());
        self.function.blocks[block].end = self.terminator(next, path, last, changed_mode);
    }

    /// `last` is the block's last bundle.
    fn terminator(
        &mut self,
        next: Next,
        path: &Path,
        last: Option<&Placed>,
        changed_mode: bool,
    ) -> Terminator {
        let switch =
            last.map(|last| last.address).filter(|at| self.survey.switches.contains_key(at));
        let program = self.program;
        let mut go = |way: &Way, path: &Path, possible: bool| {
            let edge = if way.may_wait {
                self.leave(Some(way.to), Reason::Branch)
            } else if possible && !changed_mode {
                self.go_to(way.to, path)
            } else {
                self.leave(Some(way.to), Reason::Jump)
            };
            self.along(way, edge)
        };
        // A long instruction beside a branch hides any wait for the target.
        let is_short = last.is_some_and(|last| last.stall() == 0);
        let indirect = if is_short { Reason::Branch } else { Reason::Jump };
        match next {
            Next::Onward(to) => Terminator::Jump(go(&Way { to, ..Way::default() }, path, true)),
            Next::Jump(way) => Terminator::Jump(go(&way, path, true)),
            Next::Branch(test, ways) => {
                if let Some(&(_, edge)) = path.switches.iter().find(|known| Some(known.0) == switch)
                {
                    return Terminator::Jump(go(&ways[edge], path, true));
                }
                let edges = [0, 1].map(|edge| {
                    let mut path = path.clone();
                    path.switches.extend(switch.map(|at| (at, edge)));
                    path.switches.sort_unstable();
                    go(&ways[edge], &path, true)
                });
                Terminator::Branch(test, edges)
            }
            Next::Call { target, back } => {
                let mut deeper = path.clone();
                deeper.returns.push(back);
                Terminator::Jump(go(&target, &deeper, path.returns.len() < MAX_CALL_DEPTH))
            }
            Next::Indirect(tests) => {
                let mut branches = Vec::new();
                for (to, test) in tests {
                    let mut onward = path.clone();
                    if onward.returns.last() == Some(&to) {
                        onward.returns.pop();
                    }
                    let way = Way::taken(program, last.expect("a bundle branches"), to);
                    branches.push((test, go(&way, &onward, true)));
                }
                let mut end = Terminator::Jump(self.leave(None, indirect));
                for (test, taken) in branches.into_iter().rev() {
                    end = Terminator::Branch(test, [taken, self.edge_for(end)]);
                }
                end
            }
            Next::Leave(address, reason) => Terminator::Jump(self.leave(Some(address), reason)),
        }
    }

    /// An edge that does no more than a block's end would.
    fn edge_for(&mut self, end: Terminator) -> Edge {
        if let Terminator::Jump(edge) = end {
            return edge;
        }
        let address = self.function.blocks[end.edges()[0].to].address;
        let to = self.function.add_block(address, end);
        let lifter = BlockLifter::new(&mut self.function, to, self.program, self.mode);
        self.lifted.push(lifter.finish());
        Edge { to, args: Vec::new() }
    }

    /// An edge that does what belongs to a way, and then follows `onward`.
    fn along(&mut self, way: &Way, onward: Edge) -> Edge {
        if way.stall == 0 && way.constants.is_empty() {
            return onward;
        }
        let to = self.function.add_block(way.to, Terminator::Jump(onward));
        let mut lifter = BlockLifter::new(&mut self.function, to, self.program, self.mode);
        self.stalls += way.stall;
        lifter.stall(way.stall);
        way.constants.iter().for_each(|&(slot, bits)| lifter.write_constant(slot, bits));
        self.lifted.push(lifter.finish());
        Edge { to, args: Vec::new() }
    }
}
