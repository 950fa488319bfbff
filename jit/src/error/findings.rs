//! What the sanitizer reports.

use crate::error::Diagnostic;
use std::fmt;

/// The most findings that are printed in full.
const MAX_SHOWN: usize = 20;

/// A way in which a codelet can pass by luck.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[non_exhaustive]
pub enum Check {
    /// An output, a branch or an address depends on something that nothing has written.
    Uninitialised,
    /// Part of an output is never written.
    Unwritten,
    /// A store changes memory outside the outputs and the context's own stack and scratch.
    StrayStore,
    /// Two contexts write different data to one word, or a result depends on a word that one reads
    /// and another writes, with no `sync` between.
    Race,
    /// One instruction makes two accesses to one memory bank, if the buffers lie as close together
    /// as the class allows.
    BankClash,
    /// A store lands below the context's stack.
    StackOverflow,
    /// An output holds a NaN that the codelet's arithmetic made.
    Nan,
    /// A function returns with a register changed that the calling convention has it preserve.
    Clobbered,
}

/// One mistake in a codelet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub check: Check,
    /// Its first occurrence, at its source line.
    pub diagnostic: Diagnostic,
    /// How often it occurred.
    pub count: u64,
}

/// All that was found in one run. It displays as a report for each.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Findings {
    /// In the order in which they were found. There is at least one.
    pub list: Vec<Finding>,
    /// Why the vertex stopped, if that was before its end.
    pub stopped: Option<Diagnostic>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)?;
        if self.count > 1 {
            write!(f, "\nnote: this is the first of {} times", self.count)?;
        }
        Ok(())
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut reports: Vec<_> =
            self.list.iter().take(MAX_SHOWN).map(Finding::to_string).collect();
        if self.list.len() > MAX_SHOWN {
            reports.push(format!("note: there are {} more findings", self.list.len() - MAX_SHOWN));
        }
        reports.extend(self.stopped.iter().map(Diagnostic::to_string));
        f.write_str(&reports.join("\n\n"))
    }
}
