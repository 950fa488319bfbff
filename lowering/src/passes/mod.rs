//! The optimiser: one pass to a file.

mod checks;
mod choose;
mod clock;
mod dead_code;
mod dead_sets;
mod fixed_checks;
mod retreat;
mod selects;
mod simplify;
mod straighten;
mod vectorise;

use crate::ir::Function;

/// A transformation that keeps a function's meaning.
pub type Pass = fn(&mut Function);

/// The passes by name, in the order in which they run.
pub const PIPELINE: &[(&str, Pass)] = &[
    ("simplify", simplify::run),
    ("checks", checks::run),
    ("dead-code", dead_code::run),
    ("straighten", straighten::run),
    ("vectorise", vectorise::run),
    ("retreat", retreat::run),
    ("fixed-checks", fixed_checks::run),
    ("dead-sets", dead_sets::run),
    ("selects", selects::run),
    ("dead-code", dead_code::run),
];

/// Runs every pass. In a debug build, the result of each is verified.
pub fn optimise(function: &mut Function) {
    for (name, pass) in PIPELINE {
        pass(function);
        if cfg!(debug_assertions)
            && let Err(error) = function.verify()
        {
            panic!("the pass `{name}` broke the function:\n{error}");
        }
    }
}
