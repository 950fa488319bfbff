//! Where each statement came from: its file, its line, and the macros and includes on the way.

use crate::register::Run;
use ipujit_host::sync::OnceLock;
use rustc_hash::FxHashSet;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FileId(u32);

/// One reading of a line. A file that is included twice has two for each of its lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct LineId(u32);

/// One call of an assembler macro, or a line of source that was compiled to a bundle.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CallId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Origin {
    pub line: LineId,
    /// The innermost macro call that was being expanded.
    pub call: Option<CallId>,
}

impl From<LineId> for Origin {
    fn from(line: LineId) -> Origin {
        Origin { line, call: None }
    }
}

/// A line of source.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location<'a> {
    /// The name of the file.
    pub file: &'a str,
    /// The number of the line, from 1.
    pub line: u32,
    /// The line as it was written, without its line end.
    pub text: &'a str,
}

#[derive(Debug)]
struct File {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// Whether the text is the disassembly of the file.
    is_listing: bool,
}

impl File {
    fn line_starts(&self) -> &[usize] {
        let ends = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(ends()).collect())
    }
}

#[derive(Debug)]
struct Line {
    file: FileId,
    number: u32,
    included_by: Option<LineId>,
}

#[derive(Debug)]
pub struct Call {
    /// Of the macro, if it is one.
    pub name: Option<Arc<str>>,
    pub origin: Origin,
}

/// A use of a `#define` that stands for registers.
#[derive(Debug)]
pub struct Alias {
    pub line: LineId,
    pub name: Arc<str>,
    pub run: Run,
}

#[derive(Default, Debug)]
pub struct SourceMap {
    files: Vec<File>,
    lines: Vec<Line>,
    calls: Vec<Call>,
    /// In the order of their lines.
    aliases: Vec<Alias>,
    /// The name of every `#define`.
    defines: FxHashSet<Arc<str>>,
}

impl SourceMap {
    pub fn add_file(&mut self, name: String, text: String) -> FileId {
        self.files.push(File { name, text, line_starts: OnceLock::new(), is_listing: false });
        FileId(self.files.len() as u32 - 1)
    }

    /// Adds an object, whose text is to be its disassembly.
    pub fn add_listing(&mut self, name: String) -> FileId {
        let id = self.add_file(name, String::new());
        self.files[id.0 as usize].is_listing = true;
        id
    }

    pub fn set_text(&mut self, file: FileId, text: String) {
        let file = &mut self.files[file.0 as usize];
        (file.text, file.line_starts) = (text, OnceLock::new());
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].text
    }

    pub fn is_listing(&self, file: FileId) -> bool {
        self.files[file.0 as usize].is_listing
    }

    pub fn has_line(&self, file: FileId, number: u32) -> bool {
        (1..=self.files[file.0 as usize].line_starts().len()).contains(&(number as usize))
    }

    pub fn add_line(&mut self, file: FileId, number: u32, included_by: Option<LineId>) -> LineId {
        self.lines.push(Line { file, number, included_by });
        LineId(self.lines.len() as u32 - 1)
    }

    pub fn add_call(&mut self, name: Option<Arc<str>>, origin: Origin) -> CallId {
        self.calls.push(Call { name, origin });
        CallId(self.calls.len() as u32 - 1)
    }

    pub fn add_alias(&mut self, alias: Alias) {
        self.aliases.push(alias);
    }

    /// Records the name of a `#define`, and returns the one copy of it.
    pub fn add_define(&mut self, name: &str) -> Arc<str> {
        self.defines.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.defines.insert(name.clone());
            name
        })
    }

    pub fn defines(&self) -> impl Iterator<Item = &str> {
        self.defines.iter().map(|name| &**name)
    }

    /// The name and text of every file.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|file| (&*file.name, &*file.text))
    }

    pub fn name(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].name
    }

    pub fn file_of(&self, line: LineId) -> FileId {
        self.lines[line.0 as usize].file
    }

    pub fn location(&self, line: LineId) -> Location<'_> {
        let Line { file, number, .. } = self.lines[line.0 as usize];
        let file = &self.files[file.0 as usize];
        let rest = &file.text[file.line_starts()[number as usize - 1]..];
        Location { file: &file.name, line: number, text: rest.lines().next().unwrap_or_default() }
    }

    /// The macro calls that led to a statement, innermost first.
    pub fn calls(&self, origin: Origin) -> impl Iterator<Item = &Call> {
        let call = |origin: Origin| origin.call.map(|id| &self.calls[id.0 as usize]);
        std::iter::successors(call(origin), move |inner| call(inner.origin))
    }

    /// The `#include` lines that led to a line, innermost first.
    pub fn includes(&self, line: LineId) -> impl Iterator<Item = LineId> {
        let includer = |line: &LineId| self.lines[line.0 as usize].included_by;
        std::iter::successors(includer(&line), includer)
    }

    pub fn aliases(&self, line: LineId) -> impl Iterator<Item = &Alias> {
        let first = self.aliases.partition_point(|alias| alias.line < line);
        self.aliases[first..].iter().take_while(move |alias| alias.line == line)
    }
}
