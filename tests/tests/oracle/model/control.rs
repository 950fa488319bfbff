//! The control class (pages 116 to 124).

use super::memory::EXECUTABLE;
use super::{Exception, Instruction, State, require};

/// Where a context goes after an instruction.
#[derive(Clone, Copy)]
pub enum Flow {
    Next,
    Jump(u32),
    Exit(bool),
}

pub fn can_execute(address: u32) -> bool {
    address.is_multiple_of(4) && EXECUTABLE.contains(&address)
}

/// Whether the condition that ends the mnemonic of a branch or an exit holds.
fn holds(condition: &str, value: u32) -> Result<bool, Exception> {
    match condition {
        "" | "i" => Ok(true),
        "z" => Ok(value == 0),
        "nz" | "nzdec" => Ok(value != 0),
        "neg" => Ok(value.cast_signed() < 0),
        "pos" => Ok(value.cast_signed() >= 0),
        _ => Err(Exception::NoModel),
    }
}

/// `next` is the address after the instruction's group. Targets are in bytes.
pub fn execute(state: &mut State, instruction: &Instruction, next: u32) -> Result<Flow, Exception> {
    let Instruction { mnemonic, operands } = instruction;
    let (value, last) = (state.read(operands[0]), state.read(operands[operands.len() - 1]));
    if let Some(condition) = mnemonic.strip_prefix("exit") {
        return holds(condition, value).map(Flow::Exit);
    } else if *mnemonic == "rpt" {
        return repeat(state, value & 0xFFFF, next, next + 8 * (last + 1));
    }
    // The target is checked whether or not the branch is taken.
    require(can_execute(last), Exception::InvalidPc)?;
    let is_taken = match mnemonic.strip_prefix("br") {
        Some(condition) => holds(condition, value)?,
        None => true,
    };
    match *mnemonic {
        "call" => state.write(operands[0], &[next]),
        // The prose counts down only if the branch is taken; both manuals' code always does.
        "brnzdec" => state.write(operands[0], &[value.wrapping_sub(1)]),
        _ => {}
    }
    Ok(if is_taken { Flow::Jump(last) } else { Flow::Next })
}

fn repeat(state: &mut State, count: u32, first: u32, end: u32) -> Result<Flow, Exception> {
    let fits = first.is_multiple_of(8) && can_execute(first) && can_execute(end);
    require(fits, Exception::InvalidOperand)?;
    if count == 0 {
        return Ok(Flow::Jump(end));
    }
    (state.repeat_count, state.repeat_first, state.repeat_end) = (count, first, end);
    Ok(Flow::Next)
}
