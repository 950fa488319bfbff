//! Integers and bits, against arithmetic that is too wide to overflow.

use crate::*;

fn bit(word: u64, place: u64) -> u64 {
    word >> place & 1
}

#[test]
fn words_wrap_and_compare() {
    for [a, b, c] in samples(&[0, 1, 31, 32, 33, 0xFFFF, 0x7FFF_FFFF], 0x8000_0000) {
        let word = |wide: i128| wide.rem_euclid(1 << 32) as u64;
        let [ua, ub] = [a, b].map(i128::from);
        let [sa, sb] = [ua, ub].map(|u| if u < 1 << 31 { u } else { u - (1 << 32) });
        let bitwise =
            |table: u64| (0..32).map(|i| bit(table, 2 * bit(a, i) + bit(b, i)) << i).sum();
        let power = 2i128.pow(b as u32 % 32);
        let binary = [
            (Op::Add, word(ua + ub)),
            (Op::Sub, word(ua - ub)),
            (Op::Mul, word(ua * ub)),
            (Op::Div, word(if ub == 0 { -1 } else { ua / ub })),
            (Op::Min, word(sa.min(sb))),
            (Op::Max, word(sa.max(sb))),
            (Op::And, bitwise(0b1000)),
            (Op::AndNot, bitwise(0b0100)),
            (Op::Or, bitwise(0b1110)),
            (Op::Xor, bitwise(0b0110)),
            (Op::Shl, word(ua * power)),
            (Op::Shr, word(ua / power)),
            (Op::Sar, word(sa.div_euclid(power))),
            (Op::Eq, (ua == ub).into()),
            (Op::Ult, (ua < ub).into()),
            (Op::Slt, (sa < sb).into()),
            (Op::Pack, a + b * (1 << 32)),
        ];
        binary.into_iter().for_each(|(op, expected)| check(op, [a, b], expected));
        check(Op::Select, [a, b, c], if a == 0 { c } else { b });
        check(Op::CountOnes, [a], (0..32).map(|i| bit(a, i)).sum::<u64>());
        check(Op::LeadingZeros, [a], (0..32).filter(|i| a < 1 << i).count() as u64);
        check(Op::ReverseInBytes, [a], (0..32).map(|i| bit(a, i) << (i ^ 7)).sum::<u64>());
        check(Op::SplatHalf, [a], a % 0x1_0000 * 0x1_0001);
    }
}

#[test]
fn other_widths_wrap_and_compare() {
    for [a, b] in
        samples(&[0, 1, 0xFFFF_FFFF, 1 << 32], 1 << 62).map(|pair| pair.map(|x| x * 2 + x % 2))
    {
        check(Op::Low, [a], a % (1 << 32));
        check(Op::High, [a], a / (1 << 32));
        check(Op::Add64, [a, b], (u128::from(a) + u128::from(b)) as u64);
        check(Op::Ult64, [a, b], a < b);
    }
    for [a, b] in half_samples() {
        check(Op::Below16, [a, b], if a < b { u16::MAX } else { 0 });
    }
}
