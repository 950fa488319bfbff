//! The test of whether two addresses are in one bank, which the vectoriser finds again.
//!
//! It has the form `eq (and (xor a, b), bits), 0`, where `bits` are those that choose the bank of `a`.

use super::Builder;
use crate::ir::{Value, Values};
use ipujit_isa::Ty::I32;
use ipujit_isa::memory_map::{INTERLEAVED, bank_bits};
use ipujit_isa::op::Op;

/// The bits that choose a bank, below interleaved memory and in it.
const BITS: [u32; 2] = [bank_bits(INTERLEAVED - 1), bank_bits(INTERLEAVED)];
/// Addresses that differ in any of these are in different banks, wherever they are.
pub const BITS_OF_ANY_BANK: u32 = BITS[0] & BITS[1];

/// 1 if two tile addresses are in one bank, else 0.
pub fn same_bank(builder: &mut impl Builder, [a, b]: [Value; 2]) -> Value {
    let [plain, paired] = BITS.map(|bits| builder.values().constant(I32, bits.into()));
    let is_plain = builder.apply_constant(Op::Ult, I32, a, INTERLEAVED.into());
    let bits = builder.apply(Op::Select, I32, &[is_plain, plain, paired]);
    let differing = builder.apply(Op::Xor, I32, &[a, b]);
    let differing = builder.apply(Op::And, I32, &[differing, bits]);
    builder.apply_constant(Op::Eq, I32, differing, 0)
}

/// The two addresses, if a value is such a test.
pub fn as_same_bank(values: &Values, test: Value) -> Option<[Value; 2]> {
    let (differing, _) = values.as_apply_constant(test, Op::Eq).filter(|found| found.1 == 0)?;
    let [x, y] = values.as_apply(differing, Op::And)?;
    [[x, y], [y, x]].into_iter().find_map(|[differing, bits]| {
        let pair: [Value; 2] = values.as_apply(differing, Op::Xor)?;
        pair.iter().any(|&address| chooses_bank(values, bits, address)).then_some(pair)
    })
}

fn chooses_bank(values: &Values, bits: Value, address: Value) -> bool {
    let word = |value| values.as_constant(value).map(|bits| bits as u32);
    if let Some(address) = word(address) {
        return word(bits) == Some(bank_bits(address));
    }
    values.as_apply(bits, Op::Select).is_some_and(|[is_plain, plain, paired]| {
        values.as_apply_constant(is_plain, Op::Ult) == Some((address, INTERLEAVED.into()))
            && [plain, paired].map(word) == BITS.map(Some)
    })
}
