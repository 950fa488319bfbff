//! A JIT that compiles nothing.

use crate::{Activity, Local, Run};
use ipujit_isa::{Cpu, Program};
use ipujit_tile::{Core, Executor, Interpreter, Pause, Stop, Tile, UpToBreakpoint};
use std::sync::Arc;

/// Why this process can run no compiled code: the `jit` feature is off.
pub fn why_no_jit() -> Option<String> {
    Some("ipujit was built without its `jit` feature".into())
}

/// A program that has no compiled code.
pub struct CodeCache {
    /// The program.
    pub program: Arc<Program>,
    /// The CPU features that the interpreter may use.
    pub cpu: Cpu,
    /// It has no effect.
    pub is_eager: bool,
}

#[expect(missing_docs, reason = "they stand in for those of the real cache")]
impl CodeCache {
    pub fn new(program: Arc<Program>, cpu: Cpu, is_eager: bool) -> CodeCache {
        CodeCache { program, cpu, is_eager }
    }

    pub fn compiled(&self) -> usize {
        0
    }

    pub fn expect(&self, _bundles: u64) {}

    pub fn remarks(&self) -> impl Iterator<Item = (u32, Option<&'static str>)> {
        std::iter::empty()
    }

    pub fn run(
        &self,
        tile: &mut Tile,
        interpreter: Interpreter,
        local: &mut Local,
        run: &Run,
        budget: u64,
    ) -> Stop {
        if let Some(breakpoints) = run.breakpoints {
            return tile.run(&mut UpToBreakpoint { interpreter, breakpoints }, budget);
        }
        tile.run(&mut Fallback { interpreter, activity: &mut local.activity }, budget)
    }
}

/// No loop is compiled, so there is no map.
pub enum Map {}

#[expect(missing_docs, reason = "it stands in for that of the real map")]
impl Map {
    pub fn run(&self, _inputs: &[&[u8]], _output: &mut [u8]) -> bool {
        match *self {}
    }
}

#[expect(missing_docs, reason = "they stand in for those of the real JIT")]
impl Local {
    pub fn record_map(&mut self, _arrays: Vec<std::ops::Range<u32>>) {}

    pub fn take_map(&mut self) -> Option<Result<Map, &'static str>> {
        Some(Err("there is no JIT"))
    }
}

/// The interpreter, with a count of how often it stood in for compiled code.
struct Fallback<'a> {
    interpreter: Interpreter,
    activity: &'a mut Activity,
}

impl Executor for Fallback<'_> {
    fn advance(&mut self, core: &mut Core<'_>) -> Pause {
        self.activity.fallbacks += 1;
        self.interpreter.advance(core)
    }
}
