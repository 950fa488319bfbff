//! The codes that the `class` instructions give. Only 1, 2 and 5 are known to be the IPU's.

use super::lane::each;
use super::{Bits, quarter};

const SIGNALLING_NAN: u8 = 1;
const QUIET_NAN: u8 = 2;
// Negative, and then positive.
const INFINITY: [u8; 2] = [3, 8];
const NORMAL: [u8; 2] = [4, 7];
const ZERO: [u8; 2] = [5, 6];
const DENORMAL: [u8; 2] = [9, 10];

/// The class of a number, given the bits of its magnitude and of the least normal one.
#[inline(always)]
fn of_number(negative: bool, size: u32, least_normal: u32, infinite: bool) -> u8 {
    let codes = if infinite { INFINITY } else { NORMAL };
    let codes = if size < least_normal { DENORMAL } else { codes };
    let codes = if size == 0 { ZERO } else { codes };
    if negative { codes[0] } else { codes[1] }
}

#[inline(always)]
fn of_ieee(bits: u32, sign: u32, least_normal: u32) -> u8 {
    let (size, infinity) = (bits & (sign - 1), sign - least_normal);
    let nan = if size & (least_normal >> 1) == 0 { SIGNALLING_NAN } else { QUIET_NAN };
    let number = of_number(bits & sign != 0, size, least_normal, size == infinity);
    if size > infinity { nan } else { number }
}

#[inline(always)]
pub fn of_float(float: f32) -> u32 {
    of_ieee(float.to_bits(), 1 << 31, 1 << 23).into()
}

#[inline(always)]
pub fn of_halves(halves: u64) -> u32 {
    u32::from_le_bytes(each(|lane| of_ieee(u16::lane_of(halves, lane).into(), 1 << 15, 1 << 10)))
}

#[inline(always)]
pub fn of_quarters(codes: u32, format: u32) -> u32 {
    let least_normal = 1 << quarter::Format::new(format).mantissa_bits;
    u32::from_le_bytes(each(|lane| {
        let code = u32::from(codes.to_le_bytes()[lane]);
        let number = of_number(code > quarter::NAN, code & quarter::MAX, least_normal, false);
        if code == quarter::NAN { SIGNALLING_NAN } else { number }
    }))
}
