//! What a meaning may do. The interpreter and the lifter each implement this.

use crate::memory_map::TileAddress;
use crate::op::{self, Lanewise, UNITS, UnitArgs};
use crate::{Argument, DecodeError, Mode, Part, RepeatError, Slot, memory_map};
use std::fmt;

/// The width of a value. A value holds as many lanes as fit.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    /// One register.
    I32,
    /// A register pair.
    I64,
}

impl Ty {
    /// The size in bytes.
    pub const fn bytes(self) -> usize {
        4 << self as usize
    }

    /// A value with every bit set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes())
    }

    /// The type of this many bytes.
    pub const fn of_bytes(bytes: usize) -> Option<Ty> {
        match bytes {
            4 => Some(Ty::I32),
            8 => Some(Ty::I64),
            _ => None,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{}", 8 * self.bytes())
    }
}

/// The size of a memory access, which is also its alignment.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Width {
    /// 8 bits.
    Byte,
    /// 16 bits.
    Half,
    /// 32 bits.
    Word,
    /// 64 bits.
    Pair,
    /// 128 bits, in interleaved memory. It is checked whole and then loaded as two pairs.
    Quad,
}

impl Width {
    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    /// The type that a load gives, zero-extended.
    pub const fn ty(self) -> Ty {
        if self.bytes() > 4 { Ty::I64 } else { Ty::I32 }
    }

    /// The first and last address at which an access of this width is allowed.
    pub const fn bounds(self) -> (u32, u32) {
        let quad = matches!(self, Width::Quad);
        let first = if quad { memory_map::INTERLEAVED } else { memory_map::BASE };
        (first, memory_map::END - self.bytes())
    }
}

/// The kind of a context.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Role {
    /// Launches workers, and has no floating point.
    Supervisor,
    /// One of the six workers.
    Worker,
}

impl Role {
    /// Tile cycles from one bundle to the next.
    pub const fn cycles_per_issue(self) -> u64 {
        match self {
            Role::Supervisor => 1,
            Role::Worker => crate::WORKERS as u64,
        }
    }

    /// How many bytes past the PC instructions may be being fetched from.
    pub const fn fetch_distance(self) -> u32 {
        match self {
            Role::Supervisor => 64,
            Role::Worker => 16,
        }
    }
}

/// Why a bundle could not be executed. A bundle that faults changes nothing, except as its fault says.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// An address is not a multiple of the access's size.
    #[error("{address:#x} is not aligned for a {}-byte access", width.bytes())]
    Misaligned {
        /// The address.
        address: u32,
        /// The access's size.
        width: Width,
    },
    /// An address is outside the memory that the access may use.
    #[error("a {}-byte access to {address:#x} is outside {}", width.bytes(), region(*width))]
    OutOfRange {
        /// The address.
        address: u32,
        /// The access's size.
        width: Width,
    },
    /// The second load of `ld2xst64pace` is below interleaved memory.
    #[error("the second load is outside {}", region(Width::Quad))]
    NotInterleaved,
    /// One instruction accesses two addresses in one bank.
    #[error("{0:#x} and {1:#x} are in one memory bank, and one instruction accesses both")]
    BankConflict(TileAddress, TileAddress),
    /// An access is to a bank that the context's instructions are being fetched from.
    #[error("{address:#x} is in the memory bank that the code at {code:#x} is fetched from")]
    FetchConflict {
        /// The address that is accessed.
        address: TileAddress,
        /// An address in the same bank that is being fetched.
        code: TileAddress,
    },
    /// An instruction names this register as two of its destinations.
    #[error("${0} is two destinations of one instruction")]
    TwoDestinations(Slot),
    /// A branch, whether or not it is taken, names an address that cannot be executed.
    #[error("the branch's target {0:#x} is not an instruction address in executable memory")]
    BranchTarget(u32),
    /// Control reached an address that holds no instruction.
    #[error("there is no instruction at {0:#x}")]
    NoInstruction(u32),
    /// Control reached this word, which is no instruction.
    #[error("the word {0:#010x} cannot be executed: {1}")]
    Undefined(u32, DecodeError),
    /// A `rpt` cannot run its body.
    #[error("{0}")]
    Repeat(RepeatError),
    /// The bundle would outdate what the [`Program`](crate::Program) holds for this address. It runs
    /// once the tile has moved to a fork, which `ipujit::Tile` does by itself.
    #[error("the code at {0:#x} is about to change")]
    StaleCode(u32),
    /// Code that was loaded at run time reads `FP_STS`, which nothing has kept up to date.
    #[error(
        "$FP_STS is kept only if the linked code reads it too, or after `track_fp_status`; \
         this code was loaded later"
    )]
    UntrackedStatus,
    /// The instruction belongs to the other kind of context.
    #[error("this instruction cannot run on {}", context(*.0))]
    WrongRole(Role),
    /// The context has no CSR of this index.
    #[error("there is no CSR {0} for this instruction to reach")]
    Csr(u32),
    /// An immediate selects a variant of the instruction that does not exist.
    #[error("the immediate {0:#x} has no meaning for this instruction")]
    Immediate(u32),
    /// A floating-point exception whose trap is enabled. `FP_STS` has its flags, and any noise for
    /// stochastic rounding has been drawn.
    #[error("floating-point trap: {}", exception(*.0))]
    FloatingPoint(u32),
    /// The trap for an overflow in `f32div`, which comes only after its bundle has completed.
    #[error("floating-point trap: overflow in the `f32div` that ran just before this")]
    DivisionOverflow,
    /// `runall` needs every worker idle.
    #[error("`runall` while a worker is active; a `sync` is missing")]
    WorkersActive,
    /// `run` or `runall` was given an entry that is misaligned or is not in executable memory.
    #[error("a worker cannot be launched at {0:#x}")]
    LaunchEntry(u32),
    /// `run` or `runall` was given a misaligned vertex base.
    #[error("the vertex base {0:#x} is not a multiple of 4")]
    LaunchBase(u32),
}

