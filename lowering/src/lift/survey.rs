//! What must be known about the code before any of it is lifted.

use super::MAX_BUNDLES;
use super::pointers::{Targets, successors};
use ipujit_isa::{Flow, Opcode, Operand, Placed, Program, SlotSet};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// A loop is copied for each outcome of at most this many of its branches.
const MAX_SWITCHES: usize = 3;
/// And only if it has at most this many bundles.
const MAX_SWITCHED_LOOP: usize = 160;

/// Code that is too much for one function is cut into pages of this many bytes. Cuts at fixed
/// addresses are the same on every lap of a loop, so each piece is compiled once.
const PAGE: u32 = 1024;

/// The shape of the code that is reachable from one address.
#[derive(Default)]
pub struct Survey {
    /// The addresses at which a block must end, because another path joins there.
    pub joins: FxHashSet<u32>,
    /// The targets of backward jumps. Every loop holds one.
    pub backward: FxHashSet<u32>,
    /// Where branches through registers are likely to go.
    pub targets: Targets,
    /// The first bundle of each `rpt` body.
    pub repeats: Vec<u32>,
    /// The branches that go the same way in every iteration of their loop, each with that loop.
    pub switches: FxHashMap<u32, RangeInclusive<u32>>,
    /// If the entry is inside a loop, the rest of the innermost such loop. That is lifted once more,
    /// so that the loop is entered at its own header and the entry heads no loop but its own.
    pub first_lap: Option<RangeInclusive<u32>>,
    /// Whether the entry is anywhere in a loop.
    pub starts_in_a_loop: bool,
    /// The one page that the function may cover, if there is too much code to cover all.
    page: Option<u32>,
}

impl Survey {
    pub fn of(program: &Program, entry: u32, targets: Targets) -> Survey {
        let whole = Survey::within(program, entry, Survey { targets, ..Survey::default() });
        whole.unwrap_or_else(|| Survey::of_page(program, entry))
    }

    /// The part that is in the entry's page.
    pub fn of_page(program: &Program, entry: u32) -> Survey {
        let page = Survey { page: Some(entry / PAGE), ..Survey::default() };
        Survey::within(program, entry, page).expect("a page has few bundles")
    }

    /// Whether the function may cover an address.
    pub fn covers(&self, address: u32) -> bool {
        self.page.is_none_or(|page| address / PAGE == page)
    }

    /// Fills in a survey that has only its page and its targets.
    fn within(program: &Program, entry: u32, mut survey: Survey) -> Option<Survey> {
        let (mut seen, mut loops, mut bodies) = (FxHashSet::default(), Vec::new(), Vec::new());
        let mut work = vec![entry];
        while let Some(address) = work.pop() {
            let Some(placed) =
                program.fetch(address).filter(|_| survey.covers(address) && seen.insert(address))
            else {
                continue;
            };
            if seen.len() > MAX_BUNDLES {
                return None;
            }
            let flow = placed.bundle.effects(address).flow;
            let (target, next) = successors(placed, flow);
            if let Some(first) =
                target.filter(|&to| to <= address && !matches!(flow, Flow::Call(_)))
            {
                survey.backward.insert(first);
                if flow == Flow::Next { &mut bodies } else { &mut loops }.push(first..=address);
            }
            let guessed = survey.targets.of(address);
            survey.backward.extend(guessed.iter().filter(|&&to| to <= address));
            survey.starts_in_a_loop |= guessed.iter().any(|&to| (to..=address).contains(&entry));
            survey.joins.extend(target.iter().chain(guessed));
            work.extend(target.iter().chain(guessed).chain(&next));
        }
        survey.starts_in_a_loop |= loops.iter().chain(&bodies).any(|it| it.contains(&entry));
        let ends = loops.iter().filter(|it| *it.start() < entry).map(|it| *it.end());
        survey.first_lap = ends.filter(|&end| entry <= end).min().map(|end| entry..=end);
        survey.repeats = bodies.iter().map(|body| *body.start()).collect();
        // A jump into a `rpt` body gets its own copy of the rest, so that the loop has one way in.
        for inside in bodies.into_iter().flat_map(|body| body.step_by(8).skip(1)) {
            survey.joins.remove(&inside);
        }
        loops.into_iter().for_each(|addresses| survey.find_switches(program, addresses));
        Some(survey)
    }

    fn find_switches(&mut self, program: &Program, addresses: RangeInclusive<u32>) {
        let code = program.code_from(*addresses.start());
        let within = |placed: &&Placed| addresses.contains(&placed.address);
        let body = &code[..code.iter().take(MAX_SWITCHED_LOOP + 1).take_while(within).count()];
        let (mut written, mut branches) = (SlotSet::default(), Vec::new());
        for placed in body {
            let effects = placed.bundle.effects(placed.address);
            written = written | effects.writes;
            let holds_loop =
                placed.address != *addresses.start() && self.backward.contains(&placed.address);
            if holds_loop || body.len() > MAX_SWITCHED_LOOP || matches!(effects.flow, Flow::Call(_))
            {
                return;
            }
            if let (Flow::Branch(target), Some(main)) = (effects.flow, placed.bundle.main())
                && let Some(Operand::Registers(tested, _)) = main.operands().next()
                && main.opcode() != Opcode::Rpt
                && (placed.next..=*addresses.end()).contains(&target)
            {
                branches.push((placed.address, tested));
            }
        }
        branches.retain(|&(_, tested)| !written.contains(tested));
        if branches.len() <= MAX_SWITCHES {
            // What is known of a switch ends with its loop, so a block must end there too.
            self.joins.extend(body.last().map(|last| last.next));
            self.switches.extend(branches.into_iter().map(|(at, _)| (at, addresses.clone())));
        }
    }
}
