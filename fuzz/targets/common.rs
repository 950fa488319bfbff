//! What is done with the sources that a target makes.

use ipujit::{Assembler, Module};

/// Links, and then walks from each entry, puts it in words and reads its class.
pub fn load(assembler: &Assembler) {
    let module = match assembler.assemble() {
        Ok(linked) => Module::new(linked),
        Err(error) => return assert!(error.to_string().contains("error")),
    };
    let (program, debug) = (module.program(), module.debug());
    for entry in module.entries().iter().take(16) {
        if let Ok(reach) = debug.reach(program, entry.address()) {
            debug.listing(program, &reach);
        }
        debug.diagnostic_at(entry.address(), entry.to_string());
        let fields = entry.class().map_or(&[][..], |class| class.fields());
        assert!(fields.is_sorted_by(|a, b| a.offset + a.size() <= b.offset));
    }
}
