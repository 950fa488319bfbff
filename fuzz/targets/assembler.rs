//! The assembler and the linker. A form feed parts one source from the next.
#![no_main]

use ipujit::program::Arch;
use ipujit_frontend::{Assembler, Diagnostic, Linked};

fn link_and_walk(assembler: &Assembler) -> Result<(), Diagnostic> {
    let Linked { program, debug } = assembler.assemble()?;
    for symbol in program.symbols().iter().filter(|symbol| symbol.global) {
        if program.fetch(symbol.address).is_some() {
            debug.reach(&program, symbol.address)?;
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let arch = if text.contains("ipu21") { Arch::Ipu21 } else { Arch::Ipu2 };
    let mut assembler = Assembler::new().arch(arch);
    for (index, source) in text.splitn(3, '\x0c').enumerate() {
        assembler = assembler.text(format!("{index}.S"), source);
    }
    if let Err(error) = link_and_walk(&assembler) {
        assert!(error.to_string().contains("error"));
    }
});
