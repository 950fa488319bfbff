//! What can go wrong.

use ipujit_frontend::Diagnostic;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a class cannot be read, or a vertex cannot be placed.
#[derive(Debug)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Error {
    /// The source could not be preprocessed.
    Source(Box<Diagnostic>),
    /// The `message` says what is wrong at this `line` of this `file`.
    Class { file: String, line: u32, message: String },
    /// The file lacks the class that was asked for, as the message says.
    Undeclared(String),
    /// A field's layout cannot hold its address or its length, as the message says.
    Unencodable(String),
    /// More bytes are `needed` than are `free`.
    DoesNotFit { needed: u64, free: u32 },
    /// The same, but only because these `fields` must be in different banks.
    DoesNotFitApart { fields: Vec<String>, needed: u64, free: u32 },
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Source(Box::new(diagnostic))
    }
}
