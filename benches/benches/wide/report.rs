//! The table, its summary and its chart.

use crate::job::Job;
use crate::timing::{Launcher, best};
use ipujit::machine::Engine::Interpreter;
use std::fmt;

const IPU_GHZ: f64 = 1.33;

pub const HEADER: &str = "| Kernel | Elements | JIT, µs | Over the interpreter | Over native \
    | Over a tile | Small: JIT, ns | Small: over the interpreter |\n|---|--:|--:|--:|--:|--:|--:|--:|";
pub const IGNORED: &str = "ignored: it needs POPLIBS_DIR";

/// The measurements of one kernel. Each gain is how many times as fast the JIT is.
pub struct Row {
    name: &'static str,
    elements: usize,
    jit_ns: f64,
    over_native: f64,
    over_tile: f64,
    /// The rest are left out of a quick run.
    over_interpreter: Option<f64>,
    small_jit_ns: Option<f64>,
    small_over_interpreter: Option<f64>,
}

impl Row {
    /// With no small job it is quick, and leaves out the interpreter too.
    pub fn measure(name: &'static str, large: &mut Job, small: Option<&Job>) -> Row {
        let interpreter = |job: &Job| Launcher::new(&job.run, Interpreter);
        let mut jit = Launcher::warm(&large.run);
        let [jit_ns, native_ns] = best([&mut jit, &mut *large.native]);
        let interpreter_ns = small.map(|_| best([&mut interpreter(large)])[0]);
        let small = small.map(|job| best([&mut Launcher::warm(&job.run), &mut interpreter(job)]));
        Row {
            name,
            elements: large.elements,
            jit_ns,
            over_native: native_ns / jit_ns,
            over_tile: large.run.tile.cycles() as f64 / IPU_GHZ / jit_ns,
            over_interpreter: interpreter_ns.map(|ns| ns / jit_ns),
            small_jit_ns: small.map(|[jit, _]| jit),
            small_over_interpreter: small.map(|[jit, interpreter]| interpreter / jit),
        }
    }
}

/// Three significant figures, or all of the whole part.
fn figure(number: f64) -> String {
    format!("{number:.*}", (2.0 - number.log10().floor()).clamp(0.0, 3.0) as usize)
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "| {} | {} |", self.name, self.elements)?;
        let large = [
            Some(self.jit_ns / 1e3),
            self.over_interpreter,
            Some(self.over_native),
            Some(self.over_tile),
        ];
        for number in large.into_iter().chain([self.small_jit_ns, self.small_over_interpreter]) {
            write!(f, " {} |", number.map(figure).unwrap_or_default())?;
        }
        Ok(())
    }
}

pub fn ignored(name: &str) -> String {
    format!("| {name} | {IGNORED} |{}", " |".repeat(6))
}

/// The geometric mean and the worst row over each rival that was timed.
pub fn summary(title: &str, rows: &[Row]) -> String {
    let line = |rival: &str, gain: fn(&Row) -> Option<f64>| {
        let gains: Vec<_> = rows.iter().filter_map(|row| Some((gain(row)?, row.name))).collect();
        let (least, name) = gains.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mean =
            (gains.iter().map(|(gain, _)| gain.ln()).sum::<f64>() / gains.len() as f64).exp();
        let wins = gains.iter().filter(|(gain, _)| *gain >= 1.0).count();
        let (mean, least) = (figure(mean), figure(*least));
        Some(format!(
            "- Over {rival}: geometric mean {mean}x, worst {least}x ({name}), faster on {wins}\n"
        ))
    };
    let lines = [
        line("native", |row| Some(row.over_native)),
        line("a tile", |row| Some(row.over_tile)),
        line("the interpreter", |row| row.over_interpreter),
        line("the interpreter, when small", |row| row.small_over_interpreter),
    ];
    format!("{title} ({} timed):\n{}", rows.len(), String::from_iter(lines.into_iter().flatten()))
}

/// The best over native comes first.
pub fn chart(rows: &[Row]) -> String {
    let mut rows: Vec<_> =
        rows.iter().map(|row| (row.name, [row.over_native, row.over_tile])).collect();
    rows.sort_by(|a, b| b.1[0].total_cmp(&a.1[0]));
    ipujit_benches::chart::speed_ups(
        ["Times as fast as a native loop", "Times as fast as an IPU tile"],
        &rows,
    )
}
