//! Putting addresses, registers and stops in the words of the author of a codelet.

pub mod regions;
pub mod registers;
mod stops;

pub(crate) use stops::explain;

use crate::Module;
use std::path::Path;

/// Keeps source text from steering a terminal.
pub fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, " ")
}

/// `file:line` of a bundle, without the file's folder.
pub fn short_place(module: &Module, address: u32) -> String {
    let Some(at) = module.debug().location(address) else { return format!("{address:#x}") };
    let name = Path::new(at.file).file_name().unwrap_or_default();
    printable(&format!("{}:{}", name.display(), at.line))
}

/// A count with its noun.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
