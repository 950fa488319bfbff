//! Conversions between floats and integers, random floats, and rounding.

use super::Graph;
use super::node::Lane::Word;
use super::node::{Binary, Relation, Rounding, Shift, Test, Unary, Vector};
use ipujit_isa::op::Op;

const SIGN: u32 = 1 << 31;
const AT_MOST: Test = Test::Float(Relation::AtMost);

/// A power of two.
const fn power(exponent: i32) -> f32 {
    f32::from_bits((127 + exponent).cast_unsigned() << 23)
}

impl Graph {
    pub(super) fn is_rounding(op: Op) -> bool {
        use Op::*;
        matches!(op, FloatFromInt | FloatFromUint | FloatFromUniform | FloatToInt | FloatToUint)
            || matches!(op, FloatRound | Dither)
    }

    pub(super) fn rounding(&mut self, op: Op, [a, b]: [Vector; 2]) -> Vector {
        let [zero, half_range, range] = [0.0, power(31), power(32)].map(|it| self.float(it));
        let float = match op {
            Op::FloatFromInt => self.unary(Unary::FloatFromInt, a),
            Op::FloatFromUint => self.centred(a, power(31), 0.0),
            Op::FloatFromUniform => {
                let sum = self.centred(a, 0.0, 0.5);
                self.with(Binary::FloatMul, sum, power(-32).to_bits())
            }
            // A NaN gives the least integer, as does whatever is out of range.
            Op::FloatToInt if self.host.saturates_conversions => {
                let (int, least) = (self.unary(Unary::FloatToInt, a), self.constant(SIGN));
                return self.blend(Test::Float(Relation::Less), [a, half_range, int, least]);
            }
            Op::FloatToInt => return self.unary(Unary::FloatToInt, a),
            Op::FloatToUint => {
                let excess = self.binary(Binary::FloatSub, a, half_range);
                let [low, high] = [a, excess].map(|float| self.unary(Unary::FloatToInt, float));
                let high = self.with(Binary::Or, high, SIGN);
                let ranges = [(zero, low), (half_range, high), (range, zero)];
                return ranges
                    .into_iter()
                    .fold(zero, |below, (from, int)| self.blend(AT_MOST, [from, a, int, below]));
            }
            Op::FloatRound => return self.whole(a, b),
            _ => return self.dither(a, b),
        };
        self.plain(float)
    }

    fn float(&mut self, float: f32) -> Vector {
        self.constant(float.to_bits())
    }

    fn right(&mut self, bits: Vector, count: u8) -> Vector {
        self.unary(Unary::Shift(Shift::Right, count), bits)
    }

    /// The float nearest to an unsigned word, less 2^31, plus two terms. Each term is added to a part
    /// of the word for which that is exact, so the whole is rounded once.
    fn centred(&mut self, bits: Vector, large: f32, small: f32) -> Vector {
        let signed = self.with(Binary::Xor, bits, SIGN);
        let [high, low] = [(!0xFF, large), (0xFF, small)].map(|(mask, term)| {
            let part = self.with(Binary::And, signed, mask);
            let part = self.unary(Unary::FloatFromInt, part);
            if term == 0.0 { part } else { self.with(Binary::FloatAdd, part, term.to_bits()) }
        });
        self.binary(Binary::FloatAdd, high, low)
    }

    /// A whole number, by a mode that is numbered as for `f32int`.
    fn whole(&mut self, float: Vector, mode: Vector) -> Vector {
        use Rounding::*;
        let float = self.flush(float);
        let sign = self.with(Binary::And, float, SIGN);
        let nearly_half = self.with(Binary::Or, sign, 0.5f32.next_down().to_bits());
        let further = self.binary(Binary::FloatAdd, float, nearly_half);
        let others = [(Up, float), (Down, float), (TowardZero, float), (TowardZero, further)];
        let mut result = self.unary(Unary::Round(Nearest), float);
        for (number, (direction, float)) in (1..).zip(others) {
            let rounded = self.unary(Unary::Round(direction), float);
            let wanted = self.constant(number);
            result = match self.as_constant(mode) {
                Some(mode) => [result, rounded][usize::from(mode == number)],
                None => self.blend(Test::Equal(Word), [mode, wanted, rounded, result]),
            };
        }
        self.canonical(result)
    }

    /// Follows the operation's own definition, step by step.
    fn dither(&mut self, bits: Vector, noise: Vector) -> Vector {
        const HIDDEN: u32 = 1 << 23;
        let (least, too_large) = (power(-25).to_bits(), power(16).to_bits());
        let size = self.with(Binary::And, bits, !SIGN);
        let above_least = self.with(Binary::Sub(Word), size, least);
        let binades = self.right(above_least, 23);
        let kept_bits = self.with(Binary::Min(Word), binades, 11);
        let all = self.constant(2 * HIDDEN - 1);
        let dropped = self.binary(Binary::Shift(Shift::Right), all, kept_bits);

        let fraction = self.with(Binary::And, bits, HIDDEN - 1);
        let significand = self.with(Binary::Or, fraction, HIDDEN);
        let noise = self.binary(Binary::And, noise, dropped);
        let sum = self.binary(Binary::Add, significand, noise);
        let kept = self.binary(Binary::NotAnd, dropped, sum);
        let rest = self.binary(Binary::Sub(Word), bits, significand);
        let rounded = self.binary(Binary::Add, rest, kept);
        let range = self.constant(too_large - least);
        self.blend(Test::Below(Word), [above_least, range, rounded, bits])
    }

    /// The sum of the twelve 5-bit fields of a pair, centred and scaled.
    pub(super) fn gaussian(&mut self, [low, high]: [Vector; 2]) -> Vector {
        const EVEN_FIELDS: u32 = 0x01F0_7C1F;
        let parts = [self.right(low, 30), self.unary(Unary::Shift(Shift::Left, 2), high)];
        let rest = self.binary(Binary::Or, parts[0], parts[1]);
        let fields = [low, self.right(low, 5), rest, self.right(rest, 5)];
        let three_sums = fields.map(|fields| self.with(Binary::And, fields, EVEN_FIELDS));
        let three_sums = self.sum(&three_sums);
        let sums = [three_sums, self.right(three_sums, 10), self.right(three_sums, 20)];
        let sum = self.sum(&sums);
        let sum = self.with(Binary::And, sum, 0x3FF);
        let centred = self.with(Binary::Sub(Word), sum, 186);
        let float = self.unary(Unary::FloatFromInt, centred);
        let result = self.with(Binary::FloatMul, float, (1.0f32 / 32.0).to_bits());
        self.plain(result)
    }

    fn sum(&mut self, words: &[Vector]) -> Vector {
        words[1..].iter().fold(words[0], |sum, &word| self.binary(Binary::Add, sum, word))
    }
}
