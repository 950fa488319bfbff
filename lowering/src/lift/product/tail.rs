//! What a pipeline leaves in registers and accumulators, which scalar code works out.

use super::footprint::{Footprint, Reading};
use super::linear::{Affine, Term};
use super::rows::Rows;
use super::terms::Node;
use super::trace::Stage;
use super::tracer::Tracer;
use ipujit_isa::{Slot, Width};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The generator is stepped no further than this from a state that is at hand.
const MAX_STEPS: i32 = 256;

/// Some words that are read from memory.
pub struct Fetch {
    pub address: Affine,
    pub width: Width,
    /// Whether it must come before the product, which may overwrite it.
    pub is_early: bool,
    /// The term that it is, or one for each of its words.
    pub terms: Vec<Term>,
}

pub struct Tail {
    /// The slots that change.
    pub slots: Vec<(Slot, Term)>,
    /// The loads that those need, and the results that are read back and not computed again.
    pub fetches: Vec<Fetch>,
    /// The other terms that they need, in the order in which the guest computes them.
    pub terms: BTreeSet<Term>,
    /// Those of them that are a product of some of the rows' weights, which are finite.
    pub finite_steps: BTreeSet<Term>,
}

impl Tail {
    pub fn of(
        tracer: &mut Tracer,
        end: &Stage,
        rows: &Rows,
        footprint: &mut Footprint,
        least: i32,
    ) -> Option<Tail> {
        let mut slots = Vec::from_iter(end.state.slots.iter().map(|(&slot, &term)| (slot, term)));
        slots.retain(|&(slot, term)| term != tracer.terms.entry(slot));
        let mut stored = FxHashMap::default();
        for store in &end.notes.stores {
            stored.extend(tracer.words(store.value).into_iter().map(|word| (word, store)));
        }

        let mut work = Vec::from_iter(slots.iter().map(|&(_, term)| term));
        let (mut fetches, mut fetched) = (Vec::new(), BTreeSet::new());
        let (mut terms, mut finite_steps) = (BTreeSet::new(), BTreeSet::new());
        while let Some(term) = work.pop() {
            if fetched.contains(&term) || terms.contains(&term) {
                continue;
            }
            let fetch = match tracer.terms.node(term).clone() {
                _ if let Some(store) = stored.get(&term) => Fetch {
                    address: rows.equations.reduce_affine(&store.address),
                    width: store.width,
                    is_early: false,
                    terms: tracer.words(store.value),
                },
                Node::Load { address, width, stored } => {
                    let address = rows.equations.reduce_affine(&address);
                    let (is_early, reading) = classify(rows, &address, width, &stored, least);
                    footprint.read(&address, width.bytes() as i32, reading)?;
                    Fetch { address, width, is_early, terms: vec![term] }
                }
                node => {
                    match &node {
                        Node::Generator { steps, .. } => _ = nearest_state(rows, steps)?,
                        Node::Apply(_, _, args) if let [_, _, weight] = args[..] => {
                            let is_shared = |word| rows.shape.weights.contains(&word);
                            let is_same_type =
                                tracer.terms.ty(weight).bytes() == rows.shape.term_bytes();
                            if is_same_type && tracer.weight(weight).is_some_and(is_shared) {
                                finite_steps.insert(term);
                            }
                        }
                        _ => {}
                    }
                    work.extend(node.operands());
                    terms.insert(term);
                    continue;
                }
            };
            fetched.extend(fetch.terms.iter().copied());
            fetches.push(fetch);
        }
        Some(Tail { slots, fetches, terms, finite_steps })
    }
}

/// Whether a state of the generator follows from the one after the product, and not from the one at
/// the start, and by how many steps.
pub fn nearest_state(rows: &Rows, steps: &Affine) -> Option<(bool, i32)> {
    match [steps.as_constants()?, steps.plus(-1, &rows.last_draw()).as_constants()?] {
        [[steps @ 0..MAX_STEPS, 0], _] => Some((false, steps)),
        [_, [steps @ 0..MAX_STEPS, 0]] if rows.shape.results_per_draw.is_some() => {
            Some((true, steps))
        }
        _ => None,
    }
}

/// Whether a load must come before the product, and what it demands of the results.
///
/// Only one of the product's own partial sums comes before, since the product's entries in the log
/// of accesses stand for that. Any other is of bytes that the product leaves alone.
fn classify(
    rows: &Rows,
    address: &Affine,
    width: Width,
    stored: &Affine,
    least: i32,
) -> (bool, Reading) {
    let among_partials = || {
        let (stream, element) = rows.partials.as_ref().zip(rows.shape.partials)?;
        let place = stream.place_of(address).filter(|place| place.moves)?;
        let is_inside = (0..=rows.length(element) - width.bytes() as i32).contains(&place.offset);
        if !is_inside || place.row + stream.pace * least < 0 {
            return None;
        }
        let channels = rows.shape.channels as i32;
        let number = place.row * channels + place.offset / element.bytes() as i32;
        let [stored, step] = stored.as_constants()?;
        let is_before_its_store = stored <= number && step == stream.pace * channels;
        let reading = if is_before_its_store { Reading::Partials } else { Reading::Apart };
        Some((place.row < rows.count, reading))
    };
    among_partials().unwrap_or((false, Reading::Apart))
}
