//! The grammar and arithmetic of expressions, for `#if` and for the assembler.

use crate::cursor::{Cursor, is_word, quoted_end, unescape};
use crate::limits::EXPRESSION_DEPTH;
use crate::problem::{Result, bail, problem};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operator {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    And,
    Xor,
    Or,
    OrNot,
    Both,
    Either,
}

/// The two languages differ in precedence, in the value of a true comparison, and in `>>`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    C,
    Gnu,
}

impl Operator {
    /// The operator that `text` starts with, and its length.
    fn starting(text: &str) -> Option<(Operator, usize)> {
        use Operator::*;
        Some(match text.as_bytes() {
            [b'<', b'<', ..] => (Shl, 2),
            [b'>', b'>', ..] => (Shr, 2),
            [b'<', b'=', ..] => (Le, 2),
            [b'>', b'=', ..] => (Ge, 2),
            [b'=', b'=', ..] => (Eq, 2),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Ne, 2),
            [b'&', b'&', ..] => (Both, 2),
            [b'|', b'|', ..] => (Either, 2),
            [b'*', ..] => (Mul, 1),
            [b'/', ..] => (Div, 1),
            [b'%', ..] => (Rem, 1),
            [b'+', ..] => (Add, 1),
            [b'-', ..] => (Sub, 1),
            [b'<', ..] => (Lt, 1),
            [b'>', ..] => (Gt, 1),
            [b'&', ..] => (And, 1),
            [b'^', ..] => (Xor, 1),
            [b'|', ..] => (Or, 1),
            [b'!', ..] => (OrNot, 1),
            _ => return None,
        })
    }

    /// The higher binds tighter, and 0 is for an operator that the language lacks.
    fn precedence(self, dialect: Dialect) -> u8 {
        use Operator::*;
        let (c, gnu) = match self {
            Mul | Div | Rem => (10, 6),
            Add | Sub => (9, 4),
            Shl | Shr => (8, 6),
            Lt | Le | Gt | Ge => (7, 3),
            Eq | Ne => (6, 3),
            And => (5, 5),
            Xor => (4, 5),
            Or => (3, 5),
            OrNot => (0, 5),
            Both => (2, 2),
            Either => (1, 1),
        };
        if dialect == Dialect::C { c } else { gnu }
    }

    pub fn apply(self, dialect: Dialect, left: i64, right: i64) -> Result<i64> {
        use Operator::*;
        let truth =
            |holds| if dialect == Dialect::C { i64::from(holds) } else { -i64::from(holds) };
        Ok(match self {
            Div | Rem if right == 0 => bail!("division by zero"),
            Shl | Shr if !(0..64).contains(&right) => bail!("cannot shift by {right} bits"),
            Mul => left.wrapping_mul(right),
            Div => left.wrapping_div(right),
            Rem => left.wrapping_rem(right),
            Add => left.wrapping_add(right),
            Sub => left.wrapping_sub(right),
            Shl => left << right,
            Shr if dialect == Dialect::C => left >> right,
            Shr => (left.cast_unsigned() >> right).cast_signed(),
            Lt => truth(left < right),
            Le => truth(left <= right),
            Gt => truth(left > right),
            Ge => truth(left >= right),
            Eq => truth(left == right),
            Ne => truth(left != right),
            And => left & right,
            Xor => left ^ right,
            Or => left | right,
            OrNot => left | !right,
            Both => i64::from(left != 0 && right != 0),
            Either => i64::from(left != 0 || right != 0),
        })
    }
}

/// What a language makes of the parts of an expression.
pub trait Evaluator: Sized {
    type Value;
    const DIALECT: Dialect;

    fn number(value: i64) -> Self::Value;

