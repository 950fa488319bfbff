//! `.if` and its relatives.

use super::Unit;
use crate::cursor::{Cursor, quoted_end, run_end};
use crate::problem::Result;
use std::cmp::Ordering::{self, Equal, Greater, Less};

#[derive(Clone, Copy)]
enum Test {
    /// An expression compares so with zero.
    Sign(Ordering),
    Defined,
    Blank,
    /// Two pieces of text are the same, quotes included.
    SameText,
    SameString,
}

/// The test that a directive makes, and the outcome for which its branch is taken.
fn test_of(directive: &str) -> Option<(Test, bool)> {
    Some(match directive {
        "if" | "ifne" | "elseif" => (Test::Sign(Equal), false),
        "ifeq" => (Test::Sign(Equal), true),
        "iflt" => (Test::Sign(Less), true),
        "ifge" => (Test::Sign(Less), false),
        "ifgt" => (Test::Sign(Greater), true),
        "ifle" => (Test::Sign(Greater), false),
        "ifdef" => (Test::Defined, true),
        "ifndef" | "ifnotdef" => (Test::Defined, false),
        "ifb" => (Test::Blank, true),
        "ifnb" => (Test::Blank, false),
        "ifc" => (Test::SameText, true),
        "ifnc" => (Test::SameText, false),
        "ifeqs" => (Test::SameString, true),
        "ifnes" => (Test::SameString, false),
        _ => return None,
    })
}

impl Unit<'_, '_> {
    /// Obeys the directive if it belongs to a conditional, and says whether it did.
    pub(super) fn conditional(&mut self, directive: &str, cursor: Cursor<'_>) -> Result<bool> {
        let test = test_of(directive);
        match directive {
            "endif" => self.conditionals.end()?,
            "else" | "elseif" => self.conditionals.next_branch(directive)?,
            _ if test.is_some() => self.conditionals.begin(self.origin),
            _ => return Ok(false),
        }
        match test {
            None => cursor.finish()?,
            Some((test, wanted)) => {
                if self.conditionals.is_waiting() && self.passes(test, cursor)? == wanted {
                    self.conditionals.take_branch();
                }
            }
        }
        Ok(true)
    }

    fn passes(&mut self, test: Test, mut cursor: Cursor<'_>) -> Result<bool> {
        let outcome = match test {
            Test::Blank => return Ok(cursor.is_empty()),
            Test::SameText => {
                let text = cursor.rest();
                let quoted = if text.starts_with('"') { quoted_end(text, 0) } else { 0 };
                let first = cursor.take(run_end(text, quoted, |byte| byte != b','));
                cursor.expect(",")?;
                return Ok(first.trim_ascii_end() == cursor.rest());
            }
            Test::SameString => {
                let first = cursor.quoted()?;
                cursor.expect(",")?;
                first == cursor.quoted()?
            }
            Test::Sign(sign) => self.constant(&mut cursor)?.cmp(&0) == sign,
            Test::Defined => self.defined(cursor.symbol()?).is_some(),
        };
        cursor.finish()?;
        Ok(outcome)
    }
}
