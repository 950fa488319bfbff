//! Saving a tile's state, and going back to it.

use super::forks::Code;
use crate::{Error, Module, Result, Tile};

/// All that a program can see or change: memory, every context's registers and random state, the
/// clocks, and which contexts have work.
///
/// The engine, breakpoints and the interrupt handle are the host's, and are no part of it.
#[derive(Clone)]
pub struct Snapshot {
    state: ipujit_tile::Tile,
    is_past_breakpoint: bool,
    code: Code,
    module: Module,
}

impl Tile {
    /// Copies the state, which takes about 640 KiB.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            state: self.state.clone(),
            is_past_breakpoint: self.is_past_breakpoint,
            code: self.code.clone(),
            module: self.module.clone(),
        }
    }

    /// Goes back to a snapshot, from this tile or any other of the same module.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        if !std::ptr::eq(self.module.program(), snapshot.module.program()) {
            return Err(Error::OtherProgram);
        }
        self.state.copy_from(&snapshot.state);
        self.is_past_breakpoint = snapshot.is_past_breakpoint;
        self.restore_code(&snapshot.code, &snapshot.module);
        Ok(())
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let instructions = self.state.instructions();
        f.debug_struct("Snapshot").field("instructions", &instructions).finish_non_exhaustive()
    }
}
