//! Names for addresses.

use crate::Role;

/// A name for an address.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Symbol {
    /// The name.
    pub name: String,
    /// The tile address.
    pub address: u32,
    /// Whether other files can refer to it.
    pub global: bool,
    /// Whether it stands under `.supervisor` or `.worker`.
    pub role: Role,
}

#[derive(Debug)]
pub(super) struct Symbols {
    pub all: Vec<Symbol>,
    /// Their indices in order of address, with the global ones last at each.
    by_address: Vec<usize>,
}

impl Symbols {
    pub fn new(all: Vec<Symbol>) -> Symbols {
        let mut by_address: Vec<_> = (0..all.len()).collect();
        by_address.sort_by_key(|&index| (all[index].address, all[index].global));
        Symbols { all, by_address }
    }

    pub fn before(&self, address: u32) -> Option<&Symbol> {
        let count = self.by_address.partition_point(|&index| self.all[index].address <= address);
        self.by_address[..count].last().map(|&index| &self.all[index])
    }
}
