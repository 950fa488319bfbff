//! A JIT that compiles nothing.

use super::{Activity, ClearOf, Coverage, Jit, Stage};
use crate::{Diagnostic, Module, Program, VertexKind};
use ipujit_isa::Cpu;
use ipujit_tile::{Core, Executor, Memory, Pause};
use std::sync::Arc;

const WHY: &str = "ipujit was built without its `jit` feature";

pub(crate) fn probe() -> Result<(), String> {
    Err(WHY.into())
}

pub(crate) struct CodeCache {
    pub program: Arc<Program>,
    pub cpu: Cpu,
    pub is_eager: bool,
}

impl CodeCache {
    pub fn new(program: Arc<Program>, cpu: Cpu, is_eager: bool) -> CodeCache {
        CodeCache { program, cpu, is_eager }
    }

    pub fn compiled(&self) -> usize {
        0
    }

    pub fn remarks(&self) -> impl Iterator<Item = (u32, Option<&'static str>)> {
        std::iter::empty()
    }
}

pub(crate) struct Runtime<'a>(&'a mut Activity);

impl<'a> Runtime<'a> {
    pub fn new(activity: &'a mut Activity) -> Self {
        Runtime(activity)
    }

    pub fn release(&mut self, _: &mut Memory) {}
}

impl Executor for Jit<'_> {
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        self.runtime.0.fallbacks += 1;
        self.interpreter.advance(core)
    }
}

impl Executor for ClearOf<'_> {
    fn advance(&mut self, _: &mut Core<'_>) -> Pause {
        Pause::Declined
    }
}

impl Module {
    /// Says that the entry is left to the interpreter. It fails if the entry can reach an
    /// undefined symbol.
    pub fn compile(&self, entry: u32, _: VertexKind) -> Result<Coverage, Diagnostic> {
        self.reach(entry)?;
        Ok(Coverage { interpreted: vec![self.debug().diagnostic_at(entry, WHY)] })
    }

    /// The text of an entry's code. There is no stage but [`Stage::Asm`].
    pub fn dump(&self, entry: u32, _: VertexKind, stage: Stage) -> Result<String, Diagnostic> {
        let reach = self.reach(entry)?;
        match stage {
            Stage::Asm => Ok(self.debug().listing(self.program(), &reach)),
            _ => Err(self.debug().diagnostic_at(entry, WHY)),
        }
    }
}
