//! The names of registers.

use crate::cursor::{Cursor, is_word, lower_case};
use ipujit_isa::{Arch, Csr, File, Role, Slot, Suffix, Written};

/// One register, or several in a row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Run {
    pub file: File,
    pub first: u8,
    pub count: u8,
}

const fn main(first: u8) -> Run {
    Run { file: File::Main, first, count: 1 }
}

const fn aux(first: u8, count: u8) -> Run {
    Run { file: File::Aux, first, count }
}

const NAMED: [(&str, Run); 11] = [
    ("mzero", Run::MAIN_ZERO),
    ("azero", Run::AUX_ZERO),
    ("azeros", Run::AUX_ZEROS),
    ("mvertex_base", main(13)),
    ("mworker_base", main(12)),
    ("sp", main(11)),
    ("lr", main(10)),
    ("fp", main(9)),
    ("bp", main(8)),
    ("apzero", Run::AUX_ZEROS),
    ("aqzero", aux(12, 4)),
];

impl Run {
    pub const MAIN_ZERO: Run = main(15);
    pub const AUX_ZERO: Run = aux(15, 1);
    pub const AUX_ZEROS: Run = aux(14, 2);
    /// What `nop` writes.
    pub const MAIN_SINK: Run = main(14);
    /// What `fnop` writes.
    pub const AUX_SINK: Run = aux(13, 1);

    /// Reads what follows the `$` of a register or a range such as `a0:1`, if that is here.
    pub fn read(cursor: &mut Cursor<'_>) -> Option<Run> {
        let mut ahead = *cursor;
        let mut run = Run::named(&lower_case(ahead.take_while(is_word)))?;
        *cursor = ahead;
        if run.count == 1
            && ahead.eat(":")
            && let Some(last) = number(ahead.take_while(is_word))
            && last > run.first
        {
            run.count = last - run.first + 1;
            *cursor = ahead;
        }
        Some(run)
    }

    fn named(name: &str) -> Option<Run> {
        let (file, count, digits) = match name.as_bytes() {
            [b'm', b'0'..=b'9', ..] => (File::Main, 1, &name[1..]),
            [b'a', b'0'..=b'9', ..] => (File::Aux, 1, &name[1..]),
            [b'm', b'p', b'0'..=b'9', ..] => (File::Main, 2, &name[2..]),
            [b'a', b'p', b'0'..=b'9', ..] => (File::Aux, 2, &name[2..]),
            [b'a', b'q', b'0'..=b'9', ..] => (File::Aux, 4, &name[2..]),
            _ => return NAMED.iter().find(|named| named.0 == name).map(|named| named.1),
        };
        // The names run on to `ap15` and `aq15`, and all those past the end are the zeros.
        let first = number(digits)? * count;
        let first = if file == File::Aux { first.min(16 - count) } else { first };
        (first < 16).then_some(Run { file, first, count })
    }

    pub fn slot(self) -> Slot {
        match self.file {
            File::Main => Slot::m(self.first),
            File::Aux => Slot::a(self.first),
        }
    }

    pub const fn with(self, suffix: Suffix) -> Written {
        Written::Registers { file: self.file, first: self.first, count: self.count, suffix }
    }
}

/// A number within a register file.
fn number(digits: &str) -> Option<u8> {
    match *digits.as_bytes() {
        [digit @ b'0'..=b'9'] => Some(digit - b'0'),
        [b'1', digit @ b'0'..=b'5'] => Some(10 + digit - b'0'),
        _ => None,
    }
}

/// The name of a control register or of a weight, which is just a number to an instruction.
pub struct Control {
    pub index: u32,
    /// The only kind of code that may use the name, if there is only one.
    pub role: Option<Role>,
    pub since: Arch,
}

impl Control {
    pub fn named(name: &str) -> Option<Control> {
        if let Some((row, column)) = name.strip_prefix("CWEI_").and_then(|it| it.split_once('_')) {
            let index = (4 * number(row)? + number(column).filter(|&n| n < 4)?).into();
            return Some(Control { index, role: Some(Role::Supervisor), since: Arch::Ipu2 });
        }
        let csr = Csr::ALL.iter().find(|csr| csr.row().name == name)?;
        Some(Control { index: csr.index(), role: csr.row().role, since: csr.row().since })
    }
}

/// The names that may follow a `$`, as suggestions.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    NAMED.iter().map(|named| named.0).chain(Csr::names().map(|csr| csr.0))
}
