//! What the vectoriser made of the loops that a launch runs.

use crate::timing::{Launcher, Subject};
use ipujit_poplibs::{BUDGET, Case, Run};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

/// A line for the launch, and one for each innermost loop, the busiest first.
pub fn remarks(case: &Case, run: &Run) -> String {
    let mut counts = HashMap::<u32, u64>::new();
    let _ = run.before.clone().run_traced(BUDGET, |_, footprint| {
        *counts.entry(footprint.pc).or_default() += 1;
        ControlFlow::Continue(())
    });
    let mut launcher = Launcher::warm(run);
    let before = launcher.tile.activity();
    launcher.run();
    let after = launcher.tile.activity();
    let mut text = format!(
        "{}\n  {} bundles, {} native calls, {} vector rounds, {} fallbacks\n",
        case.entry(),
        run.tile.instructions(),
        after.native_calls - before.native_calls,
        after.vector_iterations - before.vector_iterations,
        after.fallbacks - before.fallbacks,
    );

    let module = run.tile.module();
    let all = case.succeed(module.compile(run.launch.entry, run.launch.kind)).loops;
    let ran = all.iter().filter_map(|remark| {
        Some((Reverse(*counts.get(&remark.address)?), remark.address, remark.obstacle))
    });
    for (Reverse(rounds), address, obstacle) in ran.collect::<BTreeSet<_>>() {
        let place = module.debug().locations(address).next().map(|place| {
            format!(" {}:{}", place.file.rsplit('/').next().unwrap_or(place.file), place.line)
        });
        let (place, fate) = (place.unwrap_or_default(), obstacle.unwrap_or("vectorised"));
        text += &format!("  {rounds:>7} rounds at {address:#x}{place}: {fate}\n");
    }
    text
}
