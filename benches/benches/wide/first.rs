//! The first launches in a module that has compiled nothing, beside the interpreter's.

use crate::job::Size;
use crate::kernels::Kernel;
use crate::timing::{Launcher, Subject};
use ipujit::Tile;
use ipujit::machine::Engine;
use ipujit_poplibs::Run;
use std::time::Instant;

/// `ipujit run` launches a vertex this often, to check what it reads.
const LAUNCHES: usize = 4;
const TRIES: usize = 3;

pub const HEADER: &str = "| Kernel | Small: one launch, extra µs | Four | Large: one launch, ratio | Four |\n|---|--:|--:|--:|--:|";

/// The seconds until the end of the first launch, and of the last.
fn times(run: &Run, engine: Engine) -> [f64; 2] {
    let module = run.before.module();
    let mut launcher = Launcher::new(run, engine);
    launcher.tile = Tile::new(&module.limited_to(module.cpu_level()));
    launcher.tile.restore(&run.before.snapshot()).expect("it has the same program");
    launcher.tile.set_engine(engine);
    launcher.tile.set_compile_threshold(None);
    let start = Instant::now();
    let ends: [f64; LAUNCHES] = std::array::from_fn(|_| {
        launcher.restore();
        launcher.run();
        start.elapsed().as_secs_f64()
    });
    [ends[0], ends[LAUNCHES - 1]]
}

/// A row of the JIT's times beside the interpreter's, unless the kernel is ignored. A small launch
/// is nothing beside starting a process, so for that it gives the difference.
pub fn row(kernel: &Kernel) -> Option<String> {
    let (case, mut row) = (kernel.case()?, format!("| {} |", kernel.name));
    for size in Size::BOTH {
        let job = kernel.job(&case, size);
        let [jit, interpreter] = [Engine::Jit, Engine::Interpreter].map(|engine| {
            let tries = (0..TRIES).map(|_| times(&job.run, engine));
            tries.fold([f64::INFINITY; 2], |a, b| [a[0].min(b[0]), a[1].min(b[1])])
        });
        for (jit, interpreter) in jit.into_iter().zip(interpreter) {
            row += &format!(" {:.2} |", size.pick((jit - interpreter) * 1e6, jit / interpreter));
        }
    }
    Some(row)
}
