//! A bundle at its address, with what follows from its words.

use crate::encoding::{BUNDLED, first_word};
use crate::memory_map::{BASE, END, HOST_RETURN, INSTRUCTION, Segments};
use crate::{Arch, Bundle, Fault, Flow, Instruction, Issue, Machine, Opcode, Role};
use std::ops::Range;

const CSR_ACCESSES: [Opcode; 4] = [Opcode::Get, Opcode::Put, Opcode::Uget, Opcode::Uput];

/// The size of a bundle of two instructions, which is all that a `rpt` body may hold.
pub(crate) const PAIR: u32 = 2 * INSTRUCTION;

/// A bundle in a program.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// The bundle.
    pub bundle: Bundle,
    /// If it is the last of a `rpt` body, the address of the first.
    pub repeats_from: Option<u32>,
    /// Its address.
    pub address: u32,
    /// The address after it.
    pub next: u32,
    /// The only kind of context that can execute it, if there is only one.
    pub role: Option<Role>,
    /// The fault that it raises whatever the state is, if there is one.
    pub fault: Option<Fault>,
    /// The turns that it takes, which are those of its longer half.
    pub slots: u8,
    /// Whether it is long, or is a branch that may have to wait for its target.
    pub may_stall: bool,
}

/// Why a `rpt` cannot run its body.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RepeatError {
    /// The body is misaligned.
    #[error("the body of `rpt` must start on an 8-byte boundary")]
    Misaligned,
    /// Part of the body is not code.
    #[error("the body of `rpt` runs past the end of the code")]
    NotCode,
    /// The body holds an instruction on its own.
    #[error("the body of `rpt` may hold only bundles, not lone instructions")]
    Lone,
    /// The body holds a branch or the like.
    #[error("the body of `rpt` may not hold a control instruction")]
    Control,
    /// The body holds this access to a CSR.
    #[error("the body of `rpt` may not hold `{}`", .0.row().mnemonic)]
    Csr(Opcode),
}

/// The bytes from an address on, where `memory` starts at [`BASE`].
#[inline]
fn bytes_from(memory: &[u8], address: u32) -> &[u8] {
    memory.get(address.wrapping_sub(BASE) as usize..).unwrap_or_default()
}

impl Placed {
    /// Decodes the bundle at an address of `memory`, which starts at [`BASE`]. A zero word holds
    /// none, and any other that is no instruction faults. It knows nothing of its neighbours, so it
    /// is not the end of a `rpt` body.
    pub(crate) fn decode(
        arch: Arch,
        segments: Segments,
        memory: &[u8],
        address: u32,
    ) -> Option<Placed> {
        let bytes = bytes_from(memory, address);
        let word = first_word(bytes).filter(|&word| word != 0)?;
        let (bundle, fault) = match Bundle::decode(arch, bytes) {
            Ok(bundle) => (bundle, bundle.main().and_then(|&main| sure_fault(segments, main))),
            Err(why) => {
                let bundle = Bundle::solo(Instruction::of_words(Opcode::Undefined, &[word]));
                (bundle, Some(Fault::Undefined(word, why)))
            }
        };
        let mut placed = Placed {
            address,
            bundle,
            repeats_from: None,
            next: address + bundle.size(),
            role: bundle.role(),
            fault,
            slots: bundle.instructions().map(|half| half.opcode().row().slots).fold(1, u8::max),
            may_stall: true,
        };
        if let Err((_, why)) = placed.check_body(arch, memory) {
            placed.fault = Some(Fault::Repeat(why));
        }
        Some(placed)
    }

    /// Faults if this kind of context cannot execute the bundle in any state.
    #[inline(always)]
    pub fn can_issue(&self, role: Role) -> Result<(), Fault> {
        if self.role.is_some_and(|only| only != role) {
            return Err(Fault::WrongRole(role));
        }
        if let Some(fault) = &self.fault {
            std::hint::cold_path();
            return Err(*fault);
        }
        Ok(())
    }

    /// Runs the bundle's steps in their order, on a machine whose reads do not see its own writes.
    #[inline]
    pub fn execute(&self, machine: &mut impl Machine) -> Result<(), Fault> {
        self.can_issue(machine.mode().role)?;
        if let Some(aux) = self.bundle.aux().filter(|aux| !aux.is_nop()) {
            crate::execute_aux(machine, aux)?;
        }
        if let Some(main) = self.bundle.main() {
            crate::execute_main(machine, main)?;
        }
        if let Some(first) = self.repeats_from {
            crate::repeat(machine, first);
        }
        Ok(())
    }

    /// The addresses of its body, if it is a `rpt`.
    pub fn body(&self) -> Option<Range<u32>> {
        self.bundle.main().filter(|main| main.opcode() == Opcode::Rpt)?;
        let Flow::Branch(end) = self.bundle.effects(self.address).flow else { return None };
        Some(self.next..end)
    }

    /// Fails, with the address to blame, if it is a `rpt` that cannot run its body.
    pub(crate) fn check_body(&self, arch: Arch, memory: &[u8]) -> Result<(), (u32, RepeatError)> {
        let Some(body) = self.body() else { return Ok(()) };
        if !body.start.is_multiple_of(PAIR) {
            return Err((self.address, RepeatError::Misaligned));
        }
        for at in body.step_by(PAIR as usize) {
            let Ok(bundle) = Bundle::decode(arch, bytes_from(memory, at)) else {
                return Err((self.address, RepeatError::NotCode));
            };
            let (Some(main), Some(aux)) = (bundle.main(), bundle.aux()) else {
                return Err((at, RepeatError::Lone));
            };
            if main.opcode().row().issue != Issue::Main {
                return Err((at, RepeatError::Control));
            }
            let mut opcodes = [main.opcode(), aux.opcode()].into_iter();
            if let Some(opcode) = opcodes.find(|opcode| CSR_ACCESSES.contains(opcode)) {
                return Err((at, RepeatError::Csr(opcode)));
            }
        }
        Ok(())
    }

    /// The cycles that it takes beyond one turn, unless a branch waits longer for its target.
    #[inline(always)]
    pub fn stall(&self) -> u64 {
        stall_of(self.slots)
    }
}

/// The fault that a main instruction raises in any state.
fn sure_fault(segments: Segments, main: Instruction) -> Option<Fault> {
    if !main.opcode().row().operands.iter().any(|class| class.code) {
        return main.repeated_destination().map(Fault::TwoDestinations);
    }
    let target = main.operands().last()?.immediate();
    // Undefined symbols and the host's return address lie past the end of memory.
    let is_host = (END..=HOST_RETURN).contains(&target);
    (!is_host && !segments.can_execute(target)).then_some(Fault::BranchTarget(target))
}

/// The cycles that a bundle of this many turns takes beyond the first.
const fn stall_of(slots: u8) -> u64 {
    (slots as u64 - 1) * Role::Worker.cycles_per_issue()
}

/// The cycles that a branch waits for its target in `memory`, which starts at [`BASE`]. Code is
/// fetched in aligned pairs of words, so a bundle that straddles two takes a turn more.
#[inline(always)]
pub fn stall_for_target(memory: &[u8], target: u32) -> u64 {
    let straddles = target % PAIR == INSTRUCTION
        && first_word(bytes_from(memory, target)).is_some_and(|word| word & BUNDLED != 0);
    stall_of(1 + u8::from(straddles))
}