// Every meaning returns this, and a larger one would go through memory.
const _: () = assert!(size_of::<Result<(), Fault>>() == 8);

fn region(width: Width) -> String {
    let kind = if width == Width::Quad { "interleaved" } else { "tile" };
    format!("{kind} memory ({:#x} to {:#x})", width.bounds().0, memory_map::END - 1)
}

fn context(role: Role) -> &'static str {
    if role == Role::Worker { "a worker" } else { "the supervisor" }
}

fn exception(flag: u32) -> &'static str {
    match flag {
        op::status::INVALID => "invalid operation",
        op::status::DIVIDE_BY_ZERO => "division by zero",
        _ => "overflow",
    }
}

/// Something that a context asks of the tile. The arguments are in the `REQUEST` slots.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Request {
    /// End this worker. Argument: its exit status.
    Exit,
    /// Launch one worker. Arguments: entry and vertex base.
    Run,
    /// Launch all workers. Arguments: entry, vertex base, and the step from one base to the next.
    RunAll,
    /// Wait. Argument: the sync zone.
    Sync,
    /// Stop for the host. Argument: the trap's number.
    Trap,
    /// Leave an instruction of the exchange to the host. Argument: its first word.
    Exchange,
    /// Ask the host for a CSR that is not modelled. Argument: its index.
    ReadCsr,
    /// Tell the host of a write to such a CSR. Arguments: its index and the value.
    WriteCsr,
    /// Show every context the value that has been written to `DBG_DATA`.
    Share,
}

impl Request {
    /// Every request, in order of discriminant.
    pub const ALL: [Request; 9] = [
        Request::Exit,
        Request::Run,
        Request::RunAll,
        Request::Sync,
        Request::Trap,
        Request::Exchange,
        Request::ReadCsr,
        Request::WriteCsr,
        Request::Share,
    ];
}

/// Where control goes after a bundle, if not to the next one.
#[derive(Clone, Copy, Debug)]
pub enum Transfer<V> {
    /// To this address.
    Jump(u32),
    /// To this address, which is expected to come back to the next bundle.
    Call(u32),
    /// To this address if the value is not zero.
    IfNonZero(V, u32),
    /// To this address if the value is zero.
    IfZero(V, u32),
    /// To the address in the value.
    Indirect(V),
    /// To the tile's scheduler, and then on to the next bundle.
    Request(Request),
}

impl Transfer<u64> {
    /// The address that is branched to, if a branch is taken.
    #[inline(always)]
    pub fn target(self) -> Option<u32> {
        match self {
            Transfer::Jump(target) | Transfer::Call(target) => Some(target),
            Transfer::IfNonZero(1.., target) | Transfer::IfZero(0, target) => Some(target),
            Transfer::Indirect(target) => Some(target as u32),
            Transfer::IfNonZero(..) | Transfer::IfZero(..) | Transfer::Request(_) => None,
        }
    }
}

/// The primitive steps from which every meaning is built.
///
/// Writes take effect when the bundle ends. So that the interpreter need not buffer them, a meaning
/// reads each slot before it writes it. Unless it traps, it also does all that can fault first.
pub trait Machine {
    /// A value, or the name of one.
    type Value: Copy;

