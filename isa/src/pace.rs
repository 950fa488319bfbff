//! The places where workers rely on keeping pace with each other.
//!
//! An IPU's workers issue in turn and have no barrier, so cooperating code leans on their being
//! level. Running each worker to its end would break that. Three shapes of code show it.

use crate::{Effects, Flow, Opcode, Operand, Placed, Request, Slot, SlotSet};
use std::collections::HashSet;

/// A loop that is longer than this is not taken for a wait.
const LONGEST_WAIT: usize = 8;

/// The worker's number is followed for at most this many bundles.
const LONGEST_SEARCH: usize = 256;

/// What a bundle has to do with the other workers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pace {
    /// It can end a `rpt` that only fills memory, and that ends at this address. The others may go
    /// on to use what it filled, so they do their own share first.
    Fill(u32),
    /// It ends a loop that loads and changes nothing, and so waits for another worker's store.
    Wait,
    /// It sends worker 0, and no other, to this address. By custom that worker gathers the others'
    /// results, and has enough more to do that they are ready.
    Gather(u32),
}

impl Pace {
    /// What the tile is asked when control goes from the bundle to `target`.
    #[inline]
    pub fn request(self, target: u32) -> Option<Request> {
        match self {
            Pace::Fill(to) | Pace::Gather(to) => (target == to).then_some(Request::Yield),
            Pace::Wait => Some(Request::Lockstep),
        }
    }
}

fn effects(placed: &Placed) -> Effects {
    placed.bundle.effects(placed.address)
}

/// Marks the bundles of a program, which are in order of address.
pub(crate) fn mark(code: &mut [Placed]) {
    let call = |placed: &Placed| match placed
        .bundle
        .main()
        .filter(|main| main.opcode() == Opcode::Call)
        .map(|_| effects(placed).flow)?
    {
        Flow::Call(target) => Some((target, placed.next)),
        _ => None,
    };
    let mut calls: Vec<_> = code.iter().filter_map(call).collect();
    calls.sort_unstable();
    for last in 0..code.len() {
        let placed = code[last];
        if placed.bundle.main().is_some_and(|main| main.opcode() == Opcode::Get)
            && effects(&placed).reads.contains(Slot::WSR)
        {
            mark_gathering(code, &calls, placed);
        }
        if let Some(first) = placed.repeats_from {
            let rpt = last - ((placed.next - first) / 8) as usize;
            if is_fill(&code[rpt + 1..=last]) {
                code[rpt].pace = Some(Pace::Fill(placed.next));
                code[last].pace = code[rpt].pace;
            }
        } else if placed.straight == 0
            && let Flow::Branch(target) = effects(&placed).flow
        {
            let recent = &code[last.saturating_sub(LONGEST_WAIT - 1)..=last];
            let start = recent.iter().position(|bundle| bundle.address == target);
            if start.is_some_and(|start| is_wait(&recent[start..])) {
                code[last].pace = Some(Pace::Wait);
            }
        }
    }
}

/// Follows the worker's number from the `get` that reads it to the branches that test it for zero.
/// `calls` holds the target and return address of every call, in order.
fn mark_gathering(code: &mut [Placed], calls: &[(u32, u32)], get: Placed) {
    // A jump through a register is taken for the return of the function that holds the `get`.
    let earlier = &calls[..calls.partition_point(|call| call.0 <= get.address)];
    let callers =
        earlier.iter().rev().take_while(|call| Some(call.0) == earlier.last().map(|last| last.0));
    let Some(Operand::Registers(number, _)) =
        get.bundle.main().and_then(|main| main.operands().next())
    else {
        return;
    };
    let (mut work, mut seen) = (vec![get.next], HashSet::new());
    while let Some(address) = work.pop().filter(|_| seen.len() < LONGEST_SEARCH) {
        let found = code.binary_search_by_key(&address, |placed| placed.address);
        let Some(placed) =
            found.ok().filter(|_| seen.insert(address)).map(|index| &mut code[index])
        else {
            continue;
        };
        let (effects, opcode) = (effects(placed), placed.bundle.main().map(|main| main.opcode()));
        let first = placed.bundle.main().and_then(|main| main.operands().next());
        let is_on_number =
            first == Some(Operand::Registers(number, 1)) && effects.reads.contains(number);
        match (opcode, effects.flow) {
            (Some(Opcode::Brz), Flow::Branch(target)) if is_on_number => {
                placed.pace = Some(Pace::Gather(target))
            }
            (Some(Opcode::Brnz), _) if is_on_number => {
                placed.pace = Some(Pace::Gather(placed.next))
            }
            // The number is masked out of the status word.
            _ if effects.writes.contains(number)
                && !(is_on_number && opcode == Some(Opcode::And)) => {}
            (_, Flow::Next | Flow::Call(_)) => work.push(placed.next),
            (_, Flow::Jump(target)) => work.push(target),
            (_, Flow::Branch(target)) => work.extend([target, placed.next]),
            (_, Flow::Indirect) => {
                work.extend(callers.clone().take(LONGEST_SEARCH).map(|call| call.1))
            }
            (_, Flow::Exit) => {}
        }
    }
}

fn is_fill(body: &[Placed]) -> bool {
    body.iter().all(|placed| !placed.uses_aux && !effects(placed).loads)
        && body.iter().any(|placed| effects(placed).stores)
}

fn is_wait(body: &[Placed]) -> bool {
    let (mut carried_in, mut written) = (SlotSet::default(), SlotSet::default());
    for effects in body.iter().map(effects) {
        carried_in = carried_in | (effects.reads - written);
        written = written | effects.writes;
    }
    let falls_through = |two: &[Placed]| {
        two[0].bundle.main().is_none_or(|main| main.opcode().row().issue == crate::Issue::Main)
            && two[0].repeats_from.is_none()
            && two[0].next == two[1].address
    };
    body.windows(2).all(falls_through)
        && carried_in & written == SlotSet::default()
        && body.iter().map(effects).any(|it| it.loads || it.reads.contains(Slot::DBG_DATA))
        && !body.iter().any(|placed| effects(placed).stores)
}
