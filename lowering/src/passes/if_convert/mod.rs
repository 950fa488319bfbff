//! Gives a loop a copy whose iteration is one straight block, for the vectoriser to take.
//!
//! An iteration may hold short inner loops, branches on its data, and values that live in memory.
//! The copy is found by running one iteration on symbols: inner loops unroll, both arms of a branch
//! run and meet in selects, and memory at fixed addresses is kept in parameters.
//!
//! ```text
//! entry: load what is fixed --------------------+
//! top:   is every assumption true? ---- no -----+--> the loop
//!        loads, operations, stores, sets --> top
//! ```
//!
//! Whatever that run cannot know, it assumes: that the loop goes on, that no access faults, that
//! the budget lasts, that accesses through different bases are apart. The copy tests all of this
//! before it changes anything. So it either does a whole iteration just as the loop would, or does
//! nothing and leaves the rest to the loop, which still has every exit. No value of the copy is
//! seen from outside, but for the arguments that it gives to the loop's header.
//!
//! A copy is kept only if it vectorises, so other loops run no slower. As scalar code it is slower
//! than the loop, so it is also left as soon as its plan is declined.

mod cells;

mod emit;
mod iteration;
mod region;
mod terms;
mod tracer;

use super::vectorise;
use crate::ir::loops;
use crate::ir::*;
use cranelift_entity::PrimaryMap;
use emit::Copied;
use ipujit_isa::Slot;
use ipujit_isa::Ty::I32;
use ipujit_isa::op::Op;
use iteration::Iteration;
use region::Region;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

type Blocks = PrimaryMap<Block, BlockData>;
type Exits = PrimaryMap<Exit, Vec<(Slot, Value)>>;

/// The copies in one function may look at this many instructions between them.
const FUEL: usize = 20_000;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let (mut copies, mut fuel) = (Vec::new(), FUEL);
    // Inner loops come first, in case the fuel runs out.
    for body in loops::find(&dominators).iter().rev() {
        let header = body.header;
        let Some(region) = Region::of(function, &dominators, body) else { continue };
        let may_gain = !region.is_one_path(function)
            || region.reloads(function) && !vectorise::accepts(function, &dominators, body);
        let Function { values, blocks, exits, .. } = function;
        if may_gain
            && let Some(iteration) = Iteration::trace(values, blocks, exits, &region, &mut fuel)
        {
            copies.push((header, emit::copy(iteration, header, blocks, exits)));
        }
    }
    if copies.is_empty() {
        return;
    }
    let redirect = |function: &mut Function, header: Block, to: Block| {
        for &(from, edge) in &dominators.predecessors[header] {
            if !dominators.dominates(header, from) {
                function.blocks[from].end.edges_mut()[edge].to = to;
            }
        }
    };
    copies.iter().for_each(|(header, copy)| redirect(function, *header, copy.entry));
    let with_copies = Dominators::of(function);
    let loops: FxHashMap<_, _> =
        loops::find(&with_copies).into_iter().map(|body| (body.header, body)).collect();
    let (kept, dropped): (Vec<_>, Vec<_>) = copies.into_iter().partition(|(_, copy)| {
        loops.get(&copy.top).is_some_and(|body| vectorise::accepts(function, &with_copies, body))
    });
    dropped.into_iter().for_each(|(header, _)| redirect(function, header, header));
    for (header, copy) in kept {
        function.copies.push(copy.top);
        if copy.needs_word_start {
            add_retries(function, &with_copies, header, &copy);
        }
    }
}

/// Has the loop try its copy again after each of its first few iterations, which reach a word's
/// start.
fn add_retries(function: &mut Function, dominators: &Dominators, header: Block, copy: &Copied) {
    const RETRIES: u64 = 3;
    let Function { values, blocks, .. } = function;
    let [zero, all, minus_one] = [0, RETRIES, u64::MAX].map(|bits| values.constant(I32, bits));
    let params: Vec<_> =
        blocks[header].params.iter().map(|&p| values.add(values.ty(p), Def::Param)).collect();
    let [at_entry, at_header] = [copy.entry, header]
        .map(|block| *blocks[block].params.push_mut(values.add(I32, Def::Param)));
    let fewer = values.add(I32, Def::Apply(Op::Add, smallvec![at_header, minus_one]));
    let edges = [(copy.entry, fewer), (header, zero)]
        .map(|(to, left)| Edge { to, args: [&params[..], &[left]].concat() });
    let (address, end) = (blocks[header].address, Terminator::Branch(at_header, edges));
    let latch = blocks.push(BlockData { address, params, insts: vec![Inst::Define(fewer)], end });

    for (block, left) in [(copy.entry, all), (header, at_entry)] {
        for &(from, edge) in &dominators.predecessors[block] {
            if !dominators.dominates(block, from) {
                blocks[from].end.edges_mut()[edge].args.push(left);
            }
        }
    }
    for (from, edge) in loops::back_edges(dominators, header) {
        blocks[from].end.edges_mut()[edge].to = latch;
    }
}
