//! Checks that the cases execute every alternative of every operand of every row.

use crate::case::Case;
use crate::run::{BUDGET, launch};
use ipujit::machine::Engine;
use ipujit::{Slot, Stop};
use ipujit_isa::{Class, Opcode, Operand, Suffix};
use libtest_mimic::Failed;
use std::collections::HashSet;

fn registers(file: char, count: u8, suffix: Suffix) -> String {
    format!("{}{suffix}", file.to_string().repeat(count.into()))
}

fn number(class: &Class) -> Option<String> {
    let (least, greatest) = class.range?;
    Some(if class.code { "label".into() } else { format!("{least}..{greatest}") })
}

/// A short name for each way in which an operand can be written.
pub fn alternatives(class: &Class) -> Vec<String> {
    let runs = [('m', class.main), ('a', class.aux)].into_iter().filter(|run| run.1 != 0);
    runs.map(|(file, count)| registers(file, count, class.suffix))
        .chain(class.broadcasts.iter().map(|&part| registers('a', 1, Suffix::Broadcast(part))))
        .chain(number(class))
        .chain(class.top_bits.then(|| "top12".into()))
        .collect()
}

fn alternative(class: &Class, operand: Operand) -> String {
    match operand {
        Operand::Registers(slot, count) => {
            registers(if slot < Slot::a(0) { 'm' } else { 'a' }, count, class.suffix)
        }
        Operand::Broadcast(_, part) => registers('a', 1, Suffix::Broadcast(part)),
        Operand::Immediate(bits) if class.top_bits && bits > 0xFFF => "top12".into(),
        Operand::Immediate(_) => number(class).unwrap(),
    }
}

pub fn check(cases: &[Case]) -> Result<(), Failed> {
    let mut run = HashSet::new();
    for case in cases {
        let (mut tile, _) = launch(case)?;
        tile.set_engine(Engine::Interpreter);
        for _ in 0..BUDGET {
            let pc = tile.pc();
            let Some(&placed) = pc.and_then(|pc| tile.module().program().fetch(pc)) else { break };
            let stop = tile.run(1);
            for half in placed.bundle.instructions().filter(|_| !matches!(stop, Stop::Fault(_))) {
                let operands = half.opcode().row().operands.iter().zip(half.operands());
                let forms = operands.map(|(class, operand)| alternative(class, operand));
                run.extend(forms.enumerate().map(|form| (half.opcode(), form)));
            }
            if stop != Stop::Budget {
                break;
            }
        }
    }
    let mut missing = Vec::new();
    for &opcode in Opcode::ALL {
        for (index, class) in opcode.row().operands.iter().enumerate() {
            let forms = alternatives(class).into_iter().map(|form| (opcode, (index, form)));
            missing.extend(forms.filter(|form| !run.contains(form)));
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(format!("no case runs {missing:?}").into()) }
}
