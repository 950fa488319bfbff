//! Control and status registers, and their fields.

use crate::{Arch, Role};
use std::{fmt, str::FromStr};

/// What instructions can do with a field. Bits that are in no field read as zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CsrAccess {
    /// It holds what was last written.
    ReadWrite,
    /// The tile sets it, and a write is ignored.
    ReadOnly,
    /// A write has an effect elsewhere, and it reads as zero.
    WriteOnly,
    /// It reads as zero whenever a program can look, and a write is ignored.
    Zero,
}

/// A run of bits in a CSR.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CsrField {
    /// The manual's name for it.
    pub name: &'static str,
    /// Its lowest bit.
    pub shift: u32,
    /// How many bits it has.
    pub size: u32,
    /// What instructions can do with it.
    pub access: CsrAccess,
}

impl CsrField {
    /// Its bits, in place.
    pub const fn bits(self) -> u32 {
        u32::MAX >> (32 - self.size) << self.shift
    }
}

/// The facts about one CSR.
#[derive(Debug)]
pub struct CsrRow {
    /// The name in source, without its `$`.
    pub name: &'static str,
    /// What it is for, in a sentence or two.
    pub summary: &'static str,
    /// The only kind of context that has it, if there is only one.
    pub role: Option<Role>,
    /// Its place among that context's CSRs. `uget` and `uput` reach those from [`Csr::UPPER`] on.
    pub address: u32,
    /// The first architecture to have it.
    pub since: Arch,
    /// Its fields, from the lowest.
    pub fields: &'static [CsrField],
}

const WORKER: Option<Role> = Some(Role::Worker);
const SUPERVISOR: Option<Role> = Some(Role::Supervisor);
const BOTH: Option<Role> = None;

