//! The facts in the table, against what the operations do.

use crate::*;

/// Edge cases as floats, and as pairs of halves.
const WORDS: [u64; 10] = [
    0,
    1,
    0x0080_0000,
    0x3C00_3C00,
    0x3F80_0000,
    0x7BFF_7C00,
    0x7C01_7E00,
    0x7F7F_FFFF,
    0x7F80_0000,
    0x7FA0_0001,
];

#[test]
fn each_fact_holds() {
    let evaluator = Cpu::BASELINE.evaluator();
    for &op in Op::ALL.iter().filter(|op| op.signature().gives(Ty::I32)) {
        let of = |op, args| evaluator.evaluate(op, Ty::I32, args);
        for [a, b, c] in samples(&WORDS, 0x8000_0000).step_by(10) {
            let (result, what) = (of(op, [a, b, c]), || format!("{op:?} of {:x?}", [a, b, c]));
            if op.commutes() {
                assert_eq!(of(op, [b, a, c]), result, "{}", what());
            }
            if op.associates() {
                assert_eq!(of(op, [result, c, 0]), of(op, [a, of(op, [b, c, 0]), 0]), "{}", what());
            }
            if op.is_bitwise() {
                let turned = |word: u64| u64::from((word as u32).rotate_left(7));
                assert_eq!(of(op, [a, b, c].map(turned)), turned(result), "{}", what());
            }
            if op.gives_masks() {
                let ones = u64::MAX >> (64 - 8 * op.signature().result);
                assert!([0, ones].contains(&(result & ones)), "{}", what());
            }
            if op.gives_canonical_floats() {
                assert_eq!(of(Op::FloatCanonical, [result, 0, 0]), result, "{}", what());
            }
        }
    }
}
