//! Prints assembled code.

use super::{DebugInfo, Reach};
use crate::diagnostic::printable;
use ipujit_isa::{Flow, Program};
use rustc_hash::FxHashMap;

/// The column at which comments start.
const COMMENT_COLUMN: usize = 72;

impl DebugInfo {
    /// The code in `reach`, a bundle to a line, with its labels. A comment gives the source line,
    /// the label of a branch's target, and the author's names for the registers.
    pub fn listing(&self, program: &Program, reach: &Reach) -> String {
        let mut labels = FxHashMap::<u32, Vec<&str>>::default();
        let symbols = program.symbols().iter().map(|symbol| (&*symbol.name, symbol.address));
        let locals = self.local_labels.iter().map(|(name, address)| (&**name, *address));
        for (name, address) in symbols.chain(locals).chain(self.undefined()) {
            labels.entry(address).or_default().push(name);
        }
        let labels_at = |address| labels.get(&address).into_iter().flatten();

        let mut lines = Vec::new();
        let mut expected = reach.bundles.first().copied();
        for &address in &reach.bundles {
            let Some(placed) = program.fetch(address) else { continue };
            if expected.replace(placed.next) != Some(address) {
                lines.push(String::new());
            }
            lines.extend(labels_at(address).map(|name| format!("{name}:")));

            let mut notes = Vec::new();
            notes.extend(self.short_place(address));
            if let Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) =
                placed.bundle.effects(address).flow
            {
                notes.extend(labels_at(to).next().map(|name| format!("-> {name}")));
            }
            let names = self.register_names(address).into_iter();
            notes.extend(names.map(|it| format!("{}={}", it.name, it.registers())));
            let code = format!("  {address:05x}  {}", placed.bundle);
            lines.push(format!("{code:COMMENT_COLUMN$} // {}", notes.join(" ")));
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}
