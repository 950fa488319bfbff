//! The counts that the suite prints.

use super::{Library, Name};
use ipujit::program::Arch;
use ipujit_poplibs::Record;
use std::collections::BTreeMap;
use std::sync::Mutex;

#[derive(Default)]
struct Tally {
    /// For IPU2 and IPU21.
    compiled: [usize; 2],
    records: BTreeMap<String, Record>,
}

static TALLIES: Mutex<BTreeMap<Library, Tally>> = Mutex::new(BTreeMap::new());

pub fn compiled(library: Library, arch: Arch) {
    TALLIES.lock().unwrap().entry(library).or_default().compiled
        [usize::from(arch != Arch::Ipu2)] += 1;
}

pub fn record(library: Library, symbol: &str, new: Record) {
    let mut tallies = TALLIES.lock().unwrap();
    let record = tallies.entry(library).or_default().records.entry(symbol.to_owned()).or_default();
    record.launches += new.launches;
    record.engines_differ |= new.engines_differ;
    record.failed |= new.failed;
    record.has_bug |= new.has_bug;
}

/// Prints a row for each library in which any trial ran.
pub fn print(is_helper: impl Fn(Library, &Name) -> bool) {
    let tallies = TALLIES.lock().unwrap();
    if !tallies.is_empty() {
        println!(
            "| Library | Entries | Not vertices | Compiled, IPU2 | Compiled, IPU21 | Engines agree \
             | Reference agrees | Upstream bug | Launches |\n|---{}|",
            "|--:".repeat(8)
        );
    }
    for (&library, Tally { compiled: [ipu2, ipu21], records }) in tallies.iter() {
        let entries = library.module().entries();
        let helpers = entries.iter().filter(|entry| is_helper(library, &Name::of(entry))).count();
        let count = |test: fn(&&Record) -> bool| records.values().filter(test).count();
        println!(
            "| {library} | {} | {helpers} | {ipu2} | {ipu21} | {} | {} | {} | {} |",
            entries.len(),
            count(|record| record.launches > 0 && !record.engines_differ),
            count(|record| !record.failed && !record.has_bug),
            count(|record| !record.failed && record.has_bug),
            records.values().map(|record| record.launches).sum::<usize>(),
        );
    }
}
