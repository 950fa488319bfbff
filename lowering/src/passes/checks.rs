//! Makes checks few, and their exits fewer.
//!
//! Until something is stored, a later test may as well take an earlier test's exit: the interpreter
//! then runs a few bundles again, and meets the same fault. For the same reason a test may move
//! back before the stores, if its operand is known by then. Tests that share an exit and a base
//! become one, and a test goes if one that dominates it is as strict.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// A check is compared with this many of the latest on its base, which keeps the pass linear.
const LOOK_BACK: usize = 64;

pub fn run(function: &mut Function) {
    let dominators = Dominators::of(function);
    let mut passed = FxHashMap::<Value, Vec<(Block, Window)>>::default();
    let mut defined_in_run = SecondaryMap::<Value, usize>::new();
    let mut run = Run::default();
    for &block in &dominators.order {
        let mut done = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let (Inst::Check(tested, _, exit) | Inst::Guard(tested, exit)) = inst else {
                let changes_state = !matches!(inst, Inst::Define(_));
                if !changes_state && run.after_store.is_empty() {
                    run.before_store.push(inst);
                    continue;
                }
                if let Inst::Define(value) = inst {
                    defined_in_run[value] = run.number + 1;
                }
                run.after_store.push(inst);
                continue;
            };
            if let Inst::Check(_, window, _) = inst {
                let earlier = passed.entry(tested).or_default();
                let implies = |&(home, known): &(Block, Window)| {
                    window.covers(known) && dominators.dominates(home, block)
                };
                if earlier.iter().rev().take(LOOK_BACK).any(implies) {
                    continue;
                }
                let window = run.narrowed(tested, window).unwrap_or(window);
                earlier.push((block, window));
                if run.narrow(tested, window) {
                    continue;
                }
            }
            let can_move_back = run.exit.is_some() && defined_in_run[tested] != run.number + 1;
            if !run.after_store.is_empty() && !can_move_back {
                run.finish(&mut done);
            }
            let shared = *run.exit.get_or_insert(exit);
            if let Inst::Check(..) = inst {
                run.first_checks.entry(tested).or_insert(run.before_store.len());
            }
            run.before_store.push(match inst {
                Inst::Check(_, window, _) => Inst::Check(tested, window, shared),
                _ => Inst::Guard(tested, shared),
            });
        }
        run.finish(&mut done);
        function.blocks[block].insts = done;
    }
}

/// A run of instructions whose tests all take one exit.
#[derive(Default)]
struct Run {
    number: usize,
    exit: Option<Exit>,
    before_store: Vec<Inst>,
    after_store: Vec<Inst>,
    /// For each base, the place of its first check in `before_store`.
    first_checks: FxHashMap<Value, usize>,
}

impl Run {
    fn check_of(&mut self, base: Value) -> Option<&mut Window> {
        match &mut self.before_store[*self.first_checks.get(&base)?] {
            Inst::Check(_, window, _) => Some(window),
            _ => None,
        }
    }

    /// What is left of a window within that of the run's check on the same base.
    fn narrowed(&mut self, base: Value, window: Window) -> Option<Window> {
        self.check_of(base)?.intersection(window)
    }

    /// Makes the run's check on this base test for the window, if that is only stricter.
    fn narrow(&mut self, base: Value, window: Window) -> bool {
        self.check_of(base)
            .filter(|known| known.covers(window))
            .map(|known| *known = window)
            .is_some()
    }

    fn finish(&mut self, done: &mut Vec<Inst>) {
        done.append(&mut self.before_store);
        done.append(&mut self.after_store);
        *self = Run { number: self.number + 1, ..Run::default() };
    }
}
