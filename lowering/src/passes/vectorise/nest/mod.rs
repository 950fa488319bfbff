//! Vectorises a nest across the iterations of its outer loop.
//!
//! Where the inner loops are short, or walk down a column, it is the outer iterations that are many and
//! alike. If all of them take one path, that path need be followed only once. So the nest gets a copy
//! of its body, in which scalar code does only what is the same in every lane: it branches, counts, and
//! works out where each stream starts. All else is queued as *steps*, which are plans whose lanes are
//! the outer iterations. Each lane keeps the guest's order, so a float sum needs no special care.
//!
//! ```text
//! back edge: stride of each parameter = what this iteration added to it
//!            count = what the loop's exits allow
//!            the copy: test that all lanes go one way, and queue steps
//!            test that each parameter gained its stride, and that the budget lasts
//!            run the steps, unless one lane could see another's stores
//! ```
//!
//! The copy changes nothing, so wherever a test fails the loop just goes on. As after any plan, the
//! scalar loop then runs one more whole iteration, which leaves the temporaries as the guest would have.

mod copier;
mod joins;
mod liveness;
mod path;
mod uniform;

use crate::ir::loops::{self, Loop};
use crate::ir::*;
use copier::Copier;
use ipujit_isa::Ty::I32;
use joins::Kinds;
use liveness::Liveness;
use rustc_hash::{FxHashMap, FxHashSet};

/// Larger nests get no copy.
const MAX_BLOCKS: usize = 96;
/// The copies in one function may look at this many instructions between them.
const FUEL: usize = 12_000;

/// Code that cannot be in a copy.
struct Unfit;

/// A loop that holds others, as it is in the function.
struct Source<'a> {
    body: &'a Loop,
    dominators: &'a Dominators,
    /// Its blocks' contents, since those of the copy are added meanwhile.
    blocks: FxHashMap<Block, BlockData>,
    back_edge: (Block, usize),
    /// What that passes for each parameter.
    carried: Vec<Value>,
}

impl Source<'_> {
    /// Whether a block is on a cycle within one outer iteration.
    fn may_repeat(&self, block: Block) -> bool {
        let (mut seen, mut work) = (FxHashSet::default(), vec![block]);
        while let Some(from) = work.pop() {
            let onward = self.blocks[&from].end.edges().iter().map(|edge| edge.to);
            let is_inside = |to| to != self.body.header && self.body.contains(to);
            work.extend(onward.filter(|&to| is_inside(to) && seen.insert(to)));
        }
        seen.contains(&block)
    }
}

/// A copy, which nothing jumps to yet.
pub struct Nest {
    header: Block,
    back_edge: (Block, usize),
    entry: Block,
    /// The blocks that jump to the header, when the steps have run and when they have not.
    ends: [Block; 2],
}

pub fn copy_all(function: &mut Function, dominators: &Dominators, all: &[Loop]) -> Vec<Nest> {
    // A loop that has an if-converted copy is better off with that, and so are those within it.
    let way_out = |&top: &Block| function.blocks[top].end.edges().first().map(|edge| edge.to);
    let converted: Vec<_> = function.copies.iter().filter_map(way_out).collect();
    let is_converted = |body: &Loop| {
        all.iter().any(|outer| converted.contains(&outer.header) && outer.contains(body.header))
    };
    let (mut nests, mut fuel) = (Vec::new(), FUEL);
    // Inner nests come first, in case the fuel runs out.
    for body in
        all.iter().rev().filter(|body| !body.is_innermost && body.blocks.len() <= MAX_BLOCKS)
    {
        if fuel > 0
            && !is_converted(body)
            && let Some(source) = Source::of(function, dominators, body)
        {
            nests.extend(copy(function, &source, &mut fuel));
        }
    }
    nests
}

/// Copies the body again and again, for as long as that shows some parameter to vary more than was thought.
fn copy(function: &mut Function, source: &Source, fuel: &mut usize) -> Option<Nest> {
    let liveness = Liveness::of(&function.values, source);
    let mut kinds = Kinds::of_counters(&function.values, source);
    let size: usize =
        source.blocks.values().map(|data| 1 + data.params.len() + data.insts.len()).sum();
    loop {
        *fuel = fuel.saturating_sub(size);
        let nest = Copier::new(function, source, &liveness, &mut kinds).run();
        if !kinds.take_changed() {
            return nest.ok();
        }
        if *fuel == 0 {
            return None;
        }
    }
}

impl<'a> Source<'a> {
    fn of(function: &Function, dominators: &'a Dominators, body: &'a Loop) -> Option<Self> {
        let mut back_edges = loops::back_edges(dominators, body.header);
        let (Some(back_edge), None) = (back_edges.next(), back_edges.next()) else { return None };
        let contents = |&block: &Block| {
            let mut data = function.blocks[block].clone();
            if function.copies.contains(&block) {
                data.end = Terminator::Jump(data.end.edges()[0].clone());
            }
            (block, data)
        };
        let carried = function.blocks[back_edge.0].end.edges()[back_edge.1].args.clone();
        Some(Source {
            body,
            dominators,
            blocks: body.blocks.iter().map(contents).collect(),
            back_edge,
            carried,
        })
    }

    fn header(&self) -> &BlockData {
        &self.blocks[&self.body.header]
    }
}

/// Gives each loop a parameter that says whether its copy is yet to be tried, and tries it on the back edge.
pub fn install_all(function: &mut Function, nests: Vec<Nest>) {
    if nests.is_empty() {
        return;
    }
    let dominators = Dominators::of(function);
    let [no, yes] = [0, 1].map(|bits| function.values.constant(I32, bits));
    for Nest { header, back_edge, entry, ends } in nests {
        let is_untried =
            *function.blocks[header].params.push_mut(function.values.add(I32, Def::Param));
        let mut pass = |(from, edge): (Block, usize), flag| {
            function.blocks[from].end.edges_mut()[edge].args.push(flag)
        };
        for &way_in in &dominators.predecessors[header] {
            pass(way_in, if way_in == back_edge { no } else { yes });
        }
        // A nest takes only so many lanes at once.
        pass((ends[0], 0), yes);
        pass((ends[1], 0), no);

        let (latch, edge) = back_edge;
        let (address, scalar) =
            (function.blocks[header].address, function.blocks[latch].end.edges()[edge].clone());
        let choice = Terminator::Branch(is_untried, [Edge { to: entry, args: Vec::new() }, scalar]);
        let to = function.add_block(address, choice);
        function.blocks[latch].end.edges_mut()[edge] = Edge { to, args: Vec::new() };
        function.remarks.push(Remark { address, obstacle: None });
    }
}
