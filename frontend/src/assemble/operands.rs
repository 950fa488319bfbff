//! Reads the operands of an instruction. Which of them it admits is for the table to say.

use super::Unit;
use super::reals::{decimal, nearest_half, real_length};
use crate::cursor::{Cursor, is_symbol, is_word, lower_case, run_end};
use crate::expression::Evaluator;
use crate::object::Value;
use crate::problem::{Result, bail, problem};
use crate::register::Run;
use half::f16;
use ipujit_isa::{MAX_OPERANDS, Part, Suffix, Written};
use smallvec::SmallVec;

/// An operand, whose value may have to wait for a later line or for the linker.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Argument {
    Known(Written),
    Later(Value),
}

pub type Arguments = SmallVec<[Argument; MAX_OPERANDS]>;

impl Argument {
    /// What stands in for it until then.
    pub fn provisional(self) -> Written {
        match self {
            Argument::Known(written) => written,
            Argument::Later(_) => Written::Immediate(0),
        }
    }
}

impl From<Value> for Argument {
    fn from(value: Value) -> Argument {
        match value {
            Value::Number(number) => Argument::Known(Written::Immediate(number)),
            _ => Argument::Later(value),
        }
    }
}

impl Unit<'_, '_> {
    pub(super) fn operands(&mut self, mut cursor: Cursor<'_>) -> Result<Arguments> {
        let mut arguments = Arguments::new();
        while !cursor.is_empty() {
            if !arguments.is_empty() && !cursor.eat(",") {
                return Err(cursor.expected("`,` or the end of the instruction"));
            }
            if arguments.len() == MAX_OPERANDS {
                bail!("no instruction has more than {MAX_OPERANDS} operands");
            }
            arguments.push(match self.register(&mut cursor) {
                Some(run) => Argument::Known(run.with(suffix(&mut cursor)?)),
                None => self.immediate(&mut cursor)?.into(),
            });
        }
        Ok(arguments)
    }

    /// Reads a register, if one is here. A symbol such as `$M0` hides that spelling of it.
    fn register(&self, cursor: &mut Cursor<'_>) -> Option<Run> {
        let (mut ahead, word) = (*cursor, { *cursor }.take_while(is_symbol));
        if !ahead.eat("$") || lower_case(word) != word && self.defined(word).is_some() {
            return None;
        }
        let mut run = Run::read(&mut ahead)?;
        *cursor = ahead;
        if self.options.any_operand {
            run.first -= run.first % run.count;
        }
        Some(run)
    }

    /// Reads an expression, or a half such as `1.5h`, which stands for its bits.
    pub(super) fn immediate(&mut self, cursor: &mut Cursor<'_>) -> Result<Value> {
        let mut ahead = *cursor;
        let sign = if ahead.eat("-") { 0x8000 } else { 0 };
        let text = ahead.rest();
        let digits = run_end(text, 0, |byte| byte.is_ascii_digit());
        let magnitude = match text.as_bytes()[digits..] {
            [b'.' | b'e' | b'E', ..] if digits > 0 => {
                let number = ahead.take(real_length(text));
                if ahead.take_while(is_word) != "h" {
                    return Err(problem!("`{number}` needs the suffix `h`, for a half")
                        .blaming(number)
                        .help("a float operand is written as its bits, such as 0x3F800000"));
                }
                nearest_half(decimal(number)?)
            }
            [b'i', ..] if ahead.take_while(is_symbol) == "infh" => f16::INFINITY,
            _ => return self.expression(cursor),
        };
        *cursor = ahead;
        Ok(Value::Number((sign | magnitude.to_bits()).into()))
    }
}

fn suffix(cursor: &mut Cursor<'_>) -> Result<Suffix> {
    Ok(match cursor.peek() {
        Some(b'+') => {
            cursor.take(1);
            if cursor.eat("+") {
                Suffix::Increment
            } else if cursor.eat("=") {
                Suffix::Step
            } else {
                bail!("expected `+=` or `++` after the register");
            }
        }
        Some(b':') => {
            cursor.take(1);
            let before = *cursor;
            Suffix::Broadcast(match cursor.take_while(is_word) {
                "B" | "b" => Part::Whole,
                "BL" | "bl" => Part::Lower,
                "BU" | "bu" => Part::Upper,
                _ => return Err(before.expected("a higher register's number, `B`, `BL` or `BU`")),
            })
        }
        Some(b'@') if cursor.eat("@") => Suffix::Replace,
        Some(b'>') if cursor.eat(">>") => Suffix::Shift,
        _ => Suffix::None,
    })
}
