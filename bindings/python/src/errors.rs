//! The library's errors as Python exceptions.

use ipujit::Error;
use ipujit::error::Diagnostic;
use pyo3::{PyErr, PyResult, import_exception};
use std::str::FromStr;

import_exception!(ipujit.errors, EntryError);
import_exception!(ipujit.errors, InputError);
import_exception!(ipujit.errors, RunError);
import_exception!(ipujit.errors, SourceError);

/// The arguments of an exception that has a place.
fn placed(diagnostic: &Diagnostic) -> (String, Option<String>, Option<u32>) {
    (diagnostic.to_string(), diagnostic.file().map(str::to_owned), diagnostic.line())
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Source(diagnostic) => SourceError::new_err(placed(&diagnostic)),
        Error::Class { file, line, .. } => SourceError::new_err((message, file, line)),
        Error::File { .. } => SourceError::new_err(message),
        Error::Stopped { diagnostic, .. } => RunError::new_err(placed(&diagnostic)),
        Error::Mismatch(mismatch) => RunError::new_err(placed(&mismatch.diagnostic)),
        Error::Unsound(findings) => {
            let (_, file, line) = placed(&findings.list[0].diagnostic);
            RunError::new_err((message, file, line))
        }
        Error::Entry(_) => EntryError::new_err(message),
        Error::NoClass(_) => SourceError::new_err(
            message + "; give its source as `vertex`, or look a function up by its prototype",
        ),
        Error::DoubtfulClass { .. } => {
            SourceError::new_err(message + "; give its source as `vertex`")
        }
        _ => InputError::new_err(message),
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(error.into()))
    }
}

/// Reads an option that is spelt as on the command line.
pub fn parse<T: FromStr<Err: ToString>>(text: &str) -> PyResult<T> {
    text.parse().map_err(|error: T::Err| InputError::new_err(error.to_string()))
}
