//! The assembler, the linker and the ELF writer. A form feed parts one source from the next.
#![no_main]

mod common;

use ipujit::Assembler;
use ipujit::program::Arch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let arch = if text.contains("ipu21") { Arch::Ipu21 } else { Arch::Ipu2 };
    let mut assembler = Assembler::new().arch(arch);
    for (index, source) in text.splitn(3, '\x0c').enumerate() {
        assembler = assembler.text(format!("{index}.S"), source);
    }
    common::load(&assembler);
    for object in assembler.object_files().into_iter().flatten() {
        if let Err(error) = Assembler::new().arch(arch).bytes("a.o", object.bytes).preprocess() {
            assert!(!error.message().contains("damaged"), "{error}");
        }
    }
});
