//! Showing each stage of compiling a region.

use crate::cache::CodeCache;
use crate::containment::contained;
use crate::stage::Stage;
use ipujit_isa::{Mode, Slot};
use ipujit_lowering::ir::{Annotate, Function, Printer, Value};

/// Gives a slot the name that it has in the source of the bundle at an address.
type SlotNames<'a> = &'a dyn Fn(u32, Slot) -> String;

impl CodeCache {
    /// The text of the region that starts at an address, at a stage after [`Stage::Asm`].
    pub fn dump(
        &self,
        address: u32,
        mode: Mode,
        stage: Stage,
        names: SlotNames,
    ) -> Result<String, String> {
        contained(|| {
            let (mut function, _) = ipujit_lowering::lift(&self.program, address, mode);
            if stage != Stage::Ssa {
                ipujit_lowering::optimise(&mut function);
            }
            match stage {
                Stage::Vector => self.backend()?.vector_loops(&function),
                Stage::Clif => Ok(self.backend()?.clif(&function)),
                Stage::Native => self.backend()?.assembly(&function),
                _ => Ok(Printer::new(&function, &Origins(&function, names)).to_string()),
            }
        })
    }
}

/// Comments that give each value the register it was put in.
struct Origins<'a>(&'a Function, SlotNames<'a>);

impl Annotate for Origins<'_> {
    fn beside_value(&self, value: Value) -> Option<String> {
        let (address, slot) = self.0.values.origin(value)?;
        Some(self.1(address, slot))
    }
}
