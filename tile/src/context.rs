//! The registers of the supervisor or of one worker.

use ipujit_isa::{FpControl, Role, Slot, WORKERS};
use std::fmt;
use std::ops::Range;

/// The supervisor, or a worker by number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ContextId(u8);

impl ContextId {
    /// The supervisor.
    pub const SUPERVISOR: ContextId = ContextId(WORKERS as u8);

    /// Worker 0 to 5, or `None` for a greater number.
    pub const fn worker(number: usize) -> Option<ContextId> {
        if number < WORKERS { Some(ContextId(number as u8)) } else { None }
    }

    /// The context with this [`ContextId::index`].
    pub fn numbered(index: usize) -> Result<ContextId, String> {
        ContextId::all().nth(index).ok_or_else(|| {
            format!("there is no context {index}; the workers are 0 to 5, and the supervisor is 6")
        })
    }

    /// The six workers.
    pub fn workers() -> impl Iterator<Item = ContextId> {
        (0..WORKERS as u8).map(ContextId)
    }

    /// The workers, and then the supervisor.
    pub fn all() -> impl Iterator<Item = ContextId> {
        (0..=WORKERS as u8).map(ContextId)
    }

    /// The worker's number, or 6 for the supervisor.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The kind of context.
    pub const fn role(self) -> Role {
        if self.index() < WORKERS { Role::Worker } else { Role::Supervisor }
    }
}

impl fmt::Display for ContextId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.role() {
            Role::Supervisor => f.write_str("the supervisor"),
            Role::Worker => write!(f, "worker {}", self.0),
        }
    }
}

/// A clock that the host sets has only these, so that no deadline overflows.
const CLOCK_BITS: u64 = (1 << 62) - 1;
const WEIGHTS: Range<usize> = Slot::weight(0).index()..Slot::COUNT;

pub(crate) const SPARE_WORDS: usize = 256 - Slot::SPARE;

/// The slots that are a context's own: all but the weights.
pub(crate) type Registers = [u64; WEIGHTS.start];

/// One 64-bit word for each [`Slot`], in order of index. A 32-bit slot has zeros above.
///
/// There is a word for any index that a slot can hold, so that no access needs a bounds check.
#[derive(Clone, Debug)]
#[repr(transparent)]
pub struct Context([u64; 256]);

impl Default for Context {
    fn default() -> Context {
        Context([0; 256])
    }
}

impl Context {
    /// Reads a slot.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> u64 {
        self.0[slot.index()]
    }

    /// Reads the low 32 bits of a slot.
    #[inline(always)]
    pub fn word(&self, slot: Slot) -> u32 {
        self.get(slot) as u32
    }

    /// Writes a slot. Bits that it does not have are dropped, so `$mzero` stays zero.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: u64) {
        if !slot.is_zero() {
            let bits = if slot == Slot::CLOCK { CLOCK_BITS } else { slot.ty().mask() };
            self.put(slot, value & bits);
        }
    }

    /// Writes a value that is known to fit.
    #[inline(always)]
    pub(crate) fn put(&mut self, slot: Slot, value: u64) {
        self.0[slot.index()] = value;
    }

    /// The words that no slot names, where the interpreter holds a bundle's results until it ends.
    #[inline(always)]
    pub(crate) fn spare(&mut self) -> &mut [u64; SPARE_WORDS] {
        self.0.last_chunk_mut().expect("a context is longer")
    }

    /// The address of the next bundle.
    #[inline(always)]
    pub fn pc(&self) -> u32 {
        self.word(Slot::PC)
    }

    /// The floating-point control word.
    #[inline(always)]
    pub fn fp_control(&self) -> FpControl {
        FpControl::from_bits(self.word(Slot::FP_CTL))
    }

    /// Notes cycles that the clock has gained beyond one turn for each bundle.
    #[inline(always)]
    pub(crate) fn stall(&mut self, cycles: u64) {
        self.put(Slot::STALL, self.get(Slot::STALL).wrapping_add(cycles));
    }

    /// The weights are the supervisor's. An active worker reads them from a mirror among its own
    /// slots, which the tile keeps up to date.
    #[inline]
    pub(crate) fn mirror_weights(&mut self, supervisor: &Context) {
        self.0[WEIGHTS].copy_from_slice(&supervisor.0[WEIGHTS]);
    }

    #[inline]
    pub(crate) fn registers(&self) -> &Registers {
        self.0.first_chunk().expect("the weights come after them")
    }

    pub(crate) fn registers_mut(&mut self) -> &mut Registers {
        self.0.first_chunk_mut().expect("the weights come after them")
    }
}
