//! A linked program: bundles at tile addresses, initial memory, and symbols.

mod chain;
mod fork;
mod symbols;

pub use chain::{ChainKind, ChainMachine, Step};
pub use symbols::Symbol;

use crate::memory_map::{BASE, END, INSTRUCTION, SIZE, STACKS, Segments};
use crate::placed::PAIR;
use crate::{Bundle, Flow, Instruction, Issue, Placed, Slot, SlotSet, stall_for_target};
use chain::{PAGE_WORDS, Page};
use ipujit_host::sync::OnceLock;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, str::FromStr};
use symbols::Symbols;

/// A longer run of zeros among the code is a buffer, and may be written without leaving the program.
const LONGEST_GAP: u32 = 64;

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

/// What is wrong with an image.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ProgramError {
    /// The address of the bundle that is to blame.
    pub address: u32,
    /// What is wrong.
    pub message: String,
}

/// Initial memory, and the bundles that its code decodes to. It never changes: a tile whose code
/// does moves to a [fork](Program::fork).
#[derive(Debug)]
pub struct Program {
    arch: Arch,
    segments: Segments,
    image: Arc<Vec<u8>>,
    symbols: Arc<Symbols>,
    /// The memory that was decoded, from [`BASE`] to the end of the code.
    bytes: Vec<u8>,
    /// The parts of that which the bundles depend on, in order.
    decoded: Vec<Range<u32>>,
    /// In order of address.
    code: Vec<Placed>,
    /// For each instruction word, the index in `code` of the bundle that starts there, or `u32::MAX`.
    starts: Vec<u32>,
    /// The same bundles as chains, once they have been run.
    pages: Vec<OnceLock<Page>>,
    /// Every slot that an aux instruction reads.
    aux_reads: SlotSet,
    fences: Vec<Range<u32>>,
    /// See [`Program::floor`] and [`Program::store_floor`].
    floors: [u32; 2],
    is_fork: bool,
}

impl Program {
    /// No program has more bytes of code and data: all the memory but the stacks. An IPU cannot execute
    /// interleaved memory, but its linker drops unused code, and so a whole library must fit here.
    pub const MAX_SIZE: u32 = SIZE - STACKS;

    /// Decodes the code in an image, which is the memory from [`BASE`] on and spans the stacks as
    /// well. A word that is no instruction faults only if it is reached.
    pub fn decode(
        arch: Arch,
        segments: Segments,
        image: Vec<u8>,
        symbols: Vec<Symbol>,
    ) -> Result<Program, ProgramError> {
        let (size, least) = (image.len(), segments.stacks().end - BASE);
        if !(least as usize..=SIZE as usize).contains(&size) {
            let message = format!("the image has {size} bytes, and must have {least} to {SIZE}");
            return Err(ProgramError { address: BASE, message });
        }
        let addresses = BASE..segments.code_end.max(BASE).next_multiple_of(INSTRUCTION);
        let bytes = image[..addresses.len()].to_vec();
        let mut code = Vec::with_capacity(bytes.len() / INSTRUCTION as usize);
        let (mut address, mut aux_reads) = (BASE, SlotSet::default());
        while address < addresses.end {
            let placed = Placed::decode(arch, segments, &bytes, address);
            let aux = placed.as_ref().and_then(|placed| placed.bundle.aux());
            if let Some(&aux) = aux.filter(|aux| !aux.is_nop()) {
                aux_reads = aux_reads | Bundle::solo(aux).effects(address).reads;
            }
            // No bundle starts at an aux half, but one may follow data that looks like an exchange.
            let is_pair = placed.is_some_and(|placed| placed.bundle.instructions().count() == 2);
            address += if is_pair { PAIR } else { INSTRUCTION };
            code.extend(placed);
        }
        // The word after a bundle, or a body, may be the reason for its fault.
        let extents = code.iter().map(|placed| {
            let end = placed.body().map_or(placed.next + INSTRUCTION, |body| body.end);
            placed.address..end.min(addresses.end)
        });
        let decoded = fork::coalesce(extents, LONGEST_GAP);
        let mut program = Program {
            arch,
            segments,
            image: Arc::new(image),
            symbols: Arc::new(Symbols::new(symbols)),
            bytes,
            decoded,
            code,
            starts: Vec::new(),
            pages: Vec::new(),
            aux_reads,
            fences: Vec::new(),
            floors: [segments.floor(), segments.store_floor()],
            is_fork: false,
        };
        program.link();
        Ok(program)
    }

    /// Works out what each bundle has to do with the others.
    fn link(&mut self) {
        self.starts = vec![u32::MAX; self.code_words()];
        for (index, placed) in (0..).zip(&self.code) {
            self.starts[((placed.address - BASE) / INSTRUCTION) as usize] = index;
        }
        for index in 0..self.code.len() {
            self.code[index].may_stall = self.may_stall(&self.code[index]);
            let placed = &self.code[index];
            if let Some(body) = placed.body().filter(|_| placed.fault.is_none()) {
                let last = self.start(body.end - PAIR).expect("a sound body is decoded");
                self.code[last].repeats_from = Some(body.start);
            }
        }
        self.pages.resize_with(self.code_words().div_ceil(PAGE_WORDS), OnceLock::new);
    }

    fn may_stall(&self, placed: &Placed) -> bool {
        let is_control = |main: &Instruction| main.opcode().row().issue == Issue::Control;
        placed.slots > 1
            || placed.bundle.main().is_some_and(is_control)
                && match placed.bundle.effects(placed.address).flow {
                    Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) => {
                        !self.knows_stall_for(to) || self.stall_for_target(to) > 0
                    }
                    flow => flow == Flow::Indirect,
                }
    }

    /// Fails if the bundle at an address is a `rpt` that can only fault.
    pub fn check_repeat(&self, address: u32) -> Result<(), ProgramError> {
        let Some(placed) = self.fetch(address) else { return Ok(()) };
        let checked = placed.check_body(self.arch, &self.bytes);
        checked.map_err(|(address, why)| ProgramError { address, message: why.to_string() })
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
        self.bytes.len() / INSTRUCTION as usize
    }

    /// The cycles that a branch waits for its target, if [that is known](Program::knows_stall_for).
    #[inline(always)]
    pub fn stall_for_target(&self, target: u32) -> u64 {
        stall_for_target(&self.bytes, target)
    }

    /// Whether the wait for a target can be told without looking at the tile's memory.
    #[inline]
    pub fn knows_stall_for(&self, target: u32) -> bool {
        target % PAIR != INSTRUCTION || !(BASE..END).contains(&target) || self.depends_on(target)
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
        &self.symbols.all
    }

    /// The symbol of this name, a global one for choice.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols().iter().filter(|symbol| symbol.name == name).min_by_key(|s| !s.global)
    }

    /// The last symbol at or before an address, a global one for choice.
    pub fn symbol_before(&self, address: u32) -> Option<&Symbol> {
        self.symbols.before(address)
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
