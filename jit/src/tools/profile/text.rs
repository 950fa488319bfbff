//! A profile for the terminal.

use super::{Bar, LineProfile, Profile, Row, share};
use std::fmt;

const BAR_WIDTH: f64 = 30.0;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ipujit_host::in_default_float_mode(|| self.write(f))
    }
}

impl Profile {
    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.entry, self.summary())?;
        for (name, rows) in self.files() {
            write!(f, "\n\n{:>10} {:>10} {:>6}   {name}", "count", "cycles", "")?;
            self.write_rows(f, &rows)?;
        }
        write_bars(f, "Worker balance, in cycles", &self.balance())?;
        write_bars(f, "Bundle use by the workers", &self.bundle_use())?;
        if !self.loops.is_empty() {
            write!(f, "\n\nLoops")?;
            for (place, iterations, verdict) in self.loop_table() {
                write!(f, "\n  {place:<20} {iterations:>9} iterations  {verdict}")?;
            }
            write!(f, "\n  {}", self.vector_summary())?;
        }
        Ok(())
    }

    /// The lines that ran, and those next to them.
    fn write_rows(&self, f: &mut fmt::Formatter<'_>, rows: &[Row]) -> fmt::Result {
        let mut last_shown = None;
        for (index, row) in rows.iter().enumerate() {
            let around = &rows[index.saturating_sub(1)..rows.len().min(index + 2)];
            if around.iter().all(|row| row.counts.is_none()) {
                continue;
            }
            if last_shown.replace(index).is_some_and(|last| last + 1 < index) {
                write!(f, "\n{:>34}", "...")?;
            }
            let counts = row.counts.map(|&LineProfile { count, cycles, is_call, .. }| {
                let percent = 100.0 * share(cycles, self.outputs.cycles);
                format!(
                    "{count:>10} {cycles:>10} {percent:>5.1}%{}",
                    if is_call { "*" } else { "" }
                )
            });
            let line = format!("{:<29}{:>5}  {}", counts.unwrap_or_default(), row.number, row.text);
            write!(f, "\n{}", line.trim_end())?;
        }
        if rows.iter().any(|row| row.counts.is_some_and(|line| line.is_call)) {
            write!(f, "\n{:>29} all that the line expands or compiles to", "*")?;
        }
        Ok(())
    }
}

fn write_bars(f: &mut fmt::Formatter<'_>, title: &str, bars: &[Bar]) -> fmt::Result {
    write!(f, "\n\n{title}")?;
    bars.iter().try_for_each(|Bar { label, value, share }| {
        let bar = "#".repeat((share * BAR_WIDTH).round() as usize);
        let line = format!("  {label:<12} {value:>10} {:>5.1}%  {bar}", 100.0 * share);
        write!(f, "\n{}", line.trim_end())
    })
}
