//! Gives a loop a copy whose round is one straight block, for the vectoriser to take.
//!
//! A round may hold short inner loops, branches on its data, and values that live in memory. The
//! copy is found by running one round on symbols: inner loops unroll, both arms of a branch run and
//! meet in selects, and memory at fixed addresses is kept in parameters.
//!
//! ```text
//! entry: load what is fixed --------------------+
//! top:   is every assumption true? ---- no -----+--> the loop, for one round --> entry
//!        loads, operations, stores, sets --> top
//! ```
//!
//! Whatever that run cannot know, it assumes: that the loop goes on, that no access faults, that
//! the budget lasts, that accesses through different bases are apart. The copy tests all of this
//! before it changes anything. So it either does a whole round just as the loop would, or does
//! nothing and leaves that round to the loop, which still has every exit. No value of the copy is
//! seen from outside, but for the arguments that it gives to the loop's header.
//!
//! A copy is kept only if it vectorises, so other loops are no slower and no longer to compile.

mod cells;
mod choose;
mod emit;
mod region;
mod round;
mod terms;
mod tracer;

use super::vectorise;
use crate::ir::*;
use cranelift_entity::PrimaryMap;
use ipujit_isa::Slot;
use region::Region;
use round::Round;

type Blocks = PrimaryMap<Block, BlockData>;
type Exits = PrimaryMap<Exit, Vec<(Slot, Value)>>;

/// The copies in one function may look at this many instructions between them.
const FUEL: usize = 20_000;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let (mut copies, mut fuel) = (Vec::new(), FUEL);
    // Inner loops come first, in case the fuel runs out.
    for &header in dominators.order.iter().rev() {
        let Some(region) = Region::of(function, &dominators, header) else { continue };
        let may_gain = !region.is_one_path(function)
            || region.reloads(function) && !vectorise::accepts(function, &dominators, header);
        let Function { values, blocks, exits, .. } = function;
        if may_gain && let Some(round) = Round::trace(values, blocks, exits, &region, &mut fuel) {
            copies.push((header, emit::copy(round, header, blocks, exits)));
        }
    }
    if copies.is_empty() {
        return;
    }
    let redirect = |function: &mut Function, header: Block, to: Block| {
        for &(from, edge) in &dominators.predecessors[header] {
            function.blocks[from].end.edges_mut()[edge].to = to;
        }
    };
    copies.iter().for_each(|(header, copy)| redirect(function, *header, copy.entry));
    let with_copies = Dominators::of(function);
    for (header, copy) in copies {
        if !vectorise::accepts(function, &with_copies, copy.top) {
            redirect(function, header, header);
        }
    }
}
