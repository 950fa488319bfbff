//! Putting addresses, registers and stops in the words of the author of a codelet.

pub mod regions;
pub mod registers;
mod stops;

pub(crate) use stops::explain;

use crate::Module;

/// Keeps source text from steering a terminal.
pub fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, " ")
}

/// Where a bundle came from, in short, or else its address.
pub fn short_place(module: &Module, address: u32) -> String {
    module.debug().short_place(address).map_or_else(|| format!("{address:#x}"), |it| printable(&it))
}

/// A count with its noun.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
