//! The instructions that the assembler offers and the hardware lacks.

use super::Unit;
use super::operands::{Argument, Arguments};
use crate::object::Value;
use crate::problem::{Result, bail};
use crate::register::Run;
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{File, Part, Suffix, Written};
use smallvec::smallvec;
use std::ops::RangeInclusive;

/// The mnemonics that are only aliases, as suggestions.
pub const MNEMONICS: [&str; 8] =
    ["nop", "fnop", "mov", "movnz", "zero", "swap16", "ldconst", "strap"];

const ZERO: Argument = number(0);
const SIGNED: RangeInclusive<i64> = -0x8000..=0x7FFF;
const UNSIGNED: RangeInclusive<i64> = 0..=0xFFFF;
/// The greatest number that a branch holds.
const LAST_TARGET: i64 = 0x7_FFFF;
/// No context has this CSR, so `strap` faults.
const NO_CSR: Argument = number(255);

/// An instruction as the table knows it.
pub struct Form<'a> {
    pub mnemonic: &'a str,
    pub arguments: Arguments,
    /// The index of an operand that was not written.
    pub implied: Option<usize>,
    /// Whether the immediate is to be encoded as signed, even if it fits the unsigned form.
    pub is_signed: bool,
}

impl Form<'_> {
    fn new(mnemonic: &str, arguments: Arguments) -> Form<'_> {
        Form { mnemonic, arguments, implied: None, is_signed: false }
    }
}

const fn number(value: i64) -> Argument {
    Argument::Known(Written::Immediate(value))
}

const fn registers(run: Run) -> Argument {
    Argument::Known(run.with(Suffix::None))
}

/// The file and length of a run of registers.
fn shape(argument: Argument) -> Option<(File, u8)> {
    match argument {
        Argument::Known(Written::Registers { file, count, .. }) => Some((file, count)),
        _ => None,
    }
}

fn value(argument: Argument) -> Option<Value> {
    match argument {
        Argument::Known(Written::Immediate(number)) => Some(Value::Number(number)),
        Argument::Later(value) => Some(value),
        Argument::Known(_) => None,
    }
}

fn check_range(mnemonic: &str, argument: Argument, range: RangeInclusive<i64>) -> Result<()> {
    match value(argument) {
        Some(Value::Number(number)) if !range.contains(&number) => {
            let (least, greatest) = range.into_inner();
            bail!("this `{mnemonic}` takes a number from {least} to {greatest}, not {number}")
        }
        _ => Ok(()),
    }
}

/// Whether the operands after the first are a base, an optional delta and an offset.
fn has_plain_address(mnemonic: &str) -> bool {
    let width =
        ["ldb", "lds", "ldz", "ld", "st"].iter().find_map(|verb| mnemonic.strip_prefix(verb));
    width.is_some_and(|bits| bits.parse::<u8>().is_ok())
}

/// The operands with each swapped for what the vendor's assembler cannot tell it from: `:B` and
/// `:BL`, and in an address `$azero` and `$mzero`. PopLibs writes both slips.
pub fn synonyms(mnemonic: &str, arguments: &[Argument]) -> Arguments {
    let synonym = |(index, &(mut argument)): (usize, &Argument)| {
        if index > 0 && has_plain_address(mnemonic) && argument == registers(Run::AUX_ZERO) {
            return registers(Run::MAIN_ZERO);
        }
        if let Argument::Known(Written::Registers { suffix: Suffix::Broadcast(part), .. }) =
            &mut argument
        {
            *part = match part {
                Part::Whole => Part::Lower,
                Part::Lower => Part::Whole,
                Part::Upper => Part::Upper,
            };
        }
        argument
    };
    arguments.iter().enumerate().map(synonym).collect()
}

