//! Every form of every instruction, run in both engines against values worked out beforehand.
//!
//! A file in `cases/` holds cases such as this one, and comments that start with `#`:
//!
//! ```text
//! == a name
//! given m0 = 0x80000; @0x80000 = h 1.5 2
//!     ld32 $a0, $m0, $mzero, 0
//! then a0 = h 1.5 2
//! ```
//!
//! Values fill a run of registers, or memory from an `@` address. They are words until a letter
//! changes that: `b` for bytes, `s` for 16 bits, `h` for halves, `f` for floats and `w` for words.
//! A word may also be a label, or `?` for one that is not checked. Registers, accumulators and
//! memory that `then` does not name must not change.
//!
//! `given` also takes `arch = ipu21` and `on = supervisor`. `then` also takes `cycles`, and a `stop`
//! other than `Exit(true)`, with its numbers in hexadecimal.

mod case;
mod coverage;
mod csr_page;
mod order;
mod page;
mod run;
mod words;

use case::Case;
use libtest_mimic::{Arguments, Trial};
use std::path::Path;

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/instructions/cases");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| Case::read_all(path)).collect()
}

fn main() -> std::process::ExitCode {
    let mut trials = vec![
        Trial::test("every form is run by a case", || coverage::check(&cases())),
        Trial::test("every form assembles from its disassembly", words::check),
        Trial::test("docs/instructions.md is current", page::check),
        Trial::test("docs/csrs.md is current", csr_page::check),
    ];
    trials.extend(order::trials());
    trials.extend(cases().into_iter().map(|c| Trial::test(c.name.clone(), move || run::check(&c))));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
