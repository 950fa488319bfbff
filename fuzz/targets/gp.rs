//! .gp files, with their classes and the objects in them.
#![no_main]

mod common;

use ipujit::Assembler;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    common::load(&Assembler::new().bytes("a.gp", bytes));
});