impl Unit<'_, '_> {
    /// What is meant by one instruction as it was written.
    pub(super) fn form<'m>(&mut self, mnemonic: &'m str, written: Arguments) -> Result<Form<'m>> {
        use File::{Aux, Main};
        let is_aux = |argument| shape(argument).is_some_and(|(file, _)| file == Aux);
        let (mnemonic, arguments) = match (mnemonic, &written[..]) {
            ("nop", []) => ("setzi", smallvec![registers(Run::MAIN_SINK), ZERO]),
            ("fnop", []) => ("setzi", smallvec![registers(Run::AUX_SINK), ZERO]),
            ("strap", []) => ("put", smallvec![NO_CSR, registers(Run::MAIN_ZERO)]),
            ("nop" | "fnop" | "strap", _) => bail!("`{mnemonic}` takes no operands"),
            ("mov", &[to, from]) => match (shape(to), shape(from)) {
                (Some((Main, 1)), Some((Aux, 1))) => ("atom", written),
                (Some((Aux, 1)), Some((Main, 1))) => {
                    bail!("no instruction moves $m to $a: store the word and load it")
                }
                (Some((_, 1)), Some((_, 1))) => ("or", smallvec![to, from, ZERO]),
                (Some((Aux, 2)), Some((Aux, 2))) => {
                    ("or64", smallvec![to, from, registers(Run::AUX_ZEROS)])
                }
                (Some(_), None) => bail!("`mov` copies a register: use `setzi` or `ldconst`"),
                _ => bail!("`mov` copies one register or one $a register pair"),
            },
            ("zero", &[to]) => {
                let (mnemonic, zero) = match shape(to) {
                    Some((Main, 1)) => ("or", Run::MAIN_ZERO),
                    Some((Aux, 1)) => ("or", Run::AUX_ZERO),
                    Some((Aux, 2)) => ("or64", Run::AUX_ZEROS),
                    _ => bail!("`zero` clears one register or one $a register pair"),
                };
                (mnemonic, smallvec![to, registers(zero), registers(zero)])
            }
            ("swap16", &[to, from]) => ("roll16", smallvec![to, from, from]),
            ("mov" | "swap16", _) => bail!("`{mnemonic}` takes 2 operands"),
            ("zero", _) => bail!("`zero` takes 1 operand"),
            ("movnz", _) => ("movz", written),
            ("f16v4sisov2amp", _) => ("f16v4sisoamp", written),
            ("f16v4sisov2slic", _) => ("f16v4sisoslic", written),
            // A number that is known here is the field itself, where a symbol is an address.
            (
                "bri" | "call" | "brz" | "brnz" | "brneg" | "brpos" | "brnzdec",
                &[ref others @ .., Argument::Known(Written::Immediate(target))],
            ) => {
                let target = if self.options.any_operand { target & LAST_TARGET } else { target };
                check_range(mnemonic, number(target), 0..=LAST_TARGET)?;
                let address = number(target * i64::from(INSTRUCTION));
                (mnemonic, others.iter().copied().chain([address]).collect())
            }
            ("get", &[to, _]) if is_aux(to) => ("uget", written),
            ("put", &[_, from]) if is_aux(from) => ("uput", written),
            ("sub", &[to, from, last]) if let Some(amount) = value(last) => {
                let amount = self.known(amount)?;
                check_range(mnemonic, number(amount), -SIGNED.end()..=*SIGNED.end())?;
                ("add", smallvec![to, from, number(-amount)])
            }
            (
                "adds" | "addz" | "subs" | "subz" | "mins" | "minz" | "maxs" | "maxz" | "cmpeqs"
                | "cmpeqz",
                _,
            ) => {
                let (plain, encoding) = mnemonic.split_at(mnemonic.len() - 1);
                let Some(&immediate) = written.iter().find(|&&it| value(it).is_some()) else {
                    bail!("`{mnemonic}` needs a number among its operands");
                };
                check_range(mnemonic, immediate, if encoding == "s" { SIGNED } else { UNSIGNED })?;
                return Ok(Form { is_signed: encoding == "s", ..Form::new(plain, written) });
            }
            (_, [_, _, _] | [_, _, _, _]) if has_plain_address(mnemonic) => {
                return self.plain_access(mnemonic, written);
            }
            _ => (mnemonic, written),
        };
        Ok(Form::new(mnemonic, arguments))
    }

    /// A load or store, whose delta may be left out, and whose offset cannot wait for the linker.
    fn plain_access<'m>(
        &mut self,
        mnemonic: &'m str,
        mut arguments: Arguments,
    ) -> Result<Form<'m>> {
        let implied = (arguments.len() == 3).then_some(2);
        if let Some(delta) = implied {
            arguments.insert(delta, registers(Run::MAIN_ZERO));
        }
        if let Argument::Later(offset) = arguments[3] {
            arguments[3] = number(self.known(offset)?);
        }
        Ok(Form { implied, ..Form::new(mnemonic, arguments) })
    }

    /// The one or two instructions of `ldconst`.
    pub(super) fn load_constant(&mut self, written: &[Argument]) -> Result<Vec<Form<'static>>> {
        self.check_outside_bundle("`ldconst`, which may be two instructions,")?;
        let (&[to, _], Some(constant)) = (written, written.last().copied().and_then(value)) else {
            bail!("`ldconst` takes a register and a number");
        };
        let constant = self.known(constant)?;
        check_range("ldconst", number(constant), i32::MIN.into()..=u32::MAX.into())?;
        let (low, high) = (constant & 0xF_FFFF, constant & 0xFFF0_0000);
        let mut forms = vec![Form::new("setzi", smallvec![to, number(low)])];
        forms.extend((high != 0).then(|| Form::new("or", smallvec![to, to, number(high)])));
        Ok(forms)
    }
}
