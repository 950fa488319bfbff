//! ELF objects, linked images, archives and DWARF, and the linker after them.
#![no_main]

mod common;

use ipujit::Assembler;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"!<") {
        common::load(&Assembler::new().bytes("a.o", bytes));
    }
});
