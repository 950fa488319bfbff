//! The results of running a vertex.

use crate::error::Diagnostic;
use crate::{Array, Error, Result};

/// What a vertex gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// Each `Output` and `InOut` field, with its name.
    pub arrays: Vec<(String, Array<'static>)>,
    /// The exit status. Many codelets end normally with a false one.
    pub status: bool,
    /// The cycles that an IPU would take.
    pub cycles: u64,
    /// The seed that repeats the run, if it drew any random number.
    pub seed: Option<u64>,
    /// If the JIT had to hand any code to the interpreter, each such place in the entry, and why.
    pub interpreted: Vec<Diagnostic>,
}

impl Outputs {
    /// The array of one field.
    pub fn get(&self, field: &str) -> Result<&Array<'static>> {
        let found = self.arrays.iter().find(|(name, _)| name == field);
        found.map(|(_, array)| array).ok_or_else(|| {
            let names: Vec<&str> = self.arrays.iter().map(|(name, _)| name.as_str()).collect();
            Error::Binding(format!(
                "`{field}` is not an output; the outputs are: {}",
                names.join(", ")
            ))
        })
    }
}