    /// The mode that the bundle runs in.
    fn mode(&self) -> Mode;
    /// The bundle's address.
    fn address(&self) -> u32;
    /// The address after the bundle.
    fn next_address(&self) -> u32;
    /// A constant. Bits beyond the type are dropped.
    fn constant(&mut self, ty: Ty, bits: u64) -> Self::Value;
    /// Applies an operation to each lane. `ty` is the type of the result.
    fn apply<O: Lanewise>(&mut self, ty: Ty, args: &[Self::Value]) -> Self::Value;
    /// Reads a slot.
    fn get(&mut self, slot: Slot) -> Self::Value;
    /// Writes a slot. One from [`Slot::SINK`] on is never read.
    fn set(&mut self, slot: Slot, value: Self::Value);
    /// Faults if an access to this address would be misaligned or out of range.
    fn check(&mut self, address: Self::Value, width: Width) -> Result<(), Fault>;
    /// Faults if two addresses that have been checked are in one bank, unless that is turned off.
    fn check_banks(&mut self, addresses: [Self::Value; 2]) -> Result<(), Fault>;
    /// Reads up to 64 bits of memory.
    fn load(&mut self, address: Self::Value, width: Width) -> Result<Self::Value, Fault>;
    /// Writes 32 or 64 bits of memory.
    fn store(
        &mut self,
        address: Self::Value,
        width: Width,
        value: Self::Value,
    ) -> Result<(), Fault>;
    /// Faults if the 32-bit value is not zero.
    fn fault_if(&mut self, value: Self::Value, fault: Fault) -> Result<(), Fault>;
    /// Redirects control.
    fn transfer(&mut self, transfer: Transfer<Self::Value>);

    /// Writes a constant to a slot if `test`, the condition of the bundle's branch, is not zero.
    #[inline(always)]
    fn set_on_branch(&mut self, test: Self::Value, slot: Slot, bits: u32) {
        let (new, old) = (self.word(bits), self.get(slot));
        let value = self.apply::<op::Select>(Ty::I32, &[test, new, old]);
        self.set(slot, value);
    }

    /// Applies an operation that gives a word to the arguments of some units, in turn. The results of
    /// the others mean nothing.
    #[inline(always)]
    fn apply_for_units<O: Lanewise>(
        &mut self,
        units: impl Iterator<Item = usize>,
        args: &UnitArgs<Self::Value>,
    ) -> [Self::Value; UNITS] {
        let mut results = args[0];
        for unit in units {
            results[unit] = self.apply::<O>(Ty::I32, &args.each_ref().map(|arg| arg[unit]));
        }
        results
    }

    /// A 32-bit constant.
    #[inline(always)]
    fn word(&mut self, bits: u32) -> Self::Value {
        self.constant(Ty::I32, bits.into())
    }

    /// Applies an operation to two 32-bit values.
    #[inline(always)]
    fn binary<O: Lanewise>(&mut self, a: Self::Value, b: Self::Value) -> Self::Value {
        self.apply::<O>(Ty::I32, &[a, b])
    }

    /// Applies an operation to a 32-bit value and a constant.
    #[inline(always)]
    fn with<O: Lanewise>(&mut self, a: Self::Value, b: u32) -> Self::Value {
        let b = self.word(b);
        self.binary::<O>(a, b)
    }

    /// The pair of two words.
    #[inline(always)]
    fn pack(&mut self, low: Self::Value, high: Self::Value) -> Self::Value {
        self.apply::<op::Pack>(Ty::I64, &[low, high])
    }

    /// The two words of a pair, low first.
    #[inline(always)]
    fn unpack(&mut self, pair: Self::Value) -> [Self::Value; 2] {
        [self.apply::<op::Low>(Ty::I32, &[pair]), self.apply::<op::High>(Ty::I32, &[pair])]
    }

    /// Copies one half of a word to both halves.
    #[inline(always)]
    fn splat(&mut self, word: Self::Value, part: Part) -> Self::Value {
        let half = match part {
            Part::Whole => return word,
            Part::Lower => word,
            Part::Upper => self.with::<op::Shr>(word, 16),
        };
        self.apply::<op::SplatHalf>(Ty::I32, &[half])
    }

    /// Repeats a word to fill a value of this type.
    #[inline(always)]
    fn fill(&mut self, ty: Ty, word: Self::Value) -> Self::Value {
        if ty == Ty::I64 { self.pack(word, word) } else { word }
    }

    /// The value of a source operand. A quad is read as two pairs.
    #[inline(always)]
    fn read(&mut self, ty: Ty, from: Argument) -> Self::Value {
        let word = self.get(from.source);
        if let Some(part) = from.broadcast {
            std::hint::cold_path();
            let word = self.splat(word, part);
            return self.fill(ty, word);
        }
        if ty == Ty::I32 {
            return self.with::<op::Or>(word, from.immediate());
        }
        let high = self.get(from.source.high());
        self.pack(word, high)
    }

    /// Writes a destination operand. Read-only registers keep their value.
    #[inline(always)]
    fn write(&mut self, ty: Ty, to: Argument, value: Self::Value) {
        if ty == Ty::I32 {
            return self.set(to.target, value);
        }
        let [low, high] = self.unpack(value);
        self.set(to.target, low);
        self.set(to.target.high(), high);
    }
}
