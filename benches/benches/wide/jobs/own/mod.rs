//! The benchmark's own assembly, which needs no PopLibs.

pub mod product;
pub mod rows;
pub mod scalar;

use ipujit::{Assembler, Module};
use std::sync::LazyLock;

pub const CLASSES: &str = include_str!("classes.cpp");

pub static MODULE: LazyLock<Module> = LazyLock::new(|| {
    let files = [
        ("scalar.S", include_str!("scalar.S")),
        ("rows.S", include_str!("rows.S")),
        ("product.S", include_str!("product.S")),
    ];
    let add =
        |all: Assembler, (name, text)| all.text(name, [include_str!("macros.S"), text].concat());
    let linked = files.into_iter().fold(Assembler::new(), add).assemble();
    ipujit_poplibs::as_asked(Module::new(linked.unwrap_or_else(|error| panic!("{error}"))))
});
