//! Tests of the front end, through its public interface.

/// Makes a test of each function.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("frontend::");
            vec![$(libtest_mimic::Trial::test(format!("{module}::{}", stringify!($test)), || {
                $test();
                Ok(())
            })),*]
        }
    };
}

mod cases;
mod debug_info;
mod files;
mod graph_programs;
mod limits;
mod linking;
mod makers;
mod mutation;
mod poplibs;
mod reading;
mod writing;

use ipujit_frontend::{Assembler, Diagnostic};
use ipujit_isa::Program;
use ipujit_isa::memory_map::BASE;

fn main() {
    let trials = [
        cases::trials(),
        debug_info::trials(),
        files::trials(),
        graph_programs::trials(),
        limits::trials(),
        linking::trials(),
        mutation::trials(),
        poplibs::trials(),
        reading::trials(),
        writing::trials(),
    ];
    let trials = trials.into_iter().flatten().collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}

/// Sources named `a.S`, `b.S` and so on.
fn sources(texts: &[&str]) -> Assembler {
    let add =
        |all: Assembler, (letter, text): (char, &&str)| all.text(format!("{letter}.S"), *text);
    ('a'..).zip(texts).fold(Assembler::new(), add)
}

/// The same sources, each by way of an object file.
fn through_objects(assembler: &Assembler) -> Result<Assembler, Diagnostic> {
    let objects = assembler.object_files()?.into_iter();
    Ok(objects
        .fold(Assembler::new().arch(assembler.arch), |all, it| all.bytes(it.source, it.bytes)))
}

/// Every bundle, in order of address.
fn code(program: &Program) -> Vec<String> {
    let placed = (BASE..program.end()).step_by(4).filter_map(|address| program.fetch(address));
    placed.map(|placed| placed.bundle.to_string()).collect()
}

/// The bytes of the sections that hold no instructions.
fn data(program: &Program) -> &[u8] {
    &program.image()[(program.segments().stacks().end - BASE) as usize..]
}

fn address(program: &Program, name: &str) -> u32 {
    program.symbol(name).unwrap_or_else(|| panic!("no symbol `{name}`")).address
}

/// Asserts that assembly fails with a report that holds `text`.
#[track_caller]
fn refused(assembler: Assembler, text: &str) -> Diagnostic {
    let Err(error) = assembler.assemble() else { panic!("expected an error with `{text}`") };
    assert!(error.to_string().contains(text), "expected `{text}` in:\n{error}");
    error
}
