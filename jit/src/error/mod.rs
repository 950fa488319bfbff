//! What can go wrong.

mod findings;
mod mismatch;

pub use findings::{Check, Finding, Findings};
pub use ipujit_frontend::Diagnostic;
pub use ipujit_tile::{CsrError, Difference, MemoryError};
pub use mismatch::Mismatch;

use ipujit_tile::Stop;
use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this library that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the library could not do what was asked. Each prints as a message for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A source could not be read, preprocessed, assembled or linked.
    #[error(transparent)]
    Source(Box<Diagnostic>),
    /// A file could not be read or written, or is not in the format that it should be.
    #[error("{}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// An array's type, shape and data disagree, or text is not a number or a shape.
    #[error("{0}")]
    Value(String),
    /// A name picks no entry point or several, or the entry point cannot be run.
    #[error("{0}")]
    Entry(String),
    /// The entry point of this name is not built in, and was given no class.
    #[error("the fields of {0} are not known without its C++ class")]
    NoClass(String),
    /// What a .gp file records of a class can be read in several ways, or not at all.
    #[error("{file} leaves the class of {entry} in doubt: {doubt}")]
    DoubtfulClass {
        /// The name of the entry point.
        entry: String,
        /// The .gp file.
        file: String,
        /// What is in doubt.
        doubt: String,
    },
    /// The layout of a vertex cannot be worked out from its C++ source.
    #[error("{file}:{line}: {message}")]
    Class {
        /// The source file.
        file: String,
        /// The line, from 1.
        line: u32,
        /// What is wrong there.
        message: String,
    },
    /// The values given do not suit the fields of the vertex.
    #[error("{0}")]
    Binding(String),
    /// An element breaks a precondition of the codelet.
    #[error("element {index} of `{field}` {problem}")]
    Element {
        /// The field that holds it.
        field: String,
        /// Its place in the array, from 0, in C order.
        index: usize,
        /// What it is, and what was expected.
        problem: String,
    },
    /// The progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// The vertex's data is larger than the memory left for it.
    #[error("the data does not fit the tile: it needs {needed} bytes, and {free} are free")]
    DoesNotFit {
        /// The bytes needed, with the padding that the class demands.
        needed: u64,
        /// The bytes that there are.
        free: u32,
    },
    /// The vertex's data fits only if fields share a bank, which its class forbids.
    #[error(
        "the data does not fit the tile: its class keeps `{}` in different memory banks, so it \
         needs {needed} bytes, and {free} are free; it would fit with bank conflicts turned off",
        fields.join("`, `")
    )]
    DoesNotFitApart {
        /// The fields that a `poplar::constraint` names.
        fields: Vec<String>,
        /// The bytes needed, with the gaps between those.
        needed: u64,
        /// The bytes that there are.
        free: u32,
    },
    /// The host asked for bytes outside tile memory.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// The host asked for a CSR in a way that no instruction could.
    #[error(transparent)]
    Csr(#[from] CsrError),
    /// A breakpoint was asked for at this address, where no bundle starts.
    #[error("no bundle starts at {0:#x}")]
    NoBundle(u32),
    /// The host offered a function of this name, which the program has too.
    #[error("`{0}` cannot be a host function, because the program defines it")]
    AlreadyDefined(String),
    /// A snapshot was given to a tile that holds another program.
    #[error("the snapshot is of a tile with another program")]
    OtherProgram,
    /// A pool's threads could not be started, for this reason.
    #[error("cannot start the threads: {0}")]
    Threads(String),
    /// A vertex stopped before its end.
    #[error("{diagnostic}")]
    Stopped {
        /// Why.
        stop: Stop,
        /// The same in words, at its source line.
        diagnostic: Box<Diagnostic>,
    },
    /// A vertex wrote outside its own memory, its result depends on bytes outside its buffers, or
    /// the sanitizer found that it passes by luck.
    #[error(transparent)]
    Unsound(Box<Findings>),
    /// The engines disagree, which is a bug in ipujit.
    #[error(transparent)]
    Mismatch(#[from] Box<Mismatch>),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Source(Box::new(diagnostic))
    }
}

impl Error {
    /// The message as a compiler would print it, starting with `error: `.
    pub fn report(&self) -> String {
        match self {
            Error::Source(_) | Error::Stopped { .. } | Error::Unsound(_) | Error::Mismatch(_) => {
                self.to_string()
            }
            _ => format!("error: {self}"),
        }
    }

    /// Gives an [`Error::Element`] its place in C order, where the array was run as it lies, in
    /// Fortran order with these dimensions. Any other error stays as it is.
    #[must_use]
    pub fn placed_in_c_order(mut self, dimensions: &[usize]) -> Error {
        if let Error::Element { index, .. } = &mut self {
            let mut rest = std::mem::take(index);
            for &length in dimensions.iter().filter(|&&length| length > 0) {
                *index = *index * length + rest % length;
                rest /= length;
            }
        }
        self
    }

    /// Adds the seed, if there is one, to the report of a run that went wrong.
    pub(crate) fn with_seed(mut self, seed: Option<u64>) -> Error {
        let diagnostic = match &mut self {
            Error::Stopped { diagnostic, .. } => Some(&mut **diagnostic),
            Error::Unsound(findings) => findings.list.first_mut().map(|it| &mut it.diagnostic),
            Error::Mismatch(mismatch) => Some(&mut mismatch.diagnostic),
            _ => None,
        };
        if let Some((diagnostic, seed)) = diagnostic.zip(seed) {
            *diagnostic = diagnostic.clone().with_note(format!("the seed was {seed}"));
        }
        self
    }

    /// The same failure as one of reading a class or of placing a vertex.
    pub(crate) fn of_vertex(error: ipujit_vertex::Error) -> Error {
        use ipujit_vertex::Error::*;
        match error {
            Source(diagnostic) => Error::Source(diagnostic),
            Class { file, line, message } => Error::Class { file, line, message },
            Undeclared(message) => Error::Entry(message),
            Unencodable(message) => Error::Binding(message),
            DoesNotFit { needed, free } => Error::DoesNotFit { needed, free },
            DoesNotFitApart { fields, needed, free } => {
                Error::DoesNotFitApart { fields, needed, free }
            }
        }
    }

    /// Names the file that an I/O error is about.
    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::File { path: path.into(), source }
    }
}
