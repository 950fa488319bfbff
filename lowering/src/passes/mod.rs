//! The optimiser: one pass to a file.

mod arithmetic;
mod checks;
mod choose;
mod clock;
mod dead_code;
mod dead_sets;
mod deadlines;
mod if_convert;
mod invariants;
mod known_sets;
mod selects;
mod simplify;
mod vectorise;

use crate::ir::Function;

/// A transformation that keeps a function's meaning.
pub struct Pass {
    /// What file tests call it.
    pub name: &'static str,
    transform: fn(&mut Function),
}

/// The passes, in the order in which they run.
pub const PIPELINE: &[Pass] = &[
    Pass { name: "simplify", transform: simplify::run },
    Pass { name: "checks", transform: checks::run },
    Pass { name: "dead-code", transform: dead_code::run },
    Pass { name: "if-convert", transform: if_convert::run },
    Pass { name: "vectorise", transform: vectorise::run },
    Pass { name: "invariants", transform: invariants::run },
    Pass { name: "deadlines", transform: deadlines::run },
    Pass { name: "dead-sets", transform: dead_sets::run },
    Pass { name: "selects", transform: selects::run },
    Pass { name: "known-sets", transform: known_sets::run },
    Pass { name: "dead-code", transform: dead_code::run },
];

impl Pass {
    /// Transforms a function. In a debug build, the result is verified.
    pub fn run(&self, function: &mut Function) {
        (self.transform)(function);
        if cfg!(debug_assertions)
            && let Err(error) = function.verify()
        {
            panic!("the pass `{}` broke the function:\n{error}", self.name);
        }
    }
}

/// Runs every pass.
pub fn optimise(function: &mut Function) {
    for pass in PIPELINE {
        pass.run(function);
    }
}
