//! Reading the text form. Each line is checked against those before it.

use super::Loop;
use crate::body::{Id, Ids, Kind, Node, Reduction};
use crate::scalar::{Ramp, RandomSource, Scalar};
use crate::streams::Access;
use ipujit_isa::Ty;
use ipujit_isa::op::Op;
use ipujit_kernels::TOGETHER;
use std::str::FromStr;

/// Why text is not a loop.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

type Result<T, E = String> = std::result::Result<T, E>;

impl FromStr for Loop {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Loop, ParseError> {
        let (mut parsed, mut is_open, mut is_closed) = (Loop::default(), false, false);
        for (line, text) in (1..).zip(text.lines()) {
            let words = words(text);
            let outcome = match (&words[..], is_open) {
                ([], _) => Ok(()),
                _ if is_closed => Err("there is text after the loop".into()),
                (["loop", "{"], false) => {
                    is_open = true;
                    Ok(())
                }
                (_, false) => Err("expected `loop {`".into()),
                (["}"], true) => {
                    is_closed = true;
                    parsed.check_stores()
                }
                (words, true) => parsed.add(words),
            };
            outcome.map_err(|message| ParseError { line, message })?;
        }
        if !is_closed {
            let line = text.lines().count().max(1);
            return Err(ParseError { line, message: "the text ends before the loop does".into() });
        }
        Ok(parsed)
    }
}

/// The words of a line before any comment. Commas and colons are only there for the reader.
fn words(line: &str) -> Vec<&str> {
    let code = line.split(';').next().unwrap_or("");
    let words = code.split(|c: char| c.is_whitespace() || c == ',' || c == ':');
    words.filter(|word| !word.is_empty()).collect()
}

fn number<T: FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| format!("`{word}` is not a number in range"))
}

/// The number in a name such as `v3`.
fn index(prefix: &str, word: &str) -> Option<usize> {
    word.strip_prefix(prefix)?.parse::<u16>().ok().map(usize::from)
}

fn scalar(word: &str) -> Result<Scalar> {
    let constant = || match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    };
    let scalar = index("in", word).map(Scalar::Input).or_else(|| constant().map(Scalar::Constant));
    scalar.ok_or_else(|| format!("`{word}` is neither an input nor a constant"))
}

fn ramp(start: &str, step: &str) -> Result<Ramp> {
    Ok(Ramp { start: scalar(start)?, step: scalar(step)? })
}

fn operation(name: &str) -> Result<Op> {
    let op = Op::ALL.iter().copied().find(|op| op.name() == name);
    op.ok_or_else(|| format!("there is no operation `{name}`"))
}

/// Demands that things are numbered in order.
fn check_name(name: &str, prefix: &str, next: usize) -> Result<()> {
    if index(prefix, name) == Some(next) {
        return Ok(());
    }
    Err(format!("expected `{prefix}{next}`, not `{name}`"))
}

impl Access {
    /// The type of its items. Those of less than a word are extended.
    fn ty(&self) -> Ty {
        if self.length == 8 { Ty::I64 } else { Ty::I32 }
    }
}

impl Loop {
    fn add(&mut self, words: &[&str]) -> Result<()> {
        match *words {
            [name, "=", kind, length, "from", start, "offset", offset, "step", step] => {
                check_name(name, "s", self.accesses.len())?;
                self.add_access(kind, number(length)?, ramp(start, step)?, number(offset)?)
            }
            ["generator", first, second, "steps", steps] => {
                let (state, steps) = ([scalar(first)?, scalar(second)?], number(steps)?);
                match self.body.generator.replace(RandomSource { state, steps }) {
                    None if steps > 0 => Ok(()),
                    _ => Err("a loop has one generator, which takes at least one step".into()),
                }
            }
            [name, ty, "=", ref definition @ ..] => {
                check_name(name, "v", self.body.nodes.len())?;
                let known = [Ty::I32, Ty::I64].into_iter().find(|known| known.to_string() == ty);
                let ty = known.ok_or_else(|| format!("`{ty}` is not a type"))?;
                self.body.nodes.push(Node { ty, kind: self.kind(ty, definition)? });
                Ok(())
            }
            ["store", stream, value] => {
                check_name(stream, "s", self.body.stores.len())?;
                let (_, access) = self.access(stream, true)?;
                self.body.stores.push(self.value(value, access.ty())?);
                Ok(())
            }
            ["reduce", op, ref terms @ ..] => self.add_reduction(operation(op)?, terms),
            ["find", value] => match self.body.sought.replace(self.value(value, Ty::I32)?) {
                None => Ok(()),
                Some(_) => Err("a loop has one search".into()),
            },
            _ => {
                Err("expected a stream, a generator, a value, a store, a reduction or a search"
                    .into())
            }
        }
    }

