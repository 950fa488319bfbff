//! Random [cases](crate::case) for comparing the engines.

mod banks;
mod frames;
mod hot;
mod instruction;
mod loops;
mod nests;
mod patches;
mod pipelines;
mod pointers;
mod races;
mod searches;
mod shapes;
mod soup;

pub use banks::banks_case;
pub use frames::frame_case;
pub use hot::{lanewise_case, rows_case, shared_case};
pub use loops::loop_case;
pub use nests::{columns_case, nest_case};
pub use patches::patch_case;
pub use pipelines::pipeline_case;
pub use pointers::pointer_case;
pub use races::racy_case;
pub use searches::search_case;
pub use shapes::{Shape, shaped_case};
pub use soup::soup_case;

use crate::case::interesting_word;
use fastrand::Rng;

/// The lines that give a case its settings and its first register values.
///
/// The values are loaded and not constants, so that the optimiser cannot fold the program away.
fn preamble(rng: &mut Rng, main: [u32; 12], budget: u64) -> String {
    let mut flags = Vec::new();
    for (flag, odds) in [("nanoo", 6), ("esr", 6), ("inv", 40), ("div0", 40), ("oflo", 40)] {
        flags.extend((rng.u8(..odds) == 0).then_some(flag));
    }
    let (seed, workers) = (rng.u32(..), if rng.u8(..6) == 0 { 6 } else { 1 });
    let mut text =
        format!("// run: seed={seed} budget={budget} workers={workers} fp={}\n", flags.join(","));
    let aux: Vec<_> = (0..8).map(|_| interesting_word(rng)).collect();
    let words: Vec<_> = main.iter().chain(&aux).map(|word| format!("{word:#x}")).collect();
    text += &format!(".section .data\n.align 8\nstate: .int {}\n", words.join(", "));
    text += ".section .text\n.align 8\n.globl main\nmain:\n";
    for index in 0..20 {
        let register = if index < 12 { format!("m{index}") } else { format!("a{}", index - 12) };
        text += &format!("ld32 ${register}, $mvertex_base, $mzero, {index}\n");
    }
    text
}

/// A `rpt` over instructions, each of which is given an idle partner if it lacks one.
fn repeat(count: &str, body: &[instruction::Line]) -> String {
    let bundles: String = body.iter().map(|line| line.repeatable().bundled() + "\n").collect();
    format!(".align 8\n{{ rpt {count}, (8f - 7f) / 8 - 1; fnop }}\n7:\n{bundles}8:\n")
}
