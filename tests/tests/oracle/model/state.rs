//! What one context can see of a tile.

use super::{Memory, Operand, Part};
use std::rc::Rc;

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Arch {
    #[default]
    Ipu2,
    Ipu21,
}

/// Bits of `$FP_STS`, and the bits of `$FP_CTL` that make them trap.
pub const INV: u32 = 1;
pub const DIV0: u32 = 2;
pub const OFLO: u32 = 4;
/// The other bits of `$FP_CTL` that can be set.
pub const ESR: u32 = 1 << 19;
pub const NANOO: u32 = 1 << 20;
/// The bits that `$FP_CTL`, `$FP_NFMT` and `$FP_SCL` hold. The rounding mode is always zero.
pub const FP_CTL_BITS: u32 = INV | DIV0 | OFLO | ESR | NANOO;
pub const FP_NFMT_BITS: u32 = 3;
pub const FP_SCL_BITS: u32 = 0x3F;

/// The registers with storage.
pub const M_REGISTERS: u8 = 12;
pub const A_REGISTERS: u8 = 8;

/// A word of the state.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Pc,
    M(u8),
    A(u8),
    Accumulator(u8),
    /// The number of issue slots that the instruction takes.
    IssueSlots,
}

/// Bits of a result that the manual does not fix.
#[derive(Clone)]
pub struct Latitude {
    pub place: Place,
    pub mask: u32,
    /// What the whole word must satisfy instead.
    pub accepts: Rc<dyn Fn(u32) -> bool>,
}

/// What `run` or `runall` gives a worker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Launch {
    pub pc: u32,
    pub vertex_base: u32,
    pub fp_sts: u32,
    pub fp_ctl: u32,
    pub fp_nfmt: u32,
    pub fp_scl: u32,
}

#[derive(Clone)]
pub struct State {
    pub arch: Arch,
    /// The worker's number, or `None` on the supervisor.
    pub worker: Option<u32>,
    pub pc: u32,
    pub m: [u32; M_REGISTERS as usize],
    pub a: [u32; A_REGISTERS as usize],
    pub accumulators: [u32; 32],
    /// `$CWEI_r_c` is number `4r + c`.
    pub weights: [u64; 64],
    pub tas: u32,
    /// `$PRNG_0` and `$PRNG_1`.
    pub generator: [u64; 2],
    /// On the supervisor, these three are the values that workers start with.
    pub fp_ctl: u32,
    pub fp_nfmt: u32,
    pub fp_scl: u32,
    pub fp_sts: u32,
    pub vertex_base: u32,
    pub worker_base: u32,
    pub cccsload: u32,
    pub dbg_data: u32,
    pub repeat_count: u32,
    pub repeat_first: u32,
    pub repeat_end: u32,
    /// Every worker that the supervisor has started.
    pub launches: Vec<Launch>,
    /// Whether it has started one since it last waited for them.
    pub has_active_workers: bool,
    pub memory: Memory,
    /// The issue slots that the instruction takes. It is 1 until the instruction changes it.
    pub issue_slots: u32,
    /// One bit for each `$a` register that the instruction has named as a destination.
    pub a_written: u16,
    pub latitudes: Vec<Latitude>,
}

impl State {
    /// Worker 0, with zeros everywhere.
    pub fn new(arch: Arch) -> State {
        State {
            arch,
            worker: Some(0),
            pc: 0,
            m: [0; _],
            a: [0; _],
            accumulators: [0; _],
            weights: [0; _],
            tas: 0,
            generator: [0; _],
            fp_ctl: 0,
            fp_nfmt: 0,
            fp_scl: 0,
            fp_sts: 0,
            vertex_base: 0,
            worker_base: 0,
            cccsload: 0,
            dbg_data: 0,
            repeat_count: 0,
            repeat_first: 0,
            repeat_end: 0,
            launches: Vec::new(),
            has_active_workers: false,
            memory: Memory::default(),
            issue_slots: 1,
            a_written: 0,
            latitudes: Vec::new(),
        }
    }

    /// Word `index` of an operand. A broadcast and an immediate are the same in every word.
    ///
    /// The manuals leave `$m14` and `$a8` to `$a13` to the chip. Zero is a value that they allow.
    pub fn word(&self, operand: Operand, index: u8) -> u32 {
        let aux = |number: u8| self.a.get(usize::from(number)).copied().unwrap_or(0);
        match operand {
            Operand::Immediate(word) => word,
            Operand::A { first, .. } => aux(first + index),
            Operand::Broadcast(number, Part::Word) => aux(number),
            Operand::Broadcast(number, Part::Lower) => (aux(number) & 0xFFFF) * 0x1_0001,
            Operand::Broadcast(number, Part::Upper) => (aux(number) >> 16) * 0x1_0001,
            Operand::M { first, .. } => match (first + index, self.worker) {
                (number @ ..M_REGISTERS, _) => self.m[usize::from(number)],
                (12, Some(_)) => self.worker_base,
                (13, Some(_)) => self.vertex_base,
                _ => 0,
            },
        }
    }

    /// The first word of an operand.
    pub fn read(&self, operand: Operand) -> u32 {
        self.word(operand, 0)
    }

    /// The first `N` words of an operand.
    pub fn words<const N: usize>(&self, operand: Operand) -> [u32; N] {
        std::array::from_fn(|index| self.word(operand, index as u8))
    }

    /// Writes a run of registers from its first. Those without storage ignore it.
    pub fn write(&mut self, operand: Operand, words: &[u32]) {
        for (register, &word) in operand.registers().zip(words) {
            let storage = match register {
                Operand::M { first, .. } => self.m.get_mut(usize::from(first)),
                Operand::A { first, .. } => {
                    self.a_written |= 1 << first;
                    self.a.get_mut(usize::from(first))
                }
                _ => None,
            };
            if let Some(storage) = storage {
                *storage = word;
            }
        }
    }

    /// The bits in `mask` are not compared. `accepts` judges the word that an engine gave.
    pub fn tolerate(&mut self, place: Place, mask: u32, accepts: impl Fn(u32) -> bool + 'static) {
        self.latitudes.push(Latitude { place, mask, accepts: Rc::new(accepts) });
    }

    /// The bits in `mask` may be anything.
    pub fn leave_open(&mut self, place: Place, mask: u32) {
        self.tolerate(place, mask, |_| true);
    }
}

impl Place {
    /// Word `index` of a destination.
    pub fn of(operand: Operand, index: u8) -> Place {
        match operand {
            Operand::M { first, .. } => Place::M(first + index),
            Operand::A { first, .. } => Place::A(first + index),
            _ => panic!("{operand:?} is not a destination"),
        }
    }
}