macro_rules! csrs {
    ($(
        #[doc = $summary:literal]
        $csr:ident $name:literal $role:ident $address:literal $(@$since:ident)?
        [$($field:ident $bits:expr => $access:ident),*];
    )*) => {
        /// A control and status register. In source its name is an integer constant.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[non_exhaustive]
        pub enum Csr { $(#[doc = concat!("`$", $name, "`.", $summary)] $csr,)* }

        const ROWS: &[CsrRow] = &[$(CsrRow {
            name: $name,
            summary: $summary.trim_ascii(),
            role: $role,
            address: $address,
            since: [$(Arch::$since,)? Arch::Ipu2][0],
            fields: &[$(CsrField {
                name: stringify!($field),
                shift: $bits.start,
                size: $bits.end - $bits.start,
                access: CsrAccess::$access,
            }),*],
        },)*];

        impl Csr {
            /// Every CSR.
            pub const ALL: &[Csr] = &[$(Csr::$csr,)*];
        }
    };
}

csrs! {
    /// The address of the instruction that reads it.
    Pc "PC" BOTH 0x00 [ADDR 2..20 => ReadOnly];
    /// The worker's number, from 0 to 5.
    Wsr "WSR" WORKER 0x01 [CTXTID_M1 0..3 => ReadOnly, ETYPE 4..8 => Zero, ERPT 9..10 => Zero];
    /// The address of the vertex's state, which is also `$mvertex_base`.
    VertexBase "VERTEX_BASE" WORKER 0x02 [ADDR 2..20 => ReadOnly];
    /// The address of the worker's scratch, which is also `$mworker_base`.
    WorkerBase "WORKER_BASE" WORKER 0x03 [ADDR 0..20 => ReadOnly];
    /// The iterations that a `rpt` has left.
    RepeatCount "REPEAT_COUNT" WORKER 0x04 [VALUE 0..16 => ReadOnly];
    /// The first bundle of the latest `rpt` body.
    RepeatFirst "REPEAT_FIRST" WORKER 0x05 [ADDR 3..20 => ReadOnly];
    /// The address after the latest `rpt` body.
    RepeatEnd "REPEAT_END" WORKER 0x06 [ADDR 3..20 => ReadOnly];
    /// The low word of the count of tile cycles.
    CountLow "COUNT_L" BOTH 0x60 [VALUE 0..32 => ReadOnly];
    /// The high word of the count of tile cycles.
    CountHigh "COUNT_U" BOTH 0x61 [VALUE 0..32 => ReadOnly];
    /// One word that all contexts share.
    DebugData "DBG_DATA" BOTH 0x70 [VALUE 0..32 => ReadWrite];
    /// The channel of the latest hardware breakpoint.
    DebugBreakId "DBG_BRK_ID" BOTH 0x71 [CHAN_ID 0..1 => Zero];
    /// The floating-point exceptions that have been raised.
    FpStatus "FP_STS" WORKER 0x100 [INV 0..1 => ReadOnly, DIV0 1..2 => ReadOnly, OFLO 2..3 => ReadOnly];
    /// A one clears that flag of `$FP_STS`, or in `ZAACC` all accumulators.
    FpClear "FP_CLR" WORKER 0x101 [
        INV 0..1 => WriteOnly, DIV0 1..2 => WriteOnly, OFLO 2..3 => WriteOnly, ZAACC 3..4 => WriteOnly
    ];
    /// Enables the three traps, stochastic rounding, and NaN for a half that overflows.
    FpControl "FP_CTL" WORKER 0x102 [
        INV 0..1 => ReadWrite, DIV0 1..2 => ReadWrite, OFLO 2..3 => ReadWrite, RND 16..19 => Zero,
        ESR 19..20 => ReadWrite, NANOO 20..21 => ReadWrite
    ];
    /// The low half of the random generator's first word.
    Prng00 "PRNG_0_0" WORKER 0x103 [VALUE 0..32 => ReadWrite];
    /// The high half of the random generator's first word.
    Prng01 "PRNG_0_1" WORKER 0x104 [VALUE 0..32 => ReadWrite];
    /// The low half of the random generator's second word.
    Prng10 "PRNG_1_0" WORKER 0x105 [VALUE 0..32 => ReadWrite];
    /// The high half of the random generator's second word.
    Prng11 "PRNG_1_1" WORKER 0x106 [VALUE 0..32 => ReadWrite];
    /// Sets the whole random generator from one word.
    PrngSeed "PRNG_SEED" WORKER 0x107 [VALUE 0..32 => WriteOnly];
    /// The float of `f32v2axpy`, or the two halves of `f16v4mix`.
    Tas "TAS" WORKER 0x108 [F16_0 0..16 => ReadWrite, F16_16 16..32 => ReadWrite];
    /// The 8-bit formats of weights and of registers: 0 for 1-5-2, and 1 for 1-4-3.
    FpFormat "FP_NFMT" WORKER 0x109 @Ipu21 [CWEI_FMT 0..1 => ReadOnly, ARF_FMT 1..2 => ReadWrite];
    /// The signed power of two that scales the results of 8-bit instructions.
    FpScale "FP_SCL" WORKER 0x10A @Ipu21 [SCALE 0..6 => ReadWrite];
    /// A one in `ZCWEI` clears the weights. The manual leaves it out, and PopLibs uses it.
    Control "CR" SUPERVISOR 0x02 [ZCWEI 2..3 => WriteOnly];
    /// What `$FP_CTL` holds when a worker is launched.
    FpInitialControl "FP_ICTL" SUPERVISOR 0x20 [
        INV 0..1 => ReadWrite, DIV0 1..2 => ReadWrite, OFLO 2..3 => ReadWrite, RND 16..19 => Zero,
        ESR 19..20 => ReadWrite, NANOO 20..21 => ReadWrite
    ];
    /// What `$FP_NFMT` holds when a worker is launched.
    FpInitialFormat "FP_INFMT" SUPERVISOR 0x31 @Ipu21 [
        CWEI_FMT 0..1 => ReadWrite, ARF_FMT 1..2 => ReadWrite
    ];
    /// What `$FP_SCL` holds when a worker is launched.
    FpInitialScale "FP_ISCL" SUPERVISOR 0x33 @Ipu21 [SCALE 0..6 => ReadWrite];
    /// Where `ld64putcs` and `ld128putcs` load from next.
    WeightAddress "CCCSLOAD" SUPERVISOR 0x50 [ADDR 0..20 => ReadWrite];
    /// For each context, 1 if it is active and 0 if not.
    ContextStatus "CTXT_STS" SUPERVISOR 0x72 [
        SU 0..2 => ReadOnly, W0 2..4 => ReadOnly, W1 4..6 => ReadOnly, W2 6..8 => ReadOnly,
        W3 8..10 => ReadOnly, W4 10..12 => ReadOnly, W5 12..14 => ReadOnly, ERERR 27..30 => Zero,
        EERR 30..31 => Zero, MERR 31..32 => Zero
    ];
}

impl Csr {
    /// The address that index 0 of `uget` and `uput` stands for.
    pub const UPPER: u32 = 0x100;

    /// Its facts.
    pub const fn row(self) -> &'static CsrRow {
        &ROWS[self as usize]
    }

    /// Every name, without its `$`, and the index that it stands for.
    pub fn names() -> impl Iterator<Item = (&'static str, u32)> {
        Csr::ALL.iter().map(|csr| (csr.row().name, csr.index()))
    }

    /// The number that its name stands for.
    pub const fn index(self) -> u32 {
        self.row().address % Csr::UPPER
    }

    /// Whether this kind of context has it.
    pub fn belongs_to(self, role: Role) -> bool {
        self.row().role.is_none_or(|only| only == role)
    }

    /// Whether a write to it can have any effect.
    pub const fn is_writable(self) -> bool {
        self.bits(CsrAccess::ReadWrite) | self.bits(CsrAccess::WriteOnly) != 0
    }

    /// The bits of all its fields that have this access.
    pub const fn bits(self, access: CsrAccess) -> u32 {
        let (mut fields, mut bits) = (self.row().fields, 0);
        while let [field, rest @ ..] = fields {
            if field.access as u8 == access as u8 {
                bits |= field.bits();
            }
            fields = rest;
        }
        bits
    }

    /// The bits of a field, for use in constants: a wrong name then stops the build.
    pub const fn field(self, name: &str) -> u32 {
        let mut fields = self.row().fields;
        while let [field, rest @ ..] = fields {
            if field.name.eq_ignore_ascii_case(name) {
                return field.bits();
            }
            fields = rest;
        }
        panic!("the CSR has no such field")
    }

    /// Whether the supervisor may have a CSR of this index that is not in the table. It has none at
    /// 255, which `strap` relies on.
    pub fn is_unmodelled(index: u32) -> bool {
        index < 255 && Csr::at(Arch::Ipu21, Role::Supervisor, index).is_none()
    }

    /// The register that a context has at this address.
    pub(crate) fn at(arch: Arch, role: Role, address: u32) -> Option<Csr> {
        Csr::ALL.iter().copied().find(|csr| {
            csr.row().address == address && csr.belongs_to(role) && csr.row().since <= arch
        })
    }
}

impl fmt::Display for Csr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().name)
    }
}

impl FromStr for Csr {
    type Err = String;

    fn from_str(name: &str) -> Result<Csr, String> {
        let bare = name.strip_prefix('$').unwrap_or(name);
        let found = Csr::ALL.iter().find(|csr| csr.row().name.eq_ignore_ascii_case(bare));
        found.copied().ok_or_else(|| format!("`{name}` is not a CSR"))
    }
}
