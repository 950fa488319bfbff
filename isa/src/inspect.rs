//! What a bundle reads, writes and jumps to, found by running its meaning on no values at all.

use crate::op::Lanewise;
use crate::{Arch, Ty, Width, execute_aux, execute_main};
use crate::{Bundle, Fault, FpControl, Machine, Mode, Request, Role, Slot, SlotSet, Transfer};

/// Where control can go after a bundle.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Flow {
    /// To the next bundle.
    #[default]
    Next,
    /// To this address.
    Jump(u32),
    /// To this address or the next bundle. For `rpt` it is the address after the body.
    Branch(u32),
    /// To this address, and later to the next bundle.
    Call(u32),
    /// To an address in a register.
    Indirect,
    /// Nowhere: the worker ends.
    Exit,
}

/// The effects of a bundle in the default floating-point mode.
#[derive(Clone, Copy, Default, Debug)]
pub struct Effects {
    /// The slots that it reads.
    pub reads: SlotSet,
    /// The slots that it writes.
    pub writes: SlotSet,
    /// Whether it reads memory.
    pub loads: bool,
    /// Whether it writes memory.
    pub stores: bool,
    /// Whether it accesses several addresses at once, which must be in different banks.
    pub needs_banks: bool,
    /// A general register that it writes twice, if there is one.
    pub(crate) written_twice: Option<Slot>,
    /// Where control goes.
    pub flow: Flow,
}

impl Bundle {
    /// The bundle's effects when it stands at this address.
    pub fn effects(&self, address: u32) -> Effects {
        let mode = Mode {
            arch: Arch::Ipu21,
            role: self.role().unwrap_or(Role::Worker),
            control: FpControl::default(),
            status_is_read: false,
            is_logged: false,
        };
        let mut inspector = Inspector::new(self, mode, address);
        // A meaning that always faults has no effects, which is what the inspector then holds.
        let _ = self.aux().map(|aux| execute_aux(&mut inspector, aux));
        let _ = self.main().map(|main| execute_main(&mut inspector, main));
        inspector.effects
    }

    /// The effects of its aux half in a mode, unless that always faults there.
    pub(crate) fn aux_effects(&self, mode: Mode, address: u32) -> Result<Effects, Fault> {
        let mut inspector = Inspector::new(self, mode, address);
        self.aux().map_or(Ok(()), |aux| execute_aux(&mut inspector, aux))?;
        Ok(inspector.effects)
    }
}

struct Inspector {
    mode: Mode,
    address: u32,
    next: u32,
    effects: Effects,
}

impl Inspector {
    fn new(bundle: &Bundle, mode: Mode, address: u32) -> Inspector {
        Inspector { mode, address, next: address + bundle.size(), effects: Effects::default() }
    }
}

impl Machine for Inspector {
    type Value = ();

    fn mode(&self) -> Mode {
        self.mode
    }

    fn address(&self) -> u32 {
        self.address
    }

    fn next_address(&self) -> u32 {
        self.next
    }

    fn constant(&mut self, _: Ty, _: u64) {}

    fn apply<O: Lanewise>(&mut self, _: Ty, _: &[()]) {}

    fn get(&mut self, slot: Slot) {
        if !slot.is_zero() {
            self.effects.reads.insert(slot);
        }
    }

    fn set(&mut self, slot: Slot, (): ()) {
        if slot <= Slot::a(15) && self.effects.writes.contains(slot) {
            self.effects.written_twice = Some(slot);
        }
        if slot < Slot::SINK {
            self.effects.writes.insert(slot);
        }
    }

    fn check(&mut self, (): (), _: Width) -> Result<(), Fault> {
        Ok(())
    }

    fn check_banks(&mut self, _: [(); 2]) -> Result<(), Fault> {
        self.effects.needs_banks = true;
        Ok(())
    }

    fn load(&mut self, (): (), _: Width) -> Result<(), Fault> {
        self.effects.loads = true;
        Ok(())
    }

    fn store(&mut self, (): (), _: Width, (): ()) -> Result<(), Fault> {
        self.effects.stores = true;
        Ok(())
    }

    fn fault_if(&mut self, (): (), _: Fault) -> Result<(), Fault> {
        Ok(())
    }

    fn transfer(&mut self, transfer: Transfer<()>) {
        self.effects.flow = match transfer {
            Transfer::Jump(target) => Flow::Jump(target),
            Transfer::Call(target) => Flow::Call(target),
            Transfer::IfNonZero((), target) | Transfer::IfZero((), target) => Flow::Branch(target),
            Transfer::Indirect(()) => Flow::Indirect,
            Transfer::Request(Request::Exit) => Flow::Exit,
            Transfer::Request(_) => Flow::Next,
        };
    }
}
