//! The table, its summary and its chart.

use crate::job::Job;
use crate::timing::{Launcher, best};
use ipujit::machine::Engine::Interpreter;
use std::fmt;

const IPU_GHZ: f64 = 1.33;

pub const HEADER: &str = "| Kernel | Elements | JIT, µs | Over the interpreter | Over plain Rust \
    | Over a tile | Small: JIT, ns | Small: over the interpreter |\n|---|--:|--:|--:|--:|--:|--:|--:|";
pub const IGNORED: &str = "ignored: it needs POPLIBS_DIR";

/// The measurements of one kernel.
pub struct Row {
    name: &'static str,
    elements: usize,
    jit_ns: f64,
    /// How many times as fast the JIT is as the interpreter, plain Rust and a tile.
    gains: [f64; 3],
    small_jit_ns: f64,
    small_gain: f64,
}

impl Row {
    pub fn measure(name: &'static str, small: &Job, large: &mut Job) -> Row {
        let engines = |job: &Job| (Launcher::warm(&job.run), Launcher::new(&job.run, Interpreter));
        let (mut jit, mut interpreter) = engines(small);
        let [small_jit_ns, small_interpreter_ns] = best([&mut jit, &mut interpreter]);
        let (mut jit, mut interpreter) = engines(large);
        let [jit_ns, interpreter_ns, native_ns] =
            best([&mut jit, &mut interpreter, &mut *large.native]);
        let tile_ns = large.run.tile.cycles() as f64 / IPU_GHZ;
        Row {
            name,
            elements: large.elements,
            jit_ns,
            gains: [interpreter_ns, native_ns, tile_ns].map(|other| other / jit_ns),
            small_jit_ns,
            small_gain: small_interpreter_ns / small_jit_ns,
        }
    }
}

/// Three significant figures, or all of the whole part.
fn figure(number: f64) -> String {
    format!("{number:.*}", (2.0 - number.log10().floor()).clamp(0.0, 3.0) as usize)
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [interpreter, native, tile] = self.gains;
        write!(f, "| {} | {} |", self.name, self.elements)?;
        [self.jit_ns / 1e3, interpreter, native, tile, self.small_jit_ns, self.small_gain]
            .into_iter()
            .try_for_each(|number| write!(f, " {} |", figure(number)))
    }
}

pub fn ignored(name: &str) -> String {
    format!("| {name} | {IGNORED} |{}", " |".repeat(6))
}

/// The geometric means and the worst rows. It is empty if nothing ran.
pub fn summary(title: &str, rows: &[Row]) -> String {
    let worst = |gain: fn(&Row) -> f64| {
        let row = rows.iter().min_by(|a, b| gain(a).total_cmp(&gain(b)))?;
        Some(format!("{}x ({})", figure(gain(row)), row.name))
    };
    let Some((large, small)) = worst(|row| row.gains[0]).zip(worst(|row| row.small_gain)) else {
        return String::new();
    };
    let [interpreter, native, tile] = [0, 1, 2].map(|rival| {
        let logs = rows.iter().map(|row| row.gains[rival].ln());
        figure((logs.sum::<f64>() / rows.len() as f64).exp())
    });
    format!(
        "{title} ({} timed):\n\
         - Geometric means: {interpreter}x the interpreter, {native}x plain Rust, {tile}x a tile\n\
         - Worst over the interpreter: {large} when large, and {small} when small\n",
        rows.len()
    )
}

pub fn chart(rows: &[Row]) -> String {
    let rows: Vec<_> = rows.iter().map(|row| (row.name, row.gains)).collect();
    ipujit_benches::chart::speed_ups(["the interpreter", "plain Rust", "an IPU tile"], &rows)
}
