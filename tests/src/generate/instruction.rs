//! Random instructions from the table.

use fastrand::Rng;
use ipujit_isa::{Arch, Bundle, Class, File, Instruction, Issue, Opcode, Suffix, Written};

/// The text of a main instruction, an aux instruction, or both.
#[derive(Clone, Default)]
pub struct Line {
    pub main: Option<String>,
    pub aux: Option<String>,
}

impl Line {
    pub fn main(text: String) -> Line {
        Line { main: Some(text), aux: None }
    }

    pub fn of(bundle: Bundle) -> Line {
        Line {
            main: bundle.main().map(|i| i.to_string()),
            aux: bundle.aux().map(|i| i.to_string()),
        }
    }

    /// The line without any access to a CSR, which a `rpt` body may not hold.
    pub fn repeatable(&self) -> Line {
        let is_allowed = |text: &String| {
            !["get ", "put ", "uget ", "uput "].iter().any(|it| text.starts_with(it))
        };
        Line {
            main: self.main.clone().filter(is_allowed),
            aux: self.aux.clone().filter(is_allowed),
        }
    }

    pub fn bundled(&self) -> String {
        let (main, aux) = (self.main.as_deref(), self.aux.as_deref());
        format!("{{ {}; {} }}", main.unwrap_or("nop"), aux.unwrap_or("fnop"))
    }

    pub fn text(&self) -> String {
        match (&self.main, &self.aux) {
            (Some(only), None) | (None, Some(only)) => format!("{only}\n"),
            _ => self.bundled() + "\n",
        }
    }
}

pub fn accesses_memory(opcode: Opcode) -> bool {
    ["ld", "st"].iter().any(|prefix| opcode.row().mnemonic.starts_with(prefix))
}

/// A row that does not transfer control, and that `wanted` accepts.
pub fn opcode(rng: &mut Rng, wanted: impl Fn(Opcode) -> bool) -> Opcode {
    let plain = |opcode: &Opcode| matches!(opcode.row().issue, Issue::Main | Issue::Aux);
    let rows = std::iter::repeat_with(|| Opcode::ALL[rng.usize(..Opcode::ALL.len())]);
    rows.filter(plain).find(|&opcode| wanted(opcode)).expect("the draws never end")
}

/// An instruction of this row. `register` picks the first of a run, given the operand's index, the
/// file and the run's length.
pub fn instruction(
    rng: &mut Rng,
    opcode: Opcode,
    mut register: impl FnMut(&mut Rng, usize, File, u8) -> u8,
) -> Instruction {
    let row = opcode.row();
    let mut operand = |(index, class): (usize, &Class)| {
        loop {
            let (file, count, suffix) = match rng.u8(..6) {
                0 | 1 if class.main > 0 => (File::Main, class.main, class.suffix),
                2 | 3 if class.aux > 0 => (File::Aux, class.aux, class.suffix),
                4 if let Some(&part) = rng.choice(class.broadcasts) => {
                    (File::Aux, 1, Suffix::Broadcast(part))
                }
                5 if class.top_bits && rng.bool() => {
                    return Written::Immediate((rng.u32(..) << 20).into());
                }
                5 if let Some(range) = class.range => return immediate(rng, opcode, range),
                _ => continue,
            };
            let group = count.next_power_of_two();
            let first = register(rng, index, file, count) / group * group + (group - count);
            return Written::Registers { file, first, count, suffix };
        }
    };
    let written: Vec<_> = row.operands.iter().enumerate().map(&mut operand).collect();
    Instruction::assemble(Arch::Ipu21, row.mnemonic, &written)
        .expect("the row admits its own classes")
}

fn immediate(rng: &mut Rng, opcode: Opcode, (least, greatest): (i32, i32)) -> Written {
    let value = match opcode {
        Opcode::Get => [0, 1, 2, 3, 4, 96, 97, 112][rng.usize(..8)],
        Opcode::Put => 112,
        Opcode::Uget => rng.i32(0..=10),
        Opcode::Uput => rng.i32(1..=10),
        _ => match rng.u8(..4) {
            0 => rng.i32(least..=greatest),
            1 if !accesses_memory(opcode) => [least, greatest][rng.usize(..2)],
            _ => rng.i32(-4..=33).clamp(least, greatest),
        },
    };
    Written::Immediate(value.into())
}
