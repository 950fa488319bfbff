//! The sizes past which source is refused, so that no input takes long or fills memory.

use crate::problem::{Result, bail};

/// The bytes in one file.
pub const FILE_BYTES: usize = 16 << 20;
/// The bytes of a packed .gp file, once it is unpacked.
pub const UNPACKED_BYTES: usize = 32 << 20;
/// How deeply `#include` nests, and how deeply `.include` does.
pub const INCLUDE_DEPTH: usize = 64;
/// How deeply macros nest, in the preprocessor and in the assembler. `.rept` counts as a macro.
pub const MACRO_DEPTH: usize = 100;
/// The parameters of one macro.
pub const MACRO_PARAMETERS: usize = 256;
/// The bytes of text that are read and expanded, over all sources. The fuzzer gets less, so that
/// it does not spend its time on the way there.
pub const EXPANSION_BYTES: usize = if cfg!(fuzzing) { 1 << 20 } else { 128 << 20 };
/// The count of one `.rept`.
pub const REPEAT_COUNT: i64 = 1 << 20;
/// How deeply one expression nests.
pub const EXPRESSION_DEPTH: usize = 100;
/// The terms of one expression that cannot be worked out until later.
pub const EXPRESSION_TERMS: usize = 500;
/// The symbols, sections and unfinished expressions of one source, together. It also limits the
/// entries of the tables in a compiled file, and the references to addresses in a whole program.
pub const OBJECT_ENTRIES: usize = 1 << 20;
/// The bytes of code and data in all sources, before the linker drops duplicates.
pub const OBJECT_BYTES: usize = 2 << 20;

/// What a line or a macro call costs beyond its text, so that empty ones are not free.
const STEP_BYTES: usize = 16;

/// What looking for a file costs beyond the text that is read.
const SEARCH_BYTES: usize = 1024;

/// What has been spent of the limits that span all sources.
#[derive(Default)]
pub(crate) struct Budget {
    expanded: usize,
    emitted: usize,
}

impl Budget {
    /// Pays for reading or making a piece of text.
    pub fn expand(&mut self, bytes: usize) -> Result<()> {
        self.expanded += bytes + STEP_BYTES;
        if self.is_spent() {
            bail!("the source expands to more than {} MiB of text", EXPANSION_BYTES >> 20);
        }
        Ok(())
    }

    /// Pays for looking for a file.
    pub fn search(&mut self) -> Result<()> {
        self.expand(SEARCH_BYTES)
    }

    pub fn is_spent(&self) -> bool {
        self.expanded > EXPANSION_BYTES
    }

    /// Pays for code or data.
    pub fn emit(&mut self, bytes: usize) -> Result<()> {
        self.emitted += bytes;
        if self.emitted > OBJECT_BYTES {
            bail!("the sources hold more than {} MiB of code and data", OBJECT_BYTES >> 20);
        }
        Ok(())
    }
}
