//! The floating-point control word, and the mode that meanings are specialised on.

use crate::{Arch, Csr, CsrAccess, Role};
use std::{fmt, str::FromStr};

/// The value of `FP_CTL`. The default has every flag off.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct FpControl(u32);

const FLAGS: [(&str, FpControl); 5] = [
    ("inv", FpControl::TRAP_INVALID),
    ("div0", FpControl::TRAP_DIVIDE_BY_ZERO),
    ("oflo", FpControl::TRAP_OVERFLOW),
    ("esr", FpControl::STOCHASTIC_ROUNDING),
    ("nanoo", FpControl::NAN_ON_OVERFLOW),
];

impl FpControl {
    /// Stop on an invalid operation.
    pub const TRAP_INVALID: FpControl = FpControl(Csr::FpControl.field("INV"));
    /// Stop on a division by zero.
    pub const TRAP_DIVIDE_BY_ZERO: FpControl = FpControl(Csr::FpControl.field("DIV0"));
    /// Stop on an overflow.
    pub const TRAP_OVERFLOW: FpControl = FpControl(Csr::FpControl.field("OFLO"));
    /// Round half results stochastically (ESR).
    pub const STOCHASTIC_ROUNDING: FpControl = FpControl(Csr::FpControl.field("ESR"));
    /// A half overflow gives NaN in place of the largest number (NANOO).
    pub const NAN_ON_OVERFLOW: FpControl = FpControl(Csr::FpControl.field("NANOO"));
    /// The bits that the register stores.
    pub(crate) const MASK: u32 = Csr::FpControl.bits(CsrAccess::ReadWrite);

    /// The control word with these bits, less any that cannot be set.
    pub const fn from_bits(bits: u32) -> FpControl {
        FpControl(bits & FpControl::MASK)
    }

    /// The bits, as `uget` reads them.
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether all the given flags are on.
    pub const fn contains(self, flags: FpControl) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// The same with no trap enabled.
    pub const fn without_traps(self) -> FpControl {
        FpControl(self.0 ^ self.traps())
    }

    /// The enabled traps, laid out as `FP_STS` is.
    pub(crate) const fn traps(self) -> u32 {
        self.0 & 7
    }
}

impl std::ops::BitOr for FpControl {
    type Output = FpControl;
    fn bitor(self, other: FpControl) -> FpControl {
        FpControl(self.0 | other.0)
    }
}

/// Reads a list such as `nanoo,esr`.
impl FromStr for FpControl {
    type Err = String;

    fn from_str(list: &str) -> Result<FpControl, String> {
        let mut names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.try_fold(FpControl::default(), |control, name| {
            match FLAGS.iter().find(|flag| flag.0.eq_ignore_ascii_case(name)) {
                Some(flag) => Ok(control | flag.1),
                None => Err(format!(
                    "`{name}` is not a floating-point flag; expected any of {}",
                    FpControl(FpControl::MASK)
                )),
            }
        })
    }
}

impl fmt::Display for FpControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on: Vec<_> = FLAGS.iter().filter(|flag| self.contains(flag.1)).map(|f| f.0).collect();
        f.write_str(&on.join(","))
    }
}

/// The state that decides which operations an instruction stands for.
///
/// It seldom changes, so code is compiled once for each mode that it is run in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mode {
    /// The architecture of the tile.
    pub arch: Arch,
    /// The kind of context that is running.
    pub role: Role,
    /// Its `FP_CTL`.
    pub control: FpControl,
    /// Whether anything reads `FP_STS`. If not, it is only kept up while a trap is enabled.
    pub status_is_read: bool,
    /// Whether other contexts are active too, so that accesses to memory are logged.
    pub is_logged: bool,
}

impl Mode {
    /// Whether instructions work out which exceptions they raise.
    pub(crate) const fn tracks_status(self) -> bool {
        self.status_is_read || self.control.traps() != 0
    }
}
