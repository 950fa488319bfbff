//! A linked program: bundles at tile addresses, initial memory, and symbols.

use crate::memory_map::{BASE, END, HOST_RETURN, INSTRUCTION, SIZE, STACKS, Segments};
use crate::{Bundle, Fault, Flow, Instruction, Issue, Opcode, Pace, Role, Slot, SlotSet};
use std::{fmt, str::FromStr};

const CSR_ACCESSES: [Opcode; 4] = [Opcode::Get, Opcode::Put, Opcode::Uget, Opcode::Uput];

/// A version of the instruction set.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[non_exhaustive]
pub enum Arch {
    /// Mk2.
    #[default]
    Ipu2,
    /// Mk2 with FP8.
    Ipu21,
}

impl Arch {
    /// The value of `__IPU_ARCH_VERSION__`.
    pub const fn version(self) -> u32 {
        match self {
            Arch::Ipu2 => 2,
            Arch::Ipu21 => 21,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ipu{}", self.version())
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Arch, String> {
        let mut all = [Arch::Ipu2, Arch::Ipu21].into_iter();
        all.find(|arch| arch.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("`{name}` is not an architecture; expected ipu2 or ipu21"))
    }
}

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
    /// Whether it has an aux half other than `fnop`.
    pub uses_aux: bool,
    /// How many bundles from this one on a worker runs straight through, with no regard to their
    /// addresses or to the clock. Another bundle always follows them directly.
    pub straight: u16,
    /// The cycles that those take beyond one turn each.
    pub straight_stall: u32,
    /// What it has to do with the other workers, if anything.
    pub pace: Option<Pace>,
}

impl Placed {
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
}

/// The cycles that a bundle of this many turns takes beyond the first.
const fn stall_of(slots: u8) -> u64 {
    (slots as u64 - 1) * Role::Worker.cycles_per_issue()
}

/// Why bundles and data make no program.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ProgramError {
    /// The address of the bundle that is to blame.
    pub address: u32,
    /// What is wrong.
    pub message: String,
}

/// Code and data at their tile addresses. Stores never change the code.
#[derive(Debug)]
pub struct Program {
    arch: Arch,
    segments: Segments,
    image: Vec<u8>,
    /// In order of address.
    code: Vec<Placed>,
    /// For each instruction word, the index in `code` of the bundle that starts there, or `u32::MAX`.
    starts: Vec<u32>,
    symbols: Vec<Symbol>,
    /// Every slot that an aux instruction reads.
    aux_reads: SlotSet,
}

impl Program {
    /// No program has more bytes of code and data: all the memory but the stacks. An IPU cannot execute
    /// interleaved memory, but its linker drops unused code, and so a whole library must fit here.
    pub const MAX_SIZE: u32 = SIZE - STACKS;

    /// Makes a program. `image` is the memory from [`BASE`] on, and spans the code and the
    /// stacks as well.
    pub fn new(
        arch: Arch,
        segments: Segments,
        image: Vec<u8>,
        bundles: impl IntoIterator<Item = (u32, Bundle)>,
        symbols: Vec<Symbol>,
    ) -> Result<Program, ProgramError> {
        let (size, least) = (image.len(), segments.stacks().end - BASE);
        if !(least as usize..=SIZE as usize).contains(&size) {
            let message = format!("the image has {size} bytes, and must have {least} to {SIZE}");
            return Err(ProgramError { address: BASE, message });
        }
        let mut program = Program {
            arch,
            segments,
            image,
            code: Vec::new(),
            starts: Vec::new(),
            symbols,
            aux_reads: SlotSet::default(),
        };
        let mut loops = Vec::new();
        for (address, bundle) in bundles {
            let inside = (BASE..segments.code_end).contains(&address);
            if !inside || Program::index(address).is_none() {
                let message = format!("an instruction at {address:#x} is misplaced");
                return Err(ProgramError { address, message });
            }
            program.code.push(Placed {
                address,
                bundle,
                repeats_from: None,
                next: address + bundle.size(),
                role: bundle.role(),
                fault: bundle.main().and_then(|&main| program.sure_fault(main)),
                slots: bundle.instructions().map(|half| half.opcode().row().slots).fold(1, u8::max),
                may_stall: false,
                straight: 0,
                straight_stall: 0,
                pace: None,
                uses_aux: bundle.aux().is_some_and(|aux| !aux.is_nop()),
            });
            if bundle.main().is_some_and(|main| main.opcode() == Opcode::Rpt) {
                loops.push((address, bundle));
            }
            if let Some(&aux) = bundle.aux().filter(|aux| !aux.is_nop()) {
                program.aux_reads = program.aux_reads | Bundle::solo(aux).effects(address).reads;
            }
        }
        program.code.sort_by_key(|placed| placed.address);
        program.starts = vec![u32::MAX; program.code_words()];
        for (index, placed) in (0..).zip(&program.code) {
            program.starts[((placed.address - BASE) / INSTRUCTION) as usize] = index;
        }
        for (address, rpt) in loops {
            program.close_loop(address, rpt)?;
        }
        for index in 0..program.code.len() {
            program.code[index].may_stall = program.may_stall(&program.code[index]);
        }
        program.measure_straights();
        crate::pace::mark(&mut program.code);
        Ok(program)
    }

    /// The fault that a main instruction raises in any state.
    fn sure_fault(&self, main: Instruction) -> Option<Fault> {
        if !main.opcode().row().operands.iter().any(|class| class.code) {
            return main.repeated_destination().map(Fault::TwoDestinations);
        }
        let target = main.operands().last()?.immediate();
        // Undefined symbols and the host's return address lie past the end of memory.
        let is_host = (END..=HOST_RETURN).contains(&target);
        (!is_host && !self.segments.can_execute(target)).then_some(Fault::BranchTarget(target))
    }

