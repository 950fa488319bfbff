//! Results, messages and the exit status.

use ipujit::array::Destination;
use ipujit::error::Diagnostic;
use ipujit::{Entry, Error};
use std::fmt::Display;
use std::io::{self, ErrorKind, StdoutLock, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Why a command did not succeed.
pub enum Failure {
    Library(Error),
    /// Bad input, in the command's own words.
    Input(String),
    /// Options that contradict each other.
    Usage(String),
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure::Library(error.into())
    }
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let (status, report) = match self {
            Failure::Library(error @ Error::Mismatch(_)) => (3, error.report()),
            Failure::Library(error @ Error::NoClass(_)) => (
                1,
                error.report()
                    + "; name the file that declares it with --vertex, or give --entry a function's prototype",
            ),
            Failure::Library(error @ Error::DoubtfulClass { .. }) => {
                (1, error.report() + "; name the C++ file that declares it with --vertex")
            }
            Failure::Library(error) => (1, error.report()),
            Failure::Input(why) => (1, format!("error: {why}")),
            Failure::Usage(why) => (2, format!("error: {why}")),
        };
        message(report);
        ExitCode::from(status)
    }
}

/// Standard output. Once its reader has gone, the command carries on in silence, so that its files
/// and its exit status are the same.
pub struct Output {
    stream: StdoutLock<'static>,
    pub has_reader: bool,
}

impl Output {
    pub fn new() -> Output {
        Output { stream: io::stdout().lock(), has_reader: true }
    }

    pub fn line(&mut self, text: impl Display) -> Outcome {
        match writeln!(self.stream, "{text}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::Input(format!("cannot write to standard output: {error}")))
            }
            written => {
                self.has_reader &= written.is_ok();
                Ok(())
            }
        }
    }
}

/// The files that a command is going to save.
#[derive(Default)]
pub struct Destinations<'a>(Vec<(&'a PathBuf, Destination)>);

impl<'a> Destinations<'a> {
    /// Refuses, before any is written, outputs that cannot be, or that would replace each other or
    /// the file that messages go to.
    pub fn check(paths: impl IntoIterator<Item = &'a PathBuf>) -> Outcome<Destinations<'a>> {
        let mut all = Destinations(Vec::new());
        for path in paths {
            let destination = Destination::of(path)?;
            if all.0.iter().any(|(_, earlier)| *earlier == destination) {
                let path = path.display();
                return Err(Failure::Usage(format!("two outputs are to be saved as {path}")));
            }
            all.0.push((path, destination));
        }
        all.spare("/dev/stderr", "standard error").map(|()| all)
    }

    /// Refuses to write to any of these files, which code or classes were read from.
    pub fn spare_sources<'s>(&self, sources: impl IntoIterator<Item = &'s PathBuf>) -> Outcome {
        let existing = |path: &PathBuf| path.canonicalize().ok().filter(|it| it.is_file());
        let outputs: Vec<_> =
            self.0.iter().filter_map(|&(path, _)| Some((path, existing(path)?))).collect();
        for source in sources {
            let file = existing(source);
            if let Some((path, _)) = outputs.iter().find(|(_, it)| Some(it) == file.as_ref()) {
                let (path, source) = (path.display(), source.display());
                return Err(Failure::Usage(format!(
                    "to save {path} would lose the source {source}"
                )));
            }
        }
        Ok(())
    }

    /// Refuses to replace the file that results are printed to.
    pub fn spare_standard_output(&self) -> Outcome {
        self.spare("/dev/stdout", "standard output")
    }

    fn spare(&self, stream: &str, name: &str) -> Outcome {
        let Ok(stream) = Destination::of(stream) else { return Ok(()) };
        let Some((path, _)) = self.0.iter().find(|(_, it)| it.replaces(&stream)) else {
            return Ok(());
        };
        Err(Failure::Usage(format!(
            "to save {} would lose {name}, which goes there",
            path.display()
        )))
    }
}

/// Writes a line to standard error. If that fails there is nobody left to tell.
pub fn message(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// A diagnostic on one line.
pub fn brief(diagnostic: &Diagnostic) -> String {
    match (diagnostic.file(), diagnostic.line()) {
        (Some(file), Some(line)) => format!("{file}:{line}: {}", diagnostic.message()),
        _ => diagnostic.message().to_owned(),
    }
}

/// Warns if any of an entry's code is left to the interpreter, and says where.
pub fn warn_if_interpreted(entry: &Entry, places: &[Diagnostic]) -> Option<String> {
    let (first, others) = places.split_first()?;
    let more = (!others.is_empty()).then(|| format!(" (and {} more)", others.len()));
    let why = format!("runs in the interpreter at {}{}", brief(first), more.unwrap_or_default());
    message(format!("warning: {entry} {why}"));
    Some(why)
}

pub fn warn_if_no_entries(entries: &[Entry]) {
    if entries.is_empty() {
        message("warning: there are no entry points, as no label in the code is `.globl`");
    }
}

/// Warns if no code at all can be compiled.
pub fn warn_if_no_jit(subject: impl Display) {
    if let Some(why) = ipujit::why_no_jit() {
        message(format!("warning: {subject} runs in the interpreter: {why}"));
    }
}

/// A time with three figures or more, and its unit.
pub fn duration(nanoseconds: f64) -> String {
    let (value, unit) = match nanoseconds {
        ..1e3 => (nanoseconds, "ns"),
        1e3..1e6 => (nanoseconds / 1e3, "us"),
        _ => (nanoseconds / 1e6, "ms"),
    };
    let decimals = usize::from(value < 10.0) + usize::from(value < 100.0);
    format!("{value:.decimals$} {unit}")
}
