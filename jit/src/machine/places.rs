//! Places in the code as a person knows them: where to put a breakpoint, and where a step has led.

use crate::error::Diagnostic;
use crate::memory_map::{BASE, INSTRUCTION};
use crate::{Error, Module, Result, Stop, Tile};
use std::collections::BTreeSet;
use std::path::Path;

impl Module {
    /// The addresses of a label, of `file:line`, or else of the entry that [`Module::entry`] finds.
    ///
    /// A line of a macro has an address for each use, and a `.L` label one for each source that has
    /// it. The file may be given by the end of its path.
    pub fn places(&self, name: &str) -> Result<Vec<u32>> {
        let labels = self.debug().local_labels().filter(|(label, _)| *label == name);
        let labels: Vec<u32> = labels.map(|(_, address)| address).collect();
        let line = name.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        match line {
            Some((file, line)) => self.line_starts(self.file_named(file)?, line),
            None if !labels.is_empty() => Ok(labels),
            None if name.starts_with(".L") && self.address(name).is_none() => {
                Err(Error::Entry(format!("there is no label `{name}`")))
            }
            None => Ok(vec![self.locate(name)?]),
        }
    }

    fn file_named(&self, name: &str) -> Result<&str> {
        let files = || self.debug().files().map(|(file, _)| file);
        let end = Path::new(name.strip_prefix("./").unwrap_or(name));
        let ends_so = files().filter(|file| !name.is_empty() && Path::new(file).ends_with(end));
        let found = Vec::from_iter(ends_so.collect::<BTreeSet<_>>());
        match (files().find(|file| *file == name), &found[..]) {
            (Some(file), _) | (None, &[file]) => Ok(file),
            (None, []) => Err(Error::Entry(format!("the program has no source `{name}`"))),
            (None, _) => Err(Error::Entry(format!("`{name}` could be {}", found.join(" or ")))),
        }
    }

    /// The first address of each run of bundles that come from a line, or from a macro that it calls.
    fn line_starts(&self, file: &str, line: u32) -> Result<Vec<u32>> {
        let (debug, code) = (self.debug(), BASE..self.program().segments().code_end);
        let addresses = code.step_by(INSTRUCTION as usize);
        let (mut starts, mut is_within, mut later) = (Vec::new(), false, None::<u32>);
        for address in addresses.filter(|&address| debug.location(address).is_some()) {
            let sources = debug.locations(address).chain(debug.callers(address));
            let lines = sources.filter(|at| at.file == file && at.line >= line);
            let nearest = lines.map(|at| at.line).min();
            if nearest == Some(line) && !is_within {
                starts.push(address);
            }
            is_within = nearest == Some(line);
            later = later.into_iter().chain(nearest).min();
        }
        if starts.is_empty() {
            let hint =
                later.map(|line| format!("; the next is on line {line}")).unwrap_or_default();
            return Err(Error::Entry(format!("there is no instruction at {file}:{line}{hint}")));
        }
        Ok(starts)
    }
}

impl Tile {
    /// As [`Tile::explain`], for the stop that [`Tile::step`] gave. If nothing happened, it is a note
    /// that shows the next bundle.
    pub fn explain_step(&self, stop: Stop) -> Option<Diagnostic> {
        if stop != Stop::Budget {
            return self.explain(stop);
        }
        let message = format!("after a step, {} runs this next", self.current()?);
        Some(self.module.debug().diagnostic_at(self.pc()?, message).into_note())
    }
}
