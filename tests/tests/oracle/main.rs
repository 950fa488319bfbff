//! Both engines against a second model of every instruction.

mod model;

use ipujit_isa::{Arch, Opcode};
use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for arch in [Arch::Ipu2, Arch::Ipu21] {
        for opcode in Opcode::ALL.iter().filter(|opcode| opcode.row().since <= arch) {
            let name = format!("{arch}/{}/", opcode.row().mnemonic);
            trials.push(Trial::test(name, || Err("the row has no model".into())));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