    /// Reads a number or a name.
    fn term(&mut self, cursor: &mut Cursor<'_>) -> Result<Self::Value>;

    fn combine(
        &mut self,
        op: Operator,
        left: Self::Value,
        right: Self::Value,
    ) -> Result<Self::Value>;

    /// Reads any syntax of the language's own that may end an expression.
    fn suffix(
        &mut self,
        cursor: &mut Cursor<'_>,
        value: Self::Value,
        depth: usize,
    ) -> Result<Self::Value>;

    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Result<Self::Value> {
        nested(self, cursor, 0)
    }
}

/// Reads an expression that stands `depth` levels inside another.
pub fn nested<E: Evaluator>(e: &mut E, cursor: &mut Cursor<'_>, depth: usize) -> Result<E::Value> {
    let value = binary(e, cursor, 0, depth)?;
    e.suffix(cursor, value, depth)
}

fn binary<E: Evaluator>(
    e: &mut E,
    cursor: &mut Cursor<'_>,
    tighter_than: u8,
    depth: usize,
) -> Result<E::Value> {
    let mut left = unary(e, cursor, depth)?;
    while let Some((op, length)) = Operator::starting(cursor.rest())
        && op.precedence(E::DIALECT) > tighter_than
    {
        cursor.take(length);
        let right = binary(e, cursor, op.precedence(E::DIALECT), depth + 1)?;
        left = e.combine(op, left, right)?;
    }
    Ok(left)
}

fn unary<E: Evaluator>(e: &mut E, cursor: &mut Cursor<'_>, depth: usize) -> Result<E::Value> {
    if depth > EXPRESSION_DEPTH {
        bail!("the expression nests more than {EXPRESSION_DEPTH} deep");
    }
    match cursor.peek() {
        Some(open @ (b'(' | b'[')) if open == b'(' || E::DIALECT == Dialect::Gnu => {
            cursor.take(1);
            let value = nested(e, cursor, depth + 1)?;
            cursor.expect(if open == b'(' { ")" } else { "]" })?;
            Ok(value)
        }
        Some(sign @ (b'+' | b'-' | b'~' | b'!')) => {
            cursor.take(1);
            let value = unary(e, cursor, depth + 1)?;
            match sign {
                b'-' => e.combine(Operator::Sub, E::number(0), value),
                b'~' => e.combine(Operator::Xor, value, E::number(-1)),
                b'!' => {
                    let is_zero = e.combine(Operator::Eq, value, E::number(0))?;
                    e.combine(Operator::And, is_zero, E::number(1))
                }
                _ => Ok(value),
            }
        }
        Some(b'\'') => {
            let literal = cursor.take(quoted_end(cursor.rest(), 0));
            match unescape(literal.get(1..literal.len() - 1).unwrap_or_default())?[..] {
                [byte] => Ok(E::number(byte.into())),
                _ => bail!("a character literal holds one character"),
            }
        }
        _ => e.term(cursor),
    }
}

/// Reads an integer as C writes it, or in binary.
pub fn integer(cursor: &mut Cursor<'_>) -> Result<i64> {
    let word = { *cursor }.take_while(is_word);
    let number = u64::try_from(wide_integer(cursor)?).map(u64::cast_signed);
    number.map_err(|_| problem!("`{word}` does not fit in 64 bits").blaming(word))
}

/// Reads such an integer of up to 128 bits.
pub fn wide_integer(cursor: &mut Cursor<'_>) -> Result<u128> {
    if !cursor.peek().is_some_and(is_word) {
        return Err(cursor.expected("a number"));
    }
    let word = cursor.take_while(is_word);
    let number = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&number[2..], 16),
        [b'0', b'b' | b'B', ..] => (&number[2..], 2),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    u128::from_str_radix(digits, radix).map_err(|error| {
        match error.kind() {
            std::num::IntErrorKind::PosOverflow => problem!("`{word}` does not fit in 128 bits"),
            _ if radix == 8 && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                problem!("`{word}` is not a number").help("a leading 0 makes a number octal")
            }
            _ => problem!("`{word}` is not a number"),
        }
        .blaming(word)
    })
}
