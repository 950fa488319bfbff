//! Following a pipeline from its first load, through any number of iterations, to its last store.

use super::linear::{Affine, Equations, Term};
use super::terms::Terms;
use super::tracer::{Notes, State, Tracer};
use ipujit_isa::{Flow, Machine, Placed, Program, Slot, SlotSet};
use std::mem::take;

/// The most bundles before the loop, in it, and after it.
const MAX_BUNDLES: usize = 128;
/// A pipeline must have filled within this many iterations.
const MAX_FILL: usize = 12;

/// The state after some bundles, and what they did.
#[derive(Clone)]
pub struct Stage {
    pub state: State,
    pub notes: Notes,
}

pub struct Trace {
    /// The address at which it starts.
    pub head: u32,
    /// The count of the loop.
    pub iterations: Term,
    /// The code before the loop, and then each iteration until the pipeline has filled.
    pub fill: Vec<Stage>,
    /// The state after any number of iterations from then on, and what the next one does.
    pub steady: Stage,
    /// The places at which it could end, in order, each with all the code since the loop.
    pub ends: Vec<(u32, Stage)>,
}

fn effects_of(placed: &Placed) -> ipujit_isa::Effects {
    placed.bundle.effects(placed.address)
}

fn uses_weights(placed: &Placed) -> bool {
    effects_of(placed).reads & SlotSet::WEIGHTS != SlotSet::default()
}

/// The bundle that goes on to an address, unless it branches or ends a loop.
fn before(program: &Program, address: u32) -> Option<&Placed> {
    let ending_there = |size| program.fetch(address - size).filter(|placed| placed.next == address);
    let placed = ending_there(8).or(ending_there(4))?;
    let goes_on = matches!(effects_of(placed).flow, Flow::Next | Flow::Branch(_));
    (goes_on && placed.repeats_from.is_none()).then_some(placed)
}

impl Trace {
    /// The pipeline around the `rpt` whose body starts at an address, if that uses the weights.
    pub fn around(tracer: &mut Tracer, program: &Program, first: u32) -> Option<Trace> {
        let repeat = before(program, first)?;
        let addresses = repeat.body()?;
        let body = program.code_from(first).get(..addresses.len() / 8)?;
        let repeats_there = |placed: &Placed| {
            placed.repeats_from == (placed.next == addresses.end).then_some(first)
        };
        if body.len() > MAX_BUNDLES
            || !body.iter().all(repeats_there)
            || !body.iter().any(uses_weights)
        {
            return None;
        }
        let head = prologue(tracer, program, repeat)?;
        let iterations = tracer.get(Slot::REPEAT_COUNT);
        tracer.terms.is_known(iterations).then_some(())?;
        let mut fill = vec![Stage { state: tracer.state.clone(), notes: take(&mut tracer.notes) }];
        fill.push(iteration(tracer, body, &fill[0].state)?);
        let steady = loop {
            let last = fill.len() - 1;
            let next = iteration(tracer, body, &fill[last].state).filter(|_| last < MAX_FILL)?;
            match steady_state(tracer, body, last as i32, [&fill[last].state, &next.state]) {
                Some(steady) => break steady,
                None => fill.push(next),
            }
        };
        tracer.state = steady.state.clone();
        let ends = epilogue(tracer, program, addresses.end);
        Some(Trace { head, iterations, fill, steady, ends })
    }

    /// The fewest iterations after which the state is the steady one.
    pub fn least_iterations(&self, terms: &mut Terms, equations: &Equations) -> usize {
        let (steady, most) = (&self.steady.state, self.fill.len() - 1);
        let is_steady = |&count: &usize| {
            let expected = steady.zip(steady, terms, &|sum, _| Some(sum.at(count as i32).into()));
            expected.is_some_and(|state| agree(terms, [&state, &self.fill[count].state], equations))
        };
        (0..most).find(is_steady).unwrap_or(most)
    }
}

fn agree(terms: &mut Terms, [a, b]: [&State; 2], equations: &Equations) -> bool {
    a.zip(b, terms, &|a, b| equations.equate(a, b).then(|| a.clone())).is_some()
}

/// Runs the code up to the loop, and gives the address that it starts at. That is the first load or
/// step after the last bundle that cannot be traced.
fn prologue(tracer: &mut Tracer, program: &Program, repeat: &Placed) -> Option<u32> {
    // The tracer would not count the iterations of another loop.
    let earlier =
        |placed: &&Placed| before(program, placed.address).filter(|it| it.body().is_none());
    let bundles = Vec::from_iter(std::iter::successors(Some(repeat), earlier).take(MAX_BUNDLES));
    let mut head = None;
    for placed in bundles.into_iter().rev() {
        if head.is_none() {
            let is_last = placed.address == repeat.address;
            if !(effects_of(placed).loads || uses_weights(placed) || is_last) {
                continue;
            }
            (tracer.state, tracer.notes) = (State::default(), Notes::default());
        }
        head = tracer.bundle(placed).map(|_| head.unwrap_or(placed.address));
    }
    head
}

fn iteration(tracer: &mut Tracer, body: &[Placed], before: &State) -> Option<Stage> {
    (tracer.state, tracer.notes) = (before.clone(), Notes::default());
    for placed in body {
        tracer.bundle(placed)?;
    }
    Some(Stage { state: take(&mut tracer.state), notes: take(&mut tracer.notes) })
}

/// Guesses that each iteration moves the sums in the state as far as the one after `count` did, and
/// proves that by induction.
fn steady_state(
    tracer: &mut Tracer,
    body: &[Placed],
    count: i32,
    [now, next]: [&State; 2],
) -> Option<Stage> {
    let state = now.zip(next, &mut tracer.terms, &|now, next| {
        let step = next.first.plus(-1, &now.first);
        Some(Affine { first: now.first.plus(-count, &step), step })
    })?;
    let Stage { state: after, notes } = iteration(tracer, body, &state)?;
    let expected = state.zip(&state, &mut tracer.terms, &|sum, _| Some(sum.later(1)))?;
    agree(&mut tracer.terms, [&after, &expected], &Equations::default())
        .then_some(Stage { state, notes })
}

/// Runs the code after the loop for as long as it is straight. It could end at once, or after any
/// store.
fn epilogue(tracer: &mut Tracer, program: &Program, mut address: u32) -> Vec<(u32, Stage)> {
    let zero = tracer.word(0);
    tracer.state.slots.insert(Slot::REPEAT_COUNT, zero);
    tracer.notes = Notes::default();
    let stage =
        |tracer: &Tracer| Stage { state: tracer.state.clone(), notes: tracer.notes.clone() };
    let mut ends = vec![(address, stage(tracer))];
    for _ in 0..MAX_BUNDLES {
        let Some(placed) = program.fetch(address) else { break };
        let effects = effects_of(placed);
        let is_straight =
            matches!(effects.flow, Flow::Next | Flow::Jump(_)) && placed.repeats_from.is_none();
        let Some(next) = is_straight.then(|| tracer.bundle(placed)).flatten() else { break };
        ends.extend(effects.stores.then(|| (next, stage(tracer))));
        address = next;
    }
    ends
}
