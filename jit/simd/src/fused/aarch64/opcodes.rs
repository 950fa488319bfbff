//! The NEON instruction for each node, with zero for every register.

use crate::fused::node::{Binary, Lane, Relation, Rounding, Shift, Test, Unary};

pub const OR: u32 = 0x4EA0_1C00;
/// `bsl`, whose result starts as the mask.
pub const SELECT: u32 = 0x6E60_1C00;
pub const NEGATE: u32 = 0x6EA0_B800;
pub const MULTIPLY_ADD: u32 = 0x4E20_CC00;
/// `fmax`, which gives a NaN if either is one.
pub const FLOAT_MAX: u32 = 0x4E20_F400;
/// `umaxp`
pub const PAIRWISE_MAX: u32 = 0x6EA0_A400;
/// `uxtl`
pub const EXTEND_BYTES: u32 = 0x2F08_A400;
pub const EXTEND_HALVES: u32 = 0x2F10_A400;
/// `dup` of the lowest lane.
pub const SPLAT_WORD: u32 = 0x4E04_0400;
pub const SPLAT_PAIR: u32 = 0x4E08_0400;

/// `ext`, which turns a vector that is given twice by this many bytes.
pub fn rotate(bytes: u32) -> u32 {
    0x6E00_0000 | bytes << 11
}

/// `str` of a vector's low 4, 8 or 16 bytes, at a multiple of that from a base.
pub fn store(bytes: u32) -> u32 {
    match bytes {
        4 => 0xBD00_0000,
        8 => 0xFD00_0000,
        _ => 0x3D80_0000,
    }
}

/// The `ldr` that goes with it.
pub fn load(bytes: u32) -> u32 {
    store(bytes) | 1 << 22
}

fn on(lane: Lane, opcode: u32) -> u32 {
    opcode | if lane == Lane::Half { 1 << 22 } else { 2 << 22 }
}

pub fn unary(op: Unary) -> u32 {
    match op {
        // No shift to the right has a count of zero.
        Unary::Shift(Shift::Left, count) | Unary::Shift(_, count @ 0) => {
            0x4F20_5400 | u32::from(count) << 16
        }
        Unary::Shift(Shift::Right, count) => 0x6F20_0400 | u32::from(32 - count) << 16,
        Unary::Shift(Shift::Signed, count) => 0x4F20_0400 | u32::from(32 - count) << 16,
        Unary::Sqrt => 0x6EA1_F800,
        Unary::FloatFromInt => 0x4E21_D800,
        Unary::FloatToInt => 0x4EA1_B800,
        Unary::Round(Rounding::Nearest) => 0x4E21_8800,
        Unary::Round(Rounding::Down) => 0x4E21_9800,
        Unary::Round(Rounding::Up) => 0x4EA1_8800,
        Unary::Round(Rounding::TowardZero) => 0x4EA1_9800,
        Unary::Upper => 0x4E18_0400,
        Unary::Widen => 0x0E21_7800,
        Unary::ZeroExtend => EXTEND_HALVES,
        Unary::Narrow => 0x0E21_6800,
        Unary::SwapMiddle => unreachable!("a vector has only two pairs"),
    }
}

/// `NotAnd` takes its operands in reverse, and a shift goes right by a negative count.
pub fn binary(op: Binary) -> u32 {
    match op {
        Binary::Add => 0x4EA0_8400,
        Binary::Sub(lane) => on(lane, 0x6E20_8400),
        Binary::Excess => 0x6E60_2C00,
        Binary::Mul => 0x4EA0_9C00,
        Binary::Min(lane) => on(lane, 0x4E20_6C00),
        Binary::Max(lane) => on(lane, 0x4E20_6400),
        Binary::UnsignedMin(lane) => on(lane, 0x6E20_6C00),
        Binary::UnsignedMax(lane) => on(lane, 0x6E20_6400),
        Binary::And => 0x4E20_1C00,
        Binary::NotAnd => 0x4E60_1C00,
        Binary::Or => OR,
        Binary::Xor => 0x6E20_1C00,
        Binary::Shift(Shift::Left | Shift::Right) => 0x6EA0_4400,
        Binary::Shift(Shift::Signed) => 0x4EA0_4400,
        Binary::FloatAdd => 0x4E20_D400,
        Binary::FloatSub => 0x4EA0_D400,
        Binary::FloatMul => 0x6E20_DC00,
        Binary::FloatDiv => 0x6E20_FC00,
        Binary::HalfAdd => 0x4E40_1400,
        Binary::HalfSub => 0x4EC0_1400,
        Binary::HalfMul => 0x6E40_1C00,
        Binary::DealWords(false) => 0x4E80_1800,
        Binary::DealWords(true) => 0x4E80_5800,
        Binary::InterleaveWords(false) => 0x4E80_3800,
        Binary::InterleaveWords(true) => 0x4E80_7800,
        Binary::InterleavePairs(false) | Binary::Join => 0x4EC0_3800,
        Binary::InterleavePairs(true) => 0x4EC0_7800,
    }
}

/// Each takes its operands in reverse, since NEON tests for greater. `Disjoint` and `Unordered`
/// give the opposite mask.
pub fn test(test: Test) -> u32 {
    match test {
        Test::Equal(lane) => on(lane, 0x6E20_8C00),
        Test::Less(lane) => on(lane, 0x4E20_3400),
        Test::Below(lane) => on(lane, 0x6E20_3400),
        Test::Disjoint(lane) => on(lane, 0x4E20_8C00),
        Test::Float(Relation::Equal | Relation::Unordered) => 0x4E20_E400,
        Test::Float(Relation::Less) => 0x6EA0_E400,
        Test::Float(Relation::AtMost) => 0x6E20_E400,
    }
}