    fn add_access(&mut self, name: &str, length: u32, ramp: Ramp, offset: i32) -> Result<()> {
        let is_store = match (name, length) {
            ("load", 1 | 2 | 4 | 8) => false,
            ("store", 4 | 8) => true,
            ("load" | "store", _) => return Err(format!("a `{name}` cannot have {length} bytes")),
            _ => return Err(format!("`{name}` is not a kind of stream")),
        };
        if is_store && self.accesses.iter().any(|other| !other.is_store) {
            return Err("the stores must come before the other streams".into());
        }
        self.accesses.push(Access { ramp, offset: offset.cast_unsigned(), length, is_store });
        Ok(())
    }

    fn kind(&self, ty: Ty, definition: &[&str]) -> Result<Kind> {
        let gives = |own: Ty, kind| match own == ty {
            true => Ok(kind),
            false => Err(format!("it gives an {own}, not an {ty}")),
        };
        match *definition {
            ["fixed", value] => Ok(Kind::Fixed(scalar(value)?)),
            ["each", input] if let Some(input) = index("in", input) => Ok(Kind::InTurn(input)),
            ["count", "from", start, "step", step] => Ok(Kind::Count(ramp(start, step)?)),
            ["load", stream] => {
                let (index, access) = self.access(stream, false)?;
                gives(access.ty(), Kind::Load(index))
            }
            ["gather", bytes @ ("1" | "2" | "4" | "8"), address] => {
                let own = if bytes == "8" { Ty::I64 } else { Ty::I32 };
                gives(own, Kind::Gather(self.value(address, Ty::I32)?, number(bytes)?))
            }
            ["random", _] if self.body.generator.is_none() => Err("there is no generator".into()),
            ["random", step] => gives(Ty::I64, Kind::Random(number(step)?)),
            ["lookup", source] => Ok(Kind::LookUp(self.value(source, ty)?)),
            [name, ref args @ ..] => {
                let op = operation(name)?;
                Ok(Kind::Apply(op, self.arguments(op, ty, args)?))
            }
            [] => Err("expected a definition".into()),
        }
    }

    fn arguments(&self, op: Op, ty: Ty, args: &[&str]) -> Result<Ids> {
        let (signature, name) = (op.signature(), op.name());
        let unsuited = || format!("`{name}` gives no {ty}");
        if !signature.gives(ty) {
            return Err(unsuited());
        }
        let (expected, found) = (signature.args.len(), args.len());
        if expected != found {
            return Err(format!("`{name}` takes {expected} arguments, not {found}"));
        }
        let argument = |(index, arg): (usize, &&str)| {
            self.value(arg, signature.arg_ty(index, ty).ok_or_else(unsuited)?)
        };
        args.iter().enumerate().map(argument).collect()
    }

    fn add_reduction(&mut self, op: Op, words: &[&str]) -> Result<()> {
        if !op.reduces() {
            return Err(format!("`{}` cannot reduce", op.name()));
        }
        let row = |row: &[&str]| row.iter().map(|term| self.value(term, Ty::I32)).collect();
        let terms: Vec<Vec<Id>> =
            words.split(|&word| word == "then").map(row).collect::<Result<_>>()?;
        let width = terms[0].len();
        if !width.is_power_of_two()
            || width > TOGETHER
            || terms.iter().any(|row| row.len() != width)
        {
            return Err(format!("each row needs as many terms, a power of two up to {TOGETHER}"));
        }
        let carry = self.body.reductions.iter().map(|earlier| earlier.terms[0].len()).sum();
        self.body.reductions.push(Reduction { op, carry, terms });
        Ok(())
    }

    /// An earlier value, which must have this type.
    fn value(&self, name: &str, expected: Ty) -> Result<Id> {
        let id = index("v", name).filter(|&id| id < self.body.nodes.len());
        let id = id.ok_or_else(|| format!("`{name}` is not an earlier value"))?;
        match self.body.nodes[id].ty {
            found if found == expected => Ok(id),
            found => Err(format!("`{name}` is an {found}; expected an {expected}")),
        }
    }

    /// An earlier access, which must be of this kind.
    fn access(&self, name: &str, is_store: bool) -> Result<(usize, &Access)> {
        let found = index("s", name).and_then(|index| Some((index, self.accesses.get(index)?)));
        let suited = found.filter(|(_, access)| access.is_store == is_store);
        suited.ok_or_else(|| format!("`{name}` is not an earlier stream of that kind"))
    }

    fn check_stores(&self) -> Result<()> {
        let next = self.body.stores.len();
        match self.accesses.get(next) {
            Some(access) if access.is_store => Err(format!("nothing is stored to `s{next}`")),
            _ => Ok(()),
        }
    }
}
