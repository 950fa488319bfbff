//! Names for the words of a context's state.

use crate::Ty;
use ipujit_host::sync::LazyLock;
use std::collections::BTreeMap;
use std::fmt;

/// One word of a context's state: a register, a CSR, an accumulator or a weight.
///
/// Slots never overlap. Pairs and quads are runs of slots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u8);

const A: u8 = 16;
const NAMED: u8 = 32;
const ACCUMULATORS: u8 = 64;
const WEIGHTS: u8 = 96;

macro_rules! named_slots {
    ($($(#[$doc:meta])* $slot:ident $name:literal $ty:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Named { $($slot,)* }
        impl Slot {
            $($(#[$doc])* pub const $slot: Slot = Slot(NAMED + Named::$slot as u8);)*
        }
        const NAMES: &[(&str, Ty)] = &[$(($name, Ty::$ty),)*];
    };
}

named_slots! {
    /// The address of the next bundle.
    PC "pc" I32,
    /// Tile cycles, as this context sees them.
    CLOCK "clock" I64,
    /// During a run, the cycles that bundles have taken beyond one turn each. With the clock, that
    /// gives the number of bundles.
    STALL "stall" I64,
    /// The clock value from which on no bundle may issue.
    DEADLINE "deadline" I64,
    /// Worker status: the low bits are the worker's number.
    WSR "wsr" I32,
    /// Iterations left in the current `rpt`, this one included.
    REPEAT_COUNT "repeat_count" I32,
    /// The first bundle of the latest `rpt` body.
    REPEAT_FIRST "repeat_first" I32,
    /// The address after the latest `rpt` body.
    REPEAT_END "repeat_end" I32,
    /// Floating-point exception flags.
    FP_STS "fp_sts" I32,
    /// `FP_CTL` on a worker, and `FP_ICTL` on the supervisor.
    FP_CTL "fp_ctl" I32,
    /// The FP8 format: `FP_NFMT` on a worker, and `FP_INFMT` on the supervisor.
    FP_NFMT "fp_nfmt" I32,
    /// The FP8 scale: `FP_SCL` on a worker, and `FP_ISCL` on the supervisor.
    FP_SCL "fp_scl" I32,
    /// The scalar multiplicand of `f32v2axpy` and `f16v4mix`.
    TAS "tas" I32,
    /// The first word of the random generator.
    PRNG_0 "prng0" I64,
    /// The second word of the random generator.
    PRNG_1 "prng1" I64,
    /// Where the next weight is loaded from.
    CCCSLOAD "cccsload" I32,
    /// A word for debuggers, which is the same in all contexts.
    DBG_DATA "dbg_data" I32,
    /// The address of the latest indirect jump, which is to blame if it leads nowhere.
    JUMPED_FROM "jumped_from" I32,
    /// The first argument of a [`Request`](crate::Request).
    REQUEST_0 "request0" I32,
    /// The second argument of a request.
    REQUEST_1 "request1" I32,
    /// The third argument of a request.
    REQUEST_2 "request2" I32,
    /// While the supervisor issues, the fields of `CTXT_STS` for the workers that are active.
    WORKER_STATUS "worker_status" I32,
}

impl Slot {
    /// The size of an array that every slot indexes.
    pub const COUNT: usize = WEIGHTS as usize + 64;
    /// Where writes to read-only registers go. It and the three slots after it are no part of the state.
    pub const SINK: Slot = Slot(Slot::COUNT as u8);
    /// The first index after those, and after the latches of the eight aux registers.
    pub const SPARE: usize = Slot::a(8).latch().index();
    /// `$lr`.
    pub const LINK: Slot = Slot::m(10);
    /// `$sp`.
    pub const STACK: Slot = Slot::m(11);
    /// `$mworker_base`.
    pub const WORKER_BASE: Slot = Slot::m(12);
    /// `$mvertex_base`.
    pub const VERTEX_BASE: Slot = Slot::m(13);

    /// `$m0` to `$m15`.
    pub const fn m(number: u8) -> Slot {
        Slot(number % 16)
    }

    /// `$a0` to `$a15`.
    pub const fn a(number: u8) -> Slot {
        Slot(A + number % 16)
    }

    /// One of the 32 accumulators.
    pub const fn accumulator(number: u8) -> Slot {
        Slot(ACCUMULATORS + number % 32)
    }

    /// One of the 64 weight registers: `$CWEI_r_c` is number `4r + c`.
    pub const fn weight(number: u8) -> Slot {
        Slot(WEIGHTS + number % 64)
    }

    /// A register as a user would type it: in either letter case, with or without its `$`, or by
    /// an alias such as `lr`.
    pub fn named(name: &str) -> Result<Slot, String> {
        static NAMES: LazyLock<BTreeMap<String, Slot>> = LazyLock::new(|| {
            let aliases = [
                ("fp", Slot::m(9)),
                ("lr", Slot::LINK),
                ("sp", Slot::STACK),
                ("mworker_base", Slot::WORKER_BASE),
                ("mvertex_base", Slot::VERTEX_BASE),
            ];
            let own = Slot::all().map(|slot| (slot.to_string(), slot));
            own.chain(aliases.map(|(name, slot)| (name.to_owned(), slot))).collect()
        });
        let bare = name.strip_prefix('$').unwrap_or(name).to_ascii_lowercase();
        NAMES.get(&bare).copied().ok_or_else(|| {
            format!("`{name}` is not a register; expected one such as m0, a7, lr, pc or aacc3")
        })
    }

    /// Every slot, in order of index.
    pub fn all() -> impl Iterator<Item = Slot> {
        (0..NAMED + NAMES.len() as u8).chain(ACCUMULATORS..Slot::COUNT as u8).map(Slot)
    }

    /// The slot's place in a context.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register that stands `distance` places later in a pair or quad.
    pub const fn plus(self, distance: u8) -> Slot {
        Slot(self.0 + distance)
    }

    /// The first register of the aligned pair that holds this one.
    pub(crate) const fn pair(self) -> Slot {
        Slot(self.0 & !1)
    }

    /// The second register of that pair.
    pub(crate) const fn high(self) -> Slot {
        Slot(self.0 | 1)
    }

    /// Where an aux register's old value is kept during a bundle. It is no part of the state.
    pub(crate) const fn latch(self) -> Slot {
        Slot::SINK.plus(4 + self.0 - A)
    }

    /// The width of the slot's value.
    pub const fn ty(self) -> Ty {
        match self.0 {
            WEIGHTS.. => Ty::I64,
            NAMED..ACCUMULATORS => NAMES[(self.0 - NAMED) as usize].1,
            _ => Ty::I32,
        }
    }

    /// Whether this is a register without storage, which reads as zero.
    pub const fn is_zero(self) -> bool {
        matches!(self.0, 14 | 15 | 24..NAMED)
    }

    /// Whether an instruction that names this register as its destination changes it.
    pub const fn is_writable(self) -> bool {
        !matches!(self.0, 12..A | 24..NAMED)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            n @ ..A => write!(f, "m{n}"),
            n @ A..NAMED => write!(f, "a{}", n - A),
            n @ NAMED..ACCUMULATORS => f.write_str(NAMES[usize::from(n - NAMED)].0),
            n @ ACCUMULATORS..WEIGHTS => write!(f, "aacc{}", n - ACCUMULATORS),
            n => write!(f, "cwei{}", n - WEIGHTS),
        }
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for Slot {
    type Err = String;

    fn from_str(name: &str) -> Result<Slot, String> {
        let found = Slot::all().find(|slot| slot.to_string() == name);
        found.ok_or_else(|| format!("`{name}` is not a register"))
    }
}

/// A set of slots.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct SlotSet([u64; Slot::COUNT.div_ceil(64)]);

impl SlotSet {
    /// The weight registers.
    pub const WEIGHTS: SlotSet =
        SlotSet([0, u64::MAX << (WEIGHTS - 64), u64::MAX >> (128 - WEIGHTS)]);

    /// Adds a slot.
    pub fn insert(&mut self, slot: Slot) {
        self.0[slot.index() / 64] |= 1 << (slot.index() % 64);
    }

    /// Whether the slot is in the set.
    pub fn contains(&self, slot: Slot) -> bool {
        self.0[slot.index() / 64] >> (slot.index() % 64) & 1 != 0
    }

    /// The slots in order of index.
    pub fn iter(self) -> impl Iterator<Item = Slot> {
        self.0.into_iter().zip((0u8..).step_by(64)).flat_map(|(word, first)| {
            let rest = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(rest(word), move |bits| rest(bits & (bits - 1)))
                .map(move |bits| Slot(first + bits.trailing_zeros() as u8))
        })
    }

    #[inline]
    fn combine(self, other: SlotSet, with: fn(u64, u64) -> u64) -> SlotSet {
        SlotSet(std::array::from_fn(|i| with(self.0[i], other.0[i])))
    }
}

impl std::ops::BitOr for SlotSet {
    type Output = SlotSet;
    fn bitor(self, other: SlotSet) -> SlotSet {
        self.combine(other, |a, b| a | b)
    }
}

impl std::ops::BitAnd for SlotSet {
    type Output = SlotSet;
    #[inline]
    fn bitand(self, other: SlotSet) -> SlotSet {
        self.combine(other, |a, b| a & b)
    }
}

impl std::ops::Sub for SlotSet {
    type Output = SlotSet;
    fn sub(self, other: SlotSet) -> SlotSet {
        self.combine(other, |a, b| a & !b)
    }
}

impl FromIterator<Slot> for SlotSet {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> SlotSet {
        let mut set = SlotSet::default();
        slots.into_iter().for_each(|slot| set.insert(slot));
        set
    }
}
