//! Digests of final states, by which one host's results are compared with another's.

use ipujit::machine::Slot;
use ipujit::memory_map::{BASE, SIZE};
use ipujit::{ContextId, Stop, Tile};
use rustc_hash::FxHasher;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::Write;
use std::sync::LazyLock;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let open = |path| File::options().create(true).append(true).open(path);
    std::env::var_os("IPUJIT_DIGESTS").map(|path| open(path).expect("the digests can be written"))
});

/// Adds a line for a run to the file that `IPUJIT_DIGESTS` names, if it names one.
pub fn record(name: &str, tile: &Tile, stop: Stop) {
    let Some(mut file) = FILE.as_ref() else { return };
    let mut hasher = FxHasher::default();
    hasher.write(tile.read(BASE, SIZE as usize).expect("it is all of memory"));
    for id in ContextId::all() {
        Slot::all().for_each(|slot| tile.register(id, slot).hash(&mut hasher));
    }
    let line = format!("{name}: {stop:?}, {} cycles, {:016x}\n", tile.cycles(), hasher.finish());
    file.write_all(line.as_bytes()).expect("the digests can be written");
}