    fn may_stall(&self, placed: &Placed) -> bool {
        let is_control = |main: &Instruction| main.opcode().row().issue == Issue::Control;
        placed.slots > 1
            || placed.bundle.main().is_some_and(is_control)
                && match placed.bundle.effects(placed.address).flow {
                    Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) => {
                        self.stall_for_target(to) > 0
                    }
                    flow => flow == Flow::Indirect,
                }
    }

    fn measure_straights(&mut self) {
        for index in (1..self.code.len()).rev() {
            let [placed, following] = &mut self.code[index - 1..=index] else { continue };
            let is_plain = |main: &Instruction| {
                main.opcode().row().issue == Issue::Main && main.opcode() != Opcode::Get
            };
            if placed.bundle.main().is_none_or(is_plain)
                && placed.repeats_from.is_none()
                && placed.fault.is_none()
                && placed.next == following.address
                && following.straight < u16::MAX
            {
                placed.straight = following.straight + 1;
                placed.straight_stall = following.straight_stall + stall_of(placed.slots) as u32;
            }
        }
    }

    /// Checks the body of a `rpt`, and ties its last bundle to its first.
    fn close_loop(&mut self, address: u32, rpt: Bundle) -> Result<(), ProgramError> {
        let refuse =
            |address, message: &str| Err(ProgramError { address, message: message.into() });
        let first = address + rpt.size();
        let Flow::Branch(end) = rpt.effects(address).flow else { return Ok(()) };
        if !first.is_multiple_of(8) {
            return refuse(address, "the body of `rpt` must start on an 8-byte boundary");
        }
        for at in (first..end).step_by(8) {
            let Some(placed) = self.start(at).and_then(|index| self.code.get_mut(index)) else {
                return refuse(address, "the body of `rpt` runs past the end of the code");
            };
            if placed.bundle.size() != 8 {
                return refuse(
                    at,
                    "the body of `rpt` may hold only bundles, not lone instructions",
                );
            }
            if placed.bundle.main().is_some_and(|main| main.opcode().row().issue != Issue::Main) {
                return refuse(at, "the body of `rpt` may not hold a control instruction");
            }
            let mut opcodes = placed.bundle.instructions().map(Instruction::opcode);
            if let Some(opcode) = opcodes.find(|opcode| CSR_ACCESSES.contains(opcode)) {
                let mnemonic = opcode.row().mnemonic;
                return refuse(at, &format!("the body of `rpt` may not hold `{mnemonic}`"));
            }
            placed.repeats_from = (at + 8 == end).then_some(first);
        }
        Ok(())
    }

    /// The place of an address in a table with one entry for each instruction word.
    #[inline(always)]
    pub fn index(address: u32) -> Option<usize> {
        let word = address.wrapping_sub(BASE) / INSTRUCTION;
        address.is_multiple_of(INSTRUCTION).then_some(word as usize)
    }

    /// The bundle that starts at this address.
    #[inline(always)]
    pub fn fetch(&self, address: u32) -> Option<&Placed> {
        self.code_from(address).first()
    }

    /// The bundle that starts at this address and all those after it, or none.
    #[inline(always)]
    pub fn code_from(&self, address: u32) -> &[Placed] {
        self.start(address).and_then(|index| self.code.get(index..)).unwrap_or_default()
    }

    #[inline(always)]
    fn start(&self, address: u32) -> Option<usize> {
        self.starts.get(Program::index(address)?).map(|&index| index as usize)
    }

    /// The length of a table that has an entry for each [`Program::index`] within the code.
    pub fn code_words(&self) -> usize {
        self.segments.code_end.saturating_sub(BASE).div_ceil(INSTRUCTION) as usize
    }

    /// The cycles that a bundle takes beyond one turn, given the target of its branch if it takes one.
    #[inline(always)]
    pub fn stall(&self, placed: &Placed, target: Option<u32>) -> u64 {
        stall_of(placed.slots).max(target.map_or(0, |target| self.stall_for_target(target)))
    }

    /// The cycles that a branch waits for its target. Code is fetched in aligned pairs of words, so
    /// a bundle that straddles two takes a turn more.
    #[inline(always)]
    pub fn stall_for_target(&self, target: u32) -> u64 {
        let straddles = !target.is_multiple_of(2 * INSTRUCTION)
            && self.fetch(target).is_some_and(|placed| placed.next - target > INSTRUCTION);
        stall_of(1 + u8::from(straddles))
    }

    /// Where the code, the stacks and the data lie.
    #[inline]
    pub fn segments(&self) -> Segments {
        self.segments
    }

    /// The architecture that it was assembled for.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Initial memory, from [`BASE`] on.
    pub fn image(&self) -> &[u8] {
        &self.image
    }

    /// The first address after the code, the stacks and the data.
    pub fn end(&self) -> u32 {
        BASE + self.image.len() as u32
    }

    /// Every symbol.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The symbol of this name, a global one for choice.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().filter(|symbol| symbol.name == name).min_by_key(|s| !s.global)
    }

    /// The last symbol at or before an address, a global one for choice.
    pub fn symbol_before(&self, address: u32) -> Option<&Symbol> {
        let before = self.symbols.iter().filter(|symbol| symbol.address <= address);
        before.max_by_key(|symbol| (symbol.address, symbol.global))
    }

    /// Whether any instruction reads `FP_STS`.
    pub fn reads_fp_status(&self) -> bool {
        self.aux_reads.contains(Slot::FP_STS)
    }

    /// Whether any worker instruction reads the weights.
    #[inline]
    pub fn reads_weights(&self) -> bool {
        self.aux_reads & SlotSet::WEIGHTS != SlotSet::default()
    }
}
