//! Every constant that the manuals' text names without giving its value.

use crate::model::Exception;

/// `TFPU_F32_GEN_QNAN`, from PopLibs' `GfloatConst.hpp`. It rounds to the half NaN of page 50.
pub const SINGLE_NAN: u32 = 0x7FD9_C07E;

/// `TFPU_CLASS_*`. PopLibs tests for 1, 2 and 5. The others are assumed.
#[derive(Clone, Copy)]
pub enum Class {
    SignallingNan = 1,
    QuietNan = 2,
    NegativeInfinity = 3,
    NegativeNormal = 4,
    NegativeZero = 5,
    PositiveZero = 6,
    PositiveNormal = 7,
    PositiveInfinity = 8,
    NegativeDenormal = 9,
    PositiveDenormal = 10,
}

const UNKNOWN_FLAGS: Exception = Exception::Undefined("the flags set a bit of no known field");

/// The immediate of `gina`. PopLibs shows bit 0, and the order of the list on page 156 suggests bit 1.
pub struct GinaFlags {
    pub odd: bool,
    pub set: usize,
}

impl GinaFlags {
    pub const BITS: u32 = 0b11;

    pub fn decode(flags: u32) -> Result<GinaFlags, Exception> {
        if flags & !Self::BITS != 0 {
            return Err(UNKNOWN_FLAGS);
        }
        Ok(GinaFlags { odd: flags & 1 != 0, set: (flags >> 1) as usize })
    }
}

/// The immediate of AMP and SLIC, laid out as in our `gc_tile_defines.h`.
pub struct MatrixFlags {
    /// How many of each set's four engines work.
    pub engines: usize,
    /// AMP's phase, or SLIC's weight set. Single-precision SLIC has its phase below its weight set.
    pub selector: usize,
}

impl MatrixFlags {
    /// Only single-precision inputs have a third bit in the selector.
    pub fn bits(single: bool) -> u32 {
        if single { 0b11_0111 } else { 0b11_0011 }
    }

    pub fn decode(flags: u32, single: bool) -> Result<MatrixFlags, Exception> {
        if flags & !Self::bits(single) != 0 {
            return Err(UNKNOWN_FLAGS);
        }
        Ok(MatrixFlags { engines: (flags >> 4) as usize + 1, selector: (flags & 7) as usize })
    }
}
