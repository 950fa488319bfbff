//! The same in a build that has no compiler.

use crate::Module;
use crate::machine::Coverage;
use ipujit_engine::{Stage, why_no_jit};
use ipujit_frontend::Diagnostic;
use ipujit_tile::VertexKind;

impl Module {
    /// Says that the entry is left to the interpreter. It fails if the entry can reach an
    /// undefined symbol.
    pub fn compile(&self, entry: u32, _: VertexKind) -> Result<Coverage, Diagnostic> {
        self.reach(entry)?;
        Ok(Coverage {
            interpreted: vec![self.debug().diagnostic_at(entry, why_no_jit().unwrap_or_default())],
        })
    }

    /// The text of an entry's code. There is no stage but [`Stage::Asm`].
    pub fn dump(&self, entry: u32, _: VertexKind, stage: Stage) -> Result<String, Diagnostic> {
        let reach = self.reach(entry)?;
        match stage {
            Stage::Asm => Ok(self.debug().listing(self.program(), &reach)),
            _ => Err(self.debug().diagnostic_at(entry, why_no_jit().unwrap_or_default())),
        }
    }
}
